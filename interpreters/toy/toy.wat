;; The least that an interpreter can be. A script is a tool's name, which is called with the input.
(module
  (import "strategy_script_v1" "source" (func $source (param i32 i32) (result i32)))
  (import "strategy_script_v1" "input" (func $input (param i32 i32) (result i32)))
  (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
  (import "strategy_v1" "reply" (func $reply (param i32)))
  (import "strategy_v1" "output" (func $output (param i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\",\"args\":")
  (data (i32.const 16) "{\"tool\":\"")

  ;; The request grows from 16 to $end.
  (func (export "_start") (local $end i32) (local $length i32)
    (local.set $end (i32.add (i32.const 25) (call $source (i32.const 25) (i32.const 1000))))
    (memory.copy (local.get $end) (i32.const 0) (i32.const 9))
    (local.set $end (i32.add (local.get $end) (i32.const 9)))
    (local.set $end (i32.add (local.get $end) (call $input (local.get $end) (i32.const 60000))))
    (i32.store8 (local.get $end) (i32.const 125)) ;; }
    (local.set $length (call $dispatch (i32.const 16) (i32.sub (local.get $end) (i32.const 15))))
    (call $reply (i32.const 0))
    (call $output (i32.const 0) (local.get $length)))

  (func (export "check")))
