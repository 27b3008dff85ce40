//! The command's stdout and stderr. Nothing here panics on a closed pipe.
//!
//! Stdout holds results, so it waits for its reader. Stderr is written while runs go on, so a
//! thread of its own writes it, and a reader that stalls holds up neither a deadline nor the exit.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use rustix::io::Errno;
use serde::Serialize;

use super::layout;
use crate::base::sync::lock;
use crate::{Error, Result};

/// How long stderr may take nothing before we stop waiting for it.
const PATIENCE: Duration = Duration::from_secs(2);

static WRITING_STDOUT: AtomicBool = AtomicBool::new(false);
static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { bytes: 0, stalled: false });
static PROGRESS: Condvar = Condvar::new();

/// What stderr has yet to take.
struct Backlog {
    bytes: usize,
    stalled: bool,
}

/// Stdout, unbuffered, for results that are streamed. Pass its errors to [`written`].
pub(crate) struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        WRITING_STDOUT.store(true, Ordering::Relaxed);
        // On a shared terminal, what was said on stderr comes first.
        flush();
        let written = write_some(io::stdout(), bytes);
        WRITING_STDOUT.store(false, Ordering::Relaxed);
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes `text` to stdout as it stands.
pub(crate) fn out(text: impl AsRef<str>) -> Result<()> {
    written(Stdout.write_all(text.as_ref().as_bytes()))
}

/// Writes inert JSON to stdout: indented on a terminal, and otherwise as one line.
pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    out(layout::json(value, io::stdout().is_terminal()) + "\n")
}

/// Refuses to print more than one of the reports that are `wanted` there.
pub(crate) fn one_on_stdout(wanted: impl IntoIterator<Item = bool>) -> Result<()> {
    match wanted.into_iter().filter(|&wanted| wanted).count() {
        0 | 1 => Ok(()),
        _ => Err(Error::invalid("only one report can go to stdout")
            .with_help("leave the others out, or name a file for them")),
    }
}

/// What a write to stdout means for the command. A reader that has left, as `head` does, is no fault.
pub(crate) fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::host(format!("cannot write to stdout: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Queues `text` for stderr as it stands. It never blocks.
pub(crate) fn err(text: impl Into<String>) {
    static QUEUE: LazyLock<Sender<String>> = LazyLock::new(|| {
        let (queue, texts) = channel::<String>();
        let write = move || texts.iter().for_each(|text| write_stderr(text.as_bytes()));
        let _ = std::thread::Builder::new().name("stderr".into()).spawn(write);
        queue
    });
    let text = text.into();
    lock(&BACKLOG).bytes += text.len();
    if let Err(no_thread) = QUEUE.send(text) {
        write_stderr(no_thread.0.as_bytes());
    }
}

/// Waits until stderr has taken what was queued, or has stalled.
pub(crate) fn flush() {
    let mut backlog = lock(&BACKLOG);
    while backlog.bytes > 0 && !backlog.stalled {
        let before = backlog.bytes;
        let waited = PROGRESS.wait_timeout_while(backlog, PATIENCE, |now| now.bytes == before);
        let timeout;
        (backlog, timeout) = waited.unwrap_or_else(PoisonError::into_inner);
        // Under `2>&1 | less`, the reader of the results is the one who pauses.
        backlog.stalled = timeout.timed_out() && !streams_are_one();
    }
}

/// Whether the command is waiting for a reader of its stdout.
pub(crate) fn is_writing() -> bool {
    WRITING_STDOUT.load(Ordering::Relaxed)
}

/// How many columns stderr has, if it is a terminal.
pub(crate) fn columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok()?;
    Some(usize::from(size.ws_col)).filter(|&columns| columns > 0)
}

/// Whether stdout and stderr lead to the same place.
pub(crate) fn streams_are_one() -> bool {
    match (rustix::fs::fstat(io::stdout()), rustix::fs::fstat(io::stderr())) {
        (Ok(out), Ok(err)) => (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino),
        _ => false,
    }
}

fn write_stderr(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        // In small pieces, so that a slow reader can be told from one that has stalled.
        let piece = &bytes[..bytes.len().min(4096)];
        let taken = write_some(io::stderr(), piece).ok().filter(|&taken| taken > 0);
        let done = taken.unwrap_or(bytes.len());
        bytes = &bytes[done..];
        let mut backlog = lock(&BACKLOG);
        *backlog = Backlog { bytes: backlog.bytes - done, stalled: false };
        PROGRESS.notify_all();
    }
}

fn write_some(stream: impl AsFd, bytes: &[u8]) -> io::Result<usize> {
    loop {
        match rustix::io::write(&stream, bytes) {
            Err(Errno::INTR) => {}
            // Node and others hand their children pipes that do not block.
            Err(Errno::AGAIN) => std::thread::sleep(Duration::from_millis(1)),
            written => return Ok(written?),
        }
    }
}
