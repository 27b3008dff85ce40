#![no_main]

use strategy_fuzz::cases::{Dice, modules};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    modules::check(smith::module(bytes), &mut Dice::new(bytes));
});
