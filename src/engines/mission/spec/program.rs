//! A strategy that a mission names. It is read once, at the start, and kept with the record, so that
//! nothing which an attempt writes can change how it is judged.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Origin;
use super::fields::words;
use crate::base::document::{Node, SettingError};
use crate::base::folders::write_by_rename;
use crate::base::text::read_bytes;
use crate::hooks::MAX_MODULE_BYTES;
use crate::language::Language;
use crate::{Error, ErrorKind, Policy, Result, Runtime, Strategy, Tools};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engines::mission) struct Program {
    pub name: String,
    #[serde(flatten)]
    code: Code,
    /// The id of a script's language.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    language: Option<String>,
    /// Whether it is inline, and has its language only by default.
    #[serde(skip)]
    is_language_unsaid: bool,
    /// Set unless this was read from a record.
    #[serde(skip)]
    loaded: Option<Strategy>,
    /// The file that holds it, and the number of lines there before its first.
    #[serde(skip)]
    origin: (Option<PathBuf>, u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Code {
    Script(String),
    /// The SHA-256 of a module that is kept beside the record.
    Module(String),
}

impl Program {
    /// Reads the file at the key `strategy`, or the text at `script`, which is then called `name`.
    /// That text is in the table's `language`, or else in `usual`.
    pub(super) fn read(
        table: &Node<'_>,
        name: &str,
        usual: &'static Language,
        origin: Origin<'_>,
    ) -> Result<Option<Self>, SettingError> {
        let named = Language::read(table)?;
        let (strategy, origin) = match (table.get("strategy"), table.get("script")) {
            (None, None) => return Ok(None),
            (Some(_), Some(script)) => {
                return Err(script.fault("`strategy` is given too; keep one"));
            }
            (None, Some(script)) => {
                let language = named.unwrap_or(usual);
                let strategy = Strategy::in_language(language, &words(&script)?)
                    .named(&language.file_name(name));
                let lines_before = origin.toml.map_or(0, |toml| lines_before(&script, toml));
                (strategy, (origin.file.map(PathBuf::from), lines_before))
            }
            (Some(file), None) => {
                let folder = origin.folder.ok_or_else(|| {
                    file.fault("this mission has no folder")
                        .with_help("give the script inline, as `script`")
                })?;
                let (path, strategy) = Strategy::beside(&file, folder, "mission", &HashMap::new())?;
                if let (Some(named), Some(own)) = (named, strategy.language())
                    && named.id != own
                {
                    let fault = file.fault(format!("it is {own}, but `language` is {}", named.id));
                    return Err(fault.with_help("leave `language` out, or rename the file"));
                }
                (strategy, (Some(path), 0))
            }
        };
        let code = match strategy.script() {
            Some(script) => Code::Script(script.into()),
            None => Code::Module(strategy.module.hash.to_string()),
        };
        let (name, language) = (strategy.name().into(), strategy.program.language.clone());
        let is_language_unsaid = named.is_none() && table.get("script").is_some();
        Ok(Some(Self { name, code, language, is_language_unsaid, loaded: Some(strategy), origin }))
    }

    pub fn script(&self) -> Option<&str> {
        match &self.code {
            Code::Script(script) => Some(script),
            Code::Module(_) => None,
        }
    }

    /// Its language, if it is a script.
    pub fn language(&self) -> Result<Option<&'static Language>> {
        self.script().map(|_| Language::recorded(self.language.as_deref())).transpose()
    }

    /// The strategy, from the folder of the mission whose record names it.
    pub fn load(&self, folder: &Path) -> Result<Strategy> {
        let strategy = match (&self.loaded, &self.code) {
            (Some(strategy), _) => return Ok(strategy.clone()),
            (None, Code::Script(script)) => {
                Strategy::in_language(Language::recorded(self.language.as_deref())?, script)
            }
            (None, Code::Module(hash)) => {
                let path = folder.join(hash).with_extension("wasm");
                let strategy = Strategy::wasm(read_bytes(&path, MAX_MODULE_BYTES)?);
                if *strategy.module.hash != **hash {
                    let error = Error::invalid(
                        "the kept module is not the one that the mission began with",
                    );
                    return Err(error.in_file(path));
                }
                strategy
            }
        };
        Ok(strategy.named(&self.name))
    }

    /// Keeps a module in `folder`. One that was read from a record comes from `earlier`.
    pub fn keep(&self, folder: &Path, earlier: &Path) -> Result<()> {
        let Code::Module(hash) = &self.code else { return Ok(()) };
        let (strategy, path) = (self.load(earlier)?, folder.join(hash).with_extension("wasm"));
        write_by_rename(&path, |file| {
            file.write_all(&strategy.module.bytes)?;
            file.sync_data()
        })
        .map_err(|cause| Error::unwritable(&path, &cause))
    }

    /// Refuses a program that could never run. Whether its tools are granted is left to the run,
    /// since a script may well catch a refusal.
    pub async fn check(&self, runtime: &Runtime, granted: &Policy) -> Result<()> {
        let Some(strategy) = &self.loaded else { return Ok(()) };
        let tools = Tools::new().fallback(|_| async { Ok(serde_json::Value::Null) });
        let policy = Policy::new().allow("*").with_libs_of(granted);
        let findings = runtime.check(strategy, &policy, &tools).await?;
        let Some(mut mistake) = findings.errors.into_iter().next() else { return Ok(()) };
        if self.is_language_unsaid && mistake.help.is_none() {
            let language = self.language.as_deref().unwrap_or_default();
            mistake.help = Some(format!(
                "it was read as {language}; `language` beside `script` names another"
            ));
        }
        let (file, lines_before) = &self.origin;
        if *lines_before > 0 {
            mistake.line = Some(mistake.line.unwrap_or(1).saturating_add(*lines_before));
            mistake.column = None;
        }
        let file = file.clone().or_else(|| (*lines_before == 0).then(|| self.name.clone().into()));
        let error = Error::new(ErrorKind::Invalid, mistake);
        Err(match file {
            Some(file) => error.in_file(file),
            None => error,
        })
    }
}

/// How many lines of a mission file come before the first of an inline script.
fn lines_before(script: &Node<'_>, toml: &str) -> u32 {
    let line = script.fault("").in_toml(toml).diagnostic().line.unwrap_or(1);
    let opening = toml.lines().nth(line as usize - 1).and_then(|text| text.split_once('='));
    let starts_below = opening.is_some_and(|(_, value)| matches!(value.trim(), "'''" | "\"\"\""));
    line - u32::from(!starts_below)
}
