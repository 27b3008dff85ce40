//! `--lib`: folders of modules. These scripts read them as files, as every interpreter's `import` does.

use serde_json::json;
use strategy_runtime::{Outcome, Policy};

use crate::audit::Lab;
use crate::support::{Home, lines, rhai};

const READS: &str = r#"read_file("/.lib/0/name") + read_file("/.lib/1/name")"#;

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("one/name", "1");
    lab.write("two/name", "2");
    lab.write("reads.rhai", READS);
    lab
}

#[test]
fn libraries_are_mounted_in_order_and_a_replay_needs_none() {
    let lab = lab();
    lab.write("settings/policy.toml", "lib = '../two'");
    assert_eq!(lab.json(0, "run reads.rhai --lib one --lib two")["output"], "12");
    assert_eq!(
        lab.json(0, "run reads.rhai --policy settings/policy.toml --lib one")["output"],
        "21"
    );
    std::fs::remove_dir_all(lab.path("one")).unwrap();
    assert_eq!(lab.json(0, "replay last")["output"], "21");
    for command in ["run", "check"] {
        let stderr = lab.expect(2, &format!("{command} reads.rhai --lib one")).stderr;
        assert!(stderr.contains(r#""one" (--lib): it does not exist"#), "{stderr}");
    }
}

#[tokio::test]
async fn a_library_is_read_only_and_comes_after_the_directories() {
    let home = Home::new();
    home.write("lib/name", "1");
    home.write("data/name", "2");
    let policy = Policy::new().lib(home.path("lib")).dir(home.path("data"), "/data");
    let report = rhai(r#"write_file("/.lib/0/name", "x")"#).policy(policy).await.unwrap();
    assert_eq!(report.outcome, Outcome::Failed);
    assert_eq!(std::fs::read_to_string(home.path("lib/name")).unwrap(), "1");
    let dirs = ["/data", "/.lib/0"].map(|guest| json!({ "guest": guest, "writable": false }));
    assert_eq!(lines(&report)[0]["dirs"], json!(dirs));
}

#[tokio::test]
async fn a_child_policy_keeps_only_libraries_that_its_parent_can_read() {
    let home = Home::new();
    home.write("lib/inner/name", "inner");
    home.write("other/name", "other");
    let parent = Policy::new().lib(home.path("lib"));
    for (wish, expected) in
        [("lib/inner", json!("inner")), ("other", json!(null)), ("", json!(null))]
    {
        let policy = parent.narrow(&Policy::new().lib(home.path(wish)));
        let report = rhai(r#"read_file("/.lib/0/name")"#).policy(policy).await.unwrap();
        assert_eq!(report.output, expected, "{wish}");
        assert_eq!(lines(&report)[0]["dirs"] == json!([]), expected.is_null(), "{wish}");
    }
}

#[test]
fn a_resume_needs_the_libraries_again_and_says_so() {
    let lab = lab();
    lab.write("late.rhai", format!(r#"tool("echo"); {READS}"#));
    let stderr = lab.expect(4, "run late.rhai --lib one --lib two --ask echo").stderr;
    assert!(stderr.contains("--lib one --lib two"), "{stderr}");
    lab.expect(0, "approve last");
    let stderr = lab.expect(2, "resume last --ask echo --lib one").stderr;
    assert!(stderr.contains("/.lib/1") && stderr.contains("each --lib"), "{stderr}");
    assert_eq!(lab.json(0, "resume last --ask echo --lib one --lib two")["output"], "12");
}

#[test]
fn a_mission_its_judges_and_its_children_keep_the_libraries_unless_they_name_fewer() {
    let lab = lab();
    let mission = |policy: &str| {
        let check = format!("input.output == \"12\" && {READS} == \"12\"");
        format!(
            "objective = 'Read'\nstrategy = 'reads.rhai'\nbudget.attempts = 1\n{policy}\n\
             [[criteria]]\nid = 'p'\nkind = 'predicate'\nscript = '{check}'\n\
             [[criteria]]\nid = 'v'\nkind = 'validator'\nscript = '{check}'\npolicy.dir = []"
        )
    };
    let run = "mission run mission.toml --lib one --lib two";
    lab.write("mission.toml", mission("policy.dir = []"));
    assert_eq!(lab.json(0, run)["status"], "completed");
    lab.write("mission.toml", mission("policy.lib = ['two', 'one']"));
    assert_eq!(lab.json(1, run)["output"], "21");
    lab.write("mission.toml", mission("policy.lib = ['.']"));
    assert!(lab.expect(2, run).stderr.contains("not in a granted directory"));

    let child = "#{ objective: \"Read\", strategy: \"reads.rhai\", budget: #{ attempts: 1 }, \
        criteria: [#{ id: \"c\", kind: \"predicate\", script: \"true\" }] }";
    let planner = format!(
        "objective = 'Plan'\nscript = 'tool(\"mission.await\", #{{ id: tool(\"mission.spawn\", {child}).id }}).output'\n\
         criteria = [{{ id = 'p', kind = 'predicate', script = 'input.output == \"12\"' }}]"
    );
    lab.write("mission.toml", planner);
    assert_eq!(lab.json(0, &format!("{run} --allow mission.*"))["output"], "12");
}

#[test]
fn a_trial_reads_a_module_that_the_baseline_did_not_and_still_writes_no_file() {
    let lab = lab();
    let script = r#"
        let name = if "ok" in try_tool("echo", 1) { "1" } else { read_file("/.lib/0/name") };
        write_file("/out/name", name);
        name"#;
    lab.write("lazy.rhai", script);
    lab.write("judge.rhai", r#"input.output == read_file("/.lib/0/name")"#);
    let chaos = "chaos lazy.rhai --dir-rw out::/out --faults tool_failure:mode=unavailable --trials 5 --seed 1";
    let results = lab.json(0, &format!("{chaos} --lib one --check judge.rhai"));
    assert_eq!(results["verdicts"]["survived"], 5, "{results:#}");

    let shown = lab.expect(1, &format!("{chaos} --lib two")).stdout;
    assert!(shown.contains("--lib two"), "{shown}");
    let results = lab.json(1, &format!("{chaos} --lib two"));
    let schedule = results["failures"][0]["schedule"].as_str().unwrap();
    assert_eq!(
        lab.json(0, &format!("run lazy.rhai --schedule {schedule} --lib two"))["output"],
        "2"
    );
    assert_eq!(std::fs::read_to_string(lab.path("out/name")).unwrap(), "1");
}

#[test]
fn a_scenario_and_a_chaos_check_can_import_a_library() {
    let lab = Lab::new();
    lab.write("lib/marks.rhai", "fn full() { 1.0 }");
    lab.write("env.toml", "name = 'e'\n[scenarios.s]\nstrategy = 'grade.rhai'\n");
    let ask = r#"tool("scenario.ask", #{ prompt: "?" })"#;
    lab.write("grade.rhai", format!(r#"import "marks" as marks; {ask}; marks::full()"#));
    assert_eq!(lab.json(0, "scenario run env.toml s --lib lib --answer x")["reward"], 1.0);

    lab.write("check.rhai", r#"import "marks" as marks; marks::full() > 0.0"#);
    lab.write("job.rhai", r#"try_tool("echo", 1); 1"#);
    lab.expect(0, "chaos job.rhai --check check.rhai --lib lib --trials 5");
}

#[test]
fn a_module_finds_the_functions_of_its_importer_in_a_loop_too() {
    let lab = Lab::new();
    lab.write("lib/m.rhai", "fn add(list) { for n in 0..2 { list.push(n); } list }");
    lab.write("job.rhai", r#"import "m" as m; fn push(n) { this = [n * 10]; } m::add([])"#);
    assert_eq!(lab.json(0, "run job.rhai --lib lib")["output"], json!([10]));
}
