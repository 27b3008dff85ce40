//! Writes Rhai values as JSON, and refuses what JSON cannot hold.

use std::fmt::Write;

use rhai::Dynamic;

use super::{BigInt, MAX_NESTING, nested_too_deep};
use crate::diagnostic::{Diagnostic, Fallible, type_of};

pub fn write(value: &Dynamic) -> Fallible<String> {
    let mut out = String::new();
    append(&mut out, value)?;
    Ok(out)
}

pub fn append(out: &mut String, value: &Dynamic) -> Fallible<()> {
    write_value(out, value, 0).map_err(|unfit| {
        let place = match unfit.path.trim_start_matches('.') {
            "" => String::new(),
            path => format!(" (at `{path}`)"),
        };
        Diagnostic::new(format!("JSON cannot hold {}{place}", unfit.what)).help(unfit.help).into()
    })
}

pub fn write_string(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    let mut rest = text;
    while let Some(at) = rest.bytes().position(|byte| byte < b' ' || byte == b'"' || byte == b'\\')
    {
        out.push_str(&rest[..at]);
        match rest.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            control => _ = write!(out, "\\u{control:04x}"),
        }
        rest = &rest[at + 1..];
    }
    out.push_str(rest);
    out.push('"');
}

/// A value with no JSON form, and the way to it.
struct Unfit {
    what: String,
    help: &'static str,
    path: String,
}

impl Unfit {
    #[cold]
    fn of(value: &Dynamic) -> Box<Self> {
        let (what, help) = match type_of(value) {
            "f64" => (value.to_string(), "look for a division by zero, or test with `is_finite()`"),
            "Fn" => ("a closure".into(), "call it with `f.call(...)` and use its result"),
            "blob" => ("a blob".into(), "convert it with `as_string()` or `to_array()`"),
            "range" | "range=" => ("a range".into(), "convert it with `to_array()`"),
            other => (format!("a {other}"), "convert it to a number, string, array or map"),
        };
        Box::new(Self { what, help, path: String::new() })
    }

    #[cold]
    fn under(mut self: Box<Self>, step: std::fmt::Arguments) -> Box<Self> {
        self.path = format!("{step}{}", self.path);
        self
    }
}

fn write_value(out: &mut String, value: &Dynamic, depth: usize) -> Result<(), Box<Unfit>> {
    if depth > MAX_NESTING {
        nested_too_deep().overflow();
    }
    if let Ok(text) = value.as_immutable_string_ref() {
        write_string(out, &text);
    } else if let Ok(integer) = value.as_int() {
        out.push_str(itoa::Buffer::new().format(integer));
    } else if let Ok(fields) = value.as_map_ref() {
        out.push('{');
        for (index, (key, field)) in fields.iter().enumerate() {
            if index > 0 {
                out.push(',');
            }
            write_string(out, key);
            out.push(':');
            write_value(out, field, depth + 1).map_err(|e| e.under(format_args!(".{key}")))?;
        }
        out.push('}');
    } else if let Ok(items) = value.as_array_ref() {
        out.push('[');
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                out.push(',');
            }
            write_value(out, item, depth + 1).map_err(|e| e.under(format_args!("[{index}]")))?;
        }
        out.push(']');
    } else if let Some(float) = value.as_float().ok().filter(|float| float.is_finite()) {
        out.push_str(zmij::Buffer::new().format_finite(float));
    } else if let Ok(flag) = value.as_bool() {
        out.push_str(if flag { "true" } else { "false" });
    } else if value.is_unit() {
        out.push_str("null");
    } else if let Ok(character) = value.as_char() {
        write_string(out, character.encode_utf8(&mut [0; 4]));
    } else if let Some(big) = value.read_lock::<BigInt>() {
        out.push_str(&big.0);
    } else {
        return Err(Unfit::of(value));
    }
    Ok(())
}
