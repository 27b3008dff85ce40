//! Whatever takes a script takes it in every language of the table.
//!
//! The scripts are those of the conformance suite, or expressions that all the languages share.

use std::fs;

use serde_json::{Value, json};
use strategy_runtime::chaos::Campaign;
use strategy_runtime::mission::{self, Spec, State};
use strategy_runtime::{Policy, bindings};

use crate::audit::Lab;
use crate::support::languages::{Language, languages};
use crate::support::model::{ModelServer, Reply};
use crate::support::{Home, Ran, Shop, runtime};

/// The name and the language of each run in the store, oldest first.
fn recorded(home: &Home) -> Vec<(String, String)> {
    let files = fs::read_dir(home.store().path().join("runs")).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    let program = |path| {
        let text = fs::read_to_string(path).unwrap();
        let start: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        ["name", "language"].map(|key| start["program"][key].as_str().unwrap().to_owned()).into()
    };
    paths.into_iter().map(program).collect()
}

/// Holds that the store has runs of just these names, with `language`'s extension, in it.
#[track_caller]
fn assert_ran(home: &Home, language: &Language, stems: &[&str]) {
    let mut ran = recorded(home);
    ran.retain(|(name, _)| !matches!(&**name, "ask-model.rhai" | "planner.rhai"));
    ran.sort();
    ran.dedup();
    let expected = stems.iter().map(|stem| (language.file(stem), language.id.to_owned()));
    assert_eq!(ran, expected.collect::<Vec<_>>());
}

fn with_stdin(lab: &Lab, line: &str, script: &str) -> Ran {
    let stdin = fs::File::open(lab.write("stdin.txt", script)).unwrap();
    lab.command(line.split_whitespace()).stdin(stdin).output().unwrap().into()
}

fn shop_policy() -> Policy {
    Policy::new().allow("shop.pay")
}

/// A criterion that the output of the `resume` script meets.
fn paid_three(kind: &str, language: &Language) -> Value {
    json!({ "id": kind, "kind": kind, "language": language.id, "script": r#"input["output"][1] == 3"# })
}

fn spec(mission: &Value, more: &str) -> Spec {
    Spec::from_toml(&(toml::to_string(mission).unwrap() + more), None).unwrap()
}

#[test]
fn the_command_checks_runs_resumes_and_exports_a_script_from_stdin() {
    for language in languages() {
        let (lab, id) = (Lab::new(), language.id);
        let checked =
            with_stdin(&lab, &format!("check - --language {id}"), &language.source("syntax"));
        assert!(checked.code == Some(1) && checked.stdout.contains("stdin:2:"), "{checked:?}");

        let run = format!("run - --language {id} --max-calls 2");
        assert_eq!(with_stdin(&lab, &run, &language.source("chatter")).code, Some(3), "{id}");
        assert_eq!(lab.json(3, "resume last --max-calls 4")["usage"]["calls"], 4, "{id}");
        assert_eq!(recorded(&lab), [("stdin".into(), id.into())]);

        let elsewhere = Lab::new();
        elsewhere.write("run.jsonl", lab.expect(0, "export last").stdout);
        elsewhere.expect(0, "replay run.jsonl");
        assert!(lab.expect(0, &format!("primer {id}")).stdout.contains("tool("), "{id}");
    }
}

#[test]
fn keys_keep_their_order_to_stdout_in_each_language_whose_maps_have_one() {
    let input = r#"{"z":9007199254740993,"a":{"y":1,"b":2}}"#;
    for language in languages().iter().filter(|language| language.id != "rhai") {
        let (lab, file) = (Lab::new(), language.file("a"));
        lab.write(&file, language.source("input"));
        let run = format!("run {file} --input {input}");
        assert_eq!(lab.expect(0, &run).stdout.trim(), input);
        assert_eq!(lab.json(0, &run)["output"].to_string(), input);
    }
}

#[tokio::test]
async fn chaos_finds_a_repeated_write_and_is_judged_by_a_check() {
    for language in languages() {
        let campaign = |faults: &str| {
            let campaign = Campaign::new(runtime(), &language.strategy("resume")).seed(1).trials(6);
            campaign
                .tools(Shop::new().tools())
                .policy(shop_policy())
                .faults([faults.parse().unwrap()])
        };
        let verdicts = |results| serde_json::to_value(results).unwrap()["verdicts"].take();
        let repeated = verdicts(campaign("duplicate").await.unwrap());
        assert_eq!(repeated["duplicated_effect"], 6, "{}: {repeated}", language.id);

        let lenient = bindings::script(Some(language.id), r#"input["baseline"][1] == 3"#).unwrap();
        let poisoned = || campaign("poisoned_response");
        assert!(!poisoned().await.unwrap().passed, "{}", language.id);
        assert!(poisoned().check(&lenient).await.unwrap().passed, "{}", language.id);
    }
}

#[tokio::test]
async fn a_mission_is_judged_in_its_language_and_resumes_in_it() {
    for language in languages() {
        let (home, shop) = (Home::new(), Shop::new());
        let mission = json!({
            "objective": "Pay",
            "language": language.id,
            "script": language.source("resume"),
            "criteria": [paid_three("predicate", language), paid_three("validator", language)],
        });
        let started = mission::start(&home.runtime(), &spec(&mission, "")).tools(shop.tools());
        let asking = Policy::new().ask("shop.pay");
        let waiting = started.policy(asking.clone()).await.unwrap();
        assert_eq!((waiting.state, shop.paid()), (State::Suspended, vec![]));

        let resumed = mission::resume(&home.runtime(), &waiting.mission_id).tools(shop.tools());
        let approve = |_| async { strategy_runtime::Decision::Approve };
        let status = resumed.policy(asking).approver(approve).await.unwrap();
        assert_eq!((status.state, shop.paid()), (State::Completed, vec![1, 2]), "{status:?}");
        assert_ran(&home, language, &["predicate", "script", "validator"]);
    }
}

#[tokio::test]
async fn a_model_is_taught_the_language_and_its_script_is_checked_and_run_in_it() {
    for language in languages() {
        let fenced =
            |case| format!("```{}\n{}```\n```json\n3\n```", language.id, language.source(case));
        let server = ModelServer::scripted(["syntax", "resume"].map(fenced).map(Reply::text));
        let criteria = [paid_three("predicate", language)];
        let mission = json!({ "objective": "Pay", "language": language.id, "criteria": criteria });
        let (home, spec) = (Home::new(), spec(&mission, &server.table("openai")));
        let started = mission::start(&home.runtime(), &spec).tools(Shop::new().tools());
        let status = started.policy(shop_policy()).await.unwrap();
        assert_eq!(status.state, State::Completed, "{status:?}");
        assert_ran(&home, language, &["predicate", "revision-1"]);
        assert!(status.to_markdown().contains(&format!("```{}\n", language.id)));

        let (requests, primer) =
            (server.requests(), home.strategy(&["primer", language.id]).stdout);
        let system = requests[0].body["messages"][0]["content"].as_str().unwrap();
        assert!(system.ends_with(&primer), "{system}");
        assert!(requests[1].prompt().contains("line 2"), "{}", requests[1].prompt());
    }
}

#[tokio::test]
async fn a_child_has_its_own_language_and_keeps_it_when_it_is_revised() {
    let planner = r#"
        let id = tool("mission.spawn", input.input.child).id;
        tool("mission.await", #{ id: id });
        let next = tool("mission.revise", #{ id: id, script: input.input.better });
        tool("mission.await", #{ id: next.id }).status"#;
    for language in languages() {
        let child = json!({
            "objective": "Pay",
            "language": language.id,
            "script": language.source("throws"),
            "budget": { "attempts": 1 },
            "criteria": [paid_three("predicate", language)],
        });
        let mission = json!({
            "objective": "Plan",
            "strategy": "planner.rhai",
            "input": { "child": child, "better": language.source("resume") },
            "budget": { "attempts": 3 },
            "criteria": [{ "id": "paid", "kind": "tool_call_succeeded", "tool_name": "mission.revise" }],
        });
        let home = Home::new();
        home.write("planner.rhai", planner);
        let spec =
            Spec::from_file(home.write("m.toml", toml::to_string(&mission).unwrap())).unwrap();
        let started = mission::start(&home.runtime(), &spec).tools(Shop::new().tools());
        let status = started.policy(shop_policy().allow("mission.*")).await.unwrap();
        assert_eq!(status.output, "completed", "{status:?}");
        assert_ran(&home, language, &["predicate", "script"]);
    }
}

#[test]
fn a_scenario_and_its_solver_are_scripts_in_it() {
    for language in languages() {
        let (lab, solver) = (Lab::new(), language.file("solver"));
        let scenario = json!({
            "language": language.id,
            "script": r#"tool("scenario.ask", input)"#,
            "args": { "prompt": { "type": "string" } },
        });
        let environment = json!({ "name": "quiz", "scenarios": { "ask": scenario } });
        lab.write("env.toml", toml::to_string(&environment).unwrap());
        lab.write(&solver, "1 / 4.0");
        let run = format!(r#"scenario run env.toml ask --args {{"prompt":"?"}} --solver {solver}"#);
        assert_eq!(lab.json(0, &run)["reward"], 0.25);
        assert_ran(&lab, language, &["ask", "solver"]);
    }
}

#[tokio::test]
async fn the_library_has_a_constructor_for_python() {
    let script = strategy_runtime::Strategy::python("[n * input for n in range(3)]");
    assert_eq!((script.name(), script.language()), ("script.py", Some("python")));
    assert_eq!(runtime().run(&script).input(json!(2)).await.unwrap().output, json!([0, 2, 4]));
}

#[tokio::test]
async fn a_python_trial_that_imports_on_its_error_path_is_not_taken_for_hung() {
    let source =
        "try: tool('echo', 1)\nexcept ToolError:\n import email.message, xml.dom.minidom\n1";
    let campaign = Campaign::new(runtime(), &strategy_runtime::Strategy::python(source)).trials(2);
    let results = campaign.faults(["auth_error".parse().unwrap()]).await.unwrap();
    assert_eq!(serde_json::to_value(results).unwrap()["verdicts"]["survived"], 2);
}
