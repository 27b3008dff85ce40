//! Policies: as files, and narrowed.

mod file;
mod narrowing;
