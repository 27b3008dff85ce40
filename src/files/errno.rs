//! The ways in which a file call fails: an error number, a rule of the sandbox, or a limit.

use std::io;

use rustix::io::Errno as Os;
use serde::{Deserialize, Serialize};

use super::quota::Exceeded;
use crate::base::remedy::{Remedy, Term};

macro_rules! errnos {
    ($($name:ident = $number:literal $os:ident,)*) => {
        /// An error number of WASI preview 1. The journal stores its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub(crate) enum Errno {
            $($name = $number,)*
        }

        impl From<Os> for Errno {
            fn from(os: Os) -> Self {
                match os {
                    $(Os::$os => Self::$name,)*
                    _ => Self::Io,
                }
            }
        }
    };
}

errnos! {
    Acces = 2 ACCESS,
    Again = 6 AGAIN,
    Badf = 8 BADF,
    Busy = 10 BUSY,
    Dquot = 19 DQUOT,
    Exist = 20 EXIST,
    Fbig = 22 FBIG,
    Ilseq = 25 ILSEQ,
    Intr = 27 INTR,
    Inval = 28 INVAL,
    Io = 29 IO,
    Isdir = 31 ISDIR,
    Loop = 32 LOOP,
    Mfile = 33 MFILE,
    Mlink = 34 MLINK,
    Nametoolong = 37 NAMETOOLONG,
    Nfile = 41 NFILE,
    Noent = 44 NOENT,
    Nomem = 48 NOMEM,
    Nospc = 51 NOSPC,
    Notdir = 54 NOTDIR,
    Notempty = 55 NOTEMPTY,
    Notsup = 58 NOTSUP,
    Perm = 63 PERM,
    Rofs = 69 ROFS,
    Spipe = 70 SPIPE,
    Stale = 72 STALE,
    Txtbsy = 74 TXTBSY,
    Xdev = 75 XDEV,
}

/// Why the sandbox, rather than the operating system, said no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rule {
    ReadOnly,
    DryRun,
    PlanMode,
    NotApproved,
    OutsideGrant,
    LinkOut,
    SpecialFile,
    KernelFiles,
    Protected,
    Lost,
}

impl Rule {
    /// What the guest sees.
    pub(crate) fn errno(self) -> Errno {
        match self {
            Self::ReadOnly | Self::DryRun | Self::PlanMode => Errno::Rofs,
            Self::NotApproved => Errno::Acces,
            Self::OutsideGrant | Self::LinkOut | Self::KernelFiles => Errno::Perm,
            Self::SpecialFile => Errno::Notsup,
            Self::Protected => Errno::Noent,
            Self::Lost => Errno::Stale,
        }
    }

    /// What the user is told: the rule, then what to do about it.
    pub(crate) fn explanation(self) -> (String, String) {
        let why = match self {
            Self::ReadOnly => "the grant is read-only",
            Self::DryRun => "a dry run changes no file",
            Self::PlanMode => &format!("{} changes no file", Term::Mode("plan")),
            Self::NotApproved => "the change was not approved",
            Self::OutsideGrant => {
                "the path leaves its grant, by `..`, a leading `/` or a symlink; or it meets an \
                 absolute symlink, which is not followed even to a place inside the grant"
            }
            Self::LinkOut => "a symlink could then point out of its grant",
            Self::SpecialFile => "it is a FIFO, a device or a socket",
            Self::KernelFiles => "procfs and sysfs are never granted",
            Self::Protected => "the file configures this run, so it is hidden",
            Self::Lost => {
                "the file was open when the run stopped, and has since been removed or replaced"
            }
        };
        (why.into(), self.help())
    }

    fn help(self) -> String {
        let (dir, dir_rw, auto) = (Term::Dir, Term::DirRw, Term::Mode("auto"));
        let configure = |change: String| Remedy::Configure(&change).to_string();
        let to_allow = |change| format!("to allow changes, {}", configure(change));
        match self {
            Self::ReadOnly => to_allow(format!("grant it with {dir_rw}, not {dir}")),
            Self::DryRun => to_allow(format!("leave out {}", Term::DryRun)),
            Self::PlanMode => to_allow(format!("use {} or {auto}", Term::Mode("ask"))),
            Self::NotApproved => {
                format!("approve it when asked, or {}", configure(format!("use {auto}")))
            }
            Self::OutsideGrant => configure(format!(
                "grant the other directory with {dir} and use its own guest path, or make the symlink relative"
            )),
            Self::LinkOut => format!(
                "use a relative target, with `..` only at its start, within one {dir_rw} grant"
            ),
            Self::SpecialFile => {
                format!("{dir} and {dir_rw} grant only files, directories and symlinks")
            }
            Self::KernelFiles => configure(format!(
                "copy what the strategy needs into a directory, and grant that with {dir}"
            )),
            Self::Protected => format!(
                "files given to {} and {} are never granted; pass data with {}",
                Term::PolicyFile,
                Term::Mcp,
                Term::Input
            ),
            Self::Lost => "start a new run".into(),
        }
    }
}

/// Why an operation went no further.
#[derive(Debug)]
pub(super) enum FileFailure {
    Error(Errno),
    Refused(Rule),
    Limit(Exceeded),
}

pub(super) type FileResult<T> = Result<T, FileFailure>;

impl From<Errno> for FileFailure {
    fn from(errno: Errno) -> Self {
        Self::Error(errno)
    }
}

impl From<Rule> for FileFailure {
    fn from(rule: Rule) -> Self {
        Self::Refused(rule)
    }
}

impl From<Exceeded> for FileFailure {
    fn from(limit: Exceeded) -> Self {
        Self::Limit(limit)
    }
}

impl From<io::Error> for FileFailure {
    fn from(error: io::Error) -> Self {
        match (Os::from_io_error(&error), error.kind()) {
            (Some(os), _) => Self::Error(os.into()),
            // cap-std's own refusal is the only one that has no number.
            (None, io::ErrorKind::PermissionDenied) => Rule::OutsideGrant.into(),
            (None, io::ErrorKind::InvalidInput) => Errno::Inval.into(),
            (None, _) => Errno::Io.into(),
        }
    }
}
