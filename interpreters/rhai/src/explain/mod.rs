//! Turns Rhai's errors into messages that name the cause and the fix.

mod functions;
mod runtime;
mod syntax;

pub use functions::{signatures, unknown_function};
pub use runtime::{panic, runtime};
pub use syntax::{code_fence, syntax};

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // `toUpper` is as good as `to_upper`.
    let plain = |name: &str| -> String {
        name.chars().filter(|c| !"_-".contains(*c)).take(64).flat_map(char::to_lowercase).collect()
    };
    let wanted = plain(name);
    let allowed = wanted.chars().count().div_ceil(4).min(3);
    candidates
        .filter(|candidate| *candidate != name)
        .map(|candidate| (strsim::osa_distance(&wanted, &plain(candidate)), candidate))
        .filter(|(distance, _)| *distance <= allowed && *distance < wanted.len())
        .min()
        .map(|(_, candidate)| candidate)
}

/// Looks a word up in a table whose keys are lists of words.
fn advice(table: &[(&str, &'static str)], word: &str) -> Option<&'static str> {
    table.iter().find(|(words, _)| words.split(' ').any(|key| key == word)).map(|(_, help)| *help)
}
