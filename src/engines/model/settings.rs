//! The `[model]` table: which model, where it is, and which variable holds its key.

use std::time::Duration;

use reqwest::Url;

use super::extras::{Extras, is_variable};
use crate::base::document::{Node, SettingError};
use crate::base::units::{parse_count, parse_duration};
use crate::{Error, Result};

const KEYS: [&str; 10] = [
    "api",
    "name",
    "url",
    "key_env",
    "max_tokens",
    "temperature",
    "timeout",
    "retries",
    "headers",
    "body",
];
const MAX_RETRIES: u64 = 10;

/// The protocol that a model's server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    /// Chat completions, which most local servers and gateways speak too.
    OpenAi,
    /// Messages.
    Anthropic,
}

/// A `[model]` table. It names the variable that holds the key, and never holds the key.
#[derive(Clone, Debug)]
pub(crate) struct ModelSettings {
    /// The protocol.
    pub api: Api,
    /// The model, as its server names it.
    pub name: String,
    /// The server's base URL, if it is neither the provider's own nor that of the environment.
    pub url: Option<String>,
    /// The variable that holds the key. Without it, the provider's usual variable is read only if
    /// there is no `url`: another server is sent no key.
    pub key_env: Option<String>,
    /// The longest reply. A call can only ask for less.
    pub max_tokens: u64,
    /// The sampling temperature, if it is not the server's default.
    pub temperature: Option<f64>,
    /// How long one call may take, with its retries.
    pub timeout: Duration,
    /// How often to try again when the server is busy or cannot be reached.
    pub retries: u64,
    /// More headers, and more fields for the body.
    pub extras: Extras,
}

impl ModelSettings {
    /// The model `name` at its provider: 4,096 tokens a reply, 5 minutes a call, and 3 retries.
    pub fn new(api: Api, name: impl Into<String>) -> Self {
        Self {
            api,
            name: name.into(),
            url: None,
            key_env: None,
            max_tokens: 4096,
            temperature: None,
            timeout: Duration::from_secs(300),
            retries: 3,
            extras: Extras::default(),
        }
    }

    /// Reads the table from a document, whose faults can then be placed on their lines.
    pub(crate) fn read(table: &Node<'_>) -> Result<Self, SettingError> {
        if let Some(key) = table.get("key").or_else(|| table.get("api_key")) {
            let help = "put it in an environment variable, and name that in `key_env`";
            return Err(key.fault("a key does not belong in a file").with_help(help));
        }
        table.only(&KEYS)?;
        let required = |key, example| {
            let missing = || table.fault(format!("it needs `{key}`, as in {key} = \"{example}\""));
            table.get(key).ok_or_else(missing)
        };
        let text = |key| table.get(key).map(|node| node.text().map(String::from)).transpose();
        let count = |key, usual| table.get(key).map_or(Ok(usual), |node| node.amount(parse_count));
        let number = |text: &str| text.parse().map_err(|_| "it must be a number".to_owned());

        let apis = [Api::OpenAi, Api::Anthropic].map(|api| (api.name(), api));
        let api = required("api", "openai")?.one_of(apis)?;
        let usual = Self::new(api, required("name", "the-model")?.text()?);
        let timeout = table.get("timeout").map(|node| node.amount(parse_duration)).transpose()?;
        let settings = Self {
            url: text("url")?,
            key_env: text("key_env")?,
            max_tokens: count("max_tokens", usual.max_tokens)?,
            temperature: table.get("temperature").map(|node| node.amount(number)).transpose()?,
            timeout: timeout.unwrap_or(usual.timeout),
            retries: count("retries", usual.retries)?,
            extras: Extras::read(table)?,
            ..usual
        };
        match settings.endpoint() {
            Ok(_) => Ok(settings),
            Err((key, cause)) => Err(table.get(key).as_ref().unwrap_or(table).fault(cause)),
        }
    }

    /// Where requests go, or the first key at fault. No cause quotes a value: it may be a secret.
    pub(crate) fn endpoint(&self) -> Result<Url, (&'static str, String)> {
        let checks = [
            ("name", !self.name.trim().is_empty(), "it cannot be empty"),
            (
                "key_env",
                self.key_env.as_deref().is_none_or(is_variable),
                "it must be the name of a variable, such as MY_KEY, with no `$` and not the key",
            ),
            ("max_tokens", self.max_tokens > 0, "it must be at least 1"),
            (
                "temperature",
                self.temperature.is_none_or(|heat| (0.0..=2.0).contains(&heat)),
                "it must be from 0 to 2",
            ),
            ("timeout", !self.timeout.is_zero(), "it must be more than 0"),
            ("retries", self.retries <= MAX_RETRIES, "it must be at most 10"),
        ];
        if let Some((key, _, cause)) = checks.into_iter().find(|&(_, holds, _)| !holds) {
            return Err((key, cause.into()));
        }
        if self.url.is_some() {
            return self.api.endpoint(self.url.as_deref()).map_err(|cause| ("url", cause.into()));
        }
        // As the providers' own libraries have it.
        let variable = match self.api {
            Api::OpenAi => "OPENAI_BASE_URL",
            Api::Anthropic => "ANTHROPIC_BASE_URL",
        };
        let base = std::env::var(variable).unwrap_or_default();
        let endpoint = self.api.endpoint(Some(base.trim()).filter(|base| !base.is_empty()));
        endpoint.map_err(|cause| ("url", format!("{variable} gives its address, but {cause}")))
    }

    /// Whether they name this machine and no key, or the provider and its own key. With extra
    /// fields, a provider could be told to pass the prompt on to any address.
    pub(crate) fn is_harmless(&self) -> bool {
        match &self.url {
            Some(url) => {
                self.key_variable().is_none()
                    && !self.extras.reads_variables()
                    && Url::parse(url).is_ok_and(|url| crate::hooks::is_loopback(&url))
            }
            None => {
                self.extras.is_empty()
                    && self.key_variable() == Self::new(self.api, "").key_variable()
            }
        }
    }

    /// The variable whose value is sent as the key, if any is.
    pub(crate) fn key_variable(&self) -> Option<&str> {
        let usual = match self.api {
            Api::OpenAi => "OPENAI_API_KEY",
            Api::Anthropic => "ANTHROPIC_API_KEY",
        };
        self.key_env.as_deref().or(self.url.is_none().then_some(usual))
    }

    pub(super) fn key(&self) -> Result<Option<String>> {
        let Some(variable) = self.key_variable() else { return Ok(None) };
        // Some keys look like names, and one that was pasted into `key_env` must not be repeated.
        let is_usual_name = variable.len() <= 40 && !variable.contains(char::is_lowercase);
        let shown = if is_usual_name { variable } else { "the variable that `key_env` names" };
        match std::env::var(variable).unwrap_or_default().trim() {
            "" => Err(Error::invalid(format!("the model needs a key, and {shown} is not set"))
                .with_help("export it; a server that needs no key has a `url` and no `key_env`")),
            key if key.chars().all(|c| c.is_ascii_graphic()) => Ok(Some(key.into())),
            _ => Err(Error::invalid(format!("{shown} holds a space or a character not in ASCII"))
                .with_help("set it to the key alone")),
        }
    }
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    /// The URL to post to, from a bare host, a base URL, or that URL itself.
    fn endpoint(self, base: Option<&str>) -> Result<Url, &'static str> {
        let (provider, route) = match self {
            Self::OpenAi => ("https://api.openai.com", "/chat/completions"),
            Self::Anthropic => ("https://api.anthropic.com", "/messages"),
        };
        let parsed = Url::parse(base.unwrap_or(provider)).ok();
        let mut url = parsed
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("it must be an http or https URL, such as http://127.0.0.1:8080/v1")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("it cannot hold a user or a password; name a variable in `key_env`");
        }
        let path = match url.path().trim_end_matches('/') {
            whole if whole.ends_with(route) => whole.to_owned(),
            // OpenAI's base URLs hold the version, under any name. Anthropic's leave it out.
            base if base.ends_with("/v1") || (self == Self::OpenAi && !base.is_empty()) => {
                format!("{base}{route}")
            }
            base => format!("{base}/v1{route}"),
        };
        url.set_path(&path);
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_completed_as_each_api_has_it() {
        for (api, base, expected) in [
            (Api::OpenAi, None, "https://api.openai.com/v1/chat/completions"),
            (Api::OpenAi, Some("http://h.test"), "http://h.test/v1/chat/completions"),
            (Api::OpenAi, Some("http://h.test/v4/?v=1"), "http://h.test/v4/chat/completions?v=1"),
            (Api::OpenAi, Some("http://h.test/chat/completions"), "http://h.test/chat/completions"),
            (Api::Anthropic, None, "https://api.anthropic.com/v1/messages"),
            (Api::Anthropic, Some("http://h.test/v1/"), "http://h.test/v1/messages"),
            (Api::Anthropic, Some("http://h.test/proxy"), "http://h.test/proxy/v1/messages"),
        ] {
            assert_eq!(api.endpoint(base).unwrap().as_str(), expected);
        }
    }

    #[test]
    fn the_usual_key_goes_only_to_its_provider() {
        let mut settings = ModelSettings::new(Api::Anthropic, "m");
        assert_eq!(settings.key_variable(), Some("ANTHROPIC_API_KEY"));
        settings.url = Some("https://h.test".into());
        assert_eq!(settings.key_variable(), None);
    }

    #[test]
    fn a_file_alone_chooses_no_other_host_and_no_other_key() {
        for (url, key_env, harmless) in [
            (None, None, true),
            (None, Some("OPENAI_API_KEY"), true),
            (None, Some("ANTHROPIC_API_KEY"), false),
            (Some("http://localhost:8080/v1"), None, true),
            (Some("http://[::1]:8080"), None, true),
            (Some("http://127.0.0.1:8080"), Some("OPENAI_API_KEY"), false),
            (Some("https://models.test"), None, false),
            (Some("http://127.0.0.1.models.test"), None, false),
            (Some("http://models.test#@localhost"), None, false),
        ] {
            let mut settings = ModelSettings::new(Api::OpenAi, "m");
            (settings.url, settings.key_env) = (url.map(Into::into), key_env.map(Into::into));
            assert_eq!(settings.is_harmless(), harmless, "{url:?} {key_env:?}");
        }
    }
}
