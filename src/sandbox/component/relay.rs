//! How streams and timers reach the host.
//!
//! They live in wasmtime-wasi's table, where they cannot borrow the [`Host`], so they leave requests
//! here. The call that made a request serves it before it returns. No work is ever under way between
//! two calls, and so what a poll finds ready depends on the record alone.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use futures_util::FutureExt;
use tokio_util::bytes::Bytes;

use super::descriptors;
use crate::base::outcome::Stop;
use crate::base::sync::lock;
use crate::files::Errno;
use crate::host::{Host, Stream};
use crate::sandbox::wasi::{Wasi, WasiError};

#[derive(Clone, Default)]
pub(super) struct Relay(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    requests: VecDeque<Request>,
    /// What timers take the monotonic clock to be. It moves only by recorded steps.
    now_ns: u64,
    /// The last deadline of any timer so far.
    last_deadline_ns: u64,
    /// The first deadline that the call in hand waits for.
    awaited_ns: Option<u64>,
}

pub(super) enum Request {
    Log(Stream, Bytes),
    Read {
        fd: u32,
        offset: u64,
        length: u64,
        answer: Answer<Vec<u8>>,
    },
    /// With no offset, an append.
    Write {
        fd: u32,
        offset: Option<u64>,
        data: Bytes,
        answer: Answer<()>,
    },
    Close(u32),
}

/// The place for a request's answer. It wakes nobody: [`Relay::serve`] polls again when it is filled.
#[derive(Clone)]
pub(super) struct Answer<T>(Arc<Mutex<Option<Result<T, Errno>>>>);

impl<T> Answer<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn take(&self) -> Option<Result<T, Errno>> {
        lock(&self.0).take()
    }

    pub async fn wait(&self) {
        poll_fn(|_| ready_if(lock(&self.0).is_some())).await;
    }

    fn fill(&self, result: Wasi<T>) -> Result<(), Stop> {
        *lock(&self.0) = Some(match result {
            Ok(value) => Ok(value),
            Err(WasiError::Errno(errno)) => Err(errno),
            Err(WasiError::Stop(stop)) => return Err(stop),
        });
        Ok(())
    }
}

impl Relay {
    pub fn send(&self, request: Request) {
        lock(&self.0).requests.push_back(request);
    }

    /// Runs one of wasmtime-wasi's calls to its end, with all that it asks of the host.
    pub async fn serve<T>(
        &self,
        host: &mut Host,
        call: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        let mut call = pin!(call);
        loop {
            let ended = call.as_mut().now_or_never();
            let answered = self.answer_requests(host).await?;
            let awaited_ns = lock(&self.0).awaited_ns.take();
            match (ended, awaited_ns) {
                (Some(value), _) => return Ok(value),
                (None, _) if answered => {}
                (None, Some(deadline_ns)) => {
                    let now_ns = lock(&self.0).now_ns;
                    host.sleep(deadline_ns - now_ns).await?;
                    lock(&self.0).now_ns = deadline_ns;
                }
                (None, None) => return Err(Stop::host_error("a stream waits for nothing")),
            }
        }
    }

    /// Says whether there were any.
    pub async fn answer_requests(&self, host: &mut Host) -> Result<bool, Stop> {
        let requests = std::mem::take(&mut lock(&self.0).requests);
        let any = !requests.is_empty();
        for request in requests {
            match request {
                Request::Log(stream, bytes) => host.log(stream, &bytes),
                Request::Read { fd, offset, length, answer } => {
                    answer.fill(descriptors::read_some(host, fd, offset, length).await)?;
                }
                Request::Write { fd, offset, data, answer } => {
                    answer.fill(descriptors::write_all(host, fd, offset, &data).await)?;
                }
                Request::Close(fd) => {
                    let closed = host.files.table().and_then(|table| table.close(fd));
                    closed.map_err(|_| Stop::host_error("a file was closed twice"))?;
                }
            }
        }
        Ok(any)
    }

    /// Reads the monotonic clock.
    pub fn now_ns(&self, host: &mut Host) -> Result<u64, Stop> {
        let now_ns = host.read_clocks()?.at_us.saturating_mul(1000);
        let mut shared = lock(&self.0);
        shared.now_ns = shared.now_ns.max(now_ns);
        Ok(now_ns)
    }

    pub fn add_deadline(&self, deadline_ns: u64) {
        let mut shared = lock(&self.0);
        shared.last_deadline_ns = shared.last_deadline_ns.max(deadline_ns);
    }

    /// Reads the clock if a timer may have come due, so that a poll of streams alone records nothing.
    pub fn update_timers(&self, host: &mut Host) -> Result<(), Stop> {
        let Shared { now_ns, last_deadline_ns, .. } = *lock(&self.0);
        if last_deadline_ns > now_ns {
            self.now_ns(host)?;
        }
        Ok(())
    }

    pub async fn wait_until(&self, deadline_ns: u64) {
        poll_fn(|_| {
            let mut shared = lock(&self.0);
            let is_due = deadline_ns <= shared.now_ns;
            if !is_due {
                shared.awaited_ns = Some(shared.awaited_ns.unwrap_or(u64::MAX).min(deadline_ns));
            }
            ready_if(is_due)
        })
        .await;
    }
}

fn ready_if(is_ready: bool) -> Poll<()> {
    if is_ready { Poll::Ready(()) } else { Poll::Pending }
}
