# Pinned inputs and a C compiler, for the recipes that need them. Sourced at the repository's root.
# The inputs come from Debian's archive, through the mirror that the machine's own apt uses.

# Keeps downloads and slow builds from one run to the next.
build_cache=$(realpath -m "${CARGO_TARGET_DIR:-target}/interpreters")
downloads=$build_cache/downloads

has_hash() { [ -f "$1" ] && [ "$(sha256sum <"$1" | cut -c-64)" = "$2" ]; }

# pinned FILE SHA256 COMMAND…: prints the path of FILE, which COMMAND downloads if it is not here.
pinned() {
    if ! has_hash "$downloads/$1" "$2"; then
        mkdir -p "$downloads"
        (cd "$downloads" && rm -f "$1" && "${@:3}") >&2
        has_hash "$downloads/$1" "$2" || {
            echo "$1 is no longer served with the SHA-256 $2. Put a copy in $downloads." >&2
            return 1
        }
    fi
    echo "$downloads/$1"
}

# apt-get for Debian 13, with lists of its own, so that the system's are left alone.
trixie() {
    local apt=$build_cache/apt mirror kind
    local options=(
        -qq -o "Dir::Etc::sourcelist=$apt/sources.list" -o "Dir::Etc::sourceparts=$apt/parts"
        -o "Dir::State::lists=$apt/lists" -o "Dir::State::status=$apt/status"
        -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)"
    )
    if [ -z "$(find "$apt/updated" -mmin -60 2>/dev/null)" ]; then
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
        [ -n "$mirror" ] || { echo "apt knows no Debian mirror: run apt-get update" >&2 && return 1; }
        mkdir -p "$apt"/{lists/partial,cache/archives/partial,parts}
        : >"$apt/status"
        for kind in deb deb-src; do
            echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main"
        done >"$apt/sources.list"
        apt-get "${options[@]}" update
        touch "$apt/updated"
    fi
    apt-get "${options[@]}" "$@"
}

# debian_source PACKAGE FILE SHA256: prints the path of the package's upstream archive.
debian_source() { pinned "$2" "$3" trixie source --download-only "$1"; }

install_clang() {
    local root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || root=(sudo "${root[@]}")
    "${root[@]}" apt-get update -qq
    "${root[@]}" apt-get install -qq -y --no-install-recommends \
        clang-19 lld-19 llvm-19 libclang-rt-19-dev-wasm32 make
}

# Prints the path of a C compiler for wasm32-wasip1: clang 19.1.7 with a pinned wasi-libc, whose
# licence is `copyright` in the same folder.
wasi_cc() {
    local folder=$build_cache/cc clang=/usr/lib/llvm-19/lib/clang/19 libc
    local builtins=$clang/lib/wasi/libclang_rt.builtins-wasm32.a
    { [ -f $builtins ] && type clang-19 wasm-ld-19 llvm-ar-19 make; } &>/dev/null || install_clang >&2
    if [ "$(clang-19 -dumpversion)" != 19.1.7 ] ||
        ! has_hash $builtins 44daa0e20053304c18f8413613d65e041e142b04d2a43d1bce5b529f09a3cfbb; then
        echo "the same bytes need clang 19.1.7 and its runtime library, as Debian 12 builds them" >&2
        return 1
    fi
    libc=$(pinned wasi-libc_0.0~git20241209.574b88d-2_all.deb \
        b7716260051d289248b7667f81fa2792c125d888ff51da3fa09c6272cc0bd11d trixie download wasi-libc)
    if ! cmp -s "${BASH_SOURCE[0]}" "$folder/made-by"; then
        rm -rf "$folder"
        mkdir -p "$folder"/{include,lib,clang/lib/wasm32-unknown-wasip1}
        dpkg-deb -x "$libc" "$folder/deb"
        # The package's folders are symlinks, and clang looks for its runtime under another name.
        cp -aL "$folder/deb/usr/include/wasm32-wasip1" "$folder/include"
        cp -aL "$folder/deb/usr/lib/wasm32-wasip1" "$folder/lib"
        cp "$folder/deb/usr/share/doc/wasi-libc/copyright" "$folder"
        cp $builtins "$folder/clang/lib/wasm32-unknown-wasip1/libclang_rt.builtins.a"
        ln -s $clang/include "$folder/clang/include"
        printf '#!/usr/bin/env bash\nexec clang-19 %s "$@"\n' "$(printf '%q ' \
            --target=wasm32-wasip1 "--sysroot=$folder" "-resource-dir=$folder/clang" \
            -mbulk-memory -mnontrapping-fptoint "-ffile-prefix-map=$build_cache=.")" >"$folder/cc"
        chmod +x "$folder/cc"
        cp "${BASH_SOURCE[0]}" "$folder/made-by"
    fi
    echo "$folder/cc"
}
