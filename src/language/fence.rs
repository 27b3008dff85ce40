//! A script that arrives as a Markdown code block, as models write them.

use super::Language;

impl Language {
    /// The script itself, if `text` is one whole code block in this language, and otherwise `text`.
    /// The fences become empty lines, so that every line keeps its number.
    pub fn without_fence(&self, text: String) -> String {
        self.fenced(&text).unwrap_or(text)
    }

    fn fenced(&self, text: &str) -> Option<String> {
        let block = text.trim_start();
        let mark = block.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
        let (opening, rest) = block.split_once('\n')?;
        let about = opening.trim_start_matches(mark);
        let fence = &opening[..opening.len() - about.len()];
        let label = about.split_whitespace().next();
        let is_own = |label| self.fences.iter().any(|own| own.eq_ignore_ascii_case(label));
        if fence.len() < 3 || !label.is_none_or(is_own) {
            return None;
        }
        // A block that is never closed may have been cut short, and must not run.
        let (script, closing) = rest.trim_end().rsplit_once('\n').unwrap_or(("", rest));
        let closes = |line: &str| {
            line.trim().strip_prefix(fence).is_some_and(|more| more.chars().all(|c| c == mark))
        };
        let lines_before = text[..text.len() - rest.len()].matches('\n').count();
        (closes(closing) && !script.lines().any(closes))
            .then(|| format!("{}{script}\n", "\n".repeat(lines_before)))
    }
}

#[cfg(test)]
mod tests {
    use super::Language;

    #[test]
    fn every_language_loses_its_own_fences_and_keeps_its_line_numbers() {
        for language in Language::all() {
            for label in language.fences.iter().chain(&[""]) {
                let text = format!("\n```{label}\none\n  two\n```\n\n");
                assert_eq!(language.without_fence(text), "\n\none\n  two\n", "{label}");
            }
            let text = "````\none\n```\n````";
            assert_eq!(language.without_fence(text.into()), "\none\n```\n");
        }
    }

    #[test]
    fn anything_but_one_whole_block_is_left_as_it_is() {
        for language in Language::all() {
            for text in [
                "```\none",
                "```\none\n```\ntwo",
                "```\na\n```\n```\nb\n```",
                "```cobol\none\n```",
                "`\none\n`",
            ] {
                assert_eq!(language.without_fence(text.into()), text);
            }
        }
    }
}
