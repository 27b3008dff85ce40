//! Trimming, replacing and padding strings. Lengths count characters.

use rhai::{Array, Dynamic, Engine, ImmutableString};

use super::{count, mutating, scalar_text};
use crate::diagnostic::Fallible;

pub fn register(engine: &mut Engine) {
    mutating("trim").register_into_engine(engine, |text: &mut ImmutableString| {
        if text.trim().len() < text.len() {
            *text = text.trim().into();
        }
        text.clone()
    });
    register_mutators::<ImmutableString>(engine);
    register_mutators::<char>(engine);

    for (name, at_start) in [("pad_start", true), ("pad_end", false)] {
        let pad = move |value: Dynamic, len: i64, fill: Dynamic| -> Fallible<String> {
            let text = scalar_text(name, &value)?;
            let fill = padding(&text, len, &scalar_text(name, &fill)?);
            Ok(if at_start { format!("{fill}{text}") } else { format!("{text}{fill}") })
        };
        engine.register_fn(name, pad);
        engine.register_fn(name, move |value, len| pad(value, len, ' '.into()));
    }
    engine
        .register_fn("trim_start", |text: &str| text.trim_start().to_owned())
        .register_fn("trim_end", |text: &str| text.trim_end().to_owned())
        .register_fn("lines", |text: &str| text.lines().map(Into::into).collect::<Array>())
        .register_fn("repeat", |text: &str, times: i64| text.repeat(count(times)));
}

/// Stock Rhai takes a string or a character for each of these arguments.
fn register_mutators<T: ToString + Clone + 'static>(engine: &mut Engine) {
    mutating("replace").register_into_engine(engine, replace::<T, ImmutableString>);
    mutating("replace").register_into_engine(engine, replace::<T, char>);
    mutating("pad").register_into_engine(
        engine,
        |text: &mut ImmutableString, len: i64, fill: T| {
            *text += padding(text, len, &fill.to_string());
            text.clone()
        },
    );
}

fn replace<F: ToString, T: ToString>(
    text: &mut ImmutableString,
    from: F,
    to: T,
) -> ImmutableString {
    *text = text.replace(&from.to_string(), &to.to_string()).into();
    text.clone()
}

/// As much of `fill`, repeated, as brings `text` up to `len`.
fn padding(text: &str, len: i64, fill: &str) -> String {
    fill.chars().cycle().take(count(len).saturating_sub(text.chars().count())).collect()
}
