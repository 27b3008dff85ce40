//! A mission's runs and a solver's name their parent, and those of 0.1.0 are still found by their ids.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use strategy_runtime::{Journal, Policy};

use crate::support::{Home, runtime};

const MISSION: &str = "01MAS03HKS6N03FSPZ7TNFQZHV";
const ATTEMPT: &str = "01MAS03HQ7RTZ7TNFQZHV00001";
const SCENARIO: &str = "01MAS03HS9YCH1PKFHPWABZKPG";
const SOLVER: &str = "01MAS03HSKQ6HCHB4V31TC8FPA";

/// A store in which a mission's attempt and a solver's run each wait for an approval.
fn older_store() -> Home {
    let home = Home::new();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/parents-in-ids");
    for (from, to) in [(".", home.path("")), ("store/.", home.store().path().into())] {
        assert!(
            Command::new("cp").arg("-R").arg(sample.join(from)).arg(to).status().unwrap().success()
        );
    }
    home
}

fn json_of(home: &Home, command: &str) -> Value {
    home.strategy(&command.split(' ').chain(["--json"]).collect::<Vec<_>>()).json()
}

fn run_count(home: &Home) -> usize {
    home.store().path().join("runs").read_dir().unwrap().count()
}

fn parent_of(journal: &Journal) -> Value {
    let text = std::fs::read_to_string(journal.path().unwrap()).unwrap();
    text.lines().next().unwrap().parse::<Value>().unwrap()["parent"].take()
}

async fn assert_not_resumed_alone(home: &Home, journal: &Journal, mission: &str) {
    for runtime in [&home.runtime(), runtime()] {
        let error = runtime.resume(journal).policy(Policy::new().allow("*")).await.unwrap_err();
        assert!(error.to_string().contains("part of a mission"), "{error}");
    }
    let ran = home.strategy(&["resume", journal.run_id()]);
    assert!(ran.stderr.contains(&format!("strategy mission resume {mission}")), "{ran:?}");
}

#[tokio::test]
async fn an_older_mission_keeps_its_run_and_goes_on_with_it() {
    let home = older_store();
    assert_not_resumed_alone(&home, &home.store().find(ATTEMPT).unwrap(), MISSION).await;
    let pruned = json_of(&home, "prune --keep 0 --force --dry-run");
    assert_eq!(pruned["spared"], json!([{ "run_id": ATTEMPT, "reason": "mission" }]));

    json_of(&home, &format!("approve {ATTEMPT}"));
    let status = json_of(&home, &format!("mission resume {MISSION} --ask echo"));
    let attempt = &status["attempts"][0];
    assert_eq!((&attempt["run_id"], &attempt["outcome"]), (&json!(ATTEMPT), &json!("ok")));
    assert_eq!(run_count(&home), 3);
}

#[test]
fn an_older_scenario_goes_on_with_its_solvers_run() {
    let home = older_store();
    json_of(&home, &format!("approve {SOLVER}"));
    let flags = format!("--ask echo --solver echo.wat --resume {SCENARIO}");
    let episode = json_of(&home, &format!("scenario run quiz/env.toml ask {flags}"));
    assert_eq!((episode["reward"].as_f64(), run_count(&home)), (Some(1.0), 3), "{episode}");
}

#[tokio::test]
async fn a_new_run_names_its_parent_and_a_missions_is_not_resumed_alone() {
    let home = older_store();
    let criterion = "id = 'a'\nkind = 'metric_threshold'\nmetric = 'p'\nop = '<='\ntarget = 1";
    home.write(
        "m.toml",
        format!("objective = 'Echo'\nstrategy = 'echo.wat'\n[[criteria]]\n{criterion}"),
    );
    let status = json_of(&home, "mission run m.toml --ask echo");
    let (mission, attempt) = (&status["mission_id"], home.store().find("last").unwrap());
    assert_eq!(
        parent_of(&attempt),
        json!({ "kind": "mission", "mission_id": mission, "attempt": 1 })
    );
    assert_not_resumed_alone(&home, &attempt, mission.as_str().unwrap()).await;

    let episode = json_of(&home, "scenario run quiz/env.toml ask --solver echo.wat");
    assert_eq!(
        parent_of(&home.store().find("last").unwrap()),
        json!({ "kind": "scenario", "run_id": episode["run_id"], "seq": 1 })
    );
}
