"""Runs `probe.wat` under wasmtime's own WASI, with `rw` and `ro` as its grants."""

from wasmtime import Linker, Module, Store, WasiConfig

wasi = WasiConfig()
wasi.inherit_stdout()
wasi.preopen_dir("rw", "/rw", fs_mutable=True)
wasi.preopen_dir("ro", "/ro", fs_mutable=False)
store = Store()
store.set_wasi(wasi)
linker = Linker(store.engine)
linker.define_wasi()
instance = linker.instantiate(store, Module.from_file(store.engine, "probe.wat"))
instance.exports(store)["_start"](store)
