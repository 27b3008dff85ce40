//! A server that is a program on this machine, and the files that starting it would execute.

use std::path::PathBuf;

pub(super) struct Program {
    pub(super) command: PathBuf,
    pub(super) args: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    pub(super) cwd: Option<PathBuf>,
}

impl Program {
    /// Its command, and the scripts among its arguments. What those load in turn is not known.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        const SCRIPTS: [&str; 11] =
            ["cjs", "jar", "js", "mjs", "php", "pl", "py", "pyz", "rb", "sh", "ts"];
        let own_path =
            self.env.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.into());
        let path = own_path.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        // Every folder counts, since a command planted in an earlier one would be found first.
        let commands: Vec<PathBuf> = match self.command.components().count() {
            1 => std::env::split_paths(&path).map(|folder| folder.join(&self.command)).collect(),
            _ => vec![self.command.clone()],
        };
        // An argument may be a whole command line, as with `sh -c`.
        let words = self.args.iter().flat_map(|arg| arg.split_whitespace().chain([arg.as_str()]));
        let is_script =
            |file: &PathBuf| file.extension().is_some_and(|own| SCRIPTS.iter().any(|e| own == *e));
        let folder = self.cwd.clone().unwrap_or_default();
        let scripts =
            words.map(|word| folder.join(word)).filter(|file| is_script(file) && file.is_file());
        commands.into_iter().map(|command| folder.join(command)).chain(scripts).collect()
    }
}
