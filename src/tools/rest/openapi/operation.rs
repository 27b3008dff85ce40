//! One operation: its arguments, their schema, and the request that they make.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Listed;
use super::document::Document;
use super::encode::{BodyFormat, Parameter, Place};
use super::route::{Route, Routes};
use super::schemas::{Direction, SchemaBuilder};
use crate::base::json::text_of;
use crate::base::text::clip;
use crate::schema::Schema;
use crate::tools::Tool;
use crate::tools::rest::client::Client;
use crate::tools::rest::reply::{self, is_json};
use crate::tools::rest::request::{KEY_ARGUMENT, Request, key_schema};

const BODY: &str = "body";
/// In characters.
const MAX_DESCRIPTION: usize = 2000;

pub(super) struct Operation {
    route: Route,
    /// By the names of their arguments.
    parameters: Vec<(String, Parameter)>,
    body: Option<BodyFormat>,
    takes_key: bool,
    allow_slashes: bool,
}

/// The schema of an operation's arguments, as it grows.
#[derive(Default)]
struct Arguments {
    properties: Map<String, Value>,
    required: Vec<String>,
}

impl Operation {
    /// Each of its two schemas takes about `allowance` bytes at most. The error says why there is no tool.
    pub fn tool(
        document: &Document,
        listed: &Listed<'_>,
        routes: &Routes,
        name: &str,
        client: &Arc<Client>,
        allowance: usize,
    ) -> Result<Tool, String> {
        let mut schemas = SchemaBuilder::new(document, Direction::Request, allowance);
        let mut arguments = Arguments::default();
        let key_header = client.key_header(&listed.method);
        let body = document.resolve(&listed.fields["requestBody"])?;
        let content = BodyFormat::choose(document, &body["content"]);
        let is_taken = |name: &str| {
            name == BODY && content.is_some() || name == KEY_ARGUMENT && key_header.is_some()
        };

        let mut parameters = Vec::new();
        for declared in declared_parameters(document, listed)? {
            let parameter = Parameter::read(declared)?;
            let Parameter { name, place, .. } = &parameter;
            // The entry supplies these, or nobody may.
            let is_reserved = match place {
                Place::Path => false,
                Place::Query => client.endpoint.base.reserves(name),
                Place::Cookie => client.endpoint.headers.reserves("cookie"),
                Place::Header => {
                    client.endpoint.headers.reserves(name)
                        || key_header.is_some_and(|key| name.eq_ignore_ascii_case(key.as_str()))
                }
            };
            if is_reserved {
                continue;
            }
            let mut argument = name.clone();
            while is_taken(&argument) || arguments.properties.contains_key(&argument) {
                argument = format!("{argument}_{}", text_of(&declared["in"]));
            }
            let in_content = declared["content"].as_object().and_then(|it| it.values().next());
            let schema = schemas.convert(&in_content.unwrap_or(declared)["schema"]);
            let is_required = *place == Place::Path || declared["required"] == true;
            arguments.add(&argument, described(schema, declared, &mut schemas), is_required);
            parameters.push((argument, parameter));
        }
        if let Some((format, schema)) = &content {
            let schema = if format.is_text() {
                json!({ "type": "string" })
            } else {
                schemas.convert(schema)
            };
            arguments.add(BODY, described(schema, body, &mut schemas), body["required"] == true);
        }
        if key_header.is_some() {
            arguments.add(KEY_ARGUMENT, key_schema(), false);
        }

        let operation = Self {
            route: Route::new(&listed.method, listed.path, routes),
            parameters,
            body: content.map(|(format, _)| format),
            takes_key: key_header.is_some(),
            allow_slashes: client.endpoint.allow_slashes,
        };
        operation.fill_path(|_, _| Ok(String::new()))?;
        let mut tool = client
            .tool(name, listed.method.clone(), move |args| operation.request(args))
            .description(&description(listed))
            .server_schemas(Some(schemas.finish(arguments.into_schema())), None);
        // It only describes: a 204 or a 304 has another body, and is no fault.
        tool.output_schema =
            Some(Arc::new(Schema::lenient(output_schema(document, listed, allowance))));
        Ok(tool)
    }

    fn request(&self, args: &Value) -> Result<Request, String> {
        let path = self.fill_path(|argument, parameter| {
            let segment = parameter.segment(&args[argument], self.allow_slashes);
            segment.map_err(|fault| format!("`{argument}` {fault}"))
        })?;
        self.route.check(&path)?;
        let mut request = Request { path, ..Request::default() };
        for (argument, parameter) in &self.parameters {
            if let Some(value) = args.get(argument).filter(|value| !value.is_null()) {
                parameter.add_to(&mut request, value);
            }
        }
        if let (Some(format), Some(value)) = (&self.body, args.get(BODY)) {
            request.body = Some(format.encode(value)?);
        }
        request.idempotency_key = args.get(KEY_ARGUMENT).filter(|_| self.takes_key).map(text_of);
        Ok(request)
    }

    /// The path, with what `fill` gives for each parameter and its argument's name.
    fn fill_path(
        &self,
        fill: impl Fn(&str, &Parameter) -> Result<String, String>,
    ) -> Result<String, String> {
        let (mut path, mut rest) = (String::new(), &*self.route.template);
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or("a `{` in its path is not closed")?;
            let mut parameters = self.parameters.iter();
            let (argument, parameter) =
                parameters.find(|(_, it)| it.place == Place::Path && it.name == name).ok_or_else(
                    || format!("its path has {{{name}}}, which is not among its parameters"),
                )?;
            path.extend([before, &fill(argument, parameter)?]);
            rest = after;
        }
        Ok(path + rest)
    }
}

impl Arguments {
    fn add(&mut self, name: &str, schema: Value, is_required: bool) {
        self.properties.insert(name.into(), schema);
        self.required.extend(is_required.then(|| name.into()));
    }

    fn into_schema(self) -> Value {
        let mut schema =
            json!({ "type": "object", "required": self.required, "additionalProperties": false });
        schema["properties"] = self.properties.into();
        schema
    }
}

/// An operation's own parameters, then those of its path that it does not replace.
fn declared_parameters<'a>(
    document: &'a Document,
    listed: &Listed<'a>,
) -> Result<Vec<&'a Value>, String> {
    let lists = [listed.fields, listed.shared].map(|owner| owner["parameters"].as_array());
    let all = lists.into_iter().flatten().flatten().map(|it| document.resolve(it));
    let (mut all, mut seen) = (all.collect::<Result<Vec<_>, _>>()?, HashSet::new());
    all.retain(|it| seen.insert((it["name"].as_str(), it["in"].as_str())));
    Ok(all)
}

fn described(mut schema: Value, owner: &Value, schemas: &mut SchemaBuilder<'_>) -> Value {
    let description = owner.get("description").filter(|text| text.is_string());
    if let Some(description) = description.and_then(|text| schemas.copy(text)) {
        schema["description"] = description;
    }
    schema
}

fn description(listed: &Listed<'_>) -> String {
    let route = format!("{} {}", listed.method, listed.path);
    let texts =
        ["summary", "description"].into_iter().filter_map(|key| listed.fields[key].as_str());
    let texts =
        texts.map(|text| clip(text.trim(), MAX_DESCRIPTION)).filter(|text| !text.is_empty());
    texts.chain([route.into()]).collect::<Vec<_>>().join("\n")
}

/// Its body is that of the first successful response that has JSON.
fn output_schema(document: &Document, listed: &Listed<'_>, allowance: usize) -> Value {
    let responses = listed.fields["responses"].as_object().into_iter().flatten();
    let successes = responses.filter(|(status, _)| status.starts_with('2'));
    let contents =
        successes.filter_map(|(_, it)| document.resolve(it).ok()?["content"].as_object());
    let body = contents.flatten().find(|(media_type, _)| is_json(media_type));
    let mut schemas = SchemaBuilder::new(document, Direction::Response, allowance);
    let body = body.map_or(json!({}), |(_, content)| schemas.convert(&content["schema"]));
    schemas.finish(reply::schema(body))
}
