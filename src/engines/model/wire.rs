//! What is sent to each API, and what its server says is wrong.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Api, ModelSettings};
use crate::engines::model_calls::estimate_tokens;

/// The arguments of `model.complete`.
#[derive(Deserialize)]
pub(super) struct CompletionRequest {
    prompt: String,
    #[serde(default)]
    system: String,
    /// A float, since JSON Schema takes `100.0` for an integer.
    max_tokens: Option<f64>,
}

impl CompletionRequest {
    pub fn estimated_tokens(&self) -> u64 {
        estimate_tokens(self.prompt.len() + self.system.len())
    }

    /// The request's body, with the length of the reply under `length_key`.
    pub fn body(&self, settings: &ModelSettings, length_key: &str) -> Value {
        let asked = self.max_tokens.map_or(u64::MAX, |asked| asked as u64);
        let user = json!({ "role": "user", "content": self.prompt });
        let mut body =
            json!({ "model": settings.name, length_key: asked.min(settings.max_tokens) });
        body["messages"] = match settings.api {
            _ if self.system.is_empty() => json!([user]),
            Api::OpenAi => json!([{ "role": "system", "content": self.system }, user]),
            Api::Anthropic => {
                body["system"] = json!(self.system);
                json!([user])
            }
        };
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
