//! Laying out text for a terminal. Whatever passes through here comes out inert.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;
use unicode_width::UnicodeWidthChar;

use super::console;

use crate::base::text::{inert, is_active};

pub(crate) const TAB: &str = "    ";

/// How many columns a terminal gives to inert text.
pub(crate) fn width(text: &str) -> usize {
    text.chars().map(char_width).sum()
}

fn char_width(c: char) -> usize {
    c.width().unwrap_or(0)
}

/// Text of many lines, which keeps its line ends and tabs.
pub(crate) fn block(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(inert).collect::<Vec<_>>().join("\t");
    text.lines().map(|text| line(text) + "\n").collect()
}

/// Puts `first` before the first line of `text`, and `rest` before every other. On a terminal it
/// breaks long lines itself, since a line that the terminal broke would go on with no mark.
pub(crate) fn marked(first: &str, rest: &str, text: &str) -> String {
    marked_within(console::columns(), first, rest, text)
}

pub(crate) fn marked_within(columns: Option<usize>, first: &str, rest: &str, text: &str) -> String {
    let (mut shown, mut mark) = (String::new(), first);
    for line in text.lines().chain(text.is_empty().then_some("")) {
        let spaced = line.replace('\t', TAB);
        let line = inert(&spaced);
        let mut left = &*line;
        loop {
            let room = columns.map(|columns| columns.saturating_sub(width(mark)).max(8));
            let (row, after) = left.split_at(room.map_or(left.len(), |room| row_end(left, room)));
            shown.extend([mark, row]);
            shown.truncate(shown.trim_end_matches(' ').len());
            shown.push('\n');
            (left, mark) = (after, rest);
            if left.is_empty() {
                break;
            }
        }
    }
    shown
}

/// Where to break `text` so that it fits `room`: after a space, if there is one late enough.
fn row_end(text: &str, room: usize) -> usize {
    let (mut used, mut after_space) = (0, None);
    for (at, c) in text.char_indices() {
        // Terminals differ on joiners and selectors, so those count as taking room.
        used += char_width(c).max(1);
        if used > room {
            return after_space.unwrap_or(at);
        }
        if c == ' ' && used > room / 2 {
            after_space = Some(at + 1);
        }
    }
    text.len()
}

/// JSON of the same value, with every character that a terminal would act on as a `\u` escape.
pub(crate) fn json(value: &impl Serialize, indented: bool) -> String {
    let write = if indented { serde_json::to_string_pretty } else { serde_json::to_string };
    let text = write(value).expect("our own types have string keys");
    let needs_escape = |c| c != '\n' && is_active(c);
    if !text.contains(needs_escape) {
        return text;
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            // Inside a string these are escaped already, so here they are a raw value's spacing.
            '\t' | '\r' => shown.push(' '),
            _ if needs_escape(c) => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| {
                let _ = write!(shown, "\\u{unit:04x}");
            }),
            _ => shown.push(c),
        }
    }
    shown
}

/// Rows with their cells in columns, each row after `indent`.
pub(crate) fn table<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|cell| inert(cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let line = |row: &[Cow<'_, str>; N]| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(cell, to)| cell.to_string() + &" ".repeat(to - width(cell)));
        format!("{indent}{}\n", padded.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_line_padded_to_the_terminals_edge_keeps_its_mark() {
        let forged = format!("{}ok  a.rhai {}", " ".repeat(12), "語".repeat(20));
        let shown = marked_within(Some(20), "guest | ", "guest | ", &forged);
        assert!(shown.lines().all(|row| row.starts_with("guest |") && width(row) <= 20), "{shown}");
        assert_eq!(shown.matches('語').count(), 20);
    }

    #[test]
    fn inert_json_holds_the_same_value() {
        let value = json!({ "\u{9b}2J": "\x1b\u{202E}\u{E0041}\x7f é\t\r\n" });
        let shown = super::json(&value, false);
        assert!(!shown.contains(is_active), "{shown}");
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
    }
}
