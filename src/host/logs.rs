//! The guest's stdout and stderr.

use super::Host;
use crate::Progress;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Default)]
pub(super) struct Log {
    bytes: Vec<u8>,
    pub truncated: bool,
}

impl Log {
    pub fn text(&self) -> String {
        // A character that the cap cut in two is dropped, not shown as damage.
        let cut = self.bytes.utf8_chunks().last().filter(|_| self.truncated);
        let whole = self.bytes.len() - cut.map_or(0, |chunk| chunk.invalid().len());
        String::from_utf8_lossy(&self.bytes[..whole]).into_owned()
    }
}

impl Host {
    /// Keeps what fits under `max_log`. The guest is not told, so that the cap cannot steer it.
    pub fn log(&mut self, stream: Stream, bytes: &[u8]) {
        let cap = self.limits().max_log.ceiling().unwrap_or(u64::MAX);
        let log = if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr };
        let room = cap - log.bytes.len() as u64;
        let kept = &bytes[..room.min(bytes.len() as u64) as usize];
        log.bytes.extend_from_slice(kept);
        log.truncated |= kept.len() < bytes.len();
        if let Some(watcher) = self.gate.watcher.as_ref().filter(|_| !kept.is_empty()) {
            watcher(match stream {
                Stream::Stdout => Progress::Stdout(kept),
                Stream::Stderr => Progress::Stderr(kept),
            });
        }
    }
}
