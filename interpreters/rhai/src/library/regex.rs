//! Regular expressions, which match in linear time.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use regex_lite::{Captures, Regex};
use rhai::{Array, Dynamic, Engine, NativeCallContext as Context};

use super::ascii_classes;
use crate::diagnostic::{Diagnostic, Fallible, excerpt};

const CACHED_PATTERNS: usize = 64;

pub fn register(engine: &mut Engine) {
    const ALL: usize = usize::MAX;
    let mut add = |name: &str, matches: usize, apply: fn(&Regex, &str) -> Dynamic| {
        engine.register_fn(
            name,
            move |context: Context, text: &str, pattern: &str| -> Fallible<_> {
                let regex = compile(pattern)?;
                ascii_classes::warn(&regex, text, matches, context.call_position());
                Ok(apply(&regex, text))
            },
        );
    };
    add("regex_test", 0, |regex, text| regex.is_match(text).into());
    add("regex_find", 1, |regex, text| matched(regex.find(text)));
    add("regex_find_all", ALL, |regex, text| {
        regex.find_iter(text).map(Some).map(matched).collect()
    });
    add("regex_captures", 1, |regex, text| regex.captures(text).map(groups).unwrap_or_default());
    add("regex_captures_all", ALL, |regex, text| regex.captures_iter(text).map(groups).collect());
    add("regex_split", ALL, |regex, text| {
        regex.split(text).map(Into::into).collect::<Array>().into()
    });
    engine.register_fn("regex_replace", replace);
}

pub fn compile(pattern: &str) -> Fallible<Rc<Regex>> {
    thread_local!(static CACHE: RefCell<BTreeMap<String, Rc<Regex>>> = RefCell::default());
    CACHE.with_borrow_mut(|cache| {
        if let Some(regex) = cache.get(pattern) {
            return Ok(regex.clone());
        }
        let regex = Rc::new(Regex::new(pattern).map_err(|error| {
            Diagnostic::new(format!("invalid regular expression {}: {error}", excerpt(pattern)))
        })?);
        if cache.len() == CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    })
}

fn matched(found: Option<regex_lite::Match>) -> Dynamic {
    found.map(|found| found.as_str().into()).unwrap_or_default()
}

fn groups(captures: Captures) -> Dynamic {
    captures.iter().map(matched).collect()
}

fn replace(context: Context, text: &str, pattern: &str, replacement: &str) -> Fallible<String> {
    let regex = compile(pattern)?;
    ascii_classes::warn(&regex, text, usize::MAX, context.call_position());
    // The library reads `$1_x` as a group named `1_x`, and fills in nothing for an unknown group.
    let mut unknown = None;
    let references = compile(r"\$(?:\$|(\d+)|\{(\w+)\}|(\w+))")?;
    let template = references.replace_all(replacement, |reference: &Captures| {
        let Some(group) = reference.iter().skip(1).flatten().next() else { return "$$".into() };
        let group = group.as_str();
        if !group.parse().is_ok_and(|index: usize| index < regex.captures_len())
            && !regex.capture_names().any(|name| name == Some(group))
        {
            unknown = Some(group.to_owned());
        }
        format!("${{{group}}}")
    });
    match unknown {
        None => Ok(regex.replace_all(text, &*template).into_owned()),
        Some(group) => Err(Diagnostic::new(format!("the pattern has no group `{group}`"))
            .help("write `$$` for a dollar sign in the replacement")
            .into()),
    }
}
