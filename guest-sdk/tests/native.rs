//! The SDK as a strategy's own tests see it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strategy_sdk::testing::Mock;
use strategy_sdk::{
    Request, Result, ToolError, ToolErrorKind, Value, batch, call, event, json, metric, sleep,
};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct User {
    id: u64,
    name: String,
}

#[strategy_sdk::main]
fn main(id: u64) -> Result<String> {
    let user: User = call("crm.user", json!({ "id": id }))?;
    metric("letters", user.name.len())?;
    event("greeted", &user)?;
    sleep(Duration::from_secs(3600));
    Ok(format!("Hello, {}", user.name))
}

fn failing_with(error: ToolError) -> Mock {
    Mock::new().tool("crm.user", move |_: Value| Err::<(), _>(error.clone()))
}

#[test]
fn the_entry_point_runs_natively_and_all_it_did_is_recorded() {
    let run = Mock::new()
        .tool("crm.user", |args: Value| Ok(json!({ "id": args["id"], "name": "Ada" })))
        .run(|| main(7));
    assert_eq!(run.output.unwrap(), "Hello, Ada");
    assert_eq!((run.calls[0].tool.as_str(), &run.calls[0].args), ("crm.user", &json!({ "id": 7 })));
    assert_eq!(run.metrics["letters"], 3.0);
    assert_eq!(run.events[0].data, json!({ "id": 7, "name": "Ada" }));
    assert_eq!(run.sleeps, [Duration::from_secs(3600)]);
}

#[test]
fn an_error_keeps_its_fields_and_names_its_tool() {
    let sent = ToolError::new(ToolErrorKind::RateLimited, "slow down")
        .retry_after(Duration::from_millis(250))
        .maybe_applied();
    let error = failing_with(sent).run(|| main(7)).output.unwrap_err();
    assert_eq!(error.to_string(), "crm.user: slow down (rate_limited)");
    let error: &ToolError = error.downcast_ref().unwrap();
    assert_eq!(error.kind, ToolErrorKind::RateLimited);
    assert_eq!((error.retry_after_ms, error.maybe_applied), (Some(250), true));
}

#[test]
fn a_kind_from_a_newer_host_is_kept() {
    let sent = ToolError::new(ToolErrorKind::Other("over_budget".into()), "no");
    let error = failing_with(sent).run(|| call::<()>("crm.user", ())).output.unwrap_err();
    assert_eq!(error.kind.as_str(), "over_budget");
}

#[test]
fn a_value_of_the_wrong_type_names_the_field_and_may_have_been_applied() {
    let error = call::<Vec<User>>("echo", json!([{ "id": "7", "name": "Ada" }])).unwrap_err();
    assert_eq!(error.message, r#"at `[0].id`: invalid type: string "7", expected u64"#);
    assert_eq!((error.kind, error.maybe_applied), (ToolErrorKind::BadReply, true));
}

#[test]
fn each_call_of_a_batch_fails_alone_and_in_order() {
    let replies = batch::<f64>([
        Request::new("echo", 1),
        Request::new("echo", f64::NAN),
        Request::new("missing", 3),
        Request::new("echo", "four"),
        Request::new("echo", 5),
    ]);
    let replies: Vec<_> = replies.into_iter().map(|reply| reply.map_err(|e| e.kind)).collect();
    use ToolErrorKind::{BadReply, InvalidArgs, UnknownTool};
    assert_eq!(replies, [Ok(1.0), Err(InvalidArgs), Err(UnknownTool), Err(BadReply), Ok(5.0)]);
    assert!(batch::<Value>([]).is_empty());
}

#[test]
fn floats_that_json_cannot_hold_are_refused_and_nulls_are_not() {
    #[derive(Serialize)]
    enum Shape {
        Circle { radius: Option<f32> },
    }
    let shapes = |radius| BTreeMap::from([("shapes", [Shape::Circle { radius }])]);
    let run = Mock::new().run(|| call::<Value>("echo", shapes(Some(f32::NEG_INFINITY))));
    let message = run.output.unwrap_err().message;
    assert_eq!(message, "at `shapes[0].radius`: JSON cannot hold -inf");
    assert_eq!(run.calls, []);
    assert!(call::<Value>("echo", (shapes(None), 1_u128)).is_ok());
}

#[test]
fn a_mock_is_gone_after_its_run_even_if_that_panicked() {
    let mock = || Mock::new().tool("crm.user", |_: Value| -> Result<(), _> { panic!("bad mock") });
    assert!(std::panic::catch_unwind(|| mock().run(|| main(7))).is_err());
    assert_eq!(call::<Value>("crm.user", ()).unwrap_err().kind, ToolErrorKind::UnknownTool);
}

#[test]
fn started_calls_come_in_the_order_of_their_latencies_and_can_time_out() {
    use strategy_sdk::{cancel, start, wait, wait_timeout};
    let seconds = Duration::from_secs;
    let mock =
        failing_with(ToolError::new(ToolErrorKind::Failed, "no")).latency("crm.user", seconds(3));
    let mock = mock.tool("slow", |n: u8| Ok(n)).latency("slow", seconds(60));
    let run = mock.run(|| {
        let [slow, user, echo] = ["slow", "crm.user", "echo"].map(|tool| start(tool, 7).unwrap());
        assert_eq!(wait::<u8>(), Some((echo, Ok(7))));
        assert_eq!(wait_timeout::<u8>(seconds(1)), None);
        sleep(seconds(2));
        let (call, reply) = wait_timeout::<u8>(Duration::ZERO).unwrap();
        assert_eq!((call, reply.unwrap_err().to_string()), (user, "crm.user: no (failed)".into()));
        cancel(slow);
        cancel(echo);
        assert_eq!(start("echo", f64::NAN).unwrap_err().kind, ToolErrorKind::InvalidArgs);
        wait::<u8>()
    });
    assert_eq!((run.output, &run.cancelled[..]), (None, &run.calls[..1]));
}
