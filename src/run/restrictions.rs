//! The restrictions that a run has had so far, which bind its resume.

use std::collections::BTreeSet;

use serde_json::value::RawValue;

use crate::base::json::ParseBudget;
use crate::base::remedy::{Remedy, Term};
use crate::base::text::clip;
use crate::journal::{Entry, Refusal};
use crate::policy::{Pattern, PolicyRecord};
use crate::tools::decode_reply;
use crate::{Diagnostic, Error, Journal, Mode, Policy, Result, WaitReason};

/// What a journal tells of the policies since the last that replaced those before it.
#[derive(Default)]
struct Earlier {
    policies: Vec<PolicyRecord>,
    /// The text of each, since most resumes repeat one.
    seen: BTreeSet<String>,
    budget: ParseBudget,
    /// Where no policy is on record, a question shows that its tool needed approval, and one about
    /// a file that the mode was `ask`.
    asked_tools: BTreeSet<Pattern>,
    asked_of_files: bool,
    denied_tools: BTreeSet<Pattern>,
}

/// `policy` under the restrictions of `journal`, with a warning if that holds anything more back.
pub(crate) fn keep_restrictions(
    policy: Policy,
    journal: &Journal,
) -> Result<(Policy, Option<Diagnostic>)> {
    let Earlier { mut policies, mut asked_tools, asked_of_files, denied_tools, .. } =
        Earlier::read(journal)?;
    let is_inferred = asked_of_files || !asked_tools.is_empty() || !denied_tools.is_empty();
    asked_tools.retain(|tool| !policy.asked_patterns().any(|ask| ask.matches(tool.as_str())));
    policies.push(PolicyRecord::holding_back(asked_tools, denied_tools));
    let (mut policy, mut kept) = policy.bound_by(&policies);
    if asked_of_files && policy.mode == Mode::Auto {
        (policy.mode, kept.mode) = (Mode::Ask, Mode::Ask);
    }
    let warning = kept.restricts().then(|| {
        let kept = kept.to_string();
        let lift = format!("resume with {}", Term::ReplacePolicy);
        let mut message = format!("the run keeps its earlier restrictions: {}", clip(&kept, 400));
        if is_inferred {
            message += "; an older release recorded it, so any that it had not met are unknown, \
                and hold only if they are given again";
        }
        Diagnostic::new(message).with_help(format!("to lift them, {}", Remedy::Configure(&lift)))
    });
    Ok((policy, warning))
}

impl Earlier {
    fn read(journal: &Journal) -> Result<Self> {
        let (mut earlier, mut reader) = (Self::default(), journal.reader()?);
        let mut is_recorded = earlier.add(journal.start.policy.as_deref())?;
        while let Some(entry) =
            reader.skim(if is_recorded { &["resume"] } else { &["resume", "ask", "refusal"] })?
        {
            match entry {
                Entry::Resume(resumed) => {
                    if resumed.replaced_by.is_some() {
                        earlier = Self::default();
                    }
                    is_recorded = earlier.add(resumed.policy.as_deref())?;
                }
                Entry::Ask(ask) if ask.reason == WaitReason::Approval => match ask.seq {
                    Some(_) => _ = earlier.asked_tools.insert(Pattern::new(&*ask.tool)),
                    None => earlier.asked_of_files = true,
                },
                Entry::Refusal(refusal) => earlier.denied_tools.extend(ruled_out(&refusal)),
                _ => {}
            }
        }
        Ok(earlier)
    }

    /// Notes the policy of a line, and says whether it had one.
    fn add(&mut self, policy: Option<&RawValue>) -> Result<bool> {
        let Some(text) = policy.map(RawValue::get) else { return Ok(false) };
        if !self.seen.contains(text) {
            let unreadable = |fault| Error::invalid(format!("a policy in this journal {fault}"));
            self.budget.spend(text.as_bytes(), ParseBudget::USUAL_COPIES).map_err(unreadable)?;
            let parsed = serde_json::from_str(text);
            self.policies.push(parsed.map_err(|cause| unreadable(format!("is garbled: {cause}")))?);
            self.seen.insert(text.into());
        }
        Ok(true)
    }
}

/// The tools that a refusal shows to be ruled out whatever their arguments. The words are those of
/// the releases that recorded no policy, so they cannot change.
fn ruled_out(refusal: &Refusal) -> Option<Pattern> {
    let error = decode_reply(&refusal.reply).ok()?.err()?;
    let why = error.message.strip_prefix(&format!("`{}` ", refusal.tool))?;
    if let Some(rest) = why.strip_prefix("is denied by '") {
        return rest.rsplit_once("'; ").map(|(pattern, _)| Pattern::new(pattern));
    }
    let is_for_good = why.starts_with("may write, which") || why.starts_with("is over its quota");
    is_for_good.then(|| Pattern::new(&*refusal.tool))
}
