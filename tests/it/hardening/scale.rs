//! Ten times the job takes no more than ten times the work and memory. Work is fuel in a guest and
//! allocations in the host, since neither depends on what else the machine is doing.

use allocation_counter::measure;
use serde_json::{Value, json};
use strategy_runtime::compare::{Samples, Thresholds};
use strategy_runtime::mission::{self, Spec};
use strategy_runtime::scenario::Environment;
use strategy_runtime::{Outcome, Policy, Report, Tools};

use super::cases::tasks::DRIVER;
use super::cases::wait;
use crate::support::{Home, limited, rhai, runtime};

/// Ten, and room for a sort or a tree.
const MOST_WORK: f64 = 14.0;
/// A buffer that doubles can be just full at one size, and half empty at the other.
const MOST_BYTES: f64 = 20.0;

#[track_caller]
fn assert_grows(what: &str, [usual, tenfold]: [u64; 2], most: f64) {
    let growth = tenfold as f64 / usual as f64;
    assert!(growth <= most, "{what} grew {growth:.1} times, from {usual} to {tenfold}");
}

/// `prepare` sets up a job of a given size, and the closure that it returns does it on this thread.
#[track_caller]
fn assert_linear<Job: FnOnce()>(what: &str, usual: usize, prepare: impl Fn(usize) -> Job) {
    // What is done once for the process would make the usual job look larger.
    prepare(usual)();
    let costs = [usual, 10 * usual].map(|size| measure(prepare(size)));
    let [count, bytes] = [costs.map(|c| c.count_total), costs.map(|c| c.bytes_total)];
    assert!(bytes[1] > 3 * bytes[0], "{what}: the job is too small to show how it grows");
    assert_grows(&format!("{what}: allocations"), count, MOST_WORK);
    assert_grows(&format!("{what}: bytes allocated"), bytes, MOST_BYTES);
    assert_grows(&format!("{what}: peak bytes"), costs.map(|c| c.bytes_max), MOST_BYTES);
}

fn roomy() -> Policy {
    limited(&[("timeout", "none"), ("compile_timeout", "none"), ("max_calls", "none")])
}

fn succeed(script: &str, size: usize, policy: Policy) -> Report {
    let report = wait(rhai(script).input(size.into()).policy(policy)).unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{script}: {:?}", report.error);
    report
}

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn a_run_its_replay_and_its_report_grow_with_the_job() {
    for script in [
        r#"for n in 0..input { tool("echo", n); try_tool(`denied${n}`); }"#,
        r#"tools((0..input).map(|n| #{ tool: "echo", args: n }))"#,
        r#"tool("echo", (0..input * 10).map(|n| #{ id: n }))"#,
        r#"for n in 0..input { metric(`m${n}`, n); event("e", n); print(n); }"#,
        r#"for n in 0..input { write_file(`/d/${n}`, "x"); } list_dir("/d").map(|n| read_file(`/d/${n}`))"#,
    ] {
        assert_linear(script, 100, |size| {
            let home = Home::new();
            move || {
                let report = succeed(script, size, roomy().dir_rw(home.path(""), "/d"));
                let replay = runtime().replay(report.record()).limits(roomy().limits);
                assert_eq!(wait(replay).unwrap().divergence, None);
                assert_eq!(report.record().report().unwrap().calls.len(), report.calls.len());
            }
        });
    }
}

#[test]
fn started_calls_and_their_replay_grow_with_their_number() {
    assert_linear("started calls", 300, |size| {
        let cancels = repeated(size / 2, |n| format!("c{};", size - 2 * n));
        let steps = format!("{}{cancels}a;", "s{'tool':'echo'};".repeat(size));
        move || {
            let report = wait(runtime().run(&DRIVER).input(steps.into()).policy(roomy())).unwrap();
            assert_eq!(report.output.as_array().unwrap().len(), size / 2);
            let replay = runtime().replay(report.record()).limits(roomy().limits);
            assert_eq!(wait(replay).unwrap().divergence, None);
        }
    });
}

#[test]
fn a_scripts_fuel_and_memory_grow_with_its_data() {
    let rows = r#"let rows = (0..input).map(|n| #{ id: n, key: `k${n * 7919 % input}` });"#;
    let idle = succeed("", 0, roomy()).usage;
    for work in [
        "parse_json(to_json(rows)).len()",
        r#"parse_csv(to_csv(rows, ["id", "key"])).len()"#,
        "rows.group_by(|r| r.key).len() + rows.count_by(|r| r.id % 3).len()",
        "rows.sort_by(|r| r.key).unique(|r| r.key).len()",
        "let by = rows.index_by(|r| r.key); rows.map(|r| by[r.key].id).sum()",
        "let all = []; for r in rows { all.push(r); all += [r]; } all.len()",
        r#"let text = ""; for r in rows { text += `${r.key} `; } text.split().len()"#,
        r#"rows.map(|r| r.key).join(",").regex_find_all(`\d+`).len()"#,
    ] {
        let script = format!("{rows} {work}");
        let used = [2_000, 20_000].map(|size| succeed(&script, size, roomy()).usage);
        assert_grows(work, used.map(|used| used.fuel), MOST_WORK);
        assert_grows(work, used.map(|used| used.memory_bytes - idle.memory_bytes), MOST_BYTES);
    }
}

#[test]
fn a_closure_costs_the_same_to_call_however_many_functions_there_are() {
    let fuel_a_call = [10, 1000].map(|functions| {
        let functions = repeated(functions, |n| format!("fn f{n}() {{ {n} }}\n"));
        let script = format!("{functions} for n in 0..input {{ [n].map(|x, index| x); }}");
        let [few, many] = [100, 1100].map(|calls| succeed(&script, calls, roomy()).usage.fuel);
        (many - few) / 1000
    });
    assert!(fuel_a_call[1] < fuel_a_call[0] * 2, "{fuel_a_call:?}");
}

#[test]
fn reading_a_policy_servers_or_cases_grows_with_the_file() {
    let home = Home::new();
    assert_linear("a policy", 100, |size| {
        let rules = repeated(size, |n| format!("[tools.rules.'t{n}.*']\nmax_calls = {n}\n"));
        let file = home.write("policy.toml", rules);
        move || drop(Policy::from_file(file).unwrap())
    });
    assert_linear("servers", 100, |size| {
        let server = |n| {
            (format!("s{n}"), json!({ "command": "x", "env": { "KEY": format!("secret-{n:09}") } }))
        };
        let text = json!({ "mcpServers": Value::from_iter((0..size).map(server)) }).to_string();
        move || drop(Tools::new().mcp_json(&text).unwrap())
    });
    home.write("a.rhai", "1");
    assert_linear("an environment and its cases", 20, |size| {
        let scenario =
            |n| format!("[scenarios.s{n}]\nstrategy = 'a.rhai'\nargs.n.type = 'integer'\n");
        let environment =
            home.write("env.toml", format!("name = 'e'\n{}", repeated(size, scenario)));
        let cases = home.write("cases.jsonl", repeated(size * 10, |n| format!("{{\"n\": {n}}}\n")));
        move || {
            let environment = Environment::from_file(environment).unwrap();
            let read = environment.scenario("s0").unwrap().read_cases(cases, 1).unwrap();
            assert_eq!(read.len(), size * 10);
        }
    });
}

#[test]
fn a_mission_grows_with_its_attempts() {
    assert_linear("a mission", 10, |attempts| {
        let home = Home::new();
        let text = format!(
            "objective = 'o'\nscript = 'metric(\"m\", input.attempt)'\nbudget.attempts = {attempts}\n\
             [[criteria]]\nid = 'c'\nkind = 'metric_threshold'\nsource = 'any'\n\
             metric = 'm'\nop = '>='\ntarget = {attempts}"
        );
        let (spec, runtime) = (Spec::from_toml(&text, None).unwrap(), home.runtime());
        assert_eq!(wait(runtime.run(&strategy_runtime::Strategy::rhai("1"))).unwrap().output, 1);
        move || {
            let status = wait(mission::start(&runtime, &spec).policy(roomy())).unwrap();
            assert_eq!(
                (json!(status)["status"].as_str(), status.attempts.len()),
                (Some("completed"), attempts)
            );
            drop(home);
        }
    });
}

#[test]
fn a_comparison_grows_with_its_runs() {
    assert_linear("a comparison", 20, |size| {
        let run = |n: usize| succeed(r#"metric("tokens", input)"#, n, roomy());
        let samples = Samples::from_reports(&(0..size).map(run).collect::<Vec<_>>());
        move || drop(samples.compare(&samples, &Thresholds::default()).unwrap())
    });
}
