//! The sources keep to the order of the table in docs/architecture.md, and the engines to the hooks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::{files, root};

/// The parts that an engine may name by their paths. Of the others it has only the public names.
const OPEN_TO_ENGINES: [&str; 6] = ["base", "language", "schema", "view", "hooks", "engines"];

const ALSO_IN_STD: [&str; 5] = ["and", "elapsed", "get_mut", "is_empty", "lines"];

struct Order {
    /// Each part's place in the table, from the top and then from the left.
    ranks: BTreeMap<String, usize>,
    /// The module behind each name that the crate's root re-exports.
    homes: BTreeMap<String, String>,
}

impl Order {
    fn read() -> Self {
        let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
        let mut ranks = BTreeMap::new();
        for row in page.lines().filter(|line| line.starts_with("| `src/")) {
            let paths = row.split('|').nth(1).unwrap().split('`');
            for path in paths.filter_map(|quoted| quoted.strip_prefix("src/")) {
                assert!(root().join("src").join(path).exists(), "src/{path} is gone");
                let part = path.trim_end_matches('/').trim_end_matches(".rs");
                ranks.insert(part.to_owned(), ranks.len());
            }
        }
        let mut homes = BTreeMap::new();
        for statement in code(&fs::read_to_string(root().join("src/lib.rs")).unwrap()).split(';') {
            let Some((_, path)) = statement.split_once("use ") else { continue };
            let mut names = words(path);
            let module = names.next().unwrap();
            homes.extend(names.map(|name| (name.to_owned(), module.to_owned())));
        }
        Self { ranks, homes }
    }

    /// The part that a name at the crate's root belongs to.
    fn part<'a>(&'a self, name: &'a str) -> &'a str {
        let module = self.homes.get(name).map_or(name, String::as_str);
        let is_listed = self.ranks.contains_key(module);
        assert!(is_listed, "`{name}` is in no part of the table in docs/architecture.md");
        module
    }

    fn is_library(&self, part: &str) -> bool {
        self.ranks[part] < self.ranks["front"]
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
            let is_internal = used == *name && !OPEN_TO_ENGINES.contains(&used);
            self.ranks[used] > self.ranks[own]
                || own == "engines" && is_internal
                || used == "sandbox" && own != "sandbox" && own != "run" && self.is_library(own)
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
        // `Store` keeps its methods together, and two of them are a call to a later part.
        if !matches!(path, "lib.rs" | "main.rs" | "journal/store.rs") {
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
        ("policy/a.rs", "use crate::{\n base::{json, text},\n run::Setup,\n};", &["run"]),
        ("policy/a.rs", "fn f() { $crate::Runtime::new(); }", &["Runtime"]),
        ("policy/a.rs", "use super::super::tools::Call;", &["tools"]),
        ("policy/mod.rs", "use super::Tools;", &["Tools"]),
        ("base/json.rs", "use crate::Policy;", &["Policy"]),
        ("audit/a.rs", "use crate::view::Page;", &["view"]),
        ("audit/a.rs", "use crate::sandbox::Instance;", &["sandbox"]),
        ("engines/chaos/a.rs", "use crate::{Run, hooks::Setup, run::Setup};", &["run"]),
        ("engines/chaos/a.rs", "use super::super::super::journal::Tape;", &["journal"]),
        ("run/a.rs", "fn f(_: wasmtime::Engine) {}", &["wasmtime"]),
        ("run/a.rs", "use crate::{Policy, sandbox::Instance};\n/// [`crate::cli`], wasmtime", &[]),
    ] {
        assert_eq!(order.breaches(path, source), expected, "{path}: {source}");
    }
}

/// The sources of these parts, without their comments and their own tests.
fn sources(parts: &[&str]) -> Vec<String> {
    let paths = parts.iter().flat_map(|part| files(&root().join("src").join(part), "rs"));
    let without_tests = |code: String| code.split("mod tests {").next().unwrap().to_owned();
    paths.map(|path| without_tests(code(&fs::read_to_string(path).unwrap()))).collect()
}

/// The names of the methods in `sources` that are declared with `prefix` and then `fn`.
fn methods<'a>(sources: &'a [String], prefix: &str) -> BTreeSet<&'a str> {
    let declared = |line: &'a str| {
        let rest = line.strip_prefix(' ')?.trim_start().strip_prefix(prefix)?;
        words(rest.trim_start_matches("async ").strip_prefix("fn ")?).next()
    };
    sources.iter().flat_map(|source| source.lines()).filter_map(declared).collect()
}

/// A method is known by its name alone, so one that shares it with a public method is missed.
#[test]
fn the_engines_call_just_the_internal_methods_that_the_hooks_list() {
    let core = sources(&["policy", "files", "journal", "tools", "host", "run", "audit"]);
    let own = sources(&["base", "language", "schema", "view", "engines"]);
    let (public, own_code) = (methods(&core, "pub "), own.concat());
    let is_ambiguous = |name: &str| {
        let is_own = ["(", "<"].iter().any(|next| own_code.contains(&format!("fn {name}{next}")));
        is_own || public.contains(name) || ALSO_IN_STD.contains(&name)
    };
    let engines = sources(&["engines"]).concat();
    let is_called = |name: &str| {
        let uses = [format!(".{name}("), format!("::{name}("), format!("::{name})")];
        uses.iter().any(|text| engines.contains(text))
    };
    let mut called = methods(&core, "pub(crate) ");
    called.retain(|name| is_called(name) && !is_ambiguous(name));

    let hooks = fs::read_to_string(root().join("src/hooks.rs")).unwrap();
    let comments = hooks.lines().filter(|line| line.starts_with("// "));
    let listed: BTreeSet<_> =
        comments.flat_map(|line| line.split('`').skip(1).step_by(2)).collect();
    let unlisted: Vec<_> = called.difference(&listed).collect();
    assert!(unlisted.is_empty(), "src/hooks.rs does not list {unlisted:?}");
    let unused: Vec<_> = listed.iter().filter(|name| !is_called(name)).collect();
    assert!(unused.is_empty(), "src/hooks.rs lists {unused:?}, which no engine calls");
}

#[test]
fn only_the_crates_root_knows_whether_there_is_a_command() {
    let src = root().join("src");
    let mut gated = files(&src, "rs");
    gated.retain(|file| fs::read_to_string(file).unwrap().contains(r#"feature = "cli""#));
    assert_eq!(gated, [src.join("lib.rs")]);
}
