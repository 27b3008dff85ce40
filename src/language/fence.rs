//! A script that arrives as a Markdown code block, as models write them.

use super::{Language, Notation};

impl Language {
    /// The script itself, if `text` is one whole code block in this language, and otherwise `text`.
    /// The fences become empty lines, so that every line keeps its number.
    pub fn without_fence(&self, text: String) -> String {
        self.fenced(&text).unwrap_or(text)
    }

    /// How many bytes of `rest` come before the line that `closes` a block with this `label`. A line
    /// inside a Python string closes nothing. Other languages' strings are not looked into.
    pub fn block_length(
        &self,
        label: &str,
        rest: &str,
        closes: impl Fn(&str) -> bool,
    ) -> Option<usize> {
        let is_python = self.notation == Notation::Python && self.takes_label(label);
        let (mut length, mut open) = (0, None);
        for line in rest.split_inclusive('\n') {
            if open.is_none() && closes(line) {
                return Some(length);
            }
            if is_python {
                open = open_python_string(line, open);
            }
            length += line.len();
        }
        None
    }

    fn takes_label(&self, label: &str) -> bool {
        label.is_empty() || self.fences.iter().any(|own| own.eq_ignore_ascii_case(label))
    }

    fn fenced(&self, text: &str) -> Option<String> {
        let block = text.trim_start();
        let mark = block.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
        let (opening, rest) = block.split_once('\n')?;
        let about = opening.trim_start_matches(mark);
        let fence = &opening[..opening.len() - about.len()];
        let label = about.split_whitespace().next().unwrap_or_default();
        if fence.len() < 3 || !self.takes_label(label) {
            return None;
        }
        // A block that is never closed may have been cut short, and must not run.
        let (script, closing) = rest.trim_end().rsplit_once('\n').unwrap_or(("", rest));
        let closes = |line: &str| {
            line.trim().strip_prefix(fence).is_some_and(|more| more.chars().all(|c| c == mark))
        };
        let lines_before = text[..text.len() - rest.len()].matches('\n').count();
        (closes(closing) && self.block_length(label, script, closes).is_none())
            .then(|| format!("{}{script}\n", "\n".repeat(lines_before)))
    }
}

/// The triple quote that is open at the end of `line`, given the one that was open at its start.
fn open_python_string(line: &str, mut open: Option<&'static str>) -> Option<&'static str> {
    const QUOTES: [&str; 4] = ["\"\"\"", "'''", "\"", "'"];
    let mut rest = line.as_bytes();
    while let Some(&first) = rest.first() {
        let length = match open {
            Some(_) if first == b'\\' => 2,
            Some(quote) if rest.starts_with(quote.as_bytes()) => {
                open = None;
                quote.len()
            }
            Some(_) => 1,
            None if first == b'#' => break,
            None => {
                open = QUOTES.into_iter().find(|quote| rest.starts_with(quote.as_bytes()));
                open.map_or(1, str::len)
            }
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    open.filter(|quote| quote.len() == 3)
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
    #[cfg(feature = "python")]
    fn a_fence_inside_a_python_string_is_part_of_the_script() {
        let python = &crate::language::PYTHON;
        for script in [
            "text = \"\"\"\n```json\n{}\n```\n\"\"\"\ntext\n",
            "# it's \"\"\"\ntext = '''é \\''' \"\"\"\n```\n'''\n",
        ] {
            let text = format!("```python\n{script}```");
            assert_eq!(python.without_fence(text), format!("\n{script}"));
        }
        for first in ["# '''", "quotes = \"'''\"", "'''closed'''"] {
            let two_blocks = format!("```python\n{first}\n```\n```\n2\n```");
            assert_eq!(python.without_fence(two_blocks.clone()), two_blocks);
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
