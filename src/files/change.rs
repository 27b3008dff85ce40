//! The second half of a change: making it, once its intent is on record.

use std::fs::FileTimes;
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::OpenOptions;

use super::Files;
use super::errno::{Errno, FileResult};
use super::op::{Action, FileOp, FileReply, Intent, Kind, Time};
use super::root::or_dot;

impl Files {
    pub(super) fn change(&mut self, op: &FileOp, intent: &Intent) -> FileResult<FileReply> {
        if self.is_on_open_file(op) {
            return self.change_open_file(op, intent);
        }
        let root = self.root(op.fd)?;
        let (dir, at) = (&root.dir, or_dot(&intent.at));
        match &op.action {
            Action::Open(flags) => {
                let mut options = OpenOptions::new();
                options.read(flags.reads()).write(true).create(flags.create);
                // Only a file that an interrupted attempt has made may be there already.
                options.create_new(flags.create && flags.exclusive && !self.is_finishing);
                let file = root.open(at, &mut options)?;
                if flags.truncate {
                    file.set_len(0)?;
                }
                self.just_opened = Some(file);
                return Ok(FileReply::Opened { kind: Kind::File, at: intent.at.clone() });
            }
            Action::SetTimes { accessed, modified, .. } => {
                let spec = |time| match time {
                    Time::Now => Some(SystemTimeSpec::SymbolicNow),
                    _ => instant(time).map(|time| cap_std::time::SystemTime::from_std(time).into()),
                };
                dir.set_symlink_times(at, spec(*accessed), spec(*modified))?;
            }
            Action::CreateDir => dir.create_dir(at)?,
            Action::RemoveDir => dir.remove_dir(at)?,
            Action::Remove => dir.remove_file(at)?,
            Action::Symlink { target } => dir.symlink(target, at)?,
            Action::Rename { to_fd, .. } => dir.rename(at, &self.root(*to_fd)?.dir, &intent.to)?,
            Action::Link { to_fd, .. } => dir.hard_link(at, &self.root(*to_fd)?.dir, &intent.to)?,
            _ => return Err(Errno::Inval.into()),
        }
        Ok(FileReply::Done)
    }

    fn change_open_file(&mut self, op: &FileOp, intent: &Intent) -> FileResult<FileReply> {
        let file = self.handle(op.fd)?;
        self.table.get_mut(op.fd)?.approved = true;
        match (&op.action, intent.offset) {
            (Action::Write { data, .. }, Some(offset)) => {
                let len = file.write_at(&data.0, offset)?;
                return Ok(FileReply::Wrote { offset, len: len as u32 });
            }
            (Action::Allocate { size }, _) if *size <= file.metadata()?.len() => {}
            (Action::Resize { size } | Action::Allocate { size }, _) => file.set_len(*size)?,
            (Action::SetTimes { accessed, modified, .. }, _) => {
                let times = FileTimes::new();
                let times = instant(*accessed).map_or(times, |time| times.set_accessed(time));
                let times = instant(*modified).map_or(times, |time| times.set_modified(time));
                file.set_times(times)?;
            }
            _ => return Err(Errno::Inval.into()),
        }
        Ok(FileReply::Done)
    }
}

fn instant(time: Time) -> Option<SystemTime> {
    match time {
        Time::Keep => None,
        Time::Now => Some(SystemTime::now()),
        Time::UnixNs(nanos) => SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(nanos)),
    }
}
