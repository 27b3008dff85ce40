//! One granted directory, and how a guest's path is looked up in it.
//!
//! cap-std is what keeps every access beneath the directory. The walk here comes on top: it finds
//! the symlink-free path that the journal needs, and applies the rules that cap-std has not.

use std::fs::File;
use std::io::ErrorKind;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, FileType, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::errno::{Errno, FileResult, Rule};
use super::join;
use super::op::Kind;

/// Symlinks followed in one lookup, as on Linux.
pub(super) const MAX_LINKS: usize = 40;
/// Names looked at in one lookup, so that none takes long.
const MAX_STEPS: usize = 1024;

/// Device and inode.
pub(super) type Identity = (u64, u64);

#[derive(Debug)]
pub(super) struct Root {
    pub(super) dir: Dir,
    pub(super) device: u64,
    /// Why nothing here may change, if that is so.
    pub(super) frozen: Option<Rule>,
    /// Protected files, under whatever name.
    pub(super) hidden: Vec<Identity>,
    /// Their paths here, since an editor saves by putting a new file in the old one's place.
    pub(super) hidden_paths: Vec<String>,
}

/// The end of a lookup. Its directory exists, though it may not.
pub(super) struct Resolved {
    /// Within the grant and free of symlinks but for the last name. Empty for the grant itself.
    pub(super) path: String,
    pub(super) meta: Option<Metadata>,
}

impl Resolved {
    pub(super) fn kind(&self) -> Option<Kind> {
        self.meta.as_ref().map(|meta| kind_of(meta.file_type()))
    }

    pub(super) fn existing(&self) -> FileResult<&Metadata> {
        Ok(self.meta.as_ref().ok_or(Errno::Noent)?)
    }

    /// The kind of something that exists and that a guest may open or change.
    pub(super) fn accessible_kind(&self) -> FileResult<Kind> {
        match kind_of(self.existing()?.file_type()) {
            Kind::Other => Err(Rule::SpecialFile.into()),
            kind => Ok(kind),
        }
    }
}

impl Root {
    /// Looks `name` up from the directory `base`, which it may not leave.
    pub(super) fn find(&self, base: &str, name: &str, follow: bool) -> FileResult<Resolved> {
        if name.is_empty() {
            return Err(Errno::Noent.into());
        }
        if base.is_empty() {
            return self.walk("", name, follow);
        }
        // `base` may come from a journal, so it is held to the rules like any other path.
        let base = self.walk("", &join(base, "."), true)?;
        self.walk(&base.path, name, follow)
    }

    fn walk(&self, base: &str, name: &str, follow: bool) -> FileResult<Resolved> {
        let mut ahead = Vec::new();
        push_names(&mut ahead, name)?;
        let mut path = base.to_owned();
        let mut links = 0;
        for _ in 0..MAX_STEPS {
            let Some(next) = ahead.pop() else {
                let meta = Some(self.dir.symlink_metadata(or_dot(&path))?);
                return Ok(Resolved { path, meta });
            };
            match next.as_str() {
                "" | "." => continue,
                ".." if path.len() == base.len() => return Err(Rule::OutsideGrant.into()),
                ".." => {
                    path.truncate(parent(&path).len());
                    continue;
                }
                _ => {}
            }
            let found = self.look_at(join(&path, &next))?;
            match found.kind() {
                Some(Kind::Symlink) if follow || !ahead.is_empty() => {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Errno::Loop.into());
                    }
                    push_names(&mut ahead, &self.target(&found.path)?)?;
                }
                _ if ahead.is_empty() => return Ok(found),
                Some(Kind::Dir) => path = found.path,
                Some(_) => return Err(Errno::Notdir.into()),
                None => return Err(Errno::Noent.into()),
            }
        }
        Err(Errno::Nametoolong.into())
    }

    fn look_at(&self, path: String) -> FileResult<Resolved> {
        let meta = match self.dir.symlink_metadata(&path) {
            Ok(meta) => meta,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Resolved { path, meta: None });
            }
            Err(error) => return Err(error.into()),
        };
        if self.hides(&path, &meta) {
            return Err(Rule::Protected.into());
        }
        if meta.is_dir() && meta.dev() != self.device && is_kernel(&self.dir.open_dir(&path)?) {
            return Err(Rule::KernelFiles.into());
        }
        Ok(Resolved { path, meta: Some(meta) })
    }

    pub(super) fn hides(&self, path: &str, meta: &Metadata) -> bool {
        self.hidden.contains(&(meta.dev(), meta.ino()))
            || self.hidden_paths.iter().any(|hidden| hidden == path)
    }

    /// What the symlink at `path` says.
    pub(super) fn target(&self, path: &str) -> FileResult<String> {
        let target = self.dir.read_link_contents(or_dot(path))?;
        Ok(target.into_os_string().into_string().map_err(|_| Errno::Ilseq)?)
    }

    /// Opens the regular file that a lookup found. Another process may have swapped it since, so
    /// the open cannot block and its result is checked again.
    pub(super) fn open(&self, path: &str, options: &mut OpenOptions) -> FileResult<File> {
        options.follow(FollowSymlinks::No);
        options.custom_flags((OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed());
        let file = self.dir.open_with(or_dot(path), options)?;
        let meta = file.metadata()?;
        if self.hides(path, &meta) {
            return Err(Rule::Protected.into());
        }
        if !meta.is_file() {
            return Err(Rule::SpecialFile.into());
        }
        Ok(file.into_std())
    }
}

/// Stacks the names of a relative path so that its first is taken next.
fn push_names(ahead: &mut Vec<String>, path: &str) -> FileResult<()> {
    if path.starts_with('/') {
        return Err(Rule::OutsideGrant.into());
    }
    ahead.extend(path.rsplit('/').map(str::to_owned));
    Ok(())
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// A path within a grant, as the operating system wants it.
pub(super) fn or_dot(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

pub(super) fn kind_of(file_type: FileType) -> Kind {
    match file_type {
        _ if file_type.is_file() => Kind::File,
        _ if file_type.is_dir() => Kind::Dir,
        _ if file_type.is_symlink() => Kind::Symlink,
        _ => Kind::Other,
    }
}

/// Whether this is procfs or sysfs, whose regular files are the host's memory and settings.
#[cfg(target_os = "linux")]
pub(super) fn is_kernel(dir: &Dir) -> bool {
    const SYSFS_MAGIC: rustix::fs::FsWord = 0x6265_6572;
    rustix::fs::fstatfs(dir)
        .is_ok_and(|fs| [rustix::fs::PROC_SUPER_MAGIC, SYSFS_MAGIC].contains(&fs.f_type))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_kernel(_: &Dir) -> bool {
    false
}
