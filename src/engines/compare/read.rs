//! Finding results in files, folders and the run store.

use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_json::value::RawValue;

use super::Samples;
use crate::base::json;
use crate::base::text::{decode, read_bytes};
use crate::{Error, ErrorKind, Journal, Result, Store};

const MAX_RESULTS_BYTES: u64 = 256 << 20;

impl Samples {
    /// Reads a file of `--json` output, a journal, or a folder of either, which may be a store.
    /// Anything else is taken for runs of `store`, with commas between them.
    pub(crate) fn read(source: &str, store: &Store) -> Result<Self> {
        let (path, mut samples) = (Path::new(source), Self::default());
        if path.is_dir() {
            for file in files_in(path)? {
                samples.extend(read_file(&file, store)?).map_err(|error| error.in_file(file))?;
            }
        } else if path.exists() {
            samples = read_file(path, store)?;
        } else {
            for run in source.split(',') {
                samples.extend(of_journal(&store.find(run.trim())?)?)?;
            }
        }
        Ok(samples)
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let runs = Store::new(folder).runs();
    let folder = if runs.is_dir() { &runs } else { folder };
    let entries = folder.read_dir().map_err(|cause| Error::unreadable(folder, &cause))?;
    let is_result = |file: &PathBuf| file.extension().is_some_and(|e| e == "json" || e == "jsonl");
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_result).collect();
    files.retain(|file| file.is_file());
    files.sort();
    Ok(files)
}

fn read_file(path: &Path, store: &Store) -> Result<Samples> {
    match Journal::open(path) {
        Ok(journal) => of_journal(&journal),
        Err(error) if error.kind() == ErrorKind::Damaged => Err(error),
        Err(_) => read_json(path, store).map_err(|error| match error.file() {
            Some(_) => error,
            None => error.in_file(path),
        }),
    }
}

/// One JSON value or several in a row, as `>>` leaves them.
fn read_json(path: &Path, store: &Store) -> Result<Samples> {
    let (text, mut samples) = (decode(&read_bytes(path, MAX_RESULTS_BYTES)?)?, Samples::default());
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = value.map_err(|cause| {
            Error::invalid(format!("this is not JSON: {cause}")).at(cause.line(), cause.column())
        })?;
        let value: Value = json::check_fits_memory(value.get().as_bytes())
            .and_then(|()| serde_json::from_str(value.get()).map_err(|e| format!("is wrong: {e}")))
            .map_err(|fault| Error::invalid(format!("a value in it {fault}")))?;
        for item in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            // `strategy runs` lists no metrics, so those come from the journal.
            let listed = item["run_id"].as_str().filter(|_| item.get("metrics").is_none());
            samples.extend(match listed.filter(|_| item.get("started").is_some()) {
                Some(id) => {
                    let named = item["journal"].as_str().filter(|file| Path::new(file).is_file());
                    of_journal(&store.find(named.unwrap_or(id))?)?
                }
                None => Samples::from_json(item)?,
            })?;
        }
    }
    Ok(samples)
}

fn of_journal(journal: &Journal) -> Result<Samples> {
    Ok(Samples::from_reports([&journal.report()?]))
}
