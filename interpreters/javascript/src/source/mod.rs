//! Turns what an author wrote into the JavaScript that QuickJS runs, and finds the way back.

mod globals;
mod marks;
mod positions;
mod typescript;
mod wrap;

use std::cell::RefCell;

use oxc::allocator::Allocator;
use oxc::ast::ast::Program;
use oxc::diagnostics::{Diagnostics, OxcDiagnostic};
use oxc::parser::{ParseOptions, Parser};
use oxc::span::SourceType;

pub use self::positions::Source;
use self::positions::{Edit, Splice};
pub use self::wrap::is_module;
use crate::diagnostic::{Diagnostic, Position};

thread_local!(static LOADED: RefCell<Vec<(String, &'static Source)>> = RefCell::default());

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Script,
    /// What it declares at its top level is there for a REPL's later cells.
    Cell,
}

impl Source {
    /// The script as an async function that gives its output: an expression, or a default export.
    pub fn script(text: String, is_typescript: bool, form: Form) -> Result<Self, Diagnostic> {
        let mut source = Self::new(text);
        if source.code.starts_with("#!") {
            source.code.replace_range(..2, "//");
        }
        source.return_final_object(source_type(is_typescript));
        if is_typescript {
            typescript::remove_types(&mut source, form)?;
        }
        let allocator = Allocator::default();
        let wrapped = wrap::script(&source, &source.parse(&allocator, source_type(false))?, form)?;
        source.splice(wrapped);
        Ok(source)
    }

    pub fn library(text: String, is_typescript: bool) -> Result<Self, Diagnostic> {
        let mut source = Self::new(text);
        if is_typescript {
            typescript::remove_types(&mut source, Form::Script)?;
        }
        Ok(source)
    }

    pub fn parse<'a>(
        &'a self,
        allocator: &'a Allocator,
        source_type: SourceType,
    ) -> Result<Program<'a>, Diagnostic> {
        let parsed = parser(allocator, &self.code, source_type).parse();
        self.first_error(&parsed.diagnostics)?;
        Ok(parsed.program)
    }

    pub fn first_error(&self, diagnostics: &Diagnostics) -> Result<(), Diagnostic> {
        diagnostics.errors().next().map_or(Ok(()), |error| Err(self.syntax_error(error)))
    }

    fn syntax_error(&self, error: &OxcDiagnostic) -> Diagnostic {
        // Where there are two places, as for a name that is declared twice, the later is at fault.
        let offset = error.labels.iter().map(|label| label.offset()).max().unwrap_or(0);
        Diagnostic::new(format!("SyntaxError: {}", error.message))
            .at(self.position(offset as usize))
            .help(error.help.as_deref())
    }

    /// JavaScript reads a final `{ total: 1 }` as a block, but its author means the output.
    fn return_final_object(&mut self, source_type: SourceType) {
        /// Bounds the work on a script that is full of blocks.
        const MAX_TRIES: usize = 8;
        let code = &self.code;
        let starts_statement = |at: &usize| {
            let before = code[..*at].trim_end_matches([' ', '\t']);
            before.is_empty() || before.ends_with(['\n', ';', '}'])
        };
        let braces = code.match_indices('{').map(|(at, _)| at);
        let mut starts: Vec<_> = braces.filter(starts_statement).collect();
        // The least indented are the likeliest, and of those the last.
        let indent = |at: usize| at - code[..at].trim_end_matches([' ', '\t']).len();
        starts.sort_by_key(|&at| (indent(at), usize::MAX - at));
        let found = starts.into_iter().take(MAX_TRIES).find(|&at| {
            let allocator = Allocator::default();
            let parse = |text| parser(&allocator, text, source_type).parse();
            let returned = format!("{};return {}", &code[..at], &code[at..]);
            let parsed = parse(&returned);
            // The braces of a final `if (…)` or `function f()` may be on a line of their own too.
            !parsed.diagnostics.has_errors()
                && wrap::ends_with_return(&parsed.program, at + 1)
                && !parse(&code[..at]).diagnostics.has_errors()
                && !wrap::continues_past(&parse(code).program, at)
        });
        if let Some(at) = found {
            let mut splice = Splice::of(code);
            splice.copy_with(vec![Edit::insert(at, ";return ")]);
            self.splice(splice.finish());
        }
    }
}

pub fn source_type(is_typescript: bool) -> SourceType {
    if is_typescript { SourceType::ts().with_module(true) } else { SourceType::mjs() }
}

fn parser<'a>(allocator: &'a Allocator, code: &'a str, source_type: SourceType) -> Parser<'a> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    Parser::new(allocator, code, source_type).with_options(options)
}

/// Keeps a module's source for the positions of its errors, and gives its code.
pub fn keep(name: &str, source: Source) -> &'static str {
    let source = Box::leak(Box::new(source));
    LOADED.with_borrow_mut(|loaded| loaded.push((name.into(), source)));
    &source.code
}

/// The author's own position for one of QuickJS's. There is none in the prelude.
pub fn locate(module: &str, line: usize, column: usize) -> Option<Position> {
    LOADED.with_borrow(|loaded| {
        let (_, source) = loaded.iter().rfind(|(name, _)| name == module)?;
        Some(source.position_of(line, column))
    })
}

/// The innermost place in the script itself, from a stack as prelude/errors.js writes it.
pub fn first_position(stack: &str) -> Option<Position> {
    stack.lines().find_map(|frame| {
        let (rest, column) =
            frame.strip_prefix("    at ")?.trim_end_matches(')').rsplit_once(':')?;
        let (rest, line) = rest.rsplit_once(':')?;
        let position = Position { line: line.parse().ok()?, column: column.parse().ok()? };
        crate::cell::is_running(rest.rsplit('(').next()?).then_some(position)
    })
}
