//! The pieces of offline HTML and Markdown reports, in which untrusted text stays text.

mod gauge;
mod html;
pub(crate) mod markdown;
mod page;
mod waterfall;

pub(crate) use gauge::Gauge;
pub(crate) use html::render;
pub(crate) use page::Page;
pub(crate) use waterfall::{Waterfall, pretty, show_ms};
