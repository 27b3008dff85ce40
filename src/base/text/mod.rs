//! Text from outside, on its way in and on its way into a message.

mod read;
mod show;

pub(crate) use read::*;
pub(crate) use show::*;
