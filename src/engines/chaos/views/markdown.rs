//! Results as Markdown, for a pull request or a job's summary.

use crate::engines::chaos::{Results, Verdict};
use crate::view::markdown::{cell, code, fence, header, row, text};

impl Results {
    /// The verdicts, the matrix and the failures as Markdown, in which untrusted text stays text.
    pub fn to_markdown(&self) -> String {
        let mut page = format!(
            "# Chaos {}: {}\n\n{}, with seed {}.\n\n",
            self.verdict_word(),
            code(&self.strategy),
            self.headline(),
            self.seed
        );
        page.extend(self.warnings().iter().map(|it| format!("> **Warning:** {}\n\n", text(it))));
        page += &header(&Verdict::ALL.map(Verdict::as_str));
        page += &row(&Verdict::ALL.map(|verdict| self.verdicts[verdict].to_string()));
        page.extend(self.notes().iter().map(|note| format!("\n> {}\n", text(note))));

        let grid = self.grid();
        if !grid.rows.is_empty() {
            let tools: Vec<_> = grid.tools.iter().map(|tool| cell(tool)).collect();
            let titles: Vec<_> = ["fault"].into_iter().chain(tools.iter().map(|t| &**t)).collect();
            page += &format!("\n## Faults by tool\n\n{}\n\n", Self::MATRIX_CAPTION);
            page += &header(&titles);
        }
        for (fault, cells) in grid.rows {
            let cells = cells.into_iter().map(|worst| match worst {
                Some(worst) if self.fail_on.contains(&worst.verdict) => {
                    format!("**{}**", worst.label())
                }
                Some(worst) => worst.label(),
                None => String::new(),
            });
            page += &row(&[cell(fault)].into_iter().chain(cells).collect::<Vec<_>>());
        }

        if !self.failures.is_empty() {
            page += "\n## Failures\n";
        }
        for failure in &self.failures {
            page += &format!("\n### {}: {}\n\n", failure.verdict, code(&failure.title()));
            page += &format!("{}\n", text(&failure.reason));
            let command = failure.command(self);
            page.extend(command.map(|command| format!("\n{}", fence("sh", &command))));
        }
        page
    }
}
