//! A JSON Schema as the type that a signature can show. What no type can say becomes `Any`.

use serde_json::Value;

/// References can make a small schema stand for a huge type, so only so much of one is read.
const MAX_NODES: usize = 2000;
const MAX_DEPTH: usize = 12;
const MAX_CHOICES: usize = 100;
const MAX_WORD_BYTES: usize = 200;

#[derive(Clone, PartialEq)]
pub(super) enum Type<'a> {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    String,
    /// One of these strings, integers or booleans.
    Choice(Vec<&'a Value>),
    List(Box<Self>),
    /// An object with any keys.
    Map(Box<Self>),
    Record(Record<'a>),
    Union(Vec<Self>),
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Record<'a> {
    pub fields: Vec<Field<'a>>,
    /// Whether the schema says outright that there may be other keys.
    pub is_open: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Field<'a> {
    pub name: &'a str,
    pub is_required: bool,
    pub kind: Type<'a>,
    /// For its description, its default and its bounds.
    pub schema: &'a Value,
}

impl<'a> Type<'a> {
    pub fn of(schema: Option<&'a Value>) -> Self {
        let Some(root) = schema else { return Self::Any };
        Reader { root, left: MAX_NODES, within: Vec::new() }.read(root)
    }

    /// What a tool takes. An object with no fields is no arguments, where elsewhere it is any object.
    pub fn of_arguments(schema: Option<&'a Value>) -> Self {
        let has_none = |schema: &Value| {
            let others = &schema["additionalProperties"];
            let is_empty = schema["properties"].as_object().is_some_and(|it| it.is_empty());
            schema["patternProperties"].is_null()
                && (*others == false && schema["properties"].is_null()
                    || is_empty && (others.is_null() || *others == false))
        };
        match Self::of(schema) {
            Self::Map(_) if schema.is_some_and(has_none) => Self::Record(Record::default()),
            kind => kind,
        }
    }

    /// Whether a call may leave arguments of this type out.
    pub fn is_optional(&self) -> bool {
        match self {
            Self::Record(record) => record.fields.iter().all(|field| !field.is_required),
            other => matches!(other, Self::Any | Self::Map(_)),
        }
    }

    fn union(members: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct: Vec<Self> = Vec::new();
        let flat = members.into_iter().flat_map(|member| match member {
            Self::Union(inner) => inner,
            other => vec![other],
        });
        for member in flat {
            let is_known = distinct.contains(&member);
            match (distinct.last_mut(), member) {
                (_, Self::Any) => return Self::Any,
                _ if is_known => {}
                (Some(Self::Choice(earlier)), Self::Choice(more)) => earlier.extend(more),
                (_, member) => distinct.push(member),
            }
        }
        if distinct.len() > 1 { Self::Union(distinct) } else { distinct.pop().unwrap_or(Self::Any) }
    }

    /// A type that holds all that is of both.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Record(mut record), Self::Record(more)) => {
                for field in more.fields {
                    match record.fields.iter_mut().find(|known| known.name == field.name) {
                        Some(known) => known.is_required |= field.is_required,
                        None => record.fields.push(field),
                    }
                }
                Self::Record(record)
            }
            (record @ Self::Record(_), Self::Union(members)) if members.len() <= 8 => {
                Self::union(members.into_iter().map(|member| record.clone().and(member)))
            }
            (Self::Any, other) | (Self::Map(_), other @ (Self::Record(_) | Self::Union(_))) => {
                other
            }
            (first, _) => first,
        }
    }
}

struct Reader<'a> {
    root: &'a Value,
    left: usize,
    /// The schemas being read, outermost first.
    within: Vec<&'a Value>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, schema: &'a Value) -> Type<'a> {
        let is_cycle = self.within.iter().any(|outer| std::ptr::eq(*outer, schema));
        if is_cycle || self.within.len() > MAX_DEPTH || !self.spend(1) {
            return Type::Any;
        }
        self.within.push(schema);
        let mut kind = self.own_type(schema);
        let target =
            schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        for part in target.into_iter().chain(self.members(&schema["allOf"])) {
            kind = kind.and(self.read(part));
        }
        // Only one of the two, since each can multiply the fields.
        let choices = self.members(schema.get("anyOf").unwrap_or(&schema["oneOf"]));
        if !choices.is_empty() {
            let before = self.left;
            let choices = Type::union(choices.iter().map(|choice| self.read(choice)));
            let is_product = matches!((&kind, &choices), (Type::Record(_), Type::Union(_)));
            if !is_product || self.spend(8 * (size(&kind) + before - self.left)) {
                kind = kind.and(choices);
            }
        }
        self.within.pop();
        if schema["nullable"] == true { Type::union([kind, Type::Null]) } else { kind }
    }

    fn own_type(&mut self, schema: &'a Value) -> Type<'a> {
        if let Some(choice) = self.choice(schema) {
            return choice;
        }
        match &schema["type"] {
            Value::String(name) => self.named(name, schema),
            Value::Array(names) => {
                let names = names.iter().filter_map(Value::as_str).take(7);
                Type::union(names.map(|name| self.named(name, schema)))
            }
            _ if schema["properties"].is_object() => self.named("object", schema),
            _ => Type::Any,
        }
    }

    fn choice(&mut self, schema: &'a Value) -> Option<Type<'a>> {
        let only = schema.get("const").map(std::slice::from_ref);
        let values = only.or(schema["enum"].as_array().map(Vec::as_slice))?;
        let is_literal = |value: &Value| match value {
            Value::String(text) => text.len() <= MAX_WORD_BYTES,
            other => other.is_i64() || other.is_boolean() || other.is_null(),
        };
        if values.len() > MAX_CHOICES || !values.iter().all(is_literal) {
            return None;
        }
        let (nulls, values): (Vec<_>, Vec<_>) = values.iter().partition(|value| value.is_null());
        let null = nulls.first().map(|_| Type::Null);
        (!values.is_empty() && self.spend(values.len() / 4))
            .then(|| Type::union([Type::Choice(values)].into_iter().chain(null)))
    }

    fn named(&mut self, name: &str, schema: &'a Value) -> Type<'a> {
        match name {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "integer" => Type::Integer,
            "number" => Type::Number,
            "string" => Type::String,
            "array" => {
                let tuple = self.members(schema.get("prefixItems").unwrap_or(&schema["items"]));
                let items = tuple.iter().chain(schema.get("items").filter(|it| it.is_object()));
                Type::List(Box::new(Type::union(items.map(|item| self.read(item)))))
            }
            "object" => self.object(schema),
            _ => Type::Any,
        }
    }

    fn object(&mut self, schema: &'a Value) -> Type<'a> {
        let others = &schema["additionalProperties"];
        let Some(properties) = schema["properties"].as_object().filter(|it| !it.is_empty()) else {
            return Type::Map(Box::new(self.read(others)));
        };
        if !self.spend(properties.len()) || properties.keys().any(|it| it.len() > MAX_WORD_BYTES) {
            return Type::Map(Box::new(Type::Any));
        }
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let required = &required[..required.len().min(MAX_NODES)];
        let field = |(name, schema): (&'a String, &'a Value)| Field {
            name,
            is_required: required.iter().any(|required| required == name),
            kind: self.read(schema),
            schema,
        };
        let fields = properties.iter().map(field).collect();
        Type::Record(Record { fields, is_open: others.is_object() || *others == true })
    }

    fn members(&self, list: &'a Value) -> &'a [Value] {
        list.as_array().filter(|members| members.len() <= self.left).map_or(&[], Vec::as_slice)
    }

    fn spend(&mut self, nodes: usize) -> bool {
        self.left.checked_sub(nodes).map(|left| self.left = left).is_some()
    }
}

fn size(kind: &Type<'_>) -> usize {
    1 + match kind {
        Type::List(inner) | Type::Map(inner) => size(inner),
        Type::Record(record) => record.fields.iter().map(|field| size(&field.kind)).sum(),
        Type::Union(members) => members.iter().map(size).sum(),
        _ => 0,
    }
}
