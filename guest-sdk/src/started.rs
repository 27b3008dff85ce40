//! Calls that go on while the strategy does something else.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::call::{parse, read_reply};
use crate::{Request, ToolError, host};

thread_local! {
    /// The tool of each call that is out, for its error to name.
    static TOOLS: RefCell<BTreeMap<CallId, String>> = const { RefCell::new(BTreeMap::new()) };
}

/// A call that has been [started](start). Earlier calls sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(u64);

impl CallId {
    pub(crate) fn start(tool: &str, message: &[u8]) -> Self {
        let id = Self(host::call_start(message));
        TOOLS.with_borrow_mut(|tools| tools.insert(id, tool.into()));
        id
    }
}

/// Starts a call, and returns without its answer. [`wait`] gives that later.
///
/// The only error here is for arguments that JSON cannot hold. A refusal comes as the answer.
///
/// ```
/// use strategy_sdk::{start, wait};
///
/// let first = start("echo", 1)?;
/// start("echo", 2)?;
/// let mut sum = 0;
/// while let Some((call, reply)) = wait::<u32>() {
///     sum += reply?;
///     if call == first {
///         start("echo", 10)?; // It need not wait for the second call.
///     }
/// }
/// assert_eq!(sum, 13);
/// # Ok::<(), strategy_sdk::Error>(())
/// ```
pub fn start(tool: &str, args: impl Serialize) -> Result<CallId, ToolError> {
    Request::new(tool, args).start()
}

/// Waits for the next answer to a started call, and reads its value as a `T`. Each call is given
/// once, in the order of the answers. It returns `None` when no call is left.
pub fn wait<T: DeserializeOwned>() -> Option<(CallId, Result<T, ToolError>)> {
    next_answer(None)
}

/// As [`wait`], but returns `None` once `timeout` has passed. With no call out, it only sleeps.
pub fn wait_timeout<T: DeserializeOwned>(
    timeout: Duration,
) -> Option<(CallId, Result<T, ToolError>)> {
    next_answer(Some(timeout))
}

/// Cancels a started call, which [`wait`] then never gives. If it was sent, it may still take
/// effect. A call that has already been given or cancelled is left alone.
pub fn cancel(call: CallId) {
    TOOLS.with_borrow_mut(|tools| tools.remove(&call));
    host::call_cancel(call.0);
}

fn next_answer<T: DeserializeOwned>(
    timeout: Option<Duration>,
) -> Option<(CallId, Result<T, ToolError>)> {
    let (seq, reply) = host::call_wait(timeout)?;
    let tool = TOOLS.with_borrow_mut(|tools| tools.remove(&CallId(seq))).unwrap_or_default();
    Some((CallId(seq), read_reply(&tool, parse(&reply))))
}
