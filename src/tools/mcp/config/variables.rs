//! `${VAR}` in a configuration's strings, and its other spellings.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::entry::from_home;
use crate::Diagnostic;
use crate::base::text::{clip, inert, read_text};
use crate::tools::secrets::Secrets;

/// What a string is for, which says how likely a `$NAME` in it is to be meant for us.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Value,
    /// It may be a script, with variables of its own.
    Argument,
}

/// Expands the strings of one server's entry.
pub(super) struct Variables<'a> {
    pub(super) secrets: Secrets,
    /// The first thing that this environment lacks. It completes "the server …".
    pub(super) missing: Option<String>,
    pub(super) any_used: bool,
    /// The files that values were read from.
    pub(super) files: Vec<PathBuf>,
    /// VS Code's list of what to prompt for.
    inputs: &'a [Value],
    own_env: &'a Value,
    folder: &'a Path,
}

impl<'a> Variables<'a> {
    pub(super) fn new(top: &'a Value, entry: &'a Value, folder: &'a Path) -> Self {
        let inputs = top["inputs"].as_array().or(top["mcp"]["inputs"].as_array());
        Self {
            secrets: Secrets::default(),
            missing: None,
            any_used: false,
            files: Vec::new(),
            inputs: inputs.map_or(&[], Vec::as_slice),
            own_env: &entry["env"],
            folder,
        }
    }

    /// Replaces each reference in `text`. A value is never expanded in its turn.
    pub(super) fn expand(
        &mut self,
        text: &str,
        place: Place,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some(start) = rest.find(['$', '{']) {
            expanded += &rest[..start];
            rest = &rest[start..];
            // `$${` stands for a literal `${`, as a shell script among the arguments may need.
            let (value, length) = if rest.starts_with("$${") {
                ("${".into(), 3)
            } else if rest.starts_with("${") || starts_with_braced(rest) {
                let end =
                    rest.find('}').ok_or("`${` is not closed; write `$${` to mean it literally")?;
                (self.resolve(rest[..end].trim_start_matches('$').split_at(1).1, place)?, end + 1)
            } else if let Some(name) = bare_name(&text[..text.len() - rest.len()], rest) {
                (self.resolve_bare(name, text, place, warnings), 1 + name.len())
            } else {
                (rest[..1].into(), 1)
            };
            expanded += &value;
            rest = &rest[length..];
        }
        Ok(expanded + rest)
    }

    /// The host's variable.
    pub(super) fn get(&mut self, name: &str) -> Option<String> {
        self.any_used = true;
        std::env::var(name).ok().inspect(|value| self.secrets.add_setting(name, value))
    }

    /// The host's variable, without which the server cannot be used.
    pub(super) fn require(&mut self, name: &str) -> Option<String> {
        let value = self.get(name);
        if value.is_none() {
            self.lack(format!("needs the environment variable {name}, which is not set"));
        }
        value
    }

    /// The text of a file, without which the server cannot be used.
    pub(super) fn read_file(&mut self, file: PathBuf, what: &str) -> Option<String> {
        self.any_used = true;
        let text = read_text(&file).map_err(|error| self.lack(format!("needs {what}: {error}")));
        self.files.extend(std::path::absolute(file));
        text.ok()
    }

    fn lack(&mut self, cause: String) {
        self.missing.get_or_insert_with(|| inert(&cause).into());
    }

    /// The value of what stands between the braces.
    fn resolve(&mut self, reference: &str, place: Place) -> Result<String, String> {
        if let Some(id) = reference.strip_prefix("input:") {
            return Ok(self.input(id));
        }
        if let Some(path) = reference.strip_prefix("file:") {
            let file = self.folder.join(from_home(path));
            let name = shown(file.file_name().unwrap_or_default().as_ref());
            let value = self.read_file(file, "a file").unwrap_or_default().trim().to_owned();
            self.secrets.add_setting(&name, &value);
            return Ok(value);
        }
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let name = match name.strip_prefix("env:").unwrap_or(name) {
            "userHome" => "HOME",
            "/" | "pathSeparator" => return Ok("/".into()),
            "workspaceFolder" | "workspaceRoot" | "workspacePath" => {
                return Ok(shown(&working_directory()?));
            }
            "workspaceFolderBasename" => {
                return Ok(shown(working_directory()?.file_name().unwrap_or_default().as_ref()));
            }
            name => name,
        };
        if !is_name(name) || default.is_some_and(|default| default.contains("${")) {
            return Err("a variable is written `${NAME}` or `${NAME:-default}`; write `$${` to \
                        mean `${` literally"
                .into());
        }
        let value = self.get(name).filter(|value| !value.is_empty() || default.is_none());
        if let Some(value) = value.or(default.map(String::from)) {
            return Ok(value);
        }
        Ok(match name {
            "CLAUDE_PROJECT_DIR" => shown(&working_directory()?),
            "CLAUDE_PLUGIN_ROOT" | "extensionPath" => shown(self.folder),
            // The program fills it in itself, as `mcp-remote` and shells do.
            _ if place == Place::Argument && self.own_env.get(name).is_some() => {
                format!("${{{name}}}")
            }
            _ => {
                self.lack(format!(
                    "needs the environment variable {name}, which is not set; set it, or give a \
                     default as in ${{{name}:-default}}"
                ));
                String::new()
            }
        })
    }

    /// What an editor would prompt for. The prefix keeps an id such as `api-key` from taking a
    /// variable that was set for something else.
    fn input(&mut self, id: &str) -> String {
        let plain = id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = format!("STRATEGY_INPUT_{plain}");
        let declared = self.inputs.iter().find(|input| input["id"] == id);
        let default = declared.and_then(|input| input["default"].as_str());
        let Some(value) = self.get(&name).or(default.map(String::from)) else {
            self.lack(format!(
                "needs `${{input:{id}}}`, which an editor would prompt for; set the environment \
                 variable {name}"
            ));
            return String::new();
        };
        if declared.is_some_and(|input| input["password"] == true) {
            self.secrets.add_setting("password", &value);
        }
        value
    }

    /// The value of `$NAME` within `text`. Only some clients expand it, so it may be meant as it is.
    fn resolve_bare(
        &mut self,
        name: &str,
        text: &str,
        place: Place,
        warnings: &mut Vec<Diagnostic>,
    ) -> String {
        let is_header = text.to_lowercase().starts_with("authorization:");
        let is_script = text.contains(char::is_whitespace) && !is_header;
        if place == Place::Argument && (is_script || self.own_env.get(name).is_some()) {
            return format!("${name}");
        }
        // Only Gemini fills in arguments. Under other clients `ssh host $HOME/server` means that host's.
        let is_geminis = self.folder.iter().any(|part| part == ".gemini");
        let (cause, help) = if place == Place::Argument && !is_header && !is_geminis {
            ("it is an argument", "write `${NAME}`, if a variable of this machine is meant")
        } else if let Some(value) = self.get(name) {
            return value;
        } else {
            ("no such variable is set", "set it, if it is meant as one")
        };
        // A password may start with `$`, and must not be repeated.
        let is_usual = ["_", "TOKEN", "KEY", "HOME"].iter().any(|part| name.contains(part));
        let shown = if is_usual { clip(name, 80) } else { "…".into() };
        let message = format!("`${shown}` is sent as it is written, since {cause}");
        warnings.push(Diagnostic::new(message).with_help(help));
        format!("${name}")
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Whether `text` starts with `{env:NAME}` or `{file:PATH}`, and not with a script's own object.
fn starts_with_braced(text: &str) -> bool {
    let inside = |opening: &str| Some(text.strip_prefix(opening)?.split_once('}')?.0);
    let is_path = |path: &str| !path.starts_with(' ') && !path.contains(['"', '\'', '`', ',']);
    inside("{env:").is_some_and(is_name) || inside("{file:").is_some_and(is_path)
}

/// The name in a `$NAME` at the start of `rest`, if that is a word of its own and in capitals.
fn bare_name<'t>(before: &str, rest: &'t str) -> Option<&'t str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let after = rest.strip_prefix('$').filter(|_| !before.ends_with(|c| is_word(c) || c == '$'))?;
    let name = &after[..after.find(|c| !is_word(c)).unwrap_or(after.len())];
    let is_name =
        name.starts_with(|c: char| c.is_ascii_uppercase()) && !name.contains(char::is_lowercase);
    is_name.then_some(name)
}

fn working_directory() -> Result<PathBuf, String> {
    std::env::current_dir().map_err(|cause| format!("the working directory is unknown: {cause}"))
}

fn shown(path: &Path) -> String {
    path.display().to_string()
}
