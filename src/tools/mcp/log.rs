//! The end of what a server wrote outside the protocol, to explain a failure with.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;

use crate::base::sync::lock;
use crate::base::text::clip;
use crate::tools::secrets::Secrets;

#[derive(Clone, Default)]
pub(super) struct OutputTail(Arc<Mutex<VecDeque<u8>>>);

impl OutputTail {
    const KEPT: usize = 32 * 1024;
    const SHOWN: usize = 1000;

    /// Keeps reading, since a server blocks once the pipe is full.
    pub(super) async fn drain(self, mut stderr: ChildStderr) {
        let mut chunk = vec![0; Self::KEPT];
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            self.append(&chunk[..length]);
        }
    }

    pub(super) fn append(&self, bytes: &[u8]) {
        let mut kept = lock(&self.0);
        kept.extend(&bytes[bytes.len().saturating_sub(Self::KEPT)..]);
        let excess = kept.len().saturating_sub(Self::KEPT);
        kept.drain(..excess);
    }

    /// The last few lines, without secrets. They go before the text is cut, as half a secret
    /// would not be recognised. The line that names the cause comes first too, since those who
    /// show an error in little room keep its start.
    pub(super) fn tail(&self, secrets: &Secrets) -> String {
        let mut kept = lock(&self.0);
        let may_start_midway = if kept.len() == Self::KEPT { secrets.longest() } else { 0 };
        let mut text = String::from_utf8_lossy(kept.make_contiguous()).into_owned();
        secrets.redactor().text(&mut text);
        let start = text.len().saturating_sub(Self::SHOWN).max(may_start_midway);
        let tail = text[text.ceil_char_boundary(start)..].trim();
        match cause_in(&text[text.ceil_char_boundary(may_start_midway)..]) {
            Some(cause) if !tail.starts_with(cause) => format!("{}, in:\n{tail}", clip(cause, 400)),
            _ => tail.to_owned(),
        }
    }
}

/// The last line that reads as an error. Stack frames are indented, and Node ends with its version.
fn cause_in(output: &str) -> Option<&str> {
    let lines = output.lines().filter(|line| line.starts_with(|c: char| !c.is_whitespace()));
    let mut lines = lines.filter(|line| !line.starts_with("Node.js v"));
    let last = lines.clone().next_back();
    let is_error = |line: &&str| {
        ["Error: ", "Error [", "Exception: ", "panic: ", "error: "]
            .iter()
            .any(|it| line.contains(it))
    };
    lines.rfind(is_error).or(last).map(str::trim_end)
}
