"""What `sysconfig` says of this build. CPython's own file holds the paths of the build machine."""

build_time_vars = {
    "ABIFLAGS": "",
    "EXT_SUFFIX": ".cpython-313-wasm32-wasi.so",
    "HOST_GNU_TYPE": "wasm32-unknown-wasip1",
    "MULTIARCH": "wasm32-wasi",
    "Py_DEBUG": 0,
    "Py_GIL_DISABLED": 0,
    "SIZEOF_VOID_P": 4,
    "TEST_MODULES": "no",
    "TZPATH": "",
    "WITH_DOC_STRINGS": 0,
    "WITH_PYMALLOC": 1,
}
