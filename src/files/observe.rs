//! The operations that change nothing: opening to read, reading, inspecting and listing.

use std::collections::VecDeque;
use std::os::unix::fs::FileExt;

use cap_std::fs::{Metadata, MetadataExt, OpenOptions};

use super::errno::{Errno, FileResult, Rule};
use super::op::{Action, DirEntry, FileOp, FileReply, Kind, OpenFlags, Page, Stat};
use super::root::{Identity, Root, kind_of, or_dot};
use super::{Data, Files, join};

/// Roughly the size of one page of a listing in the journal.
const PAGE_BYTES: usize = 64 << 10;
/// Roughly what an entry takes there beside its name.
const ENTRY_BYTES: usize = 24;

/// The rest of the last listing that outgrew a page, so that its directory is read only once.
#[derive(Debug)]
pub(super) struct Unlisted {
    dir: Identity,
    after: String,
    entries: VecDeque<DirEntry>,
}

impl Files {
    pub(super) fn observe(&mut self, op: &FileOp) -> FileResult<FileReply> {
        match &op.action {
            Action::Open(flags) => self.open_to_read(op, *flags),
            Action::Read { offset, len } => {
                let mut data = vec![0; *len as usize];
                let len = self.handle(op.fd)?.read_at(&mut data, *offset)?;
                data.truncate(len);
                Ok(FileReply::Data(Data(data)))
            }
            Action::Stat { .. } if self.is_on_open_file(op) => {
                Ok(stat(&Metadata::from_file(&*self.handle(op.fd)?)?))
            }
            Action::Stat { follow } => Ok(stat(self.find(op, *follow)?.1.existing()?)),
            Action::List { after } => self.list(op, after.as_deref()),
            Action::ReadLink => {
                let (root, found) = self.find(op, false)?;
                match root.target(&found.path)? {
                    // It would tell the guest how the host's directories are laid out.
                    target if target.starts_with('/') => Err(Rule::OutsideGrant.into()),
                    target => Ok(FileReply::Target(target)),
                }
            }
            Action::Sync if self.is_on_open_file(op) => {
                self.handle(op.fd)?.sync_all()?;
                Ok(FileReply::Done)
            }
            Action::Sync => {
                let (root, found) = self.find(op, true)?;
                root.dir.open(join(&found.path, "."))?.sync_all()?;
                Ok(FileReply::Done)
            }
            _ => Err(Errno::Inval.into()),
        }
    }

    fn open_to_read(&mut self, op: &FileOp, flags: OpenFlags) -> FileResult<FileReply> {
        let (root, found) = self.find(op, !flags.nofollow)?;
        let kind = found.accessible_kind()?;
        match kind {
            Kind::Dir => {}
            Kind::Symlink => return Err(Errno::Loop.into()),
            _ if flags.directory => return Err(Errno::Notdir.into()),
            _ => self.just_opened = Some(root.open(&found.path, OpenOptions::new().read(true))?),
        }
        Ok(FileReply::Opened { kind, at: found.path })
    }

    /// Pages follow each other by name, not by position, so removing entries while listing them
    /// skips none, even across a resume.
    fn list(&mut self, op: &FileOp, after: Option<&str>) -> FileResult<FileReply> {
        let (_, found) = self.find(op, true)?;
        let meta = found.existing()?;
        let dir = (meta.dev(), meta.ino());
        let mut page = Page::default();
        if after.is_none() {
            page.entries.extend([".", ".."].map(|name| DirEntry(name.into(), Kind::Dir, dir.1)));
        }
        let kept = self.unlisted.take_if(|kept| kept.dir == dir && Some(&*kept.after) == after);
        let mut entries = match kept {
            Some(kept) => kept.entries,
            None => read_sorted(self.root(op.fd)?, &found.path, after, &mut page.skipped)?,
        };
        let mut bytes = 0;
        while let Some(entry) = entries.pop_front() {
            bytes += entry.0.len() + ENTRY_BYTES;
            page.more = bytes >= PAGE_BYTES && !entries.is_empty();
            if page.more {
                self.unlisted = Some(Unlisted { dir, after: entry.0.clone(), entries });
                page.entries.push(entry);
                break;
            }
            page.entries.push(entry);
        }
        Ok(FileReply::Listed(page))
    }
}

fn read_sorted(
    root: &Root,
    path: &str,
    after: Option<&str>,
    skipped: &mut u64,
) -> FileResult<VecDeque<DirEntry>> {
    let mut entries = Vec::new();
    for entry in root.dir.read_dir(or_dot(path))? {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else {
            *skipped += 1;
            continue;
        };
        if Some(name.as_str()) <= after {
            continue;
        }
        let meta = match entry.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            meta => meta?,
        };
        if !root.hides(&join(path, &name), &meta) {
            entries.push(DirEntry(name, kind_of(meta.file_type()), meta.ino()));
        }
    }
    entries.sort_unstable();
    Ok(entries.into())
}

fn stat(meta: &Metadata) -> FileReply {
    // WASI has no times before 1970.
    let unix_ns = |seconds: i64, nanos: i64| {
        let time = i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
        u64::try_from(time.max(0)).unwrap_or(u64::MAX)
    };
    FileReply::Stat(Stat {
        kind: kind_of(meta.file_type()),
        size: meta.len(),
        device: meta.dev(),
        inode: meta.ino(),
        links: meta.nlink(),
        accessed: unix_ns(meta.atime(), meta.atime_nsec()),
        modified: unix_ns(meta.mtime(), meta.mtime_nsec()),
        changed: unix_ns(meta.ctime(), meta.ctime_nsec()),
    })
}
