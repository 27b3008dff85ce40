//! `strategy verify`.

use clap::Args;
use serde::Serialize;

use crate::base::text::{clip, counted, inert};
use crate::cli::terminal::console;
use crate::cli::terminal::diagnostic::labelled;
use crate::cli::{Context, Exit, exit};
use crate::{Diagnostic, Error, ErrorKind, Journal, Result, Store, Verified};

#[derive(Args)]
pub(crate) struct VerifyArgs {
    #[arg(help = super::RUN)]
    run: String,
    /// Also require this head hash, which an earlier `verify` printed
    #[arg(long, value_name = "HASH", value_parser = hash)]
    head: Option<String>,
}

#[derive(Serialize)]
struct VerifiedJson<'a> {
    run_id: &'a str,
    #[serde(flatten)]
    verified: &'a Verified,
}

impl VerifyArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        match self.verify(context) {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                exit::fail(&error, context.json);
                Ok(Exit::Failed)
            }
            other => other.map(|()| Exit::Ok),
        }
    }

    fn verify(&self, context: &Context) -> Result<()> {
        let journal = Store::from_env()?.find(&self.run)?;
        let running = journal.is_held();
        let verified = journal.verify()?;
        if let Some(kept) = self.head.as_ref().filter(|kept| **kept != verified.head) {
            return Err(other_head(&journal, kept, &verified)?);
        }
        let warn = |text: &str| console::err(labelled("", "warning", text));
        match (verified.ended, running) {
            (true, _) => {}
            (false, true) => warn("this journal has NO END LINE yet: its run is still going"),
            (false, false) => warn(
                "this journal has NO END LINE: its run crashed, or its last lines were removed\n\
                 only a head hash that was kept elsewhere can tell which; give it with --head",
            ),
        }
        if verified.torn {
            warn(&format!("line {} is torn, and is not covered by the head", verified.lines + 1));
        }
        if context.json {
            return console::json(&VerifiedJson { run_id: journal.run_id(), verified: &verified });
        }
        let verdict = if verified.ended && !verified.torn { "intact" } else { "incomplete" };
        let lines = counted(verified.lines as usize, "line");
        let run = clip(journal.run_id(), 40);
        console::out(format!("{verdict}  {lines}  (run {})\nhead {}\n", inert(&run), verified.head))
    }
}

/// Tells a journal that has only grown since `kept` was its head from one that was changed.
fn other_head(journal: &Journal, kept: &str, verified: &Verified) -> Result<Error> {
    let mut reader = journal.reader()?.in_outline();
    while reader.position().head.hex() != kept && reader.next_entry()?.is_some() {}
    let cause = match reader.position() {
        at if at.head.hex() == kept => format!(
            "it is intact up to line {}, which has that hash, and has grown since, as by a resume",
            at.line
        ),
        _ => "no line has that hash, so it was rewritten or cut short, or is another run".into(),
    };
    let message = format!("its head is {}, not the one given: {cause}", verified.head);
    let error = Error::new(ErrorKind::Damaged, Diagnostic::new(message));
    Ok(journal.path().into_iter().fold(error, Error::in_file))
}

fn hash(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let whole = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    whole.then(|| text.to_ascii_lowercase()).ok_or("a head hash is 64 hexadecimal digits")
}
