//! Text from outside, on its way in and on its way into a message.

mod read;
mod show;

pub(crate) use read::*;
pub(crate) use show::*;

/// The byte order mark, in UTF-8.
pub(crate) const BOM: &[u8] = "\u{feff}".as_bytes();
