//! Directories that a guest may use.

use std::path::PathBuf;

/// Interpreters look for modules in the directories at `/.lib/0`, `/.lib/1` and so on.
const LIBS: &str = "/.lib/";

/// The guest path of the library folder with this number.
pub(super) fn lib_path(number: usize) -> String {
    format!("{LIBS}{number}")
}

pub(crate) fn is_lib_path(guest: &str) -> bool {
    guest.strip_prefix(LIBS).is_some_and(|number| number.parse::<usize>().is_ok())
}

/// One host directory, and the path at which the guest sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub host: PathBuf,
    /// A folder beneath `host`, to be opened without leaving it. A narrowed grant names its
    /// parent's directory in `host`, so that swapping a symlink later cannot widen it.
    pub subpath: Option<PathBuf>,
    pub guest: String,
    pub writable: bool,
}

impl Grant {
    /// Whether scripts import modules from it.
    pub fn is_lib(&self) -> bool {
        !self.writable && is_lib_path(&self.guest)
    }

    /// The parts of this grant that `parents` also give.
    pub(super) fn narrowed_to(&self, parents: &[Self]) -> Vec<Self> {
        // Where grants of the parent's nest, the one that gives the most counts.
        let whole = parents.iter().filter_map(|parent| self.within(parent));
        match whole.max_by_key(|grant| grant.writable) {
            Some(grant) => vec![grant],
            // A part of a library folder would hold modules under other names.
            None if self.is_lib() => Vec::new(),
            None => parents.iter().filter_map(|parent| self.around(parent)).collect(),
        }
    }

    /// `parent`, at its place in our guest path, if it lies inside `self`.
    fn around(&self, parent: &Self) -> Option<Self> {
        let parents = parent.resolve()?;
        let below = parents.strip_prefix(self.resolve()?).ok()?;
        Some(Self {
            guest: format!("{}/{}", self.guest.trim_end_matches('/'), below.to_str()?),
            writable: self.writable && parent.writable,
            ..parent.clone()
        })
    }

    /// `self`, opened by way of `parent`, if it lies inside that.
    fn within(&self, parent: &Self) -> Option<Self> {
        let (own, parents) = (self.resolve()?, parent.resolve()?);
        let host = parent.host.canonicalize().ok()?;
        let subpath = own.strip_prefix(&host).ok().filter(|_| own.starts_with(parents))?;
        Some(Self {
            subpath: Some(subpath.to_owned()).filter(|path| !path.as_os_str().is_empty()),
            host,
            guest: self.guest.clone(),
            writable: self.writable && parent.writable,
        })
    }

    /// Its directory, absolute and free of symlinks, if that exists.
    pub fn resolve(&self) -> Option<PathBuf> {
        self.path().canonicalize().ok()
    }

    /// Its directory, as it was named.
    pub fn path(&self) -> PathBuf {
        self.subpath.iter().fold(self.host.clone(), |host, below| host.join(below))
    }
}
