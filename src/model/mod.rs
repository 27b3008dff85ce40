//! A language model as a tool, over the OpenAI-compatible and Anthropic APIs.
//!
//! ```
//! use strategy_runtime::model::{Api, Model, ModelSettings};
//! use strategy_runtime::{Policy, Tools};
//!
//! let mut settings = ModelSettings::new(Api::OpenAi, "local");
//! settings.url = Some("http://127.0.0.1:8080/v1".into());
//! let tools = Tools::new().with(Model::new(settings)?.tool());
//! let policy = Policy::new().allow("model.complete");
//! # Ok::<(), strategy_runtime::Error>(())
//! ```

mod client;
mod retry;
mod settings;
mod wire;

use std::fmt;
use std::sync::Arc;

use serde_json::json;

use self::client::Client;
pub use self::settings::{Api, ModelSettings};
use crate::{Effect, Result, Tool};

/// A model that can be asked. Cheap to clone; clones share their connections.
#[derive(Clone)]
pub struct Model(Arc<Client>);

impl Model {
    /// Checks the settings and reads the key from the environment. It sends nothing.
    pub fn new(settings: ModelSettings) -> Result<Self> {
        Client::new(settings).map(|client| Self(Arc::new(client)))
    }

    /// `model.complete {prompt, system?, max_tokens?}`, which gives `{text, truncated, metrics}`.
    /// It counts as a read, and like any tool it needs the policy's leave.
    pub fn tool(&self) -> Tool {
        let client = Arc::clone(&self.0);
        let most = format!("The longest reply, which is at most {}", client.settings.max_tokens);
        let complete = move |question| {
            let client = Arc::clone(&client);
            async move { client.complete(&question).await }
        };
        let mut tool = Tool::new("model.complete", complete)
            .description("Asks a language model. Its reply is in `text`.")
            .effect(Effect::Read)
            .schema(json!({
                "type": "object",
                "properties": {
                    "prompt": { "type": "string", "minLength": 1 },
                    "system": { "type": "string" },
                    "max_tokens": { "type": "integer", "minimum": 1, "description": most },
                },
                "required": ["prompt"],
            }));
        tool.output_schema = Some(Arc::new(wire::Completion::schema()));
        tool
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("name", &self.0.settings.name).finish_non_exhaustive()
    }
}
