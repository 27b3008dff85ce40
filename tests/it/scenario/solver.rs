//! A solver, and what it cannot see.

use serde_json::json;

use super::{DOUBLE, ENV, assert_refused, quiz, run, screen, solve};
use crate::support::model::{ModelServer, Reply};
use crate::support::{given_time, servers};

#[test]
fn a_solver_gets_the_prompt_and_none_of_the_scenarios_grants() {
    let home = quiz(DOUBLE);
    home.write("answers/key.txt", "4");
    home.write("mcp.json", json!({ "mcpServers": { "m": servers::mock(&[]) } }).to_string());
    let solver = r#"
        let key = ();
        try { key = read_file("answers/key.txt"); } catch { key = "unreadable"; }
        [input, key, try_tool("m.echo", #{}).error?.kind, try_tool("scenario.ask").error?.kind]"#;
    let grants = ["--dir", "answers", "--mcp", "mcp.json", "--allow", "*"];
    let answer = &solve(&home, solver, &grants).json()["answer"];
    assert_eq!(answer, &json!([{ "prompt": "2" }, "unreadable", "denied", "denied"]));

    let answer =
        &solve(&home, solver, &[&grants[..], &["--solver-allow", "*"]].concat()).json()["answer"];
    assert_eq!(answer, &json!([{ "prompt": "2" }, "unreadable", null, "unknown_tool"]));
}

#[test]
fn a_solver_cannot_read_the_grader_the_cases_or_the_scenarios_policy() {
    let home = quiz(DOUBLE);
    home.write("quiz/env.toml", ENV.replace("double.rhai", "data/grader.rhai"));
    home.write("quiz/data/grader.rhai", DOUBLE);
    home.write("quiz/data/cases.jsonl", "{}");
    home.write("quiz/data/policy.toml", "mode = \"plan\"");
    home.write("quiz/data/public.txt", "hello");
    std::fs::hard_link(home.path("quiz/env.toml"), home.path("quiz/data/linked.toml")).unwrap();
    home.write("solver.toml", "dir = \"quiz/data::/data\"");
    let solver = r#"
        let read = [];
        for name in ["grader.rhai", "cases.jsonl", "policy.toml", "linked.toml", "public.txt"] {
            try { read.push(read_file(`/data/${name}`)); } catch { }
        }
        read"#;
    let files = ["--cases", "quiz/data/cases.jsonl", "--policy", "quiz/data/policy.toml"];
    let ran = solve(&home, solver, &[&files[..], &["--solver-policy", "solver.toml"]].concat());
    assert_eq!(ran.json()["cases"][0]["answer"], json!(["hello"]));
}

#[test]
fn a_solver_is_refused_a_folder_that_holds_the_environment_or_its_data() {
    let home = quiz(DOUBLE);
    home.write("data/answers/key.txt", "4");
    for (dir, cause) in [
        ("quiz", "holds the environment's folder"),
        (".", "holds the environment's folder"),
        ("data", "holds a directory that is granted to the scenario"),
        ("nowhere", "does not exist"),
    ] {
        home.write("solver.toml", format!("dir = \"{dir}\""));
        let ran = solve(&home, "4", &["--solver-policy", "solver.toml", "--dir", "data/answers"]);
        assert_refused(&home, &ran, cause);
    }
}

#[test]
fn a_scenario_cannot_rewrite_the_solvers_policy() {
    let home = quiz(DOUBLE);
    home.write("out/solver.toml", "mode = \"plan\"");
    let ran = solve(&home, "4", &["--solver-policy", "out/solver.toml", "--dir-rw", "out"]);
    assert_refused(&home, &ran, "could rewrite");
}

#[test]
fn a_scenario_can_grade_what_the_solver_left_in_a_shared_folder() {
    let home = quiz(r#"tool("scenario.ask", #{ prompt: "out/n" }); parse_int(read_file("out/n"))"#);
    home.write("out/n", "0");
    home.write("solver.toml", "dir_rw = \"out\"");
    let flags = ["--solver-policy", "solver.toml", "--dir", "out"];
    assert_eq!(solve(&home, r#"write_file(input.prompt, "7")"#, &flags).json()["reward"], 7.0);
}

#[test]
fn a_solver_cannot_draw_the_scenarios_random_numbers_or_report_its_metrics() {
    let home = quiz(
        r#"let secret = random();
        if tool("scenario.ask", #{ prompt: "guess" }) == secret { 1 } else { 0 }"#,
    );
    let guess = || solve(&home, r#"metric("accuracy", 1); random()"#, &["--seed", "7"]).json();
    let episode = guess();
    assert_eq!(
        json!([episode["reward"], episode["metrics"]]),
        json!([0.0, { "solver.accuracy": 1 }])
    );
    assert_eq!(episode["answer"], guess()["answer"]);
}

#[test]
fn a_solver_that_fails_or_is_stopped_gets_no_reward_and_can_be_replaced() {
    let home = quiz(DOUBLE);
    let ran = solve(&home, "loop {}", &["--fuel", "20M"]);
    let episode = ran.json();
    assert_eq!(
        json!([ran.code, episode["outcome"], episode["stopped_in"], episode["reward"]]),
        json!([3, "out_of_fuel", "solver", null])
    );
    let resumed = solve(&home, "4", &["--resume", episode["run_id"].as_str().unwrap()]);
    assert_eq!(resumed.json()["reward"], 1.0);

    home.write("solver.rhai", "print(\"thinking\");\nthrow \"no idea\"");
    insta::assert_snapshot!(screen(&run(&home, &["--solver", "solver.rhai"])));

    home.write("solver.txt", "raise ValueError");
    let said = run(&home, &["--solver", "solver.txt", "--language", "python"]).stderr;
    assert!(said.contains("--solver solver.txt --language python\n"), "{said}");
}

#[tokio::test]
async fn a_solvers_time_is_not_the_scenarios() {
    let home = quiz(DOUBLE);
    home.write("solver.toml", "[limits]\ntimeout = \"60s\"");
    let (seconds, episode) = given_time(async |time| {
        let seconds = time.as_secs_f64();
        let flags = ["--timeout", &seconds.to_string(), "--solver-policy", "solver.toml"];
        let episode = solve(&home, &format!("sleep({seconds}); 4"), &flags).json();
        (episode["reward"] == 1.0).then_some((seconds, episode))
    })
    .await;
    assert!(episode["latency_ms"].as_f64().unwrap() >= seconds * 1e3);
}

#[test]
fn a_model_can_be_the_solver_and_its_tokens_are_counted() {
    let (home, server) = (quiz(DOUBLE), ModelServer::scripted([Reply::text("4")]));
    home.write("solver.toml", format!("tools.allow = \"model.*\"\n{}", server.table("openai")));
    let solver = r#"tool("model.complete", input); tool("model.complete", input).text"#;
    let episode = solve(&home, solver, &["--solver-policy", "solver.toml"]).json();
    assert_eq!(json!([episode["reward"], episode["metrics"]]), json!([1.0, { "tokens": 30 }]));
    assert_eq!(server.requests()[0].prompt(), "2");
}

#[test]
fn an_answer_from_a_cut_or_refused_reply_is_not_graded_and_its_tokens_count() {
    const ASK: &str = r#"tool("model.complete", input).text"#;
    let (cut, whole) = (Reply::ending("4", "length"), Reply::text("4"));
    let allowing = format!("input.allow_truncated = true; {ASK}");
    for (replies, solver, expected) in [
        (vec![cut.clone()], ASK, json!([null, "solver", 15])),
        (vec![Reply::ending("4", "content_filter")], ASK, json!([null, "solver", 15])),
        (vec![cut.clone()], &allowing, json!([1.0, null, 15])),
        (vec![cut, whole], &format!("{ASK}; {ASK}"), json!([1.0, null, 30])),
    ] {
        let (home, server) = (quiz(DOUBLE), ModelServer::scripted(replies));
        home.write("solver.toml", format!("tools.allow = \"model.*\"\n{}", server.table("openai")));
        let got = solve(&home, solver, &["--solver-policy", "solver.toml"]).json();
        assert_eq!(json!([got["reward"], got["stopped_in"], got["metrics"]["tokens"]]), expected);
    }
}

#[test]
fn a_cut_answer_is_asked_for_again_on_resume_and_a_cut_grade_is_no_reward() {
    let grading = r#"tool("scenario.ask", #{ prompt: "?" });
        parse_float(tool("model.complete", #{ prompt: "Grade it." }).text)"#;
    let replies = [Reply::ending("4", "length"), Reply::text("4"), Reply::ending("0", "length")];
    let (home, server) = (quiz(grading), ModelServer::scripted(replies));
    home.write("model.toml", format!("tools.allow = \"model.*\"\n{}", server.table("openai")));
    let solver = r#"tool("model.complete", input).text"#;
    let flags = ["--policy", "model.toml", "--solver-policy", "model.toml"];
    let first = solve(&home, solver, &flags).json();
    let resume = ["--resume", first["run_id"].as_str().unwrap()];
    let second = solve(&home, solver, &[&flags[..], &resume].concat()).json();
    for (episode, role) in [(&first, "solver"), (&second, "scenario")] {
        assert_eq!(json!([episode["reward"], episode["stopped_in"]]), json!([null, role]));
        assert!(episode["error"]["message"].as_str().unwrap().contains("cut short"), "{episode}");
    }
}

/// A home whose solver may call the mock server, and a count of the writes that reached that.
fn with_server() -> (crate::support::Home, impl Fn() -> usize) {
    let home = quiz(DOUBLE);
    let effects = home.write("effects.jsonl", "");
    let server = servers::mock(&["--effects", effects.to_str().unwrap()]);
    home.write("mcp.json", json!({ "mcpServers": { "m": server } }).to_string());
    (home, move || std::fs::read_to_string(&effects).unwrap().lines().count())
}

const SERVED: [&str; 4] = ["--mcp", "mcp.json", "--solver-allow", "m.write"];

#[test]
fn a_resume_goes_on_with_the_solvers_run_and_repeats_no_write() {
    for (ending, reward) in [("4", json!(1.0)), ("throw 1", json!(null))] {
        let (home, writes) = with_server();
        let solver = format!(r#"tool("m.write", #{{}}); tool("echo", 1); {ending}"#);
        let flags = [&SERVED[..], &["--ask", "echo"]].concat();
        let held = solve(&home, &solver, &flags).json();
        assert_eq!(json!([held["outcome"], held["stopped_in"]]), json!(["suspended", "solver"]));
        let own = held["solver_runs"][0].as_str().unwrap();
        assert_eq!(home.strategy(&["approve", own]).code, Some(0));

        let flags = [&flags[..], &["--resume", held["run_id"].as_str().unwrap()]].concat();
        let resumed = solve(&home, &solver, &flags).json();
        assert_eq!((&resumed["reward"], &resumed["solver_runs"]), (&reward, &held["solver_runs"]));
        solve(&home, &solver, &flags);
        assert_eq!(writes(), 1);
    }
}

#[test]
fn a_solver_that_starts_again_keeps_the_restrictions_until_they_are_replaced() {
    let (home, writes) = with_server();
    let solver = r#"tool("m.write", #{}); 4"#;
    let held = solve(&home, solver, &[&SERVED[..], &["--ask", "m.write"]].concat()).json();
    assert_eq!(home.strategy(&["reject", held["solver_runs"][0].as_str().unwrap()]).code, Some(0));
    let resume = [&SERVED[..], &["--resume", held["run_id"].as_str().unwrap()]].concat();
    for outcome in ["failed", "suspended"] {
        assert_eq!(solve(&home, solver, &resume).json()["outcome"], outcome);
    }
    let changed = format!("let other = 1; {solver}");
    assert_eq!(solve(&home, &changed, &resume).json()["outcome"], "suspended");
    assert_eq!(writes(), 0);
    let lifted = solve(&home, solver, &[&resume[..], &["--replace-policy"]].concat()).json();
    assert_eq!((&lifted["reward"], writes()), (&json!(1.0), 1));
}

#[test]
fn the_operators_restrictions_bind_the_solver_and_grant_it_nothing() {
    let (home, writes) = with_server();
    for (tool, flags) in [
        ("m.write", ["--deny", "m.write"]),
        ("m.write", ["--mode", "plan"]),
        ("m.echo", ["--ask", "m.*"]),
    ] {
        let solver = format!(r#"try_tool("{tool}", #{{}}).error.kind"#);
        let episode = solve(&home, &solver, &[&SERVED[..], &flags].concat()).json();
        assert_eq!(episode["answer"], "denied", "{flags:?}");
    }
    assert_eq!(writes(), 0);
}

#[test]
fn a_cases_cost_includes_the_solvers_and_its_score_does_not() {
    let home = quiz(&format!(r#"metric("cost", 1); {DOUBLE}"#));
    let solver = r#"metric("cost", 0.5); metric("tokens", 7); metric("score", 9); 4"#;
    let metrics = &solve(&home, solver, &[]).json()["metrics"];
    assert_eq!(
        json!([metrics["cost"], metrics["tokens"], metrics["score"]]),
        json!([1.5, 7, null])
    );
}

#[test]
fn a_denied_solver_is_pointed_to_its_own_flags() {
    let home = quiz(DOUBLE);
    home.write("cases.jsonl", "{}");
    let cases = &["--cases", "cases.jsonl"][..];
    for (solver, flags, is_pointed) in [
        (r#"tool("shop.look")"#, &[][..], true),
        (r#"tool("shop.look")"#, cases, true),
        (r#"try_tool("shop.look"); 4"#, &[], true),
        (r#"throw "no idea""#, &[], false),
        (r#"throw "no idea""#, cases, false),
    ] {
        home.write("solver.rhai", solver);
        let shown = screen(&run(&home, &[&["--solver", "solver.rhai"], flags].concat()));
        assert_eq!(shown.contains("--solver-allow"), is_pointed, "{shown}");
    }
}
