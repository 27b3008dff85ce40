//! Metrics in the replies of ordinary tools.

use serde_json::json;
use strategy_runtime::mission::{Reason, Spec, Verdict};

use super::{FAST, Lab, end, file, verdicts};

const SCALING: &str = r#"
    tool("lab.write", #{ replicas: input.attempt });
    tool("lab.say", #{ "eu/west": [#{ p95: 450 / input.attempt }], load: 9 - input.attempt })"#;
const POINTED: &str = "tool = \"lab.say\"\npointer = \"/eu~1west/0/p95\"";

#[tokio::test]
async fn a_pointer_reads_a_metric_and_the_mission_stops_at_its_goal() {
    let lab = Lab::new();
    let status = lab.run(SCALING, &format!("{FAST}{POINTED}")).await;
    assert_eq!((end(&status), lab.written().len()), ((Reason::CriteriaMet, 2), 2));
    assert_eq!(status.criteria[0].detail, "p95 is 225, which is <= 250");
    let stored = lab.home.strategy(&["mission", "status", "--json"]).json();
    assert_eq!(stored["criteria"][0]["evidence"][0]["pointer"], "/eu~1west/0/p95");
}

#[tokio::test]
async fn a_trend_needs_no_name_and_counts_a_reply_once_however_many_criteria_read_it() {
    let trend = |id| {
        format!(
            "[[criteria]]\nid = '{id}'\nkind = 'metric_trend'\ndirection = 'down'\n\
             tool = 'lab.*'\npointer = '/load'\n"
        )
    };
    let status = Lab::new().run(SCALING, &["a", "b"].map(trend).concat()).await;
    assert_eq!(end(&status), (Reason::CriteriaMet, 3));
    assert_eq!(status.criteria[0].detail, "load is decreasing: from 8 to 6 over 3 values");
}

#[tokio::test]
async fn only_a_number_at_the_pointer_in_a_reply_of_that_tool_counts() {
    let rest = format!("budget.attempts = 1\n{FAST}tool = 'lab.say'\npointer = '/p95'");
    for (script, verdict) in [
        (r#"tool("lab.say", #{ p95: 1 }); tool("lab.say", #{ other: 900 })"#, Verdict::Met),
        (r#"tool("lab.say", #{ p95: 900, metrics: #{ p95: 1 } })"#, Verdict::Unmet),
        (r#"tool("lab.say", #{ metrics: #{ p95: 1 } })"#, Verdict::Inconclusive),
        (r#"tool("lab.say", #{ p95: 1 }); tool("lab.say", #{ p95: "?" })"#, Verdict::Inconclusive),
        (r#"tool("lab.say", #{ p95: "225.5" })"#, Verdict::Met),
        (r#"tool("lab.say", #{ p95: "1000" })"#, Verdict::Unmet),
        (r#"tool("lab.say", #{ p95: "1 s" })"#, Verdict::Inconclusive),
        (r#"tool("lab.say", #{ p95: "-Inf" })"#, Verdict::Inconclusive),
        (r#"tool("lab.write", #{ p95: 1 }); tool("echo", #{ p95: 1 })"#, Verdict::Inconclusive),
    ] {
        assert_eq!(verdicts(&Lab::new().run(script, &rest).await), [verdict], "{script}");
    }
    let whole = rest.replace("'/p95'", "''");
    assert_eq!(verdicts(&Lab::new().run(r#"tool("lab.say", 7)"#, &whole).await), [Verdict::Met]);
}

#[tokio::test]
async fn a_metric_that_was_never_measured_gets_a_hint_that_works() {
    for wrong in ["", "tool = 'lab.say'\npointer = '/p95'"] {
        let lab = Lab::new();
        let status = lab.run(SCALING, &format!("{FAST}{wrong}")).await;
        assert_eq!(end(&status).0, Reason::Stagnation);
        let hint = format!("To measure \"fast\", give it {}.", POINTED.replace('\n', " and "));
        assert_eq!(status.follow_ups[0], hint);
        assert!(!status.follow_ups.concat().contains("Change the strategy"), "{status:?}");
        assert!(status.attempts[0].criteria[0].detail.contains("a reply of lab.say has a number"));
        let shown = lab.home.strategy(&["mission", "status", "--json"]).json();
        assert_eq!(shown["criteria"][0]["hint"], hint);
    }
    let quoted = Lab::new().run(r#"tool("lab.say", #{ p95: "225" })"#, FAST).await;
    assert!(quoted.follow_ups[0].ends_with("pointer = \"/p95\"."), "{quoted:?}");
    let measured = Lab::new().measure(&[1], FAST).await;
    assert_eq!(json!(measured)["criteria"][0].get("hint"), None);
}

#[test]
fn a_wrong_pointer_is_refused_with_its_remedy() {
    for (keys, said) in [
        ("pointer = '/p95'", "it needs a `tool`"),
        ("tool = 'a.b'\npointer = '$.rows[0].p95'", "write pointer = \\\"/rows/0/p95\\\""),
        ("tool = 'a.b'\npointer = '/a~b'", "is written `~0`"),
    ] {
        let error = Spec::from_toml(&file("1", &format!("{FAST}{keys}")), None).unwrap_err();
        assert!(format!("{error:?}").contains(said), "{error:?}");
    }
}
