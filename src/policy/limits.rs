//! How much a run may use.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::json::parsed_size;
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::text::nearest;
use crate::base::units::{parse_count, parse_duration, parse_size, show_size};
use crate::{Error, Outcome, Result};

/// A ceiling, or the operator's word that there is none. Every ceiling orders below `Lifted`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit<T> {
    /// This much and no more.
    At(T),
    /// No ceiling: `none` on the command line, `null` in a report.
    Lifted,
}

impl<T> Limit<T> {
    /// The ceiling, if there is one.
    pub fn ceiling(self) -> Option<T> {
        match self {
            Self::At(ceiling) => Some(ceiling),
            Self::Lifted => None,
        }
    }

    /// The ceiling that `amount` is over, if it is.
    pub(crate) fn exceeded_by(self, amount: T) -> Option<T>
    where
        T: Ord,
    {
        self.ceiling().filter(|ceiling| amount > *ceiling)
    }
}

impl<T> From<T> for Limit<T> {
    fn from(ceiling: T) -> Self {
        Self::At(ceiling)
    }
}

impl<T: Serialize + Copy> Serialize for Limit<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.ceiling().serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Limit<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Lifted, Self::At))
    }
}

/// The limits of one run. Sizes are bytes. A limit stops the run: a guest cannot catch it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Wall clock from instantiation, less the time spent waiting for approval.
    #[serde(rename = "timeout_ms", with = "milliseconds")]
    pub timeout: Limit<Duration>,
    /// WASM fuel: about one unit an instruction.
    pub fuel: Limit<u64>,
    /// All of the guest's memories and tables together.
    pub memory: Limit<u64>,
    /// Tool calls, refused ones too.
    pub max_calls: Limit<u64>,
    /// One tool call. Unlike the others, this one reaches the guest as an error.
    #[serde(rename = "call_timeout_ms", with = "milliseconds")]
    pub call_timeout: Limit<Duration>,
    /// Calls in flight at once.
    pub concurrency: Limit<NonZeroU64>,
    /// Each of stdout and stderr. The rest is dropped and flagged, and the run goes on.
    pub max_log: Limit<u64>,
    /// One input, output, request or reply; and all metrics and events together.
    pub max_message: Limit<u64>,
    /// Bytes added under writable grants.
    pub max_disk: Limit<u64>,
    /// The run's record.
    pub max_journal: Limit<u64>,
    /// Compiling, which is outside `timeout`.
    #[serde(rename = "compile_timeout_ms", with = "milliseconds")]
    pub compile_timeout: Limit<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30).into(),
            fuel: 1_000_000_000_000.into(),
            memory: (512 << 20).into(),
            max_calls: 10_000.into(),
            call_timeout: Limit::Lifted,
            concurrency: const { NonZeroU64::new(16).unwrap() }.into(),
            max_log: (1 << 20).into(),
            max_message: (16 << 20).into(),
            max_disk: (256 << 20).into(),
            max_journal: (512 << 20).into(),
            compile_timeout: Duration::from_secs(60).into(),
        }
    }
}

/// How many times `max_message` a message may take once it is parsed.
const GROWTH: u64 = 16;

impl Limits {
    /// The names that [`set`](Self::set) takes.
    pub(crate) const NAMES: [&str; 11] = [
        "timeout",
        "fuel",
        "memory",
        "max_calls",
        "call_timeout",
        "concurrency",
        "max_log",
        "max_message",
        "max_disk",
        "max_journal",
        "compile_timeout",
    ];

    /// Sets a limit by its field's name, from text such as `5s`, `10M`, `64MiB` or `none`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let at_least_one = |text: &str| {
            NonZeroU64::new(parse_count(text)?).ok_or_else(|| "it must be at least 1".to_owned())
        };
        let outcome = match name {
            "timeout" => read(&mut self.timeout, value, parse_duration),
            "fuel" => read(&mut self.fuel, value, parse_count),
            "memory" => read(&mut self.memory, value, parse_size),
            "max_calls" => read(&mut self.max_calls, value, parse_count),
            "call_timeout" => read(&mut self.call_timeout, value, parse_duration),
            "concurrency" => read(&mut self.concurrency, value, at_least_one),
            "max_log" => read(&mut self.max_log, value, parse_size),
            "max_message" => read(&mut self.max_message, value, parse_size),
            "max_disk" => read(&mut self.max_disk, value, parse_size),
            "max_journal" => read(&mut self.max_journal, value, parse_size),
            "compile_timeout" => read(&mut self.compile_timeout, value, parse_duration),
            _ => {
                let help = match nearest(name, Self::NAMES) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => format!("the limits are {}", Self::NAMES.join(", ")),
                };
                return Err(Error::invalid(format!("there is no limit `{name}`")).with_help(help));
            }
        };
        outcome.map_err(|cause| Error::invalid(format!("{name}: {cause}")))
    }

    /// Stops the run if `what`, of this size, is over `max_message`.
    pub(crate) fn check_message(&self, what: &str, bytes: usize) -> Result<(), Stop> {
        let Some(ceiling) = self.max_message.exceeded_by(bytes as u64) else { return Ok(()) };
        let (size, ceiling) = (show_size(bytes as u64), show_size(ceiling));
        let size = if size == ceiling { format!("{bytes} bytes") } else { size };
        Err(too_large(format!("{what} came to {size}, over the limit of {ceiling}")))
    }

    /// As [`check_message`](Self::check_message), for JSON that the host is about to parse: that
    /// takes memory, and time in which no deadline is looked at.
    pub(crate) fn check_json(&self, what: &str, json: &[u8]) -> Result<(), Stop> {
        self.check_message(what, json.len())?;
        // Nothing shorter can come to much, and a low limit should not refuse an ordinary message.
        let size = if json.len() < 64 << 10 { 0 } else { parsed_size(json) };
        if self.max_message.exceeded_by(size / GROWTH).is_none() {
            return Ok(());
        }
        let size = show_size(size);
        Err(too_large(format!("{what} has so many small values that it would take {size} to hold")))
    }

    /// What JSON that is kept parsed counts for against `max_message`: more than its length if it
    /// has very many small values.
    pub(crate) fn weight_of_json(json: &[u8]) -> usize {
        json.len().max((parsed_size(json) / GROWTH) as usize)
    }

    /// The tighter of the two, limit by limit.
    pub(crate) fn narrow(&self, other: &Self) -> Self {
        Self {
            timeout: self.timeout.min(other.timeout),
            fuel: self.fuel.min(other.fuel),
            memory: self.memory.min(other.memory),
            max_calls: self.max_calls.min(other.max_calls),
            call_timeout: self.call_timeout.min(other.call_timeout),
            concurrency: self.concurrency.min(other.concurrency),
            max_log: self.max_log.min(other.max_log),
            max_message: self.max_message.min(other.max_message),
            max_disk: self.max_disk.min(other.max_disk),
            max_journal: self.max_journal.min(other.max_journal),
            compile_timeout: self.compile_timeout.min(other.compile_timeout),
        }
    }
}

fn too_large(message: String) -> Stop {
    Stop::limit(
        Outcome::MessageLimit,
        message,
        format!("pass less at once, or {}", Remedy::Raise("max_message")),
    )
}

fn read<T>(
    limit: &mut Limit<T>,
    text: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<(), String> {
    let lifted = text.trim().eq_ignore_ascii_case("none");
    *limit = if lifted { Limit::Lifted } else { Limit::At(parse(text)?) };
    Ok(())
}

mod milliseconds {
    use serde::de::Error;

    use super::{Deserialize, Deserializer, Duration, Limit, Serialize, Serializer};

    pub fn serialize<S: Serializer>(limit: &Limit<Duration>, to: S) -> Result<S::Ok, S::Error> {
        limit.ceiling().map(|duration| duration.as_nanos() as f64 / 1e6).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Limit<Duration>, D::Error> {
        match Option::<f64>::deserialize(from)? {
            Some(ms) if ms < 0.0 => Err(D::Error::custom("a duration cannot be negative")),
            Some(ms) => Ok(Duration::from_nanos((ms * 1e6).round() as u64).into()),
            None => Ok(Limit::Lifted),
        }
    }
}
