//! Asking a model for a strategy. All that it can change is the script.

mod model;
mod prompt;

use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};

use super::engine::{AuxiliaryRun, Driver};
use super::record::{Line, OpenRecord, Stopped};
use super::{Revision, RevisionOutcome, Update, lock};
use crate::base::text::clip;
use crate::engines::model_calls::MODEL_TOOL;
use crate::language::Language;
use crate::{Limits, Report, Result, Strategy};

const TRUNCATED: &str = "the reply was cut short by its limit on tokens, so none of it was run; \
    answer with a shorter script and fewer words";
const MAX_SCRIPT_BYTES: usize = 64 << 10;
const DEFAULT_REPLY_TOKENS: u64 = 4096;

/// The request is a run like any other, so that it passes the gate and has a journal.
static ASK: LazyLock<Strategy> =
    LazyLock::new(|| Strategy::rhai(r#"tool("model.complete", input)"#).named("ask-model.rhai"));

/// The script that a model wrote for this attempt.
pub(super) fn strategy(language: &'static Language, attempt: u64, script: &str) -> Strategy {
    Strategy::in_language(language, script)
        .named(&language.file_name(&format!("revision-{attempt}")))
}

impl Driver {
    /// Asks the model once, checks what it wrote, and records what came of it. If the request does not
    /// come to an end, the mission stops as this says.
    pub(super) async fn revise(&mut self) -> Result<Option<Stopped>> {
        let language = self.start.spec.language()?;
        let (report, tokens) = match self.ask(language).await? {
            Ok(answered) => answered,
            Err(stopped) => return Ok(Some(stopped)),
        };
        let attempt = lock(&self.record).history.next_attempt();
        let mut revision = Revision {
            attempt,
            run_id: report.run_id,
            outcome: RevisionOutcome::Unavailable,
            script: None,
            errors: Vec::new(),
            tokens,
        };
        match report.error {
            Some(error) => revision.errors.push(clip(&error.message, 500).into()),
            // Its last whole block may be a draft that the model went on to reject.
            None if report.output["truncated"] == true => {
                revision.outcome = RevisionOutcome::Rejected;
                revision.errors.push(TRUNCATED.into());
            }
            None => {
                let script =
                    script_in(language, report.output["text"].as_str().unwrap_or_default());
                let candidate = strategy(language, attempt, script);
                revision.errors = self.mistakes(language, script, &candidate).await?;
                revision.script = Some(clip(script, MAX_SCRIPT_BYTES).into());
                revision.outcome = RevisionOutcome::Rejected;
                if revision.errors.is_empty() {
                    (revision.outcome, self.strategy) =
                        (RevisionOutcome::Accepted, Some(candidate));
                }
            }
        }
        lock(&self.record).append(Line::Revision(revision.clone()))?;
        OpenRecord::sync(&self.record).await?;
        let error = revision.errors.first().map(String::as_str);
        self.tell(Update::Revision { attempt, outcome: revision.outcome.as_str(), error });
        Ok(None)
    }

    async fn ask(&mut self, language: &Language) -> Result<Result<(Report, u64), Stopped>> {
        let prompt = self.prompt(language).await;
        let mut request = json!({ "system": prompt::system(language), "prompt": prompt });
        let left = lock(&self.record).left();
        let settings = self.start.spec.model.as_ref().map(|model| &model.settings);
        let usual =
            settings.and_then(|settings| settings.get("max_tokens")).and_then(Value::as_u64);
        if let Some(left) = left.tokens.filter(|&left| left < usual.unwrap_or(DEFAULT_REPLY_TOKENS))
        {
            request["max_tokens"] = left.into();
        }
        // `[model]` stands for an `allow`. Whatever else the operator says of the tool holds.
        let mut policy =
            self.config.setup.policy.clone().without_dirs().allow_throughout(MODEL_TOOL);
        policy.limits = Limits::default();
        let auxiliary = AuxiliaryRun {
            key: "model".into(),
            strategy: &ASK,
            input: request,
            policy: policy.timeout(Duration::from_millis(left.time_ms)),
            tools: self.config.setup.tools.clone(),
            dry_run: false,
        };
        self.run_auxiliary(auxiliary).await
    }

    async fn mistakes(
        &self,
        language: &Language,
        script: &str,
        candidate: &Strategy,
    ) -> Result<Vec<String>> {
        if script.is_empty() || script.len() > MAX_SCRIPT_BYTES {
            let fence = language.fence();
            return Ok(vec![format!("the reply must hold one ```{fence} block of under 64 KiB")]);
        }
        let findings = self.config.runtime.check(candidate, &self.policy, &self.tools).await?;
        let errors = findings.errors.iter().take(8);
        Ok(errors.map(|error| clip(&error.to_string(), 500).into()).collect())
    }
}

/// A reply's last block in `language`, else its last block of any kind, else all of it.
fn script_in<'a>(language: &Language, reply: &'a str) -> &'a str {
    let reply = reply.rsplit_once("</think>").map_or(reply, |(_, answer)| answer);
    // A block that was never closed is cut short, and could pass `check` while doing half the work.
    // The blocks before it, like those in thinking that never ended, are only drafts.
    if reply.trim_start().starts_with("<think>") {
        return "";
    }
    let is_fence = |line: &str| line.trim_start().starts_with("```");
    let (mut blocks, mut rest) = (Vec::new(), reply);
    while !rest.is_empty() {
        let line = take_line(&mut rest);
        if is_fence(line) {
            let label = line.trim().trim_start_matches('`').trim();
            let Some(length) = language.block_length(label, rest, is_fence) else { return "" };
            blocks.push((label, &rest[..length]));
            rest = &rest[length..];
            take_line(&mut rest);
        }
    }
    let labelled =
        |wanted: &&str| blocks.iter().rfind(|(label, _)| label.eq_ignore_ascii_case(wanted));
    let block = language.fences.iter().find_map(labelled).or(blocks.last());
    block.map_or(reply, |(_, script)| script).trim()
}

fn take_line<'a>(text: &mut &'a str) -> &'a str {
    let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
    *text = rest;
    line
}

#[cfg(test)]
mod tests {
    use super::script_in;
    use crate::language::RHAI;

    #[test]
    fn the_script_is_found_however_the_reply_is_dressed() {
        for reply in [
            "1 + 1",
            "Here:\r\n```Rhai\r\n1 + 1\r\n```\r\nIt gives\n```json\n2\n```",
            "<think>```rhai\n0\n```</think>\n```\n1 + 1\n```",
            "Before:\n```rhai\n0\n```\nAfter:\n  ```rhai\n  1 + 1\n  ```",
        ] {
            assert_eq!(script_in(&RHAI, reply), "1 + 1", "{reply}");
        }
        assert_eq!(script_in(&RHAI, "```rhai\ntool(\"first.half\");\n"), "");
        for cut in ["```rhai\n0\n```\nNo, rather:\n```rhai\n1 +", "<think>\n```rhai\n0\n```\nNo,"] {
            assert_eq!(script_in(&RHAI, cut), "", "{cut}");
        }
    }

    #[test]
    #[cfg(feature = "python")]
    fn a_fence_inside_a_python_string_does_not_end_the_script() {
        let python = &crate::language::PYTHON;
        let script = "text = '''\n```json\n{}\n```\n'''\ntext";
        let reply = format!("It's this:\n```python\n{script}\n```\nIt gives\n```text\n'''\n```");
        assert_eq!(script_in(python, &reply), script);
        assert_eq!(script_in(python, "```python\ntext = '''\n```"), "");
    }
}
