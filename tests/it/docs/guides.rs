//! The `console` blocks of the README and the guides run as written, and print what they show.
//!
//! A command follows `$ `, and must exit 0 unless it ends in `# exits N`. Each line under it must
//! match a line that it printed, on either stream. `…` matches any text, and spacing is ignored.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{files, root};
use crate::support::{Home, Ran, STRATEGY, cache};

struct Step {
    command: String,
    shown: Vec<String>,
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let opening = format!("```{language}\n");
    page.split(&opening).skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for line in blocks(page, "console").concat().replace("\\\n", "").lines() {
        if let Some(command) = line.strip_prefix("$ ") {
            steps.push(Step { command: command.to_owned(), shown: Vec::new() });
        } else if !line.is_empty() {
            steps.last_mut().unwrap().shown.push(line.to_owned());
        }
    }
    steps
}

fn matches(shown: &str, printed: &str) -> bool {
    let [shown, printed] = [shown, printed].map(|line| line.replace(' ', ""));
    let Some((first, others)) = shown.split_once('…') else { return shown == printed };
    let (middle, last) = others.rsplit_once('…').unwrap_or(("", others));
    let inner = printed.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let Some(inner) = inner else { return false };
    middle.split('…').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// A working folder with a copy of the examples, so that what a guide writes stays out of the tree.
fn checkout() -> Home {
    let home = Home::new();
    for path in
        ["rhai", "toml", "json", "py"].iter().flat_map(|x| files(&root().join("strategies"), x))
    {
        home.write(path.strip_prefix(root()).unwrap().to_str().unwrap(), fs::read(&path).unwrap());
    }
    home
}

fn follow(name: &str) {
    let steps = steps(&fs::read_to_string(root().join(name)).unwrap());
    assert!(steps.len() > 3, "{name} has too few commands");
    let home = checkout();
    let programs = Path::new(STRATEGY).parent().unwrap().display();
    let mut folder = home.path("");
    for Step { command, shown } in steps {
        if let Some(path) = command.strip_prefix("cd ") {
            folder.push(path);
            continue;
        }
        let mut shell = Command::new("sh");
        shell.args(["-c", &command]).current_dir(&folder).stdin(Stdio::null());
        shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        shell.env("STRATEGY_HOME", home.store().path()).env("STRATEGY_CACHE", cache());
        let ran = Ran::from(shell.output().unwrap());
        let printed = format!("{}\n{}", ran.stdout, ran.stderr);
        let status = command.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
        assert_eq!(ran.code, Some(status), "{name}: $ {command}\n{printed}");
        for line in shown {
            let found = printed.lines().any(|printed| matches(&line, printed));
            assert!(found, "{name}: $ {command}\ndoes not print\n{line}\nbut\n{printed}");
        }
    }
}

#[test]
fn a_shown_line_matches_only_what_it_says() {
    assert!(matches("ok  a.rhai  (run …)", "ok a.rhai (run 01K)"));
    assert!(matches("… 1 … ok …", "2 ms 1 get ok {}"));
    for printed in ["not ok (run 1)", "ok (run 1) but", "ok"] {
        assert!(!matches("ok (run …)", printed), "{printed}");
    }
    assert!(!matches("…a…b…", "b a"));
    assert!(!matches("9000", "90000"));
}

#[test]
fn the_readmes_tour_runs_as_written() {
    follow("README.md");
}

#[test]
fn every_guide_runs_as_written() {
    for page in files(&root().join("docs/guides"), "md") {
        // These have no commands. The package's tests run their Python, and the Rust is checked below.
        if !page.ends_with("embedding.md") && !page.ends_with("python-agents.md") {
            follow(page.strip_prefix(root()).unwrap().to_str().unwrap());
        }
    }
}

#[test]
fn the_rust_that_is_shown_is_the_example_that_is_compiled() {
    let example = fs::read_to_string(root().join("examples/embed.rs")).unwrap();
    for name in ["README.md", "docs/guides/embedding.md"] {
        let page = fs::read_to_string(root().join(name)).unwrap();
        for line in blocks(&page, "rust")[0].lines() {
            assert!(example.contains(line), "{name}: {line}");
        }
    }
}
