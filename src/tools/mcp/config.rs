//! Reading the `mcpServers` JSON that MCP clients share.
//!
//! Messages name keys and never quote values, since any value may be a credential.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::program::Program;
use super::remote::Remote;
use super::variables::Variables;
use crate::base::text::inert;
use crate::tools::secrets::Secrets;
use crate::{Error, Result};

/// The prefixes of the host's own tools.
const RESERVED_NAMES: [&str; 5] = ["echo", "report", "model", "mission", "scenario"];
const KEYS: [&str; 11] = [
    "args",
    "command",
    "cwd",
    "disabled",
    "enabled",
    "env",
    "headers",
    "public",
    "startupTimeout",
    "type",
    "url",
];
const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const DEFAULT_STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
const EXAMPLE: &str = r#"write {"mcpServers": {"NAME": {"command": "…", "args": ["…"]}}}"#;

/// One server's entry, with its variables filled in.
pub(super) struct ServerSettings {
    pub(super) name: Arc<str>,
    /// Where it is, or why it cannot be used in this environment.
    pub(super) endpoint: Result<Endpoint, String>,
    pub(super) startup_timeout: Duration,
    /// Those of the whole file, since one server may come across another's.
    pub(super) secrets: Arc<Secrets>,
}

impl ServerSettings {
    pub(super) fn program(&self) -> Option<&Program> {
        match &self.endpoint {
            Ok(Endpoint::Program(program)) => Some(program),
            _ => None,
        }
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self.endpoint, Ok(Endpoint::Remote(_)))
    }
}

pub(super) enum Endpoint {
    Program(Program),
    Remote(Remote),
}

/// Reads every enabled entry. A `cwd` is relative to `folder`; names in `taken` are refused.
pub(super) fn parse(text: &str, folder: &Path, taken: &[&str]) -> Result<Vec<ServerSettings>> {
    // With its other liberties, a forgotten comma or quote would change an entry in silence.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        ..ParseOptions::default()
    };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|error| {
        Error::invalid(format!("this is not valid JSON: {}", error.kind()))
            .at(error.line_display(), error.column_display())
    })?;
    let root = parsed.value.ok_or_else(|| Error::invalid("it is empty").with_help(EXAMPLE))?;
    let file = File { text, folder };

    let mut secrets = Secrets::default();
    let mut entries = Vec::new();
    for entry in &file.servers(&root)?.properties {
        let fields = file.object(entry)?;
        if file.flag(fields, "disabled")? == Some(true)
            || file.flag(fields, "enabled")? == Some(false)
        {
            continue;
        }
        file.check_name(entry, taken)?;
        file.check_keys(fields)?;
        let mut reader = ServerConfig { file, fields, variables: Variables::default() };
        entries.push((entry.name.as_str(), reader.endpoint()?, reader.startup_timeout()?));
        let public = reader.list("public")?;
        reader.variables.secrets.exempt(&public);
        secrets.merge(reader.variables.secrets);
    }
    let secrets = Arc::new(secrets);
    let settings = entries.into_iter().map(|(name, endpoint, startup_timeout)| ServerSettings {
        name: name.into(),
        endpoint,
        startup_timeout,
        secrets: Arc::clone(&secrets),
    });
    Ok(settings.collect())
}

#[derive(Clone, Copy)]
struct File<'a> {
    text: &'a str,
    folder: &'a Path,
}

impl<'a> File<'a> {
    fn mistake(self, place: &impl Ranged, message: impl AsRef<str>) -> Error {
        Error::invalid(inert(message.as_ref())).at_offset(self.text, Some(place.start()))
    }

    fn wrong_type(self, field: &ObjectProp, expected: &str) -> Error {
        self.mistake(&field.value, format!("`{}` must be {expected}", field.name.as_str()))
    }

    fn servers(self, root: &'a Value<'a>) -> Result<&'a Object<'a>> {
        let missing = || self.mistake(root, "there is no `mcpServers` object").with_help(EXAMPLE);
        let top = root.as_object().ok_or_else(missing)?;
        // An editor's settings keep them one level down.
        let top = top.get_object("mcp").unwrap_or(top);
        let is_list = |field: &&ObjectProp| matches!(field.name.as_str(), "mcpServers" | "servers");
        let mut lists = top.properties.iter().filter(is_list);
        let list = lists.next().ok_or_else(missing)?;
        match lists.next() {
            Some(second) => Err(self
                .mistake(second, "this is a second list of servers")
                .with_help("merge them")),
            None => self.object(list),
        }
    }

    fn object(self, field: &'a ObjectProp<'a>) -> Result<&'a Object<'a>> {
        let object = field.value.as_object().ok_or_else(|| self.wrong_type(field, "an object"))?;
        let mut seen = std::collections::HashSet::new();
        match object.properties.iter().find(|field| !seen.insert(field.name.as_str())) {
            Some(again) => {
                Err(self.mistake(again, format!("`{}` appears twice", again.name.as_str())))
            }
            None => Ok(object),
        }
    }

    fn flag(self, fields: &Object, key: &str) -> Result<Option<bool>> {
        let Some(field) = present(fields, key) else { return Ok(None) };
        let flag =
            field.value.as_boolean_lit().ok_or_else(|| self.wrong_type(field, "true or false"))?;
        Ok(Some(flag.value))
    }

    fn check_name(self, entry: &ObjectProp, taken: &[&str]) -> Result<()> {
        let name = entry.name.as_str();
        let fault = if name.is_empty() || name.contains(['.', '*']) || inert(name) != name {
            "must be printable, with no `.` or `*`, as its tools are named SERVER.TOOL"
        } else if RESERVED_NAMES.contains(&name) {
            "is reserved for built-in tools"
        } else if taken.contains(&name) {
            "is already that of another server"
        } else {
            return Ok(());
        };
        Err(self.mistake(entry, format!("the server name `{name}` {fault}")).with_help("rename it"))
    }

    /// Other clients' keys are left alone, but not a slip in one of ours.
    fn check_keys(self, fields: &Object) -> Result<()> {
        for field in &fields.properties {
            let key = field.name.as_str();
            let is_slip = |ours: &&str| {
                key != *ours && strsim::osa_distance(&key.to_lowercase(), &ours.to_lowercase()) <= 1
            };
            if let Some(meant) = KEYS.into_iter().find(is_slip) {
                let error = self.mistake(field, format!("unknown key `{key}`"));
                return Err(error.with_help(format!("did you mean `{meant}`?")));
            }
            if key == "envFile" {
                let error = self.mistake(field, "`envFile` is not supported");
                return Err(error.with_help(r#"name each variable in `env`: {"KEY": "${KEY}"}"#));
            }
        }
        Ok(())
    }
}

/// A field, unless it is absent or null.
fn present<'a>(fields: &'a Object<'a>, key: &str) -> Option<&'a ObjectProp<'a>> {
    fields.get(key).filter(|field| field.value.as_null_keyword().is_none())
}

struct ServerConfig<'a> {
    file: File<'a>,
    fields: &'a Object<'a>,
    variables: Variables,
}

impl ServerConfig<'_> {
    /// The inner error is a fault of the environment, which leaves the other servers usable.
    fn endpoint(&mut self) -> Result<Result<Endpoint, String>> {
        let command = present(self.fields, "command");
        let url = URL_KEYS.into_iter().find_map(|key| present(self.fields, key));
        let endpoint = match (command, url, self.declares_remote()?) {
            (Some(command), None, None | Some(false)) => {
                Ok(Endpoint::Program(self.program(command)?))
            }
            (None, Some(url), None | Some(true)) => self.remote(url)?.map(Endpoint::Remote),
            _ => {
                let message = "a server needs either `command` (type stdio) or `url` (type http)";
                return Err(self.file.mistake(self.fields, message));
            }
        };
        Ok(match self.variables.unset.first() {
            Some(name) => Err(format!(
                "needs the environment variable {name}, which is not set; set it, or give a \
                 default as in ${{{name}:-default}}"
            )),
            None => endpoint,
        })
    }

    fn declares_remote(&self) -> Result<Option<bool>> {
        let declared = present(self.fields, "type").or_else(|| present(self.fields, "transport"));
        let Some(field) = declared else { return Ok(None) };
        let kind = field.value.as_string_lit().map(|kind| kind.value.to_lowercase());
        match kind.unwrap_or_default().replace(['-', '_'], "").as_str() {
            "stdio" | "local" => Ok(Some(false)),
            "http" | "streamablehttp" | "remote" => Ok(Some(true)),
            "sse" => Err(self.file.mistake(field, "the old `sse` transport is not supported").with_help(
                r#"use "type": "http" with the server's Streamable HTTP address, which often ends in /mcp, or set "disabled": true"#,
            )),
            _ => Err(self.file.wrong_type(field, r#""stdio" or "http""#)),
        }
    }

    fn program(&mut self, command: &ObjectProp) -> Result<Program> {
        let command = self.path(command)?;
        let args = self.list("args")?;
        self.variables.secrets.add_arguments(&args);
        let cwd = present(self.fields, "cwd").map(|cwd| self.path(cwd)).transpose()?;
        let cwd = cwd.map(|cwd| self.file.folder.join(cwd));
        Ok(Program { command, args, env: self.table("env")?, cwd })
    }

    fn remote(&mut self, field: &ObjectProp) -> Result<Result<Remote, String>> {
        let url = self.text(field, &field.value)?;
        self.variables.secrets.add_url("url", &url);
        let headers = self.table("headers")?;
        match Remote::new(&url, &headers) {
            Err(fault) if !self.variables.any_used => Err(self.file.mistake(field, fault)),
            remote => Ok(remote.map_err(|fault| format!("cannot be used: {fault}"))),
        }
    }

    fn startup_timeout(&self) -> Result<Duration> {
        let Some(field) = present(self.fields, "startupTimeout") else {
            return Ok(DEFAULT_STARTUP_TIMEOUT);
        };
        let seconds = field.value.as_number_lit().and_then(|number| number.value.parse().ok());
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let timeout = timeout.filter(|timeout| !timeout.is_zero());
        timeout.ok_or_else(|| self.file.wrong_type(field, "a positive number of seconds"))
    }

    /// A scalar's text. People write ports and switches without quotes.
    fn text(&mut self, field: &ObjectProp, value: &Value) -> Result<String> {
        match value {
            Value::StringLit(text) => {
                self.variables.expand(&text.value).map_err(|fault| self.file.mistake(value, fault))
            }
            Value::NumberLit(number) => Ok(number.value.into()),
            Value::BooleanLit(flag) => Ok(flag.value.to_string()),
            _ => Err(self
                .file
                .mistake(value, format!("`{}` needs a string here", field.name.as_str()))),
        }
    }

    fn path(&mut self, field: &ObjectProp) -> Result<PathBuf> {
        let path = PathBuf::from(self.text(field, &field.value)?);
        Ok(match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path,
        })
    }

    fn list(&mut self, key: &str) -> Result<Vec<String>> {
        let Some(field) = present(self.fields, key) else { return Ok(Vec::new()) };
        let list = field
            .value
            .as_array()
            .ok_or_else(|| self.file.wrong_type(field, "a list of strings"))?;
        list.elements.iter().map(|item| self.text(field, item)).collect()
    }

    fn table(&mut self, key: &str) -> Result<Vec<(String, String)>> {
        let Some(table) = present(self.fields, key) else { return Ok(Vec::new()) };
        let mut pairs = Vec::new();
        for field in &self.file.object(table)?.properties {
            let (name, value) = (field.name.as_str(), self.text(field, &field.value)?);
            self.variables.secrets.add_setting(name, &value);
            pairs.push((name.to_owned(), value));
        }
        Ok(pairs)
    }
}
