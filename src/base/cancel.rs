//! Stopping runs from outside.

use tokio_util::sync::CancellationToken;

/// Cancels the runs that were given it, and those given a [`child`](Self::child) of it.
///
/// Dropping a run's future stops it just as surely; a token also gets you its report.
#[derive(Clone, Debug, Default)]
pub struct Cancel(CancellationToken);

impl Cancel {
    /// A token that has not fired.
    pub fn new() -> Self {
        Self::default()
    }

    /// A token that fires with this one, and can also fire alone.
    pub fn child(&self) -> Self {
        Self(self.0.child_token())
    }

    /// Fires the token.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether it has fired.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until it fires.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }
}
