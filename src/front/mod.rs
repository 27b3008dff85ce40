//! What the command, the server and the Python package share.

pub mod bindings;
pub(crate) mod cut;
pub(crate) mod launch;
pub mod lean;
pub(crate) mod skills;
