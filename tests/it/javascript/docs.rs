//! The examples in the primers and the manual give what they say.

use serde_json::Value;

use super::{js, output, ts};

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
