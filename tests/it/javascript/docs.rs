//! The examples in the primers and the manual give what they say, as does the example strategy.

use serde_json::{Value, json};
use strategy_runtime::Strategy;

use super::{js, output, run, ts};

#[tokio::test]
async fn each_example_gives_the_output_that_it_shows() {
    for page in [
        include_str!("../../../docs/primers/javascript.md"),
        include_str!("../../../docs/primers/typescript.md"),
        include_str!("../../../docs/reference/javascript.md"),
    ] {
        let blocks =
            page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        let examples: Vec<_> = blocks.filter(|(label, _)| label.ends_with("script")).collect();
        assert!(!examples.is_empty());
        for (label, source) in examples {
            let shown: Value =
                serde_json::from_str(source.split_once("// => ").unwrap().1).unwrap();
            let run = if label == "typescript" { ts(source) } else { js(source) };
            assert_eq!(output(run).await, shown, "{source}");
        }
    }
}

#[tokio::test]
async fn the_fan_out_example_gives_what_its_twin_in_rhai_does() {
    let path = |ending| format!("{}/strategies/fan_out.{ending}", env!("CARGO_MANIFEST_DIR"));
    let expected =
        json!({ "found": [{ "id": 7, "name": "Ada" }], "failed": [{ "id": 8, "kind": "failed" }] });
    for ending in ["ts", "rhai"] {
        let input = json!({ "tool": "crm.get-user", "ids": [7, 8] });
        let script = Strategy::from_file(path(ending)).unwrap();
        assert_eq!(output(run(&script).input(input)).await, expected, "{ending}");
    }
}
