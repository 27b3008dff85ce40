//! The scores and the timelines on a mission's page.

use super::{FAST, Lab};
use crate::support::browser;

#[tokio::test]
async fn the_page_plots_scores_and_has_each_timeline_that_is_still_in_the_store() {
    let lab = Lab::new();
    let script = r#"tool("lab.write", #{ note: "<img src=x>", replicas: input.attempt });
        tool("lab.say", #{ p95: 700 / input.attempt })"#;
    let validator = "[[criteria]]\nid = 'review'\nkind = 'validator'\n\
        script = '#{ met: input.attempt == 3, score: input.attempt * 0.25 }'";
    let status =
        lab.run(script, &format!("{FAST}tool = 'lab.say'\npointer = '/p95'\n{validator}")).await;
    assert_eq!(status.to_html().matches(r#"class="waterfall""#).count(), 3);

    let first = lab.home.store().find(&status.attempts[0].run_id).unwrap();
    std::fs::remove_file(first.path().unwrap()).unwrap();
    assert_eq!(lab.home.strategy(&["mission", "status", "--html", "r.html"]).code, Some(0));
    let dom = browser::dom(&lab.home.path("r.html"));
    assert_eq!(dom.matches("<polyline").count(), 2);
    assert!(dom.contains("attempt 3: 0.75") && dom.contains("attempt 3: 233"), "{dom}");
    assert_eq!(dom.matches(r#"class="waterfall""#).count(), 2);
    assert!(dom.contains("the run is no longer in the store"));
    assert!(dom.contains("&lt;img src=x") && !dom.contains("<img"));
}
