//! The environment file, which declares scenarios. It grants nothing, and reads only its own folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::arguments::Arguments;
use crate::base::document::{self, Node, SettingError};
use crate::base::remedy::Term;
use crate::base::text::{clip, nearest};
use crate::hooks::check_variable;
use crate::language::{self, Language};
use crate::{Error, Policy, Result, Strategy, Tool};

const KEYS: [&str; 3] = ["name", "description", "scenarios"];
const SCENARIO_KEYS: [&str; 6] =
    ["strategy", "script", "language", "description", "required_env", "args"];
/// What someone who takes this file for a policy would write.
const GRANTS: [&str; 9] =
    ["allow", "dir", "dir_rw", "env", "lib", "limits", "mcp", "model", "tools"];

/// A named set of scenarios, with their strategies already read.
#[derive(Clone, Debug)]
pub struct Environment {
    name: Arc<str>,
    description: String,
    scenarios: Vec<Scenario>,
}

/// A strategy that asks and grades, and the arguments that it takes. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Scenario(pub(super) Arc<ScenarioDefinition>);

#[derive(Debug)]
pub(super) struct ScenarioDefinition {
    pub environment: Arc<str>,
    pub name: String,
    pub description: String,
    pub required_env: Vec<String>,
    pub arguments: Arguments,
    pub strategy: Strategy,
    /// The environment's folder, absolute and free of symlinks.
    pub folder: PathBuf,
    /// The environment file and the strategies of all its scenarios.
    pub files: Arc<[PathBuf]>,
    pub remote: Option<RemoteSteps>,
}

/// How a scenario reaches the server that sets it up and grades it.
#[derive(Debug)]
pub(super) struct RemoteSteps {
    /// The tools that only the scenario has, by name.
    pub tools: Vec<(&'static str, Tool)>,
    /// The patterns of the server's tools that no solver may call.
    pub reserved: Vec<String>,
}

impl Environment {
    /// Reads an environment file and each strategy that it names. It runs nothing.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |cause| Error::unreadable(path, &cause);
        let file = std::path::absolute(path).map_err(unreadable)?;
        let folder = file.parent().unwrap_or(&file).canonicalize().map_err(unreadable)?;
        document::read_toml(path, |top| Self::read(top, &file, &folder))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What its author says of it, which may be nothing.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Its scenarios, by name.
    pub fn scenarios(&self) -> &[Scenario] {
        &self.scenarios
    }

    /// The scenario of this name, with or without `ENVIRONMENT:` before it.
    pub fn scenario(&self, name: &str) -> Result<&Scenario> {
        let bare = name.strip_prefix(&format!("{}:", self.name)).unwrap_or(name);
        self.scenarios.iter().find(|scenario| scenario.name() == bare).ok_or_else(|| {
            let names: Vec<&str> = self.scenarios.iter().map(Scenario::name).collect();
            let help = match nearest(bare, names.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("it has {}", clip(&names.join(", "), 400)),
            };
            let message = format!("`{}` has no scenario `{}`", self.name, clip(name, 80));
            Error::invalid(message).with_help(help)
        })
    }

    fn read(top: &Node<'_>, file: &Path, folder: &Path) -> Result<Self, SettingError> {
        check_keys(top, &KEYS)?;
        let name = top.get("name").ok_or_else(|| {
            top.fault("an environment needs a `name`").with_help("start with name = \"shop\"")
        })?;
        let name: Arc<str> = name.parse(|name| check_name(name).map(|()| name.into()))?;
        let tables = top.entries_of("scenarios")?;
        if tables.is_empty() {
            let help = "add a [scenarios.NAME] table with a `strategy`";
            return Err(top.fault("the environment has no scenarios").with_help(help));
        }

        // Any number of scenarios may name one large file.
        let (mut known, mut strategies) = (HashMap::new(), Vec::new());
        for (name, table) in &tables {
            check_name(name).map_err(|cause| table.fault(cause))?;
            check_keys(table, &SCENARIO_KEYS)?;
            strategies.push(strategy(name, table, folder, &mut known)?);
        }
        let files: Arc<[PathBuf]> = known.into_keys().chain([file.to_owned()]).collect();
        let variable = |name: &str| match check_variable(name, "") {
            Ok(()) => Ok(name.to_owned()),
            Err(_) => Err("it must be a variable's name alone".into()),
        };
        let mut scenarios = Vec::new();
        for ((scenario, table), strategy) in tables.iter().zip(strategies) {
            let required_env = table.list("required_env").into_iter();
            scenarios.push(Scenario(Arc::new(ScenarioDefinition {
                environment: Arc::clone(&name),
                name: (*scenario).into(),
                description: description(table)?,
                required_env: required_env.map(|n| n.parse(variable)).collect::<Result<_, _>>()?,
                arguments: Arguments::read(table)?,
                strategy,
                folder: folder.into(),
                files: Arc::clone(&files),
                remote: None,
            })));
        }
        scenarios.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(Self { name, description: description(top)?, scenarios })
    }
}

impl Scenario {
    /// Its name within its environment.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn environment_name(&self) -> &str {
        &self.0.environment
    }

    /// `ENVIRONMENT:SCENARIO`.
    pub(crate) fn full_name(&self) -> String {
        format!("{}:{}", self.0.environment, self.name())
    }

    /// What its author says of it, which may be nothing.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The variables that must be set before it starts. Naming one does not hand it over.
    pub fn required_env(&self) -> &[String] {
        &self.0.required_env
    }

    /// The JSON Schema of its arguments: an object with `properties` and `required`.
    pub fn schema(&self) -> &Value {
        self.0.arguments.schema()
    }

    /// Arguments from text, as MCP prompts carry them, each read as its declared type.
    /// [`case`](Self::case) then says if one is wrong.
    pub fn decode<'a>(&self, args: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
        args.into_iter().map(|(name, text)| (name, self.0.arguments.decode(name, text))).collect()
    }

    /// A variable of the host's own counts, since tools read those, but the guest is not given it.
    pub(super) fn check_env(&self, policy: &Policy) -> Result<()> {
        let is_set = |name: &&String| {
            policy.variables().contains_key(*name)
                || std::env::var_os(name).is_some_and(|value| !value.is_empty())
        };
        let missing = self.required_env().iter().filter(|name| !is_set(name));
        match missing.map(String::as_str).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => Ok(()),
            names => {
                let names = clip(&names, 400);
                let message =
                    format!("`{}` needs variables that are not set: {names}", self.name());
                Err(Error::invalid(message).with_help(format!(
                    "export one that its tools read; only {} shows one to the scenario",
                    Term::Env
                )))
            }
        }
    }
}

/// A scenario's strategy: a file, which is added to `known`, or a script of its own.
fn strategy(
    name: &str,
    table: &Node<'_>,
    folder: &Path,
    known: &mut HashMap<PathBuf, Strategy>,
) -> Result<Strategy, SettingError> {
    match (table.get("strategy"), table.get("script"), table.get("language")) {
        (Some(file), None, None) => {
            let (path, strategy) = Strategy::beside(&file, folder, "environment", known)?;
            known.insert(path, strategy.clone());
            Ok(strategy)
        }
        (None, Some(script), _) => {
            let language = Language::read(table)?.unwrap_or(language::DEFAULT);
            Ok(Strategy::in_language(language, script.text()?).named(&language.file_name(name)))
        }
        (Some(_), Some(script), _) => Err(script.fault("`strategy` is given too; keep one")),
        (Some(_), None, Some(key)) => {
            Err(key.fault("it is for a `script`; a file's name gives its own"))
        }
        (None, None, _) => {
            Err(table.fault("it needs a `strategy`, the file that asks and grades, or a `script`"))
        }
    }
}

fn check_keys(table: &Node<'_>, known: &[&str]) -> Result<(), SettingError> {
    match GRANTS.iter().find_map(|key| table.get(key)) {
        Some(grant) => Err(grant.fault("an environment file grants nothing").with_help(format!(
            "whoever runs it gives tools, folders and limits by {} or {}",
            Term::Settings,
            Term::PolicyFile
        ))),
        None => table.only(known),
    }
}

fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_plain && name.len() <= 64 && name.starts_with(char::is_alphanumeric) {
        return Ok(());
    }
    Err("a name is up to 64 letters, digits, `-`, `_` and `.`, with a letter or digit first".into())
}

fn description(table: &Node<'_>) -> Result<String, SettingError> {
    table.get("description").map_or(Ok(""), |text| text.text()).map(String::from)
}
