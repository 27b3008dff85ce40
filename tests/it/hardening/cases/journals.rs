//! Damaged and forged journals: damage is found, and a forgery with a sound chain is read,
//! replayed and resumed without harm.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use strategy_runtime::{Error, ErrorKind, Journal, OnUnknown, Outcome, Report, Strategy};
use tempfile::TempDir;

use super::Dice;
use super::world::{Disk, Shop, policy, wait};
use crate::support::runtime;

const MODULE_LINE: &[u8] = br#"{"type":"module""#;
const WORDS: &[&str] = &["\n", "\r\n", "\"", "{", "}", "[", ",", "9", "-", "\u{FEFF}", "\\u001b"];
const SCRIPT: &str = r#"
    let replies = tools(["shop.get", "shop.put", "vault.open", "shop.broken"].map(|t| #{ tool: t }));
    write_file("data/new", read_file("docs/note"));
    let before = now();
    sleep(0.0001);
    metric("m", 1);
    event("e", list_dir("data"));
    [replies, tool("shop.put", read_file("data/new")), now() >= before]"#;

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let (bytes, folder) = (forge(dice), TempDir::new().unwrap());
    let path = folder.path().join("run.jsonl");
    fs::write(&path, &bytes).unwrap();
    let journal = match Journal::open(&path) {
        Ok(journal) => journal,
        Err(error) => return blames_the_journal(&error, "no journal"),
    };
    let (verified, report) = (journal.verify(), journal.report());
    let calls = journal.calls().unwrap().take_while(Result::is_ok).count();
    assert!(calls <= bytes.split(|&byte| byte == b'\n').count());
    let verdict = match &verified {
        Ok(verified) => {
            assert_eq!(Some(&verified.head), head(&bytes, verified.lines).as_ref());
            assert!(verified.ended || report.unwrap().outcome == Outcome::Interrupted);
            "sound"
        }
        Err(error) => blames_the_journal(error, "damaged"),
    };

    // A forged script may loop or sleep.
    let limited = policy(&[("fuel", "20M"), ("timeout", "200ms"), ("max_disk", "64KiB")]);
    let replayed = wait(runtime().replay(&journal).limits(limited.limits));
    let matched = replayed.as_ref().is_ok_and(|report| report.divergence.is_none());
    replayed.iter().for_each(|report| assert_within_limits(&journal, report));
    replayed.err().inspect(|error| _ = blames_the_journal(error, ""));
    assert_eq!(fs::read(&path).unwrap(), bytes, "a replay wrote");

    let (shop, disk) = (Shop::default(), Disk::new());
    let grants_tools = !dice.one_in(4);
    let granted = if grants_tools { limited } else { limited.deny("shop.*") };
    let granted = match journal.run_id() == ORIGINALS.own_id {
        true => disk.grant(granted),
        false => granted.dir_rw(disk.path("rw"), "data"),
    };
    let on_unknown = dice.pick(&[OnUnknown::Retry, OnUnknown::Fail, OnUnknown::Suspend]);
    let resume = runtime().resume(&journal).tools(shop.tools()).policy(granted);
    let resumed = wait(resume.on_unknown(on_unknown));
    assert!(shop.writes().is_empty() || (grants_tools && journal.report().is_ok()));
    assert!(disk.written().values().all(|content| content.len() <= (64 << 10) + 5));
    match resumed {
        Ok(report) => {
            assert_within_limits(&journal, &report);
            if let Ok(before) = verified {
                // It only added lines.
                assert!(journal.verify().unwrap().lines >= before.lines);
                assert_eq!(head(&fs::read(&path).unwrap(), before.lines), Some(before.head));
            }
            "resumed"
        }
        Err(error) => blames_the_journal(&error, if matched { "replayed" } else { verdict }),
    }
}

fn blames_the_journal(error: &Error, verdict: &'static str) -> &'static str {
    assert!(matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Damaged), "{error}");
    verdict
}

/// Unless it only repeats the recorded ending, a report shows our limits, and no fault of the host.
fn assert_within_limits(journal: &Journal, report: &Report) {
    let is_recorded = journal.report().is_ok_and(|recorded| {
        (recorded.usage, &recorded.error) == (report.usage, &report.error)
            && report.outcome != Outcome::HostError
    });
    let text = || fs::read_to_string(journal.path().unwrap()).unwrap_or_default();
    assert!(is_recorded || report.usage.fuel <= 20_000_000, "{:?}", report.usage);
    assert!(report.outcome != Outcome::HostError, "{:?}\n{}", report.error, text());
}

/// One of the originals with some changes, and more often than not with its chain made anew.
pub fn forge(dice: &mut Dice<'_>) -> Vec<u8> {
    let originals = &ORIGINALS.journals;
    let lines = originals[dice.up_to(originals.len() - 1)].clone();
    damage(dice, lines, &originals.concat())
}

/// The same of any journal, which may gain some of the lines of `others`.
pub(super) fn damage(dice: &mut Dice<'_>, mut lines: Vec<Vec<u8>>, others: &[Vec<u8>]) -> Vec<u8> {
    if dice.one_in(2) {
        lines.truncate(2 + dice.up_to(lines.len() - 2));
    }
    for _ in 0..dice.up_to(3) {
        let [at, other] = [(); 2].map(|()| dice.up_to(lines.len() - 1));
        match dice.up_to(11) {
            0 if lines.len() > 1 => drop(lines.remove(at)),
            1 => lines.swap(at, other),
            2 => lines.insert(at, lines[other].clone()),
            3 => lines.insert(at + 1, dice.pick(others)),
            4 => dice.garble(&mut lines[at], WORDS),
            _ => edit(dice, &mut lines[at]),
        }
    }
    if !dice.one_in(6) {
        rechain(&mut lines);
    }
    let mut bytes = lines.join(&b'\n');
    bytes.push(b'\n');
    if dice.one_in(8) {
        bytes.truncate(bytes.len() - dice.up_to(200).min(bytes.len()));
    }
    bytes
}

/// Changes one value of a line, most often to another of its type.
fn edit(dice: &mut Dice<'_>, line: &mut Vec<u8>) {
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(line) else { return };
    let (Some(kind), Some(hash)) = (fields.remove("type"), fields.remove("hash")) else { return };
    let mut rest = Value::Object(fields);
    let mut target = &mut rest;
    loop {
        let inner = target.as_array().map(Vec::len).or(target.as_object().map(|o| o.len()));
        let Some(last) = inner.and_then(|count| count.checked_sub(1)) else { break };
        let which = dice.up_to(last);
        target = match target {
            Value::Array(items) => &mut items[which],
            other => other.as_object_mut().unwrap().values_mut().nth(which).unwrap(),
        };
        if dice.one_in(5) {
            break;
        }
    }
    *target = match &*target {
        _ if dice.one_in(6) => {
            dice.pick(&[json!(null), json!([]), json!({}), json!(-1), json!("")])
        }
        Value::Number(number) if number.is_f64() => dice.pick(&[1e308, -1.0, 0.0, 1e-9]).into(),
        Value::Number(_) | Value::Null => dice
            .pick(&[0, 1, 2, 4, 9, u32::MAX.into(), i64::MAX as u64, u64::MAX - 1, u64::MAX])
            .into(),
        Value::Bool(switch) => (!switch).into(),
        Value::String(_) => dice.pick(TEXTS).into(),
        _ => dice.pick(&[
            json!({ "data": "longer than what was asked for" }),
            json!({ "wrote": { "offset": u64::MAX, "len": u32::MAX } }),
            json!({ "opened": { "kind": "dir", "at": "../.." } }),
            json!({ "listed": { "entries": [], "more": true } }),
            json!({ "error": { "kind": "timeout", "message": "", "retry_after_ms": u64::MAX } }),
            json!({ "offset": 1_u64 << 40, "adds": 0 }),
        ]),
    };
    let rest = rest.to_string();
    *line = format!(r#"{{"type":{kind},{},"hash":{hash}}}"#, &rest[1..rest.len() - 1]).into();
}

const TEXTS: &[&str] = &[
    "",
    "../secret",
    "out",
    "/",
    "vault.open",
    "shop.put",
    "read",
    "write",
    "unknown",
    "suspended",
    "running",
    "answer",
    "dir",
    "\u{1b}[2J\u{202E}é",
    "9999-12-30T22:00:00Z",
    "-009999-01-02T01:59:59Z",
    r#"loop { try_tool("vault.open"); }"#,
];

pub fn rechain(lines: &mut [Vec<u8>]) {
    let mut head = "0".repeat(64);
    for line in lines.iter_mut().filter(|line| !line.starts_with(MODULE_LINE)) {
        if let Some(body) = body(line) {
            head = next(&head, body);
            *line = [body, format!(r#","hash":"{head}"}}"#).as_bytes()].concat();
        }
    }
}

/// The head after `count` lines, as docs/reference/journal.md defines it; `None` if the chain is broken.
fn head(bytes: &[u8], count: u64) -> Option<String> {
    let lines = bytes.split(|&byte| byte == b'\n').take(count as usize);
    let lines =
        lines.map(|line| line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii_end());
    let mut chained = lines.filter(|line| !line.is_empty() && !line.starts_with(MODULE_LINE));
    chained.try_fold("0".repeat(64), |head, line| {
        let next = next(&head, body(line)?);
        line.ends_with(format!(r#","hash":"{next}"}}"#).as_bytes()).then_some(next)
    })
}

fn body(line: &[u8]) -> Option<&[u8]> {
    line.windows(9).rposition(|part| part == br#","hash":""#).map(|end| &line[..end])
}

fn next(head: &str, body: &[u8]) -> String {
    hex::encode(Sha256::new().chain_update(head).chain_update(body).finalize())
}

/// A script's journal, without the interpreter that an export carries.
pub(super) fn without_module(report: &Report) -> Vec<u8> {
    let mut export = Vec::new();
    report.record().export(&mut export).unwrap();
    let mut export = String::from_utf8(export).unwrap();
    let start = export.find('\n').unwrap() + 1;
    let end = start + export[start..].find('\n').unwrap() + 1;
    export.replace_range(start..end, "");
    export.into_bytes()
}

struct Originals {
    journals: Vec<Vec<Vec<u8>>>,
    /// The id of the one that had both of a [`Disk`]'s grants.
    own_id: String,
}

static ORIGINALS: LazyLock<Originals> = LazyLock::new(|| {
    let (shop, disk) = (Shop::default(), Disk::new());
    let run = runtime().run(&Strategy::rhai(SCRIPT)).tools(shop.tools()).seed(1);
    let report = wait(run.policy(disk.grant(policy(&[])))).unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
    let own = without_module(&report);
    let every_line = include_bytes!("../../../fixtures/format-1/every-line.jsonl");
    let with_faults = include_bytes!("../../../fixtures/format-1/injected-faults.jsonl");
    let lines =
        |bytes: &[u8]| bytes.trim_ascii_end().split(|&b| b == b'\n').map(Vec::from).collect();
    let journals = [&own[..], every_line, &own, every_line, with_faults].map(lines).into();
    Originals { journals, own_id: report.run_id }
});
