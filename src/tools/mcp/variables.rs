//! `${VAR}` and `${VAR:-default}` in a configuration's strings.

use crate::tools::secrets::Secrets;

/// Expands the strings of one server's entry.
#[derive(Default)]
pub(super) struct Variables {
    pub(super) secrets: Secrets,
    /// Variables with neither a value nor a default. They disable this server, not the file.
    pub(super) unset: Vec<String>,
    pub(super) any_used: bool,
}

impl Variables {
    /// Replaces each reference in `text`. A value is never expanded in its turn.
    pub(super) fn expand(&mut self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            // `$${` stands for a literal `${`, as a shell script among the arguments may need.
            if let Some(before) = before.strip_suffix('$') {
                expanded.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (reference, after) = after
                .split_once('}')
                .ok_or("`${` is not closed; write `$${` to mean it literally")?;
            expanded.extend([before, &self.resolve(reference)?]);
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn resolve(&mut self, reference: &str) -> Result<String, String> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        if name.starts_with("input:") {
            return Err(format!(
                "`${{{name}}}` asks an editor to prompt for a value; put the value in an \
                 environment variable and write `${{NAME}}`"
            ));
        }
        let name = match name.strip_prefix("env:").unwrap_or(name) {
            "userHome" => "HOME",
            "workspaceFolder" => return working_directory(),
            name => name,
        };
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_name || default.is_some_and(|default| default.contains("${")) {
            return Err("a variable is written `${NAME}` or `${NAME:-default}`; write `$${` to \
                        mean `${` literally"
                .into());
        }
        self.any_used = true;
        let value = std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
        match &value {
            Some(value) => self.secrets.add_setting(name, value),
            None if default.is_none() => self.unset.push(name.to_owned()),
            None => {}
        }
        Ok(value.unwrap_or_else(|| default.unwrap_or_default().to_owned()))
    }
}

fn working_directory() -> Result<String, String> {
    match std::env::current_dir() {
        Ok(folder) => Ok(folder.display().to_string()),
        Err(cause) => Err(format!("`${{workspaceFolder}}` is the working directory: {cause}")),
    }
}
