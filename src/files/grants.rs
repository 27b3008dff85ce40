//! Opening a policy's grants before a run, and refusing those that are unsafe or make no sense.

use std::fmt;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt as _};

use super::MAX_PATH;
use super::errno::Rule;
use super::root::{Identity, MAX_LINKS, Root, is_kernel};
use crate::base::error::{Error, Result};
use crate::base::remedy::Term;
use crate::policy::Grant;

/// A path of the host's own that no guest may reach. It need not exist yet.
#[derive(Debug)]
pub(crate) enum Protected {
    /// A policy or MCP file in use.
    Settings(PathBuf),
    /// A program that the host runs. It may be read.
    Program(PathBuf),
    /// A directory, what it is, and the variable that moves it, if one does.
    Dir { path: PathBuf, what: &'static str, variable: Option<&'static str> },
}

/// Open directories, each with its guest path.
#[derive(Debug)]
pub(crate) struct Grants(pub(super) Vec<(String, Root)>);

impl Grants {
    /// Opens and checks `grants`. With `frozen`, the writable ones are read-only for that reason.
    pub(crate) fn open(
        grants: &[Grant],
        protected: &[Protected],
        frozen: Option<Rule>,
    ) -> Result<Self> {
        let mut opened = grants.iter().map(Opened::new).collect::<Result<Vec<_>>>()?;
        for (index, one) in opened.iter().enumerate() {
            for earlier in &opened[..index] {
                one.check_beside(earlier)?;
                earlier.check_beside(one)?;
            }
        }
        for one in &mut opened {
            for protected in protected {
                one.keep_from(protected)?;
            }
            one.root.frozen = if one.grant.writable { frozen } else { Some(Rule::ReadOnly) };
        }
        Ok(Self(opened.into_iter().map(|one| (one.grant.guest.clone(), one.root)).collect()))
    }

    /// Keeps the grants that a run has at these guest paths, in its order and its spelling.
    pub(crate) fn arranged_as(mut self, mounts: &[String]) -> Result<Self> {
        let mut arranged = Vec::new();
        for mount in mounts {
            let index = self.0.iter().position(|(guest, _)| same_guest_path(guest, mount));
            let index =
                index.ok_or_else(|| Error::invalid("the journal names a directory twice"))?;
            arranged.push((mount.clone(), self.0.swap_remove(index).1));
        }
        Ok(Self(arranged))
    }
}

/// A guest's C library starts in `/`, so `out`, `./out` and `/out/` are one place to it.
pub(crate) fn same_guest_path(one: &str, other: &str) -> bool {
    let is_name = |name: &&str| !matches!(*name, "" | ".");
    one.split('/').filter(is_name).eq(other.split('/').filter(is_name))
}

struct Opened<'a> {
    grant: &'a Grant,
    /// Absolute and free of symlinks.
    path: PathBuf,
    identity: Identity,
    root: Root,
}

impl<'a> Opened<'a> {
    fn new(grant: &'a Grant) -> Result<Self> {
        if grant.guest.is_empty() || grant.guest.contains('\0') || grant.guest.len() > MAX_PATH {
            let why = format!("{:?} is not a usable guest path", grant.guest);
            return Err(refusal(grant, why, "name one after `::`, as in `data::/data`"));
        }
        let opened = Self::open(grant).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                refusal(grant, "it does not exist", "check the spelling, or create the directory")
            }
            ErrorKind::NotADirectory => {
                refusal(grant, "it is not a directory", "grant the directory that holds it")
            }
            _ => refusal(grant, error, "grant a directory that you can open"),
        })?;
        if is_kernel(&opened.root.dir) {
            let (why, help) = Rule::KernelFiles.explanation();
            return Err(refusal(grant, why, help));
        }
        Ok(opened)
    }

    fn open(grant: &'a Grant) -> io::Result<Self> {
        let mut path = grant.host.canonicalize()?;
        let mut dir = Dir::open_ambient_dir(&path, ambient_authority())?;
        if let Some(subpath) = &grant.subpath {
            path.push(dir.canonicalize(subpath)?);
            dir = dir.open_dir(subpath)?;
        }
        let meta = dir.dir_metadata()?;
        let (hidden, hidden_paths) = Default::default();
        let root = Root { dir, device: meta.dev(), frozen: None, hidden, hidden_paths };
        Ok(Self { grant, path, identity: (meta.dev(), meta.ino()), root })
    }

    /// Where `path` lies within this grant, if it does. Directories are compared by identity, which
    /// sees through bind mounts and names that differ only in case.
    fn locate<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let top = path.ancestors().find(|dir| identity(dir) == Some(self.identity))?;
        path.strip_prefix(top).ok()
    }

    fn check_beside(&self, other: &Self) -> Result<()> {
        let shown = other.grant.path();
        if same_guest_path(&self.grant.guest, &other.grant.guest) {
            let why = format!("the guest path {:?} is taken by {shown:?}", self.grant.guest);
            return Err(refusal(self.grant, why, "give each its own, as in `HOST::/other`"));
        }
        if !self.grant.writable && other.grant.writable && other.locate(&self.path).is_some() {
            let why = format!("it would not be read-only, since the writable {shown:?} holds it");
            let help = format!(
                "give {} only the subdirectories that the strategy must change",
                Term::DirRw
            );
            return Err(refusal(self.grant, why, help));
        }
        Ok(())
    }

    fn keep_from(&mut self, protected: &Protected) -> Result<()> {
        let (Protected::Settings(given)
        | Protected::Program(given)
        | Protected::Dir { path: given, .. }) = protected;
        let mut links = Vec::new();
        let path = resolve(&std::path::absolute(given).unwrap_or(given.into()), &mut links);
        let inside = self.locate(&path);
        // Whoever can replace a symlink on the way there chooses what the next run loads.
        let holds_link = links.iter().any(|dir| self.locate(dir).is_some());
        let can_replace = self.grant.writable && (inside.is_some() || holds_link);
        match protected {
            Protected::Settings(_) | Protected::Program(_) if can_replace => {
                let why = format!("the guest could rewrite {given:?}, which the host trusts");
                let help =
                    format!("move that file out, or give {} only a subdirectory", Term::DirRw);
                return Err(refusal(self.grant, why, help));
            }
            Protected::Program(_) => return Ok(()),
            Protected::Settings(_) => {
                self.root.hidden_paths.extend(inside.and_then(Path::to_str).map(str::to_owned));
            }
            Protected::Dir { what, variable, .. } => {
                let is_within = identity(&path).is_some_and(|protected| {
                    self.path.ancestors().any(|dir| identity(dir) == Some(protected))
                });
                if can_replace || inside.is_some() || is_within {
                    let why = format!("the guest could reach {what}, {given:?}");
                    let or_move = variable.map(|name| format!(", or set {name} elsewhere"));
                    let help = format!("grant a narrower directory{}", or_move.unwrap_or_default());
                    return Err(refusal(self.grant, why, help));
                }
            }
        }
        self.root.hidden.extend(identity(&path));
        Ok(())
    }
}

/// Resolves an absolute path as far as it exists, noting the directory of each symlink on the way.
fn resolve(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        let next = resolved.join(component);
        resolved = match next.read_link() {
            Ok(target) if links.len() < MAX_LINKS => {
                links.push(resolved.clone());
                resolve(&resolved.join(target), links)
            }
            _ => next,
        };
    }
    resolved
}

fn identity(path: &Path) -> Option<Identity> {
    path.metadata().ok().map(|meta| (meta.dev(), meta.ino()))
}

fn refusal(grant: &Grant, why: impl fmt::Display, help: impl Into<String>) -> Error {
    let reading = if grant.is_lib() { Term::Lib } else { Term::Dir };
    let setting = if grant.writable { Term::DirRw } else { reading };
    let message = format!("cannot grant {:?} ({setting}): {why}", grant.path());
    Error::invalid(message).with_help(help)
}
