//! Errors and warnings as text, with the script's line and a caret under the place.

use super::layout::{self, TAB, marked};
use crate::base::text::{clip, inert};
use crate::{Diagnostic, Error};

/// How much of a long line is shown on either side of the caret.
const CONTEXT_COLUMNS: usize = 60;
/// A guest chooses its own error's text, which must not push the verdict off the screen.
const MAX_CHARACTERS: usize = 2000;
const MAX_LINES: usize = 20;

/// The file that diagnostics point into.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub name: &'a str,
    pub text: Option<&'a str>,
}

/// An error of the host's. It quotes no line, as a configuration file may hold secrets.
pub(crate) fn error(error: &Error) -> String {
    let Diagnostic { message, help, .. } = error.diagnostic();
    let file = error.file().map(|file| file.display().to_string());
    let message = match (file, error.diagnostic().line) {
        (Some(file), _) => format!("{}: {message}", place(&file, error.diagnostic())),
        (None, Some(line)) => format!("line {line}: {message}"),
        (None, None) => message.clone(),
    };
    let help = help.iter().map(|help| labelled(" ", "help", help));
    labelled("", "error", &message) + &help.collect::<String>()
}

/// A diagnostic under a `label` such as `error`, with every line after `indent`.
pub(crate) fn render(indent: &str, label: &str, found: &Diagnostic, source: Source<'_>) -> String {
    let mut shown = labelled(indent, label, &found.message);
    if let Some(number) = found.line {
        let gutter = " ".repeat(number.to_string().len());
        shown += &format!("{indent} {gutter}--> {}\n", place(&clip(source.name, 200), found));
        let index = (number as usize).checked_sub(1);
        if let Some(line) = source.text.zip(index).and_then(|(text, n)| text.split('\n').nth(n)) {
            let room = super::console::columns().map_or(usize::MAX, |columns| {
                columns.saturating_sub(indent.len() + gutter.len() + 6)
            });
            let (text, caret) = excerpt(line, found.column, room);
            shown += format!("{indent} {number} | {text}").trim_end();
            shown.push('\n');
            if found.column.is_some() {
                shown += &format!("{indent} {gutter} | {}^\n", " ".repeat(caret));
            }
        }
    }
    shown.extend(found.help.iter().map(|help| labelled(indent, "help", help)));
    shown
}

/// `label: text`, in which later lines have a bar, so that none can pass for one of ours.
pub(crate) fn labelled(indent: &str, label: &str, text: &str) -> String {
    let end = text.match_indices('\n').nth(MAX_LINES).map_or(text.len(), |(at, _)| at);
    let mut kept = clip(&text[..end], MAX_CHARACTERS).into_owned();
    if kept != text {
        kept += "\n(cut short; --json has it all)";
    }
    let bar = format!("{indent}{}| ", " ".repeat(label.len()));
    marked(&format!("{indent}{label}: "), &bar, &kept)
}

fn place(file: &str, found: &Diagnostic) -> String {
    let numbers =
        found.line.iter().chain(found.line.and(found.column).iter()).copied().collect::<Vec<_>>();
    numbers.iter().fold(inert(file).into_owned(), |place, number| format!("{place}:{number}"))
}

/// The part of `line` around a column that fits `room`, and how far into that the column is.
fn excerpt(line: &str, column: Option<u32>, room: usize) -> (String, usize) {
    let index = column.unwrap_or(1).saturating_sub(1) as usize;
    let at = line.char_indices().nth(index).map_or(line.len(), |(at, _)| at);
    let (before, after) = line.split_at(at);
    let room = room.clamp(20, 2 * CONTEXT_COLUMNS);
    let spare = room.saturating_sub(layout::width(&fit(after.chars(), room).concat()));
    let mut left = fit(before.chars().rev(), spare.max(room / 2));
    left.reverse();
    let left = left.concat();
    let caret = layout::width(&left);
    (left + &fit(after.chars(), room.saturating_sub(caret)).concat(), caret)
}

/// Each character as it is shown, until `room` is used up, and then an ellipsis.
fn fit(characters: impl Iterator<Item = char>, room: usize) -> Vec<String> {
    let (mut shown, mut used) = (Vec::new(), 0);
    for c in characters {
        let text = if c == '\t' { TAB.into() } else { inert(&c.to_string()).into_owned() };
        used += layout::width(&text).max(1);
        if used > room {
            shown.push("…".into());
            break;
        }
        shown.push(text);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_counts_columns_as_a_terminal_does() {
        assert_eq!(
            excerpt("\t語e\u{301}\x1bX", Some(6), 80),
            ("    語e\u{301}\\u{1b}X".into(), 13)
        );
    }

    #[test]
    fn a_long_line_is_cut_around_the_caret() {
        let line = format!("{0}X{0}", "a".repeat(5000));
        let (text, caret) = excerpt(&line, Some(5001), 80);
        assert_eq!(text.chars().nth(caret), Some('X'));
        assert!(text.starts_with('…') && text.ends_with('…') && layout::width(&text) <= 82);
    }
}
