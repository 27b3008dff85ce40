#![no_main]

use strategy_fuzz::cases::{Dice, abi_calls};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    abi_calls::check(&mut Dice::new(bytes));
});
