//! Where the host keeps its own files, and how it writes them.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

/// The folder for OAuth's tokens, within that for runs.
pub(crate) const LOGINS: &str = "logins";
/// How a file's name starts until [`write_by_rename`] has finished it.
pub(crate) const DRAFT_PREFIX: &str = ".tmp-strategy-";

/// The folder for runs.
pub(crate) fn home() -> Option<PathBuf> {
    from_env("STRATEGY_HOME").or_else(default_home)
}

/// The folder for runs while no variable names another.
pub(crate) fn default_home() -> Option<PathBuf> {
    let base = etcetera::base_strategy::choose_native_strategy().ok()?;
    Some(base.state_dir().unwrap_or_else(|| base.data_dir()).join("strategy"))
}

/// The folder for compiled code.
pub(crate) fn cache() -> Option<PathBuf> {
    from_env("STRATEGY_CACHE").or_else(|| {
        let base = etcetera::base_strategy::choose_native_strategy().ok()?;
        Some(base.cache_dir().join("strategy"))
    })
}

fn from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Creates a folder, and any above it, for this user alone.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file that is for this user alone, and creates its folder if that is what it lacks.
pub(crate) fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.mode(0o600).open(path).or_else(|_| {
        create_private(folder_of(path))?;
        options.open(path)
    })
}

/// Writes a private file that others see whole or not at all.
pub(crate) fn write_by_rename<T>(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<T>,
) -> io::Result<T> {
    let folder = folder_of(path);
    create_private(folder)?;
    let mut draft = tempfile::NamedTempFile::with_prefix_in(DRAFT_PREFIX, folder)?;
    let written = write(draft.as_file_mut())?;
    draft.persist(path)?;
    Ok(written)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new("."))
}
