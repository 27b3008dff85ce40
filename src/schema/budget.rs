//! Whether a value's mistakes can be listed at a bearable cost.
//!
//! To decide, the validator visits a subschema once for each value. To explain, it follows every
//! path there and keeps an error for each, which a recursive schema makes exponential.

use serde_json::Value;

use super::effort::Size;

const MAX_STEPS: usize = 200_000;

/// Walks all that an explanation could, and gives up early. A doubt counts as too costly.
pub(super) fn can_explain(root: &Value, value: &Value) -> bool {
    let plain_references = !has_inner_base(root);
    let mut pending = vec![(root, value)];
    let mut steps = 0;
    while let Some((schema, value)) = pending.pop() {
        for (keyword, operand) in schema.as_object().into_iter().flatten() {
            let before = pending.len();
            match keyword.as_str() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    let target =
                        operand.as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
                    match target {
                        Some(target) if plain_references && keyword == "$ref" => {
                            pending.push((target, value))
                        }
                        _ => return false,
                    }
                }
                "properties" => {
                    let fields = value.as_object().into_iter().flatten();
                    pending
                        .extend(fields.filter_map(|(key, field)| Some((operand.get(key)?, field))));
                }
                "anyOf" | "oneOf" => {
                    pending.extend(children(operand).map(|branch| (branch, value)));
                    // Each branch's error holds a copy of the value.
                    steps += (pending.len() - before) * Size::of(value).weight;
                }
                "allOf" | "dependencies" | "dependentSchemas" => {
                    pending.extend(children(operand).map(|part| (part, value)));
                }
                "if" | "then" | "else" | "not" => pending.push((operand, value)),
                "items" | "prefixItems" if operand.is_array() => {
                    pending.extend(children(operand).zip(children(value)))
                }
                "patternProperties" => {
                    let pairs = children(operand)
                        .flat_map(|part| children(value).map(move |field| (part, field)));
                    pending.extend(pairs.take(MAX_STEPS + 1));
                }
                "items"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "propertyNames"
                | "additionalProperties"
                | "unevaluatedProperties" => {
                    pending
                        .extend(children(value).take(MAX_STEPS + 1).map(|child| (operand, child)));
                }
                "required" | "dependentRequired" => steps += Size::of(operand).weight,
                _ => {}
            }
            steps += 1 + pending.len() - before;
            if steps > MAX_STEPS {
                return false;
            }
        }
    }
    true
}

pub(super) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    value.as_array().into_iter().flatten().chain(fields)
}

/// Whether a part of the schema has an id, against which its references would resolve.
fn has_inner_base(root: &Value) -> bool {
    let is_draft_4 = root["$schema"].as_str().is_some_and(|draft| draft.contains("draft-04"));
    let id = if is_draft_4 { "id" } else { "$id" };
    let mut pending: Vec<&Value> = children(root).collect();
    while let Some(part) = pending.pop() {
        if part[id].is_string() || part["$schema"].is_string() && part["$schema"] != root["$schema"]
        {
            return true;
        }
        pending.extend(children(part));
    }
    false
}
