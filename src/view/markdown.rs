//! Markdown in which untrusted text makes no markup, link, image, mention or new line.

use crate::base::text::inert;

/// Text for a paragraph, a heading or a table's cell.
pub(crate) fn text(untrusted: &str) -> String {
    let mut escaped = String::with_capacity(untrusted.len());
    let shown = inert(untrusted);
    // Forges link addresses and mentions after escapes are read, but never inside code.
    for word in shown.trim().split_inclusive(' ') {
        if word.contains('@') || word.contains("://") || word.to_lowercase().contains("www.") {
            escaped.push_str(&cell(word.trim_end()));
            escaped.push_str(&word[word.trim_end().len()..]);
            continue;
        }
        for c in word.chars() {
            let starts_block = escaped.bytes().all(|byte| byte.is_ascii_digit());
            if "\\`*_[]<>&|#~$!".contains(c) || (starts_block && "-+=.)".contains(c)) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
    }
    escaped
}

/// Inline code, outside a table.
pub(crate) fn code(untrusted: &str) -> String {
    let shown = inert(untrusted);
    if shown.is_empty() {
        return String::new();
    }
    let ticks = "`".repeat(longest_ticks(&shown) + 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{shown}{pad}{ticks}")
}

/// Inline code for a table's cell, where a bar would end the cell even inside code.
pub(crate) fn cell(untrusted: &str) -> String {
    // Renderers disagree on whether a backslash before the bar's own undoes it.
    code(&untrusted.replace("\\|", "\\ |")).replace('|', "\\|")
}

/// A block of code that nothing inside can close. It ends with a line end.
pub(crate) fn fence(language: &'static str, untrusted: &str) -> String {
    let ticks = "`".repeat((longest_ticks(untrusted) + 1).max(3));
    let lines: Vec<_> = untrusted.lines().map(inert).collect();
    format!("{ticks}{language}\n{}\n{ticks}\n", lines.join("\n"))
}

/// A table, or nothing if it has no rows.
pub(crate) fn table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: String = rows.into_iter().map(|cells| row(&cells)).collect();
    if rows.is_empty() { rows } else { header(&titles) + &rows }
}

/// A table's first two lines.
pub(crate) fn header(titles: &[&str]) -> String {
    format!("{}|{}\n", row(titles), "---|".repeat(titles.len()))
}

/// A table's row, from cells that [`text`] or [`cell`] has made safe.
pub(crate) fn row(cells: &[impl AsRef<str>]) -> String {
    format!("| {} |\n", cells.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | "))
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_makes_no_markup_link_or_mention() {
        assert_eq!(text("- ![a](b) <i>\n|"), r"\- \!\[a\](b) \<i\>\\n\|");
        assert_eq!(
            text("1. ask @all at https://a.example"),
            r"1\. ask `@all` at `https://a.example`"
        );
    }

    #[test]
    fn code_cannot_be_closed_from_inside() {
        assert_eq!(cell("a`|b"), r"`` a`\|b ``");
        assert_eq!(fence("", "```\n\x1b"), "````\n```\n\\u{1b}\n````\n");
    }
}
