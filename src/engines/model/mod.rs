//! A language model as a tool, over the OpenAI-compatible and Anthropic APIs.
//!
//! ```
//! use serde_json::json;
//! use strategy_runtime::{Policy, Tools, model};
//!
//! let settings = json!({ "api": "openai", "name": "local", "url": "http://127.0.0.1:8080/v1" });
//! let tools = Tools::new().with(model::tool(&settings)?);
//! let policy = Policy::new().allow("model.complete");
//! # Ok::<(), strategy_runtime::Error>(())
//! ```

mod client;
mod extras;
mod reply;
mod retry;
mod settings;
mod wire;

use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::{Value, json};

use self::client::Client;
use self::settings::Api;
pub(crate) use self::settings::ModelSettings;
use crate::base::document::Node;
use crate::engines::model_calls::MODEL_TOOL;
use crate::{Call, Effect, Result, Tool, ToolError};

/// `model.complete {prompt?, messages?, system?, max_tokens?, allow_truncated?}`, which gives
/// `{text, truncated, metrics}`. A reply that was refused or filtered is an error. The tool
/// counts as a read, and like any tool it needs the policy's leave.
///
/// `settings` has the keys of a policy file's `[model]` table. This checks them and reads the key
/// from the environment, and sends nothing.
pub fn tool(settings: &Value) -> Result<Tool> {
    ModelSettings::read(&Node::new(settings))?.connect()
}

impl ModelSettings {
    /// The model as a tool, whose clones share their connections.
    pub(crate) fn connect(self) -> Result<Tool> {
        let client = Arc::new(Client::new(self)?);
        let most = format!("The longest reply, which is at most {}", client.settings.max_tokens);
        let complete = move |call: Call| {
            let client = Arc::clone(&client);
            let response = async move {
                match wire::CompletionRequest::read(call.args) {
                    Ok(question) => client.respond(&question).await,
                    Err(fault) => Err(ToolError::wrong_arguments(&call.tool, fault)).into(),
                }
            };
            response.boxed()
        };
        let mut tool = Tool::from_handler(MODEL_TOOL, complete)
            .description(
                "Asks a language model, given `prompt` or `messages`. Its reply is in `text`.",
            )
            .effect(Effect::Read)
            .schema(json!({
                "type": "object",
                "properties": {
                    "prompt": { "type": "string", "minLength": 1 },
                    "messages": {
                        "type": "array",
                        "description": "A conversation, in place of `prompt` or before it",
                        "items": {
                            "type": "object",
                            "properties": {
                                "role": { "enum": ["system", "user", "assistant"] },
                                "content": { "type": "string" },
                            },
                            "required": ["role", "content"],
                        },
                    },
                    "system": { "type": "string" },
                    "max_tokens": { "type": "integer", "minimum": 1, "description": most },
                    "allow_truncated": {
                        "type": "boolean",
                        "description": "Lets the run be graded even if this reply is cut short",
                    },
                },
            }));
        tool.output_schema =
            Some(Arc::new(crate::schema::Schema::new(reply::Completion::schema())));
        Ok(tool)
    }
}
