//! Mending a server's answer to the handshake, of which rmcp reads all or nothing.

use rmcp::model::ServerCapabilities;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Leaves any other result as it is.
pub(super) fn mend(result: &mut Value) {
    let Some(fields) = result.as_object_mut() else { return };
    if fields.contains_key("protocolVersion") {
        let about = fields.get("serverInfo").unwrap_or(&Value::Null);
        let text = |key: &str| about[key].as_str().unwrap_or_default();
        let about = json!({"name": text("name"), "version": text("version")});
        fields.insert("serverInfo".into(), about);
    } else if !fields.contains_key("supportedVersions") {
        return;
    }
    fields.retain(|key, value| match key.as_str() {
        "instructions" => value.is_string(),
        "_meta" => value.is_object(),
        _ => true,
    });
    let offered = fields.shift_remove("capabilities").unwrap_or_default();
    fields.insert("capabilities".into(), capabilities(offered).into());
}

/// One that is written oddly, as PHP writes `{}` as `[]`, counts as offered with no options.
fn capabilities(offered: Value) -> Map<String, Value> {
    let Value::Object(mut offered) = offered else { return Map::new() };
    offered.retain(|_, options| !options.is_null() && *options != false);
    for (name, options) in &mut offered {
        if !options.is_object()
            || ServerCapabilities::deserialize(json!({ name: options })).is_err()
        {
            *options = json!({});
        }
    }
    offered
}
