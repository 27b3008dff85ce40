//! The schemas that a server gives for its tools, and the warnings that come of them.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use serde_json::Value;

use super::{Response, Tool};
use crate::Diagnostic;
use crate::base::sync::lock;
use crate::base::text::clip;
use crate::schema::{Schema, Size, StrayKeys};

/// A longer reply is not held against its schema, as it would have to be parsed.
const MAX_CHECKED_BYTES: usize = 256 << 10;

impl Tool {
    /// Sets schemas that the operator did not write. What cannot be read in them is left unchecked,
    /// and a reply that breaks its schema is handed on. Each gets a warning.
    pub(crate) fn server_schemas(mut self, input: Option<Value>, output: Option<Value>) -> Self {
        let [input, output] = [input, output].map(|it| it.map(Schema::lenient).map(Arc::new));
        (self.schema, self.output_schema) = (input.clone(), output.clone());
        let (handler, warned) = (self.handler, Arc::<Mutex<Warned>>::default());
        self.handler = Arc::new(move |call| {
            let is_new = |run: &Option<Arc<str>>| run.as_ref() != Some(&call.run_id);
            let mut runs = lock(&warned);
            let unread = input.as_ref().filter(|_| is_new(&runs.of_input));
            let unread = unread.and_then(|schema| unread_warning(&call.tool, schema));
            let output = output.clone().filter(|_| !call.raw && is_new(&runs.of_output));
            runs.of_input = Some(Arc::clone(&call.run_id));
            drop(runs);
            if unread.is_none() && output.is_none() {
                return handler(call);
            }
            let (tool, run, warned) = (call.tool.clone(), call.run_id.clone(), warned.clone());
            let answer = handler(call);
            async move {
                let mut response = answer.await;
                response.warnings.extend(unread);
                if let Some(mistakes) = mistakes_in(&response, output).await
                    && lock(&warned).of_output.replace(Arc::clone(&run)) != Some(run)
                {
                    response.warnings.push(broken_reply_warning(&tool, &mistakes));
                }
                response
            }
            .boxed()
        });
        self
    }
}

/// The latest run that got each warning, so that a loop of calls does not fill its report.
#[derive(Default)]
struct Warned {
    of_input: Option<Arc<str>>,
    of_output: Option<Arc<str>>,
}

async fn mistakes_in(response: &Response, schema: Option<Arc<Schema>>) -> Option<String> {
    let schema = schema?;
    let value = response.small_value(MAX_CHECKED_BYTES)?;
    let size = Size::of(&value);
    let is_quick = schema.is_quick(size);
    let check = move || schema.check(&value, size, StrayKeys::Pass).err();
    if is_quick { check() } else { tokio::task::spawn_blocking(check).await.ok()? }
}

fn unread_warning(tool: &str, schema: &Schema) -> Option<Diagnostic> {
    let message = format!("the schema of `{tool}` {}", schema.unread()?);
    Some(Diagnostic::new(message).with_help("the server alone judges that part of the arguments"))
}

fn broken_reply_warning(tool: &str, mistakes: &str) -> Diagnostic {
    let mistakes = clip(mistakes, 400);
    Diagnostic::new(format!("a reply of `{tool}` does not fit its output schema: {mistakes}"))
        .with_help("the strategy got the reply as it came; do not rely on that schema")
}
