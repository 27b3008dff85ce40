//! Taking credentials out of what a server says, and telling that it was done.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde_json::{Number, Value};

use super::Secret;
use crate::Diagnostic;
use crate::base::json;

/// The keywords whose strings a call must match, or that hold a schema together.
const STRUCTURAL_KEYWORDS: [&str; 8] =
    ["$ref", "$schema", "const", "enum", "format", "pattern", "required", "type"];

/// Redacts the parts of one answer, and remembers what it found.
pub(crate) struct Redactor<'a> {
    secrets: Known<'a>,
    found: BTreeSet<String>,
}

/// The configured secrets, or a list that also has those learned since.
struct Known<'a>(&'a [Secret], Option<Arc<[Secret]>>);

impl Deref for Known<'_> {
    type Target = [Secret];

    fn deref(&self) -> &[Secret] {
        self.1.as_deref().unwrap_or(self.0)
    }
}

impl<'a> Redactor<'a> {
    pub(super) fn new(configured: &'a [Secret], with_learned: Option<Arc<[Secret]>>) -> Self {
        Self { secrets: Known(configured, with_learned), found: BTreeSet::new() }
    }

    /// A warning for each credential that was found in `place`, with the remedy for its name.
    pub fn warnings(
        &self,
        place: &impl fmt::Display,
        remedy: impl Fn(&str) -> String,
    ) -> Vec<Diagnostic> {
        let warning = |name: &String| {
            let message =
                format!("{place} held the value of `{name}`, which became {}", marker(name));
            Diagnostic::new(message).with_help(remedy(name))
        };
        self.found.iter().map(warning).collect()
    }

    /// Replaces each credential with `[redacted:NAME]`.
    pub fn text(&mut self, text: &mut String) {
        if let Some(clean) = self.replace(text, |_| true) {
            *text = clean;
        }
    }

    /// Whether `text` holds a credential.
    pub fn finds(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| text.contains(&secret.text))
    }

    /// Takes note of what an earlier redactor took out of `text`.
    pub fn note_markers(&mut self, text: &str) {
        let names = self.secrets.iter().map(|secret| secret.name.as_str());
        self.found.extend(names.filter(|name| text.contains(&marker(name))).map(String::from));
    }

    /// A name without the credential in it, if it holds one that no ordinary name holds by chance.
    pub fn name(&mut self, name: &str) -> Option<String> {
        self.replace(name, |secret| secret.is_distinctive)
    }

    /// Redacts every string, key and number in `value`.
    pub fn value(&mut self, value: &mut Value) {
        match value {
            _ if self.secrets.is_empty() => {}
            Value::String(text) => self.text(text),
            Value::Number(number) => {
                if let Some(clean) = self.number(&number.to_string()) {
                    *value = Value::String(clean);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.value(&mut field);
                    fields.insert(key, field);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Redacts a tool's entry. The names and choices in its schemas are treated as its own name
    /// is, since changing one would refuse the calls that use it.
    pub fn listing(&mut self, value: &mut Value) {
        match value {
            _ if self.secrets.is_empty() => {}
            Value::Array(items) => items.iter_mut().for_each(|item| self.listing(item)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    let is_structural = STRUCTURAL_KEYWORDS.contains(&&*key) && !field.is_object();
                    if !is_structural || self.name(&field.to_string()).is_some() {
                        self.listing(&mut field);
                    }
                    fields.insert(self.name(&key).unwrap_or(key), field);
                }
            }
            _ => self.value(value),
        }
    }

    /// Appends valid JSON text to `out`, redacted and without white space, and builds no tree.
    pub fn copy_json(&mut self, json: &str, out: &mut Vec<u8>) -> serde_json::Result<()> {
        for token in json::tokens(json) {
            match token.as_bytes()[0] {
                b'"' => {
                    let text = if token.contains('\\') {
                        Cow::Owned(serde_json::from_str::<String>(token)?)
                    } else {
                        Cow::Borrowed(&token[1..token.len() - 1])
                    };
                    match self.replace(&text, |_| true).map_or(text, Cow::Owned) {
                        Cow::Owned(text) => serde_json::to_writer(&mut *out, &text)?,
                        Cow::Borrowed(_) => out.extend_from_slice(token.as_bytes()),
                    }
                }
                b'-' | b'0'..=b'9' => {
                    // Any other is spelt anew, which also refuses one that no float can hold.
                    let is_plain = token.len() < 19 && token.bytes().all(|it| it.is_ascii_digit());
                    let number = if is_plain {
                        Cow::Borrowed(token)
                    } else {
                        Cow::Owned(token.parse::<Number>()?.to_string())
                    };
                    match self.number(&number) {
                        Some(clean) => serde_json::to_writer(&mut *out, &clean)?,
                        None => out.extend_from_slice(number.as_bytes()),
                    }
                }
                _ => out.extend_from_slice(token.as_bytes()),
            }
        }
        Ok(())
    }

    /// A number counts only if the whole of it is a credential.
    fn number(&mut self, number: &str) -> Option<String> {
        self.replace(number, |secret| secret.text == number)
    }

    fn replace(&mut self, text: &str, counts: impl Fn(&Secret) -> bool) -> Option<String> {
        let present =
            self.secrets.iter().filter(|secret| counts(secret) && text.contains(&secret.text));
        let mut matches: Vec<_> =
            present.map(|secret| (secret, text.match_indices(&secret.text).peekable())).collect();
        if matches.is_empty() {
            return None;
        }
        // One pass over all matches, since replacing one secret could split another.
        let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
        while let Some((start, secret, rest)) = (matches.iter_mut())
            .filter_map(|(secret, rest)| Some((rest.peek()?.0, *secret, rest)))
            .min_by_key(|(start, secret, _)| (*start, std::cmp::Reverse(secret.text.len())))
        {
            rest.next();
            if start >= done {
                clean.extend([&text[done..start], "[redacted:", &secret.name, "]"]);
                if !self.found.contains(&secret.name) {
                    self.found.insert(secret.name.clone());
                }
            }
            done = done.max(start + secret.text.len());
        }
        clean.push_str(&text[done..]);
        Some(clean)
    }
}

fn marker(name: &str) -> String {
    format!("[redacted:{name}]")
}
