//! The age of evidence, and `fresh = true`.

use serde_json::json;
use strategy_runtime::mission::{Reason, Verdict};

use super::{FAST, Lab, end, verdicts};

/// Attempt 1 makes a change and measures. Attempt 2 undoes it, meets the other criterion and throws.
const UNDOING: &str = r#"
    if input.attempt == 1 {
        tool("lab.write", "add the index");
        return tool("lab.say", #{ metrics: #{ p95: 225 } });
    }
    tool("lab.write", "drop the index");
    tool("lab.say", #{ events: ["small"] });
    throw "no more";"#;

const SMALL: &str = "[[criteria]]\nid = 'small'\nkind = 'event'\nevent_name = 'small'\n";
const PREDICATE: &str =
    "[[criteria]]\nid = 'fast'\nkind = 'predicate'\nscript = '(input.metrics.p95 ?? 999) <= 250'\n";

#[tokio::test]
async fn evidence_that_writes_followed_is_shown_as_stale_in_every_view() {
    for fast in [FAST, PREDICATE] {
        let lab = Lab::new();
        let status = lab.run(UNDOING, &format!("{fast}{SMALL}")).await;
        assert_eq!(end(&status), (Reason::CriteriaMet, 2));
        let (shown, age) = (json!(status), "1 attempt old, and 1 write came after it");
        assert_eq!(shown["criteria"][0]["age"], json!({ "attempts": 1, "writes": 1 }));
        assert_eq!(shown["criteria"][1]["age"], json!({ "attempts": 0, "writes": 0 }));
        assert!(status.criteria[0].detail.contains(age), "{status:?}");
        let command = lab.home.strategy(&["mission", "status"]).stdout;
        for view in [shown["warning"].to_string(), status.to_markdown(), status.to_html(), command]
        {
            assert!(view.contains("STALE EVIDENCE") && view.contains(age), "{view}");
        }
    }
}

#[tokio::test]
async fn fresh_refuses_it() {
    for (fast, verdict) in [(FAST, Verdict::Inconclusive), (PREDICATE, Verdict::Unmet)] {
        let rest = format!("budget.attempts = 2\n{fast}fresh = true\n{SMALL}");
        let status = Lab::new().run(UNDOING, &rest).await;
        assert_eq!(end(&status), (Reason::AttemptBudget, 2));
        assert_eq!(verdicts(&status), [verdict, Verdict::Met]);
        assert_eq!(status.attempts[0].criteria[0].verdict, Verdict::Met);
        assert!(status.criteria[0].detail.contains("`fresh = true`"), "{status:?}");
    }
}

#[tokio::test]
async fn within_an_attempt_only_a_write_that_had_not_ended_makes_evidence_stale() {
    let [read, write] = ["say", "write"]
        .map(|tool| format!(r#"tool("lab.{tool}", #{{ metrics: #{{ p95: 1 }} }});"#));
    for (script, is_fresh) in [
        (format!(r#"tool("lab.write", 1); {read} tool("echo", 1); metric("n", 1);"#), true),
        (write, true),
        (format!(r#"{read} tool("lab.write", 1);"#), false),
        (format!(r#"{read} write_file("/out/settings", "slow");"#), false),
    ] {
        let lab = Lab::new();
        lab.home.write("out/settings", "");
        let file = super::file(&script, &format!("budget.attempts = 1\n{FAST}fresh = true"));
        let policy = lab.policy().dir_rw(lab.home.path("out"), "/out");
        let status = lab.start(&file).policy(policy).await.unwrap();
        assert_eq!(verdicts(&status) == [Verdict::Met], is_fresh, "{script}: {status:?}");
    }
}

#[tokio::test]
async fn old_evidence_that_no_write_followed_has_its_age_and_no_warning() {
    let reading = UNDOING.replace("lab.write", "lab.say");
    let status = Lab::new().run(&reading, &format!("{FAST}{SMALL}")).await;
    assert!(status.criteria[0].detail.ends_with("(stale: the evidence is 1 attempt old)"));
    assert_eq!((end(&status).0, json!(status).get("warning")), (Reason::CriteriaMet, None));
}
