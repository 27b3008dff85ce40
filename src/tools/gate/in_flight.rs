//! The calls of one message that are out with their tools.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

pub(super) enum InFlight<'a, F> {
    /// The commonest message. A set of futures would cost it an allocation, and a spare turn of the
    /// scheduler whenever its tool has to wait.
    Single(Pin<&'a mut Option<F>>),
    Batch(FuturesUnordered<F>),
}

impl<'a, F: Future> InFlight<'a, F> {
    /// Room for this many calls. If there is only one, it takes `slot`.
    pub fn new(calls: usize, slot: Pin<&'a mut Option<F>>) -> Self {
        if calls <= 1 { Self::Single(slot) } else { Self::Batch(FuturesUnordered::new()) }
    }

    pub fn push(&mut self, call: F) {
        match self {
            Self::Single(slot) => slot.set(Some(call)),
            Self::Batch(calls) => calls.push(call),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Single(slot) => usize::from(slot.is_some()),
            Self::Batch(calls) => calls.len(),
        }
    }

    /// The next call to land, or `None` if none is out.
    pub fn next(&mut self) -> impl Future<Output = Option<F::Output>> {
        poll_fn(|context| self.poll_next(context))
    }

    /// A call that has landed already. Whoever gets `None` must go on to await [`next`](Self::next).
    pub fn next_if_ready(&mut self) -> Option<F::Output> {
        match self.poll_next(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(finished) => finished,
            Poll::Pending => None,
        }
    }

    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<F::Output>> {
        match self {
            Self::Single(slot) => {
                let Some(call) = slot.as_mut().as_pin_mut() else { return Poll::Ready(None) };
                let finished = ready!(call.poll(context));
                slot.set(None);
                Poll::Ready(Some(finished))
            }
            Self::Batch(calls) => calls.poll_next_unpin(context),
        }
    }
}
