//! Mission files that are wrong, hostile, or saved in another form.

use strategy_runtime::mission::{self, Spec, State};
use strategy_runtime::{Error, Policy};

use super::{FAST, Lab, file};

/// The error for a mission file, which must have left nothing in the store.
async fn refusal(lab: &Lab, text: &str) -> Error {
    let error = match Spec::from_file(lab.home.write("m/mission.toml", text)) {
        Ok(spec) => mission::start(&lab.runtime, &spec).await.unwrap_err(),
        Err(error) => error,
    };
    assert_eq!(mission::list(&lab.home.store()).unwrap().count(), 0);
    assert!(lab.home.store().find("last").is_err());
    error
}

#[tokio::test]
async fn a_wrong_file_is_refused_with_its_line_and_cause_before_anything_runs() {
    let lab = Lab::new();
    let good = format!("objective = 'x'\nscript = '1'\n[budget]\nattempts = 5{FAST}");
    let mut shown = String::new();
    for (right, wrong) in [
        ("objective = 'x'", "objective = “x”"),
        ("objective", "objectve"),
        ("script = '1'", ""),
        ("script = '1'", "script = '''\n1;\nlet = 2;\n'''"),
        ("script = '1'", "strategy = 'gone.rhai'"),
        ("[budget]\n", ""),
        ("attempts = 5", "attempts = 0"),
        ("attempts = 5", "attempts = 2.5"),
        ("attempts = 5", "time = '5 parsecs'"),
        ("attempts = 5", "interval = '5s'"),
        ("metric_threshold", "metric_treshold"),
        ("metric = \"p95\"", ""),
        ("<=", "=<"),
        ("250", "'250ms'"),
        ("250", "nan"),
        ("250", "250\nwindow = 3"),
        ("250", "250\nrequired = false"),
        ("250", "250\nsource = 'strategy'"),
        ("250", &format!("250{FAST}")),
        ("250", "250\n[[criteria]]\nid = 'p'\nkind = 'predicate'\nscript = 'output == 1'"),
        ("250", "250\n[model]\napi = 'openia'\nname = 'm'"),
        ("250", "250\n[policy.env]\nTOKEN = 'x'"),
    ] {
        let error = refusal(&lab, &good.replacen(right, wrong, 1)).await;
        assert_eq!(error.file(), Some(&*lab.home.path("m/mission.toml")), "{error}");
        shown += &format!("{}\n", error.diagnostic());
    }
    insta::assert_snapshot!(shown);
}

#[tokio::test]
async fn a_mission_names_no_file_outside_its_folder() {
    let lab = Lab::new();
    let secret = lab.home.write("secret.rhai", "the secret");
    lab.home.write("m/mission.toml", "");
    std::os::unix::fs::symlink(&secret, lab.home.path("m/link.rhai")).unwrap();
    for path in ["../secret.rhai", "../absent.rhai", "link.rhai", secret.to_str().unwrap()] {
        let validator = format!("[[criteria]]\nid = 'v'\nkind = 'validator'\nstrategy = '{path}'");
        for text in [format!("objective = 'x'\nstrategy = '{path}'{FAST}"), file("1", &validator)] {
            let error = refusal(&lab, &text).await.to_string();
            assert!(error.contains("outside the mission's folder"), "{error}");
        }
    }
}

#[tokio::test]
async fn a_mission_file_grants_no_tool_no_directory_and_no_higher_limit() {
    let lab = Lab::new();
    let script = r#"tool("lab.say", try_tool("lab.write", 1).error.kind);
        tool("lab.say", try_tool("mission.abort").error.kind); tool("lab.say", 3)"#;
    let greedy =
        "budget.attempts = 1\npolicy.tools.allow = ['*']\npolicy.limits.max_calls = 'none'";
    let mut policy = Policy::new().allow("lab.say");
    policy.limits.set("max_calls", "4").unwrap();
    let mission = lab.start(&file(script, &format!("{greedy}{FAST}"))).policy(policy);
    assert_eq!(mission.await.unwrap().attempts[0].outcome.as_str(), "call_limit");
    assert!(lab.written().is_empty());

    let lab = Lab::new();
    let error = refusal(&lab, &file("1", &format!("policy.dir_rw = '.::/here'{FAST}"))).await;
    assert!(error.to_string().contains("not a granted directory"), "{error}");
}

#[tokio::test]
async fn a_file_saved_with_a_mark_and_crlf_or_as_utf16_reads_as_the_clean_one() {
    let lab = Lab::new();
    let text = file("let v = 1;\nmetric(\"p95\", v)", &format!("{FAST}source = 'any'"));
    let marked = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    for saved in [marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()] {
        let spec = Spec::from_file(lab.home.write("mission.toml", saved)).unwrap();
        assert_eq!(mission::start(&lab.runtime, &spec).await.unwrap().state, State::Completed);
    }
}
