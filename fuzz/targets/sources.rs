#![no_main]

use strategy_fuzz::cases::{Dice, sources};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    sources::check(&mut Dice::new(bytes));
});
