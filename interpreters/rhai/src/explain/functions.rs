//! Explains a call that matches no function.

use std::any::TypeId;

use rhai::{AST, Array, Blob, Dynamic, FnPtr, ImmutableString, Map};

use super::{advice, nearest};
use crate::diagnostic::Diagnostic;
use crate::{closure, engine};

/// What Python and JavaScript call things, and what to write here.
const HABITS: &[(&str, &str)] = &[
    ("length size", "write `x.len()`"),
    ("count", "write `items.filter(|x| ...).len()`"),
    ("includes has has_key hasOwnProperty contains_key", "write `x in items` or `\"key\" in map`"),
    ("str String", "write `x.to_string()`"),
    ("float Number", "write `parse_float(text)` or `n.to_float()`"),
    ("lower toLowerCase to_lowercase", "write `text.to_lower()`"),
    ("upper toUpperCase to_uppercase", "write `text.to_upper()`"),
    ("strip", "write `text.trim()`"),
    ("lstrip", "write `text.trim_start()`"),
    ("rstrip", "write `text.trim_end()`"),
    ("splitlines", "write `text.lines()`"),
    ("substring substr take skip", "write `x.slice(start, end)`"),
    ("replaceAll replace_all", "write `text.replace(old, new)`, which replaces all"),
    ("rjust zfill pad_left", "write `x.pad_start(width, fill)`"),
    ("ljust pad_right", "write `x.pad_end(width, fill)`"),
    ("format", "write `text ${value}` between backticks, and `x.to_fixed(2)` for decimals"),
    ("items", "write `map.entries()`, which gives `[key, value]` pairs"),
    ("enumerate", "write `for (item, index) in items`, or `items.map(|item, index| ...)`"),
    ("forEach", "write `for item in items { ... }`"),
    ("every", "write `items.all(|x| ...)`"),
    ("extend concat", "write `a + b`, or `a.append(b)` to change `a`"),
    ("unshift", "write `items.insert(0, x)`"),
    ("flat flatMap flat_map", "write `items.map(|x| ...).flatten()`"),
    ("findIndex find_index position", "write `items.index_of(|x| ...)`"),
    ("first last at", "write `items[0]` or `items[-1]`; `items.get(0)` gives () if there is none"),
    ("sorted sort_by_key", "write `items.sort()` or `items.sort_by(|x| x.key)`"),
    ("reversed rev", "write `items.reverse()`"),
    ("fold", "write `items.reduce(|total, x| ..., initial)`"),
    ("iter into_iter collect list clone copy", "leave it out: methods give arrays, and `=` copies"),
    ("avg average", "write `items.mean()`"),
    ("median", "write `items.percentile(50)`"),
    ("distinct uniq Set", "write `items.unique()`"),
    ("ceil", "write `x.ceiling()`"),
    ("pow", "write `x ** y`"),
    ("type isinstance", "write `type_of(x)`"),
    ("stringify dumps", "write `to_json(value)`"),
    ("loads", "write `parse_json(text)`"),
    ("btoa b64encode base64 base64_encode", "write `to_base64(text)`"),
    ("atob b64decode base64_decode", "write `from_base64(text)`"),
    ("encodeURIComponent quote", "write `url_encode(text)`"),
    ("decodeURIComponent unquote", "write `url_decode(text)`"),
    ("urlencode URLSearchParams", "write `to_query(map)` or `parse_query(text)`"),
    ("urlparse URL", "write `parse_url(text)`"),
    ("hmac", "write `hmac_sha256(key, text)`"),
    ("println echo", "write `print(text)`"),
    ("test matches search findall", "see `regex_test`, `regex_find_all` and `regex_captures`"),
    ("open", "write `read_file(path)` or `write_file(path, text)`"),
    ("fetch require call_tool", "the way out of the sandbox is `tool(\"name\", #{ ... })`"),
    ("Error Exception", "write `throw \"message\"`"),
];

pub const UNIT_HELP: &str = "() is what a missing key, a null or a function with no result gives; \
                             supply a default with `x ?? 0`, or skip it with `x?.key`";

/// Explains Rhai's "Function not found", whose text is `name (type, type)`.
pub fn mismatch(signature: &str, ast: &AST) -> Diagnostic {
    let signature = signature.replace("&str | ImmutableString | String", "string");
    let (name, types) = signature.split_once(" (").unwrap_or((&signature, ")"));
    let types = types.strip_suffix(')').unwrap_or(types);
    let list: Vec<_> = types.split(", ").collect();
    let specific = match (name, list.as_slice()) {
        _ if list.contains(&"()") => Some(UNIT_HELP),
        _ if list.contains(&"big_int") => {
            Some("this integer does not fit in 64 bits: use its `to_string()` or `to_float()`")
        }
        ("to_int" | "int", ["string"]) => Some("write `parse_int(text)`"),
        ("to_float", ["string"]) => Some("write `parse_float(text)`"),
        ("append", ["array", _]) => Some("add one item with `items.push(x)`"),
        ("get", ["map", _, _]) => Some("write `map[key] ?? fallback`"),
        ("contains" | "get", ["map", _]) => Some("a map's keys are strings: use `key.to_string()`"),
        ("join", ["string", "array"]) => Some("write `items.join(separator)`"),
        ("write_file", ["string", _]) => Some("make text of it with `to_json` or `to_csv`"),
        ("*", ["string", "i64"]) => Some("write `text.repeat(n)`"),
        ("!", _) => Some("only booleans are true or false: write `x == ()` or `x.is_empty()`"),
        ("-" | "*" | "/" | "%", _) if list.contains(&"string") => {
            Some("convert text with `parse_int` or `parse_float` first")
        }
        _ => None,
    };
    if name.starts_with("anon$") {
        return Diagnostic::new("a closure was called with the wrong number of arguments")
            .help("`map`, `filter` and the like take `|item|` or `|item, index|`");
    }
    if let Some((module, function)) = name.rsplit_once("::") {
        let message = format!("the module `{module}` has no public function `{function}({types})`");
        return Diagnostic::new(message);
    }
    if !rhai::is_valid_identifier(name) {
        let operands = list.join(" and ");
        return Diagnostic::new(format!("`{name}` does not work on {operands}"))
            .maybe_help(specific);
    }
    if !names(ast).any(|known| known == name) {
        return unknown_function(name, ast);
    }
    Diagnostic::new(format!("`{name}` does not take ({types})"))
        .help(specific.map_or_else(|| signatures(name, ast), Into::into))
}

pub fn unknown_function(name: &str, ast: &AST) -> Diagnostic {
    let help = match advice(HABITS, name) {
        Some(habit) => habit.into(),
        None if is_variable(name, ast) => format!("call a closure with `{name}.call(...)`"),
        None => match nearest(name, names(ast)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => {
                "`strategy primer` lists the functions; a tool is `tool(\"name\", args)`".into()
            }
        },
    };
    Diagnostic::new(format!("there is no function `{name}`")).help(help)
}

/// The ways to call a function.
pub fn signatures(name: &str, ast: &AST) -> String {
    let native = engine::functions()
        .iter()
        .filter(|function| function.name == name)
        .filter_map(|function| function.param_types.iter().map(|&id| type_name(id)).collect());
    let scripted = ast
        .iter_fn_def()
        .filter(|function| function.name == name)
        .map(|function| function.params.iter().map(ImmutableString::as_str).collect());
    let mut forms: Vec<_> = native
        .chain(scripted)
        .map(|types: Vec<_>| format!("{name}({})", types.join(", ")))
        .collect();
    forms.sort();
    forms.dedup();
    let note = if ast.iter_fn_def().any(|function| function.name == name) {
        format!("; in `x.{name}()`, `x` becomes `this` and is no argument")
    } else {
        String::new()
    };
    format!("there is {}{note}", forms.join(", "))
}

fn names(ast: &AST) -> impl Iterator<Item = &str> {
    let scripted = ast.iter_fn_def().filter(|function| !closure::is_closure(function));
    let native = engine::functions().iter().map(|function| function.name.as_str());
    scripted.map(|function| function.name.as_str()).chain(native.filter(|name| !name.contains('$')))
}

fn is_variable(name: &str, ast: &AST) -> bool {
    ast.iter_fn_def().any(|function| function.params.iter().any(|parameter| parameter == name))
        || !ast.walk(&mut |path: &[rhai::ASTNode]| {
            !matches!(path.last(), Some(rhai::ASTNode::Stmt(rhai::Stmt::Var(parts, ..)))
                if parts.0.name == name)
        })
}

/// `None` for the types that scripts seldom meet, whose forms would only be noise.
fn type_name(id: TypeId) -> Option<&'static str> {
    let known = [
        (TypeId::of::<Dynamic>(), "any"),
        (TypeId::of::<ImmutableString>(), "string"),
        (TypeId::of::<i64>(), "i64"),
        (TypeId::of::<f64>(), "f64"),
        (TypeId::of::<bool>(), "bool"),
        (TypeId::of::<char>(), "char"),
        (TypeId::of::<Array>(), "array"),
        (TypeId::of::<Map>(), "map"),
        (TypeId::of::<Blob>(), "blob"),
        (TypeId::of::<FnPtr>(), "closure"),
        (TypeId::of::<std::ops::Range<i64>>(), "range"),
        (TypeId::of::<rhai::Instant>(), "timestamp"),
    ];
    known.into_iter().find(|(known, _)| *known == id).map(|(_, name)| name)
}
