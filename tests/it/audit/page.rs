//! `strategy show --html`, as Chromium sees it.

use serde_json::json;

use super::show::{HOSTILE, eventful};
use super::{Lab, assert_says, rechained};
use crate::support::browser::{dom, screenshot};

#[test]
fn the_page_has_a_waterfall_and_the_use_of_each_limit_in_light_and_dark() {
    let lab = Lab::new();
    eventful(&lab);
    lab.expect(0, "show last --html run.html");
    let page = dom(&lab.path("run.html"));
    let steps = lab.json(0, "show last")["timeline"].as_array().unwrap().len();
    assert_eq!(page.matches(r#"<details class="step"#).count(), steps);
    for part in ["\"ms\": 40", "/ 512 MiB", "no back-off", "approved at", "default-src 'none'"] {
        assert_says(&page, part);
    }
    let [light, dark] = [("run-light", false), ("run-dark", true)]
        .map(|(name, dark)| std::fs::read(screenshot(&lab.path("run.html"), name, dark)).unwrap());
    assert!(light != dark);
}

#[test]
fn guest_and_tool_text_makes_no_element() {
    let lab = Lab::new();
    lab.write("input.json", json!(HOSTILE).to_string());
    let script = r#"// <img src=x>
        print(input); try_tool(input, input); try_tool(input, input); tool("echo", input);
        metric(input, 1); event(input, input); throw input"#;
    lab.write("<img>.rhai", script);
    lab.expect(1, "run <img>.rhai --input-file input.json");
    lab.expect(0, "show last --html run.html");
    let page = dom(&lab.path("run.html"));
    assert!(page.matches("&lt;script&gt;alert(2)").count() >= 8, "{page}");
    for active in ["<img", "<script", "\x1b", "\u{202E}"] {
        assert!(!page.contains(active), "{active} in {page}");
    }
}

#[test]
fn ten_thousand_calls_load_and_a_repeat_among_them_is_found() {
    let lab = Lab::new();
    lab.run(0, "1", "");
    let call = |seq: u64| {
        let (at_us, id) = (seq * 1000, if seq.is_multiple_of(2500) { 0 } else { seq });
        let common = format!(r#""seq":{seq},"tool":"crm.get""#);
        let reply = json!({ "ok": { "id": id, "notes": "n".repeat(1000) } });
        [
            format!(r#"{{"type":"call","at_us":{at_us},{common},"args":{id},"effect":"read"}}"#),
            format!(
                r#"{{"type":"result","at_us":{},{common},"status":"ok","reply":{reply}}}"#,
                at_us + 900
            ),
        ]
    };
    let lines = lab.last_lines().into_iter().take(1).chain((1..=10_000).flat_map(call));
    lab.write("long.jsonl", rechained(lines));
    lab.expect(0, "show long.jsonl --html long.html");
    assert!(lab.path("long.html").metadata().unwrap().len() < 20 << 20);
    let page = dom(&lab.path("long.html"));
    assert_eq!(page.matches(r#"<details class="step"#).count(), 10_000);
    assert!(page.contains("crm.get was called 4 times") && page.contains("[cut: the journal has"));
}
