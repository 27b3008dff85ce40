//! Giving a run's calls someone to put servers' questions to, and recording what was said.

use std::sync::Arc;

use super::Gate;
use crate::base::outcome::Stop;
use crate::base::text::clip;
use crate::journal::{Decided, Entry, Tape};
use crate::tools::elicitation::{Answered, RunElicitations};

impl Gate {
    /// The run's questions, if there is anyone to answer them.
    pub(super) fn elicitations(&mut self, tape: &Tape) -> Option<Arc<RunElicitations>> {
        let respondent = self.tools.respondent()?;
        let new =
            || Arc::new(RunElicitations::new(Arc::clone(respondent), Arc::clone(&tape.clock)));
        Some(Arc::clone(self.elicitations.get_or_insert_with(new)))
    }

    /// Writes a `decision` line for each question that is over. The server has had its answer, so
    /// the journal's limit does not hold the line back.
    pub(super) fn record_elicitations(&self, tape: &mut Tape) -> Result<(), Stop> {
        let Some(elicitations) = &self.elicitations else { return Ok(()) };
        for Answered { calls, mut elicited, at, by } in elicitations.take_unrecorded() {
            if let Some(secrets) = self.tools.secrets() {
                let mut redactor = secrets.redactor();
                redactor.text(&mut elicited.message);
                elicited.url.iter_mut().for_each(|url| redactor.text(url));
                let values = elicited.schema.iter_mut().chain(&mut elicited.content);
                values.for_each(|value| redactor.value(value));
            }
            let calls: Vec<String> = calls.iter().map(u64::to_string).collect();
            let reason = format!("`{}` asked: {}", elicited.server, clip(&elicited.message, 200));
            tape.record_regardless(&Entry::Decision(Decided {
                at_us: tape.now_us(),
                id: calls.join(" or "),
                approved: elicited.action == "accept",
                reason: Some(reason),
                decided: at,
                by: Some(by),
                elicitation: Some(Box::new(elicited)),
                server_starts: Vec::new(),
            }))?;
        }
        Ok(())
    }
}
