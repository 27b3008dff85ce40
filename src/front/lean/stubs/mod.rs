//! The signatures as files for a type checker or an editor.

mod python;
mod typescript;

use std::collections::BTreeMap;

use super::names::{Names, path_of};
use crate::language::{Language, Notation};
use crate::{Catalogue, Error, Result, ToolInfo};

/// The tools, by where they hang under `tools`.
#[derive(Default)]
struct Tree<'a> {
    /// Each server's tools by their members' names. Those of no server are under `None`.
    dotted: BTreeMap<Option<&'a str>, Vec<(&'a str, &'a ToolInfo)>>,
    /// Those that only their exact names reach.
    indexed: Vec<&'a ToolInfo>,
}

pub(super) fn write(language: &Language, catalogue: &Catalogue) -> Result<String> {
    let names = Names::new(language.notation, &catalogue.tools);
    let mut tree = Tree::default();
    for tool in &catalogue.tools {
        match names.dotted(&tool.name).map(path_of) {
            Some((server, member)) => tree.dotted.entry(server).or_default().push((member, tool)),
            None => tree.indexed.push(tool),
        }
    }
    match language.notation {
        Notation::Python => Ok(python::write(&tree)),
        Notation::TypeScript => Ok(typescript::write(&tree)),
        Notation::Rhai => Err(Error::invalid(format!("{} has no stub files", language.title))
            .with_help("stubs are for python, javascript and typescript")),
    }
}
