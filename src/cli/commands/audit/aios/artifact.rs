//! The lists of a run artifact. They grow side by side, so a long run's wait in temporary files.

use std::io::{self, BufWriter, Seek, Write};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::SpooledTempFile;

use crate::cli::commands::audit::output::Output;
use crate::cli::terminal::layout;
use crate::{Error, Result};

const IN_MEMORY_BYTES: usize = 4 << 20;

/// An object of the artifact, as a relationship names it.
#[derive(Clone, Serialize)]
pub(super) struct Reference {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
}

pub(super) struct Artifact {
    pub run: Reference,
    pub steps: List,
    pub occurrences: List,
    pub evidence: List,
    relationships: List,
    events: List,
}

pub(super) struct List {
    name: &'static str,
    items: BufWriter<SpooledTempFile>,
    count: u64,
}

impl Artifact {
    pub fn new(run_id: &str) -> Self {
        Self {
            run: Reference { id: run_id.into(), kind: "run" },
            steps: List::new("steps"),
            occurrences: List::new("occurrences"),
            evidence: List::new("evidence"),
            relationships: List::new("relationships"),
            events: List::new("events"),
        }
    }

    pub fn reference(&self, kind: &'static str, number: u64) -> Reference {
        Reference { id: format!("{}:{kind}:{number}", self.run.id), kind }
    }

    pub fn relate(&mut self, source: &Reference, kind: &str, target: &Reference) -> Result<()> {
        let id = self.reference("relationship", self.relationships.next_number()).id;
        let link = json!({ "id": id, "type": kind, "source": source, "target": target });
        self.relationships.push(&link)
    }

    pub fn event(&mut self, name: &str, at: Timestamp, of: &Reference, more: Value) -> Result<()> {
        let event = json!({
            "event_id": self.reference("event", self.events.next_number()).id,
            "event_name": format!("aiops.{name}"),
            "occurred_at": at,
            "object_id": of.id,
            "object_type": of.kind,
            "attributes": more,
        });
        self.events.push(&event)
    }

    /// Writes the object `head`, with the lists as its last fields.
    pub fn write(self, head: &Value, to: &mut Output<'_>) -> Result<()> {
        let head = layout::json(head, false);
        to.put(&head[..head.len() - 1])?;
        for list in [self.steps, self.occurrences, self.evidence, self.relationships, self.events] {
            to.put(format!(",\n\"{}\":[", list.name))?;
            let mut items = list.items.into_inner().map_err(|cause| lost(cause.into()))?;
            items.rewind().and_then(|()| io::copy(&mut items, to)).map_err(lost)?;
            to.put("]")?;
        }
        to.put("}\n")
    }
}

impl List {
    fn new(name: &'static str) -> Self {
        Self { name, items: BufWriter::new(SpooledTempFile::new(IN_MEMORY_BYTES)), count: 0 }
    }

    pub fn next_number(&self) -> u64 {
        self.count + 1
    }

    pub fn push(&mut self, item: &impl Serialize) -> Result<()> {
        let comma = if self.count == 0 { "" } else { "," };
        self.count += 1;
        write!(self.items, "{comma}\n{}", layout::json(item, false)).map_err(lost)
    }
}

fn lost(cause: io::Error) -> Error {
    Error::host(format!("cannot keep the export in a temporary file: {cause}"))
}
