//! A script that arrives inside a Markdown code block.

use strategy_runtime::Outcome;

use super::{assert_error, assert_output, run};
use crate::support::Home;

#[tokio::test]
async fn a_fenced_script_runs_as_its_content() {
    for script in [
        "```rhai\nlet x = 1; x + 1\n```",
        "\u{feff}\r\n```Rhai\r\nlet x = 1; x + 1\r\n```\r\n",
        "```\nlet x = 1; x + 1\n```\n",
        "  ~~~rust\n  let x = 1; x + 1\n  ~~~",
    ] {
        assert_output(script, &run(script).await, "2");
    }
    let error = run("\n```rhai\nlet x = 1;\nx / 0\n```").await.error.unwrap();
    assert_eq!((error.line, error.column), (Some(4), Some(3)));
}

#[tokio::test]
async fn no_other_block_is_taken_for_a_string() {
    for (script, expected) in [
        ("```python\nx = 1\n```", r#"labelled "python", and it is run as Rhai"#),
        ("```rhai\nlet x = 1;", "never closed"),
        ("```rhai\n1\n```\nThis gives 1.", "text follows it"),
        ("```rhai\n1\n```\n\n```rhai\n2\n```", "text follows it"),
    ] {
        assert_error(script, &run(script).await, expected);
    }
    assert_eq!(run("Here it is:\n```rhai\n1\n```").await.outcome, Outcome::Failed);
}

#[test]
fn the_command_and_a_mission_take_a_fenced_script() {
    let home = Home::new();
    home.write("a.rhai", "```rhai\nlet x = 1; x + 1\n```\n");
    assert_eq!(home.strategy(&["run", "a.rhai"]).stdout.trim(), "2");
    assert_eq!(home.strategy(&["replay", "last"]).code, Some(0));

    let criterion =
        "[[criteria]]\nid = 'two'\nkind = 'predicate'\nscript = \"```\\ninput.output == 2\\n```\"";
    home.write("m.toml", format!("objective = 'Add'\nstrategy = 'a.rhai'\n{criterion}"));
    assert_eq!(
        home.strategy(&["mission", "run", "m.toml", "--json"]).json()["status"],
        "completed"
    );

    home.write("empty.rhai", "```rhai\n```\n");
    assert!(home.strategy(&["run", "empty.rhai"]).stderr.contains("the script is empty"));
}
