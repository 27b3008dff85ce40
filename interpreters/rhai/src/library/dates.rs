//! ISO 8601 dates, to and from the Unix seconds that `now()` gives.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use rhai::Engine;

use crate::diagnostic::{Diagnostic, Fallible, excerpt};

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("parse_date", parse_date)
        .register_fn("format_date", iso_date)
        .register_fn("format_date", |seconds: i64| iso_date(seconds as f64))
        .register_fn("format_date", format_date)
        .register_fn("format_date", |seconds: i64, format: &str| {
            format_date(seconds as f64, format)
        });
}

/// A missing time is midnight, and a missing offset is UTC.
fn parse_date(text: &str) -> Fallible<f64> {
    let invalid = |why: &dyn std::fmt::Display| {
        Diagnostic::new(format!("{} is not an ISO 8601 date: {why}", excerpt(text)))
            .help("write `2024-03-09`, `2024-03-09T14:30:00Z` or `2024-03-09 14:30:00+01:00`")
    };
    let pieces = Pieces::parse(text.trim()).map_err(|error| invalid(&error))?;
    if pieces.offset().is_none() && pieces.time_zone_annotation().is_some() {
        return Err(invalid(&"a named time zone needs its offset").into());
    }
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    Ok(offset.to_timestamp(local).map_err(|error| invalid(&error))?.as_duration().as_secs_f64())
}

fn iso_date(seconds: f64) -> Fallible<String> {
    Ok(timestamp(seconds)?.to_string())
}

fn format_date(seconds: f64, format: &str) -> Fallible<String> {
    if !format.contains('%') {
        let error = Diagnostic::new(format!("the date format {} has no field", excerpt(format)));
        return Err(error.help("write fields as in \"%Y-%m-%d %H:%M:%S\"").into());
    }
    strtime::format(format, timestamp(seconds)?).map_err(|error| {
        Diagnostic::new(format!("invalid date format {}: {error}", excerpt(format))).into()
    })
}

/// To the millisecond, since a float holds little more.
fn timestamp(seconds: f64) -> Fallible<Timestamp> {
    let timestamp = Timestamp::from_millisecond((seconds * 1000.0).round() as i64).ok();
    timestamp.filter(|_| seconds.is_finite()).ok_or_else(|| {
        Diagnostic::new(format!("{seconds} is out of range for a date"))
            .help("dates are Unix seconds: divide milliseconds by 1000.0")
            .into()
    })
}
