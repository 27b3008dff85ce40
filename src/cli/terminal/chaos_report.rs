//! A campaign's results as text: the verdict, the counts, the matrix, then each failure.

use super::diagnostic::labelled;
use super::layout;
use crate::base::text::{clip, counted, inert};
use crate::engines::chaos::views::CellSummary;
use crate::engines::chaos::{Failure, Results, Verdict};

const INDENT: &str = "  ";
const LISTED: usize = 10;
/// The tools that stand side by side. More start another table.
const ACROSS: usize = 4;

/// The results, inert.
pub(crate) fn render(results: &Results) -> String {
    let (verdict, headline) = (results.verdict_word(), results.headline());
    let name = inert(&results.strategy);
    let mut sections = vec![format!("{verdict}  {name}  {headline}  (seed {})\n", results.seed)];
    sections.extend(results.warnings().iter().map(|it| labelled(INDENT, "warning", it)));
    sections.push(counts(results));
    sections.extend(matrix(results));
    sections.extend(results.failures.iter().take(LISTED).map(|it| failure(results, it)));
    if let Some(more @ 1..) = results.failures.len().checked_sub(LISTED) {
        let more = counted(more, "more failure");
        sections.push(format!("{INDENT}and {more}; --json, --markdown and --html list all\n"));
    }
    sections.extend(results.notes().iter().map(|note| labelled(INDENT, "note", note)));
    sections.join("\n")
}

fn counts(results: &Results) -> String {
    let width = results.trials.to_string().len();
    let row = |verdict: Verdict| {
        let fails = results.failures.iter().any(|failure| failure.verdict == verdict);
        let count = format!("{:width$}", results.verdicts[verdict]);
        [verdict.to_string(), count, if fails { "fails the campaign" } else { "" }.into()]
    };
    layout::table(INDENT, &Verdict::ALL.map(row))
}

fn matrix(results: &Results) -> Vec<String> {
    fn row(first: &str, mut rest: impl Iterator<Item = String>) -> [String; ACROSS + 1] {
        std::array::from_fn(
            |at| if at == 0 { first.into() } else { rest.next().unwrap_or_default() },
        )
    }
    // Capitals stand out where there is no colour.
    let label = |worst: &Option<CellSummary>| match worst {
        Some(worst) if results.fail_on.contains(&worst.verdict) => worst.label().to_uppercase(),
        Some(worst) => worst.label(),
        None => "-".into(),
    };
    let grid = results.grid();
    let table = |(page, tools): (usize, &[&str])| {
        let mut rows = vec![row("fault alone", tools.iter().map(|tool| clip(tool, 30).into()))];
        let cells = |cells: &[_]| cells.iter().skip(page * ACROSS).map(label).collect::<Vec<_>>();
        rows.extend(grid.rows.iter().map(|(fault, all)| row(fault, cells(all).into_iter())));
        layout::table(INDENT, &rows)
    };
    grid.tools.chunks(ACROSS).enumerate().map(table).collect()
}

fn failure(results: &Results, failure: &Failure) -> String {
    let mut text = labelled(INDENT, failure.verdict.as_str(), &inert(&failure.title()));
    text += &layout::marked("    ", "    ", &inert(&failure.reason));
    // Never wrapped, so that it can be copied whole.
    text.extend(failure.command(results).map(|command| format!("    {command}\n")));
    text
}
