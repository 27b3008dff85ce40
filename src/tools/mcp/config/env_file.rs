//! The `NAME=value` lines of an `envFile`.
//!
//! Editors take a `$` in a value as it is. The dotenv crates substitute it, which cuts passwords.

use super::entry::Pairs;

pub(super) fn parse(text: &str) -> Result<Pairs, String> {
    let (mut pairs, mut rest) = (Pairs::new(), text.trim_start());
    while !rest.is_empty() {
        let line = rest.lines().next().unwrap_or(rest);
        // A name alone asks Docker to pass a variable on, and means nothing to an editor.
        if !line.starts_with('#') && !is_name(line.trim_end()) {
            let fault = |what| {
                let number = 1 + text[..text.len() - rest.len()].matches('\n').count();
                format!("line {number} of that file {what}")
            };
            let (name, _) = line.split_once('=').ok_or_else(|| fault("is not NAME=value"))?;
            let (value, after) = value(&rest[name.len() + 1..])
                .ok_or_else(|| fault("opens a quote that is not closed"))?;
            let name = name.strip_prefix("export ").unwrap_or(name).trim();
            if !is_name(name) {
                return Err(fault("is not NAME=value"));
            }
            pairs.push((name.to_owned(), value));
            rest = after;
        }
        rest = rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
    }
    Ok(pairs)
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
}

/// The value at the start of `text`, and what follows it. In quotes it may span lines.
fn value(text: &str) -> Option<(String, &str)> {
    let start = text.trim_start_matches([' ', '\t']);
    if let Some(quoted) = start.strip_prefix('\'') {
        return quoted.split_once('\'').map(|(value, rest)| (value.to_owned(), rest));
    }
    let Some(quoted) = start.strip_prefix('"') else {
        let (line, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
        let end = [" #", "\t#"].iter().filter_map(|comment| line.find(comment)).min();
        return Some((line[..end.unwrap_or(line.len())].trim().to_owned(), rest));
    };
    let (mut value, mut chars) = (String::new(), quoted.chars());
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' => match chars.next()? {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                same @ ('"' | '\\') => value.push(same),
                other => value.extend(['\\', other]),
            },
            other => value.push(other),
        }
    }
}
