//! Sums, averages and rounding, and what can be done with an integer too large for `i64`.

use rhai::{Array, Dynamic, Engine, FnPtr, NativeCallContext as Context};

use super::callback::Callback;
use crate::diagnostic::{Diagnostic, Fallible, excerpt, type_of};
use crate::json::BigInt;

pub fn register(engine: &mut Engine) {
    for (name, fold) in [("sum", sum as fn(&[Dynamic]) -> _), ("mean", mean)] {
        engine.register_fn(name, move |items: &mut Array| fold(items));
        engine.register_fn(name, move |context: Context, items: &mut Array, f: FnPtr| {
            fold(&Callback::new(&context, &f).on_each(items)?)
        });
    }
    // A JSON number may arrive as either type, so what works on a float works on an integer.
    for name in ["round", "floor", "ceiling", "to_int"] {
        engine.register_fn(name, |number: i64| number);
    }
    engine
        .register_fn("+", append_text::<i64>)
        .register_fn("+", append_text::<f64>)
        .register_fn("to_float", |number: f64| number)
        .register_fn("percentile", percentile)
        .register_fn("percentile", |items: &mut Array, rank: i64| percentile(items, rank as f64))
        .register_fn("round", round)
        .register_fn("round", |number: i64, digits: i64| match digits {
            0.. => number,
            _ => round(number as f64, digits) as i64,
        })
        .register_fn("to_fixed", to_fixed)
        .register_fn("to_fixed", |number: i64, digits: i64| to_fixed(number as f64, digits));

    engine
        .register_type_with_name::<BigInt>("big_int")
        .register_fn("==", |a: BigInt, b: BigInt| a == b)
        .register_fn("!=", |a: BigInt, b: BigInt| a != b)
        .register_fn("to_float", |big: BigInt| big.0.parse().unwrap_or(f64::NAN));
    for name in ["to_string", "to_debug", "print", "debug"] {
        engine.register_fn(name, |big: &mut BigInt| big.0.clone());
    }
}

pub fn as_number(value: &Dynamic) -> Option<f64> {
    value.as_float().or_else(|_| value.as_int().map(|integer| integer as f64)).ok()
}

/// As in stock Rhai `1 + "2"` is `"12"`, but that is mostly a sum over unparsed CSV fields.
fn append_text<N: Into<Dynamic>>(context: Context, number: N, text: &str) -> String {
    if text.starts_with(|c: char| c.is_ascii_digit() || c == '-') && text.parse::<f64>().is_ok() {
        Diagnostic::warn_once(context.call_position(), || {
            Diagnostic::new(format!("adding the string {} to a number joins them", excerpt(text)))
                .help("convert it with `parse_int` or `parse_float` first")
        });
    }
    format!("{}{text}", number.into())
}

fn numbers(function: &str, items: &[Dynamic]) -> Fallible<Vec<f64>> {
    let number = |(index, item): (usize, &Dynamic)| {
        as_number(item).ok_or_else(|| {
            let kind = type_of(item);
            Diagnostic::new(format!("`{function}` needs numbers, but item {index} is {kind}"))
                .help("convert text with `parse_float`, and replace () with `x ?? 0` or filter it")
                .into()
        })
    };
    items.iter().enumerate().map(number).collect()
}

fn sum(items: &[Dynamic]) -> Fallible<Dynamic> {
    if !items.iter().all(Dynamic::is_int) {
        return Ok(numbers("sum", items)?.iter().sum::<f64>().into());
    }
    let total = items.iter().flat_map(Dynamic::as_int).try_fold(0, i64::checked_add);
    total.map(Dynamic::from_int).ok_or_else(|| Diagnostic::new("the sum overflows i64").into())
}

fn mean(items: &[Dynamic]) -> Fallible<Dynamic> {
    let total: f64 = numbers("mean", items)?.iter().sum();
    Ok(if items.is_empty() { Dynamic::UNIT } else { (total / items.len() as f64).into() })
}

/// Interpolates linearly between the two nearest ranks.
fn percentile(items: &mut Array, percent: f64) -> Fallible<Dynamic> {
    if !(0.0..=100.0).contains(&percent) {
        return Err(Diagnostic::new(format!("`percentile` takes 0 to 100, not {percent}")).into());
    }
    let mut numbers = numbers("percentile", items)?;
    numbers.sort_unstable_by(f64::total_cmp);
    let Some(last) = numbers.len().checked_sub(1) else { return Ok(Dynamic::UNIT) };
    let rank = percent * last as f64 / 100.0;
    let (below, above) = (numbers[rank as usize], numbers[last.min(rank.ceil() as usize)]);
    Ok((below + (above - below) * rank.fract()).into())
}

/// Halves round away from zero.
fn round(number: f64, digits: i64) -> f64 {
    let scale = 10f64.powi(digits.unsigned_abs().min(308) as i32);
    let rounded = match digits {
        0.. => (number * scale).round() / scale,
        _ => (number / scale).round() * scale,
    };
    // Adding zero turns -0.0 into 0.0.
    if rounded.is_finite() { rounded + 0.0 } else { number }
}

fn to_fixed(number: f64, digits: i64) -> Fallible<String> {
    if !(0..=100).contains(&digits) {
        return Err(
            Diagnostic::new(format!("`to_fixed` takes 0 to 100 digits, not {digits}")).into()
        );
    }
    Ok(format!("{:.*}", digits as usize, round(number, digits)))
}
