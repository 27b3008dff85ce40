//! The first half of a change: every rule is checked and the intent worked out, changing nothing.

use super::errno::{Errno, FileResult, Rule};
use super::op::{Action, FileOp, FileReply, Intent, Kind, OpenFlags};
use super::root::{Resolved, Root};
use super::{Files, Plan, links};

impl Files {
    /// `earlier` is the recorded intent of this same change, if a crash cut it short. It can make
    /// the change count as done or cost more, but whatever is still to do is checked afresh.
    pub(super) fn intend(&mut self, op: &FileOp, earlier: Option<&Intent>) -> FileResult<Plan> {
        let destination = op.action.destination().map(|(fd, _)| fd);
        for fd in [op.fd].into_iter().chain(destination) {
            if let Some(rule) = self.root(fd)?.frozen {
                return Err(rule.into());
            }
        }
        if let Some(earlier) = earlier
            && self.has_happened(op, earlier)?
        {
            return Ok(Plan::Reply(FileReply::Done));
        }
        let mut intent = match &op.action {
            Action::Open(flags) => self.intend_open(op, *flags, earlier)?,
            Action::Write { offset, data } => {
                let offset = offset.or(earlier.and_then(|earlier| earlier.offset));
                self.intend_fill(op.fd, offset, data.0.len() as u64)?
            }
            Action::Resize { size } | Action::Allocate { size } => {
                Intent { offset: None, ..self.intend_fill(op.fd, Some(*size), 0)? }
            }
            Action::SetTimes { .. } if self.is_on_open_file(op) => Intent::default(),
            Action::SetTimes { follow, .. } => {
                let (_, found) = self.find(op, *follow)?;
                found.accessible_kind()?;
                Intent { at: found.path, ..Intent::default() }
            }
            _ => self.intend_naming(op)?,
        };
        if let Some(earlier) = earlier {
            intent.adds = intent.adds.max(earlier.adds);
            intent.creates |= earlier.creates;
        }
        self.quota.check(&intent)?;
        Ok(Plan::Change(intent))
    }

    /// Whether a change to names is already in place. The other changes can safely be made again.
    fn has_happened(&self, op: &FileOp, earlier: &Intent) -> FileResult<bool> {
        let exists = |fd, path| {
            let found = self.root(fd)?.find("", path, false);
            FileResult::Ok(found.is_ok_and(|found| found.meta.is_some()))
        };
        Ok(match op.action {
            Action::CreateDir | Action::Symlink { .. } => exists(op.fd, &earlier.at)?,
            Action::Link { to_fd, .. } => exists(to_fd, &earlier.to)?,
            Action::Remove | Action::RemoveDir => !exists(op.fd, &earlier.at)?,
            Action::Rename { to_fd, .. } => {
                !exists(op.fd, &earlier.at)? && exists(to_fd, &earlier.to)?
            }
            _ => false,
        })
    }

    fn intend_open(
        &self,
        op: &FileOp,
        flags: OpenFlags,
        earlier: Option<&Intent>,
    ) -> FileResult<Intent> {
        let must_be_new = flags.create && flags.exclusive;
        if flags.create && op.name.as_ref().is_some_and(|name| name.ends_with('/')) {
            self.entry(op.fd, op.name.as_deref())?;
            return Err(Errno::Isdir.into());
        }
        let (_, found) = self.find(op, !flags.nofollow && !must_be_new)?;
        let creates = flags.create && found.meta.is_none();
        if !creates {
            // The file that the interrupted open made is still empty.
            let is_ours = earlier.is_some_and(|earlier| earlier.creates)
                && found.meta.as_ref().is_some_and(|meta| meta.is_file() && meta.len() == 0);
            match found.accessible_kind()? {
                _ if must_be_new && !is_ours => return Err(Errno::Exist.into()),
                Kind::Dir => return Err(Errno::Isdir.into()),
                Kind::Symlink => return Err(Errno::Loop.into()),
                _ if flags.directory => return Err(Errno::Notdir.into()),
                _ => {}
            }
        }
        Ok(Intent { at: found.path, creates, ..Intent::default() })
    }

    /// Intends to fill `len` bytes of an open file from `offset`, or else from its end.
    fn intend_fill(&mut self, fd: u32, offset: Option<u64>, len: u64) -> FileResult<Intent> {
        if !self.table.get(fd)?.flags.writes() {
            return Err(Errno::Inval.into());
        }
        let file = self.handle(fd)?;
        let offset = match offset {
            Some(offset) => offset,
            None => file.metadata()?.len(),
        };
        let adds = self.quota.cost(&file, offset..offset.saturating_add(len))?;
        Ok(Intent { offset: Some(offset), adds, ..Intent::default() })
    }

    /// Intends to create, remove or rename a name.
    fn intend_naming(&self, op: &FileOp) -> FileResult<Intent> {
        let entry = self.entry(op.fd, op.name.as_deref())?;
        let mut intent = Intent { at: entry.found.path.clone(), ..Intent::default() };
        match &op.action {
            Action::CreateDir => {
                entry.check_free(Kind::Dir)?;
                intent.creates = true;
            }
            Action::Symlink { target } => {
                entry.check_free(Kind::Symlink)?;
                links::check_link(entry.root, &intent.at, target)?;
                (intent.creates, intent.adds) = (true, target.len() as u64);
            }
            Action::Remove if entry.kind()? == Kind::Dir => return Err(Errno::Isdir.into()),
            Action::Remove => {}
            Action::RemoveDir if entry.is_dots => return Err(Errno::Inval.into()),
            Action::RemoveDir if entry.kind()? != Kind::Dir => return Err(Errno::Notdir.into()),
            Action::RemoveDir => {}
            Action::Rename { to_fd, to_name } => {
                let to = self.entry(*to_fd, Some(to_name))?;
                if entry.is_dots || to.is_dots {
                    return Err(Errno::Busy.into());
                }
                if entry.kind()? != Kind::Dir && to.has_slash {
                    return Err(Errno::Notdir.into());
                }
                if to.found.meta.is_some() {
                    to.found.accessible_kind()?;
                }
                entry.check_links_at(&to)?;
                intent.to = to.found.path;
            }
            Action::Link { to_fd, to_name } => {
                let to = self.entry(*to_fd, Some(to_name))?;
                let kind = entry.kind()?;
                to.check_free(Kind::File)?;
                if kind == Kind::Dir {
                    return Err(Errno::Perm.into());
                }
                entry.check_links_at(&to)?;
                (intent.creates, intent.to) = (true, to.found.path);
            }
            _ => return Err(Errno::Inval.into()),
        }
        Ok(intent)
    }

    fn entry(&self, fd: u32, name: Option<&str>) -> FileResult<Location<'_>> {
        let name = name.unwrap_or_default();
        if name.starts_with('/') {
            return Err(Rule::OutsideGrant.into());
        }
        let bare = name.trim_end_matches('/');
        let (root, found) = self.find_beneath(fd, bare, false)?;
        let is_dots = matches!(bare.rsplit('/').next(), Some("." | ".."));
        Ok(Location { root, found, has_slash: bare.len() < name.len(), is_dots })
    }
}

/// A name in a directory, as opposed to what it may lead to.
struct Location<'a> {
    root: &'a Root,
    found: Resolved,
    /// It was spelt with a `/` at the end, so it must be a directory.
    has_slash: bool,
    /// It was spelt `.` or `..`, which cannot be removed or renamed.
    is_dots: bool,
}

impl Location<'_> {
    fn kind(&self) -> FileResult<Kind> {
        match self.found.accessible_kind()? {
            Kind::File | Kind::Symlink if self.has_slash => Err(Errno::Notdir.into()),
            kind => Ok(kind),
        }
    }

    fn check_free(&self, new: Kind) -> Result<(), Errno> {
        match self.found.meta {
            Some(_) => Err(Errno::Exist),
            None if self.has_slash && new != Kind::Dir => Err(Errno::Noent),
            None => Ok(()),
        }
    }

    /// Checks that no symlink points out of its grant once this is also, or instead, at `to`.
    fn check_links_at(&self, to: &Self) -> FileResult<()> {
        let (from, new) = (&self.found.path, &to.found.path);
        match self.kind()? {
            Kind::Symlink => links::check_link(to.root, new, &self.root.target(from)?),
            Kind::Dir => links::check_move(self.root, from, new, std::ptr::eq(self.root, to.root)),
            Kind::File | Kind::Other => Ok(()),
        }
    }
}
