//! How a script writes a tool's name, and other text from a server, in code.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use serde_json::Value;

use crate::ToolInfo;
use crate::base::text::is_active;
use crate::language::Notation;

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def \
    del elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";
/// What a stub's classes use, and so cannot have as members.
const PYTHON_STUB_NAMES: &str = "Any Literal builtins overload staticmethod";
/// `tools` keeps these for `await` and JSON.
const JAVASCRIPT_PROBES: &str = "then toJSON";

/// A tool's server, if it has one, and the rest of its name.
pub(super) fn path_of(name: &str) -> (Option<&str>, &str) {
    name.split_once('.').map_or((None, name), |(server, rest)| (Some(server), rest))
}

pub(super) fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(super) fn is_python_name(word: &str) -> bool {
    is_identifier(word) && !word.starts_with("__") && !is_among(word, PYTHON_KEYWORDS)
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// A value as JSON that Python and JavaScript both read, on one inert line.
pub(super) fn literal(value: impl Into<Value>) -> String {
    let mut text = String::new();
    for c in value.into().to_string().chars() {
        if is_active(c) {
            c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(text, "\\u{unit:04x}"));
        } else {
            text.push(c);
        }
    }
    text
}

/// The tools that can be written with dots, as in `tools.crm.get_user`.
pub(super) struct Names<'a> {
    notation: Notation,
    dotted: HashMap<&'a str, String>,
}

impl<'a> Names<'a> {
    pub fn new(notation: Notation, tools: &'a [ToolInfo]) -> Self {
        let mut dotted: HashMap<_, _> =
            tools.iter().map(|tool| (tool.name.as_str(), with_underscores(&tool.name))).collect();
        let mut uses = HashMap::<String, usize>::new();
        let servers: HashSet<_> = dotted.values().filter_map(|path| path_of(path).0).collect();
        // An underscore can stand for a dot too.
        for path in dotted.values().map(String::as_str).chain(servers) {
            *uses.entry(path.replace('.', "_")).or_default() += 1;
        }
        let is_member = |word: &str| match notation {
            _ if !word.starts_with(|c: char| c.is_ascii_alphabetic()) => false,
            Notation::Python => is_python_name(word) && !is_among(word, PYTHON_STUB_NAMES),
            Notation::TypeScript => is_identifier(word) && !is_among(word, JAVASCRIPT_PROBES),
            Notation::Rhai => false,
        };
        dotted
            .retain(|_, path| uses[&path.replace('.', "_")] == 1 && path.split('.').all(is_member));
        Self { notation, dotted }
    }

    /// Its name with dots and underscores, unless that would be ambiguous or not parse.
    pub fn dotted(&self, tool: &str) -> Option<&str> {
        self.dotted.get(tool).map(String::as_str)
    }

    /// What a script writes before the arguments.
    pub fn callee(&self, tool: &str) -> String {
        match (self.notation, self.dotted(tool)) {
            (Notation::Rhai, _) => literal(tool),
            (_, Some(path)) => format!("tools.{path}"),
            (_, None) => format!("tools[{}]", literal(tool)),
        }
    }
}

pub(super) fn with_underscores(name: &str) -> String {
    let plain = |part: &str| part.replace(|c: char| !c.is_alphanumeric(), "_");
    match path_of(name) {
        (Some(server), rest) => format!("{}.{}", plain(server), plain(rest)),
        (None, name) => plain(name),
    }
}
