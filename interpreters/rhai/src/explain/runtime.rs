//! Explains why a running script stopped.

use std::panic::PanicHookInfo;

use rhai::{AST, Dynamic, EvalAltResult, Position};

use super::functions::{self, UNIT_HELP};
use crate::diagnostic::Diagnostic;
use crate::engine::{self, MAX_CALL_DEPTH};
use crate::{json, library, modules, rewrite};

const LOCKED_HELP: &str = "copy what the closure needs first, as in `let keys = m.keys();` or \
                           `let limit = config.limit;`";

/// Explains an error that nothing caught. A stack overflow ends the run here.
pub fn runtime(error: &EvalAltResult, ast: &AST) -> Diagnostic {
    let positions = positions(error);
    let innermost = positions.last().copied().unwrap_or_default();
    let diagnostic = describe(error.unwrap_inner(), modules::tree_at(innermost).unwrap_or(ast));
    // An error in a module is shown at the line of the script that led to it.
    let own = positions.iter().rfind(|position| modules::describe(**position).is_none());
    let diagnostic =
        diagnostic.in_module(innermost).at(own.copied().unwrap_or(modules::in_script(innermost)));
    if matches!(error.unwrap_inner(), EvalAltResult::ErrorStackOverflow(_)) {
        diagnostic.overflow();
    }
    rewrite::missed_keys().into_iter().fold(diagnostic, Diagnostic::help)
}

pub fn panic(panic: &PanicHookInfo) -> Diagnostic {
    // Rhai reports a locked variable as an error, but panics on a locked global.
    if engine::input().is_locked() {
        return Diagnostic::new("a function reads `input` while a method is changing it")
            .help(LOCKED_HELP);
    }
    let cause = panic.payload_as_str().unwrap_or("no reason given");
    Diagnostic::new(format!("the Rhai interpreter gave up: {cause}"))
}

/// The known positions of an error and of the calls that it came through, outermost first.
fn positions(mut error: &EvalAltResult) -> Vec<Position> {
    use EvalAltResult::{ErrorInFunctionCall, ErrorInModule};
    let mut positions = vec![error.position()];
    while let ErrorInFunctionCall(.., inner, _) | ErrorInModule(_, inner, _) = error {
        error = inner;
        positions.push(error.position());
    }
    positions.retain(|position| !position.is_none());
    positions
}

fn describe(error: &EvalAltResult, ast: &AST) -> Diagnostic {
    use EvalAltResult::*;
    match error {
        ErrorRuntime(value, _) => thrown(value),
        ErrorFunctionNotFound(signature, _) => functions::mismatch(signature, ast),
        ErrorVariableNotFound(name, _) if name.contains("::") && !name.starts_with("global::") => {
            Diagnostic::new(format!("there is no variable `{name}`"))
                .help("a module shows a variable with `export const NAME = ...;`")
        }
        ErrorStackOverflow(_) => {
            Diagnostic::new(format!("calls are nested more than {MAX_CALL_DEPTH} deep"))
                .help("look for a recursion that never ends, or write it as a loop")
        }
        ErrorDataRace(name, _) => {
            let is_named = rhai::is_valid_identifier(name);
            let subject = if is_named { format!("`{name}`") } else { "a variable".into() };
            Diagnostic::new(format!("a closure uses {subject} while a method is working on it"))
                .help(LOCKED_HELP)
        }
        ErrorDotExpr(text, _) => match text.split('\'').collect::<Vec<_>>()[..] {
            [_, property, _, kind, ..] => no_property(property, kind),
            _ => Diagnostic::new(text),
        },
        ErrorMismatchDataType(wanted, found, _) => {
            let found = engine::get().map_type_name(found);
            let help = match (wanted.as_str(), found) {
                ("bool", _) => Some("only booleans are true or false: write `x != ()` or `n > 0`"),
                (_, "()") => Some(UNIT_HELP),
                ("string", "i64") => Some("a map's keys are strings: use `map[key.to_string()]`"),
                ("i64", "f64") => Some("convert it with `to_int()`"),
                _ => None,
            };
            Diagnostic::new(format!("expected {wanted}, but found {found}")).maybe_help(help)
        }
        ErrorIndexingType(types, _) => Diagnostic::new(format!("cannot index {types}"))
            .maybe_help(types.starts_with("()").then_some(UNIT_HELP)),
        ErrorFor(_) => Diagnostic::new("`for` needs an array, a range or a string").help(
            "for a map, write `for key in map.keys()`; for a value that may be (), `x ?? []`",
        ),
        ErrorNonPureMethodCallOnConstant(name, _) => {
            Diagnostic::new(format!("`{name}` changes its value, which is a constant here"))
                .help("copy it to a variable with `let` first")
        }
        ErrorArrayBounds(len, index, _) => {
            Diagnostic::new(format!("index {index} is outside an array of length {len}"))
                .help("`items.get(index)` gives () where there is no item")
        }
        other => {
            let (text, place) = (other.to_string(), format!(" ({})", other.position()));
            Diagnostic::new(text.strip_suffix(&place).unwrap_or(&text))
        }
    }
}

fn no_property(property: &str, kind: &str) -> Diagnostic {
    let help = match (property, kind) {
        (_, "()") => Some(UNIT_HELP.into()),
        ("length" | "size", _) => Some("write `.len()`".into()),
        ("message", "string") => Some("a thrown string is caught as that string".into()),
        _ if engine::functions().iter().any(|function| function.name == property) => {
            Some(format!("a method needs parentheses: `.{property}()`"))
        }
        (_, "string") => Some("if the text is JSON, read it with `parse_json` first".into()),
        (_, "array") => Some(format!("for that of each item, write `.map(|x| x.{property})`")),
        _ => None::<String>,
    };
    Diagnostic::new(format!("{kind} has no property `{property}`")).maybe_help(help)
}

/// A string is its own message, and so is the `message` of a map.
fn thrown(value: &Dynamic) -> Diagnostic {
    let field = |key: &str| value.as_map_ref().ok()?.get(key)?.clone().into_string().ok();
    let message = match (field("kind"), field("message")) {
        (Some(kind), Some(message)) => library::describe_failure(&kind, &message),
        (None, Some(message)) => message,
        _ if value.is_string() => value.to_string(),
        _ => {
            format!("the script threw {}", json::write(value).unwrap_or_else(|_| value.to_string()))
        }
    };
    Diagnostic::new(message).maybe_help(field("help"))
}
