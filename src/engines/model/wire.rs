//! What is sent to each API, and how its reply is read.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Api, ModelSettings};

/// About what English text averages.
const BYTES_PER_TOKEN: usize = 4;

/// The arguments of `model.complete`.
#[derive(Deserialize)]
pub(super) struct Question {
    prompt: String,
    #[serde(default)]
    system: String,
    /// A float, since JSON Schema takes `100.0` for an integer.
    max_tokens: Option<f64>,
}

/// The result of `model.complete`.
#[derive(Serialize)]
pub(super) struct Completion {
    pub text: String,
    /// Whether the reply ran into `max_tokens`.
    truncated: bool,
    metrics: Tokens,
}

#[derive(Serialize)]
struct Tokens {
    tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
}

impl Question {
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

impl Completion {
    /// Reads a reply, unless it is no completion.
    pub fn read(api: Api, question: &Question, reply: &Value) -> Option<Self> {
        let count = |key: &str| reply["usage"][key].as_u64();
        let (text, truncated, input, output) = match api {
            Api::OpenAi => {
                let choice = &reply["choices"][0];
                let message = choice.get("message").filter(|message| message.is_object())?;
                let text = text_of(&message["content"]).or_else(|| text_of(&message["refusal"]));
                let truncated = choice["finish_reason"] == "length";
                let text = text.unwrap_or_default();
                (text, truncated, count("prompt_tokens"), count("completion_tokens"))
            }
            Api::Anthropic => {
                let parts =
                    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
                let input = parts.into_iter().filter_map(count).reduce(u64::saturating_add);
                let truncated = reply["stop_reason"] == "max_tokens";
                (text_of(&reply["content"])?, truncated, input, count("output_tokens"))
            }
        };
        // A server that does not count must not make its tokens free of every budget.
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let input_tokens = input.unwrap_or(estimate(question.prompt.len() + question.system.len()));
        let output_tokens = output.unwrap_or(estimate(text.len()));
        let tokens = input_tokens.saturating_add(output_tokens);
        Some(Self { text, truncated, metrics: Tokens { tokens, input_tokens, output_tokens } })
    }

    pub fn schema() -> Value {
        let count = json!({ "type": "integer" });
        json!({
            "type": "object",
            "properties": {
                "text": { "type": "string" },
                "truncated": { "type": "boolean" },
                "metrics": {
                    "type": "object",
                    "properties": { "tokens": count, "input_tokens": count, "output_tokens": count },
                },
            },
            "required": ["text", "truncated", "metrics"],
        })
    }
}

/// A string, or the text blocks of a list, without the model's thinking.
fn text_of(content: &Value) -> Option<String> {
    let Some(blocks) = content.as_array() else { return content.as_str().map(String::from) };
    let texts = blocks.iter().filter(|block| block["type"] == "text");
    Some(texts.filter_map(|block| block["text"].as_str()).collect())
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
