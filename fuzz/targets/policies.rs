#![no_main]

use strategy_fuzz::cases::{Dice, policies};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    policies::check(&mut Dice::new(bytes));
});
