# How `interpreters/build` makes the JavaScript interpreter. It needs Node and npm too.

module=javascript.wasm.gz

. interpreters/common/c_toolchain.sh

sources() {
    hash_files interpreters/javascript/{Cargo.toml,Cargo.lock,build.rs,src,prelude,cldr} \
        interpreters/javascript/{LICENSES.txt,licences.mjs} \
        interpreters/{build,snapshot.rs,common/c_toolchain.sh}
}

# Prints the path of the locale data that `Intl` uses, taken from the pinned CLDR packages.
locale_data() {
    local folder=$build_cache/cldr
    mkdir -p "$folder"
    if ! cmp -s interpreters/javascript/cldr/package-lock.json "$folder/installed"; then
        cp interpreters/javascript/cldr/package{,-lock}.json "$folder"
        (cd "$folder" && npm ci --silent --ignore-scripts --no-audit && cp package-lock.json installed) >&2
    fi
    node interpreters/javascript/cldr/extract.mjs "$folder/node_modules" >"$folder/data.txt"
    echo "$folder/data.txt"
}

licences() {
    cargo tree --locked --quiet --manifest-path interpreters/javascript/Cargo.toml \
        --target wasm32-wasip1 -e normal,no-proc-macro --prefix none --no-dedupe --format '{p} {l}' |
        node interpreters/javascript/licences.mjs \
            "$build_cache"/{cldr/node_modules/cldr-core/LICENSE,cc/copyright}
}

# Runs a command where cargo can build the crate.
in_workspace() (
    cc=$(wasi_cc)
    data=$(locale_data)
    cd interpreters/javascript
    export CARGO_TARGET_DIR=$build_cache/javascript CARGO_BUILD_BUILD_DIR=$build_cache/javascript
    # Without the first of these, rquickjs would download a compiler.
    export RQUICKJS_SYS_NO_WASI_SDK=1 CC_wasm32_wasip1=$cc AR_wasm32_wasip1=llvm-ar-19
    STRATEGY_CLDR=$data "$@"
)

build() {
    local built
    built=$(in_workspace build_crate strategy-javascript)
    [ -n "$mode" ] || licences >interpreters/javascript/LICENSES.txt
    snapshot "$built" "$1.wasm"
    gzip -9 --no-name <"$1.wasm" >"$1"
}
