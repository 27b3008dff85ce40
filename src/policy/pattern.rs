//! Tool name patterns.

use serde::{Deserialize, Serialize};

/// A tool name in which `*` stands for any run of characters. Nothing else is special.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Pattern(Box<str>);

impl Pattern {
    pub(crate) fn new(text: impl Into<Box<str>>) -> Self {
        Self(text.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        let Some((head, starred)) = self.0.split_once('*') else { return *self.0 == *name };
        let (middle, tail) = starred.rsplit_once('*').unwrap_or(("", starred));
        let inner = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
        // Taking each piece at its first occurrence leaves the most room for the next.
        let consume = |inner| middle.split('*').try_fold(inner, skip_past);
        inner.and_then(consume).is_some()
    }

    /// Whether it matches any name that starts with `prefix`.
    pub(crate) fn reaches(&self, prefix: &str) -> bool {
        match self.0.split_once('*') {
            Some((head, _)) => head.starts_with(prefix) || prefix.starts_with(head),
            None => self.0.starts_with(prefix),
        }
    }
}

fn skip_past<'a>(text: &'a str, piece: &str) -> Option<&'a str> {
    text.find(piece).map(|at| &text[at + piece.len()..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn by_definition(pattern: &[u8], name: &[u8]) -> bool {
        match pattern.split_first() {
            None => name.is_empty(),
            Some((b'*', rest)) => (0..=name.len()).any(|skip| by_definition(rest, &name[skip..])),
            Some((first, rest)) => name.first() == Some(first) && by_definition(rest, &name[1..]),
        }
    }

    proptest! {
        #[test]
        fn a_star_is_any_run_and_nothing_else_is_special(pattern in "[ab.*?]{0,6}", name in "[ab.?]{0,6}") {
            let expected = by_definition(pattern.as_bytes(), name.as_bytes());
            prop_assert_eq!(Pattern::new(pattern).matches(&name), expected);
        }
    }
}
