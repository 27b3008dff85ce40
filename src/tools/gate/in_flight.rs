//! The futures of the calls that are out with their tools.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;

use super::send::Finished;
use crate::base::outcome::Stop;
use crate::base::sync::lock;

/// One call on its way. It gives `None` if it was cancelled.
pub(super) type Delivery = BoxFuture<'static, Option<Finished>>;
pub(super) type JournalSync = BoxFuture<'static, Result<(), Stop>>;

/// Shared by the gate and the guest's driver, which polls it while the guest computes. Both are on
/// the run's one task, so the lock is never contended.
#[derive(Clone, Default)]
pub(crate) struct InFlight(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Calls whose intents are on their way to the disk: one sync under way, and the one after it.
    unsynced: VecDeque<SyncGroup>,
    out: FuturesUnordered<Delivery>,
    finished: VecDeque<Finished>,
    failed_sync: Option<Stop>,
}

struct SyncGroup {
    sync: JournalSync,
    /// A sync that has begun may not cover a later line.
    has_begun: bool,
    calls: Vec<Delivery>,
}

impl InFlight {
    /// Adds a call that needs no sync. It still waits behind one that does, to keep them in order.
    pub(super) fn push(&self, call: Delivery) {
        let state = &mut *lock(&self.0);
        match state.unsynced.back_mut() {
            Some(group) => group.calls.push(call),
            None => state.out.push(call),
        }
    }

    /// Adds a call to be sent after a sync, which it shares with any others that come in time.
    pub(super) fn push_after_sync(&self, call: Delivery, sync: impl FnOnce() -> JournalSync) {
        let unsynced = &mut lock(&self.0).unsynced;
        match unsynced.back_mut().filter(|group| !group.has_begun) {
            Some(group) => group.calls.push(call),
            None => {
                unsynced.push_back(SyncGroup { sync: sync(), has_begun: false, calls: vec![call] })
            }
        }
    }

    /// Moves every call along. It is ready when none is out.
    pub fn poll(&self, context: &mut Context<'_>) -> Poll<()> {
        let state = &mut *lock(&self.0);
        while let Some(group) = state.unsynced.front_mut() {
            group.has_begun = true;
            match group.sync.as_mut().poll(context) {
                Poll::Pending => break,
                Poll::Ready(Ok(())) => {
                    state.out.extend(group.calls.drain(..));
                    state.unsynced.pop_front();
                }
                Poll::Ready(Err(stop)) => {
                    state.failed_sync = Some(stop);
                    state.unsynced.clear();
                }
            }
        }
        while let Poll::Ready(Some(finished)) = state.out.poll_next_unpin(context) {
            state.finished.extend(finished);
        }
        if state.unsynced.is_empty() && state.out.is_empty() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    /// The next of the calls that a poll found finished.
    pub(super) fn pop_finished(&self) -> Result<Option<Finished>, Stop> {
        let state = &mut *lock(&self.0);
        state.failed_sync.take().map_or_else(|| Ok(state.finished.pop_front()), Err)
    }
}

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    use super::*;

    #[test]
    fn a_write_waits_for_a_sync_that_began_after_it_and_later_writes_share_the_next() {
        let (calls, sent) = (InFlight::default(), Arc::new(Mutex::new(Vec::new())));
        let call = |number: u8| {
            let sent = Arc::clone(&sent);
            async move { lock(&sent).push(number) }.map(|()| None).boxed()
        };
        let mut syncs = VecDeque::new();
        let mut write = |number| {
            calls.push_after_sync(call(number), || {
                let (done, sync) = oneshot::channel();
                syncs.push_back(done);
                sync.map(Result::unwrap).boxed()
            });
        };
        let sent_so_far = || {
            let _ = calls.poll(&mut Context::from_waker(Waker::noop()));
            lock(&sent).clone()
        };
        calls.push(call(1));
        write(2);
        write(3);
        assert_eq!(sent_so_far(), [1]);
        write(4);
        calls.push(call(5));
        write(6);
        assert_eq!((sent_so_far(), syncs.len()), (vec![1], 2));
        syncs.pop_front().unwrap().send(Ok(())).unwrap();
        assert_eq!(sent_so_far(), [1, 2, 3]);
        syncs.pop_front().unwrap().send(Err(Stop::host_error("the disk is full"))).unwrap();
        assert_eq!(sent_so_far(), [1, 2, 3]);
        assert!(calls.pop_finished().is_err());
    }
}
