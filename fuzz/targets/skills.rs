#![no_main]

use strategy_fuzz::cases::{Dice, skills};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::TempDir::new().unwrap();
    skills::write(&mut Dice::new(bytes), folder.path());
    let args = ["strategy", "tools", "--skills", folder.path().to_str().unwrap()];
    assert_eq!(strategy_runtime::cli::main(args.map(Into::into), "unused".into()), 0);
});
