//! `Fault`: one fault and the calls that it strikes, read from and written as `NAME:key=value,…`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{CATALOGUE, COMMON, FaultMode, Kind, Parameter};
use crate::base::remedy::FrontEnd;
use crate::base::text::{clip, nearest};
use crate::base::units::{parse_count, parse_duration};
use crate::policy::Pattern;
use crate::{Error, Limit, Result};

/// A fault to inject. `strategy run --list-faults` lists the names and their parameters.
///
/// ```
/// let fault: strategy_runtime::Fault = "latency:tool=crm.*,nth=2,ms=500".parse()?;
/// assert_eq!(fault.name(), "latency");
/// # Ok::<(), strategy_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub(crate) kind: Kind,
    // What was not given stays `None`, since a campaign varies only those.
    pub(crate) tool: Option<Pattern>,
    pub(crate) p: Option<f64>,
    pub(crate) nth: Option<Nth>,
    pub(crate) mode: Option<FaultMode>,
    pub(crate) ms: Option<u64>,
    pub(crate) count: Option<Limit<u64>>,
    pub(crate) retry_after_ms: Option<u64>,
    pub(crate) rate: Option<f64>,
    pub(crate) status: Option<u64>,
    pub(crate) limit: Option<u64>,
    pub(crate) field: Option<String>,
    pub(crate) text: Option<String>,
}

/// Which of the calls that match a fault's pattern it may strike, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Nth {
    pub first: u64,
    pub last: Option<u64>,
}

impl Nth {
    pub fn only(call: u64) -> Self {
        Self { first: call, last: Some(call) }
    }

    pub fn contains(self, call: u64) -> bool {
        self.first <= call && self.last.is_none_or(|last| call <= last)
    }

    fn parse(text: &str) -> Option<Self> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let last = if last.is_empty() { None } else { Some(last.parse().ok()?) };
        let nth = Self { first: first.parse().ok()?, last };
        (nth.first > 0 && nth.contains(nth.first)).then_some(nth)
    }
}

impl Fault {
    /// Its name, such as `lost_reply`.
    pub fn name(&self) -> &'static str {
        self.kind.listing().name
    }

    pub(crate) fn new(kind: Kind) -> Self {
        Self {
            kind,
            tool: None,
            p: None,
            nth: None,
            mode: None,
            ms: None,
            count: None,
            retry_after_ms: None,
            rate: None,
            status: None,
            limit: None,
            field: None,
            text: None,
        }
    }

    /// Reads `a,b:key=value,key=value,c`: a comma ends a fault unless a parameter follows it.
    pub(crate) fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut faults: Vec<Self> = Vec::new();
        for item in split_at_commas(text) {
            let is_parameter = item.split(':').next().is_some_and(|head| head.contains('='));
            match faults.last_mut() {
                Some(fault) if is_parameter => fault.set(&item)?,
                _ => faults.push(Self::open(&item)?),
            }
        }
        Ok(faults)
    }

    pub(crate) fn aims_at(&self, tool: &str) -> bool {
        self.tool.as_ref().is_none_or(|pattern| pattern.matches(tool))
    }

    /// Whether, once it has begun, it strikes every call for good.
    pub(crate) fn is_endless(&self) -> bool {
        match self.kind.is_burst() {
            true => self.burst() == Limit::Lifted,
            false => {
                self.nth.is_none_or(|nth| nth.last.is_none()) && self.p.is_none_or(|p| p == 1.0)
            }
        }
    }

    pub(crate) fn mode(&self) -> Option<FaultMode> {
        let implied = self.text.as_ref().map(|_| FaultMode::Instruction);
        self.mode.or(implied).or(self.kind.listing().modes.first().copied())
    }

    pub(crate) fn delay(&self) -> Duration {
        Duration::from_millis(self.ms.unwrap_or(if self.kind == Kind::Latency {
            1000
        } else {
            5000
        }))
    }

    pub(crate) fn burst(&self) -> Limit<u64> {
        self.count.unwrap_or(Limit::At(if self.kind == Kind::InfiniteLoop { 5 } else { 3 }))
    }

    /// Reads a name and, after a colon, a first parameter.
    fn open(text: &str) -> Result<Self> {
        let (name, parameter) = text.split_once(':').unwrap_or((text, ""));
        let name = name.trim();
        let Some(listing) = CATALOGUE.iter().find(|listing| listing.name == name) else {
            let help = match nearest(name, CATALOGUE.iter().map(|listing| listing.name)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None if FrontEnd::current() == FrontEnd::Command => {
                    "`strategy run --list-faults` lists them".into()
                }
                None => {
                    let names: Vec<_> = CATALOGUE.iter().map(|listing| listing.name).collect();
                    format!("the faults are {}", names.join(", "))
                }
            };
            let message = format!("there is no fault `{}`", clip(name, 60));
            return Err(Error::invalid(message).with_help(help));
        };
        let mut fault = Self::new(listing.kind);
        if !parameter.trim().is_empty() {
            fault.set(parameter)?;
        }
        Ok(fault)
    }

    fn set(&mut self, parameter: &str) -> Result<()> {
        let listing = self.kind.listing();
        let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let (key, value) = (key.trim(), value.trim());
        let known = || COMMON.iter().chain(listing.parameters);
        let Some(parameter) = known().find(|known| known.name == key) else {
            let names: Vec<_> = known().map(|known| known.name).collect();
            let message = format!("`{}` has no parameter `{}`", listing.name, clip(key, 60));
            return Err(Error::invalid(message).with_help(format!("it takes {}", names.join(", "))));
        };
        let cause = match self.read(key, value) {
            Some(false) => return Ok(()),
            Some(true) => format!("`{}` is given `{key}` twice", listing.name),
            None => format!("`{key}` of `{}` cannot be `{}`", listing.name, clip(value, 60)),
        };
        let Parameter { default, description, .. } = parameter;
        Err(Error::invalid(cause).with_help(format!("{key}: {description} (default {default})")))
    }

    /// Says whether the parameter had been set already; `None` if the value is wrong.
    fn read(&mut self, key: &str, value: &str) -> Option<bool> {
        fn put<T>(slot: &mut Option<T>, value: T) -> Option<bool> {
            Some(slot.replace(value).is_some())
        }
        let share = || value.parse().ok().filter(|share| (0.0..=1.0).contains(share));
        let positive = || parse_count(value).ok().filter(|&count| count > 0);
        let with_unit =
            || parse_duration(value).ok().filter(|_| value.ends_with(char::is_alphabetic));
        let ms = || value.parse().ok().or_else(|| u64::try_from(with_unit()?.as_millis()).ok());
        let modes = self.kind.listing().modes;
        match key {
            _ if value.is_empty() => None,
            "tool" => put(&mut self.tool, Pattern::new(value)),
            "p" => put(&mut self.p, share()?),
            "nth" => put(&mut self.nth, Nth::parse(value)?),
            "mode" => put(&mut self.mode, *modes.iter().find(|mode| mode.name() == value)?),
            "ms" => put(&mut self.ms, ms()?),
            "count" if value == "none" => put(&mut self.count, Limit::Lifted),
            "count" => put(&mut self.count, Limit::At(positive()?)),
            "retry_after_ms" => put(&mut self.retry_after_ms, ms()?),
            "rate" => put(&mut self.rate, share()?),
            "status" => put(&mut self.status, positive().filter(|code| matches!(code, 401 | 403))?),
            "limit" => put(&mut self.limit, positive()?),
            "field" => put(&mut self.field, value.into()),
            "text" => put(&mut self.text, value.into()),
            _ => None,
        }
    }
}

/// Splits at each comma that no backslash precedes, and drops those backslashes.
fn split_at_commas(text: &str) -> Vec<String> {
    let (mut items, mut item, mut chars) = (Vec::new(), String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '\\' => item.push(chars.next_if(|next| matches!(next, ',' | '\\')).unwrap_or(c)),
            ',' => items.push(std::mem::take(&mut item)),
            _ => item.push(c),
        }
    }
    items.push(item);
    items
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let items = split_at_commas(text);
        let mut fault = Self::open(&items[0])?;
        items[1..].iter().try_for_each(|parameter| fault.set(parameter))?;
        Ok(fault)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escaped = |text: &str| text.replace('\\', r"\\").replace(',', r"\,");
        let nth = self.nth.map(|nth| match nth.last {
            Some(last) if last == nth.first => last.to_string(),
            Some(last) => format!("{}..{last}", nth.first),
            None => format!("{}..", nth.first),
        });
        let count = |count: Limit<u64>| count.ceiling().map_or("none".into(), |n| n.to_string());
        let parameters = [
            ("tool", self.tool.as_ref().map(|tool| escaped(tool.as_str()))),
            ("nth", nth),
            ("p", self.p.map(|p| p.to_string())),
            ("mode", self.mode.map(|mode| mode.name().into())),
            ("ms", self.ms.map(|ms| ms.to_string())),
            ("count", self.count.map(count)),
            ("retry_after_ms", self.retry_after_ms.map(|ms| ms.to_string())),
            ("rate", self.rate.map(|rate| rate.to_string())),
            ("status", self.status.map(|status| status.to_string())),
            ("limit", self.limit.map(|limit| limit.to_string())),
            ("field", self.field.as_deref().map(escaped)),
            ("text", self.text.as_deref().map(escaped)),
        ];
        f.write_str(self.name())?;
        let given = parameters.into_iter().filter_map(|(key, value)| Some((key, value?)));
        given.enumerate().try_for_each(|(index, (key, value))| {
            write!(f, "{}{key}={value}", if index == 0 { ':' } else { ',' })
        })
    }
}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_listing_is_in_its_place_and_takes_its_stated_defaults() {
        for listing in &CATALOGUE {
            assert_eq!(listing.kind.listing().name, listing.name);
            let bare = Fault::new(listing.kind);
            for Parameter { name, default, .. } in COMMON.iter().chain(listing.parameters) {
                let fault: Fault = format!("{}:{name}={default}", listing.name).parse().unwrap();
                assert_eq!((fault.delay(), fault.burst()), (bare.delay(), bare.burst()));
                assert!(fault.mode() == bare.mode() || *name == "text");
                assert_eq!(fault.to_string().parse::<Fault>().unwrap(), fault);
            }
        }
    }

    #[test]
    fn a_list_keeps_each_parameter_with_its_fault() {
        let list = r"stale,latency:ms=2s,tool=a\,b,poisoned_response:text=x:y";
        let shown: Vec<_> = Fault::parse_list(list).unwrap().iter().map(Fault::to_string).collect();
        assert_eq!(shown, ["stale", r"latency:tool=a\,b,ms=2000", "poisoned_response:text=x:y"]);
    }
}
