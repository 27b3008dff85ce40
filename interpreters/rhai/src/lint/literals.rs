//! Looks at literals whose spelling the syntax tree has lost.

use rhai::{AST, ASTNode, Expr, Position};

use super::tree::visit;
use crate::diagnostic::Diagnostic;

/// Rhai reads an integer literal that does not fit `i64` as a float, and loses digits.
pub fn oversized_integer(ast: &AST, source: &str) -> Option<Diagnostic> {
    // Looking for that many digits is far quicker than walking the tree.
    const DIGITS: usize = 19;
    let mut numbers = source.as_bytes().split(|byte| !byte.is_ascii_digit() && *byte != b'_');
    numbers.find(|number| number.len() >= DIGITS)?;

    let mut text = SourceText::new(source);
    let mut found = None;
    visit(ast, &mut |node| {
        if let ASTNode::Expr(Expr::FloatConstant(float, position)) = node
            && float.abs() >= i64::MAX as f64
            && !text
                .from(*position)
                .trim_start_matches(|c: char| c.is_ascii_digit() || "_- ".contains(c))
                .starts_with(['.', 'e', 'E'])
        {
            let help = "write it as a float with `.0`, or keep it exact with `parse_json(\"...\")`";
            let error = Diagnostic::new("this integer does not fit in 64 bits");
            found.get_or_insert(error.at(*position).help(help));
        }
    });
    found
}

/// The script's text by position. Lines are found on first use, which few scripts come to.
pub struct SourceText<'a> {
    source: &'a str,
    lines: Option<Vec<&'a str>>,
}

impl<'a> SourceText<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, lines: None }
    }

    /// The rest of the line.
    fn from(&mut self, position: Position) -> &'a str {
        let lines = self.lines.get_or_insert_with(|| self.source.lines().collect());
        let line = position.line().and_then(|line| lines.get(line - 1)).unwrap_or(&"");
        let column = position.position().unwrap_or(1);
        line.char_indices().nth(column - 1).map_or("", |(start, _)| &line[start..])
    }
}

pub fn plain_template(
    string: &str,
    position: Position,
    text: &mut SourceText,
) -> Option<Diagnostic> {
    let (inside, _) = string.split_once("${")?.1.split_once('}')?;
    // `${HOME}` is more likely meant for a shell, and `${1}` for a regular expression.
    let is_variable = inside.starts_with(|c: char| c.is_ascii_lowercase());
    (is_variable && text.from(position).starts_with('"')).then(|| {
        Diagnostic::new(format!("`${{{inside}}}` is not filled in between double quotes"))
            .at(position)
            .help("put the string between backticks, or write #\"...\"# to keep it as it is")
    })
}
