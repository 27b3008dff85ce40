//! Compiled code on disk. Whoever can write it can run native code, so it is used only if nobody
//! but this user or root can. The cache never fails a run: whatever goes wrong is a miss.

use std::fs::{self, DirEntry, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use wasmtime::Engine;

use super::nans;
use crate::base::folders::{DRAFT_PREFIX, write_by_rename};
use crate::language::Language;

/// Past this, the entries that were used longest ago go: strangers' modules must not fill the disk.
const MAX_BYTES: u64 = 1 << 30;
const EXTENSION: &str = "cwasm";
/// An entry's time of modification is that of its last use, to within this.
const USE_PRECISION: Duration = Duration::from_secs(3600);
/// No entry takes this long to write.
const DRAFT_LIFE: Duration = Duration::from_secs(3600);

pub(crate) struct Cache {
    folder: PathBuf,
    /// Tells apart the code of different versions, settings and processors.
    flavour: u64,
}

/// A hasher whose result, unlike that of the standard one, is specified.
struct Sha256Hasher(Sha256);

impl Hasher for Sha256Hasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        let digest = self.0.clone().finalize();
        u64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
    }
}

/// A file of `length` bytes of native code, followed by their checksum, which has been checked.
pub(super) struct CacheFile {
    pub file: File,
    length: u64,
}

impl CacheFile {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut code = vec![0; self.length as usize];
        self.file.read_exact_at(&mut code, 0).map(|()| code)
    }
}

impl Cache {
    pub(super) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = Sha256Hasher(Sha256::new());
        (engine.precompile_compatibility_hash(), nans::VERSION).hash(&mut hasher);
        Self { folder, flavour: hasher.finish() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether nobody but this user or root can write in the folder, if it exists.
    pub(crate) fn is_private(&self) -> bool {
        self.folder.metadata().map_or(true, |folder| is_trusted(&folder))
    }

    /// Whether a run of this module would start from here.
    pub(crate) fn holds(&self, module_hash: &str) -> bool {
        self.open(module_hash).is_some()
    }

    /// A module's entry, if it is there and sound.
    pub(super) fn open(&self, module_hash: &str) -> Option<CacheFile> {
        let path = self.path(module_hash);
        if !self.is_private() || !path.is_file() {
            return None;
        }
        let file = File::open(path).ok()?;
        let mut sum = [0; 4];
        let metadata = file.metadata().ok().filter(is_trusted)?;
        let length = metadata.len().checked_sub(sum.len() as u64)?;
        if metadata.modified().ok()?.elapsed().is_ok_and(|age| age > USE_PRECISION) {
            // It fails in a cache that is read-only, which nothing is evicted from either.
            let _ = file.set_modified(SystemTime::now());
        }
        file.read_exact_at(&mut sum, length).ok()?;
        let code = BufReader::with_capacity(64 << 10, (&file).take(length));
        (checksum(module_hash, code).ok()? == sum).then_some(CacheFile { file, length })
    }

    pub(super) fn keep(&self, module_hash: &str, code: &[u8]) {
        self.keep_if_it_loads(module_hash, code, |_| Some(()));
    }

    /// Writes a module's code, and makes that its entry only if `load` gives something for it.
    pub(super) fn keep_if_it_loads<T>(
        &self,
        module_hash: &str,
        code: &[u8],
        load: impl FnOnce(CacheFile) -> Option<T>,
    ) -> Option<T> {
        if !self.is_private() {
            return None;
        }
        let written = write_by_rename(&self.path(module_hash), |file| {
            file.write_all(code)?;
            file.write_all(&checksum(module_hash, code)?)?;
            let entry = CacheFile { file: file.try_clone()?, length: code.len() as u64 };
            load(entry).ok_or_else(|| io::Error::other("it cannot run here"))
        });
        let written =
            written.inspect_err(|cause| tracing::warn!(%cause, "compiled code cannot be cached"));
        written.ok().inspect(|_| self.evict(MAX_BYTES))
    }

    fn path(&self, module_hash: &str) -> PathBuf {
        self.folder.join(format!("{module_hash}-{:016x}.{EXTENSION}", self.flavour))
    }

    /// The interpreters go last: they take longest to compile, and a host that has one in memory does
    /// not mark it as used.
    fn evict(&self, max_bytes: u64) {
        let listed = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let listed = listed.inspect(|entry| drop(remove_if_abandoned(entry)));
        let mut entries: Vec<_> = listed
            .filter(|entry| entry.path().extension().is_some_and(|ext| ext == EXTENSION))
            .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
            .collect();
        let interpreters: Vec<_> =
            Language::all().map(|it| self.path(it.interpreter.hash)).collect();
        entries.sort_by_cached_key(|(metadata, path)| {
            std::cmp::Reverse((interpreters.contains(path), metadata.modified().ok()))
        });
        let mut total = 0;
        for (metadata, path) in entries {
            total += metadata.len();
            if total > max_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Removes the draft of an entry whose writer was killed.
fn remove_if_abandoned(entry: &DirEntry) -> io::Result<()> {
    if entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
        && entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > DRAFT_LIFE)
    {
        fs::remove_file(entry.path())?;
    }
    Ok(())
}

fn is_trusted(file: &Metadata) -> bool {
    trusts(rustix::process::geteuid().as_raw(), (file.uid(), file.gid()), file.mode())
}

/// Root can run code as `user` anyway, and owns what the build of a container image leaves.
fn trusts(user: u32, (owner, group): (u32, u32), mode: u32) -> bool {
    // Many systems give each user a group of their own, and a umask that lets it write.
    let strangers = if owner == user && group == user { 0o002 } else { 0o022 };
    (owner == user || owner == 0) && mode & strangers == 0
}

/// Catches damage, and an entry under another's name. It is no defence against a forger.
fn checksum(module_hash: &str, mut code: impl BufRead) -> io::Result<[u8; 4]> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(module_hash.as_bytes());
    while let piece @ [_, ..] = code.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        code.consume(length);
    }
    Ok(hasher.finalize().to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eviction_spares_an_interpreter_and_then_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), flavour: 1 };
        let oldest_first = [crate::language::RHAI.interpreter.hash, "used", "idle"];
        for (hash, days) in oldest_first.into_iter().zip([3, 2, 1]) {
            cache.keep(hash, &[0; 96]);
            let written = SystemTime::now() - Duration::from_secs(days * 86_400);
            File::open(cache.path(hash)).unwrap().set_modified(written).unwrap();
        }
        assert!(cache.open("used").is_some());
        for (room, kept) in [(200, [true, true, false]), (100, [true, false, false])] {
            cache.evict(room);
            assert_eq!(oldest_first.map(|hash| cache.path(hash).exists()), kept);
        }
    }

    #[test]
    fn only_an_old_draft_is_swept_and_code_that_does_not_load_is_not_kept() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), flavour: 1 };
        let files = [(".tmp-strategy-old", 2), (".tmp-strategy-new", 0), ("notes", 2)].map(
            |(name, hours)| {
                let path = folder.path().join(name);
                let written = SystemTime::now() - Duration::from_secs(hours * 3600);
                File::create(&path).unwrap().set_modified(written).unwrap();
                path
            },
        );
        cache.keep("sound", &[0]);
        assert_eq!(files.map(|path| path.exists()), [false, true, true]);

        assert_eq!(cache.keep_if_it_loads("sound", &[1], |_| None::<()>), None);
        assert_eq!(cache.open("sound").unwrap().read().unwrap(), [0]);
    }

    #[test]
    fn code_is_trusted_only_if_nobody_but_the_user_or_root_can_write_it() {
        for (owner_and_group, mode, trusted) in [
            ((1000, 1000), 0o775, true),
            ((1000, 100), 0o755, true),
            ((0, 0), 0o755, true),
            ((1000, 1000), 0o757, false),
            ((1000, 100), 0o775, false),
            ((0, 0), 0o775, false),
            ((0, 1000), 0o775, false),
            ((0, 0), 0o1777, false),
            ((1001, 1001), 0o555, false),
        ] {
            assert_eq!(
                trusts(1000, owner_and_group, mode),
                trusted,
                "{owner_and_group:?} {mode:o}"
            );
        }
        assert!(!trusts(0, (1000, 1000), 0o700));
    }
}
