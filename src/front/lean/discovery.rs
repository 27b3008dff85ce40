//! The replies of `search_tools` and `describe_tools`: code, with all that a server says in comments.

use std::collections::BTreeMap;

use serde_json::Value;

use super::names::{Names, literal, path_of, with_underscores};
use super::search::ranked;
use super::signature::Inline;
use super::types::Type;
use super::{Lean, Shown};
use crate::base::text::{clip, inert, nearest};
use crate::language::Notation;
use crate::tools::is_built_in;
use crate::{Catalogue, Effect, ToolInfo};

/// How many tools a search gives unless it is told, and a listing with no query.
const MATCHES: usize = 5;
const LISTED: usize = 20;
/// A signature in a search is made shallower until it has at most so many characters.
const SIGNATURE: usize = 400;
const SENTENCE: usize = 120;
/// What a type does not say of a value.
const BOUNDS: [&str; 12] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "examples",
];

pub(super) fn search(
    lean: &Lean,
    catalogue: &Catalogue,
    query: &str,
    limit: Option<usize>,
    offset: usize,
) -> Shown {
    let notation = lean.language.notation;
    let names = Names::new(notation, &catalogue.tools);
    let mut found = ranked(&catalogue.tools, query);
    found.retain(|tool| !is_built_in(&tool.name));
    let is_listing = query.trim().is_empty();
    let limit = limit.unwrap_or(if is_listing { LISTED } else { MATCHES });
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for tool in found.iter().skip(offset).take(limit) {
        let line = summary(notation, &names.callee(&tool.name), tool);
        bytes += line.len();
        if bytes > lean.max_result && !lines.is_empty() {
            break;
        }
        lines.push(line);
    }
    let next = offset.saturating_add(lines.len());
    let mut notes = Vec::new();
    if next < found.len() {
        notes.push(format!("{} more from offset {next}", found.len() - next));
    } else if lines.is_empty() {
        notes.push(if found.is_empty() { "no tool matches" } else { "no more match" }.into());
    }
    if found.is_empty() || is_listing && next < found.len() {
        notes.extend(servers(catalogue));
    }
    let unavailable = catalogue.unavailable.iter().take(LISTED);
    notes.extend(unavailable.map(|(name, cause)| format!("{name} is unavailable: {cause}")));
    lines.extend(notes.iter().map(|note| comment(notation, &clip(note, 2000))));
    Shown { text: lines.join("\n"), ..Shown::default() }
}

pub(super) fn describe(lean: &Lean, catalogue: &Catalogue, wanted: &[String]) -> Shown {
    if wanted.is_empty() {
        return Shown { text: lean.language.primer.into(), ..Shown::default() };
    }
    let notation = lean.language.notation;
    let names = Names::new(notation, &catalogue.tools);
    let (mut parts, mut room, mut is_error) = (Vec::new(), 4 * lean.max_result, true);
    for name in wanted {
        let text = find(catalogue, name).map(|tool| {
            let signature = Inline::whole(notation).signature(&names.callee(&tool.name), tool);
            let docs = documentation(tool).into_iter().map(|line| comment(notation, &line));
            std::iter::once(signature).chain(docs).collect::<Vec<_>>().join("\n")
        });
        let why = match text {
            Some(text) if text.len() <= room || is_error => {
                let text = clip(&text, room).into_owned();
                (room, is_error) = (room.saturating_sub(text.len()), false);
                parts.push(text);
                continue;
            }
            Some(_) => "there is no room left for it in this reply; ask for fewer".into(),
            None => why_missing(catalogue, name.strip_prefix("tools.").unwrap_or(name)),
        };
        parts.push(comment(notation, &format!("{}: {why}", clip(name, 200))));
    }
    Shown { text: parts.join("\n\n"), is_error, ..Shown::default() }
}

/// A tool by its exact name, or as a signature spells it.
fn find<'a>(catalogue: &'a Catalogue, written: &str) -> Option<&'a ToolInfo> {
    let named = |name: &str| catalogue.tools.iter().find(|tool| tool.name == name);
    let indexed = written.strip_prefix("tools[").and_then(|rest| rest.strip_suffix(']'));
    let bare = indexed.map(|quoted| quoted.trim_matches(['"', '\'']));
    let bare = bare.or(written.strip_prefix("tools.")).unwrap_or(written);
    let mut loose = catalogue.tools.iter().filter(|tool| with_underscores(&tool.name) == bare);
    named(written)
        .or_else(|| named(bare))
        .or_else(|| loose.next().filter(|_| loose.next().is_none()))
}

/// A tool that the policy refuses is as missing as one that does not exist.
pub(crate) fn why_missing(catalogue: &Catalogue, name: &str) -> String {
    let server = name.split_once('.').map_or(name, |(server, _)| server);
    if let Some(cause) = catalogue.unavailable.get(name).or(catalogue.unavailable.get(server)) {
        return format!("unavailable: {cause}");
    }
    let names = || catalogue.tools.iter().map(|tool| tool.name.as_str());
    let unprefixed =
        names().find(|known| known.split_once('.').is_some_and(|(_, bare)| bare == name));
    match unprefixed.or_else(|| nearest(name, names())) {
        Some(meant) => format!("there is no such tool; did you mean `{meant}`?"),
        None => "there is no such tool; search_tools lists them".into(),
    }
}

fn summary(notation: Notation, callee: &str, tool: &ToolInfo) -> String {
    let at = |(depth, choices)| Inline { notation, depth, choices }.signature(callee, tool);
    let mut ever_shorter = [(4, 20), (3, 8), (2, 8), (1, 8)].into_iter().map(at);
    let fitting = ever_shorter.find(|signature| signature.chars().count() <= SIGNATURE);
    let signature = fitting.unwrap_or_else(|| clip(&at((0, 4)), SIGNATURE).into_owned());
    let paragraph = tool.description.trim().lines().take_while(|line| !line.trim().is_empty());
    let paragraph = paragraph.take(4).map(str::trim).collect::<Vec<_>>().join(" ");
    let sentence = paragraph.find(". ").map_or(&*paragraph, |end| &paragraph[..=end]);
    let approval = if tool.needs_approval { "Needs approval. " } else { "" };
    match format!("{approval}{}", clip(sentence, SENTENCE)).trim_end() {
        "" => signature,
        remark => format!("{signature} {}", comment(notation, remark)),
    }
}

/// All that is known of a tool beside its types, as lines that are not yet safe to show.
pub(super) fn documentation(tool: &ToolInfo) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend((tool.effect == Effect::Read).then(|| "Only reads.".to_owned()));
    lines.extend(tool.needs_approval.then(|| "Needs approval.".to_owned()));
    let said = tool.description.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.extend(said.map(String::from));
    describe_fields(&Type::of(tool.input_schema.as_ref()), "", &mut lines);
    describe_fields(&Type::of(tool.output_schema.as_ref()), "result.", &mut lines);
    lines
}

fn describe_fields(kind: &Type<'_>, prefix: &str, lines: &mut Vec<String>) {
    match kind {
        Type::List(inner) | Type::Map(inner) => describe_fields(inner, prefix, lines),
        Type::Union(members) => members.iter().for_each(|it| describe_fields(it, prefix, lines)),
        Type::Record(record) => {
            for field in &record.fields {
                let (path, remarks) = (format!("{prefix}{}", field.name), remarks(field.schema));
                lines.extend((!remarks.is_empty()).then(|| format!("{path}: {remarks}")));
                describe_fields(&field.kind, &format!("{path}."), lines);
            }
        }
        _ => {}
    }
}

fn remarks(schema: &Value) -> String {
    let said = clip(schema["description"].as_str().unwrap_or_default(), 2000);
    let mut words: Vec<_> = said.split_whitespace().map(String::from).collect();
    // An optional value keeps its bounds in one of its alternatives.
    let places = std::iter::once(schema).chain(schema["anyOf"].as_array().into_iter().flatten());
    for place in places.take(3) {
        for bound in BOUNDS {
            if !place[bound].is_null()
                && crate::front::cut::size_within(&place[bound], 200).is_some()
            {
                words.push(format!("({bound} {})", literal(place[bound].clone())));
            }
        }
    }
    words.join(" ")
}

/// Each server, with how many tools it has.
fn servers(catalogue: &Catalogue) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for tool in catalogue.tools.iter().filter(|tool| !is_built_in(&tool.name)) {
        if let (Some(server), _) = path_of(&tool.name) {
            *counts.entry(server).or_default() += 1;
        }
    }
    let counts: Vec<_> =
        counts.iter().map(|(server, count)| format!("{server} ({count})")).collect();
    (!counts.is_empty()).then(|| format!("servers: {}", counts.join(", ")))
}

fn comment(notation: Notation, text: &str) -> String {
    format!("{} {}", if notation == Notation::Python { "#" } else { "//" }, inert(text))
}
