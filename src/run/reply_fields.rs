//! Finding the fields that a script reads from a tool's reply, in any of the languages.
//!
//! It follows only what is plain from the text: `tool(…).a.b`, and `r.a` after `r = tool(…)` until
//! `r` is used in any other way.

use serde_json::{Value, json};

use crate::host::LiteralCall;

/// How many tokens ahead are searched, so that a long script of many calls takes linear time.
const MAX_REACH: usize = 4000;
/// How much of a script is read. Its tokens can take 24 times that, outside the sandbox.
const MAX_BYTES: usize = 256 << 10;

/// A chain of fields and indices that is read from a reply.
pub(super) struct FieldRead {
    /// A value that has just that chain, such as `{"rows": [{"id": null}]}`.
    pub shape: Value,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    /// A word, a string with its quotes, or one other character.
    text: &'a str,
    line: u32,
    column: u32,
}

/// A field's name, or `None` for an index.
type Step<'a> = Option<&'a str>;

pub(super) struct Tokens<'a>(Vec<Token<'a>>);

impl<'a> Tokens<'a> {
    pub fn of(script: &'a str, has_hash_comments: bool) -> Self {
        // Whole lines, since half a name would be a field that no schema has.
        let mut script = match &script[..script.floor_char_boundary(MAX_BYTES)] {
            start if start.len() < script.len() => start.rsplit_once('\n').map_or("", |it| it.0),
            whole => whole,
        };
        let (mut tokens, mut line, mut column) = (Vec::new(), 1, 1);
        while let Some(first) = script.chars().next() {
            let until = |end: &str| script.find(end).map_or(script.len(), |at| at + end.len());
            let (length, is_code) = match first {
                '#' if has_hash_comments => (until("\n"), false),
                '/' if !has_hash_comments && script.starts_with("//") => (until("\n"), false),
                '/' if !has_hash_comments && script.starts_with("/*") => (until("*/"), false),
                '"' | '\'' | '`' => (string_length(script, first), true),
                _ if is_word(first) => (script.find(|c| !is_word(c)).unwrap_or(script.len()), true),
                _ => (first.len_utf8(), !first.is_whitespace()),
            };
            let text;
            (text, script) = script.split_at(length);
            tokens.extend(is_code.then_some(Token { text, line, column }));
            for c in text.chars() {
                (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
            }
        }
        Self(tokens)
    }

    /// What is read from the reply to `call`.
    pub fn reads(&self, call: &LiteralCall) -> Vec<FieldRead> {
        let Some((mut start, mut end)) = self.span_of(call) else { return Vec::new() };
        if self.before(start, 1) == "await" {
            start -= 1;
            let is_argument =
                self.before(start, 2).starts_with(is_word) && self.before(start, 2) != "return";
            if self.before(start, 1) == "(" && self.text(end) == ")" && !is_argument {
                (start, end) = (start - 1, end + 1);
            }
        }
        let mut bound = Vec::new();
        let end = self.chain(end, &mut bound);
        let mut reads = Vec::from_iter(self.read_at(end, &bound, 0));
        let name = self.before(start, 2);
        let is_bound = self.before(start, 1) == "="
            && name.starts_with(is_word)
            && !matches!(self.before(start, 3), "." | "," | ":")
            && (self.text(end) == ";" || self.starts_statement(end));
        let reach = if is_bound { self.0.len().min(end + MAX_REACH) } else { end };
        for at in end..reach {
            if self.text(at) != name || self.before(at, 1) == "." {
                continue;
            }
            let mut steps = bound.clone();
            let end = self.chain(at + 1, &mut steps);
            let is_printed =
                self.before(at, 1) == "(" && matches!(self.before(at, 2), "print" | "log");
            let is_assigned = self.text(end) == "=" && self.text(end + 1) != "=";
            if is_assigned || steps.len() == bound.len() && !is_printed {
                break;
            }
            reads.extend(self.read_at(end, &steps, bound.len()));
        }
        reads
    }

    /// The first token of a call for a tool's plain value, and the one after its last.
    fn span_of(&self, call: &LiteralCall) -> Option<(usize, usize)> {
        let place = (call.line?, call.column?);
        let after = self.0.partition_point(|token| (token.line, token.column) <= place);
        let start = (after.saturating_sub(6)..after).rfind(|&at| {
            matches!((self.text(at), self.text(at + 1)), ("tool", "(") | ("tools", "." | "["))
        })?;
        let open = (start..self.0.len()).take(MAX_REACH).find(|&at| self.text(at) == "(")?;
        let mut depth = 0;
        let close = (open..self.0.len()).take(MAX_REACH).find(|&at| {
            depth += i32::from(self.text(at) == "(") - i32::from(self.text(at) == ")");
            depth == 0
        })?;
        let is_raw = (start..close).any(|at| self.text(at).trim_matches(['"', '\'']) == "raw");
        (!is_raw && after <= close).then_some((start, close + 1))
    }

    /// Adds the steps that start at the token `at`, and gives the token after them.
    fn chain(&self, mut at: usize, steps: &mut Vec<Step<'a>>) -> usize {
        const MAX_STEPS: usize = 16;
        while steps.len() < MAX_STEPS {
            let from = at + usize::from(self.text(at) == "?" && self.text(at + 1) == ".");
            let (step, length) = match [0, 1, 2, 3].map(|ahead| self.text(from + ahead)) {
                [".", "get", "(", key] if self.text(from + 4) == ")" && literal(key).is_some() => {
                    (literal(key), 5)
                }
                [".", key, next, _] if key.starts_with(is_word) && next != "(" => (Some(key), 2),
                ["[", ..] if self.0[from].line != self.0[from - 1].line => break,
                ["[", key, "]", _] if literal(key).is_some() => (literal(key), 3),
                ["[", index, "]", _] if index.parse::<u32>().is_ok() => (None, 3),
                _ => break,
            };
            steps.push(step);
            at = from + length;
        }
        at
    }

    /// The read that ends before the token `end`, if it goes beyond the first `known` steps.
    fn read_at(&self, end: usize, steps: &[Step<'_>], known: usize) -> Option<FieldRead> {
        let Token { line, column, .. } = self.0[end - 1];
        let shape = steps.iter().rfold(Value::Null, |inner, step| match step {
            Some(key) => json!({ *key: inner }),
            None => json!([inner]),
        });
        (steps.len() > known).then_some(FieldRead { shape, line, column })
    }

    fn starts_statement(&self, at: usize) -> bool {
        self.0.get(at).is_some_and(|token| {
            token.line > self.0[at - 1].line && !token.text.starts_with(['.', '?', '|', '&'])
        })
    }

    fn text(&self, at: usize) -> &'a str {
        self.0.get(at).map_or("", |token| token.text)
    }

    fn before(&self, at: usize, back: usize) -> &'a str {
        at.checked_sub(back).map_or("", |at| self.text(at))
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn string_length(script: &str, quote: char) -> usize {
    let mut chars = script.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return at + 1;
        }
        if c == '\\' {
            chars.next();
        }
    }
    script.len()
}

/// The text of a string that has no escape in it.
fn literal(token: &str) -> Option<&str> {
    token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\'']).filter(|text| !text.contains('\\'))
}
