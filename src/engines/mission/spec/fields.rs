//! The kinds of value that a mission file has, and where its files come from.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::base::document::{Node, SettingError};
use crate::base::units::{parse_count, parse_duration};

/// Where a table was written: in a mission file, or in a planner's call.
#[derive(Clone, Copy, Default)]
pub(in crate::engines::mission) struct Origin<'a> {
    /// The only folder whose files it may name.
    pub folder: Option<&'a Path>,
    pub file: Option<&'a Path>,
    pub toml: Option<&'a str>,
    pub vet: Option<PolicyCheck>,
}

/// Refuses a `policy` table that an untrusted author may not write. It is asked before the table is read,
/// since reading compiles its schemas and looks for its directories.
pub(crate) type PolicyCheck = fn(&Node<'_>) -> Result<(), SettingError>;

/// The value of a key that must be there.
pub(in crate::engines::mission) fn need<'a>(
    table: &Node<'a>,
    key: &str,
) -> Result<Node<'a>, SettingError> {
    table.get(key).ok_or_else(|| table.fault(format!("`{key}` is missing")))
}

/// What `read` makes of a key, if that is there.
pub(super) fn optional<'a, T>(
    table: &Node<'a>,
    key: &str,
    read: impl FnOnce(&Node<'a>) -> Result<T, SettingError>,
) -> Result<Option<T>, SettingError> {
    table.get(key).map(|node| read(&node)).transpose()
}

pub(super) fn words(node: &Node<'_>) -> Result<String, SettingError> {
    node.parse(|text| match text.trim() {
        "" => Err("it cannot be empty".into()),
        _ => Ok(text.into()),
    })
}

pub(super) fn count(node: &Node<'_>, range: RangeInclusive<u64>) -> Result<u64, SettingError> {
    let is_whole = node.value().as_f64().is_none_or(|number| number.fract() == 0.0);
    match (node.amount(parse_count)?, range.into_inner()) {
        _ if !is_whole => Err(node.fault("it must be a whole number")),
        (count, (least, most)) if (least..=most).contains(&count) => Ok(count),
        (_, (least, u64::MAX)) => Err(node.fault(format!("it must be at least {least}"))),
        (_, (least, most)) => Err(node.fault(format!("it must be from {least} to {most}"))),
    }
}

/// A count, or `"none"` for no ceiling.
pub(super) fn ceiling(node: &Node<'_>) -> Result<Option<u64>, SettingError> {
    match node.scalar()?.trim().eq_ignore_ascii_case("none") {
        true => Ok(None),
        false => count(node, 1..=u64::MAX).map(Some),
    }
}

pub(super) fn milliseconds(node: &Node<'_>) -> Result<u64, SettingError> {
    let duration = node.amount(parse_duration)?;
    Ok(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX))
}
