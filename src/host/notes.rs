//! What a guest says about itself: why it failed, and what the interpreter found in a script.

use serde::Deserialize;

use super::Host;
use crate::base::outcome::Stop;
use crate::base::text::clip;
use crate::{Diagnostic, Outcome};

const MAX_NOTE_BYTES: usize = 64 << 10;
const MAX_DIAGNOSTICS: usize = 100;
const MAX_LITERAL_CALLS: usize = 1000;
const MAX_MESSAGE_CHARS: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Notes {
    pub warnings: Vec<Diagnostic>,
    /// The mistakes that a check found.
    pub errors: Vec<Diagnostic>,
    pub calls: Vec<LiteralCall>,
}

/// A call in a script whose tool is named by a literal.
#[derive(Deserialize)]
pub(crate) struct LiteralCall {
    pub tool: String,
    /// Whether `_` in that name may stand for another character.
    #[serde(default)]
    pub loose: bool,
    /// The arguments' keys, if those are a literal map.
    pub keys: Option<Vec<String>>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Notes {
    /// Adds a warning to the report, once.
    pub fn warn(&mut self, warning: Diagnostic) {
        add(&mut self.warnings, warning);
    }

    /// Takes a note from the interpreter. A kind that a later interpreter adds is passed over.
    pub fn take(&mut self, note: &[u8]) {
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Note {
            Warning(Diagnostic),
            Error(Diagnostic),
            Call(LiteralCall),
        }
        match serde_json::from_slice(&note[..note.len().min(MAX_NOTE_BYTES)]) {
            Ok(Note::Warning(warning)) => self.warn(warning),
            Ok(Note::Error(error)) => add(&mut self.errors, error),
            Ok(Note::Call(call)) if self.calls.len() < MAX_LITERAL_CALLS => self.calls.push(call),
            Ok(Note::Call(_)) => self.warn(Diagnostic::new(format!(
                "only the first {MAX_LITERAL_CALLS} tool calls in the script were checked"
            ))),
            Err(_) if note.starts_with(br#"{"error""#) => {
                add(&mut self.errors, Diagnostic::new("there is a mistake too long to show"));
            }
            Err(_) => {}
        }
    }
}

fn add(list: &mut Vec<Diagnostic>, diagnostic: Diagnostic) {
    let diagnostic = bounded(diagnostic);
    if list.len() < MAX_DIAGNOSTICS && !list.contains(&diagnostic) {
        list.push(diagnostic);
    }
}

fn bounded(diagnostic: Diagnostic) -> Diagnostic {
    let bound = |text: &str| clip(text, MAX_MESSAGE_CHARS).into_owned();
    let (message, help) = (bound(&diagnostic.message), diagnostic.help.as_deref().map(bound));
    Diagnostic { message, help, ..diagnostic }
}

impl Host {
    /// The stop for a guest that gives up, with plain text or a JSON diagnostic.
    pub fn failure(&self, report: &[u8]) -> Stop {
        #[derive(Deserialize)]
        struct Depth {
            stack_overflow: bool,
        }
        if let Err(stop) = self.limits().check_message("the failure's message", report.len()) {
            return stop;
        }
        let structured = report.trim_ascii_start().starts_with(b"{");
        let diagnostic = (structured.then(|| serde_json::from_slice(report).ok()).flatten())
            .or_else(|| serde_json::from_slice::<String>(report).ok().map(Diagnostic::new))
            .unwrap_or_else(|| Diagnostic::new(String::from_utf8_lossy(report)));
        // Only the interpreter may say that a limit of its own was hit.
        let too_deep = self.is_script()
            && serde_json::from_slice(report).is_ok_and(|depth: Depth| depth.stack_overflow);
        Stop::halt(
            if too_deep { Outcome::StackOverflow } else { Outcome::Failed },
            bounded(diagnostic),
        )
    }
}
