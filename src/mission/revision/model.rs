//! Which model a mission asks. Its file may be a stranger's, and must not choose where a key goes.

use super::MODEL_TOOL;
use crate::document::Fault;
use crate::mission::spec::Reviser;
use crate::{Error, Result, Tools};

impl Reviser {
    /// `tools`, with the model that the table describes unless they have one of their own. If that
    /// model is used, this also gives the address that its prompts go to.
    pub fn added_to(&self, tools: Tools, trusted: bool) -> Result<(Tools, Option<String>)> {
        if tools.has_own(MODEL_TOOL) {
            return Ok((tools, None));
        }
        if self.settings.is_empty() {
            return Err(Error::invalid("[model] names no model, and the host has none")
                .with_help("give it `api` and `name`"));
        }
        self.connect(trusted).map(|(model, address)| (tools.with(model), Some(address)))
    }
}

#[cfg(feature = "model")]
impl Reviser {
    /// Refuses settings that make no sense.
    pub fn check(&self) -> Result<(), Fault> {
        if self.settings.is_empty() { Ok(()) } else { self.settings().map(drop) }
    }

    fn settings(&self) -> Result<crate::model::ModelSettings, Fault> {
        // Under its own key, so that a fault finds its line in the mission file.
        let mission = serde_json::json!({ "model": self.settings });
        let table = crate::mission::spec::need(&crate::document::Node::new(&mission), "model")?;
        crate::model::ModelSettings::read(&table)
    }

    fn connect(&self, trusted: bool) -> Result<(crate::Tool, String)> {
        let settings = self.settings()?;
        if !is_harmless(&settings) && !trusted {
            let sent = settings.key_variable().map_or("", |_| " and the key that `key_env` names");
            let to = settings
                .url
                .as_deref()
                .map_or("its provider".into(), |url| crate::text::clip(url, 200));
            let message = format!("[model] would send what the tools answer{sent} to {to}");
            let help =
                "a mission file cannot choose that alone: if you mean it, pass --trust-model";
            return Err(Error::invalid(message).with_help(help));
        }
        // The rest of a URL may hold a secret.
        let address = settings.endpoint().map(|url| url.origin().ascii_serialization());
        Ok((crate::model::Model::new(settings)?.tool(), address.unwrap_or_default()))
    }
}

/// Whether they name this machine and no key, or the provider and its own key.
#[cfg(feature = "model")]
fn is_harmless(settings: &crate::model::ModelSettings) -> bool {
    let usual = crate::model::ModelSettings::new(settings.api, "");
    match &settings.url {
        Some(url) => settings.key_variable().is_none() && is_loopback(url),
        None => settings.key_variable() == usual.key_variable(),
    }
}

#[cfg(feature = "model")]
fn is_loopback(url: &str) -> bool {
    let url = reqwest::Url::parse(url).ok();
    url.as_ref().and_then(|url| url.host_str()).is_some_and(|host| {
        let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        host == "localhost" || address.is_ok_and(|address| address.is_loopback())
    })
}

#[cfg(not(feature = "model"))]
impl Reviser {
    pub fn check(&self) -> Result<(), Fault> {
        Ok(())
    }

    fn connect(&self, _trusted: bool) -> Result<(crate::Tool, String)> {
        Err(Error::invalid("this build has no model client")
            .with_help("turn on the feature `model`, or give the mission a `model.complete` tool"))
    }
}

#[cfg(all(test, feature = "model"))]
mod tests {
    use crate::model::{Api, ModelSettings};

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
            assert_eq!(super::is_harmless(&settings), harmless, "{url:?} {key_env:?}");
        }
    }
}
