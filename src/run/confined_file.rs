//! A strategy that a stranger's file names, and that must lie in that file's folder.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::Strategy;
use crate::base::document::{Node, SettingError};
use crate::base::text::clip;

impl Strategy {
    /// Reads the file that `name` gives, and finds its real path. `folder` is free of symlinks, and
    /// is that of an `owner` such as a mission. A file that is in `known` is not read again.
    pub(crate) fn beside(
        name: &Node<'_>,
        folder: &Path,
        owner: &str,
        known: &HashMap<PathBuf, Self>,
    ) -> Result<(PathBuf, Self), SettingError> {
        let outside = || {
            name.fault(format!(
                "`{}` is outside the {owner}'s folder",
                clip(name.text().unwrap_or_default(), 200)
            ))
            .with_help(format!("keep it beside the {owner} file, or in a folder below that"))
        };
        let (path, shown) = (folder.join(name.text()?), clip(name.text()?, 200));
        // Refused by its spelling, so that the answer does not tell which outside files exist.
        if !path.starts_with(folder) || path.components().any(|part| part == Component::ParentDir) {
            return Err(outside());
        }
        let path = path.canonicalize().map_err(|cause| {
            let help =
                format!("a path starts from the {owner} file's folder, and is written with `/`");
            name.fault(format!("cannot read `{shown}`: {cause}")).with_help(help)
        })?;
        if !path.starts_with(folder) {
            return Err(outside());
        }
        // Reading a FIFO would never end.
        if !path.is_file() {
            return Err(name.fault(format!("`{shown}` is not a file")));
        }
        match known.get(&path).cloned().map_or_else(|| Self::from_file(&path), Ok) {
            Ok(strategy) => Ok((path, strategy)),
            Err(error) => Err(name.fault(format!("`{shown}`: {}", error.diagnostic()))),
        }
    }
}
