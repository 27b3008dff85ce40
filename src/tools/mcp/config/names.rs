//! The name under which a server's tools are called.

use std::collections::HashMap;
use std::sync::Arc;

use super::layout::Listed;
use crate::Diagnostic;
use crate::base::document::SettingError;
use crate::base::text::{inert, is_active};
use crate::tools::config_warning::ConfigWarning;

/// The prefixes of the host's own tools.
const RESERVED: [&str; 5] = ["echo", "report", "model", "mission", "scenario"];

/// Gives each entry its name. One that can have none is left out, with a warning.
pub(super) fn assign<'l, 'a>(
    listed: &'l [Listed<'a>],
    taken: &[&str],
    warnings: &mut Vec<ConfigWarning>,
) -> Result<Vec<(Arc<str>, &'l Listed<'a>)>, SettingError> {
    let mut claims: HashMap<String, Vec<&str>> = HashMap::new();
    for entry in listed {
        claims.entry(callable(entry.name)).or_default().push(entry.name);
    }
    let (mut named, mut first_fault) = (Vec::new(), None);
    for entry in listed {
        let name = callable(entry.name);
        // Which of two files is meant cannot be told, and the policy is written for only one.
        if taken.contains(&name.as_str()) {
            let fault = format!("the server name `{name}` is already that of another server");
            return Err(entry.node.fault(fault).with_help("rename it"));
        }
        // An entry that is written with a name keeps it from those that would be given it.
        let rivals = claims[&name].iter().filter(|&&rival| rival == name || entry.name != name);
        let fault = if name.is_empty() {
            "is empty".into()
        } else if RESERVED.contains(&name.as_str()) {
            "is reserved for built-in tools".into()
        } else if rivals.count() > 1 {
            format!("gives its tools the prefix `{name}.`, as another entry's does")
        } else {
            named.push((name.into(), entry));
            continue;
        };
        let fault = format!("the server name `{}` {fault}", inert(entry.name));
        let warning = Diagnostic::new(format!("{fault}, so that server is left out"));
        warnings.push(ConfigWarning::general(warning.with_help("rename it")));
        first_fault.get_or_insert(entry.node.fault(fault).with_help("rename it"));
    }
    match first_fault {
        Some(fault) if named.is_empty() => Err(fault),
        _ => Ok(named),
    }
}

/// With a dot in it, `a.*` would match the tools of a server named `a.b` too.
pub(super) fn callable(name: &str) -> String {
    name.replace(|c| c == '.' || c == '*' || is_active(c), "_")
}
