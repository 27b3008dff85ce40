#![no_main]

use strategy_fuzz::cases::{Dice, rest_calls};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rest_calls::check(&mut Dice::new(bytes));
});
