//! A narrowed policy is never wider than its parent, as seen by what runs can really do.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::{Just, ProptestConfig, any, prop_assert, prop_assert_eq, proptest};
use proptest::sample::select;
use proptest::strategy::Strategy as Arbitrary;
use serde_json::{Value, json};
use strategy_runtime::{Effect, Mode, Policy, Tool, ToolRule, Tools};

use crate::support::{Home, limited, rhai, servers};

const PATTERNS: &[&str] = &["*", "a.*", "a.get", "*.put", "m.*", "m.echo", "m.write", "echo", "m"];
const MODES: &[Mode] = &[Mode::Plan, Mode::Ask, Mode::Auto];

fn tool_policy() -> impl Arbitrary<Value = Policy> {
    let terms = vec((0..8, select(PATTERNS)), 0..8);
    (terms, select(MODES)).prop_map(|(terms, mode)| {
        let add = |policy: Policy, (kind, pattern)| match kind {
            0 => policy.deny(pattern),
            1 => policy.ask(pattern),
            2 => policy.trust(pattern),
            3 => policy.rule(pattern, ToolRule::new().effect(Effect::Read)),
            4 => policy.rule(pattern, ToolRule::new().effect(Effect::Write)),
            _ => policy.allow(pattern),
        };
        terms.into_iter().fold(Policy::new().mode(mode), add)
    })
}

#[test]
fn narrowing_adds_no_tool_and_drops_no_write_or_approval() {
    let tokio = tokio::runtime::Runtime::new().unwrap();
    let own = |name, effect| Tool::new(name, |(): ()| async { Ok(()) }).effect(effect);
    let server = json!({ "mcpServers": { "m": servers::mock(&[]) } }).to_string();
    let tools = Tools::new().with(own("a.get", Effect::Read)).with(own("a.put", Effect::Write));
    let tools = tools.mcp_json(&server).unwrap();
    let allowed = |policy: &Policy| -> BTreeMap<_, _> {
        let catalogue = tokio.block_on(tools.catalogue(policy));
        assert!(catalogue.unavailable.is_empty(), "{catalogue:?}");
        catalogue.tools.into_iter().map(|t| (t.name, (t.effect, t.needs_approval))).collect()
    };

    proptest!(|(top in tool_policy(), middle in tool_policy(), last in tool_policy())| {
        let parent = top.narrow(&middle);
        let pairs = [(&top, &middle), (&parent, &last), (&top, &middle.narrow(&last))];
        for (parent, child) in pairs {
            let by_parent = allowed(parent);
            // What counts as a write is the operator's to say, so the child is held to its lists.
            let by_child = allowed(&child.clone().mode(Mode::Auto));
            for (name, (effect, asks)) in allowed(&parent.narrow(child)) {
                prop_assert!(by_parent.get(&name).is_some_and(|it| effect >= it.0 && asks >= it.1), "{name}");
                prop_assert!(by_child.get(&name).is_some_and(|it| asks >= it.1), "{name}");
            }
        }
    });
    tokio.block_on(tools.close());
}

#[tokio::test]
async fn the_stricter_mode_holds() {
    let tools = Tools::new().with(Tool::new("put", |(): ()| async { Ok(()) }));
    let with = |mode| Policy::new().allow("put").deny("echo").deny("report.*").mode(mode);
    for (&parent, &child) in MODES.iter().flat_map(|a| MODES.iter().map(move |b| (a, b))) {
        let listed = tools.catalogue(&with(parent).narrow(&with(child))).await.tools;
        let seen = match listed.first() {
            None => Mode::Plan,
            Some(tool) if tool.needs_approval => Mode::Ask,
            Some(_) => Mode::Auto,
        };
        assert_eq!(Some(&seen), MODES.iter().find(|&&mode| mode == parent || mode == child));
    }
}

fn limits() -> impl Arbitrary<Value = Policy> {
    let names = "timeout fuel memory max_calls call_timeout concurrency max_log max_message \
        max_disk max_journal compile_timeout";
    let choices = |name| (Just(name), select(&["1", "70", "9000", "none"][..]));
    names.split(' ').map(choices).collect::<Vec<_>>().prop_map(|limits| limited(&limits))
}

proptest! {
    #[test]
    fn every_limit_is_the_tighter_of_the_two(parent in limits(), child in limits()) {
        let [parent, child, narrowed] = [&parent, &child, &parent.narrow(&child)].map(|p| json!(p.limits));
        let amount = |limit: &Value| limit.as_f64().unwrap_or(f64::INFINITY);
        for (name, limit) in narrowed.as_object().unwrap() {
            prop_assert_eq!(amount(limit), amount(&parent[name]).min(amount(&child[name])), "{}", name);
        }
    }
}

/// Each of these folders holds a file `name` that says which it is.
const FOLDERS: &[&str] = &["", "a", "a/b", "a/b/c", "ab", "secret"];
const SPELLINGS: &[&str] =
    &["", "a", "a/b", "a/b/c", "ab", "secret", "a/../secret", "a/out", "in", "a/b/.."];

/// Tries to read and to write in every folder beneath each of the guest's directories.
const EXPLORE: &str = r#"
    let reached = [];
    for mount in ["/0", "/1"] {
        for below in ["", "/a", "/b", "/c", "/a/b", "/b/c", "/a/b/c", "/ab", "/secret", "/out", "/.."] {
            try {
                let name = read_file(mount + below + "/name");
                reached.push("read " + name);
                write_file(mount + below + "/mark", "");
                reached.push("write " + name);
            } catch {}
        }
    }
    reached"#;

fn granting(root: &Path, grants: &[(&str, bool)]) -> Policy {
    grants.iter().enumerate().fold(Policy::new(), |policy, (index, &(path, writable))| {
        let grant = if writable { Policy::dir_rw } else { Policy::dir };
        grant(policy, root.join(path), format!("/{index}"))
    })
}

/// What the grants give, by their definition.
fn given(root: &Path, grants: &[(&str, bool)]) -> BTreeSet<String> {
    let real = |path: &str| root.join(path).canonicalize().unwrap();
    let mut given = BTreeSet::new();
    for &(path, writable) in grants {
        for folder in FOLDERS.iter().filter(|folder| real(folder).starts_with(real(path))) {
            given.insert(format!("read {folder}"));
            given.extend(writable.then(|| format!("write {folder}")));
        }
    }
    given
}

fn tree(home: &Home) -> std::path::PathBuf {
    for folder in FOLDERS {
        home.write(&format!("root/{folder}/name"), folder);
    }
    std::os::unix::fs::symlink("../secret", home.path("root/a/out")).unwrap();
    std::os::unix::fs::symlink("a/b", home.path("root/in")).unwrap();
    home.path("root")
}

async fn reached(policy: Policy) -> Option<BTreeSet<String>> {
    // Some sets of grants are refused whole, such as a read-only one inside a writable one.
    Some(serde_json::from_value(rhai(EXPLORE).policy(policy).await.ok()?.output).unwrap())
}

#[test]
fn narrowing_reaches_no_folder_that_any_ancestor_withholds() {
    let (tokio, home) = (tokio::runtime::Runtime::new().unwrap(), Home::new());
    let (root, fruitful) = (tree(&home), std::cell::Cell::new(0));
    let grants = || vec((select(SPELLINGS), any::<bool>()), 1..3);
    proptest!(ProptestConfig::with_cases(100), |(chain in vec(grants(), 2..4))| {
        let policies = chain.iter().map(|grants| granting(&root, grants));
        let narrowed = policies.reduce(|parent, child| parent.narrow(&child)).unwrap();
        let reached = tokio.block_on(reached(narrowed)).unwrap_or_default();
        fruitful.set(fruitful.get() + usize::from(!reached.is_empty()));
        for grants in &chain {
            prop_assert!(reached.is_subset(&given(&root, grants)), "{reached:?}");
        }
    });
    assert!(fruitful.get() >= 10, "too few cases reached anything");
}

#[tokio::test]
async fn a_symlink_swapped_in_after_narrowing_does_not_widen_it() {
    let home = Home::new();
    let root = tree(&home);
    let narrowed = granting(&root, &[("a", true)]).narrow(&granting(&root, &[("a/b", true)]));
    assert_eq!(reached(narrowed.clone()).await, Some(given(&root, &[("a/b", true)])));
    fs::remove_dir_all(root.join("a/b")).unwrap();
    std::os::unix::fs::symlink("../secret", root.join("a/b")).unwrap();
    assert_eq!(reached(narrowed).await, None);
}
