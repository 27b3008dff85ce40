//! HTML that is safe by construction: markup comes from literals, and all else is escaped.

use std::fmt::{self, Display, Write};

use crate::base::text::is_active;

/// Markup. Make it with [`html!`], and join pieces with `collect` or [`push`](Self::push).
///
/// It has no `Display`, so that it cannot be mistaken for text and escaped twice.
#[derive(Clone, Debug, Default)]
pub(crate) struct Html(String);

/// Like `format!` with positional `{}` only. An [`Html`] goes in as it is, and anything else is
/// escaped, for use between tags or in a double-quoted attribute.
macro_rules! html {
    ($template:literal $(, $part:expr)* $(,)?) => {
        // `concat!` turns off `{name}`, which would capture a variable without escaping it.
        $crate::view::Html::from_template(format_args!(
            concat!($template) $(, $crate::view::Html::part(&$part))*
        ))
    };
}
pub(crate) use html;

/// What can go into a template.
pub(crate) trait Part {
    fn write(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result;
}

impl Html {
    /// For [`html!`] alone.
    pub fn from_template(filled: fmt::Arguments<'_>) -> Self {
        Self(fmt::format(filled))
    }

    /// For [`html!`] alone.
    pub fn part(part: &impl Part) -> impl Display {
        fmt::from_fn(|to| part.write(to))
    }

    pub fn push(&mut self, more: Self) {
        self.0.push_str(&more.0);
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(pieces: I) -> Self {
        Self(pieces.into_iter().map(|piece| piece.0).collect())
    }
}

impl Part for Html {
    fn write(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        to.write_str(&self.0)
    }
}

impl<T: Display> Part for T {
    fn write(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaping(to), "{self}")
    }
}

struct Escaping<'a, 'b>(&'a mut fmt::Formatter<'b>);

impl Write for Escaping<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match c {
            '&' => self.0.write_str("&amp;"),
            '<' => self.0.write_str("&lt;"),
            '>' => self.0.write_str("&gt;"),
            '"' => self.0.write_str("&#34;"),
            '\'' => self.0.write_str("&#39;"),
            '\n' | '\t' => self.0.write_char(c),
            c if is_active(c) => write!(self.0, "{}", c.escape_default()),
            c => self.0.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_escaped_once_and_markup_is_not() {
        let inner = html!("<b>{}</b>", "<i>&\u{202E}");
        let outer = html!(r#"<p title="{}">{}</p>"#, "\"'", inner);
        assert_eq!(outer.as_str(), r#"<p title="&#34;&#39;"><b>&lt;i&gt;&amp;\u{202e}</b></p>"#);
    }
}
