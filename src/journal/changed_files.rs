//! Which files a run has changed.

use std::collections::BTreeSet;

use super::FileIntent;
use crate::base::text::clip;
use crate::files::Action;

/// The first few paths that a run created, wrote, renamed or removed, or was about to.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChangedFiles {
    paths: BTreeSet<String>,
    has_more: bool,
}

impl ChangedFiles {
    const MAX_PATHS: usize = 10;

    /// The paths, and a last word if there are others.
    pub fn list(&self) -> Vec<&str> {
        self.paths.iter().map(String::as_str).chain(self.has_more.then_some("and more")).collect()
    }

    pub(super) fn note(&mut self, change: &FileIntent) {
        let only_opens = matches!(change.op.action, Action::Open(flags) if !flags.truncate);
        if self.has_more || only_opens && !change.intent.creates {
            return;
        }
        for path in std::iter::once(&change.op.path).chain(&change.op.to) {
            let path = clip(path, 200);
            if self.paths.contains(&*path) {
                continue;
            }
            self.has_more = self.paths.len() == Self::MAX_PATHS;
            if !self.has_more {
                self.paths.insert(path.into_owned());
            }
        }
    }
}
