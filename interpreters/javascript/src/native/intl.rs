//! What `Intl` takes from libraries: CLDR's data, time zones, plural rules and collation.

use fixed_decimal::Decimal;
use icu_collator::Collator;
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_locale_core::Locale;
use icu_plurals::{PluralCategory, PluralRules};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, Function, Result, Value};
use unicode_segmentation::UnicodeSegmentation;

/// What cldr/extract.mjs wrote: a line that indexes the rest, which is pieces of JSON.
static CLDR: &str = include_str!(env!("STRATEGY_CLDR"));

/// Parses one piece, such as `de/numbers`. A run reads only those that it uses.
pub fn data(ctx: Ctx<'_>, key: String) -> Result<Option<Value<'_>>> {
    let find = || {
        let (index, pieces) = CLDR.split_once('\n')?;
        let (_, entry) = index.split_once(&format!(" {key}="))?;
        let (start, end) = entry.split(' ').next()?.split_once('-')?;
        pieces.get(start.parse().ok()?..end.parse().ok()?)
    };
    find().map(|json| ctx.json_parse(json)).transpose()
}

/// A zone's name as the database spells it.
pub fn zone_name(name: String) -> Option<String> {
    TimeZone::get(&name).ok()?.iana_name().map(String::from)
}

/// A zone's offset in seconds at a time in milliseconds, and whether that is summer time.
pub fn zone_offset(name: String, time: f64) -> Option<List<(i32, bool)>> {
    let zone = TimeZone::get(&name).ok()?;
    let info = zone.to_offset_info(Timestamp::from_second((time / 1e3).floor() as i64).ok()?);
    Some(List((info.offset().seconds(), info.dst().is_dst())))
}

/// The plural category of a number, given as its digits.
pub fn plural(locale: String, digits: String, ordinal: bool) -> Option<&'static str> {
    let locale = locale.parse::<Locale>().ok()?.into();
    let rules = if ordinal {
        PluralRules::try_new_ordinal(locale)
    } else {
        PluralRules::try_new_cardinal(locale)
    };
    Some(match rules.ok()?.category_for(&digits.parse::<Decimal>().ok()?) {
        PluralCategory::Zero => "zero",
        PluralCategory::One => "one",
        PluralCategory::Two => "two",
        PluralCategory::Few => "few",
        PluralCategory::Many => "many",
        PluralCategory::Other => "other",
    })
}

/// A function that compares two strings. The locale's `-u-` extension has the other options.
pub fn collator<'js>(
    ctx: Ctx<'js>,
    locale: String,
    sensitivity: String,
    ignore_punctuation: bool,
) -> Result<Function<'js>> {
    let mut options = CollatorOptions::default();
    options.strength = Some(match sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.alternate_handling = ignore_punctuation.then_some(AlternateHandling::Shifted);
    let parsed = locale.parse::<Locale>().ok();
    let collator = parsed
        .and_then(|locale| Collator::try_new(locale.into(), options).ok())
        .ok_or_else(|| Exception::throw_range(&ctx, &format!("`{locale}` has no collation")))?;
    Function::new(ctx, move |a: rquickjs::String<'js>, b: rquickjs::String<'js>| -> Result<i32> {
        Ok(collator.compare_utf8(a.to_cstring()?.as_bytes(), b.to_cstring()?.as_bytes()) as i32)
    })
}

/// The length of each character that a reader sees, in UTF-16 units.
pub fn graphemes(text: String) -> Vec<usize> {
    text.graphemes(true).map(|grapheme| grapheme.encode_utf16().count()).collect()
}
