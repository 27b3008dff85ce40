//! The `strategy` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    let itself = std::env::current_exe().unwrap_or_else(|_| "strategy".into());
    strategy_runtime::cli::main(std::env::args_os(), itself).into()
}
