//! The one folder from which clients may run strategy files.

use std::io;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt as _, OpenOptions};

use crate::base::text::{clip, read_capped};
use crate::journal::MAX_MODULE_BYTES;
use crate::language::{is_strategy_file, strategy_file_kinds};
use crate::{Error, Result, Strategy};

/// How many entries a listing looks at.
const MAX_VISITS: usize = 50_000;

pub(crate) struct Workspace {
    dir: Dir,
    /// The operator's settings, which may lie inside, and which a link must not pass off as a script.
    hidden: Vec<PathBuf>,
}

impl Workspace {
    pub fn open(path: &Path, hidden: Vec<PathBuf>) -> Result<Self> {
        let dir = Dir::open_ambient_dir(path, ambient_authority());
        Ok(Self { dir: dir.map_err(|cause| Error::unreadable(path, &cause))?, hidden })
    }

    pub(super) fn strategy(&self, file: &str) -> Result<Strategy> {
        let refuse = |why: &str| {
            Error::invalid(format!("cannot run `{}`: {why}", clip(file, 200)))
                .with_help("list_strategies shows what the workspace holds")
        };
        let path = Path::new(file);
        if !is_strategy_file(path) {
            return Err(refuse(&format!("a strategy is a {} file", strategy_file_kinds())));
        }
        let opened = self.open_file(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::PermissionDenied if cause.raw_os_error().is_none() => {
                refuse("the file is outside the workspace")
            }
            _ => refuse(&cause.to_string()),
        })?;
        let strategy = Strategy::from_saved(path, read_capped(opened, MAX_MODULE_BYTES)?)?;
        Ok(strategy.named(&path.file_name().unwrap_or_default().to_string_lossy()))
    }

    /// The strategy files in order, and whether the search was cut short. It follows no link and
    /// enters no hidden folder.
    pub(super) fn list(&self) -> (Vec<String>, bool) {
        let (mut files, mut visits) = (Vec::new(), 0);
        let mut folders = std::collections::VecDeque::from([PathBuf::new()]);
        while let Some(folder) = folders.pop_front() {
            let entries = self.dir.read_dir(Path::new(".").join(&folder)).into_iter().flatten();
            for entry in entries.flatten().take(MAX_VISITS - visits) {
                visits += 1;
                let path = folder.join(entry.file_name());
                match entry.file_type() {
                    _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                    Ok(kind) if kind.is_dir() => folders.push_back(path),
                    Ok(kind) if kind.is_file() && is_strategy_file(&path) => {
                        files.extend(path.to_str().map(String::from));
                    }
                    _ => {}
                }
            }
        }
        files.sort();
        (files, visits == MAX_VISITS)
    }

    fn open_file(&self, path: &Path) -> io::Result<cap_std::fs::File> {
        // Opening a FIFO would otherwise wait for a writer.
        let file = self.dir.open_with(path, OpenOptions::new().read(true).nonblock(true))?;
        let found = file.metadata()?;
        let is_same =
            |other: std::fs::Metadata| (other.dev(), other.ino()) == (found.dev(), found.ino());
        if !found.is_file() || self.hidden.iter().any(|path| path.metadata().is_ok_and(is_same)) {
            return Err(io::Error::other("it is not a strategy file"));
        }
        Ok(file)
    }
}
