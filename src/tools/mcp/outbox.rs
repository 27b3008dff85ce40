//! Writing to a server's input without ever waiting for it, and in order, so that a cancellation
//! cannot overtake its call.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::mpsc;

/// Bytes that may wait for a server that does not read its input.
const MAX_BACKLOG: usize = 256 << 20;

/// Dropping it closes the server's input, once the backlog is written.
pub(super) struct Outbox {
    /// A second handle on the pipe, which tokio has made non-blocking. With no backlog a line goes
    /// straight there, and spares the call a hop through another task.
    pipe: Option<File>,
    queue: mpsc::UnboundedSender<Vec<u8>>,
    backlog: Arc<AtomicUsize>,
}

impl Outbox {
    pub(super) fn new(stdin: ChildStdin) -> Self {
        let pipe = stdin.as_fd().try_clone_to_owned().ok().map(File::from);
        let (queue, queued) = mpsc::unbounded_channel();
        let backlog = Arc::new(AtomicUsize::new(0));
        tokio::spawn(write_backlog(stdin, queued, Arc::clone(&backlog)));
        Self { pipe, queue, backlog }
    }

    /// An error means that the server cannot have read the whole line.
    pub(super) fn send(&mut self, mut line: Vec<u8>) -> io::Result<()> {
        let backlog = self.backlog.load(Ordering::Acquire);
        if backlog > MAX_BACKLOG {
            return Err(io::Error::other("it has stopped reading its input"));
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
}

async fn write_backlog(
    mut stdin: ChildStdin,
    mut queued: mpsc::UnboundedReceiver<Vec<u8>>,
    backlog: Arc<AtomicUsize>,
) {
    while let Some(line) = queued.recv().await
        && stdin.write_all(&line).await.is_ok()
    {
        backlog.fetch_sub(line.len(), Ordering::Release);
    }
}
