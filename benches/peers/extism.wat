;; A plug-in for Extism, whose guests move their messages through its memory, eight bytes at a time.
;; The work replaces the last comment.
(module
  (import "extism:host/env" "alloc" (func $alloc (param i64) (result i64)))
  (import "extism:host/env" "free" (func $free (param i64)))
  (import "extism:host/env" "length" (func $length (param i64) (result i64)))
  (import "extism:host/env" "load_u64" (func $load (param i64) (result i64)))
  (import "extism:host/env" "store_u64" (func $store (param i64 i64)))
  (import "extism:host/user" "dispatch" (func $host (param i64) (result i64)))
  (memory 1)
  (global $reply (mut i64) (i64.const 0))
  (global $reply_size (mut i64) (i64.const 0))

  ;; Both sides pad their JSON with spaces, to a whole number of words.
  (func $dispatch (param $from i32) (param $size i32) (result i32) (local $request i64) (local $at i32)
    (i64.store (i32.add (local.get $from) (local.get $size)) (i64.const 0x2020202020202020))
    (local.set $size (i32.and (i32.add (local.get $size) (i32.const 7)) (i32.const -8)))
    (local.set $request (call $alloc (i64.extend_i32_u (local.get $size))))
    (loop $next
      (call $store (i64.add (local.get $request) (i64.extend_i32_u (local.get $at)))
                   (i64.load (i32.add (local.get $from) (local.get $at))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (local.get $size))))
    (global.set $reply (call $host (local.get $request)))
    (call $free (local.get $request))
    (global.set $reply_size (call $length (global.get $reply)))
    (i32.wrap_i64 (global.get $reply_size)))

  (func $reply (param $to i32) (local $at i64)
    (loop $next
      (i64.store (i32.add (local.get $to) (i32.wrap_i64 (local.get $at)))
                 (call $load (i64.add (global.get $reply) (local.get $at))))
      (br_if $next (i64.lt_u (local.tee $at (i64.add (local.get $at) (i64.const 8))) (global.get $reply_size))))
    (call $free (global.get $reply)))

  (func (export "run") (result i32) (call $main) (i32.const 0))
  (; WORK ;))
