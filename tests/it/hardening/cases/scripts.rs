//! Generated scripts: a replay is the live run again, and so is a run that was stopped anywhere
//! and resumed.

use std::fs;

use serde_json::Value;
use strategy_runtime::{CallStatus, Journal, OnUnknown, Outcome, Policy, Report, Strategy};
use tempfile::TempDir;

use super::Dice;
use super::world::{Disk, Shop, assert_sound, gist, policy, wait};
use crate::support::runtime;

const LIMITS: [(&str, &str); 5] = [
    ("fuel", "100M"),
    ("memory", "8MiB"),
    ("max_calls", "100"),
    ("max_message", "64KiB"),
    ("max_disk", "64KiB"),
];
/// Ways for a script to end early, most of them by one of those limits.
const ENDINGS: &[&str] = &[
    "throw seen;",
    r#"tool("vault.open");"#,
    "loop {}",
    r#"let s = "x"; loop { s += s; }"#,
    "deeper(0);",
    r#"loop { tools((0..9).map(|n| #{ tool: "shop.put", args: n })); }"#,
    r#"tool("shop.put", "x".repeat(70000));"#,
];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let (writes_files, seed) = (dice.one_in(2), dice.any());
    let source = script(dice, writes_files);
    // Shown only if a check fails.
    let _source = OnPanic(&source);
    let start = |shop: &Shop, policy: Policy| {
        let run = runtime().run(&Strategy::rhai(&source)).input(7.into()).seed(seed);
        wait(run.tools(shop.tools()).policy(policy)).unwrap()
    };
    let (shop, disk) = (Shop::default(), Disk::new());
    let live = start(&shop, disk.grant(policy(&LIMITS)));
    assert_sound(runtime(), &live);
    if !matches!(live.outcome, Outcome::Ok | Outcome::Failed) {
        return "stopped by a limit";
    }
    assert!(live.stdout.starts_with("parsed"), "{:?}", live.error);

    let (second_shop, second_disk) = (Shop::default(), Disk::new());
    let folder = TempDir::new().unwrap();
    // Only a run that was really stopped leaves its files as they were at that point.
    let is_cut = !writes_files && dice.one_in(2);
    let (prefix, mut writes) = if is_cut {
        let prefix = cut(dice, &live, &folder);
        let sent = prefix.report().unwrap().calls;
        let was_sent = |write: &(u64, Value)| sent.iter().any(|call| call.seq == write.0);
        (prefix, shop.writes().into_iter().filter(was_sent).collect())
    } else {
        let (name, used) = dice.pick(&[
            ("fuel", live.usage.fuel),
            ("max_calls", live.usage.calls),
            ("max_journal", live.usage.journal_bytes),
            ("max_disk", live.usage.disk_bytes),
        ]);
        let mut tight = second_disk.grant(policy(&LIMITS));
        tight.limits.set(name, &(used * dice.up_to(255) as u64 / 256).to_string()).unwrap();
        let stopped = start(&second_shop, tight);
        assert_sound(runtime(), &stopped);
        if !stopped.outcome.is_limit() {
            assert_eq!(steady(&stopped), steady(&live));
            return "not stopped";
        }
        (stopped.record().clone(), Vec::new())
    };

    let resume = runtime().resume(&prefix).on_unknown(OnUnknown::Retry).tools(second_shop.tools());
    let unanswered = prefix.report().unwrap().calls;
    let resumed = wait(resume.policy(second_disk.grant(policy(&LIMITS)))).unwrap();
    assert_sound(runtime(), &resumed);
    assert_eq!(steady(&resumed), steady(&live));
    assert_eq!(second_disk.written(), disk.written());
    // Each write was made once, unless it was never answered and so was sent again.
    writes.extend(second_shop.writes());
    writes.sort_by_key(|(seq, _)| *seq);
    let may_repeat =
        |seq| unanswered.iter().any(|call| call.seq == seq && call.status == CallStatus::Unknown);
    writes.dedup_by(|a, b| a == b && may_repeat(a.0));
    assert_eq!(writes, shop.writes());
    if is_cut { "resumed after a crash" } else { "resumed after a limit" }
}

/// The journal as a crash leaves it: cut at any byte between its first line and its last.
pub(super) fn cut(dice: &mut Dice<'_>, report: &Report, folder: &TempDir) -> Journal {
    let mut bytes = Vec::new();
    let carries_module = report.strategy.ends_with(".wat");
    if carries_module {
        report.record().export(&mut bytes).unwrap();
    } else {
        bytes = super::journals::without_module(report);
    }
    let is_end = |byte: &u8| *byte == b'\n';
    let mut ends = (0..bytes.len()).filter(|&at| is_end(&bytes[at]));
    let first = ends.nth(carries_module.into()).unwrap();
    let last = bytes.trim_ascii_end().iter().rposition(is_end).unwrap();
    let path = folder.path().join("cut.jsonl");
    fs::write(&path, &bytes[..first + dice.up_to(last - first + 10)]).unwrap();
    Journal::open(path).unwrap()
}

/// What of a run does not depend on when it ran. Scripts print the rest after a `~`.
fn steady(report: &Report) -> Value {
    let mut gist = gist(report);
    gist["stdout"] = report.stdout.lines().filter(|line| !line.starts_with('~')).collect();
    for unsteady in ["fuel", "memory"] {
        gist[unsteady].take();
    }
    gist
}

fn script(dice: &mut Dice<'_>, writes_files: bool) -> String {
    let body = (0..=dice.up_to(7)).map(|_| statement(dice, writes_files, 2)).collect::<Vec<_>>();
    let ending = if dice.one_in(4) { dice.pick(ENDINGS) } else { "" };
    format!(
        "fn deeper(n) {{ deeper(n + 1) + 1 }}\nprint(\"parsed\");\nlet seen = [0];\n{}\n{ending}\nseen",
        body.join("\n")
    )
}

fn statement(dice: &mut Dice<'_>, writes_files: bool, levels: usize) -> String {
    let block = |dice: &mut Dice<'_>| {
        dice.several(3, |dice| statement(dice, writes_files, levels - 1)).join(" ")
    };
    let tool = |dice: &mut Dice<'_>| {
        dice.pick(&[
            "shop.get",
            "shop.put",
            "shop.put",
            "echo",
            "shop.broken",
            "vault.open",
            "shop.x",
        ])
    };
    let request =
        |dice: &mut Dice<'_>| format!(r#"#{{ tool: "{}", args: {} }}"#, tool(dice), value(dice));
    let path = |dice: &mut Dice<'_>| {
        dice.pick(&["data/note", "data/new", "data/sub/new", "docs/note", "data/out", "/etc"])
    };
    let caught = |code: String| format!("try {{ {code} }} catch (e) {{ seen.push(`${{e}}`); }}");
    match dice.up_to(13) {
        0 => format!(r#"seen.push(try_tool("{}", {}));"#, tool(dice), value(dice)),
        1 => caught(format!(r#"seen.push(tool("{}", {}));"#, tool(dice), value(dice))),
        2 | 3 => format!("seen.push(tools([{}]));", dice.several(5, request).join(", ")),
        4 => caught(format!(r#"seen.push(read_file("{}"));"#, path(dice))),
        5 => caught(format!(r#"seen.push(list_dir("{}"));"#, dice.pick(&["data", "docs", "no"]))),
        6 | 7 if writes_files => {
            caught(format!(r#"write_file("{}", to_json({}));"#, path(dice), value(dice)))
        }
        8 => r#"print(`~ ${[now(), tool("shop.ticket"), now()]}`);"#.into(),
        9 => "sleep(0.0001);".into(),
        10 => format!(r#"metric("m", random()); event("e", {});"#, value(dice)),
        11 if levels > 0 => format!("for n in 0..{} {{ {} }}", dice.up_to(3), block(dice)),
        12 if levels > 0 => {
            format!("if random() < 0.5 {{ {} }} else {{ {} }}", block(dice), block(dice))
        }
        _ => format!("print({});", value(dice)),
    }
}

fn value(dice: &mut Dice<'_>) -> &'static str {
    dice.pick(&[
        "input",
        "random()",
        "seen.len()",
        "to_json(seen[-1]).slice(0, 40)",
        r#"#{ "é\n": [(), 0.1, -9223372036854775807], b: 1e300 }"#,
        "()",
    ])
}

pub struct OnPanic<'a>(pub &'a str);

impl Drop for OnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}
