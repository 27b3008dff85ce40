//! The YAML at the top of a `SKILL.md`.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};

use crate::base::text::{clip, inert};
use crate::{Error, Result};

/// The format's own limits, in characters.
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

pub(super) struct Header {
    pub name: String,
    description: String,
}

impl Header {
    pub fn parse(page: &str) -> Result<Self> {
        let is_rule = |line: &str| line.trim_end() == "---";
        let mut lines = page.trim_start().lines();
        let length = lines.next().filter(|it| is_rule(it)).and(lines.position(is_rule));
        let Some(length) = length else {
            return Err(Error::invalid(
                "SKILL.md does not start with YAML between two `---` lines",
            ));
        };
        let yaml: Vec<_> = page.trim_start().lines().take(1 + length).collect();
        let mut texts = top_level_texts(&yaml.join("\n")).map_err(|cause| {
            Error::invalid(format!("the YAML in SKILL.md is wrong: {}", cause.info()))
                .at(cause.marker().line(), 0)
                .with_help("put a value in quotes if it holds a colon")
        })?;
        let mut take = |key: &str| {
            let text = texts.remove(key).filter(|text| !text.trim().is_empty());
            text.ok_or_else(|| Error::invalid(format!("SKILL.md has no text for `{key}`")))
        };
        let (name, description) = (take("name")?, take("description")?);
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
        };
        if name.chars().count() > MAX_NAME || !name.split('-').all(is_word) {
            return Err(Error::invalid(format!("`{}` is not a skill's name", clip(&name, 80)))
                .with_help("use up to 64 lowercase letters, digits and single hyphens"));
        }
        Ok(Self { name, description })
    }

    /// The description on one line.
    pub fn summary(&self) -> String {
        let words: Vec<_> = self.description.split_whitespace().collect();
        inert(&clip(&words.join(" "), MAX_DESCRIPTION)).into()
    }
}

/// The keys whose values are scalars. It reads events and builds no tree, which aliases could make huge.
fn top_level_texts(yaml: &str) -> Result<HashMap<String, String>, yaml_rust2::ScanError> {
    let (mut parser, mut depth) = (Parser::new_from_str(yaml), 0);
    // Keys and values in turn.
    let mut nodes = Vec::new();
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => break,
            Event::Scalar(text, ..) if depth == 1 => nodes.push(Some(text)),
            Event::Alias(_) if depth == 1 => nodes.push(None),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                nodes.extend((depth == 1).then_some(None));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    Ok(nodes.chunks_exact_mut(2).filter_map(|pair| pair[0].take().zip(pair[1].take())).collect())
}
