//! CSV as in RFC 4180. Parsing is strict: a lenient reader turns one stray quote into wrong data.

use std::collections::BTreeSet;

use rhai::{Array, Dynamic, Engine, ImmutableString, Map, NativeCallContext as Context};

use super::scalar_text;
use crate::diagnostic::{Diagnostic, Fallible, type_of};
use crate::near_keys;

const TITLE_HELP: &str = "the first line is taken for the header: if it is a title, drop it with \
                          `text.lines().slice(1).join(\"\\n\")`";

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
    let (mut has_header, mut delimiter, mut trims) = (true, ',', false);
    if !options.contains_key("delimiter") {
        warn_of_another_delimiter(&context, text);
    }
    for (option, value) in options {
        match (option.as_str(), value.as_bool(), value.to_string().parse()) {
            ("header", Ok(flag), _) => has_header = flag,
            ("trim", Ok(flag), _) => trims = flag,
            ("delimiter", _, Ok(character)) => delimiter = character,
            _ => {
                return Err(Diagnostic::new(format!("`parse_csv` cannot use {option}: {value:?}"))
                    .help(
                        "the options are as in `#{ header: false, delimiter: \";\", trim: true }`",
                    )
                    .into());
            }
        }
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = Reader { text, rest: text, record_start: 0, delimiter, trims };
    let mut rows = Array::new();
    let header = if has_header { reader.record()? } else { None };
    let Some(header) = header else {
        while let Some(record) = reader.record()? {
            rows.push(record.into_iter().collect());
        }
        return Ok(rows);
    };
    let names = &header[..columns(&header, reader.clone())];
    reader.refuse_repeats(names)?;
    near_keys::in_header(names);
    let padded_width = padded_width(header.len(), reader.clone());
    while let Some(record) = reader.record()? {
        let (found, wanted) = (record.len(), names.len());
        if !(wanted..=header.len()).contains(&found) && Some(found) != padded_width {
            return Err(reader
                .invalid(&format!("{found} fields, but the header has {wanted}"))
                .maybe_help((rows.is_empty() && found > wanted).then_some(TITLE_HELP))
                .into());
        }
        let fields =
            names.iter().zip(record).map(|(key, field)| (key.as_str().into(), field.into()));
        rows.push(Dynamic::from_map(fields.collect()));
    }
    Ok(rows)
}

/// The number of fields up to the last that is not blank.
fn filled(record: &[ImmutableString]) -> usize {
    record.iter().rposition(|field| !field.trim().is_empty()).map_or(0, |last| last + 1)
}

/// The number of columns, less those at the end with no name and no data, as spreadsheets leave.
fn columns(header: &[ImmutableString], mut rest: Reader) -> usize {
    let mut columns = filled(header).max(1);
    while columns < header.len()
        && let Ok(Some(record)) = rest.record()
    {
        columns = columns.max(filled(&record)).min(header.len());
    }
    columns
}

/// The rows' width, if they are all wider than the header by the same blank fields. A single row
/// that is too wide more likely has a delimiter in one of its values.
fn padded_width(header: usize, mut rest: Reader) -> Option<usize> {
    let mut width = None;
    while let Ok(Some(record)) = rest.record() {
        let is_padded = record.len() > header && filled(&record) <= header;
        if !is_padded || *width.get_or_insert(record.len()) != record.len() {
            return None;
        }
    }
    width
}

/// Spreadsheets in many countries save with semicolons, which would read as one column.
fn warn_of_another_delimiter(context: &Context, text: &str) {
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let Some(other) = first.matches([';', '\t', '|']).next().filter(|_| !first.contains(','))
    else {
        return;
    };
    Diagnostic::warn_once(context.call_position(), || {
        Diagnostic::new(format!("this CSV has one column, and {other:?} in its first line"))
            .help(format!("write `parse_csv(text, #{{ delimiter: {other:?} }})`"))
    });
}

#[derive(Clone)]
struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    record_start: usize,
    delimiter: char,
    /// Whether the spaces around a field are no part of it.
    trims: bool,
}

impl Reader<'_> {
    fn invalid(&self, why: &str) -> Diagnostic {
        let line = self.text[..self.record_start].split('\n').count();
        Diagnostic::new(format!("invalid CSV on line {line}: {why}"))
    }

    fn refuse_repeats(&self, header: &[ImmutableString]) -> Fallible<()> {
        let mut seen = BTreeSet::new();
        if let Some(twice) = header.iter().find(|name| !seen.insert(name.as_str())) {
            return Err(self
                .invalid(&format!("two columns are named {twice:?}"))
                .help("read rows as arrays with `parse_csv(text, #{ header: false })`")
                .maybe_help(twice.is_empty().then_some(TITLE_HELP))
                .into());
        }
        Ok(())
    }

    /// Whether it is a space or a tab, and not the delimiter.
    fn is_padding(&self, c: char) -> bool {
        matches!(c, ' ' | '\t') && c != self.delimiter
    }

    fn skip_padding(&mut self) {
        if self.trims {
            self.rest = self.rest.trim_start_matches(|c| self.is_padding(c));
        }
    }

    /// The next line that is not blank.
    fn record(&mut self) -> Fallible<Option<Vec<ImmutableString>>> {
        loop {
            let after = self.rest.trim_start_matches(|c| self.is_padding(c));
            if self.rest.is_empty() || !(after.is_empty() || after.starts_with(['\r', '\n'])) {
                break;
            }
            self.rest = after.trim_start_matches(['\r', '\n']);
        }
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
        self.skip_padding();
        if !self.rest.starts_with('"') {
            let end = self.rest.find([self.delimiter, '\r', '\n']).unwrap_or(self.rest.len());
            let (field, rest) = self.rest.split_at(end);
            self.rest = rest;
            return Ok(if self.trims { field.trim() } else { field }.into());
        }
        // A doubled quote closes one quoted part and opens the next.
        let mut parts = Vec::new();
        while let Some(quoted) = self.rest.strip_prefix('"') {
            let (part, rest) =
                quoted.split_once('"').ok_or_else(|| self.invalid("a quote is never closed"))?;
            parts.push(part);
            self.rest = rest;
        }
        self.skip_padding();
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
        // Unquoted, a lone blank field would be a blank line, which readers skip.
        if text.contains([',', '"', '\r', '\n']) || (is_alone && text.trim().is_empty()) {
            out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        } else {
            out.push_str(&text);
        }
    }
    out.push('\n');
    Ok(())
}
