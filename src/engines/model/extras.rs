//! The `headers` and `body` of a `[model]` table, which go with every request.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

use crate::base::document::{Node, SettingError};
use crate::hooks::Secrets;
use crate::{Error, Result};

const OUR_HEADERS: [&str; 4] = ["content-length", "content-type", "host", "transfer-encoding"];
/// Each with what to do instead.
const OUR_FIELDS: [(&str, &str); 7] = [
    ("model", "set `name` under [model]"),
    ("messages", "pass it to `model.complete`"),
    ("system", "pass it to `model.complete`"),
    ("max_tokens", "set `max_tokens` under [model]"),
    ("max_completion_tokens", "set `max_tokens` under [model]"),
    ("temperature", "set `temperature` under [model]"),
    ("stream", "take it out, since a reply is read whole"),
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    headers: Vec<(HeaderName, Vec<Part>)>,
    pub body: Map<String, Value>,
}

/// A part of a header's value.
#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Variable(String),
}

impl Extras {
    pub fn read(table: &Node<'_>) -> Result<Self, SettingError> {
        let mut extras = Self::default();
        for (name, value) in table.entries_of("headers")? {
            let header = HeaderName::try_from(name)
                .map_err(|_| value.fault("its name may hold only letters, digits and hyphens"))?;
            if OUR_HEADERS.contains(&header.as_str()) {
                return Err(value.fault("it is set for each request").with_help("take it out"));
            }
            extras.headers.push((header, value.amount(parts)?));
        }
        for (name, value) in table.entries_of("body")? {
            if let Some((_, help)) = OUR_FIELDS.iter().find(|(ours, _)| *ours == name) {
                return Err(value.fault("it is set for each request").with_help(*help));
            }
            extras.body.insert(name.into(), value.value().clone());
        }
        Ok(extras)
    }

    pub fn is_empty(&self) -> bool {
        self.headers.is_empty() && self.body.is_empty()
    }

    pub fn reads_variables(&self) -> bool {
        self.headers.iter().flat_map(|(_, parts)| parts).any(|it| matches!(it, Part::Variable(_)))
    }

    /// The headers with their variables filled in, each of which `secrets` takes note of.
    pub fn filled_headers(&self, secrets: &mut Secrets) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, parts) in &self.headers {
            let wrong =
                |cause: &str| Error::invalid(format!("the model's header `{name}` {cause}"));
            let mut text = String::new();
            for part in parts {
                match part {
                    Part::Text(literal) => text += literal,
                    Part::Variable(variable) => {
                        let value = std::env::var(variable).unwrap_or_default();
                        if value.trim().is_empty() {
                            let unset = format!("needs {variable}, which is not set");
                            return Err(wrong(&unset).with_help("export it"));
                        }
                        secrets.add_setting(variable, &value);
                        text += value.trim();
                    }
                }
            }
            // Other text in the file, such as an application's title, is no secret, and may be in any reply.
            secrets.add_if_announced(name.as_str(), &text);
            let mut value = HeaderValue::try_from(text.trim())
                .map_err(|_| wrong("holds a control character"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

pub(super) fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn parts(text: &str) -> Result<Vec<Part>, String> {
    let mut pieces = text.split("${");
    let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().into())];
    for piece in pieces {
        let reference = piece.split_once('}').filter(|(name, _)| is_variable(name));
        let (name, rest) = reference.ok_or("a variable is written `${NAME}`")?;
        parts.extend([Part::Variable(name.into()), Part::Text(rest.into())]);
    }
    Ok(parts)
}
