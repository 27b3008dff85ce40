#![no_main]

use strategy_fuzz::cases::{Dice, units};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    units::check(&mut Dice::new(bytes));
});
