//! The entry of a server that is a program on this machine.

use std::path::{Path, PathBuf};

use super::entry::{Entry, Pairs};
use super::env_file;
use super::variables::Place;
use crate::base::document::{Node, SettingError};
use crate::tools::mcp::program::Program;

pub(super) fn read<'a>(entry: &mut Entry<'a>, command: &Node<'a>) -> Result<Program, SettingError> {
    // opencode writes the whole command line as a list, and Zed once wrote a table.
    let mut words = match command.get("path") {
        Some(path) => [vec![path], arguments(command.get("args"))?].concat(),
        None => command.items(),
    };
    words.extend(arguments(entry.get(&["args"]))?);
    let (program, args) = words.split_first().ok_or_else(|| command.fault("it is empty"))?;
    let program = entry.path(program)?;
    let args = args.iter().map(|arg| entry.text(arg, Place::Argument));
    let args = args.collect::<Result<Vec<_>, _>>()?;
    entry.variables.secrets.add_arguments(&args);

    let cwd = entry.get(&["cwd", "working_directory", "workingDirectory"]);
    let cwd = cwd.map(|cwd| entry.path(&cwd)).transpose()?.map(|cwd| entry.folder.join(cwd));
    let program = Program { command: program, args, env: environment(entry, command)?, cwd };
    // A proxy's address may hold a password, and may be written without its scheme.
    for (name, value) in
        program.inherited().filter(|(_, value)| value.as_encoded_bytes().contains(&b'@'))
    {
        let address = value.to_string_lossy();
        if name.to_ascii_uppercase().ends_with("_PROXY")
            && !entry.variables.secrets.add_url(name, &address)
        {
            entry.variables.secrets.add_url(name, &format!("http://{address}"));
        }
    }
    Ok(program)
}

fn arguments(list: Option<Node<'_>>) -> Result<Vec<Node<'_>>, SettingError> {
    match list {
        // Taken as one argument, a whole command line would fail in a way that is hard to see.
        Some(list) if !list.value().is_array() => Err(list.fault("it must be a list of strings")),
        list => Ok(list.map(|list| list.items()).unwrap_or_default()),
    }
}

/// Later pairs win.
fn environment(entry: &mut Entry<'_>, command: &Node<'_>) -> Result<Pairs, SettingError> {
    let mut env = Pairs::new();
    for item in entry.get(&["env_vars"]).map(|list| list.items()).unwrap_or_default() {
        let name = item.get("name").unwrap_or(item).text()?;
        env.extend(entry.variables.get(name).map(|value| (name.to_owned(), value)));
    }
    for item in entry.get(&["envFile", "env_file"]).map(|list| list.items()).unwrap_or_default() {
        let file = workspace_of(entry.folder).join(entry.path(&item)?);
        let Some(text) = entry.variables.read_file(file, "its `envFile`") else { continue };
        for (name, value) in env_file::parse(&text).map_err(|fault| item.fault(fault))? {
            entry.variables.secrets.add_setting(&name, &value);
            env.push((name, value));
        }
    }
    for table in [command.get("env"), entry.get(&["environment"]), entry.get(&["env"])] {
        env.extend(entry.settings(table)?);
    }
    Ok(env)
}

/// An editor keeps its file in a folder of its own, within the project that paths start from.
fn workspace_of(folder: &Path) -> PathBuf {
    let is_editors = [".vscode", ".cursor"].iter().any(|name| folder.ends_with(name));
    folder.parent().filter(|_| is_editors).unwrap_or(folder).to_owned()
}
