//! Reading each API's reply: its text, why it ended, and the tokens that it took.

use serde::Serialize;
use serde_json::{Value, json};

use super::Api;
use crate::engines::model_calls::estimate_tokens;

/// How the two APIs, and the servers that speak them, say that a reply is whole.
const WHOLE: [&str; 9] =
    ["", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed"];
/// How they say that it ran out of room.
const TRUNCATED: [&str; 5] =
    ["length", "max_tokens", "model_length", "model_context_window_exceeded", "pause_turn"];

/// The result of `model.complete`.
#[derive(Serialize)]
pub(super) struct Completion {
    pub text: String,
    /// Whether the reply ran out of room.
    pub truncated: bool,
    pub metrics: Tokens,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Tokens {
    pub tokens: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

pub(super) struct Reply {
    pub text: String,
    pub ending: Ending,
    /// The bytes of thinking that came with the text.
    thinking_bytes: usize,
}

pub(super) enum Ending {
    Whole,
    Truncated,
    /// It was refused, filtered or broken off. Both texts are the server's.
    Stopped {
        reason: String,
        explanation: String,
    },
}

impl Reply {
    /// Reads a body, unless it is no completion.
    pub fn read(api: Api, body: &Value) -> Option<Self> {
        let choice = &body["choices"][0];
        let (message, reason) = match api {
            Api::OpenAi => (&choice["message"], &choice["finish_reason"]),
            Api::Anthropic => (body, &body["stop_reason"]),
        };
        let (content, reason) = (&message["content"], reason.as_str().unwrap_or_default());
        let text = content.as_str().map_or_else(|| blocks(content, "text"), String::from);
        let refusal = blocks(content, "refusal") + message["refusal"].as_str().unwrap_or_default();
        let error = [&choice["error"], &body["error"]].into_iter().find_map(error_message);
        let is = |known: &[&str]| known.iter().any(|it| it.eq_ignore_ascii_case(reason));
        let stopped =
            |reason: &str, explanation| Ending::Stopped { reason: reason.into(), explanation };
        let has_message = match api {
            Api::OpenAi => message.is_object(),
            Api::Anthropic => content.is_string() || content.is_array(),
        };
        let ending = match error {
            _ if !has_message && reason.is_empty() => return None,
            Some(error) => stopped("error", error.into()),
            None if !refusal.is_empty() => stopped("refusal", refusal),
            None if is(&TRUNCATED) => Ending::Truncated,
            None if is(&WHOLE) => has_message.then_some(Ending::Whole)?,
            None => {
                let explanation = body["stop_details"]["explanation"].as_str();
                stopped(reason, explanation.unwrap_or_default().into())
            }
        };
        let reasoning = ["reasoning_content", "reasoning"].map(|key| message[key].as_str());
        let reasoning = reasoning.into_iter().flatten().map(str::len).max().unwrap_or_default();
        Some(Self { text, ending, thinking_bytes: reasoning + blocks(content, "thinking").len() })
    }

    pub fn estimated_tokens(&self) -> u64 {
        estimate_tokens(self.text.len() + self.thinking_bytes)
    }
}

impl Completion {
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

impl Tokens {
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { tokens: input_tokens.saturating_add(output_tokens), input_tokens, output_tokens }
    }

    /// What a body's `usage` says, with `estimate` for each part that it leaves out or gives as 0.
    pub fn read(body: &Value, estimate: Self) -> Self {
        let count = |path: &str| {
            let count = body["usage"].pointer(path).unwrap_or(&Value::Null);
            let count = count.as_f64().or_else(|| count.as_str()?.parse().ok());
            count.map_or(0, |count| count.ceil() as u64)
        };
        // Anthropic's cache is counted beside the input. OpenAI's details are parts of their
        // totals, and one that is larger than its total shows that this server left it out.
        let with_detail = |total: u64, detail: u64| {
            if detail > total { total.saturating_add(detail) } else { total }
        };
        let parts = ["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"];
        let cached = count("/prompt_tokens_details/cached_tokens");
        let input = parts.map(count).into_iter().fold(0, u64::saturating_add);
        let input = input.max(with_detail(count("/prompt_tokens"), cached));
        let reasoning =
            count("/completion_tokens_details/reasoning_tokens").max(count("/reasoning_tokens"));
        let output =
            with_detail(count("/completion_tokens").max(count("/output_tokens")), reasoning);

        let total = count("/total_tokens");
        let or = |count, estimate| if count > 0 { count } else { estimate };
        if total == 0 {
            return Self::new(or(input, estimate.input_tokens), or(output, estimate.output_tokens));
        }
        // What the total has beyond its parts is reasoning that the server did not list.
        let input = or(input, estimate.input_tokens.min(total.saturating_sub(output)));
        Self::new(input, output.max(total.saturating_sub(input)))
    }

    pub fn add(&mut self, more: Self) {
        *self = Self::new(
            self.input_tokens.saturating_add(more.input_tokens),
            self.output_tokens.saturating_add(more.output_tokens),
        );
    }
}

/// The text of a list's blocks of one type, each of which holds it under that type's name.
fn blocks(content: &Value, kind: &str) -> String {
    let blocks = content.as_array().into_iter().flatten().filter(|block| block["type"] == kind);
    blocks.filter_map(|block| block[kind].as_str()).collect()
}

fn error_message(error: &Value) -> Option<&str> {
    match error {
        Value::String(message) if !message.is_empty() => Some(message),
        Value::Object(fields) if !fields.is_empty() => {
            Some(error["message"].as_str().unwrap_or_default())
        }
        _ => None,
    }
}
