#![no_main]

use strategy_fuzz::cases::{Dice, mcp_configs};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    mcp_configs::check(&mut Dice::new(bytes));
});
