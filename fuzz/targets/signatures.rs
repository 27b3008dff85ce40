#![no_main]

use strategy_fuzz::cases::{Dice, signatures};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    signatures::check(&mut Dice::new(bytes));
});
