//! OAuth for remote servers: a user's login, its refresh, and client credentials for machines.
//!
//! The flows are rmcp's. What is here chooses among them, and keeps the tokens.

mod assertion;
mod discovery;
mod login;
mod store;
mod tokens;

use std::sync::Arc;

use reqwest::Url;

pub(crate) use self::login::{Login, PendingLogin};
pub(super) use self::tokens::Tokens;
use super::config::OAuthSettings;

/// Whom tokens are for: one entry of a configuration.
pub(super) struct Account {
    pub(super) server: Arc<str>,
    pub(super) url: Url,
    pub(super) settings: OAuthSettings,
}

/// `first`, then those of `more` that it lacks.
fn union(mut first: Vec<String>, more: impl IntoIterator<Item = String>) -> Vec<String> {
    for scope in more {
        if !first.contains(&scope) {
            first.push(scope);
        }
    }
    first
}
