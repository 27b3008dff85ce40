//! A tool for each operation of an OpenAPI 3 file.

mod document;
mod encode;
mod operation;
mod route;
mod schemas;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use reqwest::Method;
use serde_json::Value;

use self::document::Document;
use self::encode::MULTIPART;
use self::operation::Operation;
use self::route::Routes;
use self::schemas::VALUE_BYTES;
use super::client::Client;
use super::methods::METHODS;
use crate::tools::{Tool, ToolErrorKind, ToolMap};
use crate::{Error, Result};

/// Roughly how much memory one schema may take, and all of a file's together. Every tool has its
/// own copy of the components that it uses, and in large APIs each of those leads to all the others.
const MAX_SCHEMA_BYTES: usize = 512 << 10;
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// Roughly what a parameter takes in its tool, beside the copies of its name.
const PARAMETER_BYTES: usize = 500;
/// In characters. The gate takes names of 256 bytes, with the entry's.
const MAX_NAME: usize = 180;

/// An operation as the file has it.
struct Listed<'a> {
    method: Method,
    path: &'a str,
    /// What all the operations of its path share.
    shared: &'a Value,
    fields: &'a Value,
}

pub(super) fn tools(file: &Path, client: &Arc<Client>) -> Result<ToolMap> {
    let document = Document::read(file)?;
    let listed = list(&document).map_err(|fault| Error::invalid(fault).in_file(file))?;
    check_size(&document, &listed).map_err(|error| error.in_file(file))?;
    let mut uses: HashMap<String, usize> = HashMap::new();
    for operation in &listed {
        *uses.entry(operation.name()).or_default() += 1;
    }
    let allowance = MAX_SCHEMA_BYTES.min(MAX_TOTAL_BYTES / 2 / listed.len());
    let routes: Routes = listed.iter().map(|it| (it.method.clone(), it.path.to_owned())).collect();
    let mut tools = ToolMap::new();
    for operation in &listed {
        let mut name = operation.name();
        // Neither keeps a name that they share, so that no rule for it means the wrong one.
        if uses[&name] > 1 {
            name = to_name(&format!("{name} {}", operation.route_name()));
        }
        let mut tool = Operation::tool(&document, operation, &routes, &name, client, allowance)
            .unwrap_or_else(|fault| unusable(client, &name, operation, &fault));
        if tools.contains_key(&tool.name) {
            tool = unusable(client, &name, operation, "another has the same name");
        }
        tools.insert(Arc::clone(&tool.name), tool);
    }
    Ok(tools)
}

fn list(document: &Document) -> Result<Vec<Listed<'_>>, String> {
    let mut listed = Vec::new();
    let paths = document.root["paths"].as_object().into_iter().flatten();
    for (path, shared) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let shared = document.resolve(shared)?;
        for method in METHODS {
            if let Some(fields) = shared.get(method.as_str().to_lowercase()) {
                listed.push(Listed { method, path, shared, fields });
            }
        }
    }
    if listed.is_empty() { Err("it has no operations under `paths`".into()) } else { Ok(listed) }
}

/// Each tool is made from all that its operation refers to, and so a small file can give thousands of
/// parameters, or megabytes of text, to each of thousands of tools. Schemas have their own allowance.
fn check_size(document: &Document, listed: &[Listed<'_>]) -> Result<()> {
    let mut bytes = 0;
    for size in listed.iter().flat_map(|operation| operation.sizes(document)) {
        bytes += size;
        if bytes > MAX_TOTAL_BYTES {
            let most = MAX_TOTAL_BYTES >> 20;
            let message =
                format!("its operations, with all that they refer to, are over {most} MiB");
            return Err(Error::invalid(message).with_help("leave out the paths that are not used"));
        }
    }
    Ok(())
}

impl<'a> Listed<'a> {
    /// Roughly what each part that is read for its tool takes.
    fn sizes(&self, document: &'a Document) -> impl Iterator<Item = usize> {
        let length = |text: &Value| text.as_str().map_or(0, str::len);
        let texts = ["operationId", "summary", "description"].map(|key| length(&self.fields[key]));
        let lists = [self.shared, self.fields].map(|owner| owner["parameters"].as_array());
        let parameters = lists.into_iter().flatten().flatten().map(move |parameter| {
            PARAMETER_BYTES + document.resolve(parameter).map_or(0, |it| 4 * length(&it["name"]))
        });
        let responses = || self.fields["responses"].as_object().into_iter().flatten();
        let bodies = responses().map(|(_, it)| it).chain([&self.fields["requestBody"]]);
        let media = bodies.filter_map(|body| document.resolve(body).ok()?["content"].as_object());
        let media = media.flatten();
        let forms = media.clone().filter(|(media_type, _)| media_type.starts_with(MULTIPART));
        let fields = forms.filter_map(|(_, form)| {
            document.resolve(&form["schema"]).ok()?["properties"].as_object()
        });
        let keys = responses().chain(media).chain(fields.flatten());
        texts.into_iter().chain(parameters).chain(keys.map(|(key, _)| VALUE_BYTES + key.len()))
    }

    fn name(&self) -> String {
        let id = self.fields["operationId"].as_str().map(to_name);
        id.filter(|id| !id.is_empty()).unwrap_or_else(|| self.route_name())
    }

    /// `get_orders_id` for `GET /orders/{id}`.
    fn route_name(&self) -> String {
        to_name(&format!("{} {}", self.method.as_str().to_lowercase(), self.path))
    }
}

/// Puts one `_` for each run of characters that a name should not have, such as a pattern's `*`.
fn to_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    name.truncate(name.floor_char_boundary(MAX_NAME));
    name
}

/// Stands for an operation that cannot be called, so that it costs the file none of the others.
fn unusable(client: &Arc<Client>, name: &str, operation: &Listed<'_>, fault: &str) -> Tool {
    let cause = format!("cannot offer {} {}: {fault}", operation.method, operation.path);
    let error = client.error(ToolErrorKind::Unavailable, &cause);
    let unavailable = Some(error.message.as_str().into());
    let fail = move |_| std::future::ready(Err(error.clone()));
    Tool { unavailable, ..Tool::with_call(&client.full_name(name), fail) }
}
