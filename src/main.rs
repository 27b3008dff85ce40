//! The `strategy` command.

fn main() {}
