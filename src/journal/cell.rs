//! A run's place in a REPL. Users store it: add to it, and change nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::text::clip;
use crate::{Diagnostic, Error, Result};

pub(crate) const MAX_REPL_NAME_BYTES: usize = 64;

/// What a cell's first line says of its REPL.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cell {
    /// The REPL's name.
    pub repl: String,
    /// From 1. Cells that were stopped count too.
    pub number: u64,
    /// The run of cell 1, which tells this REPL from an earlier one of the same name.
    pub first: Arc<str>,
    /// The cell whose state this one starts from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<CellLink>,
    /// The guest's monotonic clock as the cell starts.
    pub clock_us: u64,
    /// What its report must say of the cell before it, also after a resume.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<Diagnostic>,
}

/// A cell's journal, exactly as it stood.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CellLink {
    pub run_id: Arc<str>,
    /// The hash of its last line.
    pub head: String,
}

/// Refuses a name that could not be a file's.
pub(crate) fn check_repl_name(name: &str, max_bytes: usize) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let starts_well = name.starts_with(|first| !matches!(first, '.' | '-'));
    if starts_well && name.len() <= max_bytes && name.bytes().all(is_plain) {
        return Ok(());
    }
    Err(Error::invalid(format!("{:?} cannot name a REPL", clip(name, 80))).with_help(format!(
        "use 1 to {max_bytes} of the letters a to z, digits, `_`, and after the first `-` and `.`"
    )))
}
