//! Prints a crate's public API, one item a line, from the JSON that rustdoc wrote of it.

use std::collections::HashSet;

use anyhow::Context;

/// Traits that the compiler implements unasked, and on which no user is meant to rely.
const INCIDENTAL: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

fn main() -> anyhow::Result<()> {
    let json = std::env::args_os().nth(1).context("usage: api-lister CRATE.json")?;
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let is_trait_impl = |line: &str| line.starts_with("impl") && line.contains(" for ");
    let trait_impls = api.items().filter(|item| is_trait_impl(&item.to_string()));
    let trait_impls: HashSet<_> = trait_impls.map(|item| item.id()).collect();
    for item in api.items() {
        let line = item.to_string();
        let is_incidental = INCIDENTAL.iter().any(|name| line.contains(&format!("::{name} for ")));
        // The line that names a trait stands for all of its methods.
        let is_implied = line.starts_with("pub fn ")
            && item.parent_id().is_some_and(|parent| trait_impls.contains(&parent));
        let is_bare_impl = line.starts_with("impl ") && !is_trait_impl(&line);
        if !(is_incidental || is_implied || is_bare_impl) {
            println!("{line}");
        }
    }
    Ok(())
}
