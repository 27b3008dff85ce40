//! The YAML at the top of a `SKILL.md`.

use serde::Deserialize;

use crate::base::text::{clip, inert};
use crate::{Error, Result};

/// The format's own limits, in characters.
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: Option<String>,
    description: Option<String>,
}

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
        let options = serde_saphyr::options! { with_snippet: false };
        let fields: Fields = serde_saphyr::from_str_with_options(&yaml.join("\n"), options)
            .map_err(|cause| {
                Error::invalid(format!("the YAML in SKILL.md is wrong: {cause}"))
                    .with_help("put a value in quotes if it holds a colon")
            })?;
        let needed = |key: &str, text: Option<String>| {
            let text = text.filter(|text| !text.trim().is_empty());
            text.ok_or_else(|| Error::invalid(format!("SKILL.md has no text for `{key}`")))
        };
        let name = needed("name", fields.name)?;
        let description = needed("description", fields.description)?;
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
