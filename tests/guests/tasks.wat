;; Does what its input says, and outputs a list of what it was told.
;;
;; The input is a JSON string of steps, each ending in `;`, with `'` in place of `"`. A step is a
;; letter and its argument. Times are in microseconds.
;;
;;   s REQUEST  start a call            w [TIME]  wait, and list [seq, reply], 0 or -1
;;   u PREFIX   the same, with the      a         wait until no call is out
;;              latest item and `}`     c SEQ     cancel
;;   d REQUEST  dispatch, and list      z TIME    sleep
;;              the reply               t         read the clock
;;   m NAME     make a directory        l COUNT   compute
;;   f          fail
(module
  (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
  (import "strategy_v1" "call_start" (func $start (param i32 i32) (result i64)))
  (import "strategy_v1" "call_wait" (func $wait (param i64 i32) (result i64)))
  (import "strategy_v1" "call_cancel" (func $cancel (param i64)))
  (import "strategy_v1" "reply" (func $reply (param i32)))
  (import "strategy_v1" "output" (func $output (param i32 i32)))
  (import "strategy_v1" "fail" (func $fail (param i32 i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_create_directory" (func $mkdir (param i32 i32 i32) (result i32)))

  ;; The input is at 0x400, a request that is put together at 0x20000, and the output at 0x30000.
  (memory (export "memory") 8)
  (data (i32.const 0) "\00\04\00\00\00\f0\01\00")
  (data (i32.const 0x30000) "[0")
  (global $end (mut i32) (i32.const 0x30002))
  (global $latest (mut i32) (i32.const 0x30001))

  (func $skip (param $bytes i32)
    (global.set $end (i32.add (global.get $end) (local.get $bytes))))
  (func $put (param $byte i32)
    (i32.store8 (global.get $end) (local.get $byte))
    (call $skip (i32.const 1)))
  (func $next_item
    (call $put (i32.const 0x2c))
    (global.set $latest (global.get $end)))
  (func $put_number (param $n i32)
    (if (i32.lt_s (local.get $n) (i32.const 0))
      (then (call $put (i32.const 0x2d)) (local.set $n (i32.sub (i32.const 0) (local.get $n)))))
    (if (i32.ge_u (local.get $n) (i32.const 10))
      (then (call $put_number (i32.div_u (local.get $n) (i32.const 10)))))
    (call $put (i32.add (i32.const 0x30) (i32.rem_u (local.get $n) (i32.const 10)))))
  (func $put_reply (param $length i32)
    (call $reply (global.get $end))
    (call $skip (local.get $length)))
  (func $put_wait (param $seq i32)
    (call $next_item)
    (if (i32.le_s (local.get $seq) (i32.const 0)) (then (return (call $put_number (local.get $seq)))))
    (call $put (i32.const 0x5b))
    (call $put_number (local.get $seq))
    (call $put (i32.const 0x2c))
    (call $put_reply (i32.load (i32.const 16)))
    (call $put (i32.const 0x5d)))

  (func $number (param $at i32) (param $length i32) (result i64) (local $n i64)
    (loop $digits
      (if (local.get $length) (then
        (local.set $n (i64.add (i64.mul (local.get $n) (i64.const 10))
          (i64.sub (i64.load8_u (local.get $at)) (i64.const 0x30))))
        (local.set $at (i32.add (local.get $at) (i32.const 1)))
        (local.set $length (i32.sub (local.get $length) (i32.const 1)))
        (br $digits))))
    (local.get $n))

  (func $step (param $kind i32) (param $at i32) (param $length i32)
    (local $n i64) (local $ns i64) (local $size i32)
    (local.set $n (call $number (local.get $at) (local.get $length)))
    (local.set $ns (i64.mul (local.get $n) (i64.const 1000)))
    (if (i32.eq (local.get $kind) (i32.const 0x73 (; s ;))) (then
      (drop (call $start (local.get $at) (local.get $length)))))
    (if (i32.eq (local.get $kind) (i32.const 0x75 (; u ;))) (then
      (local.set $size (i32.sub (global.get $end) (global.get $latest)))
      (memory.copy (i32.const 0x20000) (local.get $at) (local.get $length))
      (memory.copy (i32.add (i32.const 0x20000) (local.get $length)) (global.get $latest) (local.get $size))
      (local.set $size (i32.add (local.get $size) (local.get $length)))
      (i32.store8 offset=0x20000 (local.get $size) (i32.const 0x7d))
      (drop (call $start (i32.const 0x20000) (i32.add (local.get $size) (i32.const 1))))))
    (if (i32.eq (local.get $kind) (i32.const 0x64 (; d ;))) (then
      (local.set $size (call $dispatch (local.get $at) (local.get $length)))
      (call $next_item)
      (call $put_reply (local.get $size))))
    (if (i32.eq (local.get $kind) (i32.const 0x77 (; w ;))) (then
      (call $put_wait (i32.wrap_i64
        (call $wait (select (local.get $ns) (i64.const -1) (local.get $length)) (i32.const 16))))))
    (if (i32.eq (local.get $kind) (i32.const 0x61 (; a ;))) (then
      (loop $answers
        (local.set $size (i32.wrap_i64 (call $wait (i64.const -1) (i32.const 16))))
        (if (i32.gt_s (local.get $size) (i32.const 0))
          (then (call $put_wait (local.get $size)) (br $answers))))))
    (if (i32.eq (local.get $kind) (i32.const 0x63 (; c ;))) (then (call $cancel (local.get $n))))
    (if (i32.eq (local.get $kind) (i32.const 0x7a (; z ;))) (then
      (i64.store (i32.const 88) (local.get $ns))
      (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16)))))
    (if (i32.eq (local.get $kind) (i32.const 0x74 (; t ;))) (then
      (drop (call $clock (i32.const 1) (i64.const 0) (i32.const 16)))))
    (if (i32.eq (local.get $kind) (i32.const 0x6d (; m ;))) (then
      (local.set $size (call $mkdir (i32.const 3) (local.get $at) (local.get $length)))
      (call $next_item)
      (call $put_number (local.get $size))))
    (if (i32.eq (local.get $kind) (i32.const 0x6c (; l ;))) (then
      (loop $turns
        (br_if $turns (i64.gt_s (local.tee $n (i64.sub (local.get $n) (i64.const 1))) (i64.const 0))))))
    (if (i32.eq (local.get $kind) (i32.const 0x66 (; f ;))) (then
      (call $fail (i32.sub (local.get $at) (i32.const 1)) (i32.const 1)))))

  (func (export "_start") (local $from i32) (local $at i32) (local $byte i32)
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
    (local.set $from (local.tee $at (i32.const 0x401)))
    (loop $bytes
      (local.set $byte (i32.load8_u (local.get $at)))
      (if (i32.eq (local.get $byte) (i32.const 0x27)) (then (i32.store8 (local.get $at) (i32.const 0x22))))
      (if (i32.eq (local.get $byte) (i32.const 0x3b)) (then
        (call $step (i32.load8_u (local.get $from)) (i32.add (local.get $from) (i32.const 1))
          (i32.sub (i32.sub (local.get $at) (local.get $from)) (i32.const 1)))
        (local.set $from (i32.add (local.get $at) (i32.const 1)))))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br_if $bytes (i32.ne (local.get $byte) (i32.const 0x22))))
    (call $put (i32.const 0x5d))
    ;; The first 0 was there only so that `u` has an item. With its comma, it becomes spaces.
    (i32.store8 (i32.const 0x30001) (i32.const 0x20))
    (if (i32.eq (i32.load8_u (i32.const 0x30002)) (i32.const 0x2c))
      (then (i32.store8 (i32.const 0x30002) (i32.const 0x20))))
    (call $output (i32.const 0x30000) (i32.sub (global.get $end) (i32.const 0x30000)))))
