//! Keeps a guest from leaving behind a symlink that points out of its grant.
//!
//! The guest could not follow one, but the next program to read the directory would. A target may
//! climb only at its start, and no higher than the grant: a later `..` would depend on names that
//! the guest can still turn into other symlinks.

use super::errno::{FileFailure, FileResult, Rule};
use super::join;
use super::op::Kind;
use super::root::{Root, kind_of, parent};

/// Entries searched for symlinks when a directory moves; a larger one stays where it is.
const MAX_SEARCHED: usize = 1_000_000;

/// Checks a symlink to `target` that is about to appear at `path`.
pub(super) fn check_link(root: &Root, path: &str, target: &str) -> FileResult<()> {
    check_target(path, target)?;
    // It may lead through a symlink that was there before the run.
    match root.find("", &join(parent(path), target), true) {
        Err(FileFailure::Refused(Rule::OutsideGrant)) => Err(Rule::LinkOut.into()),
        _ => Ok(()),
    }
}

/// Checks the symlinks in the directory `from`, which is about to become `to`.
pub(super) fn check_move(root: &Root, from: &str, to: &str, same_grant: bool) -> FileResult<()> {
    if same_grant && depth(to) >= depth(from) {
        return Ok(());
    }
    let mut ahead = vec![String::new()];
    let mut searched = 0;
    while let Some(dir) = ahead.pop() {
        for entry in root.dir.read_dir(join(from, &dir))? {
            let entry = entry?;
            searched += 1;
            if searched > MAX_SEARCHED {
                return Err(Rule::LinkOut.into());
            }
            let path = || entry.file_name().to_str().map(|name| join(&dir, name));
            match kind_of(entry.metadata()?.file_type()) {
                Kind::Dir => ahead.push(path().ok_or(Rule::LinkOut)?),
                Kind::Symlink => {
                    let path = path().ok_or(Rule::LinkOut)?;
                    check_target(&join(to, &path), &root.target(&join(from, &path))?)?;
                }
                Kind::File | Kind::Other => {}
            }
        }
    }
    Ok(())
}

fn check_target(path: &str, target: &str) -> Result<(), Rule> {
    let names = || target.split('/').filter(|name| !matches!(*name, "" | "."));
    let climbs = names().take_while(|name| *name == "..").count();
    let climbs_later = names().skip(climbs).any(|name| name == "..");
    if target.starts_with('/') || climbs > depth(path) || climbs_later {
        return Err(Rule::LinkOut);
    }
    Ok(())
}

/// How many directories lie between the grant and the last name of `path`.
fn depth(path: &str) -> usize {
    path.matches('/').count()
}
