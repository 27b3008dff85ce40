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

#[test]
fn a_remedy_or_a_suggestion_is_one_that_helps() {
    let lab = crate::audit::Lab::new();
    lab.write("slip.rhai", r#"tool("crm.list")"#);
    let said = lab.expect(1, "run slip.rhai --allow crm.blocklist --allow crm.lists").stderr;
    assert!(said.contains("did you mean `crm.lists`?"), "{said}");

    lab.write("large.rhai", r#""x".repeat(1 << 20)"#);
    let said = lab.expect(3, "run large.rhai --max-message 1MiB").stderr;
    assert!(said.contains("came to 1048578 bytes, over the limit of 1 MiB"), "{said}");

    for (policy, is_limit) in [("[limits]\nfuel = inf", true), ("[env]\nA = inf", false)] {
        lab.write("policy.toml", policy);
        let said = lab.expect(2, "run slip.rhai --policy policy.toml").stderr;
        assert_eq!(said.contains(r#"write "none""#), is_limit, "{said}");
    }

    let entry = r#"{"api": {"type": "rest", "url": "${UNSET_URL}", "idempotencyKey": true}}"#;
    lab.write("servers.json", entry);
    lab.write("one.rhai", "1");
    let said = lab.expect(0, "run one.rhai --mcp servers.json --allow api.*").stderr;
    assert!(!said.contains("idempotencyKey"), "{said}");
}
