#![no_main]

use strategy_fuzz::cases::{Dice, journals};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    journals::check(&mut Dice::new(bytes));
});
