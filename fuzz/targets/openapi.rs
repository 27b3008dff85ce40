#![no_main]

use strategy_fuzz::cases::{Dice, openapi};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    openapi::check(&mut Dice::new(bytes));
});
