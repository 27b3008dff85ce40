//! The file sandbox: a guest's descriptors over the directories that it was granted.
//!
//! A live operation is [planned](Files::plan); if it is a change, its intent is recorded and it is
//! [applied](Files::apply). Its reply is recorded and [settled](Files::settle). A replay only
//! settles recorded replies, which touches no file. This module knows nothing of WebAssembly or of
//! the journal.

mod change;
mod data;
mod errno;
mod grants;
mod intend;
mod links;
mod observe;
mod op;
mod question;
mod quota;
mod root;
mod table;

use std::fs::File;
use std::sync::Arc;

use cap_std::fs::OpenOptions;

pub(crate) use data::Data;
pub(crate) use errno::{Errno, Rule};
pub(crate) use grants::{Grants, Protected, same_guest_path};
pub(crate) use op::{Action, DirEntry, FileOp, FileReply, Intent, Kind, OpenFlags, Stat, Time};
pub(crate) use question::Question;
pub(crate) use quota::Exceeded;
pub(crate) use table::{Cursor, DescriptorTable};

use errno::{FileFailure, FileResult};
use observe::Unlisted;
use quota::{MAX_OPEN, Quota};
use root::{Resolved, Root};

/// The most bytes that one read or write moves.
pub(crate) const MAX_TRANSFER: u32 = 1 << 20;
/// The longest path, in bytes.
pub(crate) const MAX_PATH: usize = 4096;

/// The files of one run.
#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) table: DescriptorTable,
    /// The grants in the table's order. A replay has none, and a trial only its libraries.
    roots: Vec<Option<Root>>,
    quota: Quota,
    /// The number of the operation in hand, from 1. It is the same after a resume.
    serial: u64,
    /// The handle of a live open, until its reply is settled and it has a descriptor.
    just_opened: Option<File>,
    /// The change in hand was begun by an earlier process.
    is_finishing: bool,
    unlisted: Option<Unlisted>,
}

/// What is left to do for an operation.
#[derive(Debug)]
pub(crate) enum Plan {
    /// Nothing: it changes no file, or has failed.
    Reply(FileReply),
    /// Record this, then apply it.
    Change(Intent),
}

impl Files {
    /// Files for a run that is live or may go live. It may add `max_disk` bytes.
    pub(crate) fn new(grants: Grants, max_disk: Option<u64>) -> Self {
        let (mounts, roots) = grants.0.into_iter().map(|(at, root)| (at, Some(root))).unzip();
        Self { roots, quota: Quota::new(max_disk), ..Self::detached(mounts) }
    }

    /// Files for a replay: these guest paths, with nothing behind them.
    pub(crate) fn detached(mounts: Vec<String>) -> Self {
        Self {
            table: DescriptorTable::new(mounts),
            roots: Vec::new(),
            quota: Quota::default(),
            serial: 1,
            just_opened: None,
            is_finishing: false,
            unlisted: None,
        }
    }

    /// Files for a trial: these guest paths, with a directory behind those that `grants` has.
    pub(crate) fn partly_detached(mounts: Vec<String>, mut grants: Grants) -> Self {
        let take = |mount: &String| {
            let index = grants.0.iter().position(|(guest, _)| guest == mount)?;
            Some(grants.0.swap_remove(index).1)
        };
        Self { roots: mounts.iter().map(take).collect(), ..Self::detached(mounts) }
    }

    /// Goes on from the files of a REPL's cell before, if that had the same grants. The quota starts
    /// afresh.
    pub(crate) fn inherit(&mut self, earlier: Self) {
        if self.table.mounts == earlier.table.mounts {
            (self.table, self.serial) = (earlier.table, earlier.serial);
            self.table.drop_handles();
        }
    }

    /// Whether there is a directory behind this descriptor.
    pub(crate) fn is_attached(&self, fd: u32) -> bool {
        self.root(fd).is_ok()
    }

    /// Bytes added so far, before a resume too.
    pub(crate) fn bytes_added(&self) -> u64 {
        self.quota.bytes()
    }

    /// Answers an operation, or works out the intent of a change. Blocks on the disk.
    ///
    /// `earlier` is the intent of this operation that the record ends with, if it does.
    pub(crate) fn plan(&mut self, op: &FileOp, earlier: Option<&Intent>) -> Result<Plan, Exceeded> {
        if self.table.opened() + usize::from(matches!(op.action, Action::Open(_))) > MAX_OPEN {
            return Err(Exceeded::Open);
        }
        self.is_finishing = earlier.is_some();
        if op.action.is_change() {
            self.intend(op, earlier)
        } else {
            self.observe(op).map(Plan::Reply)
        }
        .or_else(|failure| failure.into_reply().map(Plan::Reply))
    }

    /// Makes the change that [`plan`](Self::plan) has just returned. Blocks on the disk.
    pub(crate) fn apply(&mut self, op: &FileOp, intent: &Intent) -> Result<FileReply, Exceeded> {
        self.change(op, intent).or_else(FileFailure::into_reply)
    }

    /// Brings the descriptors and the quota up to date with a reply, live or recorded.
    pub(crate) fn settle(&mut self, op: &FileOp, intent: Option<&Intent>, reply: &FileReply) {
        let (handle, serial) = (self.just_opened.take(), self.serial);
        self.serial += 1;
        if reply.errno().is_some() {
            return;
        }
        let nothing = Intent::default();
        let intent = intent.unwrap_or(&nothing);
        self.quota.charge(intent);
        let new_fd = self.table.next_fd();
        self.table.settle(op, intent, reply);
        if let Ok(opened) = self.table.get_mut(new_fd) {
            (opened.serial, opened.approved) = (serial, handle.is_some());
            opened.handle = handle.map(Arc::new);
        }
    }

    fn root(&self, fd: u32) -> FileResult<&Root> {
        Ok(self.roots.get(self.table.get(fd)?.grant).and_then(Option::as_ref).ok_or(Errno::Badf)?)
    }

    fn is_on_open_file(&self, op: &FileOp) -> bool {
        self.table.get(op.fd).is_ok_and(|descriptor| !descriptor.is_dir)
    }

    /// Looks up the name that `op` gives, or else its directory.
    fn find(&self, op: &FileOp, follow: bool) -> FileResult<(&Root, Resolved)> {
        self.find_beneath(op.fd, op.name.as_deref().unwrap_or("."), follow)
    }

    fn find_beneath(&self, fd: u32, name: &str, follow: bool) -> FileResult<(&Root, Resolved)> {
        let (root, dir) = (self.root(fd)?, self.table.get(fd)?);
        if dir.removed {
            return Err(Errno::Noent.into());
        }
        Ok((root, root.find(&dir.path, name, follow)?))
    }

    /// The handle of an open file. One that was opened before a resume is opened again here, under
    /// today's grants and all of their rules, since its path and flags are only a record's word.
    fn handle(&mut self, fd: u32) -> FileResult<Arc<File>> {
        let (root, file) = (self.root(fd)?, self.table.get(fd)?);
        if let Some(handle) = &file.handle {
            return Ok(Arc::clone(handle));
        }
        match root.find("", &file.path, false) {
            Ok(found)
                if !file.removed && found.path == file.path && found.kind() == Some(Kind::File) => {
            }
            Ok(_) | Err(FileFailure::Error(Errno::Noent | Errno::Notdir)) => {
                return Err(Rule::Lost.into());
            }
            Err(failure) => return Err(failure),
        }
        let writes = file.flags.writes() && root.frozen.is_none();
        let mut options = OpenOptions::new();
        options.read(file.flags.reads() || !writes).write(writes);
        let handle = Arc::new(root.open(&file.path, &mut options)?);
        self.table.get_mut(fd)?.handle = Some(Arc::clone(&handle));
        Ok(handle)
    }
}

impl FileFailure {
    fn into_reply(self) -> Result<FileReply, Exceeded> {
        match self {
            Self::Error(errno) => Ok(FileReply::Error(errno)),
            Self::Refused(rule) => Ok(FileReply::Refused(rule)),
            Self::Limit(limit) => Err(limit),
        }
    }
}

/// Joins two paths, either of which may be empty.
fn join(dir: &str, name: &str) -> String {
    let is_bare = dir.is_empty() || name.is_empty() || dir.ends_with('/');
    [dir, if is_bare { "" } else { "/" }, name].concat()
}
