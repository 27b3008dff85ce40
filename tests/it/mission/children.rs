//! Planners and their children.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::mission::{self, Reason, State, Status};
use strategy_runtime::{Decision, Effect, Outcome, Tool};

use super::{Lab, column, end, file, until, used};

/// `child(script, more)` is a request for a child that must output "good", in one attempt.
const HELPERS: &str = r#"
fn child(script, more) {
    #{ objective: "help", script: script, budget: #{ attempts: 1 },
       criteria: [#{ id: "good", kind: "predicate", script: `input.output == "good"` }] } + more
}
fn launch(script, more) { tool("mission.spawn", child(script, more)) }
fn finish(script, more) { tool("mission.await", launch(script, more)) }
"#;
const ENDS_WELL: &str = "\ncriteria = [{ id = 'ok', kind = 'predicate', script = 'true' }]";

fn planner(script: &str, budget: &str) -> String {
    file(&format!("{HELPERS}{script}"), &format!("budget = {{ {budget} }}{ENDS_WELL}"))
}

#[track_caller]
fn output(status: &Status) -> &Value {
    assert_eq!(status.attempts[0].outcome, Outcome::Ok, "{:?}", status.attempts[0].error);
    &status.output
}

#[tokio::test]
async fn a_parent_gets_only_validated_outputs_and_the_hashes_of_files() {
    let lab = Lab::new();
    lab.home.write("out/a/old.txt", "old");
    let script = r#"let own = #{ policy: #{ dir_rw: "out/a::/mine" } };
        [finish(`write_file("/mine/bad.txt", "x"); "the secret"`, own),
         finish(`write_file("/mine/new.txt", "abc"); "good"`, own)]"#;
    let policy = lab.policy().dir_rw(lab.home.path("out"), "/out");
    let status = lab.start(&planner(script, "")).policy(policy).await.unwrap();
    let (failed, passed) = (&output(&status)[0], &output(&status)[1]);
    assert_eq!(
        (&failed["status"], failed.get("output"), failed.get("files")),
        (&json!("terminated"), None, None)
    );
    assert!(!failed.to_string().contains("secret"));
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(
        passed["files"],
        json!([{ "path": "/out/a/new.txt", "sha256": sha256, "bytes": 3 }])
    );
    assert_eq!(passed["output"], "good");
}

#[tokio::test]
async fn a_child_can_never_do_more_than_its_parent() {
    let lab = Lab::new();
    lab.home.write("private/key.txt", "key");
    let script = r#"let all = #{ policy: #{ mode: "auto", tools: #{ allow: "*", rules: #{ "*": #{ effect: "read" } } } } };
        let wrote = finish(`tool("lab.write", 1); "good"`, all).status;
        let refused = [#{ policy: #{ dir: "private::/p" } }, #{ script: (), strategy: "../x.rhai" },
            #{ model: #{ api: "openai", name: "m" } }, #{ budget: #{ calls: "none" } }];
        [wrote] + refused.map(|more| try_tool("mission.spawn", child("1", more)).error.kind)"#;
    let expected = json!(["terminated", "invalid_args", "invalid_args", "invalid_args", "denied"]);
    for narrowed in ["policy.tools.deny = 'lab.write'", "policy.mode = 'plan'"] {
        let text = planner(script, "calls = 100") + "\n" + narrowed;
        assert_eq!(output(&lab.start(&text).await.unwrap()), &expected);
    }
    assert!(lab.written().is_empty());
}

#[tokio::test]
async fn a_budget_is_carved_from_the_parents_and_the_unused_part_comes_back() {
    let script = r#"let big = #{ budget: #{ attempts: 3, calls: 60 } };
        let first = launch(`tool("lab.meet"); "good"`, big);
        let meanwhile = try_tool("mission.spawn", child("1", big)).error.message;
        tool("lab.meet");
        tool("mission.await", first);
        [meanwhile, finish(`loop { tool("lab.say", 1); }`, big).reason]"#;
    let (mut lab, both) = (Lab::new(), Arc::new(tokio::sync::Barrier::new(2)));
    let meet = Tool::with_call("lab.meet", move |_| {
        let both = Arc::clone(&both);
        async move { Ok(both.wait().await.is_leader().into()) }
    });
    lab.tools = lab.tools.clone().with(meet);
    let status = lab.start(&planner(script, "attempts = 7, calls = 100")).await.unwrap();
    assert!(output(&status)[0].as_str().unwrap().contains("needs 60 calls, and its parent has 38"));
    assert_eq!(output(&status)[1], "call_budget");
    assert_eq!((used(&status, "attempts"), used(&status, "calls")), (3, 6 + 1 + 60));
}

#[tokio::test]
async fn depth_and_concurrency_are_capped() {
    let mut lab = Lab::new();
    let (now, most) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let seen = Arc::clone(&most);
    let busy = Tool::new("lab.busy", move |_: Value| {
        let (now, most) = (Arc::clone(&now), Arc::clone(&most));
        async move {
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            until(|| most.load(SeqCst) >= 2).await;
            tokio::time::sleep(Duration::from_millis(100)).await;
            now.fetch_sub(1, SeqCst);
            Ok("good")
        }
    });
    lab.tools = lab.tools.clone().with(busy.effect(Effect::Read));
    let script = r#"let all = [1, 2, 3, 4, 5].map(|n| launch(`tool("lab.busy")`, #{}));
        all.map(|one| tool("mission.await", one).output)"#;
    let status = lab.start(&planner(script, "concurrency = 2")).await.unwrap();
    assert_eq!((output(&status), seen.load(SeqCst)), (&json!(vec!["good"; 5]), 2));

    let script = r#"let deeper = #{ input: child("1", #{}), budget: #{ attempts: 2, depth: 4 } };
        finish(`tool("lab.write", "ok" in try_tool("mission.spawn", input.input)); "good"`, deeper)"#;
    for depth in ["depth = 1", "depth = 2"] {
        output(&lab.start(&planner(script, depth)).await.unwrap());
    }
    assert_eq!(lab.written(), [false, true]);
}

#[tokio::test]
async fn a_revision_is_a_new_version_with_the_same_criteria() {
    let lab = Lab::new();
    let script = r#"let first = launch(`tool("lab.hang")`, #{});
        let lenient = try_tool("mission.revise", #{ id: first.id, criteria: [] }).error.kind;
        let stranger = try_tool("mission.abort", #{ id: "last" }).error.kind;
        tool("mission.revise", #{ id: first.id, script: `"good"` });
        let second = tool("mission.await", first);
        let third = tool("mission.abort", launch(`tool("lab.hang")`, #{}));
        launch(`tool("lab.hang")`, #{});
        [lenient, stranger, second.version, second.output, third.reason]"#;
    let status = lab.start(&planner(script, "")).await.unwrap();
    assert_eq!(output(&status), &json!(["invalid_args", "invalid_args", 2, "good", "aborted"]));
    assert_eq!(column(&status, "children", "/version"), [1, 2, 1, 1]);
    assert_eq!(
        column(&status, "children", "/reason"),
        ["aborted", "criteria_met", "aborted", "aborted"]
    );
    assert!(mission::list(&lab.home.store()).unwrap().all(|one| one.unwrap().state.is_finished()));
}

#[tokio::test]
async fn a_childs_evidence_does_not_meet_its_parents_criteria() {
    let script = r#"tool("mission.await", tool("mission.spawn", #{ objective: "x", budget: #{ attempts: 1 },
        script: `#{ metrics: #{ p95: 1 } }`, criteria: [#{ id: "p", kind: "predicate", script: "true" }] }))"#;
    let status = Lab::new().run(script, &format!("budget.attempts = 2{}", super::FAST)).await;
    assert_eq!(output(&status)["status"], "completed");
    assert_eq!(end(&status), (Reason::AttemptBudget, 1));
}

#[tokio::test]
async fn a_child_that_waits_suspends_the_root_and_is_not_spawned_twice() {
    let lab = Lab::new();
    let (store, policy) = (lab.home.store(), lab.policy().ask("lab.say"));
    let script = r#"finish(`tool("lab.write", 1); tool("lab.say", "good")`, #{}).output"#;
    let status = lab.start(&planner(script, "")).policy(policy.clone()).await.unwrap();
    let [asked] = &status.waiting[..] else { panic!("{status:?}") };
    let child = column(&status, "children", "/mission_id").remove(0);
    let alone = mission::resume(&lab.runtime, child.as_str().unwrap()).await.unwrap_err();
    assert!(alone.to_string().contains("is a child of"), "{alone}");

    // The parent's journal loses the answer to its spawn, as a crash could leave it.
    let runs = std::fs::read_dir(store.path().join("runs")).unwrap();
    let parents = runs.map(|run| run.unwrap().path()).min().unwrap();
    let journal = std::fs::read_to_string(&parents).unwrap();
    std::fs::write(&parents, journal.split_inclusive('\n').take(2).collect::<String>()).unwrap();

    store.decide(&store.find(&asked.run_id).unwrap(), &asked.request, Decision::Approve).unwrap();
    let status = lab.resume().policy(policy).await.unwrap();
    assert_eq!((output(&status), column(&status, "children", "/id").len()), (&json!("good"), 1));
    assert_eq!(lab.written(), [1]);
}

#[tokio::test]
async fn aborting_or_dropping_a_mission_stops_its_children() {
    let lab = Lab::new();
    let (store, text) =
        (lab.home.store(), planner(r#"finish(`tool("lab.write", 1); tool("lab.hang")`, #{})"#, ""));
    let states =
        || mission::list(&store).unwrap().map(|one| one.unwrap().state).collect::<Vec<_>>();
    let going = tokio::spawn(lab.start(&text).into_future());
    lab.until_hung(1).await;
    going.abort();
    until(|| states() == [State::Paused, State::Interrupted]).await;

    let going = tokio::spawn(lab.resume().into_future());
    lab.until_hung(2).await;
    assert_eq!(states(), [State::Running; 2]);
    assert_eq!(mission::abort(&store, "last").await.unwrap().reason, Some(Reason::Aborted));
    assert_eq!(used(&going.await.unwrap().unwrap(), "attempts"), 2);
    assert_eq!((states(), lab.written().len()), (vec![State::Terminated; 2], 1));
}
