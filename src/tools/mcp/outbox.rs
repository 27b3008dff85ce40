//! Writing to a server's input without ever waiting for it, and in order, so that a cancellation
//! cannot overtake its call. It also knows how far the server has read.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::mpsc;

use super::inbox::{RawReply, ReplyAddress};

/// Bytes that may wait for a server that does not read its input.
const MAX_BACKLOG: usize = 256 << 20;
/// How long a server that works on no awaited call may leave its input unread.
const STALL: Duration = Duration::from_secs(5);

/// What a line is, as far as that tells whether a server is stuck.
pub(super) enum LineKind {
    Call(ReplyAddress),
    Cancellation,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InputState {
    /// It reads, or has nothing to read, or is busy with a call that someone still waits for.
    Reading,
    /// It has stopped reading, which has cost no call yet.
    Stalled,
    /// It has stopped reading, a call has given up on it, and a call lies unread.
    Stuck,
}

/// Dropping it closes the server's input, once the backlog is written.
pub(super) struct Outbox {
    /// A second handle on the pipe, which tokio has made non-blocking. With no backlog a line goes
    /// straight there, and spares the call a hop through another task.
    pipe: Option<File>,
    queue: mpsc::UnboundedSender<Vec<u8>>,
    backlog: Arc<AtomicUsize>,
    /// The bytes of all lines so far. The offsets below count in these.
    sent: u64,
    /// Where the JSON of each call ends, until it has been read and is no longer awaited.
    calls: Vec<(u64, ReplyAddress)>,
    last_cancellation: u64,
    /// How far the server had read when it was last seen to be `Reading`, and when that was.
    progress: (u64, Instant),
}

impl Outbox {
    pub(super) fn new(stdin: ChildStdin) -> Self {
        let pipe = stdin.as_fd().try_clone_to_owned().ok().map(File::from);
        let (queue, queued) = mpsc::unbounded_channel();
        let backlog = Arc::new(AtomicUsize::new(0));
        tokio::spawn(write_backlog(stdin, queued, Arc::clone(&backlog)));
        let progress = (0, Instant::now());
        Self { pipe, queue, backlog, sent: 0, calls: Vec::new(), last_cancellation: 0, progress }
    }

    /// An error means that the server cannot have read the whole line.
    pub(super) fn send(&mut self, mut line: Vec<u8>, kind: LineKind) -> io::Result<()> {
        let backlog = self.backlog.load(Ordering::Acquire);
        if backlog > MAX_BACKLOG {
            return Err(io::Error::other("it has stopped reading its input"));
        }
        self.sent += line.len() as u64;
        match kind {
            LineKind::Call(address) => self.calls.push((self.sent - 1, address)),
            LineKind::Cancellation => self.last_cancellation = self.sent,
            LineKind::Other => {}
        }
        if let (0, Some(pipe)) = (backlog, &mut self.pipe) {
            // Whatever goes wrong here is met again by the task.
            line.drain(..pipe.write(&line).unwrap_or(0));
        }
        if line.is_empty() {
            return Ok(());
        }
        self.backlog.fetch_add(line.len(), Ordering::Relaxed);
        self.queue.send(line).map_err(|_| io::Error::other("it has closed its input"))
    }

    /// Looks at how far the server has read. It must be asked every second or so.
    pub(super) fn input_state(&mut self) -> InputState {
        let read = self.bytes_read();
        self.calls.retain(|(end, address)| *end > read || address.is_awaited());
        let is_working = self.calls.iter().any(|(end, _)| *end <= read);
        if read == self.sent || read != self.progress.0 || is_working {
            self.progress = (read, Instant::now());
        }
        if self.progress.1.elapsed() < STALL {
            InputState::Reading
        } else if self.last_cancellation > read && !self.calls.is_empty() {
            InputState::Stuck
        } else {
            InputState::Stalled
        }
    }

    /// Tells each call that the server has not read. Only once it is dead is that for good.
    pub(super) fn return_unread_calls(&self) {
        let read = self.bytes_read();
        for (_, address) in self.calls.iter().filter(|(end, _)| *end > read) {
            address.deliver(RawReply::NeverRead);
        }
    }

    /// Where the system cannot tell what a pipe holds, that counts as read.
    fn bytes_read(&self) -> u64 {
        let in_pipe = self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok());
        let unread = self.backlog.load(Ordering::Acquire) as u64 + in_pipe.unwrap_or(0);
        self.sent.saturating_sub(unread)
    }
}

async fn write_backlog(
    mut stdin: ChildStdin,
    mut queued: mpsc::UnboundedReceiver<Vec<u8>>,
    backlog: Arc<AtomicUsize>,
) {
    while let Some(line) = queued.recv().await {
        let mut rest = &line[..];
        while !rest.is_empty() {
            let Ok(written @ 1..) = stdin.write(rest).await else { return };
            backlog.fetch_sub(written, Ordering::Release);
            rest = &rest[written..];
        }
    }
}
