//! The hashes of the files that a completed mission wrote.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sha2::{Digest, Sha256};

use crate::engines::mission::WrittenFile;
use crate::hooks::Grant;
use crate::{Error, Policy, Result};

/// Hashes those of the guest paths under `policy` that are still files, and names them as they are
/// seen under `wider`, which is the parent's or the operator's.
pub(super) async fn hash(
    written: BTreeSet<String>,
    policy: &Policy,
    wider: &Policy,
) -> Result<Vec<WrittenFile>> {
    if written.is_empty() {
        return Ok(Vec::new());
    }
    let (policy, wider) = (policy.clone(), wider.clone());
    let one = move |path: &String| {
        let (grant, below) = locate(&policy, path)?;
        let (sha256, bytes) = digest(grant, &below)?;
        Some(WrittenFile { path: guest_path(&wider, &root(grant)?.join(below))?, sha256, bytes })
    };
    let hashed = tokio::task::spawn_blocking(move || written.iter().filter_map(one).collect());
    hashed.await.map_err(|cause| Error::host(format!("cannot hash the mission's files: {cause}")))
}

/// The writable grant that holds a guest path, and the way there from it.
fn locate<'a>(policy: &'a Policy, guest: &str) -> Option<(&'a Grant, PathBuf)> {
    let rooted = |guest: &str| Path::new("/").join(guest);
    let below = |grant: &Grant| Some(rooted(guest).strip_prefix(rooted(&grant.guest)).ok()?.into());
    let writable = policy.grants().iter().filter(|grant| grant.writable);
    let holders = writable.filter_map(|grant| Some((grant, below(grant)?)));
    holders.min_by_key(|(_, below): &(_, PathBuf)| below.components().count())
}

fn guest_path(policy: &Policy, host: &Path) -> Option<String> {
    policy.grants().iter().find_map(|grant| {
        let below = host.strip_prefix(root(grant)?).ok()?;
        Path::new(&grant.guest).join(below).to_str().map(String::from)
    })
}

fn root(grant: &Grant) -> Option<PathBuf> {
    Some(grant.host.canonicalize().ok()?.join(grant.subpath.clone().unwrap_or_default()))
}

/// The file is opened by way of the grant, so no link leads to one that the guest could not read.
fn digest(grant: &Grant, below: &Path) -> Option<(String, u64)> {
    let mut dir = Dir::open_ambient_dir(&grant.host, ambient_authority()).ok()?;
    if let Some(subpath) = &grant.subpath {
        dir = dir.open_dir(subpath).ok()?;
    }
    dir.metadata(below).ok().filter(|metadata| metadata.is_file())?;
    let mut file = BufReader::with_capacity(1 << 16, dir.open(below).ok()?);
    let (mut hasher, mut bytes) = (Sha256::new(), 0);
    loop {
        let chunk = file.fill_buf().ok()?;
        let length = chunk.len();
        if length == 0 {
            return Some((hex::encode(hasher.finalize()), bytes));
        }
        hasher.update(chunk);
        bytes += length as u64;
        file.consume(length);
    }
}
