#![no_main]

use strategy_fuzz::cases::{Dice, missions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    missions::check(&mut Dice::new(bytes));
});
