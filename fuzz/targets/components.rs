#![no_main]

use strategy_fuzz::cases::{Dice, components};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    components::check(&mut Dice::new(bytes));
});
