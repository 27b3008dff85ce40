# The slow half of the recipe: CPython and its compression libraries, as archives for the linker.
# The result is kept until this file, the compiler or the profile changes.

. interpreters/common/c_toolchain.sh
. interpreters/common/training.sh

cpython=$build_cache/cpython
[ "${mode-}" != --train ] || cpython+=-training
# Compiles the standard library, and compresses it.
native_python=$cpython/native/bin/python3.13

# With 32-bit addresses, the allocator finds its own memory faster without the tree.
cpython_defines=-DWITH_PYMALLOC_RADIX_TREE=0

cpython_archive() {
    debian_source python3.13 python3.13_3.13.5.orig.tar.xz \
        93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640
}

unpack() { mkdir "$cpython/$1" && tar xf "$2" -C "$cpython/$1" --strip-components=1; }

fetch_sources() {
    local archive
    archive=$(cpython_archive)
    unpack python "$archive"
    archive=$(debian_source zlib zlib_1.3.dfsg+really1.3.1.orig.tar.gz \
        60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb)
    unpack zlib "$archive"
    archive=$(debian_source bzip2 bzip2_1.0.8.orig.tar.gz \
        ab5a03176ee106d3f0fa90e381da478ddae405918153cca248e682cd0c4a2269)
    unpack bzip2 "$archive"
    archive=$(debian_source xz-utils xz-utils_5.8.1.orig.tar.xz \
        0b54f79df85912504de0b14aec7971e3f964491af1812d83447005807513cd9e)
    unpack xz "$archive"
}

install_native_python() {
    command -v micromamba >/dev/null || { echo "install micromamba, to build Python" >&2 && return 1; }
    micromamba create -qy -p "$cpython/native" -c conda-forge \
        'python=3.13.5[sha256=c2cdcc98ea3cbf78240624e4077e164dc9d5588eefb044b4097c3df54d24d504]' \
        'libzlib=1.3.2[sha256=eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736]'
}

compile_compressors() (
    cd "$cpython/zlib"
    "$CC" -O2 -w -c adler32.c crc32.c deflate.c inflate.c inffast.c inftrees.c trees.c zutil.c
    "$AR" rcD ../libz.a ./*.o
    cd ../bzip2
    "$CC" -O2 -w -c blocksort.c huffman.c crctable.c randtable.c compress.c decompress.c bzlib.c
    "$AR" rcD ../libbz2.a ./*.o
    cd ../xz
    ./configure --host=wasm32-wasi --disable-{threads,shared,nls,xz,xzdec,lzmadec,lzmainfo,scripts} \
        CFLAGS=-O2
    make -j"$(nproc)" -C src/liblzma
    cp src/liblzma/.libs/liblzma.a ..
)

compile_cpython() (
    cd "$cpython"
    # CPython is changed in four places. Code that may `await` at its top level may `return` there too.
    sed -i '/^compiler_return(/,/^}/s/!_PyST_IsFunctionLike(c->u->u_ste)/& \&\& !IS_TOP_LEVEL_AWAIT(c)/' \
        python/Python/compile.c
    # The usual allocator is called directly, since WebAssembly checks each indirect call.
    sed -Ei 's/(_Py(Object|Mem)\.(m|f)(alloc|ree))(\(_Py\w+\.ctx, \w+\));/\1 == _PyObject_\u\3\4 ? _PyObject_\u\3\4\5 : \1\5;/' \
        python/Objects/obmalloc.c
    # WebAssembly can enter a loop only at its top. So the interpreter's loop is always entered at its
    # switch, by three more opcodes, or the compiler would make five nested loops of it. It would
    # also undo this, if it could see their values.
    sed -Ei -e 's/^PyObject\* _Py_HOT_FUNCTION$/__attribute__((noinline)) &/' \
        -e '/^_PyEval_EvalFrameDefault/,/^start_frame:/ {
            s/uint8_t opcode;/int opcode;/
            s/goto exit_unwind;/ENTER(256)/; s/goto resume_with_error;/ENTER(257)/; s/^start_frame:/ENTER(258) &/
        }' \
        -e '1i #define ENTER(at) { volatile int hidden = at; opcode = hidden; goto dispatch_opcode; }' \
        -e '/^#include "generated_cases.c.h"/i \
            case 256: goto exit_unwind; case 257: goto resume_with_error; case 258: goto start_frame;' \
        python/Python/ceval.c
    # The module `json` first tries the short cuts of src/json.c.
    sed -Ei -e '/^#define S_CHAR/i \
            PyObject *plain_json(PyObject *, PyCFunction, PyObject *, PyObject *, PyObject *); \
            PyObject *short_json_number(PyObject *, Py_ssize_t, Py_ssize_t, int); \
            PyObject *known_json_key(PyObject *, Py_ssize_t, PyObject *, Py_ssize_t *);' \
        -e '/^encoder_call/,/^}/ s/^ *_PyUnicodeWriter_Init/if (!self->sort_keys \&\& !indent_level \&\& \
            (result = plain_json(obj, self->fast_encode, self->indent, self->key_separator, \
            self->item_separator))) return Py_BuildValue("(N)", result); &/' \
        -e 's/^ *Py_ssize_t i, n;/if ((rval = short_json_number(pystr, start, idx, is_float))) \
            return *next_idx_ptr = idx, rval; &/' \
        -e 's/^ *key = scanstring_unicode/if (!(key = known_json_key(pystr, idx + 1, memo, \&next_idx))) { &/' \
        -e 's/Py_SETREF\(key, memokey\);/& }/' \
        python/Modules/_json.c
    mkdir build && cd build
    ../python/configure --host=wasm32-wasip1 --build=x86_64-pc-linux-gnu --prefix=/.python \
        --with-build-python="$native_python" --with-pymalloc --with-tzpath= --disable-ipv6 \
        --disable-test-modules --without-{ensurepip,doc-strings,mimalloc,system-libmpdec} \
        CONFIG_SITE=../python/Tools/wasm/config.site-wasm32-wasi CPP="$CC -E" OPT=-O2 \
        READELF=true PKG_CONFIG=false
    # Fuel is counted at every call, so inlining across files gains more here than it does natively.
    # src/bytes.c says why there is no bulk memory.
    make -j"$(nproc)" CFLAGS_NODIST="-flto=thin -mno-bulk-memory $cpython_defines $1" \
        libpython3.13.a Modules/expat/libexpat.a \
        Modules/_decimal/libmpdec/libmpdec.a Modules/_hacl/libHacl_Hash_SHA2.a
)

# build_cpython FLAG: leaves the sources, the archives and the native interpreter in $cpython.
# The flag has the compiler count branches, or use such counts.
build_cpython() {
    local -x CC AR=llvm-ar-19 RANLIB=llvm-ranlib-19 SOURCE_DATE_EPOCH=0
    local stamp
    CC=$(wasi_cc)
    stamp=$(cat interpreters/python/cpython.sh interpreters/common/c_toolchain.sh - <<<"$1" | sha256sum)
    [ "$(cat "$cpython/stamp" 2>/dev/null)" != "$stamp" ] || return 0
    echo "Compiling CPython, which takes minutes. Its log is $cpython/log" >&2
    rm -rf "$cpython" && mkdir -p "$cpython"
    fetch_sources
    install_native_python
    { compile_cpython "$1"; compile_compressors; } &>"$cpython/log"
    echo "$stamp" >"$cpython/stamp"
}
