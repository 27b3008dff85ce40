//! The sources keep to the order of the table in docs/architecture.md.

use std::collections::BTreeMap;
use std::fs;

use super::{files, root};

/// Stands for the files directly in `src/` that the table does not name.
const BASE: &str = "*";

struct Order {
    /// Each part's place in the table, from the top and then from the left. The first row is one.
    ranks: BTreeMap<String, usize>,
    /// The parts that may not name the sandbox, though they stand below it.
    embedders: Vec<String>,
    /// The module behind each name that the crate's root re-exports.
    homes: BTreeMap<String, String>,
}

impl Order {
    fn read() -> Self {
        let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
        let (mut ranks, mut embedders) = (BTreeMap::new(), Vec::new());
        for (number, row) in page.lines().filter(|line| line.starts_with("| `src/")).enumerate() {
            let cells: Vec<_> = row.split('|').map(str::trim).collect();
            for path in cells[1].split('`').filter_map(|quoted| quoted.strip_prefix("src/")) {
                let part = path.trim_end_matches('/').trim_end_matches(".rs").to_owned();
                embedders.extend((cells[3] == "the sandbox").then(|| part.clone()));
                ranks.insert(part, if number == 0 { 0 } else { ranks.len() });
            }
        }
        let mut homes = BTreeMap::new();
        for statement in code(&fs::read_to_string(root().join("src/lib.rs")).unwrap()).split(';') {
            let Some((_, path)) = statement.split_once("use ") else { continue };
            let mut names = words(path);
            let module = names.next().unwrap();
            homes.extend(names.map(|name| (name.to_owned(), module.to_owned())));
        }
        Self { ranks, embedders, homes }
    }

    /// The part that a name at the crate's root belongs to.
    fn part<'a>(&'a self, name: &'a str) -> &'a str {
        let module = self.homes.get(name).map_or(name, String::as_str);
        if self.ranks.contains_key(module) {
            return module;
        }
        let is_file = root().join(format!("src/{module}.rs")).is_file();
        assert!(is_file, "`{name}` is in no part of the table in docs/architecture.md");
        BASE
    }

    /// What the source at `path`, within `src/`, names and must not.
    fn breaches(&self, path: &str, source: &str) -> Vec<String> {
        let code = code(source);
        let own = self.part(path.split('/').next().unwrap().trim_end_matches(".rs"));
        let depth = path.trim_end_matches("/mod.rs").split('/').count();
        // Within a file's own tests, `super` is that file.
        let outside_tests = code.split("mod tests {").next().unwrap();
        let named = after(&code, "crate::").chain(after(outside_tests, &"super::".repeat(depth)));
        let is_barred = |name: &&str| {
            let used = self.part(name);
            self.ranks[used] > self.ranks[own]
                || used == "sandbox" && self.embedders.iter().any(|part| part == own)
        };
        let mut found: Vec<_> = named.filter(is_barred).map(str::to_owned).collect();
        if own != "sandbox" && words(&code).any(|word| word.starts_with("wasmtime")) {
            found.push("wasmtime".into());
        }
        found
    }
}

/// Source without its comment lines, which may link to anything.
fn code(source: &str) -> String {
    let lines: Vec<_> = source.lines().filter(|line| !line.trim().starts_with("//")).collect();
    lines.join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first name of each path that follows `prefix`: `a` and `d` of `{a::{b, c}, d}`.
fn after<'a>(code: &'a str, prefix: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut paths = Vec::new();
    for rest in code.split(prefix).skip(1) {
        let Some(group) = rest.strip_prefix('{') else {
            paths.push(rest);
            continue;
        };
        let (mut depth, mut start) = (0, 0);
        for (at, c) in group.char_indices() {
            if depth == 0 && matches!(c, ',' | '}') {
                paths.push(&group[start..at]);
                start = at + 1;
            }
            depth += i32::from(c == '{') - i32::from(c == '}');
            if depth < 0 {
                break;
            }
        }
    }
    paths.into_iter().filter_map(|path| words(path).next())
}

#[test]
fn a_part_uses_only_those_above_it_and_only_the_sandbox_names_wasmtime() {
    let (order, src) = (Order::read(), root().join("src"));
    let mut breaches = Vec::new();
    for file in files(&src, "rs") {
        let path = file.strip_prefix(&src).unwrap().to_str().unwrap();
        if !matches!(path, "lib.rs" | "main.rs") {
            let found = order.breaches(path, &fs::read_to_string(&file).unwrap());
            breaches.extend(found.iter().map(|name| format!("src/{path} uses `{name}`")));
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}

#[test]
fn a_breach_of_the_order_is_found_however_it_is_spelt() {
    let order = Order::read();
    for (path, source, expected) in [
        ("policy/a.rs", "use crate::journal::Tape;", &["journal"][..]),
        ("policy/a.rs", "use crate::{Error, Journal};", &["Journal"]),
        ("policy/a.rs", "use crate::{\n json::{check, raw},\n run::Setup,\n};", &["run"]),
        ("policy/a.rs", "fn f() { $crate::Runtime::new(); }", &["Runtime"]),
        ("policy/a.rs", "use super::super::tools::Call;", &["tools"]),
        ("policy/mod.rs", "use super::Tools;", &["Tools"]),
        ("json.rs", "use crate::Policy;", &["Policy"]),
        ("audit/a.rs", "use crate::view::Page;", &["view"]),
        ("chaos/a.rs", "use crate::sandbox::Seat;", &["sandbox"]),
        ("run/a.rs", "fn f(_: wasmtime::Engine) {}", &["wasmtime"]),
        ("run/a.rs", "use crate::{Policy, sandbox::Seat};\n/// [`crate::cli`], wasmtime", &[]),
    ] {
        assert_eq!(order.breaches(path, source), expected, "{path}: {source}");
    }
}
