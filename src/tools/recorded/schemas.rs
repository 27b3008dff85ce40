//! The schemas that a journal has for the tools that write.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::base::json::ParseBudget;
use crate::journal::{CallIntent, Entry};
use crate::{Error, Journal, Result};

/// Each tool's schema, if every recorded call to it would pass that and still find its answer.
pub(super) fn read(journal: &Journal) -> Result<BTreeMap<Arc<str>, Value>> {
    let (mut schemas, mut unusable) = (BTreeMap::new(), BTreeSet::new());
    let (mut reader, mut budget) = (journal.reader()?, ParseBudget::default());
    while let Some(entry) = reader.skim(&["call"])? {
        let Entry::Call(CallIntent { seq, tool, args, schema, .. }) = entry else { continue };
        // For a tool with a schema the gate turns null into `{}`, which is not what is on record.
        if args.get() == "null" {
            unusable.insert(Arc::clone(&tool));
        }
        let Some(text) = schema else { continue };
        let unreadable = |fault| Error::invalid(format!("the schema of call {seq} {fault}"));
        budget.spend(text.get().as_bytes(), ParseBudget::USUAL_COPIES).map_err(unreadable)?;
        let schema: Value = serde_json::from_str(text.get())
            .map_err(|cause| unreadable(format!("is garbled on record: {cause}")))?;
        if schemas.get(&tool).is_some_and(|earlier| *earlier != schema) {
            unusable.insert(Arc::clone(&tool));
        }
        schemas.insert(tool, schema);
    }
    schemas.retain(|tool, _| !unusable.contains(tool));
    Ok(schemas)
}
