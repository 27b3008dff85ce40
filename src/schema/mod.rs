//! Checking arguments against a JSON Schema. Both the schema and the value may be hostile.

mod budget;
mod effort;
mod explain;
mod integers;
mod keys;
mod lenient;
mod references;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, OnceLock};

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

pub(crate) use self::effort::Size;
use self::effort::{Effort, NO_THREAD};
use self::keys::Role;
use self::lenient::Rewritten;
#[cfg(feature = "mcp")]
pub(crate) use self::lenient::TYPES;
use crate::base::sync::lock;

/// Steps of backtracking for one match, and bytes for one compiled pattern.
const MAX_BACKTRACKING: usize = 100_000;
const MAX_PATTERN_BYTES: usize = 4 << 20;

/// A JSON Schema, compiled when it is first needed.
#[derive(Debug)]
pub(crate) struct Schema {
    source: Arc<Value>,
    is_lenient: bool,
    compiled: OnceLock<Result<Compiled, String>>,
    compiling: Mutex<()>,
}

#[derive(Debug)]
struct Compiled {
    /// What is checked: the source, or as much of it as could be read.
    schema: Arc<Value>,
    /// Completes "the schema …".
    unread: Option<String>,
    validator: Arc<Validator>,
    effort: Effort,
}

/// What becomes of a key that the schema neither names nor forbids.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StrayKeys {
    Pass,
    /// For a tool's arguments, unless the schema invites them: the tool would ignore them in silence.
    Refuse,
}

impl Schema {
    pub(crate) fn new(source: Value) -> Self {
        let (compiled, compiling) = Default::default();
        Self { source: Arc::new(source), is_lenient: false, compiled, compiling }
    }

    /// A schema from a server, of which whatever can be read is checked.
    pub(crate) fn lenient(source: Value) -> Self {
        Self { is_lenient: true, ..Self::new(source) }
    }

    /// What values are checked against. Read strictly, it does what this does.
    pub(crate) fn as_checked(&self) -> &Value {
        self.compiled().map_or(&self.source, |compiled| &compiled.schema)
    }

    /// What a lenient schema leaves unchecked. It completes "the schema …".
    pub(crate) fn unread(&self) -> Option<&str> {
        self.compiled().ok()?.unread.as_deref()
    }

    /// Turns `30.0` into `30` wherever this asks for an integer.
    pub(crate) fn make_whole(&self, value: &mut Value) {
        integers::make_whole(self.as_checked(), value);
    }

    /// A message for the first key in `value` that this neither names nor invites.
    pub(crate) fn unknown_field(&self, value: &Value) -> Option<String> {
        keys::unknown(self.as_checked(), value, Role::Field).into_iter().next()
    }

    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    /// Why this is not a usable schema.
    pub(crate) fn fault(&self) -> Option<&str> {
        self.compiled().err()
    }

    /// Checks a value against the schema as written. The error says what to change.
    pub(crate) fn validate(&self, value: &Value) -> Result<(), String> {
        self.check(value, Size::of(value), StrayKeys::Pass)
    }

    /// Checks a tool's arguments: as [`validate`](Self::validate), and refuses stray keys.
    pub(crate) fn validate_arguments(&self, args: &Value) -> Result<(), String> {
        self.check(args, Size::of(args), StrayKeys::Refuse)
    }

    /// Checks what can be known of arguments from their keys alone: none stray, none missing.
    pub(crate) fn check_keys(&self, keys: &[String]) -> Result<(), String> {
        let args: Value = keys.iter().map(|key| (key.clone(), Value::Null)).collect();
        let mut mistakes = keys::unknown(self.as_checked(), &args, Role::Argument);
        let required = self.as_checked()["required"].as_array().into_iter().flatten();
        let missing = required.filter_map(Value::as_str).filter(|name| args.get(name).is_none());
        mistakes.extend(missing.map(|name| format!("{} is required", explain::quoted(name))));
        if mistakes.is_empty() { Ok(()) } else { Err(explain::summary(mistakes)) }
    }

    /// Whether checking a value of this size is sure to be over at once. Any other check can block
    /// for seconds.
    pub(crate) fn is_quick(&self, size: Size) -> bool {
        let is_light = |compiled: &Compiled| compiled.effort.is_light(size);
        self.compiled.get().is_some_and(|compiled| compiled.as_ref().map_or(true, is_light))
    }

    /// As [`validate`](Self::validate), for a value that has been measured.
    pub(crate) fn check(&self, value: &Value, size: Size, stray: StrayKeys) -> Result<(), String> {
        let compiled = self.compiled();
        let Compiled { schema, validator, effort, .. } =
            compiled.map_err(|fault| format!("the schema is invalid: {fault}"))?;
        if effort.is_light(size) {
            return check(schema, validator, value, stray);
        }
        let (source, validator, value) = (schema.clone(), validator.clone(), value.clone());
        let checked = effort.contain(size, move || check(&source, &validator, &value, stray));
        checked.map_err(|cause| format!("checking this against the schema {cause}; send less"))?
    }

    /// A failure is kept too, unless it was the host's.
    fn compiled(&self) -> Result<&Compiled, &str> {
        let _alone = self.compiled.get().is_none().then(|| lock(&self.compiling));
        if self.compiled.get().is_none() {
            let build = if self.is_lenient { Compiled::leniently } else { Compiled::exactly };
            let source = Arc::clone(&self.source);
            let compiled = match Effort::of(&source) {
                Ok(effort) => match effort.contain(Size::of(&source), move || build(source)) {
                    Ok(built) => built,
                    Err(NO_THREAD) => return Err("the host has no memory left to read it"),
                    Err(cause) => Err(format!("reading it {cause}")),
                },
                Err(fault) => Err(fault),
            };
            let _ = self.compiled.set(match compiled {
                Err(fault) if self.is_lenient => Compiled::unchecked(&fault),
                compiled => compiled,
            });
        }
        self.compiled.wait().as_ref().map_err(String::as_str)
    }
}

impl Compiled {
    fn exactly(schema: Arc<Value>) -> Result<Self, String> {
        let effort = Effort::of(&schema)?;
        Ok(Self { validator: Arc::new(compile(&schema)?), schema, effort, unread: None })
    }

    fn leniently(source: Arc<Value>) -> Result<Self, String> {
        let Rewritten { schema, unread } = lenient::rewrite(&source)?;
        let unread = (!unread.is_empty()).then(|| {
            let places = explain::list(unread.into_iter());
            format!("cannot be read at {places}, so that is left unchecked")
        });
        Ok(Self { unread, ..Self::exactly(Arc::new(schema))? })
    }

    fn unchecked(fault: &str) -> Result<Self, String> {
        let unread = Some(format!("is left unchecked, as {fault}"));
        Ok(Self { unread, ..Self::exactly(Arc::new(true.into()))? })
    }
}

fn compile(source: &Value) -> Result<Validator, String> {
    let patterns = PatternOptions::fancy_regex()
        .backtrack_limit(MAX_BACKTRACKING)
        .size_limit(MAX_PATTERN_BYTES);
    // Offline by name, since another crate in the build may switch fetching on.
    let options = jsonschema::options().offline().with_pattern_options(patterns);
    options.build(source).or_else(|error| {
        // MCP reads a schema with no `$schema` as 2020-12, but many were written as draft-07.
        let undeclared = source.get("$schema").is_none();
        let older = undeclared.then(|| options.with_draft(Draft::Draft7).build(source).ok());
        older.flatten().ok_or_else(|| explain::fault(&error))
    })
}

fn check(
    source: &Value,
    validator: &Validator,
    value: &Value,
    stray: StrayKeys,
) -> Result<(), String> {
    let mut mistakes = match stray {
        StrayKeys::Refuse => keys::unknown(source, value, Role::Argument),
        StrayKeys::Pass => Vec::new(),
    };
    if validator.is_valid(value) {
        return if mistakes.is_empty() { Ok(()) } else { Err(explain::summary(mistakes)) };
    }
    if budget::can_explain(source, value) {
        let keys_reported = !mistakes.is_empty();
        let errors = validator.iter_errors(value);
        let fresh = errors.filter(|error| !(keys_reported && explain::is_about_keys(error)));
        mistakes
            .extend(fresh.take(explain::MAX_MISTAKES + 1).map(|error| explain::mistake(&error)));
    } else {
        mistakes
            .push("the value does not match the schema, and is too intricate to say where".into());
    }
    Err(explain::summary(mistakes))
}
