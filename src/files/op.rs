//! File operations, their intents and their replies. These are written into the journal, so their
//! serialised form is a stored format (docs/reference/files.md): add to it, and never change it.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::data::Data;
use super::errno::{Errno, Rule};

/// What a guest asked for: an action on descriptor `fd`, or on `name` beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileOp {
    #[serde(flatten)]
    pub(crate) action: Action,
    /// The whole guest path, for people. Nothing is ever opened by it.
    pub(crate) path: String,
    /// The same for the new name of a rename or a link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) to: Option<String>,
    pub(crate) fd: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Action {
    Open(OpenFlags),
    Read {
        offset: u64,
        len: u32,
    },
    Stat {
        follow: bool,
    },
    /// One page of a directory: the names that sort after `after`.
    List {
        after: Option<String>,
    },
    ReadLink,
    Sync,
    /// With no offset, an append.
    Write {
        offset: Option<u64>,
        data: Data,
    },
    Resize {
        size: u64,
    },
    /// Makes the file at least this long.
    Allocate {
        size: u64,
    },
    SetTimes {
        follow: bool,
        accessed: Time,
        modified: Time,
    },
    CreateDir,
    RemoveDir,
    Remove,
    Rename {
        to_fd: u32,
        to_name: String,
    },
    Link {
        to_fd: u32,
        to_name: String,
    },
    Symlink {
        target: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct OpenFlags {
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) read: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) write: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) append: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) create: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) exclusive: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) truncate: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) directory: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) nofollow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Time {
    Keep,
    Now,
    UnixNs(u64),
}

/// What was found just before a change: enough to finish it after a crash, exactly once.
///
/// A name is only ever created where none was, and removed or renamed where one was, so a look at
/// `at` or `to` tells whether the change happened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Intent {
    /// The path within its grant, with symlinks resolved.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) at: String,
    /// The same for the new name of a rename or a link.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) to: String,
    /// Where a write lands, even an append.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) offset: Option<u64>,
    /// Whether a new name appears.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) creates: bool,
    /// Bytes charged to the quota.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) adds: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileReply {
    Done,
    Opened { kind: Kind, at: String },
    Data(Data),
    Wrote { offset: u64, len: u32 },
    Stat(Stat),
    Listed(Page),
    Target(String),
    Error(Errno),
    Refused(Rule),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    File,
    Dir,
    Symlink,
    Other,
}

/// Times are nanoseconds since 1970.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stat {
    pub(crate) kind: Kind,
    pub(crate) size: u64,
    pub(crate) device: u64,
    pub(crate) inode: u64,
    pub(crate) links: u64,
    pub(crate) accessed: u64,
    pub(crate) modified: u64,
    pub(crate) changed: u64,
}

/// A stretch of a sorted listing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Page {
    pub(crate) entries: Vec<DirEntry>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) more: bool,
    /// Names left out because they are not UTF-8, which WASI cannot express.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) skipped: u64,
}

/// Name, kind and inode: a tuple, since a listing holds thousands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct DirEntry(pub(crate) String, pub(crate) Kind, pub(crate) u64);

impl OpenFlags {
    pub(crate) fn writes(self) -> bool {
        self.write || self.create || self.truncate
    }

    /// As in wasmtime, asking for neither access is asking to read.
    pub(crate) fn reads(self) -> bool {
        self.read || !self.write
    }
}

impl Action {
    /// Whether this needs a writable grant, and is recorded intent first.
    pub(crate) fn is_change(&self) -> bool {
        match self {
            Self::Open(flags) => flags.writes(),
            Self::Read { .. } | Self::Stat { .. } | Self::List { .. } => false,
            Self::ReadLink | Self::Sync => false,
            _ => true,
        }
    }

    /// The directory and the new name of a rename or a link.
    pub(super) fn destination(&self) -> Option<(u32, &str)> {
        match self {
            Self::Rename { to_fd, to_name } | Self::Link { to_fd, to_name } => {
                Some((*to_fd, to_name))
            }
            _ => None,
        }
    }

    /// The action as a verb, for messages.
    pub(crate) fn verb(&self) -> &'static str {
        match self {
            Self::Open(flags) if flags.writes() => "write",
            Self::Open(_) => "open",
            Self::Read { .. } | Self::ReadLink => "read",
            Self::Stat { .. } => "inspect",
            Self::List { .. } => "list",
            Self::Sync => "sync",
            Self::Write { .. } => "write",
            Self::Resize { .. } | Self::Allocate { .. } => "resize",
            Self::SetTimes { .. } => "set the times of",
            Self::CreateDir | Self::Symlink { .. } => "create",
            Self::RemoveDir | Self::Remove => "remove",
            Self::Rename { .. } => "rename",
            Self::Link { .. } => "link",
        }
    }

    /// Whether this action could have had that reply. A journal may claim anything.
    pub(crate) fn admits(&self, reply: &FileReply) -> bool {
        match (self, reply) {
            (_, FileReply::Error(_) | FileReply::Refused(_)) => true,
            (Self::Open(_), FileReply::Opened { kind, .. }) => {
                matches!(kind, Kind::File | Kind::Dir)
            }
            (Self::Read { len, .. }, FileReply::Data(data)) => data.0.len() <= *len as usize,
            (Self::Write { data, .. }, FileReply::Wrote { len, .. }) => {
                *len as usize <= data.0.len()
            }
            (Self::List { .. }, FileReply::Listed(page)) => !(page.more && page.entries.is_empty()),
            (Self::Stat { .. }, FileReply::Stat(_)) => true,
            (Self::ReadLink, FileReply::Target(_)) => true,
            (Self::Open(_) | Self::Write { .. }, _) => false,
            (Self::Sync, FileReply::Done) => true,
            (change, FileReply::Done) => change.is_change(),
            _ => false,
        }
    }
}

impl FileReply {
    /// The error number that the guest gets, if this is a failure.
    pub(crate) fn errno(&self) -> Option<Errno> {
        match self {
            Self::Error(errno) => Some(*errno),
            Self::Refused(rule) => Some(rule.errno()),
            _ => None,
        }
    }
}
