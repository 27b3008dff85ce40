//! Rewriting a server's schema, in whatever dialect, as a valid one of draft 2020-12.
//!
//! The result accepts all that the server could have meant to. So where a part is left out, the
//! keywords that would turn its absence into a refusal, such as `not` and `oneOf`, give way too.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use super::references::{References, Target};
use crate::base::text::clip;

/// References into one another's parts can make the result many times the size of the source.
const MAX_STEPS: usize = 400_000;
pub(crate) const TYPES: [&str; 7] =
    ["array", "boolean", "integer", "null", "number", "object", "string"];

pub(super) struct Rewritten {
    pub schema: Value,
    /// The places of what could not be read.
    pub unread: BTreeSet<String>,
}

pub(super) fn rewrite(source: &Value) -> Result<Rewritten, String> {
    let mut reader = Reader::new(source, HashMap::new());
    let mut schema = reader.whole();
    // Only now is it known that a reference may lead to something that was loosened.
    if reader.loosened > 0 && reader.references.any_followed() {
        reader = Reader { loose_references: true, ..Reader::new(source, reader.patterns) };
        schema = reader.whole();
    }
    if reader.steps > MAX_STEPS {
        return Err("its references repeat too much of it".into());
    }
    Ok(Rewritten { schema, unread: reader.unread })
}

struct Reader<'a> {
    references: References<'a>,
    /// Before draft 2019-09, whatever stands beside a `$ref` counts for nothing.
    ignores_siblings: bool,
    loose_references: bool,
    /// Whether each pattern compiles.
    patterns: HashMap<&'a str, bool>,
    place: String,
    unread: BTreeSet<String>,
    /// How many parts so far accept more than they did as written.
    loosened: usize,
    steps: usize,
}

type Keywords = Map<String, Value>;

impl<'a> Reader<'a> {
    fn new(source: &'a Value, patterns: HashMap<&'a str, bool>) -> Self {
        Self {
            references: References::new(source),
            ignores_siblings: source["$schema"].as_str().is_some_and(|it| it.contains("draft-0")),
            loose_references: false,
            patterns,
            place: String::new(),
            unread: BTreeSet::new(),
            loosened: 0,
            steps: 0,
        }
    }

    fn whole(&mut self) -> Value {
        let root = self.references.root();
        let mut schema = self.schema(root, root);
        let mut definitions = Keywords::new();
        while let Some(Target { schema, base, written }) = self.references.get(definitions.len()) {
            self.place = clip(written.trim_start_matches('#'), 80).into();
            definitions.insert(definitions.len().to_string(), self.schema(schema, base));
        }
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        schema
    }

    /// `base` is what the references in `schema` start from.
    fn schema(&mut self, schema: &'a Value, base: &'a Value) -> Value {
        self.steps += 1;
        let Some(written) = schema.as_object().filter(|_| self.steps <= MAX_STEPS) else {
            if !schema.is_boolean() {
                self.leave_unread();
            }
            return (schema != false).into();
        };
        let base = References::base_within(schema).unwrap_or(base);
        let is_reference_alone = self.ignores_siblings && schema["$ref"].is_string();
        let (mut read, loosened_before) = (Keywords::new(), self.loosened);
        // Whether something that is left out may have named keys.
        let mut is_open = is_reference_alone && written.contains_key("properties");
        for (keyword, value) in written {
            if is_reference_alone && keyword != "$ref" {
                continue;
            }
            self.below(keyword, |reader| {
                if reader.keyword(keyword, value, schema, base, &mut read).is_none() {
                    reader.leave_unread();
                    is_open |= !value.is_null() && names_keys(keyword);
                }
            });
        }
        if self.loosened > loosened_before {
            give_way(schema, &mut read);
        }
        if is_open {
            require_also(&mut read, true.into());
        }
        if schema["nullable"] == true || schema["x-nullable"] == true {
            self.loosened += 1;
            return json!({"anyOf": [read, {"type": "null"}]});
        }
        read.into()
    }

    /// Adds what one keyword of `schema` asks to `read`. `None` if it cannot be read.
    fn keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        schema: &'a Value,
        base: &'a Value,
        read: &mut Keywords,
    ) -> Option<()> {
        let loosened_before = self.loosened;
        let (keyword, value) = match keyword {
            "type" => (keyword, types(value)?),
            "const" => (keyword, self.copy(value)),
            "enum" => {
                (keyword, value.as_array().filter(|it| !it.is_empty()).map(|_| self.copy(value))?)
            }
            "required" => (keyword, self.names(value)?),
            "pattern" => {
                let pattern = value.as_str().filter(|it| self.compiles(it))?;
                // To Python and Rust `ë` is a letter, and to JavaScript and Go it is not.
                if pattern.contains(r"\w") || pattern.contains(r"\b") {
                    self.loosened += 1;
                    let ascii = json!({ "pattern": r"^[\x00-\x7F]*$" });
                    require_also(read, json!({ "if": ascii, "then": { "pattern": pattern } }));
                    return Some(());
                }
                (keyword, pattern.into())
            }
            "uniqueItems" => (keyword, value.as_bool()?.into()),
            "multipleOf" => {
                (keyword, value.as_f64().filter(|&it| it > 0.0).map(|_| value.clone())?)
            }
            // Draft 4 and OpenAPI 3.0 have a switch beside the bound.
            "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => return Some(()),
            "minimum" if schema["exclusiveMinimum"] == true => ("exclusiveMinimum", number(value)?),
            "maximum" if schema["exclusiveMaximum"] == true => ("exclusiveMaximum", number(value)?),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                (keyword, number(value)?)
            }
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => (keyword, count(value)?),
            "properties" => (keyword, self.table(value, base)?),
            "patternProperties" => {
                value.as_object()?.keys().all(|pattern| self.compiles(pattern)).then_some(())?;
                (keyword, self.table(value, base)?)
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                let table = self.dependencies(value, base)?;
                require_also(read, json!({ "dependentSchemas": table }));
                return Some(());
            }
            "prefixItems" => (keyword, self.list(value, base)?),
            "items" if value.is_array() => ("prefixItems", self.list(value, base)?),
            "additionalItems" if schema["items"].is_array() => ("items", self.schema(value, base)),
            "items"
            | "contains"
            | "additionalProperties"
            | "propertyNames"
            | "then"
            | "else"
            | "unevaluatedItems"
            | "unevaluatedProperties" => (keyword, self.schema(value, base)),
            "not" | "if" => {
                let condition = self.schema(value, base);
                if self.loosened > loosened_before {
                    return Some(());
                }
                (keyword, condition)
            }
            "allOf" => {
                for part in self.list(value, base)?.as_array_mut()?.drain(..) {
                    require_also(read, part);
                }
                return Some(());
            }
            "anyOf" => (keyword, self.list(value, base)?),
            "oneOf" => {
                let branches = self.list(value, base)?;
                if self.loosened > loosened_before {
                    require_also(read, json!({ "anyOf": branches }));
                    return Some(());
                }
                (keyword, branches)
            }
            "$ref" => {
                let index = self.references.follow(value.as_str()?, base)?;
                self.loosened += usize::from(self.loose_references);
                (keyword, format!("#/$defs/{index}").into())
            }
            "$dynamicRef" | "$recursiveRef" => return None,
            // No two servers agree on what these allow, and most do not check them.
            "format" | "contentEncoding" | "contentMediaType" => {
                self.loosened += 1;
                return Some(());
            }
            _ => return Some(()),
        };
        read.insert(keyword.into(), value);
        Some(())
    }

    fn list(&mut self, list: &'a Value, base: &'a Value) -> Option<Value> {
        let items = list.as_array().filter(|items| !items.is_empty())?.iter().enumerate();
        let read =
            |(index, item): (usize, _)| self.below(&index.to_string(), |it| it.schema(item, base));
        Some(items.map(read).collect())
    }

    fn table(&mut self, table: &'a Value, base: &'a Value) -> Option<Value> {
        let read =
            |(key, item): (&'a String, _)| (key, self.below(key, |it| it.schema(item, base)));
        Some(table.as_object()?.iter().map(read).collect())
    }

    fn dependencies(&mut self, table: &'a Value, base: &'a Value) -> Option<Value> {
        let read = |(key, item): (&'a String, &'a Value)| match self.names(item) {
            Some(names) => (key, json!({ "required": names })),
            None => (key, self.below(key, |it| it.schema(item, base))),
        };
        Some(table.as_object()?.iter().map(read).collect())
    }

    fn names(&mut self, list: &Value) -> Option<Value> {
        let mut seen = BTreeSet::new();
        let names: Vec<_> = list.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
        self.steps += names.len();
        Some(names.into_iter().filter(|&name| seen.insert(name)).collect())
    }

    fn copy(&mut self, value: &Value) -> Value {
        self.steps += super::Size::of(value).weight;
        value.clone()
    }

    fn compiles(&mut self, pattern: &'a str) -> bool {
        let compiles = || super::compile(&json!({ "pattern": pattern })).is_ok();
        self.steps += pattern.len() / 64;
        *self.patterns.entry(pattern).or_insert_with(compiles)
    }

    fn below<T>(&mut self, step: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.place.len();
        self.steps += step.len() / 64;
        self.place.extend(["/", &clip(step, 60)]);
        let read = read(self);
        self.place.truncate(length);
        read
    }

    fn leave_unread(&mut self) {
        self.loosened += 1;
        if self.unread.len() <= super::explain::MAX_MISTAKES {
            self.unread.insert(if self.place.is_empty() { "/".into() } else { self.place.clone() });
        }
    }
}

/// Takes out the keywords that speak of "the rest", now that less is known of what that is.
fn give_way(written: &Value, read: &mut Keywords) {
    let was_dropped =
        |read: &Keywords, keyword| !written[keyword].is_null() && !read.contains_key(keyword);
    if was_dropped(read, "properties") || was_dropped(read, "patternProperties") {
        read.shift_remove("additionalProperties");
    }
    if was_dropped(read, "prefixItems") {
        read.shift_remove("items");
    }
    if let Some(rest) = read.get_mut("unevaluatedProperties").filter(|rest| **rest != false) {
        *rest = true.into();
    } else {
        read.shift_remove("unevaluatedProperties");
    }
    read.shift_remove("unevaluatedItems");
    read.shift_remove("maxContains");
}

fn require_also(read: &mut Keywords, part: Value) {
    if let Some(parts) = read.entry("allOf").or_insert_with(|| json!([])).as_array_mut() {
        parts.push(part);
    }
}

fn names_keys(keyword: &str) -> bool {
    keyword.starts_with('$')
        || matches!(keyword, "properties" | "patternProperties" | "allOf" | "anyOf" | "oneOf")
}

/// Google's SDKs write the names in capitals.
fn types(written: &Value) -> Option<Value> {
    let known = |name: &Value| {
        let name = if name.is_null() && written.is_array() { "null" } else { name.as_str()? };
        TYPES.into_iter().find(|known| known.eq_ignore_ascii_case(name))
    };
    let Some(names) = written.as_array() else { return known(written).map(Value::from) };
    let names: BTreeSet<_> = names.iter().map(known).collect::<Option<_>>()?;
    (!names.is_empty()).then(|| names.into_iter().collect())
}

fn number(value: &Value) -> Option<Value> {
    value.is_number().then(|| value.clone())
}

fn count(value: &Value) -> Option<Value> {
    let whole = value.as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0)?;
    Some(value.as_u64().unwrap_or(whole as u64).into())
}
