#![no_main]

use strategy_fuzz::cases::{Dice, scripts};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    scripts::check(&mut Dice::new(bytes));
});
