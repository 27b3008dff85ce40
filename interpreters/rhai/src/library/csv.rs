//! CSV as in RFC 4180. Parsing is strict: a lenient reader turns one stray quote into wrong data.

use std::collections::BTreeSet;

use rhai::{Array, Dynamic, Engine, ImmutableString, Map, NativeCallContext as Context};

use super::scalar_text;
use crate::diagnostic::{Diagnostic, Fallible, type_of};

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("parse_csv", parse_csv)
        .register_fn("parse_csv", |context: Context, text: &str| {
            parse_csv(context, text, Map::new())
        })
        .register_fn("to_csv", to_csv)
        .register_fn("to_csv", |rows: &mut Array| {
            let maps = rows.iter().flat_map(Dynamic::as_map_ref);
            let keys: BTreeSet<_> =
                maps.flat_map(|row| Vec::from_iter(row.keys().cloned())).collect();
            to_csv(rows, keys.iter().map(|key| key.as_str().into()).collect())
        });
}

fn parse_csv(context: Context, text: &str, options: Map) -> Fallible<Array> {
    let (mut has_header, mut delimiter) = (true, ',');
    if !options.contains_key("delimiter") {
        warn_of_another_delimiter(&context, text);
    }
    for (option, value) in options {
        match (option.as_str(), value.as_bool(), value.to_string().parse()) {
            ("header", Ok(flag), _) => has_header = flag,
            ("delimiter", _, Ok(character)) => delimiter = character,
            _ => {
                return Err(Diagnostic::new(format!("`parse_csv` cannot use {option}: {value:?}"))
                    .help("the options are as in `#{ header: false, delimiter: \";\" }`")
                    .into());
            }
        }
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = Reader { text, rest: text, record_start: 0, delimiter };
    let mut rows = Array::new();
    let header = if has_header { reader.header()? } else { None };
    while let Some(record) = reader.record()? {
        let Some(header) = &header else {
            rows.push(record.into_iter().collect());
            continue;
        };
        if record.len() != header.len() {
            let (found, wanted) = (record.len(), header.len());
            return Err(reader
                .invalid(&format!("{found} fields, but the header has {wanted}"))
                .into());
        }
        let fields =
            header.iter().zip(record).map(|(key, field)| (key.as_str().into(), field.into()));
        rows.push(Dynamic::from_map(fields.collect()));
    }
    Ok(rows)
}

/// Spreadsheets in many countries save with semicolons, which would read as one column.
fn warn_of_another_delimiter(context: &Context, text: &str) {
    let first = text.lines().find(|line| !line.is_empty()).unwrap_or_default();
    let Some(other) = first.matches([';', '\t', '|']).next().filter(|_| !first.contains(','))
    else {
        return;
    };
    Diagnostic::warn_once(context.call_position(), || {
        Diagnostic::new(format!("this CSV has one column, and {other:?} in its first line"))
            .help(format!("write `parse_csv(text, #{{ delimiter: {other:?} }})`"))
    });
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    record_start: usize,
    delimiter: char,
}

impl Reader<'_> {
    fn invalid(&self, why: &str) -> Diagnostic {
        let line = self.text[..self.record_start].split('\n').count();
        Diagnostic::new(format!("invalid CSV on line {line}: {why}"))
    }

    fn header(&mut self) -> Fallible<Option<Vec<ImmutableString>>> {
        let header = self.record()?;
        let mut seen = BTreeSet::new();
        if let Some(twice) = header.iter().flatten().find(|name| !seen.insert(name.as_str())) {
            return Err(self
                .invalid(&format!("two columns are named {twice:?}"))
                .help("read rows as arrays with `parse_csv(text, #{ header: false })`")
                .into());
        }
        Ok(header)
    }

    /// The next line that is not empty.
    fn record(&mut self) -> Fallible<Option<Vec<ImmutableString>>> {
        self.rest = self.rest.trim_start_matches(['\r', '\n']);
        self.record_start = self.text.len() - self.rest.len();
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = vec![self.field()?];
        while let Some(rest) = self.rest.strip_prefix(self.delimiter) {
            self.rest = rest;
            fields.push(self.field()?);
        }
        match self.rest.chars().next() {
            None | Some('\r' | '\n') => Ok(Some(fields)),
            Some(_) => Err(self.invalid("text follows a closing quote").into()),
        }
    }

    fn field(&mut self) -> Fallible<ImmutableString> {
        if !self.rest.starts_with('"') {
            let end = self.rest.find([self.delimiter, '\r', '\n']).unwrap_or(self.rest.len());
            let (field, rest) = self.rest.split_at(end);
            self.rest = rest;
            return Ok(field.into());
        }
        // A doubled quote closes one quoted part and opens the next.
        let mut parts = Vec::new();
        while let Some(quoted) = self.rest.strip_prefix('"') {
            let (part, rest) =
                quoted.split_once('"').ok_or_else(|| self.invalid("a quote is never closed"))?;
            parts.push(part);
            self.rest = rest;
        }
        Ok(parts.join("\"").into())
    }
}

/// Writes maps under a header of `columns`, and arrays as they are.
fn to_csv(rows: &mut Array, columns: Array) -> Fallible<String> {
    let mut out = String::new();
    if !columns.is_empty() {
        write_record(&mut out, columns.iter())?;
    }
    let keys: Vec<_> = columns.iter().map(Dynamic::to_string).collect();
    let missing = Dynamic::UNIT;
    for row in rows.iter() {
        if let Ok(row) = row.as_map_ref() {
            write_record(
                &mut out,
                keys.iter().map(|key| row.get(key.as_str()).unwrap_or(&missing)),
            )?;
        } else if let Ok(row) = row.as_array_ref() {
            write_record(&mut out, row.iter())?;
        } else {
            let message = format!("`to_csv` needs maps or arrays, but met {}", type_of(row));
            return Err(Diagnostic::new(message).into());
        }
    }
    Ok(out)
}

fn write_record<'a>(
    out: &mut String,
    fields: impl ExactSizeIterator<Item = &'a Dynamic>,
) -> Fallible<()> {
    let is_alone = fields.len() == 1;
    for (index, field) in fields.enumerate() {
        if index > 0 {
            out.push(',');
        }
        let text = if field.is_unit() { "".into() } else { scalar_text("to_csv", field)? };
        // Unquoted, a lone empty field would be an empty line, which readers skip.
        if text.contains([',', '"', '\r', '\n']) || (is_alone && text.is_empty()) {
            out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        } else {
            out.push_str(&text);
        }
    }
    out.push('\n');
    Ok(())
}
