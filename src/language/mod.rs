//! The languages that scripts can be written in. Each is a row of [`table`], and all else that
//! depends on a language asks its row.

mod fence;
mod table;
#[cfg(test)]
#[path = "../../interpreters/toy/tests.rs"]
mod toy_tests;

use std::fmt;
use std::path::Path;

#[cfg(feature = "python")]
pub(crate) use self::table::PYTHON;
pub(crate) use self::table::RHAI;
#[cfg(feature = "javascript")]
pub(crate) use self::table::{JAVASCRIPT, TYPESCRIPT};
use crate::base::document::{Node, SettingError};
use crate::base::text::clip;
use crate::{Diagnostic, Error, Result};

/// The language of text that names none.
pub(crate) static DEFAULT: &Language = &RHAI;

pub(crate) struct Language {
    /// What flags, keys and records call it. Records keep it for good.
    pub id: &'static str,
    /// What a sentence calls it.
    pub title: &'static str,
    /// How its files' names end, in lower case. The first is the usual one.
    pub extensions: &'static [&'static str],
    /// The labels of its Markdown code blocks: the right one, then others that models write.
    pub fences: &'static [&'static str],
    /// The page that teaches it to a person or a model.
    pub primer: &'static str,
    /// The least that a model must be told to write a first script. It is read at every turn.
    pub brief: &'static str,
    pub notation: Notation,
    pub interpreter: &'static Interpreter,
}

/// How a language writes the types of tools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    Rhai,
    Python,
    TypeScript,
}

/// A guest that runs scripts, as docs/reference/interpreters.md describes. Languages may share one.
pub(crate) struct Interpreter {
    /// The SHA-256 of `module`. It is worked out beforehand, so that no run reads a module, its own
    /// included, whose code is in the cache.
    pub hash: &'static str,
    /// WebAssembly, or the same compressed with gzip. Only the compiler unpacks it.
    pub module: &'static [u8],
    /// What a script may well burn on paths that a clean run does not take: some hundreds of
    /// retries, an error's report, or a late import. Chaos allows that before it calls a trial hung.
    pub spare_fuel: u64,
    /// Whether it exports `cell`, and so can be a REPL.
    pub runs_cells: bool,
}

impl Language {
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        table::LANGUAGES.iter().copied()
    }

    pub fn named(id: &str) -> Result<&'static Self> {
        Self::all().find(|language| language.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
            let known: Vec<_> = Self::all().map(|language| language.id).collect();
            Error::invalid(format!("`{}` is not a language that this build runs", clip(id, 40)))
                .with_help(format!("it runs {}", known.join(", ")))
        })
    }

    /// The language that a request names, or else the default.
    pub fn chosen(id: Option<&str>) -> Result<&'static Self> {
        id.filter(|id| !id.is_empty()).map_or(Ok(DEFAULT), Self::named)
    }

    /// The `language` key of a table, if it has one.
    pub fn read(table: &Node<'_>) -> Result<Option<&'static Self>, SettingError> {
        let Some(key) = table.get("language") else { return Ok(None) };
        let named = Self::named(key.text()?).map_err(|error| {
            let Diagnostic { message, help, .. } = error.diagnostic().clone();
            key.fault(message).with_help(help.unwrap_or_default())
        });
        named.map(Some)
    }

    /// The language of a stored script. Records from before languages were recorded name none.
    pub fn recorded(id: Option<&str>) -> Result<&'static Self> {
        id.map_or(Ok(&RHAI), Self::named)
    }

    /// The language that a file's name says it holds.
    pub fn of_file(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?;
        Self::all().find(|language| {
            language.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
        })
    }

    pub fn file_name(&self, stem: &str) -> String {
        format!("{stem}.{}", self.extensions[0])
    }

    pub fn fence(&self) -> &'static str {
        self.fences[0]
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id)
    }
}

/// Whether a file's name says that it holds a strategy: a script or a module.
pub(crate) fn is_strategy_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    strategy_extensions().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The kinds of strategy file, for a sentence, such as ".rhai, .py or .wasm".
pub(crate) fn strategy_file_kinds() -> String {
    let mut kinds: Vec<_> = strategy_extensions().map(|ending| format!(".{ending}")).collect();
    let last = kinds.pop().unwrap_or_default();
    format!("{} or {last}", kinds.join(", "))
}

fn strategy_extensions() -> impl Iterator<Item = &'static str> {
    Language::all().flat_map(|language| language.extensions).copied().chain(["wasm", "wat"])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use sha2::{Digest, Sha256};

    use super::Language;

    #[test]
    fn each_interpreter_has_the_hash_that_its_row_gives() {
        for Language { id, interpreter, .. } in Language::all() {
            assert_eq!(hex::encode(Sha256::digest(interpreter.module)), interpreter.hash, "{id}");
        }
    }

    #[test]
    fn no_two_languages_share_an_id_or_an_extension() {
        let (mut ids, mut extensions) = (HashSet::new(), HashSet::new());
        assert!(Language::all().all(|language| ids.insert(language.id)));
        assert!(super::strategy_extensions().all(|extension| extensions.insert(extension)));
    }
}
