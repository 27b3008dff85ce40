//! Explains a syntax error, above all one that is good Python or JavaScript.

use std::ops::Range;

use regex_lite::Regex;
use rhai::{LexError, ParseError, ParseErrorType, Position};

use super::{advice, nearest};
use crate::diagnostic::{Diagnostic, excerpt};
use crate::engine::INPUT;

const IMPORT_HELP: &str = "the built-in functions are always there; for a module in a library \
                           folder, write `import \"name\" as name;`";

/// Words of other languages, which Rhai finds reserved or undefined.
const WORDS: &[(&str, &str)] = &[
    (
        "await async",
        "leave it out: `tool(...)` waits by itself, and `tools([...])` runs many at once",
    ),
    ("null nil None undefined", "write `()`"),
    ("True False", "write `true` and `false`"),
    ("def function func", "write `fn name(a, b) { ... }`, or a closure `|a, b| ...`"),
    ("lambda", "write a closure as `|x| x + 1`"),
    ("var", "write `let`"),
    ("new", "leave it out: a map is `#{}`, an array `[]`, and an error `throw \"message\"`"),
    ("elif", "write `else if`"),
    ("and or not", "write `&&`, `||` and `!`; `not in` is `!in`"),
    ("is", "write `==`, and `x == ()` for a missing value"),
    ("raise", "write `throw \"message\"`"),
    ("except finally", "write `try { ... } catch (e) { ... }`"),
    ("pass", "write an empty block, `{}`"),
    ("match case", "write `switch x { 1 => ..., _ => ... }`"),
    ("typeof", "write `type_of(x)`"),
    ("delete del", "write `map.remove(\"key\")`"),
    ("console", "write `print(text)`"),
    ("JSON json", "write `parse_json(text)` and `to_json(value)`"),
    ("Math math", "write `max(a, b)`, `x.floor()`, `x.round(2)`, `random()` and so on"),
    ("Object", "write `map.keys()`, `map.values()` and `map.entries()`"),
    ("Date datetime", "write `now()`, `parse_date(text)` and `format_date(seconds)`"),
    ("Promise", "`tools([...])` runs many calls at once"),
    ("import from use", IMPORT_HELP),
    ("eval", "there is no `eval`; for JSON, write `parse_json(text)`"),
];

/// Shapes of other languages, matched on code whose strings and comments are blank.
const SHAPES: &[(&str, &str)] = &[
    (r#"(?m)^\s*import\s+[^"\s].*"#, IMPORT_HELP),
    (r"(?m)^\s*(```|~~~)", "take out the Markdown code fence, and all the text around it"),
    (r"[(=]\s*(\w+|\([\w, ]*\))\s*=>", "write a closure as `|x| x + 1`"),
    (r#"(^|[^#])\{\s*(\w+|" *"|' *')\s*:[^:]"#, "a map starts with `#{`, as in `#{ a: 1 }`"),
    (r"' {2,}'|''", "write a string in double quotes, as in \"text\"; 'x' is one character"),
    (r#"\bf["']"#, "write `text ${value}` between backticks"),
    (r#"\br["']|[(,]\s*/[^/* ]"#, "write a pattern between backticks, as in `\\d+`"),
    (r"[=!]==", "write `==` and `!=`"),
    (r"\+\+|--", "write `x += 1` and `x -= 1`"),
    (r"\.\.\.", "join arrays or maps with `a + b`"),
    (r"[^?]\?\s[^;]*:", "write `if condition { a } else { b }`, which has a value"),
    (r"(?m)(^|\s)#( |[a-z])", "a comment starts with `//`"),
    (
        r"\bfor\s*\((let|const|var)\b|\bfor\s*\(\w+ (of|in)\b",
        "write `for x in items` or `for i in 0..n`",
    ),
    (r"\bfor\s+\w+\s*,", "write `for (item, index) in items`, or `for key in map.keys()`"),
    (r"\[[^\[\]{};]+\bfor\b", "write `items.filter(|x| ...).map(|x| ...)`"),
    (
        r"\b(let|const)\s*[\[({]|\|\s*[\[(][\w, ]+[\])]\s*\|",
        "take it apart by hand: `let a = pair[0];`",
    ),
    (r"\blet\s+mut\b", "leave `mut` out: every variable can change"),
    (r"[=(]\s*try\b", "`try` has no value: assign inside it, or use `try_tool`"),
    (r"\bcatch\s+\w", "write `catch (e) { ... }`"),
    (r"\[\s*-?\w*\s*:\s*-?\w*\s*\]", "write `x.slice(start, end)`"),
    (r"#\{\s*\w+\s*[,}]", "give each key its value, as in `#{ id: id }`"),
    (r"(?m)^\s*(if|for|while|else|try)\b[^{]*:\s*$", "a block goes between `{` and `}`"),
];

/// How far from the error a shape may lie, in bytes.
const REACH: usize = 200;

/// The host unwraps a script that is one whole Markdown block in its language. Rhai would take any
/// other block for a string, and give that as the output.
pub fn code_fence(source: &str) -> Option<Diagnostic> {
    let text = source.trim_ascii_start();
    let (first, _) = text.strip_prefix("```")?.split_once('\n')?;
    let label = first.trim_start_matches('`').trim();
    // A string may start with a backtick, which is written twice.
    if label.contains('`') {
        return None;
    }
    let line = source[..source.len() - text.len()].split('\n').count();
    let message = if label.is_empty() || label.eq_ignore_ascii_case("rhai") {
        "this Markdown code block is never closed, or text follows it".into()
    } else {
        format!("this is a Markdown code block labelled {}, and it is run as Rhai", excerpt(label))
    };
    let help = "give one whole script in Rhai, with no fence; or name the script's language";
    Some(Diagnostic::new(message).help(help).at(Position::new(line.try_into().ok()?, 1)))
}

pub fn syntax(ParseError(kind, position): &ParseError, source: &str) -> Diagnostic {
    let code = blank_strings_and_comments(source);
    let (line, at) = locate(&code, *position);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = code[at..].split(|c| !is_word(c)).next().unwrap_or_default();
    let (before, after) = (code[..at].trim_end(), code[at + word.len()..].trim_start());

    let message = match &**kind {
        ParseErrorType::VariableUndefined(name) => format!("there is no variable `{name}`"),
        ParseErrorType::ModuleUndefined(name) => format!("no module is imported as `{name}`"),
        other => format!("syntax error: {other}"),
    };
    let is_key = before.ends_with('.') || (after.starts_with(':') && before.ends_with(['{', ',']));
    let help = match &**kind {
        ParseErrorType::BadInput(LexError::MalformedEscapeSequence(_)) => {
            Some("between backticks a backslash is plain, as in `\\d+`; or double it".into())
        }
        ParseErrorType::PropertyExpected | ParseErrorType::Reserved(_)
            if is_key && !word.is_empty() =>
        {
            Some(format!("`{word}` is a keyword: write `r[\"{word}\"]` and `#{{ \"{word}\": 1 }}`"))
        }
        ParseErrorType::Reserved(_) | ParseErrorType::VariableExpected
            if !word.is_empty()
                && ["let", "const", "for", "|"].iter().any(|w| before.ends_with(w)) =>
        {
            Some(format!("`{word}` is a keyword: choose another name"))
        }
        _ => advice(WORDS, word).or_else(|| shape(&code, &line, at)).map(Into::into),
    };
    let help = help.or_else(|| match &**kind {
        ParseErrorType::VariableUndefined(name) => Some(undefined(name, &code, at)),
        ParseErrorType::ModuleUndefined(_) => Some(IMPORT_HELP.into()),
        ParseErrorType::MissingToken(token, _) if token == ";" => {
            Some("end the statement before this one with `;`".into())
        }
        ParseErrorType::Reserved(word) if word.chars().all(is_word) => {
            Some(format!("`{word}` is a keyword: choose another name"))
        }
        _ => None,
    });
    Diagnostic::new(message).at(*position).maybe_help(help)
}

/// The advice for the foreign shape that is nearest to the error, on its line.
fn shape(code: &str, line: &Range<usize>, at: usize) -> Option<&'static str> {
    let start = code.floor_char_boundary(at.saturating_sub(REACH));
    let window = &code[start..code.ceil_char_boundary(at + REACH)];
    let distance = |pattern: &str| {
        let regex = Regex::new(pattern).expect("the patterns are valid");
        let spans = regex.find_iter(window).map(|found| start + found.start()..start + found.end());
        spans
            .filter(|span| span.start <= line.end && span.end > line.start)
            .map(|span| span.start.saturating_sub(at).max(at.saturating_sub(span.end)))
            .min()
    };
    let found = SHAPES.iter().filter_map(|(pattern, help)| Some((distance(pattern)?, *help)));
    // A shape further on is another mistake, which the parser has not come to.
    found.filter(|(distance, _)| *distance <= 2).min_by_key(|(distance, _)| *distance).map(|f| f.1)
}

fn undefined(name: &str, code: &str, at: usize) -> String {
    let declarations = Regex::new(r"\b(let|const|fn|for)\s+(\w+)").expect("the pattern is valid");
    let declared = declarations.captures_iter(code).find(|found| &found[2] == name);
    let declared = declared.and_then(|found| Some((found.get(1)?.as_str(), found.get(0)?.start())));
    let after = code[at..].strip_prefix(name).unwrap_or_default().trim_start();
    match declared {
        Some(("fn", _)) => format!("write `Fn(\"{name}\")`, or define the function further up"),
        Some(("const", _)) if in_function(code, at) => {
            format!("in a function, write `global::{name}`, or pass it as an argument")
        }
        Some(_) if in_function(code, at) => {
            "a function sees only its arguments and `input`: pass it in, or use a closure".into()
        }
        Some((_, start)) if start < at => {
            "a variable ends with its block: declare it earlier".into()
        }
        Some(_) => "declare it before this line".into(),
        None => {
            let words = code[..at].split(|c: char| !c.is_alphanumeric() && c != '_');
            let is_name = |word: &&str| word.starts_with(char::is_alphabetic);
            match nearest(name, words.filter(is_name).chain([INPUT])) {
                Some(near) => format!("did you mean `{near}`?"),
                None if after.starts_with('=') => format!("declare it with `let {name} = ...`"),
                None => "declare it with `let`; what the run was given is in `input`".into(),
            }
        }
    }
}

/// Whether the last `fn` before `at` is still open there.
fn in_function(code: &str, at: usize) -> bool {
    let Some((_, function)) = code[..at].rsplit_once("fn ") else { return false };
    let mut depth = 0;
    function.chars().all(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c != '}' || depth > 0
    })
}

/// The bytes of the position's line, and its own offset.
fn locate(code: &str, position: Position) -> (Range<usize>, usize) {
    let lines_before = position.line().map_or(usize::MAX, |line| line - 1);
    let start: usize = code.split_inclusive('\n').take(lines_before).map(str::len).sum();
    let line = code[start..].lines().next().unwrap_or_default();
    let column = line.char_indices().nth(position.position().unwrap_or(1) - 1);
    (start..start + line.len(), start + column.map_or(line.len(), |(offset, _)| offset))
}

/// Puts a space for each character of a string or a line comment, so that positions still hold.
fn blank_strings_and_comments(source: &str) -> String {
    let pattern = r#"//.*|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|`[^`]*`"#;
    let literals = Regex::new(pattern).expect("the pattern is valid");
    let blanked = literals.replace_all(source, |found: &regex_lite::Captures| {
        let literal = &found[0];
        let is_quote = |at| !literal.starts_with('/') && (at == 0 || at == literal.len() - 1);
        let blank = |(at, c)| if c == '\n' || is_quote(at) { c } else { ' ' };
        literal.char_indices().map(blank).collect::<String>()
    });
    blanked.into_owned()
}
