# How `interpreters/build` makes the Python interpreter.

module=python.wasm.gz

. interpreters/python/cpython.sh

sources() {
    hash_files interpreters/python/{LICENSES.txt,cpython.sh,pack.py,prelude,profile.gz,src} \
        interpreters/common/{c_toolchain.sh,decimal.h,strategy_script.h} guest-sdk/c/strategy.h \
        interpreters/snapshot.rs
}

# licences CC TZDATA_WHEEL: prints the licence of each part of the module.
licences() {
    section() { printf '\n======== %s ========\n\n' "$1" && cat "${@:2}"; }
    echo "The Python interpreter contains the software below. CPython is changed in four places:"
    echo "code that may await at its top level may return there too, the usual allocator is called"
    echo "directly, the interpreter's loop has a single entrance, and JSON has short cuts."
    section "CPython 3.13.5, with Expat, libmpdec and others" "$cpython/python/Doc/license.rst"
    sed '/\*\//q' "$cpython/python/Modules/_hacl/Hacl_Hash_SHA2.c" | section "HACL*, in CPython"
    section "zlib 1.3.1" "$cpython/zlib/LICENSE"
    section "bzip2 1.0.8" "$cpython/bzip2/LICENSE"
    section "liblzma 5.8.1" "$cpython/xz/COPYING.0BSD"
    section "wasi-libc" "$(dirname "$1")/copyright"
    sed -n '/^Files: \*$/,/^$/p' /usr/share/doc/libclang-rt-19-dev-wasm32/copyright |
        section "LLVM's compiler-rt"
    "$native_python" -I -m zipfile -e "$2" "$out/tzdata"
    section "tzdata 2026.6" "$out"/tzdata/*.dist-info/licenses/{LICENSE,licenses/*}
}

# link CC FOLDER MODULE OBJECT…, where the folder holds what pack.py wrote.
link() {
    local python=$cpython/python built=$cpython/build
    local flags=(-O2 -DNDEBUG $cpython_defines -I"$built" -I"$python"/Include{,/internal})
    (cd "$2" && "$1" "${flags[@]}" -I"$cpython"/{zlib,bzip2,xz/src/liblzma/api} \
        -c "$python"/Modules/{zlib,_bz2,_lzma}module.c)
    "$1" "${flags[@]}" -Wall -Wno-c23-extensions "--embed-dir=$2" -Iguest-sdk/c -Iinterpreters/common \
        interpreters/python/src/*.c "$2"/{zlib,_bz2,_lzma}module.o "$cpython"/lib{z,bz2,lzma}.a \
        "$built"/{libpython3.13,Modules/{_decimal/libmpdec/libmpdec,expat/libexpat}}.a \
        "$built/Modules/_hacl/libHacl_Hash_SHA2.a" "${@:4}" \
        -lwasi-emulated-{signal,getpid,process-clocks} -ldl -nostartfiles -o "$3" \
        -Wl,{--no-entry,--strip-all,--stack-first,-zstack-size=6356992} \
        -Wl,{--lto-O3,-mllvm,-import-instr-limit=200,-mllvm,-pgso-cold-code-only} \
        -Wl,--thinlto-cache-dir="$cpython/lto" \
        -Wl,--wrap={PyErr_NoMemory,setlocale,wcsftime} \
        -Wl,--wrap=__wasi_{clock_{time,res}_get,random_get,environ_sizes_get,poll_oneoff,path_open} \
        -Wl,--wrap=__wasi_fd_{prestat_get,fdstat_get,filestat_get,tell,seek}
}

# build_linked FLAG OBJECT…: leaves the module as $out/linked.wasm, not yet initialized.
build_linked() {
    local cc tzdata
    build_cpython "$1"
    cc=$(wasi_cc)
    tzdata=$(pinned tzdata-2026.6-py2.py3-none-any.whl \
        0a10eec6e13ef16b627fabed9a5f2ba61a62b1c67f327305f4e7e412a70b4aec \
        python3 -m pip download --quiet --no-deps tzdata==2026.6)
    licences "$cc" "$tzdata" >"$out/LICENSES.txt"
    [ -n "$mode" ] || cp "$out/LICENSES.txt" interpreters/python
    PYTHONHASHSEED=0 "$native_python" -BPsS interpreters/python/pack.py \
        "$cpython/python" "$tzdata" "$out/LICENSES.txt" "$out"
    link "$cc" "$out" "$out/linked.wasm" "${@:2}"
}

train() {
    build_linked -fprofile-generate "$(profile_writer)"
    # With its counts, the interpreter's loop grows until the linker needs many GB and minutes for it.
    record_profile "$out/linked.wasm" _PyEval_EvalFrameDefault
}

build() {
    # The last flag keeps a function with no counts from being built for size.
    build_linked "-fprofile-use=$(saved_profile) -mllvm -pgso-cold-code-only"
    snapshot "$out/linked.wasm" "$out/python.wasm"
    "$native_python" -I -c 'import gzip, sys
sys.stdout.buffer.write(gzip.compress(sys.stdin.buffer.read(), mtime=0))' <"$out/python.wasm" >"$1"
}
