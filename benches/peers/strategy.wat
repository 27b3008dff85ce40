;; A module for this product and for bare wasmtime. The work replaces the last comment.
(module
  (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
  (import "strategy_v1" "reply" (func $reply (param i32)))
  (memory (export "memory") 1)
  (export "_start" (func $main))
  (; WORK ;))
