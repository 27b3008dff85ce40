# How `interpreters/build` makes the Rhai interpreter.

module=rhai.wasm

. interpreters/common/training.sh

sources() {
    hash_files interpreters/rhai/{Cargo.toml,profile.gz,src} interpreters/snapshot.rs
    crate_sources strategy-rhai
}

# Room for 256 nested script calls. Pages that a run never touches cost nothing.
# Without a seed, the hasher that Rhai uses takes new keys from every build.
# A profile knows functions by their mangled names, and a build that records one always mangles as v0.
compile() {
    CONST_RANDOM_SEED=strategy build_crate strategy-rhai -Clink-arg=-zstack-size=4259840 \
        -Csymbol-mangling-version=v0 "$@"
}

train() {
    # Rust has no profiler's runtime for this target, and doing without it is not yet stable.
    built=$(RUSTC_BOOTSTRAP=1 compile -Cprofile-generate -Zno-profiler-runtime \
        "-Clink-arg=$(profile_writer)")
    record_profile "$built"
}

build() {
    built=$(compile "-Cprofile-use=$(saved_profile)")
    snapshot "$built" "$1"
}
