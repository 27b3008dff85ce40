# Profile-guided builds, for the recipes. Sourced at the repository's root.

. interpreters/common/c_toolchain.sh

# Prints the path of an object that lets a module write its profile. The crate minicov has LLVM's
# runtime for that, which clang 19 and Rust do not ship for WebAssembly.
profile_writer() (
    cc=$(wasi_cc) ours=$PWD/interpreters/common/profile.c
    mkdir -p "$build_cache/profile-writer" && cd "$build_cache/profile-writer"
    # This downloads it.
    cargo info --quiet minicov@0.3.8 >/dev/null
    runtime=$(printf '%s\n' "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/minicov-0.3.8/c | head -n 1)
    "$cc" -O2 -w -DCOMPILER_RT_HAS_ATOMICS -I"$runtime" -c "$ours" \
        "$runtime"/InstrProfiling{,Internal,PlatformLinux,Value,VersionVar,Writer,Buffer}.c
    wasm-ld-19 --relocatable ./*.o -o writer.obj
    echo "$PWD/writer.obj"
)

# record_profile MODULE [FUNCTION]: runs the interpreter's training scripts, and saves the counts of
# all its functions but that one.
record_profile() {
    node --no-warnings interpreters/common/train.mjs "$1" "$out" "interpreters/$name"/training/*
    llvm-profdata-19 merge ${2:+"--no-function=$2\$"} "$out"/*.profraw -o "$out/merged.profdata"
    gzip -9 --no-name <"$out/merged.profdata" >"interpreters/$name/profile.gz"
}

# Prints the path of the saved counts, unpacked. It is named by them, so that a change to them is
# also one to the compiler's flags.
saved_profile() {
    local packed=interpreters/$name/profile.gz path
    path=$build_cache/$(sha256sum <"$packed" | cut -c-16).profdata
    mkdir -p "$build_cache"
    [ -f "$path" ] || { gzip -dc "$packed" >"$path.draft" && mv "$path.draft" "$path"; }
    echo "$path"
}
