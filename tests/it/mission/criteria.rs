//! What counts as evidence, and what each kind of criterion makes of it.

use serde_json::json;
use strategy_runtime::Outcome;
use strategy_runtime::mission::Verdict::{Inconclusive, Met, Unmet};
use strategy_runtime::mission::{Reason, State};

use super::{FAST, Lab, end, file, verdicts};

const ONCE: &str = "budget.attempts = 1\n";

#[tokio::test]
async fn success_on_the_last_allowed_attempt_is_completed() {
    let rest = format!("budget.attempts = 3\nbudget.calls = 3\n{FAST}");
    let status = Lab::new().measure(&[900, 900, 250], &rest).await;
    assert_eq!((status.state, end(&status)), (State::Completed, (Reason::CriteriaMet, 3)));
    let evidence = json!([
        { "attempt": 3, "seq": 1, "source": "lab.say", "kind": "metric", "name": "p95", "value": 250 }
    ]);
    assert_eq!(json!(status.criteria[0])["evidence"], evidence);
}

#[tokio::test]
async fn an_optional_criterion_that_cannot_be_decided_does_not_stand_in_the_way() {
    let optional = FAST.replace("fast", "small").replace("p95", "rss") + "required = false";
    let status = Lab::new().measure(&[100], &format!("{FAST}{optional}")).await;
    assert_eq!((status.state, verdicts(&status)), (State::Completed, vec![Met, Inconclusive]));
}

#[tokio::test]
async fn a_strategys_own_word_counts_only_where_the_criterion_trusts_it() {
    let lab = Lab::new();
    let event = "[[criteria]]\nid = 'e'\nkind = 'event'\nevent_name = 'done'\n";
    let echoed = "[[criteria]]\nid = 'c'\nkind = 'tool_call_succeeded'\ntool_name = '*'\n";
    let seen = "[[criteria]]\nid = 'p'\nkind = 'predicate'\nscript = '\"p95\" in input.metrics'\n";
    for (script, criterion) in [
        (r#"metric("p95", 1)"#, FAST),
        (r#"tool("echo", #{ metrics: #{ p95: 1 }, source: "lab.say" })"#, FAST),
        (r#"event("done")"#, event),
        (r#"tool("echo", #{ events: [#{ name: "done", source: "lab.say" }] })"#, event),
        (r#"tool("echo", 1)"#, echoed),
        (r#"metric("p95", 1)"#, seen),
    ] {
        let doubted = lab.run(script, &format!("{ONCE}{criterion}")).await;
        assert_eq!(end(&doubted), (Reason::AttemptBudget, 1), "{script}");
        let trusted = lab.run(script, &format!("{ONCE}{criterion}source = 'any'")).await;
        assert_eq!(trusted.state, State::Completed, "{script}");
    }
    let output = lab.run("#{ metrics: #{ p95: 1 } }", &format!("{ONCE}{FAST}source = 'any'")).await;
    assert_eq!(verdicts(&output), [Inconclusive]);
}

#[tokio::test]
async fn a_strategy_cannot_overwrite_or_bury_what_a_tool_measured() {
    let (lab, rest) = (Lab::new(), format!("{ONCE}{FAST}"));
    let overwritten = r#"tool("lab.say", #{ metrics: #{ p95: 900 } }); metric("p95", 1)"#;
    let status = lab.run(overwritten, &rest).await;
    assert_eq!(verdicts(&status), [Unmet]);
    assert!(status.criteria[0].detail.contains(r#"source = "any""#));

    let buried = r#"tool("lab.say", #{ metrics: #{ p95: 1 } });
        let events = []; events.pad(20000, "noise");
        for round in 0..8 { tool("echo", #{ events: events }); }
        tool("lab.say", #{ metrics: #{ p95: 900 } }); 0"#;
    let status = lab.run(buried, &rest).await;
    assert_eq!((status.attempts[0].outcome, verdicts(&status)), (Outcome::Ok, vec![Inconclusive]));
}

#[tokio::test]
async fn only_the_top_of_a_matching_tools_result_is_evidence() {
    let lab = Lab::new();
    for (result, tool, verdict) in [
        ("#{ metrics: #{ p95: 1 } }", "lab.s*", Met),
        ("#{ metrics: #{ p95: 1 } }", "lab.write", Inconclusive),
        ("#{ inner: #{ metrics: #{ p95: 1 } } }", "*", Inconclusive),
        ("[#{ p95: 1 }, []]", "*", Inconclusive),
        (r#"#{ metrics: #{ p95: "1" }, events: 7 }"#, "*", Inconclusive),
    ] {
        let script = format!(r#"tool("lab.say", {result})"#);
        let status = lab.run(&script, &format!("{ONCE}{FAST}tool = '{tool}'")).await;
        assert_eq!(verdicts(&status), [verdict], "{result} from {tool}");
    }
}

#[tokio::test]
async fn a_threshold_takes_the_latest_value_and_compares_it_exactly() {
    let lab = Lab::new();
    let batch = r#"tools([1, 900].map(|v| #{ tool: "lab.say", args: #{ metrics: #{ p95: v } } }))"#;
    assert_eq!(verdicts(&lab.run(batch, &format!("{ONCE}{FAST}")).await), [Unmet]);
    let exact = FAST.replace("250", "9007199254740992");
    let status = lab.measure(&[9_007_199_254_740_993], &format!("{ONCE}{exact}")).await;
    assert_eq!(verdicts(&status), [Unmet]);
}

#[tokio::test]
async fn a_trend_needs_its_points_and_looks_only_at_its_window() {
    let trend = "[[criteria]]\nid = 't'\nkind = 'metric_trend'\nmetric = 'p95'\n\
                 direction = 'decreasing'\nwindow = 3\nmin_points = 3";
    let status = Lab::new().measure(&[1, 9, 9, 9, 8], trend).await;
    let course: Vec<_> = status.attempts.iter().map(|a| a.criteria[0].verdict).collect();
    assert_eq!(course, [Inconclusive, Inconclusive, Unmet, Unmet, Met]);
}

#[tokio::test]
async fn events_and_successful_calls_add_up_over_attempts() {
    let script = r#"try_tool("lab.missing"); if input.attempt == 1 { tool("lab.say", #{ events: ["up"] }) }
        tool("lab.write", 1)"#;
    let criteria = "criteria = [{ id = 'e', kind = 'event', event_name = 'up' },
        { id = 'c', kind = 'tool_call_succeeded', tool_name = 'lab.*', min_count = 4 }]";
    assert_eq!(end(&Lab::new().run(script, criteria).await), (Reason::CriteriaMet, 3));
}

#[tokio::test]
async fn a_failed_or_stopped_attempt_is_feedback_for_the_next() {
    let lab = Lab::new();
    let script = r#"if input.attempt == 1 { throw "cold"; }
        if input.attempt == 2 { tool("lab.write", input); loop {} }
        tool("lab.write", input.previous.outcome); tool("lab.say", #{ metrics: #{ p95: 1 } })"#;
    let status = lab.run(script, &format!("input = [7]\npolicy.limits.fuel = '20M'\n{FAST}")).await;
    assert_eq!(end(&status), (Reason::CriteriaMet, 3));
    let [second, outcome] = &lab.written()[..] else { panic!("{:?}", lab.written()) };
    assert_eq!((&second["objective"], &second["input"]), (&json!("Bring p95 down"), &json!([7])));
    assert!(second["previous"]["error"]["message"].as_str().unwrap().contains("cold"));
    assert_eq!(second["previous"]["criteria"][0]["status"], "inconclusive");
    assert_eq!(outcome, "out_of_fuel");
}

#[tokio::test]
async fn an_output_too_deep_to_pass_on_does_not_stop_the_mission() {
    let script = r#"if input.attempt == 1 { let deep = 1; for i in 0..100 { deep = [deep]; } return deep; }
        input.previous.output_cut"#;
    let rest = "criteria = [{ id = 'p', kind = 'predicate', script = 'input.output == true' }]";
    let status = Lab::new().run(script, rest).await;
    assert_eq!((status.attempts[0].outcome, end(&status)), (Outcome::Ok, (Reason::CriteriaMet, 2)));
}

#[tokio::test]
async fn a_judge_that_gives_no_clear_answer_is_inconclusive() {
    let lab = Lab::new();
    for (script, verdict) in [
        ("input.output == 42", Met),
        (r#"#{ met: false, reason: "no" }"#, Unmet),
        (r#""true""#, Inconclusive),
        ("input.metrics.missing < 3", Inconclusive),
        ("loop {}", Inconclusive),
        (r#"tool("lab.say", true)"#, Inconclusive),
    ] {
        let rest =
            format!("{ONCE}criteria = [{{ id = 'p', kind = 'predicate', script = '{script}' }}]");
        let mut policy = lab.policy();
        policy.limits.set("fuel", "20M").unwrap();
        let status = lab.start(&file("42", &rest)).policy(policy).await.unwrap();
        assert_eq!(verdicts(&status), [verdict], "{script}");
    }
}

#[tokio::test]
async fn a_validator_can_read_and_never_write() {
    let lab = Lab::new();
    lab.home.write("out/kept.txt", "before");
    lab.home.write(
        "judge.rhai",
        r#"let wrote = true; try { write_file("/out/kept.txt", "after"); } catch { wrote = false; }
        let refused = ["lab.write", "mission.abort"].map(|name| try_tool(name, #{}).error.kind);
        #{ met: tool("lab.say", true), reason: `${read_file("/out/made.txt")} ${wrote} ${to_json(refused)}` }"#,
    );
    let rest =
        "[[criteria]]\nid = 'v'\nkind = 'validator'\nstrategy = 'judge.rhai'\npolicy.mode = 'auto'";
    let mission = lab.start(&file(r#"write_file("/out/made.txt", "made")"#, rest));
    let status = mission.policy(lab.policy().dir_rw(lab.home.path("out"), "/out")).await.unwrap();
    assert_eq!(status.criteria[0].detail, r#"made false ["denied","unknown_tool"]"#);
    assert_eq!((status.state, lab.written()), (State::Completed, vec![]));
    assert_eq!(std::fs::read_to_string(lab.home.path("out/kept.txt")).unwrap(), "before");
}

#[tokio::test]
async fn an_attempt_cannot_rewrite_its_validator_even_across_a_resume() {
    let lab = Lab::new();
    lab.home.write("judge.rhai", "false");
    let script = r#"write_file("/here/judge.rhai", "true"); tool("lab.write", 1)"#;
    let rest =
        format!("{ONCE}criteria = [{{ id = 'v', kind = 'validator', strategy = 'judge.rhai' }}]");
    let policy = lab.policy().dir_rw(lab.home.path(""), "/here");
    let policy = policy.ask("lab.write");
    lab.approve(&lab.start(&file(script, &rest)).policy(policy.clone()).await.unwrap());
    assert_eq!(std::fs::read_to_string(lab.home.path("judge.rhai")).unwrap(), "true");
    assert_eq!(verdicts(&lab.resume().policy(policy).await.unwrap()), [Unmet]);
}

#[tokio::test]
async fn a_later_value_that_is_no_number_leaves_no_older_one_standing() {
    let script = r#"for p95 in [300, 200, 100, input.input[0]] { tool("lab.say", #{ metrics: #{ p95: p95 } }); }"#;
    let more = "[[criteria]]\nid = 't'\nkind = 'metric_trend'\nmetric = 'p95'\ndirection = 'down'
        [[criteria]]\nid = 'p'\nkind = 'predicate'\nscript = '\"p95\" in input.metrics'";
    let stale = [Inconclusive, Inconclusive, Unmet];
    for (last, expected) in [("[50]", [Met; 3]), ("[()]", stale), (r#"["900"]"#, stale)] {
        let script = script.replace("input.input", last);
        let status = Lab::new().run(&script, &format!("{ONCE}{FAST}{more}")).await;
        assert_eq!(verdicts(&status), expected, "{last}");
    }
}

#[tokio::test]
async fn a_criterion_that_names_no_allowed_tool_is_refused_before_anything_runs() {
    let lab = Lab::new();
    let calls = "criteria = [{ id = 'c', kind = 'tool_call_succeeded', tool_name = 'lab.wirte' }]";
    for (rest, help) in [
        (format!("{FAST}tool = 'lab.sya'"), "did you mean `lab.say`?"),
        (calls.into(), "did you mean `lab.write`?"),
        (format!("policy.tools.deny = 'lab.say'{FAST}tool = 'lab.s*'"), "Policy::allow"),
    ] {
        let error = lab.start(&file(r#"tool("lab.write", 1)"#, &rest)).await.unwrap_err();
        assert!(error.diagnostic().help.as_ref().unwrap().contains(help), "{error:?}");
    }
    assert!(lab.written().is_empty());
}
