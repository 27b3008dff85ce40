//! The tool policies that a run has had, in words.

use serde_json::value::RawValue;

use super::Step;
use crate::Journal;
use crate::base::json::check_fits_memory;
use crate::base::text::clip;
use crate::policy::PolicyRecord;

const SHOWN_CHARACTERS: usize = 2000;

/// A line for the start, and one for each resume that changed or replaced the policy. The lines
/// hold untrusted text.
pub(crate) struct Policies {
    pub lines: Vec<String>,
    latest: Option<Box<RawValue>>,
}

impl Policies {
    pub fn at_start(journal: &Journal) -> Self {
        let latest = journal.start.policy.clone();
        Self { lines: latest.iter().map(|policy| in_words(policy)).collect(), latest }
    }

    pub fn note(&mut self, step: &Step) {
        let Some(policy) = &step.policy else { return };
        let is_same = self.latest.as_ref().is_some_and(|latest| latest.get() == policy.get());
        let change = match &step.replaced_by {
            Some(by) => format!("replaced {} by {by}", step.text),
            None if is_same => return,
            None => format!("resumed {}", step.text),
        };
        self.lines.push(format!("{change}: {}", in_words(policy)));
        self.latest = Some(policy.clone());
    }
}

fn in_words(policy: &RawValue) -> String {
    let fits = check_fits_memory(policy.get().as_bytes()).is_ok();
    match fits.then(|| serde_json::from_str::<PolicyRecord>(policy.get())) {
        Some(Ok(record)) => clip(&record.to_string(), SHOWN_CHARACTERS).into(),
        _ => clip(policy.get(), SHOWN_CHARACTERS).into(),
    }
}
