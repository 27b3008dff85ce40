//! Values to and from JSON, with nothing changed in silence.

use std::fmt::Write;

use rquickjs::convert::List;
use rquickjs::{Coerced, Ctx, Exception, Object, Result, Type, Value};

use crate::engine::prelude;
use crate::quickjs;

/// The host's own limit. It also ends the walk of a value that contains itself.
const MAX_DEPTH: usize = 100;

pub fn read<'js>(ctx: &Ctx<'js>, json: String) -> Result<Value<'js>> {
    if may_have_large_integer(json.as_bytes()) {
        prelude(ctx, "parseExactly")?.call((json,))
    } else {
        ctx.json_parse(json)
    }
}

/// Whether 16 digits, as many as 2^53 has, stand in a row anywhere but in a fraction.
fn may_have_large_integer(json: &[u8]) -> bool {
    // Any such run covers one of these places.
    (15..json.len()).step_by(16).filter(|&at| json[at].is_ascii_digit()).any(|at| {
        let start = json[..at].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |p| p + 1);
        let digits =
            json.get(start..start + 16).is_some_and(|run| run.iter().all(u8::is_ascii_digit));
        digits && !json[..start].ends_with(b".") && !json[..start].ends_with(b"\"")
    })
}

/// Appends a value, which errors call `name`.
pub fn write(out: &mut String, value: Value<'_>, name: &str) -> Result<()> {
    if let Some(json) = quickjs::plain_json(&value)? {
        out.push_str(&json.to_string()?);
        return Ok(());
    }
    let ctx = value.ctx().clone();
    let plain = Object::new(ctx.clone())?.get_prototype();
    match (Writer { out, plain, open: Vec::new() }).value(value) {
        Ok(()) => Ok(()),
        Err(Fault::Thrown(error)) => Err(error),
        Err(Fault::Refused { why, path }) => {
            let path: String = path.into_iter().rev().take(12).collect();
            let message = format!("`{name}{path}` cannot be JSON: it {why}");
            let class: rquickjs::Function = ctx.globals().get("TypeError")?;
            Err(class.call((message,)).map_or_else(
                |_| Exception::throw_type(&ctx, "the value cannot be JSON"),
                |error| ctx.throw(error),
            ))
        }
    }
}

pub fn write_string(out: &mut String, text: &str) {
    if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.push_str(&serde_json::to_string(text).expect("a string is JSON"));
    } else {
        out.extend(["\"", text, "\""]);
    }
}

enum Fault {
    Thrown(rquickjs::Error),
    /// `why` completes "it …", and `path` goes from the value outwards.
    Refused {
        why: String,
        path: Vec<String>,
    },
}

impl From<rquickjs::Error> for Fault {
    fn from(error: rquickjs::Error) -> Self {
        Self::Thrown(error)
    }
}

impl Fault {
    fn inside(mut self, step: String) -> Self {
        if let Self::Refused { path, .. } = &mut self {
            path.push(step);
        }
        self
    }
}

type Written<T = ()> = std::result::Result<T, Fault>;

fn refuse<T>(why: impl Into<String>) -> Written<T> {
    Err(Fault::Refused { why: why.into(), path: Vec::new() })
}

fn text(value: Value<'_>) -> Written<String> {
    match value.get::<Coerced<rquickjs::String>>()?.0.to_string() {
        Ok(text) => Ok(text),
        Err(error) if error.is_exception() => Err(error.into()),
        Err(_) => refuse(
            "has half of a surrogate pair, as when `slice` cuts an emoji: cut `[...text]` instead",
        ),
    }
}

struct Writer<'o, 'js> {
    out: &'o mut String,
    /// `Object.prototype`.
    plain: Option<Object<'js>>,
    /// The objects that are being written.
    open: Vec<Value<'js>>,
}

impl<'js> Writer<'_, 'js> {
    fn value(&mut self, value: Value<'js>) -> Written {
        match value.type_of() {
            Type::Undefined | Type::Null => self.out.push_str("null"),
            Type::Bool | Type::Int => self.out.push_str(&text(value)?),
            Type::BigInt => match text(value)? {
                digits if digits.parse::<i64>().is_ok() || digits.parse::<u64>().is_ok() => {
                    self.out.push_str(&digits);
                }
                _ => return refuse("is an integer beyond 64 bits: send it as a string"),
            },
            Type::Float => match value.as_float().unwrap_or_default() {
                number if !number.is_finite() => return refuse(format!("is {}", text(value)?)),
                // In full, it would read as an integer too large for the host.
                number if number.abs() >= i64::MAX as f64 => drop(write!(self.out, "{number:e}")),
                _ => self.out.push_str(&text(value)?),
            },
            Type::String => write_string(self.out, &text(value)?),
            Type::Symbol => return refuse("is a symbol"),
            _ if self.open.contains(&value) => return refuse("contains itself"),
            _ if self.open.len() > MAX_DEPTH => {
                return refuse(format!("nests more than {MAX_DEPTH} deep"));
            }
            _ => {
                self.open.push(value.clone());
                self.object(value)?;
                self.open.pop();
            }
        }
        Ok(())
    }

    fn object(&mut self, value: Value<'js>) -> Written {
        if let Some(array) = value.as_array() {
            self.out.push('[');
            for index in 0..array.as_object().get::<_, f64>("length")? as usize {
                if index > 0 {
                    self.out.push(',');
                }
                self.value(array.get(index)?).map_err(|f| f.inside(format!("[{index}]")))?;
            }
            self.out.push(']');
            return Ok(());
        }
        if let (Type::Object, Some(object)) = (value.type_of(), value.as_object())
            && object.get_prototype() == self.plain
            && !object.get::<_, Value>("toJSON")?.is_function()
        {
            return self.entries(&mut object.props());
        }
        let List((kind, form)): List<(String, Value)> =
            prelude(value.ctx(), "jsonForm")?.call((value.clone(),))?;
        match kind.as_str() {
            "value" => self.value(form),
            "entries" => {
                let entries: Vec<List<(Value, Value)>> = form.get()?;
                self.entries(&mut entries.into_iter().map(|entry| Ok(entry.0)))
            }
            _ => refuse(text(form)?),
        }
    }

    fn entries(
        &mut self,
        entries: &mut dyn Iterator<Item = Result<(Value<'js>, Value<'js>)>>,
    ) -> Written {
        self.out.push('{');
        let start = self.out.len();
        for entry in entries {
            let (key, value) = entry?;
            if value.is_undefined() {
                continue;
            }
            if self.out.len() > start {
                self.out.push(',');
            }
            let key = text(key)?;
            write_string(self.out, &key);
            self.out.push(':');
            self.value(value).map_err(|fault| fault.inside(format!(".{key}")))?;
        }
        self.out.push('}');
        Ok(())
    }
}
