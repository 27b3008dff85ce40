/* Linked into an interpreter that is being trained, to hand LLVM's counters to train.mjs. */
#include <stdlib.h>

#include "InstrProfiling.h"
#include "InstrProfilingInternal.h"

/* With no bytes, it writes that many zeros. */
__attribute__((import_module("training"), import_name("write"))) void write_bytes(const void *bytes,
                                                                                  size_t size);

static uint32_t write_pieces(ProfDataWriter *writer, ProfDataIOVec *pieces, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        write_bytes(pieces[at].Data, pieces[at].ElmSize * pieces[at].NumElm);
    }
    return 0;
}

__attribute__((export_name("write_profile"))) int write_profile(void) {
    ProfDataWriter writer = {write_pieces, NULL};
    return lprofWriteData(&writer, lprofGetVPDataReader(), 0);
}

/* The rest is what the counting code expects to find. */
int __llvm_profile_runtime;

/* The linker gathers these in sections. */
void __llvm_profile_register_function(void *counters) {}

void __llvm_profile_register_names_function(void *names, uint64_t size) {}

void *minicov_alloc_zeroed(size_t size, size_t align) { return calloc(1, size); }

void minicov_dealloc(void *block, size_t size, size_t align) { free(block); }
