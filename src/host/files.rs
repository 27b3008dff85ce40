//! The guest's file operations: from the record while there is one, else approved, made and recorded.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::AbortHandle;

use super::{FilePlayback, Host};
use crate::base::outcome::Stop;
use crate::base::remedy::Term;
use crate::base::text::clip;
use crate::files::{
    Action, DescriptorTable, Errno, Exceeded, FileOp, FileReply, Files, Intent, Plan, Question,
    Rule,
};
use crate::journal::{Entry, FileIntent, FileResult, FileStep};
use crate::{Decision, Diagnostic, Error, Mode, Outcome, WaitReason, Waiting};

/// Refusals named in a report, so that they cannot crowd out its other warnings.
const MAX_WARNINGS: usize = 16;
const MAX_SHOWN_PATH: usize = 200;

/// A run's files. One with no grants has none, and allocates nothing for them.
#[derive(Default)]
pub(crate) struct RunFiles {
    /// Also `None` while a blocking thread has them, and for good if the run stops meanwhile.
    files: Option<Box<Files>>,
    /// Answers in place of the disk, in a trial.
    pub playback: Option<Box<FilePlayback>>,
    pub bytes_added: u64,
    warnings: usize,
}

/// What the record holds of an operation.
#[derive(Default)]
struct JournaledOp {
    intent: Option<Intent>,
    reply: Option<FileReply>,
}

/// Keeps work that still waits for a thread from being done after its run has stopped.
struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl RunFiles {
    pub fn new(files: Files) -> Self {
        Self { files: Some(Box::new(files)), ..Self::default() }
    }

    pub(super) fn inherit(&mut self, earlier: &mut Self) {
        if let (Some(files), Some(earlier)) = (&mut self.files, earlier.files.take()) {
            files.inherit(*earlier);
        }
    }

    pub(super) fn is_attached(&self, fd: u32) -> bool {
        self.files.as_ref().is_some_and(|files| files.is_attached(fd))
    }

    pub fn table(&mut self) -> Result<&mut DescriptorTable, Errno> {
        self.files.as_mut().map(|files| &mut files.table).ok_or(Errno::Badf)
    }

    /// Works on the disk from another thread, so that a slow one cannot hold the run past its
    /// deadline.
    async fn on_disk<T: Send + 'static>(
        &mut self,
        op: &Arc<FileOp>,
        work: impl FnOnce(&mut Files, &FileOp) -> Result<T, Exceeded> + Send + 'static,
    ) -> Result<T, Stop> {
        let broken = || Stop::host_error("a file operation broke down");
        let (mut files, shared) = (self.files.take().ok_or_else(broken)?, Arc::clone(op));
        let task = tokio::task::spawn_blocking(move || (work(&mut files, &shared), files));
        let _unless_started = AbortOnDrop(task.abort_handle());
        let (result, files) = task.await.map_err(|_| broken())?;
        self.files = Some(files);
        result.map_err(|limit| {
            Stop::limit(Outcome::DiskLimit, format!("cannot {}: {limit}", told(op)), limit.help())
        })
    }
}

impl Host {
    /// Answers a file operation. It is the only way to the disk.
    pub async fn file(&mut self, op: FileOp) -> Result<FileReply, Stop> {
        let op = Arc::new(op);
        let (intent, reply) = match self.recall_file(&op)? {
            JournaledOp { intent, reply: Some(reply) } => (intent, reply),
            JournaledOp { intent, reply: None } => match self.play_file(&op)? {
                Some(played) => played,
                None => self.perform(&op, intent).await?,
            },
        };
        if let Some(files) = &mut self.files.files {
            files.settle(&op, intent.as_ref(), &reply);
            self.files.bytes_added = files.bytes_added();
        }
        self.warn_of(&op, &reply);
        Ok(reply)
    }

    /// Takes the operation's lines: one whole step, or intents and then their result. Each attempt
    /// at a change writes an intent, and the last one counts.
    fn recall_file(&mut self, op: &Arc<FileOp>) -> Result<JournaledOp, Stop> {
        let mut recalled = JournaledOp::default();
        while recalled.reply.is_none() {
            let fits_alone = |reply: &FileReply| {
                op.action.admits(reply) && (!op.action.is_change() || reply.errno().is_some())
            };
            let begun = recalled.intent.is_some();
            let taken = self.tape.recall(
                || Entry::file_action(op),
                |step| {
                    match step {
                        Entry::File(step)
                            if !begun && step.op == *op && fits_alone(&step.reply) =>
                        {
                            recalled.reply = Some(step.reply);
                        }
                        Entry::FileIntent(step) if step.op == *op && op.action.is_change() => {
                            recalled.intent = Some(step.intent);
                        }
                        Entry::FileResult(step) if begun && op.action.admits(&step.reply) => {
                            recalled.reply = Some(step.reply);
                        }
                        other => return Err(other.into()),
                    }
                    Ok(())
                },
            )?;
            if taken.is_none() {
                break;
            }
        }
        Ok(recalled)
    }

    /// Answers an operation live. `earlier` is its recorded intent, if a stop cut it short.
    async fn perform(
        &mut self,
        op: &Arc<FileOp>,
        earlier: Option<Intent>,
    ) -> Result<(Option<Intent>, FileReply), Stop> {
        if self.gate.has_started_calls() {
            Box::pin(self.gate.keep_going(&mut self.tape, Duration::ZERO)).await?;
        }
        let (intent, reply) = match self.clear(op, earlier.as_ref()).await? {
            Plan::Reply(reply) if earlier.is_none() => {
                let step = FileStep { at_us: self.tape.now_us(), op: Arc::clone(op), reply };
                let reply = step.reply.clone();
                self.tape.record(&Entry::File(step))?;
                if op.action == Action::Sync {
                    self.tape.sync().await?;
                }
                return Ok((None, reply));
            }
            // The guest would take a change that may have happened for one that was refused.
            Plan::Reply(FileReply::Refused(Rule::PlanMode)) => {
                let message = format!("the run stopped while it tried to {}", told(op));
                return Err(Error::invalid(message)
                    .with_help(format!(
                        "resume with {}, and without {}",
                        Term::ReplacePolicy,
                        Term::Mode("plan")
                    ))
                    .into());
            }
            Plan::Reply(reply) => (earlier, reply),
            Plan::Change(intent) => {
                let at_us = self.tape.now_us();
                let line = FileIntent { at_us, op: Arc::clone(op), intent: intent.clone() };
                self.tape.record(&Entry::FileIntent(line))?;
                let apply = move |files: &mut Files, op: &FileOp| {
                    files.apply(op, &intent).map(|reply| (Some(intent), reply))
                };
                self.files.on_disk(op, apply).await?
            }
        };
        let result = FileResult { at_us: self.tape.now_us(), reply: reply.clone() };
        self.tape.record_regardless(&Entry::FileResult(result))?;
        Ok((intent, reply))
    }

    /// Plans an operation, and has it approved if it needs that.
    async fn clear(&mut self, op: &Arc<FileOp>, earlier: Option<&Intent>) -> Result<Plan, Stop> {
        let mut approved = None;
        // The disk may change while someone thinks, so an approved change is planned again.
        loop {
            let earlier = earlier.cloned();
            let plan = self.files.on_disk(op, move |files, op| files.plan(op, earlier.as_ref()));
            let plan = plan.await?;
            let (asks, approvals) = (self.gate.policy.mode == Mode::Ask, &self.gate.approvals);
            let question = match (&plan, &self.files.files) {
                (Plan::Change(intent), Some(files)) if asks || approvals.kept.is_some() => {
                    files.question(op, intent).map(request)
                }
                _ => None,
            };
            let question = question.filter(|request| asks || approvals.is_decided(request));
            let Some(request) = question.filter(|new| Some(new) != approved.as_ref()) else {
                return Ok(plan);
            };
            match self.gate.decide(&mut self.tape, &request, false).await? {
                Decision::Approve => approved = Some(request),
                Decision::Reject(_) => {
                    return Ok(Plan::Reply(FileReply::Refused(Rule::NotApproved)));
                }
                Decision::Defer => return Err(Stop::Suspend(vec![request])),
            }
        }
    }

    /// A guest may swallow an error, and an error number cannot name a flag, so the report does.
    fn warn_of(&mut self, op: &FileOp, reply: &FileReply) {
        let warning = match reply {
            _ if self.files.warnings > MAX_WARNINGS => return,
            FileReply::Refused(rule) => {
                let (why, help) = rule.explanation();
                Diagnostic::new(format!("refused to {}: {why}", told(op))).with_help(help)
            }
            FileReply::Listed(page) if page.skipped > 0 => {
                let dir = shown(&op.path);
                Diagnostic::new(format!("names that are not UTF-8 were left out of {dir}"))
                    .with_help("rename those files")
            }
            _ => return,
        };
        if self.notes.warnings.contains(&warning) {
            return;
        }
        self.files.warnings += 1;
        self.notes.warn(match self.files.warnings > MAX_WARNINGS {
            true => Diagnostic::new("more file operations were refused; the journal has them all"),
            false => warning,
        });
    }
}

fn request(Question { serial, op, args }: Question) -> Waiting {
    let (id, tool) = (format!("file-{serial}"), format!("file:{op}"));
    Waiting { id, seq: None, tool, args: args.into(), reason: WaitReason::Approval }
}

/// An operation in words, such as `rename "/out/a" to "/out/b"`.
fn told(op: &FileOp) -> String {
    let to = op.to.as_deref().map(|to| format!(" to {}", shown(to))).unwrap_or_default();
    format!("{} {}{to}", op.action.verb(), shown(&op.path))
}

/// The guest chose this text, so it is quoted, escaped and cut short.
fn shown(path: &str) -> String {
    format!("{:?}", clip(path, MAX_SHOWN_PATH))
}
