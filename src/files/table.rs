//! The guest's descriptors. Nothing here touches the disk, so a replay rebuilds the table from
//! recorded replies alone, and a resumed run carries on with it.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use super::errno::Errno;
use super::op::{Action, DirEntry, FileOp, FileReply, Intent, Kind, OpenFlags, Page};
use super::{MAX_PATH, join};

/// The first descriptor after the standard streams.
const FIRST_FD: u32 = 3;

#[derive(Debug)]
pub(crate) struct DescriptorTable {
    /// The guest path of each grant.
    pub(super) mounts: Vec<String>,
    open: BTreeMap<u32, Descriptor>,
    /// The numbers that the guest has moved its standard streams to, which no file may get.
    pub(crate) streams: [Option<u32>; 3],
}

#[derive(Debug)]
pub(crate) struct Descriptor {
    pub(crate) is_dir: bool,
    /// As it was opened. The guest can change `appends` and `nonblocking` later.
    pub(crate) flags: OpenFlags,
    pub(crate) appends: bool,
    pub(crate) nonblocking: bool,
    pub(crate) offset: u64,
    is_preopen: bool,
    pub(super) grant: usize,
    /// Where it is within its grant, kept up to date as the guest renames things.
    pub(super) path: String,
    /// `path` no longer names it.
    pub(super) removed: bool,
    /// A file's handle. A replayed descriptor has none until its first live use.
    pub(super) handle: Option<Arc<File>>,
    /// The number of the operation that opened it.
    pub(super) serial: u64,
    /// A change through it was let through by this process, not merely by a record.
    pub(super) approved: bool,
    /// The page of its listing that was read last, and the index of that page's first entry.
    page: Option<(u64, Page)>,
}

/// Where a listing stands for the entry that the guest wants next.
pub(crate) enum Cursor<'a> {
    /// That entry and those after it on its page.
    At(&'a [DirEntry]),
    /// Another page must be listed first.
    Needs {
        after: Option<String>,
    },
    End,
}

impl Descriptor {
    fn new(grant: usize, path: &str, is_dir: bool, flags: OpenFlags) -> Self {
        let mut descriptor = Self {
            is_dir,
            flags,
            appends: flags.append,
            nonblocking: false,
            offset: 0,
            is_preopen: false,
            grant,
            path: String::new(),
            removed: false,
            handle: None,
            serial: 0,
            approved: false,
            page: None,
        };
        descriptor.move_to(grant, path);
        descriptor
    }

    fn move_to(&mut self, grant: usize, path: &str) {
        if path.len() > MAX_PATH {
            self.removed = true;
        } else {
            (self.grant, self.path) = (grant, path.to_owned());
        }
    }

    /// The rest of this descriptor's path, if it is `path` or lies beneath it.
    fn beneath(&self, grant: usize, path: &str) -> Option<&str> {
        let rest = self.path.strip_prefix(path)?;
        let is_beneath = rest.is_empty() || rest.starts_with('/');
        (is_beneath && self.grant == grant && !self.removed && !self.is_preopen).then_some(rest)
    }

    /// Makes the next listing a fresh one.
    pub(crate) fn rewind(&mut self) {
        self.page = None;
    }

    pub(crate) fn cursor(&self, index: u64) -> Cursor<'_> {
        let Some((start, page)) = self.page.as_ref().filter(|(start, _)| *start <= index) else {
            return Cursor::Needs { after: None };
        };
        match usize::try_from(index - start).ok().and_then(|skip| page.entries.get(skip..)) {
            Some(entries) if !entries.is_empty() => Cursor::At(entries),
            _ if page.more => Cursor::Needs { after: page.entries.last().map(|e| e.0.clone()) },
            _ => Cursor::End,
        }
    }
}

impl DescriptorTable {
    pub(super) fn new(mounts: Vec<String>) -> Self {
        let preopen = |grant| Descriptor {
            is_preopen: true,
            ..Descriptor::new(grant, "", true, OpenFlags::default())
        };
        let open = (FIRST_FD..).zip((0..mounts.len()).map(preopen)).collect();
        Self { open, mounts, streams: [None; 3] }
    }

    pub(crate) fn get(&self, fd: u32) -> Result<&Descriptor, Errno> {
        self.open.get(&fd).ok_or(Errno::Badf)
    }

    pub(crate) fn get_mut(&mut self, fd: u32) -> Result<&mut Descriptor, Errno> {
        self.open.get_mut(&fd).ok_or(Errno::Badf)
    }

    /// A descriptor that is not a directory's.
    pub(crate) fn file(&mut self, fd: u32) -> Result<&mut Descriptor, Errno> {
        self.open.get_mut(&fd).filter(|descriptor| !descriptor.is_dir).ok_or(Errno::Badf)
    }

    /// The guest path of a grant's own descriptor.
    pub(crate) fn preopen(&self, fd: u32) -> Option<&str> {
        let descriptor = self.open.get(&fd).filter(|descriptor| descriptor.is_preopen)?;
        Some(&self.mounts[descriptor.grant])
    }

    /// The number that the next successful open will get.
    pub(crate) fn next_fd(&self) -> u32 {
        let mut next = FIRST_FD;
        while self.open.contains_key(&next) || self.streams.contains(&Some(next)) {
            next += 1;
        }
        next
    }

    /// How many descriptors the guest has opened and not closed.
    pub(crate) fn opened(&self) -> usize {
        self.open.values().filter(|descriptor| !descriptor.is_preopen).count()
    }

    /// Has each file opened again at its next use, under the rules of that time, as after a resume.
    pub(super) fn drop_handles(&mut self) {
        self.open.values_mut().for_each(|it| (it.handle, it.approved) = (None, false));
    }

    pub(crate) fn close(&mut self, fd: u32) -> Result<(), Errno> {
        self.open.remove(&fd).map(drop).ok_or(Errno::Badf)
    }

    /// Moves `from` to the number `to`, closing what was there.
    pub(crate) fn renumber(&mut self, from: u32, to: u32) -> Result<(), Errno> {
        let descriptor = self.open.remove(&from).ok_or(Errno::Badf)?;
        self.open.insert(to, descriptor);
        Ok(())
    }

    /// Makes an operation, unless the descriptors alone rule it out. Such an error follows from
    /// what is already on record, so it needs no line of its own.
    pub(crate) fn op(
        &self,
        fd: u32,
        name: Option<String>,
        action: Action,
    ) -> Result<FileOp, Errno> {
        let Descriptor { is_dir, flags, .. } = *self.get(fd)?;
        let fits = match action {
            Action::Open(_) if !is_dir => return Err(Errno::Notdir),
            _ if name.is_some() => is_dir,
            Action::List { .. } => is_dir,
            Action::Read { .. } => !is_dir && flags.reads(),
            Action::Write { .. } => !is_dir && flags.writes(),
            Action::Resize { .. } | Action::Allocate { .. } => !is_dir,
            _ => true,
        };
        if !fits {
            return Err(Errno::Badf);
        }
        let to = match action.destination() {
            Some((fd, _)) if !self.get(fd)?.is_dir => return Err(Errno::Badf),
            Some((fd, name)) => Some(self.guest_path(fd, name)?),
            None => None,
        };
        let path = self.guest_path(fd, name.as_deref().unwrap_or(""))?;
        Ok(FileOp { action, path, to, fd, name })
    }

    fn guest_path(&self, fd: u32, name: &str) -> Result<String, Errno> {
        if name.starts_with('/') {
            return Ok(name.to_owned());
        }
        let descriptor = self.get(fd)?;
        let name = if name == "." { "" } else { name };
        Ok(join(&self.in_grant_of(descriptor, &descriptor.path), name))
    }

    /// The guest path of `path`, which lies within the same grant as `descriptor`.
    pub(super) fn in_grant_of(&self, descriptor: &Descriptor, path: &str) -> String {
        join(&self.mounts[descriptor.grant], path)
    }

    /// Follows an operation that succeeded.
    pub(super) fn settle(&mut self, op: &FileOp, intent: &Intent, reply: &FileReply) {
        let Ok(&Descriptor { grant, .. }) = self.get(op.fd) else { return };
        match (&op.action, reply) {
            (Action::Open(flags), FileReply::Opened { kind, at }) => {
                let descriptor = Descriptor::new(grant, at, *kind == Kind::Dir, *flags);
                self.open.insert(self.next_fd(), descriptor);
            }
            (Action::List { after }, FileReply::Listed(page)) => {
                let Ok(dir) = self.get_mut(op.fd) else { return };
                let before = dir.page.as_ref().filter(|_| after.is_some());
                let start = before.map_or(0, |(start, page)| start + page.entries.len() as u64);
                dir.page = Some((start, page.clone()));
            }
            (Action::Remove | Action::RemoveDir, _) => self.forget(grant, &intent.at),
            (Action::Rename { to_fd, .. }, _) => {
                let Ok(&Descriptor { grant: to_grant, .. }) = self.get(*to_fd) else { return };
                if (grant, &intent.at) == (to_grant, &intent.to) {
                    return;
                }
                self.forget(to_grant, &intent.to);
                for descriptor in self.open.values_mut() {
                    if let Some(rest) = descriptor.beneath(grant, &intent.at) {
                        descriptor.move_to(to_grant, &format!("{}{rest}", intent.to));
                    }
                }
            }
            _ => {}
        }
    }

    fn forget(&mut self, grant: usize, path: &str) {
        for descriptor in self.open.values_mut() {
            descriptor.removed |= descriptor.beneath(grant, path).is_some();
        }
    }
}
