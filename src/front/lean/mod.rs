//! The code tool as a model sees it: few bytes, in one language. `serve` and the Python package
//! only carry these texts, so nothing here knows a protocol.
//!
//! The Python package is built from this same tree, so none of this is a promise.

mod arguments;
mod definitions;
mod discovery;
mod media;
mod names;
mod result;
mod search;
mod signature;
mod stubs;
mod types;

use serde_json::Value;

pub use self::arguments::read_as_meant;
pub use self::definitions::Definition;
pub(crate) use self::discovery::why_missing;
pub use self::media::Media;
use crate::language::Language;
use crate::{Catalogue, Policy, Report, Result, Tools};

/// The views of one language.
#[derive(Clone, Copy, Debug)]
pub struct Lean {
    pub(crate) language: &'static Language,
    /// About the most bytes of an output in a reply. The rest is paged.
    max_result: usize,
}

/// A tool's reply to a model.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    /// What the model reads.
    pub text: String,
    /// What it sees or hears after the text.
    pub media: Vec<Media>,
    /// Whether the request failed.
    pub is_error: bool,
}

impl Lean {
    /// The views of the language with this id.
    pub fn new(language: &str, max_result: usize) -> Result<Self> {
        Ok(Self { language: Language::named(language)?, max_result })
    }

    /// `search_tools`, `describe_tools`, `run_script` and `get_run`. It starts no server.
    pub fn definitions(&self, policy: &Policy, tools: &Tools) -> Vec<Definition> {
        definitions::all(self.language, policy, tools)
    }

    /// The reply of `search_tools`: a signature and a sentence for each tool, best match first.
    pub fn search(
        &self,
        catalogue: &Catalogue,
        query: &str,
        limit: Option<usize>,
        offset: usize,
    ) -> Shown {
        discovery::search(self, catalogue, query, limit, offset)
    }

    /// The reply of `describe_tools`. With no names, it is the language's primer.
    pub fn describe(&self, catalogue: &Catalogue, names: &[String]) -> Shown {
        discovery::describe(self, catalogue, names)
    }

    /// The signatures as a `.pyi` or a `.d.ts`.
    pub fn stubs(&self, catalogue: &Catalogue) -> Result<String> {
        stubs::write(self.language, catalogue)
    }

    /// The reply of `run_script`, as a JSON object. It ends with `keys`, such as the `handle`.
    pub fn result(&self, report: Report, keys: &[(&str, &str)]) -> Shown {
        result::of_run(report, keys, self.max_result)
    }

    /// The reply of `get_run`: the part of a report's JSON at the pointer `path`, from `offset` on.
    pub fn page(&self, report: Value, path: &str, offset: usize) -> Result<Shown> {
        result::page(report, path, offset, self.max_result)
    }
}
