//! A server that is a program on this machine, and the files that starting it would execute.

use std::ffi::OsString;
use std::path::PathBuf;

/// What a server inherits from the host's environment: who and where it is,
const BASE_VARIABLES: [&str; 10] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
/// its way to the network,
const PROXY_VARIABLES: [&str; 9] = [
    "ALL_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NODE_USE_ENV_PROXY",
    "NO_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];
/// and whom to trust there.
const CERTIFICATE_VARIABLES: [&str; 11] = [
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_SYSTEM_CA",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "UV_NATIVE_TLS",
];

pub(super) struct Program {
    pub(super) command: PathBuf,
    pub(super) args: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    pub(super) cwd: Option<PathBuf>,
}

impl Program {
    /// The host's variables that it gets besides its own.
    pub(super) fn inherited(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        // The host's `https_proxy` would win over the entry's `HTTPS_PROXY`.
        let is_own = |name: &str| self.env.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
        let proxies = PROXY_VARIABLES.into_iter().filter(move |name| !is_own(name));
        let names = BASE_VARIABLES.into_iter().chain(proxies).chain(CERTIFICATE_VARIABLES);
        names.filter_map(|name| Some((name, std::env::var_os(name)?)))
    }

    /// Its command, and the scripts among its arguments. What those load in turn is not known.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        const SCRIPTS: [&str; 11] =
            ["cjs", "jar", "js", "mjs", "php", "pl", "py", "pyz", "rb", "sh", "ts"];
        // Of two, the server is started with the later.
        let own_path =
            self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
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
