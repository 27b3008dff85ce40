//! `get_skill`, whose description lists the operator's skills.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Reach, Reply, ServedTool};
use crate::Result;
use crate::front::lean::Shown;
use crate::front::skills::Skills;
use crate::serve::request::Request;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    /// One that its instructions mention.
    file: Option<String>,
}

pub(super) fn tool(skills: &Skills) -> ServedTool {
    let description =
        format!("Read a skill's instructions before a task that it fits:{}", skills.listing());
    ServedTool { output: None, ..ServedTool::new("get_skill", description, Reach::Looks, get) }
}

async fn get(request: Request, Arguments { name, file }: Arguments) -> Result<Reply> {
    let text =
        request.look_up(move |request| request.server.options.skills.fetch(&name, file.as_deref()));
    Ok(Reply::Lean(Shown { text: text.await?, ..Shown::default() }))
}
