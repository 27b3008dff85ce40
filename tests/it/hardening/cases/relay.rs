//! Guests that take any bytes as their input, so that a case needs no compiler.

use std::sync::LazyLock;

use strategy_runtime::{Run, Strategy};

use crate::support::runtime;

/// `$receive` reads the input, a string of hex, and puts its bytes at address 0 of `$memory`. That
/// must have 4 pages, and `$fd_read` must be imported.
pub const RECEIVE: &str = r#"
    (func $digit (param $at i32) (result i32)
      (i32.add (i32.and (i32.load8_u (local.get $at)) (i32.const 15))
        (i32.mul (i32.shr_u (i32.load8_u (local.get $at)) (i32.const 6)) (i32.const 9))))
    (func $receive (result i32) (local $length i32) (local $n i32) (local $at i32)
      (i64.store (i32.const 0) (i64.const 0x3fff0_00000010))
      (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
      (local.set $length (i32.sub (i32.shr_u (i32.load (i32.const 8)) (i32.const 1)) (i32.const 1)))
      (loop $next
        (if (i32.lt_u (local.get $n) (local.get $length)) (then
          (local.set $at (i32.add (i32.shl (local.get $n) (i32.const 1)) (i32.const 17)))
          (i32.store8 (local.get $n) (i32.or (i32.shl (call $digit (local.get $at)) (i32.const 4))
            (call $digit (i32.add (local.get $at) (i32.const 1)))))
          (local.set $n (i32.add (local.get $n) (i32.const 1)))
          (br $next))))
      (local.get $length))"#;

/// A run that sends `message` to the gate as it stands, and writes the reply to its stdout.
pub fn relay(message: &[u8]) -> Run {
    static RELAY: LazyLock<Strategy> = LazyLock::new(|| {
        Strategy::wasm(format!(
            r#"(module
              (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
              (import "strategy_v1" "reply" (func $reply (param i32)))
              (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
              (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
              (memory $memory (export "memory") 64)
              {RECEIVE}
              (func (export "_start")
                (i32.store (i32.const 4) (call $dispatch (i32.const 0) (call $receive)))
                (i32.store (i32.const 0) (i32.const 16))
                (call $reply (i32.const 16))
                (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#
        ))
    });
    runtime().run(&RELAY).input(hex::encode(message).into()).seed(1)
}
