//! Warns when a pattern's result is wrong because `\w`, `\b`, `\d`, `\s` or `(?i)` know only ASCII.
//!
//! The match is tried again with an ASCII stand-in for each character that those would miss, so
//! text that is not ASCII gets no warning unless the result depends on it.

use regex_lite::Regex;
use rhai::Position;

use super::regex::compile;
use crate::diagnostic::Diagnostic;

/// Which of the classes a pattern has.
#[derive(Default)]
struct Classes {
    word: bool,
    digit: bool,
    space: bool,
}

impl Classes {
    /// `None` if the pattern lists characters beyond ASCII, and so was written with them in mind.
    fn of(pattern: &str) -> Option<Self> {
        let (mut classes, mut in_brackets) = (Self::default(), false);
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            match c {
                '\\' => match chars.next()?.to_ascii_lowercase() {
                    'w' | 'b' => classes.word = true,
                    'd' => classes.digit = true,
                    's' => classes.space = true,
                    'u' | 'x' => return None,
                    _ => {}
                },
                '[' | ']' => in_brackets = c == '[',
                _ if in_brackets && !c.is_ascii() => return None,
                _ => {}
            }
        }
        Some(classes)
    }

    fn stand_in(&self, c: char) -> char {
        let is_accent = ('\u{300}'..='\u{36f}').contains(&c);
        // Below and between these are fractions, superscripts and circled numbers.
        let is_digit = c.is_numeric() && matches!(c, '\u{660}'..='\u{1fff}' | '\u{ff10}'..);
        match c {
            _ if c.is_ascii() => c,
            _ if is_digit && (self.digit || self.word) => '0',
            _ if self.word && (c.is_alphabetic() || is_accent) => '_',
            _ if self.space && c.is_whitespace() => ' ',
            _ => c,
        }
    }

    fn replaced(&self, text: &str) -> String {
        text.chars().map(|c| self.stand_in(c)).collect()
    }
}

/// Looks at the first `matches` matches, which are those that the caller uses. With 0, it looks only
/// at whether there is one.
pub fn warn(regex: &Regex, text: &str, matches: usize, position: Position) {
    if text.is_ascii() || Diagnostic::has_warned(position) {
        return;
    }
    let warning = missed_by_a_class(regex, text, matches).or_else(|| missed_by_case(regex, text));
    if let Some(warning) = warning {
        Diagnostic::warn_once(position, || warning);
    }
}

fn missed_by_a_class(regex: &Regex, text: &str, matches: usize) -> Option<Diagnostic> {
    let classes = Classes::of(regex.as_str())?;
    let missed = text.chars().find(|&c| classes.stand_in(c) != c)?;
    let groups = |regex: &Regex, text: &str| -> Vec<_> {
        let found = regex.captures_iter(text).take(matches);
        let own = |group: Option<regex_lite::Match>| group.map(|it| classes.replaced(it.as_str()));
        found.map(|captures| captures.iter().map(own).collect::<Vec<_>>()).collect()
    };
    let plain = compile(&classes.replaced(regex.as_str())).ok()?;
    let plain_text = classes.replaced(text);
    let is_same = match matches {
        0 => regex.is_match(text) == plain.is_match(&plain_text),
        _ => groups(regex, text) == groups(&plain, &plain_text),
    };
    if is_same {
        return None;
    }
    let (class, kind, fix) = match classes.stand_in(missed) {
        '0' => (r"`\d` and `\w` know", "a digit", "list the digits that you expect in brackets"),
        ' ' => (r"`\s` knows", "a space", r"write `[\s\u{a0}]`, with the spaces that you expect"),
        _ => (
            r"`\w` and `\b` know",
            "a letter",
            r"for Latin letters write `[\wÀ-ÖØ-öø-ɏ]`; for any, match what is no separator, as in `[^\s,.]+`",
        ),
    };
    let message =
        format!("{class} only ASCII, so this pattern does not take {missed:?} for {kind}");
    Some(Diagnostic::new(message).help(fix))
}

fn missed_by_case(regex: &Regex, text: &str) -> Option<Diagnostic> {
    let pattern = regex.as_str();
    if pattern.is_ascii() || !compile(r"\(\?[a-zA-Z]*i").ok()?.is_match(pattern) {
        return None;
    }
    let is_other_case = |c: &char| {
        let mut cases = c.to_lowercase().chain(c.to_uppercase()).filter(|case| !case.is_ascii());
        !c.is_ascii() && !pattern.contains(*c) && cases.any(|case| pattern.contains(case))
    };
    let missed = text.chars().find(is_other_case)?;
    let message = format!("`(?i)` knows only ASCII, so this pattern does not match {missed:?}");
    Some(Diagnostic::new(message).help("match `text.to_lower()` against a pattern in lower case"))
}
