#![no_main]

use strategy_fuzz::cases::{Dice, faults};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    faults::check(&mut Dice::new(bytes));
});
