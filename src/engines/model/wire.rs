//! What is sent to each API, and what its server says is wrong.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Api, ModelSettings};
use crate::engines::model_calls::estimate_tokens;

/// The arguments of `model.complete`.
#[derive(Deserialize)]
pub(super) struct CompletionRequest {
    /// Once read, these have `system` first and `prompt` last.
    #[serde(default)]
    messages: Vec<Message>,
    /// A float, since JSON Schema takes `100.0` for an integer.
    max_tokens: Option<f64>,
}

#[derive(Deserialize, Serialize)]
struct Message {
    role: String,
    content: String,
}

impl CompletionRequest {
    pub fn read(mut args: Value) -> Result<Self, String> {
        let mut message = |key: &str, role: &str| match args.get_mut(key)?.take() {
            Value::String(content) if !content.is_empty() => {
                Some(Message { role: role.into(), content })
            }
            _ => None,
        };
        let (system, prompt) = (message("system", "system"), message("prompt", "user"));
        let mut request: Self = serde_json::from_value(args).map_err(|fault| fault.to_string())?;
        request.messages = system.into_iter().chain(request.messages).chain(prompt).collect();
        if !request.messages.iter().any(|message| message.role == "user") {
            return Err("`prompt` is required, or `messages` with one from the `user`".into());
        }
        Ok(request)
    }

    pub fn estimated_tokens(&self) -> u64 {
        estimate_tokens(self.messages.iter().map(|message| message.content.len()).sum())
    }

    /// The request's body, with the length of the reply under `length_key`.
    pub fn body(&self, settings: &ModelSettings, length_key: &str) -> Value {
        let asked = self.max_tokens.map_or(u64::MAX, |asked| asked as u64);
        let mut body = Value::Object(settings.extras.body.clone());
        body["model"] = json!(settings.name);
        body[length_key] = json!(asked.min(settings.max_tokens));
        // Anthropic's API has no such role, and takes that text beside the messages.
        let is_apart = |it: &&Message| settings.api == Api::Anthropic && it.role == "system";
        let (system, messages): (Vec<_>, Vec<_>) = self.messages.iter().partition(is_apart);
        body["messages"] = json!(messages);
        if !system.is_empty() {
            let texts: Vec<&str> = system.iter().map(|message| &*message.content).collect();
            body["system"] = json!(texts.join("\n\n"));
        }
        if let Some(temperature) = settings.temperature {
            body["temperature"] = json!(temperature);
        }
        body
    }
}

/// What a server says is wrong, wherever it put that.
pub(super) fn complaint(body: &[u8]) -> String {
    let Ok(json) = serde_json::from_slice::<Value>(body) else {
        return String::from_utf8_lossy(body).trim().into();
    };
    let places = ["/error/message", "/error", "/message", "/detail"];
    let said = places.into_iter().find_map(|place| json.pointer(place)?.as_str());
    said.map_or_else(|| json.to_string(), String::from)
}

/// Whether an error says that the account has no credit left, which no wait will mend.
pub(super) fn is_out_of_credit(body: &Value) -> bool {
    ["code", "type"].into_iter().any(|key| body["error"][key] == "insufficient_quota")
}
