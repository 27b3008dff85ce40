//! A strategy: it takes an input, calls tools and returns an output.

use serde::{Deserialize, Serialize};
use strategy_sdk::{Result, call, json, metric};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Input {
    name: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    greeting: String,
}

#[strategy_sdk::main]
fn main(input: Input) -> Result<Output> {
    let name = input.name.as_deref().unwrap_or("world");
    metric("letters", name.chars().count())?;
    // `echo` is built in, and returns its arguments. A tool of an MCP server is `SERVER.TOOL`.
    let output: Output = call("echo", json!({ "greeting": format!("Hello, {name}!") }))?;
    Ok(output)
}

#[cfg(test)]
mod tests {
    use strategy_sdk::testing::Mock;
    use strategy_sdk::{ToolError, ToolErrorKind, Value};

    use super::*;

    #[test]
    fn greets_by_name() {
        let input = Input {
            name: Some("Ada".into()),
        };
        let run = Mock::new().run(|| main(input));
        assert_eq!(run.output.unwrap().greeting, "Hello, Ada!");
        assert_eq!(run.metrics["letters"], 3.0);
    }

    #[test]
    fn fails_when_the_tool_does() {
        let down = ToolError::new(ToolErrorKind::Unavailable, "down");
        let mock = Mock::new().tool("echo", move |_: Value| Err::<Value, _>(down.clone()));
        assert!(mock.run(|| main(Input::default())).output.is_err());
    }
}
