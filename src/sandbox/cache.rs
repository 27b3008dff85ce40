//! Compiled code on disk. Whoever can write it can run native code, so only a private folder is
//! used. The cache never fails a run: whatever goes wrong is a miss.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use wasmtime::Engine;

use crate::folders::write_by_rename;

/// Past this, the oldest entries go: strangers' modules must not fill the disk.
const MAX_BYTES: u64 = 1 << 30;
const EXTENSION: &str = "cwasm";

pub(crate) struct Cache {
    folder: PathBuf,
    /// Tells apart the code of different versions, settings and processors.
    flavour: u64,
}

/// A file of `length` bytes of native code, followed by their checksum, which has been checked.
pub(super) struct Entry {
    pub file: File,
    length: u64,
}

impl Entry {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut code = vec![0; self.length as usize];
        self.file.read_exact_at(&mut code, 0).map(|()| code)
    }
}

impl Cache {
    pub(super) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, flavour: hasher.finish() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether nobody else can write in the folder, if it exists.
    pub(crate) fn is_private(&self) -> bool {
        self.folder.metadata().map_or(true, |folder| is_ours_alone(&folder))
    }

    /// A module's entry, if it is there and sound.
    pub(super) fn open(&self, module_hash: &str) -> Option<Entry> {
        let path = self.path(module_hash);
        if !self.is_private() || !path.is_file() {
            return None;
        }
        let file = File::open(path).ok()?;
        let mut sum = [0; 4];
        let length =
            file.metadata().ok().filter(is_ours_alone)?.len().checked_sub(sum.len() as u64)?;
        file.read_exact_at(&mut sum, length).ok()?;
        let code = BufReader::with_capacity(64 << 10, (&file).take(length));
        (checksum(module_hash, code).ok()? == sum).then_some(Entry { file, length })
    }

    pub(super) fn keep(&self, module_hash: &str, code: &[u8]) {
        if !self.is_private() {
            return;
        }
        let written = write_by_rename(&self.path(module_hash), |file| {
            file.write_all(code)?;
            file.write_all(&checksum(module_hash, code)?)
        });
        match written {
            Ok(()) => self.evict(),
            Err(cause) => tracing::warn!(%cause, "compiled code cannot be cached"),
        }
    }

    fn path(&self, module_hash: &str) -> PathBuf {
        self.folder.join(format!("{module_hash}-{:016x}.{EXTENSION}", self.flavour))
    }

    fn evict(&self) {
        let listed = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut entries: Vec<_> = listed
            .filter(|entry| entry.path().extension().is_some_and(|ext| ext == EXTENSION))
            .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
            .collect();
        entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
        let mut total = 0;
        for (metadata, path) in entries {
            total += metadata.len();
            if total > MAX_BYTES {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn is_ours_alone(metadata: &Metadata) -> bool {
    let group_may_write = metadata.mode() & 0o020 != 0;
    // Many systems give each user a group of their own, and a umask that lets it write.
    let own_group = metadata.gid() == metadata.uid();
    metadata.uid() == rustix::process::geteuid().as_raw()
        && metadata.mode() & 0o002 == 0
        && (own_group || !group_may_write)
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
