//! Putting a server's question to the person at the terminal.

use serde_json::{Map, Value, json};

use super::{console, layout, prompt};
use crate::base::text::{clip, inert};
use crate::schema::Schema;
use crate::{Elicitation, ElicitationAnswer};

/// Marks each line that the server wrote, so that none can pass for ours.
const MARK: &str = "    | ";

pub(crate) async fn ask(question: Elicitation) -> ElicitationAnswer {
    if !prompt::is_attended() {
        return ElicitationAnswer::Cancel;
    }
    let _turn = prompt::take_turn().await;
    converse(question).await.unwrap_or(ElicitationAnswer::Cancel)
}

/// `None` is the end of the input.
async fn converse(question: Elicitation) -> Option<ElicitationAnswer> {
    let server = inert(&question.server);
    let during = question.tool.as_ref().map(|tool| format!(", during {}", inert(tool)));
    console::err(format!("\nthe server {server} asks{}:\n", during.unwrap_or_default()));
    console::err(layout::marked(MARK, MARK, &question.message));
    let (schema, mut fields) = (question.schema.unwrap_or_default(), Map::new());
    let properties = schema["properties"].as_object().filter(|all| !all.is_empty());
    let offer = match (&question.url, properties) {
        (Some(url), _) => {
            console::err(format!("it wants you to visit this page:\n{MARK}{}\n", inert(url)));
            "have you done so?"
        }
        (None, Some(_)) => "answer it?",
        (None, None) => "agree?",
    };
    loop {
        let answer = prompt::answer_to(&format!("{offer} [y]es, [n]o, [c]ancel: ")).await?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => break,
            "n" | "no" => return Some(ElicitationAnswer::Decline),
            "c" | "cancel" => return Some(ElicitationAnswer::Cancel),
            _ => {}
        }
    }
    for (name, property) in properties.into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        fields.extend(fill(name, property, is_required).await?.map(|value| (name.clone(), value)));
    }
    Some(ElicitationAnswer::Accept(fields.into()))
}

/// Asks for one field until it is valid. The inner `None` leaves it out.
async fn fill(name: &str, property: &Value, is_required: bool) -> Option<Option<Value>> {
    let label = property["title"].as_str().unwrap_or(name);
    let about = property["description"].as_str().map(|text| format!(": {text}"));
    console::err(layout::marked(MARK, MARK, &format!("{label}{}", about.unwrap_or_default())));
    let choices = choices(property);
    for (number, (_, title)) in (1..).zip(&choices) {
        console::err(layout::marked(MARK, MARK, &format!("  {number}. {title}")));
    }
    let kind = match property["type"].as_str() {
        Some("array") => "choices, with commas between",
        _ if !choices.is_empty() => "choice",
        Some("boolean") => "y or n",
        Some("integer") => "whole number",
        Some("number") => "number",
        _ => "text",
    };
    let default = property.get("default").filter(|default| !default.is_null());
    let if_empty = match default {
        Some(default) => format!(", or Enter for {}", inert(&clip(&default.to_string(), 60))),
        None if is_required => String::new(),
        None => ", or Enter for none".into(),
    };
    let schema = Schema::new(property.clone());
    loop {
        let typed = prompt::answer_to(&format!("{kind}{if_empty}: ")).await?;
        if typed.trim().is_empty() && (default.is_some() || !is_required) {
            return Some(None);
        } else if typed.trim().is_empty() {
            continue;
        }
        let value = read(typed.trim(), property, &choices);
        match schema.validate(&value) {
            Err(mistake) if schema.fault().is_none() => console::err(layout::block(&mistake)),
            _ => return Some(Some(value)),
        }
    }
}

/// The values to choose from, with their titles.
fn choices(property: &Value) -> Vec<(Value, String)> {
    let item = property.get("items").unwrap_or(property);
    let choice = |value: &Value, title: &Value| {
        let title =
            title.as_str().or(value.as_str()).map_or_else(|| value.to_string(), String::from);
        (value.clone(), title)
    };
    if let Some(values) = item["enum"].as_array() {
        return values
            .iter()
            .enumerate()
            .map(|(at, it)| choice(it, &item["enumNames"][at]))
            .collect();
    }
    let titled = item["oneOf"].as_array().or(item["anyOf"].as_array()).into_iter().flatten();
    titled.filter_map(|it| Some(choice(it.get("const")?, &it["title"]))).collect()
}

/// What is no value of the field's type stays text, for the schema to refuse.
fn read(typed: &str, property: &Value, choices: &[(Value, String)]) -> Value {
    let choose = |typed: &str| {
        let named = choices.iter().find(|(value, title)| value == typed || title == typed);
        let numbered = || choices.get(typed.parse::<usize>().ok()?.checked_sub(1)?);
        named.or_else(numbered).map_or_else(|| typed.into(), |(value, _)| value.clone())
    };
    match (property["type"].as_str(), typed.to_lowercase().as_str()) {
        (Some("array"), _) => typed.split(',').map(|item| choose(item.trim())).collect(),
        (Some("boolean"), "y" | "yes" | "true") => true.into(),
        (Some("boolean"), "n" | "no" | "false") => false.into(),
        (Some("integer" | "number"), _) if choices.is_empty() => {
            typed.parse().map_or_else(|_| typed.into(), Value::Number)
        }
        _ => choose(typed),
    }
}
