//! The shell of a page: one file that runs no script and loads nothing.

use super::{Html, html};

/// Inline styles place the bars. With every source closed, no style can fetch anything.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// What surrounds a report's body. page.css lists the classes that every page has.
pub(crate) struct Page<'a> {
    pub title: &'a str,
    /// More styles, for this page alone.
    pub css: &'static str,
}

impl Page<'_> {
    /// What follows the body.
    pub const CLOSING: &'static str = "</main></body></html>\n";

    /// What precedes the body.
    pub fn opening(&self) -> String {
        let head = html!(
            r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>"#,
            POLICY,
            self.title
        );
        let shared = concat!(include_str!("page.css"), include_str!("waterfall.css"));
        format!("{}\n<style>\n{shared}{}</style></head><body><main>\n", head.as_str(), self.css)
    }

    /// The whole page.
    pub fn around(&self, body: &Html) -> String {
        [&self.opening(), body.as_str(), Self::CLOSING].concat()
    }
}
