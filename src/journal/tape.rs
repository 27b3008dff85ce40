//! A run's side of its journal. Whatever answers a guest asks the tape first: while there are
//! lines to follow the answer comes from there, and once the run is live it is written there.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Reader;
use super::cursor::{JournalCursor, JournaledCall};
use super::log::{LogWriter, Position, Sink, WriteError};
use super::{CallWait, Clock, ClockReading, Ending, Entry, Resumed, Start, Tally};
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::units::show_size;
use crate::{Diagnostic, Error, ErrorKind, Limit, Limits, Outcome, Result};

/// What happens when the journal that is followed runs out.
pub(crate) enum AtEnd {
    /// The run goes live, and appends here.
    Resume(Sink),
    /// The replay ends at once if the recorded run was stopped: nothing more can be checked.
    Adopt,
    /// As `Adopt`, but a changed program may first come to an end of its own.
    Compare,
}

pub(crate) struct Tape {
    pub clock: Arc<Clock>,
    pub tally: Tally,
    /// What a resume's line will say of its policy, and of who replaced the earlier ones with it.
    pub resumed_policy: Option<Box<(Box<RawValue>, Option<super::Decider>)>>,
    pub server_starts: super::ServerStarts,
    limits: Limits,
    cursor: Option<(Box<JournalCursor>, AtEnd)>,
    writer: Option<LogWriter>,
    /// The started calls that were open when a resume went live, until the gate takes them.
    started: BTreeMap<u64, JournaledCall>,
    /// The latest reading of the clocks, held back while the guest may read the same again.
    reading: Option<ClockReading>,
}

impl Tape {
    /// Starts a new journal.
    pub fn begin(sink: Sink, start: &Arc<Start>) -> Result<Self> {
        let failed = |cause| Error::new(ErrorKind::Host, write_failure(&cause));
        let mut writer = LogWriter::at(sink, Position::default()).map_err(failed)?;
        if let Err(WriteError::Io(cause)) =
            writer.append(&Entry::Start(start.clone()), Limit::Lifted)
        {
            writer.discard();
            return Err(failed(cause));
        }
        let clock = match start.virtual_clock {
            Some(_) => Clock::new_virtual(start.limits.timeout),
            None => Clock::new(start.limits.timeout),
        };
        Ok(Self { writer: Some(writer), ..Self::blank(start.limits, clock) })
    }

    /// Follows a journal, under the limits given here and not those that it names.
    pub fn follow(reader: Reader, at_end: AtEnd, limits: Limits) -> Result<Self> {
        // Catching up is outside a resume's timeout, yet must end.
        let timeout = match at_end {
            AtEnd::Resume(_) => limits.timeout.max(Limits::default().timeout),
            _ => limits.timeout,
        };
        let mut tape = Self::blank(limits, Clock::new(timeout));
        tape.cursor = Some((Box::new(JournalCursor::new(reader, &mut tape.tally)?), at_end));
        Ok(tape)
    }

    /// The tape of a guest that waits for its next cell. It neither follows nor writes.
    pub fn idle() -> Self {
        Self::blank(Limits::default(), Clock::new(Limit::Lifted))
    }

    fn blank(limits: Limits, clock: Clock) -> Self {
        let clock = Arc::new(clock);
        Self {
            clock,
            tally: Tally::default(),
            resumed_policy: None,
            server_starts: Default::default(),
            limits,
            cursor: None,
            writer: None,
            started: BTreeMap::new(),
            reading: None,
        }
    }

    pub fn is_live(&self) -> bool {
        self.writer.is_some()
    }

    /// The run's time, for a new line.
    pub fn now_us(&self) -> u64 {
        u64::try_from(self.clock.elapsed().as_micros()).unwrap_or(u64::MAX)
    }

    /// The size of the journal so far.
    pub fn bytes(&self) -> u64 {
        let followed = self.cursor.as_ref().map(|(cursor, _)| cursor.position().bytes);
        self.writer.as_ref().map(LogWriter::bytes).or(followed).unwrap_or_default()
    }

    /// What `matching` makes of the next recorded step; `None` if the run is live. A step that it
    /// hands back is a divergence from `action`, which describes what the guest is doing.
    pub fn recall<T>(
        &mut self,
        action: impl Fn() -> Value,
        matching: impl FnOnce(Entry) -> Result<T, Box<Entry>>,
    ) -> Result<Option<T>, Stop> {
        let Some((cursor, _)) = &mut self.cursor else { return Ok(None) };
        match cursor.step(&mut self.tally, &action)?.map(matching) {
            Some(Ok(answer)) => Ok(Some(answer)),
            Some(Err(other)) => Err(cursor.diverge_from(other.action(), action())),
            None => self.go_live(action).map(|()| None),
        }
    }

    /// What the journal holds of a call: nothing, once the run is live.
    pub fn recall_call(
        &mut self,
        seq: u64,
        tool: &str,
        args: &RawValue,
    ) -> Result<JournaledCall, Stop> {
        match &mut self.cursor {
            Some((cursor, _)) => cursor.call(&mut self.tally, seq, tool, args),
            None => Ok(JournaledCall::default()),
        }
    }

    /// How the next recorded wait ended; `None` if the run is live.
    pub fn recall_wait(&mut self, timeout_ns: Option<u64>) -> Result<Option<CallWait>, Stop> {
        let action = || Entry::CallWait(CallWait { at_us: 0, timeout_ns, seq: None }).action();
        let wait = self.recall(action, |step| match step {
            Entry::CallWait(wait) if wait.timeout_ns == timeout_ns => Ok(wait),
            other => Err(other.into()),
        })?;
        let (Some(wait), Some((cursor, _))) = (wait, &self.cursor) else { return Ok(None) };
        let is_answered = |seq| cursor.started.get(&seq).is_some_and(|call| call.reply.is_some());
        if wait.seq.map_or(timeout_ns.is_some(), is_answered) {
            return Ok(Some(wait));
        }
        let recorded = serde_json::json!({ "type": "call_wait", "seq": wait.seq });
        Err(cursor.diverge_from(recorded, action()))
    }

    /// What the journal holds of a call that the guest started before the run went live.
    pub fn take_started(
        &mut self,
        seq: u64,
        tool: &str,
        args: &RawValue,
    ) -> Result<JournaledCall, Stop> {
        let started =
            self.cursor.as_mut().map_or(&mut self.started, |(cursor, _)| &mut cursor.started);
        started.remove(&seq).unwrap_or_default().matching(seq, tool, args)
    }

    /// Whether the journal that is being followed lacks the reply to a started call.
    pub fn lacks_a_reply(&self) -> bool {
        let mut started = self.cursor.iter().flat_map(|(cursor, _)| cursor.started.values());
        started.any(|call| call.reply.is_none())
    }

    /// Leaves the journal behind, because the guest is doing `action` and the journal has no answer.
    pub fn go_live(&mut self, action: impl Fn() -> Value) -> Result<(), Stop> {
        let Some((cursor, at_end)) = &self.cursor else { return Ok(()) };
        if !cursor.is_exhausted() || cursor.ending().is_some_and(|end| end.outcome.is_final()) {
            return Err(cursor.diverge_ahead(action()));
        }
        match at_end {
            AtEnd::Resume(_) => self.resume(),
            AtEnd::Adopt | AtEnd::Compare => Err(Stop::EndOfRecord),
        }
    }

    /// Acts on the end of the journal as soon as it is reached. Called between steps.
    pub fn settle(&mut self) -> Result<(), Stop> {
        match &self.cursor {
            Some((cursor, at_end))
                if cursor.is_exhausted()
                    && cursor.ending().is_none_or(|end| !end.outcome.is_final()) =>
            {
                match at_end {
                    AtEnd::Resume(_) => self.resume(),
                    AtEnd::Adopt => Err(Stop::EndOfRecord),
                    AtEnd::Compare => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn resume(&mut self) -> Result<(), Stop> {
        if let Some((cursor, AtEnd::Resume(sink))) = self.cursor.take() {
            self.writer = Some(LogWriter::at(sink, cursor.position()).map_err(cannot_record)?);
            self.started = cursor.started;
        }
        let (at_us, limits) = (self.tally.at_us, self.limits);
        self.clock.restart(limits.timeout, Duration::from_micros(at_us));
        let (policy, by) = self.resumed_policy.take().map(|terms| *terms).unzip();
        let (resumed, replaced_by) = (Timestamp::now(), by.flatten());
        self.record_regardless(&Entry::Resume(Resumed {
            at_us,
            resumed,
            limits,
            policy,
            replaced_by,
        }))
    }

    /// Appends a line. If it does not fit or cannot be written, the run stops.
    pub fn record(&mut self, entry: &Entry) -> Result<(), Stop> {
        self.append(entry, self.limits.max_journal)
    }

    /// Appends a line even past the journal's limit, because it tells of something already done.
    pub fn record_regardless(&mut self, entry: &Entry) -> Result<(), Stop> {
        self.append(entry, Limit::Lifted)
    }

    /// Notes a reading of the clocks. Within one tick, the first reading stands.
    pub fn record_reading(&mut self, reading: ClockReading) -> Result<ClockReading, Stop> {
        if let Some(held) = self.reading.as_mut().filter(|held| held.at_us == reading.at_us) {
            held.reads += 1;
            return Ok(*held);
        }
        self.flush_reading()?;
        self.check_size()?;
        self.reading = Some(reading);
        Ok(reading)
    }

    /// Stops the run if lines that had to be written took the journal past its limit.
    pub fn check_size(&self) -> Result<(), Stop> {
        self.limits.max_journal.exceeded_by(self.bytes()).map_or(Ok(()), |max| Err(too_large(max)))
    }

    /// Ends once every line that was written before its first poll would survive a power cut.
    pub fn sync(&mut self) -> impl Future<Output = Result<(), Stop>> + Send + use<> {
        let synced = self.writer.as_mut().map(LogWriter::sync);
        async move {
            match synced {
                Some(synced) => synced.await.map_err(cannot_record),
                None => Ok(()),
            }
        }
    }

    /// Compares the way in which a replay ended with the journal's.
    pub fn check_ending(&self, replayed: &Ending) -> Result<(), Stop> {
        let Some((cursor, at_end)) = &self.cursor else { return Ok(()) };
        let same = cursor.ending().is_some_and(|recorded| {
            // The same program fails in the same way, though a later host may word that differently.
            let [was, is] = [recorded, replayed].map(|end| end.error.as_ref().map(|e| &e.message));
            let same_error = was == is || !matches!(at_end, AtEnd::Compare);
            let same_result = recorded.output == replayed.output && same_error;
            recorded.outcome == replayed.outcome && (same_result || !recorded.outcome.is_final())
        });
        if cursor.is_exhausted() && same {
            return Ok(());
        }
        Err(cursor.diverge_ahead(Entry::End(Box::new(replayed.clone())).action()))
    }

    /// How the recorded run ended, once the journal is exhausted.
    pub fn recorded_ending(&self) -> Option<&Ending> {
        self.cursor.as_ref().and_then(|(cursor, _)| cursor.ending())
    }

    /// Hands back what was written. A journal on disk stays held until that is dropped.
    pub fn take_sink(&mut self) -> Option<Sink> {
        self.writer.take().map(LogWriter::into_sink)
    }

    fn append(&mut self, entry: &Entry, limit: Limit<u64>) -> Result<(), Stop> {
        self.flush_reading()?;
        let Some(writer) = &mut self.writer else {
            return Err(Stop::host_error("a step was taken before the run went live"));
        };
        writer.append(entry, limit).map_err(|error| match error {
            WriteError::TooLarge(ceiling) => too_large(ceiling),
            WriteError::Io(cause) => cannot_record(cause),
        })?;
        self.tally.note(entry);
        Ok(())
    }

    fn flush_reading(&mut self) -> Result<(), Stop> {
        self.reading.take().map_or(Ok(()), |held| self.record_regardless(&Entry::Clock(held)))
    }
}

fn too_large(ceiling: u64) -> Stop {
    let message = format!("the run's record would be larger than {}", show_size(ceiling));
    Stop::limit(
        Outcome::JournalLimit,
        message,
        format!("read or send less, or {}", Remedy::Raise("max_journal")),
    )
}

fn cannot_record(cause: io::Error) -> Stop {
    Stop::halt(Outcome::HostError, write_failure(&cause))
}

fn write_failure(cause: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write the journal: {cause}"))
        .with_help("every run is recorded: make room in the run store")
}
