#![no_main]

use strategy_fuzz::cases::{Dice, cells};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    cells::check(&mut Dice::new(bytes));
});
