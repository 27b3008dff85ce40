//! Putting text that we do not trust into a message.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a terminal would act on this character, or hide or reorder text because of it.
pub(crate) fn is_active(c: char) -> bool {
    let invisible = matches!(
        c,
        '\u{061C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{2069}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}'
    );
    c.is_control() || invisible
}

/// Spells out control and direction characters, line ends too, so that `text` stays one inert line.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    spell_out(text, is_active)
}

/// Writes each character that `needs` it as an escape.
pub(crate) fn spell_out(text: &str, needs: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if needs(c) {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// A word as it must be typed into a shell.
pub(crate) fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:=,+@".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    format!("'{}'", inert(word).replace('\'', r"'\''"))
}

/// Cuts `text` to `max` characters, and marks a cut with an ellipsis.
pub(crate) fn clip(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = clip(name, 128).to_lowercase();
    let length = name.chars().count();
    let tolerance = (length / 3).max(1);
    let score = |candidate: &'a str| {
        let other = clip(candidate, 128).to_lowercase();
        // The lengths alone rule out most, and much more cheaply.
        let may_be_near = other.chars().count().abs_diff(length) <= tolerance;
        let distance = may_be_near.then(|| strsim::osa_distance(&name, &other))?;
        (distance <= tolerance).then_some((distance, candidate))
    };
    candidates.into_iter().filter_map(score).min().map(|(_, candidate)| candidate)
}

/// `1 call` or `3 calls`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_are_spelt_out() {
        assert_eq!(inert("\x1b[2Jé\n\u{202E}"), r"\u{1b}[2Jé\n\u{202e}");
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("haed", ["head", "tail"]), Some("head"));
        assert_eq!(nearest("path", ["head", "tail"]), None);
    }
}
