//! Remedies in the reader's own terms: a flag for the command, a method for Rust, a keyword for
//! Python, and a request to the operator for a client of `serve`.
//!
//! A message of the library never spells a flag or a subcommand. It formats a [`Remedy`], or puts
//! a [`Term`] in a sentence of its own. The text is fixed when the message is made, so a journal
//! keeps the words that the guest saw, and replays exactly under any other front end.

mod term;

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering};

pub(crate) use self::term::Term;

/// Who reads this process's messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrontEnd {
    Rust,
    Command,
    Python,
    /// A client of `serve`, which can set no flag.
    Server,
}

/// It belongs to the process, as a locale does, and not to a `Runtime`: policies, stores and tools
/// make messages before there is one. Only our own front ends set it, so an embedder gets `Rust`.
static FRONT_END: AtomicU8 = AtomicU8::new(FrontEnd::Rust as u8);

impl FrontEnd {
    const ALL: [Self; 4] = [Self::Rust, Self::Command, Self::Python, Self::Server];

    pub fn current() -> Self {
        Self::ALL[usize::from(FRONT_END.load(Ordering::Relaxed))]
    }

    /// Words every later message of this process for this front end.
    pub fn select(self) {
        FRONT_END.store(self as u8, Ordering::Relaxed);
    }
}

/// What to do about an error. It displays as an imperative clause.
#[derive(Clone, Copy)]
pub(crate) enum Remedy<'a> {
    /// Raise the limit with this name in [`Limits`](crate::Limits).
    Raise(&'a str),
    /// Raise that limit to at least this value.
    RaiseTo(&'a str, &'a str),
    /// Allow the tool with this name.
    Allow(&'a str),
    /// Stop denying a tool.
    Undeny,
    /// Choose a mode that lets writes through.
    LeavePlanMode,
    /// Have a tool count as a read.
    MarkAsRead,
    /// Any other change to the settings, which a client of `serve` must ask the operator for.
    Configure(&'a str),
}

impl fmt::Display for Remedy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use FrontEnd::{Command, Python, Rust, Server};
        let front_end = FrontEnd::current();
        if front_end == Server {
            f.write_str("ask the operator to ")?;
        }
        match (*self, front_end) {
            (Self::Raise(limit), _) => write!(f, "raise {}", Term::Limit(limit)),
            (Self::RaiseTo(limit, value), _) => {
                write!(f, "pass {} or more", Term::LimitAt(limit, value))
            }
            (Self::Allow(tool), Command) => {
                write!(f, "pass --allow '{tool}', or add it to `allow` under [tools] in the policy")
            }
            (Self::Allow(tool), Rust) => write!(f, "add `.allow({tool:?})` to the policy"),
            (Self::Allow(tool), Python) => write!(f, "pass `allow={tool:?}`"),
            (Self::Allow(tool), Server) => write!(f, "allow '{tool}'"),
            (Self::Undeny, Command) => {
                f.write_str("take that out of --deny, or of `deny` under [tools] in the policy")
            }
            (Self::Undeny, _) => write!(f, "take that out of {}", Term::Deny),
            (Self::LeavePlanMode, Command | Server) => f.write_str("use --mode ask or auto"),
            (Self::LeavePlanMode, _) => {
                write!(f, "use {} or {}", Term::Mode("ask"), Term::Mode("auto"))
            }
            (Self::MarkAsRead, Server) => f.write_str("mark it as a read"),
            (Self::MarkAsRead, Command) => {
                f.write_str("--trust its server or give it `effect = \"read\"` in the policy")
            }
            (Self::MarkAsRead, Rust) => {
                f.write_str("give its server to `Policy::trust`, or give it `Effect::Read`")
            }
            (Self::MarkAsRead, Python) => {
                f.write_str("name its server in `trust=`, or give it the effect \"read\"")
            }
            (Self::Configure(change), _) => f.write_str(change),
        }?;
        // A client may have narrowed these for itself, and then the operator can do nothing.
        if front_end == Server && !matches!(self, Self::MarkAsRead | Self::Configure(_)) {
            f.write_str(", unless your own `policy` is the cause")?;
        }
        Ok(())
    }
}

impl From<Remedy<'_>> for String {
    fn from(remedy: Remedy<'_>) -> Self {
        remedy.to_string()
    }
}
