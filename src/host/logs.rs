//! The guest's standard streams.

use super::Host;
use crate::Progress;
use crate::files::Errno;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standard {
    Input,
    Log(Stream),
}

impl Standard {
    const ALL: [Self; 3] = [Self::Input, Self::Log(Stream::Stdout), Self::Log(Stream::Stderr)];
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
    /// The standard stream that a descriptor is, if it is one.
    pub fn standard(&self, fd: u32) -> Option<Standard> {
        self.standard.iter().position(|&held| held == Some(fd)).map(|index| Standard::ALL[index])
    }

    /// Fails unless `fd` is a standard stream, a file or a directory.
    pub fn check_open(&mut self, fd: u32) -> Result<(), Errno> {
        if self.standard(fd).is_none() {
            self.files.table()?.get(fd)?;
        }
        Ok(())
    }

    pub fn close(&mut self, fd: u32) -> Result<(), Errno> {
        if self.standard(fd).is_none() {
            return self.files.table()?.close(fd);
        }
        self.move_standard(fd, None);
        Ok(())
    }

    /// Gives what is open as `from` the number `to`, and closes what had that.
    pub fn renumber(&mut self, from: u32, to: u32) -> Result<(), Errno> {
        self.check_open(from)?;
        if from == to {
            return Ok(());
        }
        self.close(to)?;
        if self.standard(from).is_none() {
            return self.files.table()?.renumber(from, to);
        }
        self.move_standard(from, Some(to));
        Ok(())
    }

    fn move_standard(&mut self, from: u32, to: Option<u32>) {
        self.standard = self.standard.map(|held| if held == Some(from) { to } else { held });
        if let Ok(table) = self.files.table() {
            table.streams = self.standard;
        }
    }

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
