//! Saying what is wrong with a value, so that it can be put right in one try.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
pub(super) use jsonschema::paths::LocationSegment as Segment;
use serde_json::Value;

use crate::base::text::{clip, nearest};

pub(super) const MAX_MISTAKES: usize = 8;
const MAX_LISTED: usize = 20;
/// In characters.
const MAX_VALUE: usize = 60;
const MAX_MISTAKE: usize = 600;

pub(super) fn summary(mut mistakes: Vec<String>) -> String {
    mistakes.dedup();
    if mistakes.len() > MAX_MISTAKES {
        mistakes.truncate(MAX_MISTAKES);
        mistakes.push("and more".into());
    }
    mistakes.iter().map(|mistake| clip(mistake, MAX_MISTAKE)).collect::<Vec<_>>().join("; ")
}

/// What is wrong with a schema itself.
pub(super) fn fault(error: &ValidationError) -> String {
    let fault = match (error.kind(), error.instance_path().as_str()) {
        (Kind::Referencing(cause), _) => format!("{cause} (schemas are never fetched)"),
        (_, "") => error.masked_with(shown(error.instance())).to_string(),
        (_, path) => format!("at {path}, {}", error.masked_with(shown(error.instance()))),
    };
    clip(&fault, MAX_MISTAKE).into_owned()
}

pub(super) fn is_about_keys(error: &ValidationError) -> bool {
    matches!(error.kind(), Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. })
}

pub(super) fn mistake(error: &ValidationError) -> String {
    let here = place(error.instance_path().segments());
    let given = shown(error.instance());
    match error.kind() {
        Kind::Required { property } => {
            let key = Segment::Property(property.as_str().unwrap_or_default().into());
            format!("{} is missing", place(error.instance_path().segments().chain([key])))
        }
        Kind::Type { kind } => format!("{here} must be {}, not {given}", types(kind).join(" or ")),
        Kind::Constant { expected_value } => {
            format!("{here} must be {expected_value}, not {given}")
        }
        Kind::Enum { options } => {
            let options = options.as_array().map(Vec::as_slice).unwrap_or_default();
            let names = options.iter().filter_map(Value::as_str);
            match error.instance().as_str().and_then(|name| nearest(name, names)) {
                Some(meant) => format!("{here} cannot be {given} (did you mean {meant:?}?)"),
                None => format!(
                    "{here} must be one of {}, not {given}",
                    list(options.iter().map(shown))
                ),
            }
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => no_branch_fits(error, context),
        Kind::FalseSchema => format!("{here} is not allowed"),
        _ => format!("{here}: {}", error.masked_with(given)),
    }
}

/// Explains by the branch that came closest. An optional argument is often "this, or null".
fn no_branch_fits(error: &ValidationError, branches: &[Vec<ValidationError>]) -> String {
    let wanted_types = |branch: &[ValidationError]| {
        branch.iter().find_map(|inner| match inner.kind() {
            Kind::Type { kind } if inner.instance_path() == error.instance_path() => {
                Some(types(kind))
            }
            _ => None,
        })
    };
    // A wrong tag rules a branch out more surely than a missing key does.
    let distance = |branch: &&Vec<ValidationError>| {
        let is_tag = |inner: &ValidationError| matches!(inner.kind(), Kind::Constant { .. });
        (branch.iter().any(is_tag), branch.len())
    };
    let of_right_type = || branches.iter().filter(|branch| wanted_types(branch).is_none());
    let least = of_right_type().map(|branch| distance(&branch)).min();
    let closest = of_right_type().filter(|branch| Some(distance(branch)) == least);
    let ways: Vec<String> =
        closest.filter_map(|branch| branch.first()).take(3).map(mistake).collect();
    if !ways.is_empty() {
        return clip(&ways.join(", or "), MAX_MISTAKE).into_owned();
    }
    let mut wanted: Vec<_> =
        branches.iter().filter_map(|branch| wanted_types(branch)).flatten().collect();
    wanted.dedup();
    let here = place(error.instance_path().segments());
    format!("{here} must be {}, not {}", wanted.join(" or "), shown(error.instance()))
}

fn types(kind: &TypeKind) -> Vec<String> {
    let with_article = |name: String| match name.as_str() {
        "null" => name,
        "array" | "integer" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    };
    match kind {
        TypeKind::Single(only) => vec![with_article(only.to_string())],
        TypeKind::Multiple(set) => set.iter().map(|one| with_article(one.to_string())).collect(),
    }
}

/// A path as a script would write it, such as `edits[0].oldText`.
pub(super) fn place<'a>(path: impl Iterator<Item = Segment<'a>>) -> String {
    let step = |segment| match segment {
        Segment::Property(key) => format!(".{}", clip(&key, MAX_VALUE)),
        Segment::Index(index) => format!("[{index}]"),
    };
    match path.map(step).collect::<String>() {
        path if path.is_empty() => "the value".into(),
        path => format!("`{}`", path.strip_prefix('.').unwrap_or(&path)),
    }
}

pub(super) fn quoted(name: &str) -> String {
    format!("`{}`", clip(name, MAX_VALUE))
}

pub(super) fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = if items.len() > MAX_LISTED { ", …" } else { "" };
    items.take(MAX_LISTED).collect::<Vec<_>>().join(", ") + rest
}

fn shown(value: &Value) -> String {
    match value {
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) => Value::from(clip(text, MAX_VALUE)).to_string(),
        scalar => scalar.to_string(),
    }
}
