//! The shell of a page: one file that runs no script and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::render;

/// Inline styles place the bars. With every source closed, no style can fetch anything.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const SHARED_CSS: &str = concat!(include_str!("page.css"), include_str!("waterfall.css"));

/// What surrounds a report's body. page.css lists the classes that every page has.
pub(crate) struct Page<'a> {
    pub title: &'a str,
    /// More styles, for this page alone.
    pub css: &'static str,
}

impl Page<'_> {
    /// What follows the body.
    pub const CLOSING: PreEscaped<&'static str> = PreEscaped("</main></body></html>\n");

    /// What precedes the body. It leaves tags open, so that a long body can be streamed.
    pub fn opening(&self) -> Markup {
        html! {
            (DOCTYPE)
            (PreEscaped(r#"<html lang="en">"#))
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (self.title) }
                style { (PreEscaped(SHARED_CSS)) (PreEscaped(self.css)) }
            }
            (PreEscaped("<body><main>\n"))
        }
    }

    /// The whole page.
    pub fn around(&self, body: Markup) -> String {
        render(html! { (self.opening()) (body) (Self::CLOSING) })
    }
}
