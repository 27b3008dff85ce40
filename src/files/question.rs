//! What an approver is asked about a change.

use serde_json::{Map, Value};

use super::Files;
use super::op::{Action, FileOp, Intent};

/// A change as an approver sees it: with the paths that it will really touch, symlinks resolved.
#[derive(Debug, PartialEq)]
pub(crate) struct Question {
    /// The number of the operation that it is about.
    pub(crate) serial: u64,
    /// The operation's name in the journal.
    pub(crate) op: String,
    pub(crate) args: Map<String, Value>,
}

impl Files {
    /// What must be approved before this change, unless an approval already covers it.
    ///
    /// A write is covered by the opening of its file. If only a record says that this was opened,
    /// that same question is put again: the user's own store can answer it, and a journal cannot.
    pub(crate) fn question(&self, op: &FileOp, intent: &Intent) -> Option<Question> {
        let descriptor = self.table.get(op.fd).ok()?;
        let is_on_writer = !descriptor.is_dir && descriptor.flags.writes();
        if is_on_writer && descriptor.approved {
            return None;
        }
        let opening = Action::Open(descriptor.flags);
        let (serial, action) =
            if is_on_writer { (descriptor.serial, &opening) } else { (self.serial, &op.action) };
        let mut args = match serde_json::to_value(action) {
            Ok(Value::Object(args)) => args,
            _ => Map::new(),
        };
        let name = args.shift_remove("op").and_then(|name| name.as_str().map(str::to_owned));
        args.retain(|key, _| !matches!(key.as_str(), "to_fd" | "to_name"));
        let at = if descriptor.is_dir { &intent.at } else { &descriptor.path };
        args.insert("path".into(), self.table.in_grant_of(descriptor, at).into());
        if let Some(Ok(dir)) = action.destination().map(|(fd, _)| self.table.get(fd)) {
            args.insert("to".into(), self.table.in_grant_of(dir, &intent.to).into());
        }
        Some(Question { serial, op: name.unwrap_or_default(), args })
    }
}
