#![no_main]

use strategy_fuzz::cases::{Dice, patterns};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    patterns::check(&mut Dice::new(bytes));
});
