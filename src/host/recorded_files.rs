//! Files that answer from the record of a run, so that a trial changes no directory.
//!
//! A trial must make the recorded changes in the recorded order, though it may write other bytes.
//! Between two changes it may repeat or skip whatever the record looked at there.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Host;
use crate::base::outcome::Stop;
use crate::base::text::clip;
use crate::files::{Action, Errno, FileOp, FileReply, Intent};
use crate::journal::{Entry, FileIntent, FileResult, FileStep, Mount};
use crate::{Journal, Result};

/// What a run's files answered. A saved schedule holds one, so its serialised form is for good.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FileRecording {
    pub dirs: Vec<Mount>,
    steps: Vec<Step>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Step {
    op: Arc<FileOp>,
    /// Only a change that went ahead has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    intent: Option<Intent>,
    reply: FileReply,
}

#[derive(Debug, Default)]
struct Index {
    changes: Vec<usize>,
    /// The other steps, by the number of changes before each and its [`signature`].
    looks: HashMap<(usize, String), usize>,
}

/// One run's place in a recording.
#[derive(Debug)]
pub(crate) struct FilePlayback {
    recording: Arc<FileRecording>,
    changes_made: usize,
    /// The files to which it wrote other bytes than the record did.
    rewritten: HashSet<String>,
    first_rewritten: Option<String>,
    /// The first operation that had no answer.
    pub missed: Option<String>,
}

impl FileRecording {
    pub fn read(journal: &Journal) -> Result<Self> {
        let mut recording = Self { dirs: journal.start.dirs.clone(), ..Self::default() };
        let (mut reader, mut begun) = (journal.reader()?, None);
        while let Some(entry) = reader.next_entry()? {
            let (op, intent, reply) = match (entry, begun.take()) {
                (Entry::File(FileStep { op, reply, .. }), _) => (op, None, reply),
                (Entry::FileResult(result), Some(FileIntent { op, intent, .. })) => {
                    (op, Some(intent), result.reply)
                }
                (Entry::FileIntent(intent), _) | (_, Some(intent)) => {
                    begun = Some(intent);
                    continue;
                }
                _ => continue,
            };
            recording.steps.push(Step { op, intent, reply });
        }
        Ok(recording)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (at, step) in self.steps.iter().enumerate() {
                match step.intent {
                    Some(_) => index.changes.push(at),
                    None => _ = index.looks.insert((index.changes.len(), signature(&step.op)), at),
                }
            }
            index
        })
    }
}

/// What makes two operations the same, whatever descriptor they use and whatever they write.
fn signature(op: &FileOp) -> String {
    match &op.action {
        Action::Write { .. } => format!("write {}", op.path),
        action => format!("{action:?} {:?} {:?}", op.path, op.to),
    }
}

impl FilePlayback {
    pub fn new(recording: Arc<FileRecording>) -> Self {
        Self {
            recording,
            changes_made: 0,
            rewritten: HashSet::new(),
            first_rewritten: None,
            missed: None,
        }
    }

    /// A file that this run would have left otherwise than the recorded one did.
    pub fn difference(&self) -> Option<String> {
        let skipped = self.recording.index().changes.get(self.changes_made);
        let skipped = skipped.map(|&step| &self.recording.steps[step].op.path);
        self.first_rewritten.as_ref().or(skipped).map(|path| clip(path, 200).into_owned())
    }

    fn answer(&mut self, op: &FileOp) -> Option<(Option<Intent>, FileReply)> {
        let recording = Arc::clone(&self.recording);
        let (index, wanted) = (recording.index(), signature(op));
        let next = index.changes.get(self.changes_made).map(|&step| &recording.steps[step]);
        let Some(step) = next.filter(|step| signature(&step.op) == wanted) else {
            let step = &recording.steps[*index.looks.get(&(self.changes_made, wanted))?];
            // The record cannot tell what a file holds once it has been written otherwise.
            let is_known = !self.rewritten.contains(&op.path) || op.action == Action::Sync;
            return is_known.then(|| (None, step.reply.clone()));
        };
        self.changes_made += 1;
        let mut reply = step.reply.clone();
        if let (Action::Write { data, offset }, FileReply::Wrote { offset: at, len }) =
            (&op.action, &mut reply)
            && op.action != step.op.action
        {
            (*at, *len) = (offset.unwrap_or(*at), data.0.len() as u32);
            self.note_rewritten(&op.path);
        }
        if let Some(to) = op.to.as_ref().filter(|_| self.rewritten.contains(&op.path)) {
            self.note_rewritten(to);
        }
        Some((step.intent.clone(), reply))
    }

    fn note_rewritten(&mut self, path: &str) {
        self.first_rewritten.get_or_insert_with(|| path.into());
        self.rewritten.insert(path.into());
    }
}

impl Host {
    /// Answers an operation from the recording, if the run has one, and records it as if it were made.
    pub(super) fn play_file(
        &mut self,
        op: &Arc<FileOp>,
    ) -> Result<Option<(Option<Intent>, FileReply)>, Stop> {
        // A trial may import a module that the record did not, so libraries are read from the disk.
        if self.files.is_attached(op.fd) {
            return Ok(None);
        }
        let Some(playback) = &mut self.files.playback else { return Ok(None) };
        let answer = playback.answer(op).filter(|(_, reply)| op.action.admits(reply));
        let (intent, reply) = answer.unwrap_or_else(|| {
            let (verb, path) = (op.action.verb(), clip(&op.path, 200));
            playback.missed.get_or_insert(format!("the record did not {verb} {path:?} there"));
            (None, FileReply::Error(Errno::Io))
        });
        let (at_us, op, recorded) = (self.tape.now_us(), Arc::clone(op), reply.clone());
        match intent.clone() {
            None => self.tape.record(&Entry::File(FileStep { at_us, op, reply: recorded }))?,
            Some(intent) => {
                self.tape.record(&Entry::FileIntent(FileIntent { at_us, op, intent }))?;
                let result = FileResult { at_us, reply: recorded };
                self.tape.record_regardless(&Entry::FileResult(result))?;
            }
        }
        Ok(Some((intent, reply)))
    }
}
