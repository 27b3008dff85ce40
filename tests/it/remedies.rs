//! A remedy is worded for the front end that shows it. Python's and the server's are tested with
//! those front ends.

use strategy_runtime::Journal;

use crate::support::{Home, limited, rhai, runtime};

const DENIED: &str =
    r#"let said; try { tool("shop.pay", #{}) } catch (e) { said = e.message } said"#;

#[tokio::test]
async fn an_embedder_is_told_of_methods_and_fields() {
    let denied = rhai(DENIED).await.unwrap();
    let expected = r#"`shop.pay` is not allowed; add `.allow("shop.pay")` to the policy"#;
    assert_eq!(denied.output, expected);

    let large =
        rhai("let s = \"\"; s.pad(2000, 'x'); s").policy(limited(&[("max_message", "1KiB")]));
    let help = large.await.unwrap().error.unwrap().help.unwrap();
    assert_eq!(help, "pass less at once, or raise `limits.max_message`");
}

#[tokio::test]
async fn the_command_names_flags_and_its_denial_replays_exactly_in_the_library() {
    let home = Home::new();
    home.write("a.rhai", DENIED);
    let ran = home.strategy(&["run", "a.rhai", "--json"]).json();
    let expected = "`shop.pay` is not allowed; pass --allow 'shop.pay', \
        or add it to `allow` under [tools] in the policy";
    assert_eq!(ran["output"], expected);

    let journal = Journal::open(ran["journal"].as_str().unwrap()).unwrap();
    let replayed = runtime().replay(&journal).await.unwrap();
    assert_eq!((replayed.divergence, replayed.output), (None, expected.into()));
}
