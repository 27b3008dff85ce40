#![no_main]

use strategy_fuzz::cases::{Dice, abi_requests};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    abi_requests::check(&mut Dice::new(bytes));
});
