//! Reading YAML and TOML, into the values that the same data would give as JSON.

use rhai::{Array, Dynamic, Engine, Map};
use toml::de::{DeTable, DeValue};
use yaml_rust2::yaml::Hash;
use yaml_rust2::{Yaml, YamlLoader};

use super::scalar_text;
use crate::diagnostic::{Diagnostic, Fallible};
use crate::json::{self, BigInt};

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("parse_yaml", parse_yaml)
        .register_fn("parse_yaml_all", parse_yaml_all)
        .register_fn("parse_toml", parse_toml);
}

fn parse_yaml(text: &str) -> Fallible<Dynamic> {
    let mut documents = parse_yaml_all(text)?;
    if documents.len() > 1 {
        let message = format!("this YAML holds {} documents", documents.len());
        return Err(Diagnostic::new(message)
            .help("`parse_yaml_all` gives them as an array")
            .into());
    }
    Ok(documents.pop().unwrap_or_default())
}

fn parse_yaml_all(text: &str) -> Fallible<Array> {
    let documents = YamlLoader::load_from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| invalid("YAML", error.marker().line(), error.info()))?;
    let written = documents.into_iter().filter(|document| !document.is_badvalue());
    written.map(|document| from_yaml(document, 0)).collect()
}

fn invalid(format: &str, line: usize, why: &str) -> Diagnostic {
    Diagnostic::new(format!("invalid {format} on line {line}: {why}"))
}

fn from_yaml(node: Yaml, depth: usize) -> Fallible<Dynamic> {
    json::limit_depth(depth);
    Ok(match node {
        Yaml::Null => Dynamic::UNIT,
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Integer(integer) => integer.into(),
        // The library takes an integer outside `i64` for a float.
        Yaml::Real(digits) if json::read(&digits).is_ok_and(|value| value.is::<BigInt>()) => {
            Dynamic::from(BigInt(digits.into()))
        }
        Yaml::Real(_) => node.as_f64().unwrap_or(f64::NAN).into(),
        Yaml::String(text) => text.into(),
        Yaml::Array(items) => {
            let items = items.into_iter().map(|item| from_yaml(item, depth + 1));
            items.collect::<Fallible<Array>>()?.into()
        }
        Yaml::Hash(fields) => from_yaml_fields(fields, depth + 1)?.into(),
        Yaml::Alias(_) | Yaml::BadValue => {
            let message = "invalid YAML: a value does not fit its tag, or refers to itself";
            return Err(Diagnostic::new(message).into());
        }
    })
}

/// Under the key `<<` are maps whose fields count unless an earlier one, or this map, has them.
fn from_yaml_fields(fields: Hash, depth: usize) -> Fallible<Map> {
    let (mut map, mut merged) = (Map::new(), Array::new());
    for (key, value) in fields {
        let key = scalar_text("parse_yaml", &from_yaml(key, depth)?)?;
        let value = from_yaml(value, depth)?;
        if key == "<<" {
            merged = value.try_cast_result().unwrap_or_else(|one| vec![one]);
        } else if map.insert(key.as_str().into(), value).is_some() {
            return Err(
                Diagnostic::new(format!("invalid YAML: the key {key:?} is repeated")).into()
            );
        }
    }
    for other in merged {
        let other = other.try_cast::<Map>();
        for (key, value) in other.ok_or(Diagnostic::new("invalid YAML: `<<` merges only maps"))? {
            map.entry(key).or_insert(value);
        }
    }
    Ok(map)
}

fn parse_toml(text: &str) -> Fallible<Dynamic> {
    let text = text.trim_start_matches('\u{feff}');
    let at = |offset: usize, why: &str| {
        invalid("TOML", text[..text.floor_char_boundary(offset)].split('\n').count(), why)
    };
    let table = DeTable::parse(text)
        .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
    from_toml(&DeValue::Table(table.into_inner()), 0, 0)
        .map_err(|offset| at(offset, "the number does not fit in 64 bits").into())
}

/// The error is the offset of a number that cannot be read.
fn from_toml(value: &DeValue, offset: usize, depth: usize) -> Result<Dynamic, usize> {
    json::limit_depth(depth);
    let inner =
        |value: &toml::Spanned<DeValue>| from_toml(value.get_ref(), value.span().start, depth + 1);
    Ok(match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(digits) => {
            i64::from_str_radix(digits.as_str(), digits.radix()).map_err(|_| offset)?.into()
        }
        DeValue::Float(digits) => digits.as_str().parse::<f64>().map_err(|_| offset)?.into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(date) => date.to_string().into(),
        DeValue::Array(items) => items.iter().map(inner).collect::<Result<Array, _>>()?.into(),
        DeValue::Table(table) => {
            let mut map = Map::new();
            for (key, value) in table {
                map.insert(key.get_ref().as_ref().into(), inner(value)?);
            }
            map.into()
        }
    })
}
