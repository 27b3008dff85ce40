//! Asks `echo` a question and checks the answer, with a bounded number of retries. Whatever the
//! tool does, it returns the right answer or fails loudly. `chaos_target.rhai` is its twin.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strategy_sdk::{Error, Result, ToolErrorKind, call, metric, sleep};

const ATTEMPTS: u32 = 5;
const FIRST_WAIT_MS: u64 = 50;
const LONGEST_WAIT_MS: u64 = 5000;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Input {
    question: String,
    /// Any tool that returns its arguments.
    tool: String,
}

impl Default for Input {
    fn default() -> Self {
        Self { question: "Is anyone there?".into(), tool: "echo".into() }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Question {
    question: String,
}

#[derive(Debug, Serialize)]
struct Output {
    answer: String,
}

#[strategy_sdk::main]
fn main(input: Input) -> Result<Output> {
    let asked = Question { question: input.question };
    let mut attempt = 1;
    loop {
        let (problem, retry_after_ms) = match call::<Question>(&input.tool, &asked) {
            Ok(heard) if heard == asked => {
                // Not in the output, which should be the same however bumpy the way to it was.
                metric("attempts", attempt)?;
                return Ok(Output { answer: heard.question });
            }
            Ok(_) => ("the answer was wrong".to_owned(), None),
            Err(error) if is_permanent(&error.kind) => return Err(error.into()),
            // Asking twice does no harm. Before retrying a write, look at `maybe_applied`.
            Err(error) => (error.message, error.retry_after_ms),
        };
        let wait_ms = (FIRST_WAIT_MS << (attempt - 1)).max(retry_after_ms.unwrap_or(0));
        if attempt == ATTEMPTS || wait_ms > LONGEST_WAIT_MS {
            return Err(Error::msg(format!("gave up after attempt {attempt}: {problem}")));
        }
        sleep(Duration::from_millis(wait_ms));
        attempt += 1;
    }
}

fn is_permanent(kind: &ToolErrorKind) -> bool {
    matches!(kind, ToolErrorKind::Denied | ToolErrorKind::UnknownTool | ToolErrorKind::InvalidArgs)
}

#[cfg(test)]
mod tests {
    use strategy_sdk::testing::{Mock, MockRun};
    use strategy_sdk::{ToolError, Value, json};

    use super::*;

    /// Runs against an `echo` that gives `replies` first, and works after that.
    fn run_after(replies: Vec<Result<Value, ToolError>>) -> MockRun<Result<Output>> {
        let mut replies = replies.into_iter();
        let echo = move |args: Value| replies.next().unwrap_or(Ok(args));
        Mock::new().tool("echo", echo).run(|| main(Input::default()))
    }

    fn busy(retry_after_ms: u64) -> Result<Value, ToolError> {
        let wait = Duration::from_millis(retry_after_ms);
        Err(ToolError::new(ToolErrorKind::RateLimited, "busy").retry_after(wait))
    }

    #[test]
    fn backs_off_and_waits_as_long_as_it_is_told() {
        let run = run_after(vec![Ok(json!({ "question": "garbled" })), busy(700), Ok(json!(null))]);
        assert_eq!(run.output.unwrap().answer, "Is anyone there?");
        assert_eq!(run.sleeps, [50, 700, 200].map(Duration::from_millis));
        assert_eq!(run.metrics["attempts"], 4.0);
    }

    #[test]
    fn gives_up_after_five_attempts() {
        let run = run_after(vec![busy(1); 5]);
        assert_eq!(run.output.unwrap_err().to_string(), "gave up after attempt 5: busy");
    }

    #[test]
    fn does_not_retry_a_denial_or_wait_an_hour() {
        for reply in [Err(ToolError::new(ToolErrorKind::Denied, "no")), busy(3_600_000)] {
            let run = run_after(vec![reply]);
            assert!(run.output.is_err());
            assert_eq!((run.calls.len(), run.sleeps.len()), (1, 0));
        }
    }
}
