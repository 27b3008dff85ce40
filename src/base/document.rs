//! Reading settings from TOML or JSON, with errors that name the key, its line and the nearest name.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind;

use super::json::{MAX_DEPTH, text_of};
use super::text::{clip, is_active, nearest, read_text};
use crate::base::remedy::Term;
use crate::{Error, Result};

/// A table takes over a kilobyte while it is read, and as little as two bytes to write.
const MAX_ITEMS: usize = 200_000;

/// A value, and the way to it from the top of its document.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    value: &'a Value,
    path: Vec<Step>,
    source: Option<&'a TomlSource<'a>>,
}

struct TomlSource<'a> {
    text: &'a str,
    top: &'a Value,
    /// The top for [`Node::as_written`], which few documents need.
    written: OnceLock<Value>,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Shared, since each value beneath it has the way from the top.
    Key(Arc<str>),
    Index(usize),
}

/// What is wrong with a value. It becomes an [`Error`], with a line if the document was TOML.
#[derive(Debug)]
pub(crate) struct SettingError {
    path: Vec<Step>,
    message: String,
    help: Option<String>,
}

/// Reads a TOML file, and gives its top table to `read`.
pub(crate) fn read_toml<T>(
    path: &Path,
    read: impl FnOnce(&Node<'_>) -> Result<T, SettingError>,
) -> Result<T> {
    parse_toml(&read_text(path)?, read).map_err(|error| error.in_file(path))
}

/// The same for text that has been read already.
pub(crate) fn parse_toml<T>(
    text: &str,
    read: impl FnOnce(&Node<'_>) -> Result<T, SettingError>,
) -> Result<T> {
    if text.trim().is_empty() {
        // More likely a failed copy than a wish to drop every denial and limit.
        return Err(Error::invalid("the file is empty"));
    }
    check_shape(text)?;
    let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
        let offset = cause.span().map(|span| span.start);
        let error = Error::invalid(format!("this is not valid TOML: {}", cause.message()));
        let is_json = text.trim_start().starts_with('{');
        let help = is_json.then(|| format!("it looks like JSON; MCP servers go to {}", Term::Mcp));
        error.with_help_if_any(help.or_else(|| likely_slip(text, offset))).at_offset(text, offset)
    })?;
    let read = to_json(table.into(), &mut Vec::new()).and_then(|top| {
        let source = TomlSource { text, top: &top, written: OnceLock::new() };
        read(&Node { source: Some(&source), ..Node::new(&top) })
    });
    read.map_err(|fault| fault.in_toml(text))
}

/// Refuses, before it is built, a document that would overflow the stack or fill the memory. The
/// parser bounds brackets and the dots of a key, but not the two together.
fn check_shape(text: &str) -> Result<()> {
    use TokenKind::*;
    // For each open bracket, its closer and how deep its content lies.
    let mut open: Vec<(TokenKind, usize)> = Vec::new();
    let (mut dots, mut items) = (0, 0);
    for token in toml_parser::Source::new(text).lex() {
        let level = open.last().map_or(0, |&(_, level)| level) + dots;
        match token.kind() {
            Dot => dots += 1,
            Comma => dots = 0,
            Newline if open.is_empty() => dots = 0,
            kind @ (LeftCurlyBracket | LeftSquareBracket) => {
                let is_table = kind == LeftCurlyBracket;
                open.push((
                    if is_table { RightCurlyBracket } else { RightSquareBracket },
                    level + 1,
                ));
                (dots, items) = (0, items + 1);
            }
            kind @ (RightCurlyBracket | RightSquareBracket) => {
                open.pop_if(|(closer, _)| *closer == kind);
            }
            Whitespace | Newline | Comment | Equals | Eof => {}
            _ => items += 1,
        }
        let fault = if level > MAX_DEPTH {
            format!("it nests deeper than {MAX_DEPTH} levels")
        } else if items > MAX_ITEMS {
            format!("it has more than {MAX_ITEMS} keys and values")
        } else {
            continue;
        };
        return Err(Error::invalid(fault).at_offset(text, Some(token.span().start())));
    }
    Ok(())
}

/// What a paste or an editor has probably done to the line at `offset`.
pub(crate) fn likely_slip(text: &str, offset: Option<usize>) -> Option<String> {
    let start = text.get(..offset?)?.rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next()?;
    let unseen = line.chars().find(|&c| !c.is_ascii() && (c.is_whitespace() || is_active(c)));
    Some(match unseen {
        _ if line.starts_with("```") => "take out the Markdown code fence".into(),
        _ if line.contains(['“', '”', '‘', '’']) => {
            "it has curly quotes: type straight ones".into()
        }
        Some(c) => format!("the line holds an invisible U+{:04X}: type it again", u32::from(c)),
        None => return None,
    })
}

fn to_json(value: toml::Value, path: &mut Vec<Step>) -> Result<Value, SettingError> {
    let mut below = |step, value| {
        path.push(step);
        let converted = to_json(value, path);
        path.pop();
        converted
    };
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Boolean(switch) => switch.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(_) => {
            let is_limit = matches!(&path[..], [.., Step::Key(table), _] if &**table == "limits");
            let help = is_limit.then(|| "to lift a limit, write \"none\"".into());
            return Err(SettingError {
                path: path.clone(),
                message: "it must be finite".into(),
                help,
            });
        }
        toml::Value::Array(items) => {
            let items = items.into_iter().enumerate();
            items.map(|(index, item)| below(Step::Index(index), item)).collect::<Result<_, _>>()?
        }
        toml::Value::Table(table) => {
            let entry = |(key, value): (String, _)| {
                let converted = below(Step::Key(key.as_str().into()), value)?;
                Ok((key, converted))
            };
            Value::Object(table.into_iter().map(entry).collect::<Result<_, SettingError>>()?)
        }
    })
}

fn restore_spelling(value: Option<&mut Value>, parsed: &DeValue<'_>) {
    let Some(value) = value else { return };
    match parsed {
        DeValue::Table(table) => {
            for (key, item) in table {
                restore_spelling(value.get_mut(&**key.get_ref()), item.get_ref());
            }
        }
        DeValue::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                restore_spelling(value.get_mut(index), item.get_ref());
            }
        }
        DeValue::Float(number) if text_of(value) != number.as_str() => {
            *value = number.as_str().into();
        }
        _ => {}
    }
}

impl<'a> Node<'a> {
    pub fn new(top: &'a Value) -> Self {
        Self { value: top, path: Vec::new(), source: None }
    }

    /// The same, but a float that would print differently, such as the version 3.10, is its text.
    pub fn as_written(&self) -> Self {
        let Some(source) = self.source else { return self.clone() };
        let top = source.written.get_or_init(|| {
            let mut top = source.top.clone();
            if let Ok(parsed) = DeTable::parse(source.text) {
                restore_spelling(Some(&mut top), &DeValue::Table(parsed.into_inner()));
            }
            top
        });
        let value = self.path.iter().fold(top, |value, step| match step {
            Step::Key(key) => &value[&**key],
            Step::Index(index) => &value[index],
        });
        Self { value, ..self.clone() }
    }

    pub fn value(&self) -> &'a Value {
        self.value
    }

    pub fn is_table(&self) -> bool {
        self.value.is_object()
    }

    /// The value under `key`. JSON's `null` counts as none.
    pub fn get(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(self.below(Step::Key(key.into()), value))
    }

    /// The items of the list under `key`. A lone value is a list of one.
    pub fn list(&self, key: &str) -> Vec<Self> {
        self.get(key).map(|list| list.items()).unwrap_or_default()
    }

    /// The items of this list. A lone value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let Some(items) = self.value.as_array() else { return vec![self.clone()] };
        items.iter().enumerate().map(|(index, item)| self.below(Step::Index(index), item)).collect()
    }

    #[cfg(feature = "mcp")]
    pub fn path(&self) -> &[Step] {
        &self.path
    }

    /// They are sorted by key, so that no setting's meaning depends on where it was written.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, SettingError> {
        let table = self.value.as_object().ok_or_else(|| self.expected("a table"))?;
        let mut entries: Vec<_> = table
            .iter()
            .map(|(key, v)| (&**key, self.below(Step::Key(key.as_str().into()), v)))
            .collect();
        entries.sort_by_key(|(key, _)| *key);
        Ok(entries)
    }

    /// The entries of the table under `key`, if there is one.
    pub fn entries_of(&self, key: &str) -> Result<Vec<(&'a str, Self)>, SettingError> {
        self.get(key).map_or(Ok(Vec::new()), |table| table.entries())
    }

    /// Refuses all but a table whose keys are `known`.
    pub fn only(&self, known: &[&str]) -> Result<(), SettingError> {
        match self.entries()?.into_iter().find(|(key, _)| !known.contains(key)) {
            Some((key, value)) => {
                Err(value.fault("there is no such key").with_help(hint(key, known)))
            }
            None => Ok(()),
        }
    }

    pub fn text(&self) -> Result<&'a str, SettingError> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn switch(&self) -> Result<bool, SettingError> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    /// Whether the switch under `key` is there, and on.
    pub fn is_on(&self, key: &str) -> Result<bool, SettingError> {
        self.get(key).map_or(Ok(false), |switch| switch.switch())
    }

    /// A string, or a number or a boolean as text.
    pub fn scalar(&self) -> Result<Cow<'a, str>, SettingError> {
        match self.value {
            Value::String(text) => Ok(text.into()),
            Value::Number(_) | Value::Bool(_) => Ok(self.value.to_string().into()),
            _ => Err(self.expected("a string or a number")),
        }
    }

    /// A string, as `parse` reads it.
    pub fn parse<T>(
        &self,
        parse: impl FnOnce(&'a str) -> Result<T, String>,
    ) -> Result<T, SettingError> {
        parse(self.text()?).map_err(|cause| self.fault(cause))
    }

    /// A string or a number, as `parse` reads its text.
    pub fn amount<T>(
        &self,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, SettingError> {
        parse(&self.scalar()?).map_err(|cause| self.fault(cause))
    }

    /// The choice that this string names.
    pub fn one_of<T, const N: usize>(&self, choices: [(&str, T); N]) -> Result<T, SettingError> {
        let (text, names) = (self.text()?, choices.each_ref().map(|(name, _)| *name));
        let chosen = choices.into_iter().find(|(name, _)| *name == text);
        chosen.map(|(_, choice)| choice).ok_or_else(|| {
            self.fault(format!("it cannot be `{}`", clip(text, 80))).with_help(hint(text, &names))
        })
    }

    pub fn fault(&self, message: impl Into<String>) -> SettingError {
        SettingError { path: self.path.clone(), message: message.into(), help: None }
    }

    fn expected(&self, what: &str) -> SettingError {
        self.fault(format!("it must be {what}"))
    }

    fn below(&self, step: Step, value: &'a Value) -> Self {
        Self { value, path: self.path.iter().cloned().chain([step]).collect(), source: self.source }
    }
}

fn hint(name: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the choices are {}", known.join(", ")),
    }
}

impl SettingError {
    #[cfg(feature = "mcp")]
    pub fn path(&self) -> &[Step] {
        &self.path
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The error, on its line of the TOML `text` that the document was read from.
    pub fn in_toml(self, text: &str) -> Error {
        let offset = self.offset_in(text);
        Error::from(self).at_offset(text, offset)
    }

    fn offset_in(&self, text: &str) -> Option<usize> {
        let top = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
        let (mut value, mut offset) = (&top, None);
        for step in &self.path {
            let (span, below) = match (step, value) {
                (Step::Key(wanted), DeValue::Table(table)) => {
                    let (key, below) = table.iter().find(|(key, _)| **key.get_ref() == **wanted)?;
                    (key.span(), below)
                }
                (Step::Index(index), DeValue::Array(items)) => {
                    items.get(*index).map(|item| (item.span(), item))?
                }
                _ => break,
            };
            (value, offset) = (below.get_ref(), Some(span.start));
        }
        offset
    }
}

impl From<SettingError> for Error {
    fn from(fault: SettingError) -> Self {
        let is_bare =
            |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let step = |step: &Step| match step {
            Step::Key(key) if is_bare(key) => format!(".{}", clip(key, 80)),
            Step::Key(key) => format!(".\"{}\"", clip(key, 80)),
            Step::Index(index) => format!("[{index}]"),
        };
        let path: String = fault.path.iter().map(step).collect();
        let error = match path.trim_start_matches('.') {
            "" => Self::invalid(fault.message),
            path => Self::invalid(format!("`{path}`: {}", fault.message)),
        };
        error.with_help_if_any(fault.help)
    }
}
