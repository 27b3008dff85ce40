//! What a trap tells a module's author.

use std::process::Command;

use strategy_runtime::{Outcome, Strategy};

use crate::support::{Home, runtime};

const PROGRAM: &str = r#"
mod billing {
    pub fn total(prices: &[u32]) -> u32 {
        prices.first().copied().unwrap()
    }
}

fn main() {
    println!("{}", billing::total(&[]));
}
"#;

#[tokio::test]
async fn a_panic_names_the_authors_functions_and_not_its_own() {
    let home = Home::new();
    let (source, module) = (home.write("shop.rs", PROGRAM), home.path("shop.wasm"));
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--target=wasm32-wasip1", "-Cstrip=debuginfo", "-o"]);
    assert!(rustc.arg(&module).arg(source).status().unwrap().success());

    let report = runtime().run(&Strategy::from_file(module).unwrap()).await.unwrap();
    assert_eq!(report.outcome, Outcome::Failed);
    let help = report.error.unwrap().help.unwrap();
    assert_eq!(help, "it happened in shop::billing::total, called by shop::main");
}
