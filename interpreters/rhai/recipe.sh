# How `interpreters/build` makes the Rhai interpreter.

module=rhai.wasm

sources() {
    hash_files interpreters/rhai/{Cargo.toml,src} interpreters/snapshot.rs
    crate_sources strategy-rhai
}

build() {
    # Room for 256 nested script calls. Pages that a run never touches cost nothing.
    # Without a seed, the hasher that Rhai uses takes new keys from every build.
    built=$(CONST_RANDOM_SEED=strategy build_crate strategy-rhai -Clink-arg=-zstack-size=4194304)
    snapshot "$built" "$1"
}
