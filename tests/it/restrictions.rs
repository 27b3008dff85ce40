//! A run keeps its restrictions across resumes, and its journal says who decided what.

use std::future::ready;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use serde_json::{Value, json};
use strategy_runtime::{
    Decision, Effect, Mode, Outcome, Policy, Tool, ToolError, ToolRule, Tools, WaitReason,
};

use crate::audit::Lab;
use crate::hardening::cases::journals::rechain;
use crate::support::{rhai, runtime};

const TOOLS: [&str; 3] = ["a.read", "a.write", "b.write"];
const PATTERNS: [&str; 4] = ["a.*", "*.write", "a.read", "b.write"];

/// The policy of one part of a run. Each pattern is an index into `PATTERNS`.
#[derive(Clone, Debug)]
struct Terms {
    deny: Option<usize>,
    ask: Option<usize>,
    /// An index into plan, ask and auto.
    mode: usize,
    quota: Option<(usize, u64)>,
    /// A schema that lets through only the calls of the parts up to this one.
    until: Option<(usize, usize)>,
    as_read: Option<usize>,
    replaces: bool,
}

fn terms() -> impl Strategy<Value = Terms> {
    let (pattern, seldom) = (|| 0..PATTERNS.len(), 0.25);
    let lists = [(); 3].map(|()| prop::option::weighted(seldom, pattern()));
    let quota = prop::option::weighted(seldom, (pattern(), 0..6_u64));
    let until = prop::option::weighted(seldom, (pattern(), 0..3_usize));
    let mode = prop::sample::select(vec![0, 1, 2, 2, 2, 2]);
    (lists, mode, quota, until, prop::bool::weighted(0.2)).prop_map(
        |([deny, ask, as_read], mode, quota, until, replaces)| Terms {
            deny,
            ask,
            mode,
            quota,
            until,
            as_read,
            replaces,
        },
    )
}

impl Terms {
    fn policy(&self) -> Policy {
        let mut policy =
            Policy::new().allow("*").mode([Mode::Plan, Mode::Ask, Mode::Auto][self.mode]);
        if let Some(at) = self.deny {
            policy = policy.deny(PATTERNS[at]);
        }
        if let Some(at) = self.ask {
            policy = policy.ask(PATTERNS[at]);
        }
        if let Some((at, calls)) = self.quota {
            policy = policy.rule(PATTERNS[at], ToolRule::new().max_calls(calls));
        }
        if let Some((at, part)) = self.until {
            policy = policy
                .rule(PATTERNS[at], ToolRule::new().schema(json!({ "maximum": part })).unwrap());
        }
        if let Some(at) = self.as_read {
            policy = policy.rule(PATTERNS[at], ToolRule::new().effect(Effect::Read));
        }
        policy
    }
}

fn matches(pattern: Option<usize>, tool: &str) -> bool {
    pattern.is_some_and(|at| tool.contains(PATTERNS[at].trim_matches('*')))
}

/// What should happen, in order: each question and each call, with its tool and its part of the run.
fn expected(parts: &[Terms]) -> Vec<(&'static str, String, u64)> {
    let mut log = Vec::new();
    for part in 0..parts.len() {
        let since = (1..=part).rfind(|&at| parts[at].replaces).unwrap_or(0);
        for tool in TOOLS {
            let (mut is_refused, mut is_asked, mut mode) = (false, false, 2);
            for terms in &parts[since..=part] {
                mode = terms.mode.min(mode);
                let writes = tool.ends_with("write") && !matches(terms.as_read, tool);
                let is_spent = |(at, calls)| {
                    let counts = |(what, sent, _): &&(_, String, _)| {
                        *what == "sent" && matches(Some(at), sent)
                    };
                    matches(Some(at), tool) && log.iter().filter(counts).count() as u64 >= calls
                };
                is_refused |= matches(terms.deny, tool)
                    || writes && mode == 0
                    || terms.quota.is_some_and(is_spent)
                    || terms.until.is_some_and(|(at, last)| matches(Some(at), tool) && part > last);
                is_asked |= matches(terms.ask, tool) || writes && mode == 1;
            }
            if !is_refused {
                log.extend(is_asked.then(|| ("asked", tool.to_owned(), part as u64)));
                log.push(("sent", tool.to_owned(), part as u64));
            }
        }
    }
    log
}

/// Calls every tool under each policy in turn. The tool `next` suspends the run between them.
async fn observed(parts: &[Terms]) -> Vec<(&'static str, String, u64)> {
    let script = format!(
        r#"for part in 0..{} {{
            tool("next", part);
            for name in {TOOLS:?} {{ try {{ tool(name, part) }} catch {{}} }}
        }}"#,
        parts.len()
    );
    let log = Arc::<Mutex<Vec<_>>>::default();
    let mut report = None;
    for (part, terms) in parts.iter().enumerate() {
        let next = Tool::new("next", move |wanted: usize| {
            ready(if wanted == part { Ok(()) } else { Err(ToolError::suspend()) })
        });
        let mut tools = Tools::new().with(next.effect(Effect::Read));
        for name in TOOLS {
            let (log, effect) =
                (log.clone(), if name == "a.read" { Effect::Read } else { Effect::Write });
            let call = move |part: u64| {
                log.lock().unwrap().push(("sent", name.to_owned(), part));
                ready(Ok(()))
            };
            tools = tools.with(Tool::new(name, call).effect(effect));
        }
        let asked = log.clone();
        let approver = move |request: strategy_runtime::Waiting| {
            asked.lock().unwrap().push(("asked", request.tool, request.args.as_u64().unwrap()));
            ready(Decision::Approve)
        };
        report = Some(
            match &report {
                None => rhai(&script).policy(terms.policy()).tools(tools).approver(approver).await,
                Some(earlier) => {
                    let resume = runtime().resume(strategy_runtime::Report::record(earlier));
                    let resume = resume.replace_policy(terms.replaces).policy(terms.policy());
                    resume.tools(tools).approver(approver).await
                }
            }
            .unwrap(),
        );
    }
    assert_eq!(report.unwrap().outcome, Outcome::Ok);
    log.lock().unwrap().clone()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]
    #[test]
    fn every_policy_since_the_last_replacement_binds_a_resume(parts in prop::collection::vec(terms(), 2..5)) {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        prop_assert_eq!(tokio.block_on(observed(&parts)), expected(&parts));
    }
}

const PAY: &str = r#"tool("m.write", #{ n: 1 }); try { tool("m.echo", #{}) } catch (error) { return error.message; } "sent""#;
const OPEN: &str = "--mcp servers.json --allow m.*";

#[test]
fn a_resume_without_the_restrictions_stays_suspended_and_keeps_denying() {
    let lab = Lab::new();
    lab.run(4, PAY, &format!("{OPEN} --ask m.write --deny m.echo"));
    let report = lab.json(4, &format!("resume last {OPEN}"));
    let warning = &report["warnings"][0];
    assert_eq!(
        warning["message"],
        "the run keeps its earlier restrictions: ask 'm.write'; deny 'm.echo'"
    );
    assert_eq!(
        (&warning["help"], lab.written()),
        (&json!("to lift them, resume with --replace-policy"), vec![])
    );

    // What the journal allowed is no grant.
    lab.expect(0, "approve last");
    lab.expect(4, "resume last --mcp servers.json");
    assert!(lab.written().is_empty());
    let output = lab.json(0, &format!("resume last {OPEN}"))["output"].to_string();
    assert!(output.contains("is refused by deny 'm.echo', which is kept from earlier"), "{output}");
    assert_eq!(lab.written(), [1]);
    lab.expect(0, "replay last");
}

#[test]
fn trusting_a_server_on_a_resume_does_not_lift_the_mode() {
    let lab = Lab::new();
    lab.run(4, r#"tool("m.echo", #{})"#, &format!("{OPEN} --mode ask"));
    lab.expect(4, &format!("resume last {OPEN} --mode ask --trust m"));
    lab.expect(0, &format!("resume last {OPEN} --mode ask --trust m --replace-policy"));
}

#[test]
fn show_tells_each_policy_and_who_decided_or_replaced_it() {
    let lab = Lab::new();
    lab.run(4, PAY, &format!("{OPEN} --ask m.write --deny m.echo"));
    let as_user = |user: &str, line: &str| {
        assert!(lab.command(line.split(' ')).env("USER", user).output().unwrap().status.success());
    };
    as_user("ada", "approve last");
    as_user("bob", &format!("resume last {OPEN} --ask m.write --replace-policy"));

    let (shown, uid) = (lab.json(0, "show last"), rustix::process::getuid().as_raw());
    let policy =
        json!({ "mode": "auto", "allow": ["m.*"], "ask": ["m.write"], "deny": ["m.echo"] });
    assert_eq!((&shown["policy"], &shown["output"]), (&policy, &json!("sent")));
    let step = |kind: &str| {
        shown["timeline"].as_array().unwrap().iter().find(|it| it["type"] == kind).unwrap()
    };
    assert_eq!(step("decision")["by"], json!({ "route": "command", "user": "ada", "uid": uid }));
    assert_eq!(step("resume")["replaced_by"]["user"], "bob");
    assert_eq!(
        step("resume")["policy"],
        json!({ "mode": "auto", "allow": ["m.*"], "ask": ["m.write"] })
    );
    for form in ["", "--markdown", "--html -"] {
        let text = lab.expect(0, &format!("show last {form}")).stdout.replace('\\', "");
        let text =
            text.split_whitespace().filter(|word| *word != "|").collect::<Vec<_>>().join(" ");
        for part in ["deny 'm.echo'", "by ada (uid", "by bob (uid", "via command"] {
            assert!(text.replace("&#39;", "'").contains(part), "{form}: {part}: {text}");
        }
    }
}

/// Makes the last run's journal one that an older release could have written.
fn without_its_policy(lab: &Lab) {
    let mut lines = lab.last_lines();
    let (from, to) =
        (lines[0].find(r#""policy":"#).unwrap(), lines[0].find(r#""dry_run":"#).unwrap());
    lines[0].replace_range(from..to, "");
    lines[0] = lines[0].replace(r#""format":2"#, r#""format":1"#);
    let mut lines: Vec<_> = lines.into_iter().map(Vec::from).collect();
    rechain(&mut lines);
    std::fs::write(lab.last_journal(), lines.join(&b'\n')).unwrap();
}

#[test]
fn what_an_older_journal_held_for_approval_still_needs_its_decision() {
    let lab = Lab::new();
    for (script, flags, held) in [
        (r#"tool("m.write", #{ n: 1 })"#, OPEN, "--ask m.write"),
        (r#"write_file("/out/a", "a")"#, "--dir-rw out::/out", "--mode ask"),
    ] {
        lab.run(4, script, &format!("{flags} {held}"));
        without_its_policy(&lab);
        for _ in 0..2 {
            assert_eq!(
                lab.json(4, &format!("resume last {flags}"))["waiting"][0]["reason"],
                "approval"
            );
        }
        lab.expect(0, "approve last");
        lab.expect(0, &format!("resume last {flags}"));
    }
    assert_eq!((lab.written(), lab.path("out/a").exists()), (vec![1], true));
}

#[test]
fn what_an_older_journal_shows_as_denied_stays_denied() {
    let script =
        r#"try_tool("m.write", #{ n: 1 }); tool("echo", 1); try_tool("m.write", #{ n: 2 })"#;
    for denial in ["--deny m.w*", "--mode plan"] {
        let lab = Lab::new();
        lab.run(4, script, &format!("{OPEN} {denial} --ask echo"));
        without_its_policy(&lab);
        lab.expect(0, "approve last");
        let report = lab.json(0, &format!("resume last {OPEN}"));
        assert_eq!(report["output"]["error"]["kind"], "denied", "{denial}: {report}");
        assert!(report["warnings"].to_string().contains("an older release"), "{report}");
        assert!(lab.written().is_empty(), "{denial}");
    }
}

#[tokio::test]
async fn a_restricted_run_is_of_a_format_that_older_releases_refuse() {
    let format = async |policy| {
        crate::support::lines(&rhai("1").policy(policy).await.unwrap())[0]["format"].clone()
    };
    assert_eq!(format(Policy::new().allow("*")).await, 1);
    assert_eq!(format(Policy::new().deny("a")).await, 2);
}

#[tokio::test]
async fn a_decision_through_the_library_says_so_and_is_held_to_what_waits_now() {
    let lab = Lab::new();
    let (runtime, store, policy) = (lab.runtime(), lab.store(), Policy::new().ask("echo"));
    let script = strategy_runtime::Strategy::rhai(r#"tool("echo", 1); tool("echo", 2)"#);
    let first = runtime.run(&script).policy(policy).await.unwrap();
    store.decide(first.record(), &first.waiting[0], Decision::Approve).unwrap();
    let second = runtime.resume(first.record()).await.unwrap();
    assert_eq!(second.waiting[0].reason, WaitReason::Approval);
    store.decide(second.record(), &first.waiting[0], Decision::Approve).unwrap_err();
    let done =
        runtime.resume(second.record()).approver(|_| ready(Decision::Approve)).await.unwrap();
    let lines = crate::support::lines(&done);
    let routes: Vec<&Value> = lines.iter().filter_map(|line| line["by"].get("route")).collect();
    assert_eq!(routes, ["library", "approver"]);
}

#[test]
fn a_mission_keeps_a_rule_that_a_resume_loosens_until_its_policy_is_replaced() {
    let lab = Lab::new();
    let script = r#"tool("m.write", #{ n: 1 }); try { tool("m.write", #{ n: 2 }) } catch {}"#;
    let criterion = "[[criteria]]\nid = 'a'\nkind = 'event'\nevent_name = 'e'";
    lab.write("m.toml", format!("objective = 'o'\nscript = '''tool(\"echo\", 0); {script}'''\n[budget]\nattempts = 3\n{criterion}"));
    for quota in [1, 2] {
        lab.write(&format!("{quota}.toml"), format!("tools.rules.'m.write'.max_calls = {quota}"));
    }
    let flags = format!("{OPEN} --ask echo --policy");
    lab.expect(4, &format!("mission run m.toml {flags} 1.toml"));
    for (more, written) in [("", &[1][..]), ("", &[1, 1]), ("--replace-policy", &[1, 1, 1, 2])] {
        lab.expect(0, "approve last");
        let line = format!("mission resume last {flags} 2.toml {more}");
        lab.strategy(&line.split_whitespace().collect::<Vec<_>>());
        assert_eq!(lab.written(), written);
    }
}

#[test]
fn the_samples_of_format_2_keep_their_restrictions_and_their_history() {
    let lab = Lab::new();
    lab.write("sample.jsonl", include_str!("../fixtures/restricted-format-2.jsonl"));
    let shown = lab.expect(0, "show sample.jsonl").stdout;
    assert!(shown.contains("replaced at ") && shown.contains("by ada (uid "), "{shown}");
    let kept = "the run keeps its earlier restrictions: ask 'echo'; rule 'echo' (max_calls 5)";
    assert_eq!(lab.json(4, "resume sample.jsonl")["warnings"][0]["message"], kept);

    let record = include_str!("../fixtures/mission-format-2.jsonl");
    let start: Value = record.lines().next().unwrap().parse().unwrap();
    let folder = lab.store().path().join("missions").join(start["mission_id"].as_str().unwrap());
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("record.jsonl"), record).unwrap();
    let status = strategy_runtime::mission::status(&lab.store(), "last").unwrap();
    assert_eq!(status.attempts[0].outcome, Outcome::Ok);
}
