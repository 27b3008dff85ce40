//! What the operator holds back stays held back: in validators, in children and after a resume.

use strategy_runtime::mission::{Reason, State};
use strategy_runtime::{Mode, ToolRule};

use super::{FAST, Lab, end, file, used};

#[tokio::test]
async fn validators_that_need_approval_suspend_the_mission_and_repeat_no_attempt() {
    let lab = Lab::new();
    let policy = lab.policy().ask("lab.say");
    let rest = r#"criteria = [{ id = 'a', kind = 'validator', script = 'tool("lab.say", true)' },
        { id = 'b', kind = 'validator', script = 'tool("lab.say", true)' }]"#;
    let mission = lab.start(&file(r#"tool("lab.write", 1)"#, rest));
    let first = mission.policy(policy.clone()).await.unwrap();
    let mut status = lab.resume().policy(policy.clone()).await.unwrap();
    assert_eq!(status.waiting[0].run_id, first.waiting[0].run_id);
    for _ in ["a", "b"] {
        assert_eq!(end(&status), (Reason::Waiting, 0));
        lab.approve(&status);
        status = lab.resume().policy(policy.clone()).await.unwrap();
    }
    assert_eq!((end(&status), used(&status, "calls")), ((Reason::CriteriaMet, 1), 3));
    assert_eq!(lab.written(), [1]);
}

#[tokio::test]
async fn a_resume_that_forgets_a_restriction_is_refused() {
    let lab = Lab::new();
    let with = |skipped: &str| {
        let policy = lab.policy();
        let policy = if skipped == "deny` 'lab.hang'" { policy } else { policy.deny("lab.hang") };
        let policy = if skipped == "ask` 'lab.say'" { policy } else { policy.ask("lab.say") };
        let policy = if skipped == "Mode::Plan" { policy } else { policy.mode(Mode::Plan) };
        let rule = ToolRule::new().max_calls(9);
        if skipped == "rule for 'lab.*'" { policy } else { policy.rule("lab.*", rule) }
    };
    lab.start(&file(r#"tool("lab.say", 1)"#, FAST)).policy(with("")).await.unwrap();
    for flag in ["deny` 'lab.hang'", "ask` 'lab.say'", "Mode::Plan", "rule for 'lab.*'"] {
        let error = lab.resume().policy(with(flag)).await.unwrap_err();
        assert!(error.to_string().contains(flag), "{error}");
    }
    let stricter = with("deny` 'lab.hang'").deny("lab.h*");
    assert_eq!(lab.resume().policy(stricter).await.unwrap().state, State::Suspended);
}

#[tokio::test]
async fn an_attempt_shares_its_quotas_with_its_children_even_across_a_resume() {
    let lab = Lab::new();
    let policy = lab.policy().ask("lab.say").rule("lab.write", ToolRule::new().max_calls(2));
    let script = r#"fn child(n) {
            tool("mission.await", tool("mission.spawn", #{ objective: "x", input: n,
                budget: #{ attempts: 1 }, script: `try_tool("lab.write", input.input)`,
                criteria: [#{ id: "p", kind: "predicate", script: "true" }] }))
        }
        if input.attempt == 2 { return child(6); }
        tool("lab.write", 1); child(2); child(3);
        tool("lab.say", 0); child(4); try_tool("lab.write", 5)"#;
    let rest = "criteria = [{ id = 'p', kind = 'predicate', script = 'input.attempt == 2' }]";
    lab.approve(&lab.start(&file(script, rest)).policy(policy.clone()).await.unwrap());
    assert_eq!(lab.resume().policy(policy).await.unwrap().state, State::Completed);
    assert_eq!(lab.written(), [1, 2, 6]);
}
