//! The last step of every page: maud has escaped the markup characters, and this spells out the rest.

use maud::Markup;

use crate::base::text::{is_active, spell_out};

/// The text of finished markup, with control and direction characters spelt out. Our own tags hold
/// none, so one pass over the whole covers every value, and no template can forget one.
pub(crate) fn render(markup: Markup) -> String {
    spell_out(&markup.into_string(), |c| is_active(c) && !matches!(c, '\n' | '\t')).into_owned()
}

#[cfg(test)]
mod tests {
    use maud::html;

    #[test]
    fn text_is_escaped_once_and_markup_is_not() {
        let inner = html! { b { ("<i>&\u{202E}\n") } };
        let outer = super::render(html! { p title=("\"\x1b") { (inner) } });
        assert_eq!(outer, "<p title=\"&quot;\\u{1b}\"><b>&lt;i&gt;&amp;\\u{202e}\n</b></p>");
    }
}
