#![no_main]

use strategy_fuzz::cases::{Dice, tasks};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tasks::check(&mut Dice::new(bytes));
});
