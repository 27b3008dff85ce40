//! Which values of a configuration are credentials.

mod declared;
#[cfg(feature = "mcp")]
mod learned;
mod redactor;

use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
#[cfg(any(feature = "mcp", feature = "model"))]
use reqwest::Url;
use serde_json::Value;

pub(crate) use self::redactor::Redactor;
#[cfg(feature = "mcp")]
use crate::base::remedy::Remedy;

/// A name holding one of these announces a credential.
const SECRET_WORDS: [&str; 8] =
    ["AUTH", "COOKIE", "CREDENTIAL", "KEY", "PASS", "SECRET", "SIGNATURE", "TOKEN"];

/// A name ending in one of these words is an ordinary setting, whose value belongs in results.
const SETTING_WORDS: [&str; 21] = [
    "ACCEPT", "AGENT", "DIR", "EMAIL", "ENV", "FILE", "HOME", "HOST", "LANG", "LEVEL", "LOGNAME",
    "MODE", "NAME", "PATH", "REGION", "TIMEZONE", "TYPE", "TZ", "USER", "USERNAME", "VERSION",
];

/// A number whose name ends in one of these words is an amount, whatever else the name holds.
const AMOUNT_WORDS: [&str; 24] = [
    "BITS",
    "BUDGET",
    "BYTES",
    "COUNT",
    "DAYS",
    "EXPIRATION",
    "EXPIRY",
    "HOURS",
    "INTERVAL",
    "LENGTH",
    "LIFETIME",
    "LIMIT",
    "MAX",
    "MIN",
    "MINUTES",
    "MS",
    "PORT",
    "RETRIES",
    "SECONDS",
    "SECS",
    "SIZE",
    "TIMEOUT",
    "TTL",
    "WINDOW",
];
/// A longer number may be a credential under any name.
const MAX_AMOUNT_DIGITS: usize = 10;

/// Shorter values (`1`, `true`, `info`) turn up in results by chance.
const MIN_ANNOUNCED: usize = 4;
const MIN_UNANNOUNCED: usize = 8;
/// Shorter parts of a URL's path are words such as `mcp`, not tokens.
const MIN_PATH_TOKEN: usize = 16;
/// Shorter values may be ordinary words.
const MIN_DISTINCTIVE: usize = 16;

pub(super) const URL_RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone)]
struct Secret {
    text: String,
    /// The variable, header or flag that it came from.
    name: String,
    /// Whether no name of a tool or an argument would hold it by chance, as one might `postgres`.
    is_distinctive: bool,
}

#[derive(Default)]
pub(crate) struct Secrets(Vec<Secret>, Mutex<Learned>);

/// The credentials that have come since the configuration was read.
#[derive(Default)]
struct Learned {
    /// Each with its server and its name, oldest first.
    values: Vec<[String; 3]>,
    /// Those and the configured ones, in every spelling.
    all: Option<Arc<[Secret]>>,
}

impl Secrets {
    /// Takes note of a variable, header or query parameter. When in doubt, it is a secret.
    #[cfg(any(feature = "mcp", feature = "model"))]
    pub(crate) fn add_setting(&mut self, name: &str, value: &str) {
        let value = value.trim();
        let is_url = self.add_url(name, value);
        if is_local_path(value) || is_amount(name, value) || matches!(value, "true" | "false") {
            return;
        }
        if announces_secret(name) {
            self.add(name, value, MIN_ANNOUNCED);
            self.add_credentials_of_scheme(name, value, MIN_ANNOUNCED);
        } else if !is_url && !names_setting(name) {
            self.add(name, value, MIN_UNANNOUNCED);
            self.add_credentials_of_scheme(name, value, MIN_UNANNOUNCED);
        }
    }

    /// The same, but only if its name says that it is a credential.
    #[cfg(feature = "model")]
    pub(crate) fn add_if_announced(&mut self, name: &str, value: &str) {
        if announces_secret(name) {
            self.add_setting(name, value);
        }
    }

    /// Takes note of `--token X`, `--token=X`, `TOKEN=X`, `Authorization: X` and URLs.
    #[cfg(feature = "mcp")]
    pub(crate) fn add_arguments(&mut self, args: &[String]) {
        let mut flag = "";
        for arg in args {
            self.add_url("args", arg);
            if announces_secret(flag) && !arg.starts_with('-') {
                self.add_setting(flag, arg);
            }
            flag = match arg.split_once(['=', ':']) {
                Some((name, value)) if announces_secret(name) => {
                    self.add_setting(name, value);
                    ""
                }
                Some((name, value)) => {
                    self.add_url(name, value);
                    ""
                }
                None if arg.starts_with('-') => arg,
                None => "",
            };
        }
    }

    /// Takes note of a URL's password, query and tokens in its path. False if it is no URL.
    #[cfg(any(feature = "mcp", feature = "model"))]
    pub(crate) fn add_url(&mut self, name: &str, text: &str) -> bool {
        let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return false };
        let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        match url.password() {
            Some(password) => {
                self.add(name, password, MIN_ANNOUNCED);
                self.add(name, &decode(password), MIN_ANNOUNCED);
                // As the Authorization header carries it.
                let pair = format!("{}:{}", decode(url.username()), decode(password));
                self.add(name, &STANDARD_NO_PAD.encode(pair), MIN_ANNOUNCED);
            }
            None => {
                let user = decode(url.username());
                self.add(name, &user, MIN_UNANNOUNCED);
                if user.len() >= MIN_UNANNOUNCED {
                    self.add(name, &STANDARD_NO_PAD.encode(format!("{user}:")), MIN_ANNOUNCED);
                }
            }
        }
        for segment in url.path().split('/') {
            self.add(name, segment, MIN_PATH_TOKEN);
        }
        for (key, value) in url.query().unwrap_or_default().split('&').map(split_parameter) {
            self.add_setting(key, value);
            self.add_setting(key, &decode(value));
        }
        true
    }

    /// A server that is sent `Bearer X` is likely to repeat `X` alone.
    fn add_credentials_of_scheme(&mut self, name: &str, value: &str, min_length: usize) {
        let header = name.to_ascii_lowercase();
        let is_authorization = header.ends_with("authorization");
        // The same goes for one of several cookies, and for the `X` of `Token token="X"`.
        if is_authorization || header.ends_with("cookie") {
            for (_, part) in value.split([';', ',']).filter_map(|pair| pair.split_once('=')) {
                self.add(name, part.trim_matches([' ', '"']), MIN_DISTINCTIVE);
            }
        }
        let Some((scheme, credentials)) = value.split_once(' ') else { return };
        let is_usual = ["bearer", "basic", "token"].contains(&scheme.to_ascii_lowercase().as_str());
        if !is_usual && !is_authorization {
            return;
        }
        self.add(name, credentials.trim(), min_length);
        if let Ok(pair) = STANDARD.decode(credentials.trim())
            && let Some((user, password)) = String::from_utf8_lossy(&pair).split_once(':')
        {
            // Some APIs take their key as the user, with no password.
            self.add(name, if password.is_empty() { user } else { password }, min_length);
        }
    }

    /// Adds a secret in each of the spellings that servers echo by accident.
    fn add(&mut self, name: &str, secret: &str, min_length: usize) {
        if secret.len() < min_length {
            return;
        }
        let (is_long, has_digit) =
            (secret.len() >= MIN_DISTINCTIVE, secret.contains(|c: char| c.is_ascii_digit()));
        let is_distinctive =
            if min_length == MIN_ANNOUNCED { is_long || has_digit } else { is_long && has_digit };
        let quoted = Value::from(secret).to_string();
        let spellings = [
            secret.to_owned(),
            quoted[1..quoted.len() - 1].to_owned(),
            // As PHP writes JSON.
            quoted[1..quoted.len() - 1].replace('/', "\\/"),
            utf8_percent_encode(secret, URL_RESERVED).to_string(),
            STANDARD_NO_PAD.encode(secret),
        ];
        for text in spellings {
            if self.0.iter().all(|known| known.text != text) {
                self.0.push(Secret {
                    text,
                    name: name.trim_start_matches('-').to_owned(),
                    is_distinctive,
                });
            }
        }
    }

    /// Forgets what came from the names that an entry declares public.
    #[cfg(feature = "mcp")]
    pub(crate) fn exempt(&mut self, names: &[String]) {
        self.0.retain(|secret| !names.iter().any(|name| name.eq_ignore_ascii_case(&secret.name)));
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// These and a copy of `other`.
    pub(super) fn and(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0[..]].concat(), Mutex::default())
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn longest(&self) -> usize {
        self.0.iter().map(|secret| secret.text.len()).max().unwrap_or(0)
    }

    pub(crate) fn redactor(&self) -> Redactor<'_> {
        Redactor::new(&self.0, crate::base::sync::lock(&self.1).all.clone())
    }

    /// What to do about the redaction of the value of this name.
    #[cfg(feature = "mcp")]
    pub(super) fn remedy(&self, name: &str) -> String {
        if self.has_learned(name) {
            return "it came from OAuth, and is always redacted; have the server leave it out"
                .into();
        }
        let change = format!("add \"public\": [\"{name}\"] to the entry of the server that has it");
        format!("if that is no credential, {}", Remedy::Configure(&change))
    }
}

fn split_parameter(parameter: &str) -> (&str, &str) {
    parameter.split_once('=').unwrap_or(("url", parameter))
}

fn announces_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase().replace("AUTHORIZ", "AUTH").replace("AUTHOR", "");
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn names_setting(name: &str) -> bool {
    let last_word = name.rsplit(['_', '-']).next().unwrap_or(name);
    SETTING_WORDS.iter().any(|word| word.eq_ignore_ascii_case(last_word))
}

/// Whether it is a setting such as `MAX_TOKENS=4096` or `--token-ttl 3600`.
fn is_amount(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let last_word = name.rsplit(['_', '-']).next().unwrap_or(&name);
    // `API_TOKENS` may hold a credential, but `MAX_TOKENS_PER_CALL` and `maxKeys` count things.
    let counts = ["TOKENS", "KEYS"].iter().any(|things| name.contains(things))
        && ["MAX", "MIN", "NUM", "PER", "CHUNK", "CONTEXT", "INPUT", "OUTPUT"].iter().any(|word| {
            name.split(['_', '-']).any(|part| {
                part.strip_prefix(word).is_some_and(|rest| matches!(rest, "" | "TOKENS" | "KEYS"))
            })
        });
    let is_number =
        value.len() <= MAX_AMOUNT_DIGITS && value.bytes().all(|byte| byte.is_ascii_digit());
    is_number && (counts || AMOUNT_WORDS.contains(&last_word))
}

/// Whether `value` names a file or folder that exists, or could be created.
fn is_local_path(value: &str) -> bool {
    let path = Path::new(value);
    let in_real_folder = |folder: &Path| folder != Path::new("/") && folder.is_dir();
    (path.is_absolute() || value.starts_with("./") || value.starts_with("../"))
        && (path.exists() || path.parent().is_some_and(in_real_folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(secrets: &Secrets, text: &str) -> String {
        let mut text = text.to_owned();
        secrets.redactor().text(&mut text);
        text
    }

    #[test]
    fn credentials_are_redacted_and_ordinary_settings_are_not() {
        let folder = std::env::temp_dir().display().to_string();
        for (name, value, said, expected) in [
            ("API_KEY", "abcd", "key abcd.", "key [redacted:API_KEY]."),
            ("ANYTHING", "swordfish", "swordfish", "[redacted:ANYTHING]"),
            ("Authorization", "Bearer t0k3n", "bad t0k3n", "bad [redacted:Authorization]"),
            ("Authorization", "Basic bWU6aHVudGVyMg==", "hunter2", "[redacted:Authorization]"),
            ("Authorization", "Basic c2tfMTIzNDU2Nzg6", "sk_12345678", "[redacted:Authorization]"),
            ("API", "https://sk_12345678@h.test", "c2tfMTIzNDU2Nzg6", "[redacted:API]"),
            ("PASS", "a\"b c/d", r#"a\"b c/d a%22b%20c%2Fd"#, "[redacted:PASS] [redacted:PASS]"),
            ("DB", "postgres://me:p%40ss@db/app", "p@ss at db/app", "[redacted:DB] at db/app"),
            ("HOOK", "https://h.test/T0123456789abcdefg", "T0123456789abcdefg", "[redacted:HOOK]"),
            ("API", "https://h.test/v1?key=s3cr3t", "h.test s3cr3t", "h.test [redacted:key]"),
            ("MAX_TOKENS", "4096", "140962", "140962"),
            ("--maxTokens", "4096", "4096", "4096"),
            ("TOKEN_TTL", "3600", "3600", "3600"),
            ("MAX_PASSWORD", "4096", "pin 4096", "pin [redacted:MAX_PASSWORD]"),
            ("API_TOKENS", "40961234", "40961234", "[redacted:API_TOKENS]"),
            ("MAX_TOKENS", "sk-4096", "sk-4096", "[redacted:MAX_TOKENS]"),
            ("DEBUG", "1", "1 of 10", "1 of 10"),
            ("USE_AUTH", "true", "true", "true"),
            ("NODE_ENV", "production", "production", "production"),
            ("GIT_AUTHOR_NAME", "Ada Lovelace", "Ada Lovelace", "Ada Lovelace"),
            ("KEY_STORE", &folder, &folder, &folder),
        ] {
            let mut secrets = Secrets::default();
            secrets.add_setting(name, value);
            assert_eq!(redacted(&secrets, said), expected, "{name}={value}");
        }
    }

    #[test]
    #[cfg(feature = "mcp")]
    fn credentials_among_arguments_are_redacted() {
        let args =
            ["--token", "aaaa", "--api-key=bbbb", "Authorization: Bearer cccc", "plain-word"];
        let mut secrets = Secrets::default();
        secrets.add_arguments(&args.map(String::from));
        assert_eq!(
            redacted(&secrets, "aaaa bbbb cccc plain-word"),
            "[redacted:token] [redacted:api-key] [redacted:Authorization] plain-word"
        );
    }

    #[test]
    fn overlapping_secrets_leave_no_remainder() {
        let mut secrets = Secrets::default();
        secrets.add_setting("KEY_A", "abcdef");
        secrets.add_setting("KEY_B", "defghi");
        assert_eq!(redacted(&secrets, "<abcdefghi>"), "<[redacted:KEY_A]>");
    }
}
