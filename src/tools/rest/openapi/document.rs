//! Reading an OpenAPI file, and following its references.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::base::json;
use crate::base::text::{clip, decode, read_bytes};
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_PARSED_BYTES: u64 = 1 << 30;
/// As many as fit in [`MAX_PARSED_BYTES`].
const MAX_YAML_NODES: usize = 4_000_000;
/// In bytes. One reference may be followed for every operation.
const MAX_REFERENCE: usize = 2000;
/// A longer chain of references is taken for a loop.
const MAX_HOPS: usize = 16;

pub(super) struct Document {
    pub root: Value,
}

impl Document {
    pub fn read(file: &Path) -> Result<Self> {
        let text = decode(&read_bytes(file, MAX_FILE_BYTES)?);
        text.and_then(|text| Self::parse(&text)).map_err(|error| error.in_file(file))
    }

    fn parse(text: &str) -> Result<Self> {
        let root: Value = if text.trim_start().starts_with('{') {
            json::parse_bounded(text, MAX_PARSED_BYTES)
                .map_err(|fault| Error::invalid(format!("its JSON {fault}")))?
        } else {
            let options = serde_saphyr::options! {
                // As YAML 1.2 has it, which OpenAPI asks for: `NO` is a country.
                strict_booleans: true,
                with_snippet: false,
                budget: serde_saphyr::budget! {
                    max_nodes: MAX_YAML_NODES,
                    max_events: 2 * MAX_YAML_NODES,
                    // What aliases expand to is bounded in any case.
                    enforce_alias_anchor_ratio: false,
                },
            };
            serde_saphyr::from_str_with_options(text, options)
                .map_err(|error| Error::invalid(format!("its YAML cannot be read: {error}")))?
        };
        match (root.get("openapi"), root.get("swagger")) {
            (Some(_), _) => Ok(Self { root }),
            (None, Some(_)) => {
                Err(Error::invalid("this is Swagger 2").with_help("convert it to OpenAPI 3"))
            }
            (None, None) => Err(Error::invalid("it has no `openapi` key, which names its version")),
        }
    }

    /// What `value` refers to, or else `value` itself.
    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_HOPS {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            if reference.len() > MAX_REFERENCE {
                return Err(format!("a `$ref` is longer than {MAX_REFERENCE} bytes"));
            }
            value = self.target(reference).ok_or_else(|| {
                format!("`{}` is not in this file; bundle the API into one", clip(reference, 200))
            })?;
        }
        Err("a `$ref` leads back to itself".into())
    }

    /// No other file is opened, and nothing is fetched.
    pub fn target(&self, reference: &str) -> Option<&Value> {
        let pointer = reference.strip_prefix('#').filter(|it| it.len() <= MAX_REFERENCE)?;
        self.root.pointer(&percent_decode_str(pointer).decode_utf8().ok()?)
    }
}
