//! Finding what a `$ref` means within its own schema. Nothing is ever fetched.

use std::collections::HashMap;

use serde_json::Value;

/// A part of the schema that is referred to.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub schema: &'a Value,
    /// What its own references start from.
    pub base: &'a Value,
    /// The first reference to it.
    pub written: &'a str,
}

pub(super) struct References<'a> {
    root: &'a Value,
    /// The parts that have an id or an anchor. `None` where two have the same.
    named: HashMap<&'a str, Option<&'a Value>>,
    targets: Vec<Target<'a>>,
    indices: HashMap<*const Value, usize>,
}

impl<'a> References<'a> {
    pub fn new(root: &'a Value) -> Self {
        let (mut named, mut pending) = (HashMap::new(), vec![root]);
        while let Some(part) = pending.pop() {
            for name in ["$id", "$anchor"].iter().filter_map(|key| part[key].as_str()) {
                let earlier = named.entry(name.trim_matches('#')).or_insert(Some(part));
                // Generators repeat a part, id and all, wherever it is used.
                *earlier = earlier.filter(|&earlier| earlier == part);
            }
            pending.extend(super::budget::children(part));
        }
        Self { root, named, targets: Vec::new(), indices: HashMap::new() }
    }

    pub fn root(&self) -> &'a Value {
        self.root
    }

    /// `schema`, if it has an id that the references within it start from.
    pub fn base_within(schema: &Value) -> Option<&Value> {
        schema["$id"].as_str().filter(|id| !id.starts_with('#')).map(|_| schema)
    }

    /// The number of the part that `written` means, if there is one.
    pub fn follow(&mut self, written: &'a str, base: &'a Value) -> Option<usize> {
        let (id, fragment) = written.split_once('#').unwrap_or((written, ""));
        let base = if id.is_empty() { base } else { (*self.named.get(id)?)? };
        let schema = if fragment.is_empty() || fragment.starts_with('/') {
            let pointer = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
            base.pointer(&pointer)?
        } else {
            (*self.named.get(fragment)?)?
        };
        Some(*self.indices.entry(schema).or_insert_with(|| {
            self.targets.push(Target { schema, base, written });
            self.targets.len() - 1
        }))
    }

    pub fn get(&self, index: usize) -> Option<Target<'a>> {
        self.targets.get(index).copied()
    }

    pub fn any_followed(&self) -> bool {
        !self.targets.is_empty()
    }
}
