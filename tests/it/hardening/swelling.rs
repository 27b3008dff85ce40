//! A value of tiny objects takes a hundred times its size once parsed. Wherever a file has one, each
//! command handles or refuses it in four times its size.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::bounds::{capped, home};
use super::cases::journals::rechain;
use crate::support::Home;

/// Under this cap, parsing the value would abort the command.
const CAP_MIB: u64 = 1200;
/// What the command takes with no such value.
const OWN_BYTES: u64 = 100 << 20;

/// 20 MB, or what `STRATEGY_TEST_SWELLING_MB` says.
fn tiny_objects() -> String {
    let megabytes = std::env::var("STRATEGY_TEST_SWELLING_MB").map_or(20, |mb| mb.parse().unwrap());
    format!("[{}0]", r#"{"a":0},"#.repeat(megabytes * 125_000))
}

/// Gives the exit status, and holds the command's peak of resident memory to its bound.
#[track_caller]
fn run(home: &Home, args: &str, value: &str) -> i32 {
    let (inner, errors) = (capped(home, args, CAP_MIB - 400), home.path("stderr"));
    // `wait4` is not in `std`, and Python is there for the test servers.
    let measure = "import os, subprocess as s, sys\n\
        _, status, used = os.wait4(s.Popen(sys.argv[1:], stdout=s.DEVNULL).pid, 0)\n\
        print(os.waitstatus_to_exitcode(status), used.ru_maxrss * 1024)";
    let mut python = Command::new("python3");
    python.args(["-c", measure]).arg(inner.get_program()).args(inner.get_args());
    python.envs(inner.get_envs().map(|(name, value)| (name, value.unwrap())));
    python.current_dir(home.path("")).stdin(Stdio::null());
    let said = python.stderr(fs::File::create(&errors).unwrap()).output().unwrap().stdout;
    let (said, errors) = (String::from_utf8(said).unwrap(), fs::read_to_string(errors).unwrap());
    let (code, peak) = said.trim().split_once(' ').unwrap();
    let (code, peak): (i32, u64) = (code.parse().unwrap(), peak.parse().unwrap());
    println!("{args}: exit {code}, {} MB", peak / 1_000_000);
    assert!(code >= 0, "{args} was killed: {errors}");
    assert!(code != 2 || errors.contains("so many small values"), "{args}: {errors}");
    assert!(peak <= OWN_BYTES + 4 * value.len() as u64, "{args} took {peak} bytes");
    code
}

fn forge(path: &Path, original: &str, from: &str, to: &str) {
    assert!(original.contains(from), "{from}: {original}");
    let mut lines: Vec<_> = original.replacen(from, to, 1).lines().map(Vec::from).collect();
    rechain(&mut lines);
    fs::write(path, [lines.join(&b'\n'), vec![b'\n']].concat()).unwrap();
}

#[test]
fn no_value_of_a_journal_takes_more_than_four_times_its_size() {
    let (home, value) = (home(), tiny_objects());
    home.write("call.rhai", r#"tool("echo", 1)"#);
    let report = home.strategy(&["run", "call.rhai", "--input", "1", "--json"]).json();
    let path = Path::new(report["journal"].as_str().unwrap());
    let original = fs::read_to_string(path).unwrap();
    for (field, commands) in [
        ("output", &[("show last", 2), ("replay last", 2), ("export last", 0), ("runs", 0)][..]),
        ("args", &[("show last", 2), ("verify last", 0), ("run call.rhai --tools-from last", 2)]),
        ("input", &[("show last --json", 0), ("chaos call.rhai --tools-from last", 2)]),
        ("ok", &[("show last --json", 0), ("show last --html -", 0), ("replay last", 1)]),
    ] {
        forge(path, &original, &format!(r#""{field}":1"#), &format!(r#""{field}":{value}"#));
        for &(command, code) in commands {
            assert_eq!(run(&home, command, &value), code, "{field}: {command}");
        }
    }
    let warnings = value.replace(r#""a":0},{"a":0"#, r#""message":"""#);
    forge(path, &original, r#""ok":1}"#, &format!(r#""ok":1}},"warnings":{warnings}"#));
    assert_eq!([run(&home, "show last", &value), run(&home, "verify last", &value)], [2, 2]);
    let strings = format!(r#""args":[{}""]"#, r#""","#.repeat(value.len() / 3));
    forge(path, &original, r#""args":[]"#, &strings);
    assert_eq!(run(&home, "show last", &value), 2);
}

#[test]
fn values_that_fit_one_by_one_are_refused_once_they_do_not_fit_together() {
    let home = home();
    home.write(
        "many.rhai",
        r#"for _n in 0..40 { tool("report.event", #{ name: "e", data: 77 }) }"#,
    );
    let report = home.strategy(&["run", "many.rhai", "--json"]).json();
    let path = Path::new(report["journal"].as_str().unwrap());
    let part = format!(r#""data":[{}0]"#, r#"{"a":0},"#.repeat(62_500));
    let swollen = fs::read_to_string(path).unwrap().replace(r#""data":77"#, &part);
    forge(path, &swollen, "", "");

    let criterion = "[[criteria]]\nid = 'a'\nkind = 'event'\nevent_name = 'e'";
    home.write(
        "m.toml",
        format!("objective = 'o'\nscript = '77'\nbudget.attempts = 1\n{criterion}"),
    );
    let status = home.strategy(&["mission", "run", "m.toml", "--json"]).json();
    let id = status["mission_id"].as_str().unwrap();
    let record = home.store().path().join("missions").join(id).join("record.jsonl");
    let whole = fs::read_to_string(&record).unwrap();
    let attempt = whole.split_inclusive('\n').nth(1).unwrap();
    let output = format!(r#""output":[{}0]"#, r#"{"a":0},"#.repeat(100));
    forge(&record, &whole, attempt, &attempt.replace(r#""output":77"#, &output).repeat(5000));

    let run = report["run_id"].as_str().unwrap();
    let (show, answer) = (format!("show {run}"), format!("run many.rhai --tools-from {run}"));
    for args in [&show, &answer, "mission status last"] {
        let ran = capped(&home, args, 0).output().unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        assert!(ran.status.code() == Some(2) && said.contains("so many small"), "{args}: {said}");
    }
}

#[test]
fn nor_does_one_of_a_schedule_a_decision_or_a_missions_record() {
    let (home, value) = (home(), tiny_objects());
    home.write("schedule.json", format!(r#"{{"format":1,"faults":[],"input":{value}}}"#));
    assert_eq!(run(&home, "run a.rhai --schedule schedule.json", &value), 2);

    let criterion = "[[criteria]]\nid = 'a'\nkind = 'event'\nevent_name = 'e'";
    home.write(
        "m.toml",
        format!("objective = 'o'\nscript = '77'\nbudget.attempts = 1\n{criterion}"),
    );
    let status = home.strategy(&["mission", "run", "m.toml", "--json"]).json();
    let id = status["mission_id"].as_str().unwrap();
    let path = home.store().path().join("missions").join(id).join("record.jsonl");
    forge(
        &path,
        &fs::read_to_string(&path).unwrap(),
        r#""output":77"#,
        &format!(r#""output":{value}"#),
    );
    for command in ["mission status last", "mission resume last"] {
        assert_eq!(run(&home, command, &value), 2);
    }

    home.write("call.rhai", r#"tool("echo", 77)"#);
    let report = home.strategy(&["run", "call.rhai", "--ask", "echo", "--json"]).json();
    home.strategy(&["approve", "last"]);
    let path = home
        .store()
        .path()
        .join("decisions")
        .join(report["run_id"].as_str().unwrap())
        .join("1.json");
    let decision = fs::read_to_string(&path).unwrap();
    fs::write(path, decision.replace(r#""args":77"#, &format!(r#""args":{value}"#))).unwrap();
    assert_eq!(run(&home, "resume last", &value), 4);
}
