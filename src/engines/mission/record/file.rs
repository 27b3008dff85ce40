//! Writing and reading a record's file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::line::Timed;
use super::{FORMAT, Line, MissionDir, Start};
use crate::base::folders::create_private;
use crate::base::json::{self, ParseBudget, check_fits_memory};
use crate::base::remedy::Term;
use crate::engines::mission::history::History;
use crate::hooks::{LockedFile, LogReader, LogWriter, Position, Sink};
use crate::{Diagnostic, Error, ErrorKind, Limit, Result};

/// Makes a record, with the modules that it names. Others see it with its first line or not at all.
pub(super) async fn create(
    dir: &MissionDir,
    start: &Arc<Start>,
    earlier: &MissionDir,
) -> Result<LogWriter> {
    let (folder, path) = (dir.folder(), dir.record());
    let draft = path.with_extension("new");
    let unwritable = |cause| {
        Error::unwritable(&path, &cause).with_help("make room, or set STRATEGY_HOME elsewhere")
    };
    create_private(&folder).map_err(unwritable)?;
    let (terms, to, from) = (Arc::clone(start), folder.clone(), earlier.folder());
    let keep_modules =
        move || terms.spec.programs().try_for_each(|program| program.keep(&to, &from));
    spawn_blocking(keep_modules).await.map_err(|cause| unwritable(cause.into()))??;

    let file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(&draft);
    let sink = lock(file.map_err(unwritable)?, &path).await?;
    let mut writer = LogWriter::at(sink, Position::default()).map_err(unwritable)?;
    append(&mut writer, &Line::Start(Arc::clone(start)), 0.0).map_err(unwritable)?;
    writer.sync().await.and_then(|()| fs::rename(&draft, &path)).map_err(unwritable)?;
    let sync_names =
        move || folder.ancestors().take(2).try_for_each(|up| File::open(up)?.sync_all());
    spawn_blocking(sync_names)
        .await
        .unwrap_or_else(|cause| Err(cause.into()))
        .map_err(unwritable)?;
    Ok(writer)
}

/// Takes a record to go on with it, and drops a torn last line.
pub(super) async fn open(dir: &MissionDir) -> Result<(LogWriter, History)> {
    let path = dir.record();
    let unwritable = |cause| Error::unwritable(&path, &cause);
    let file = OpenOptions::new().append(true).open(&path).map_err(unwritable)?;
    let sink = lock(file, &path).await?;
    let (history, position) = read(&path, |log| Ok((read_history(log)?, log.position())))?;
    Ok((LogWriter::at(sink, position).map_err(unwritable)?, history))
}

pub(super) fn append(writer: &mut LogWriter, line: &Line, at_ms: f64) -> io::Result<()> {
    Ok(writer.append(&Timed { line, at_ms }, Limit::Lifted)?)
}

async fn lock(file: File, path: &Path) -> Result<Sink> {
    match LockedFile::lock(file, path.into()).await {
        Err(error) if error.kind() == ErrorKind::Busy => {
            let busy = Diagnostic::new("another process is working on this mission");
            Err(Error::new(ErrorKind::Busy, busy)
                .with_help(format!("{} stops it", Term::PauseMission)))
        }
        locked => locked.map(Sink::Disk),
    }
}

fn read<T>(path: &Path, with: impl FnOnce(&mut LogReader) -> Result<T>) -> Result<T> {
    let file = File::open(path).map_err(|cause| Error::unreadable(path, &cause))?;
    let mut log = LogReader::new(Box::new(BufReader::new(file)), "the mission's record");
    with(&mut log).map_err(|error| error.in_file(path))
}

fn read_start(log: &mut LogReader) -> Result<Arc<Start>> {
    #[derive(Deserialize)]
    struct Marks {
        format: u64,
    }
    log.read_line()?;
    if let Ok(Marks { format }) = serde_json::from_slice(log.line())
        && format > FORMAT
    {
        let message = format!("this mission's record has format {format}, newer than {FORMAT}");
        return Err(Error::invalid(message).with_help("upgrade strategy"));
    }
    match log.accept(parse)? {
        Some(Timed { line: Line::Start(start), .. }) => Ok(start),
        _ => Err(log.damaged("it is not the start of a mission").at(1, 0)),
    }
}

fn read_history(log: &mut LogReader) -> Result<History> {
    let (mut history, mut budget) = (History::new(read_start(log)?), ParseBudget::default());
    while log.read_line()?
        && let Some(Timed { line, at_ms }) = log.accept(parse)?
    {
        let is_attempt = matches!(line, Line::Attempt(_));
        history.note(at_ms, line);
        if let Some(attempt) = history.attempts.last().filter(|_| is_attempt) {
            let metrics = attempt.metrics.iter().map(|piece| &piece.value);
            for kept in
                metrics.chain([&attempt.output]).filter(|it| it.is_array() || it.is_object())
            {
                (budget.spend(json::raw(kept).get().as_bytes(), 2))
                    .map_err(|fault| Error::invalid(format!("the list of attempts {fault}")))?;
            }
        }
    }
    Ok(history)
}

fn parse(log: &LogReader) -> Result<Timed<Line>> {
    check_fits_memory(log.line())
        .map_err(|fault| Error::invalid(format!("this line {fault}")).at(log.line_number(), 0))?;
    serde_json::from_slice(log.line()).map_err(|cause| log.damaged(&cause.to_string()))
}

impl MissionDir {
    pub fn start(&self) -> Result<Arc<Start>> {
        read(&self.record(), read_start)
    }

    pub fn history(&self) -> Result<History> {
        read(&self.record(), read_history)
    }
}
