//! Fault specs: refused with a remedy, or the same once written out, and safe to inject.

use strategy_runtime::{ErrorKind, Fault, Outcome};

use super::Dice;
use super::relay::relay;
use super::world::{Shop, assert_sound, policy, wait};
use crate::support::runtime;

/// Each fault, and parameters that it takes.
const FAULTS: &[(&str, &[&str])] = &[
    ("tool_failure", &["mode=unavailable", "mode=timeout", "mode=empty"]),
    ("token_timeout", &["ms=1", "ms=18446744073709551615"]),
    ("rate_limit_storm", &["count=none", "count=2", "retry_after_ms=18446744073709551615"]),
    ("silent_degradation", &["rate=0", "rate=1", "rate=0.5"]),
    ("memory_corruption", &["mode=junk", "mode=decay", "rate=1"]),
    ("handoff_corruption", &["mode=drop", "rate=1"]),
    ("infinite_loop", &["count=1", "count=18446744073709551615"]),
    ("auth_error", &["status=403", "count=1"]),
    ("context_length", &["limit=1", "limit=9", "limit=18446744073709551615"]),
    ("poisoned_response", &["mode=instruction", r"text=a\,b\\", "field=price", "field=tags"]),
    ("latency", &["ms=0", "ms=1ms", "ms=18446744073709551615"]),
    ("lost_reply", &[]),
    ("duplicate", &[]),
    ("stale", &[]),
    ("schema_drift", &["mode=missing", "mode=retype", "field=item"]),
];
const COMMON: &[&str] =
    &["tool=*", "tool=shop.p*", "p=0.5", "p=1e-320", "nth=2", "nth=1..3", "nth=2.."];
const WORDS: &[&str] = &[",", ":", "=", "\\", " ", "..", "0", "-", "nan", "none", "1e19", "é"];

const BATCH: &str = r#"[
    {"tool": "shop.get", "args": {"name": "é😀", "n": -9223372036854775808, "x": 1e308, "": []}},
    {"tool": "shop.put", "args": {"id": 18446744073709551615, "note": ""}},
    {"tool": "vault.open"}, {"tool": "shop.broken"}, {"tool": "shop.ticket", "args": null},
    {"tool": "shop.get", "args": "text"}
]"#;

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let faults: Vec<_> = (0..=dice.up_to(1)).filter_map(|_| read(&spec(dice))).collect();
    if faults.is_empty() {
        return "refused";
    }
    let shop = Shop::default();
    // Delays are real, and some are endless.
    let run = relay(BATCH.as_bytes()).policy(policy(&[("call_timeout", "5ms")])).seed(dice.any());
    let run = faults.iter().cloned().fold(run.tools(shop.tools()), |run, fault| run.inject(fault));
    let report = wait(run).unwrap();
    assert_eq!((report.outcome, report.calls.len()), (Outcome::Ok, 6), "{faults:?}");
    assert_sound(runtime(), &report);
    let duplicates = faults.iter().filter(|fault| fault.name() == "duplicate").count();
    assert!(shop.writes().len() <= 1 << duplicates, "{faults:?}");
    assert!(report.faults.iter().all(|struck| &*struck.tool != "vault.open"), "{faults:?}");
    if report.faults.is_empty() { "missed" } else { "struck" }
}

fn spec(dice: &mut Dice<'_>) -> String {
    let (name, own) = dice.pick(FAULTS);
    let parameters = dice.several(2, |dice| dice.pick(&[own, COMMON, own].concat()));
    let spec = format!("{name}:{}", parameters.join(","));
    if dice.one_in(3) { dice.garble_text(spec, WORDS) } else { spec }
}

fn read(spec: &str) -> Option<Fault> {
    match spec.parse::<Fault>() {
        Ok(fault) => {
            assert_eq!(fault.to_string().parse::<Fault>().unwrap(), fault, "{spec}");
            assert_eq!(serde_json::from_value::<Fault>(spec.into()).unwrap(), fault, "{spec}");
            Some(fault)
        }
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Invalid, "{spec}");
            assert!(error.diagnostic().help.is_some(), "{spec}: {error}");
            None
        }
    }
}
