//! An ordinary Rust program, whose file calls come by way of `std` and wasi-libc.

use std::process::Command;

use strategy_runtime::{Outcome, Policy, Strategy};

use super::{home, tree};
use crate::support::runtime;

const PROGRAM: &str = r#"
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};

fn main() -> std::io::Result<()> {
    fs::create_dir_all("/out/tree/deep")?;
    for number in 0..500 {
        fs::write(format!("/out/tree/deep/{number:0200}"), "x")?;
    }
    println!("{}", fs::read_dir("/out/tree/deep")?.count());
    fs::remove_dir_all("/out/tree")?;

    fs::copy("file", "/out/copy")?;
    let mut copy = File::options().read(true).append(true).open("/out/copy")?;
    copy.write_all(b" and more")?;
    copy.sync_all()?;
    // The C library of this target takes a file that appends back to its end before it reads.
    #[cfg(target_env = "p2")]
    let mut copy = File::open("/out/copy")?;
    copy.seek(SeekFrom::End(-4))?;
    let mut end = String::new();
    copy.read_to_string(&mut end)?;
    println!("{end} {}", copy.metadata()?.len());
    println!("{:?}", fs::write("file", "").unwrap_err().kind());
    Ok(())
}
"#;

#[tokio::test]
async fn a_plain_rust_program_runs_unchanged_and_replays() {
    assert_runs_and_replays("wasm32-wasip1").await;
}

pub async fn assert_runs_and_replays(target: &str) {
    let home = home();
    home.write("out/kept", "kept");
    let (source, module) = (home.write("guest.rs", PROGRAM), home.path("guest.wasm"));
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--target", target, "-Cstrip=symbols", "-o"]);
    assert!(rustc.arg(&module).arg(source).status().unwrap().success());

    let policy = Policy::new().dir(home.path("g"), ".").dir_rw(home.path("out"), "/out");
    let report = runtime().run(&Strategy::from_file(module).unwrap()).policy(policy).await.unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{}", report.stderr);
    assert_eq!(report.stdout, "500\nmore 16\nReadOnlyFilesystem\n");
    let left: Vec<_> = tree(&home.path("out")).into_values().collect();
    assert_eq!(left, ["content and more", "kept"]);

    let replayed = runtime().replay(report.record()).await.unwrap();
    assert_eq!((replayed.divergence, replayed.warnings), (None, report.warnings));
}
