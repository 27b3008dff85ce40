//! Where a cell that is typed at the prompt ends. This goes by the look of the text, since no script
//! is parsed outside the sandbox.

use crate::language::{Language, Notation};

/// Whether a cell's first line needs more after it.
pub(crate) fn starts_block(line: &str, language: &Language) -> bool {
    let goes_on = |code: String| code.trim_end().ends_with([':', ',', '\\']);
    line.starts_with('@') || is_open(line, language) || code_of(line, language).is_some_and(goes_on)
}

/// Whether the text ends inside a bracket, a string or a comment.
pub(crate) fn is_open(text: &str, language: &Language) -> bool {
    code_of(text, language).is_none_or(|code| {
        code.matches(['(', '[', '{']).count() > code.matches([')', ']', '}']).count()
    })
}

/// The text less its comments and with a `_` for each string, unless it ends inside one of those.
fn code_of(mut rest: &str, language: &Language) -> Option<String> {
    let (comment, long_pairs) = match language.notation {
        Notation::Python => ("#", [("\"\"\"", "\"\"\""), ("'''", "'''")]),
        _ => ("//", [("`", "`"), ("/*", "*/")]),
    };
    let mut code = String::new();
    while let Some(first) = rest.chars().next() {
        let line = || rest.lines().next().unwrap_or_default();
        let length = if rest.starts_with(comment) {
            line().len()
        } else if let Some((open, close)) = long_pairs.iter().find(|it| rest.starts_with(it.0)) {
            code.push('_');
            open.len() + length_through(&rest[open.len()..], close)?
        } else if (matches!(first, '"' | '\'') || first == '/' && may_start_regex(&code, language))
            && let Some(length) = length_through(&line()[1..], &rest[..1])
        {
            code.push('_');
            1 + length
        } else {
            code.push(first);
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    Some(code)
}

/// Whether a `/` after this code has nothing to divide.
fn may_start_regex(code: &str, language: &Language) -> bool {
    let last = code.trim_end().chars().next_back();
    language.notation != Notation::Python && last.is_none_or(|last| "([{,;:=!&|?>".contains(last))
}

/// The bytes up to the end of the first `close` that is not escaped.
fn length_through(text: &str, close: &str) -> Option<usize> {
    let is_escaped = |at: usize| (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
    let mut places = text.char_indices().map(|(at, _)| at);
    places.find(|&at| text[at..].starts_with(close) && !is_escaped(at)).map(|at| at + close.len())
}
