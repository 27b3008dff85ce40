//! Which model a mission asks. Its file may be untrusted, and must not choose where a key goes.

use crate::base::document::SettingError;
use crate::base::remedy::Term;
use crate::engines::mission::spec::ModelTable;
use crate::engines::model_calls::MODEL_TOOL;
use crate::{Error, Result, Tools};

impl ModelTable {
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
impl ModelTable {
    /// Refuses settings that make no sense.
    pub fn check(&self) -> Result<(), SettingError> {
        if self.settings.is_empty() { Ok(()) } else { self.settings().map(drop) }
    }

    fn settings(&self) -> Result<crate::engines::model::ModelSettings, SettingError> {
        // Under its own key, so that a fault finds its line in the mission file.
        let mission = serde_json::json!({ "model": self.settings });
        let table = crate::engines::mission::spec::need(
            &crate::base::document::Node::new(&mission),
            "model",
        )?;
        crate::engines::model::ModelSettings::read(&table)
    }

    fn connect(&self, trusted: bool) -> Result<(crate::Tool, String)> {
        let settings = self.settings()?;
        if !settings.is_harmless() && !trusted {
            let sent = settings.key_variable().map_or("", |_| " and the key that `key_env` names");
            let to = settings
                .url
                .as_deref()
                .map_or("its provider".into(), |url| crate::base::text::clip(url, 200));
            let with =
                if settings.extras.is_empty() { "" } else { ", with its own `headers` or `body`" };
            let message = format!("[model] would send what the tools answer{sent} to {to}{with}");
            let help = format!(
                "a mission file cannot choose that alone: if you mean it, pass {}",
                Term::TrustModel
            );
            return Err(Error::invalid(message).with_help(help));
        }
        // The rest of a URL may hold a secret.
        let address = settings.endpoint().map(|url| url.origin().ascii_serialization());
        Ok((settings.connect()?, address.unwrap_or_default()))
    }
}

#[cfg(not(feature = "model"))]
impl ModelTable {
    pub fn check(&self) -> Result<(), SettingError> {
        Ok(())
    }

    fn connect(&self, _trusted: bool) -> Result<(crate::Tool, String)> {
        Err(Error::invalid("this build has no model client")
            .with_help("turn on the feature `model`, or give the mission a `model.complete` tool"))
    }
}
