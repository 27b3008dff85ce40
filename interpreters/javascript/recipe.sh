# How `interpreters/build` makes the JavaScript interpreter. It needs Node and npm too.

module=javascript.wasm.gz

. interpreters/common/c_toolchain.sh

sources() {
    hash_files interpreters/javascript/{Cargo.toml,Cargo.lock,build.rs,src,prelude,quickjs,cldr} \
        interpreters/javascript/{LICENSES.txt,licences.mjs} \
        interpreters/{build,snapshot.rs,common/c_toolchain.sh,common/decimal.h,python/src/bytes.c}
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

# Prints the folder with libengine.a: QuickJS as quickjs/engine.c changes it, and a faster memcpy.
engine() (
    folder=$build_cache/quickjs ours=$PWD/interpreters/javascript/quickjs
    shared=("$PWD"/interpreters/{python/src/bytes.c,common/decimal.h})
    crate=$(cargo metadata --locked --format-version 1 --filter-platform wasm32-wasip1 \
        --manifest-path interpreters/javascript/Cargo.toml |
        grep -o '"manifest_path":"[^"]*/rquickjs-sys-[^/]*' | cut -d'"' -f4)
    rm -rf "$folder" && mkdir "$folder" && cd "$folder"
    cp "$crate"/quickjs/{quickjs.c,*.h} "$ours"/*.c "${shared[@]}" .
    cat "$ours"/*.patch | patch --quiet --fuzz=0 quickjs.c >&2
    sed -Ei 's/JS_REF_COUNT(\([^()]*\))\+\+/RETAIN\1/; s/--JS_REF_COUNT|JS_REF_COUNT(\(\w*\))--/RELEASE\1/' quickjs.c
    # Inlined, these rarer operations make the interpreter's loop slower, and its frames larger.
    rare='js_(for_(in_\w+|of_start)|operator_\w+|op_\w+|build_\w*arguments|append_enumerate|dynamic_import'
    rare+='|import_meta|method_set_\w+|has_unscopable|iterator_get_value_done|post_inc_slow)'
    rare+='|JS_(\w+(Global(Function|VarRef)|PrivateField)|(Delete|Define|CheckDefine|Set)GlobalVar|Throw\w+'
    rare+='|AddBrand|DefineObjectName\w*|DefinePropertyValue|NewObjectProtoClass|EvalObject|DeleteProperty'
    rare+='|GetPrototype|NewSymbolFromAtom)'
    sed -Ei "s/^(static )?(__exception )?\w+ ($rare)\(/no_inline &/" quickjs.c
    # Fuel is counted at every call, and these run for every new string or key.
    common='js_arena_malloc|js_alloc_string(_rt)?|string_indexof_char|is_num_string|json_parse_string|json_free_token'
    sed -Ei "s/^static (\w+ \*?($common)\()/static inline __attribute__((always_inline)) \1/" quickjs.c
    # The definitions are those that rquickjs-sys gives to the rest of QuickJS. bytes.c says why there is
    # no bulk memory. The last line leaves wasmtime fewer values to hold in the interpreter's loop.
    "$1" -O2 -c engine.c -D_GNU_SOURCE -DNDEBUG -DEMSCRIPTEN -DFE_DOWNWARD=0 -DFE_UPWARD=0 -mno-bulk-memory \
        -fno-unroll-loops -mllvm -disable-lsr
    "$1" -O2 -c bytes.c
    llvm-ar-19 rcD libengine.a engine.o bytes.o
    echo "$folder"
)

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
    engine=$(engine "$cc")
    cd interpreters/javascript
    export CARGO_TARGET_DIR=$build_cache/javascript CARGO_BUILD_BUILD_DIR=$build_cache/javascript
    # Without the first of these, rquickjs would download a compiler.
    export RQUICKJS_SYS_NO_WASI_SDK=1 CC_wasm32_wasip1=$cc AR_wasm32_wasip1=llvm-ar-19
    STRATEGY_CLDR=$data STRATEGY_ENGINE=$engine "$@"
)

build() {
    local built
    built=$(in_workspace build_crate strategy-javascript)
    [ -n "$mode" ] || licences >interpreters/javascript/LICENSES.txt
    snapshot "$built" "$1.wasm"
    gzip -9 --no-name <"$1.wasm" >"$1"
}
