//! Logins on disk. They are in the user's own folder for runs, which no grant can reach.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Account;
use crate::base::folders;

/// One account's file. It is stored by users: add to it, and change nothing.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredLogin {
    pub(super) credentials: StoredCredentials,
    /// The secret that the authorization server gave when we registered with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) client_secret: Option<String>,
    /// The `WWW-Authenticate` that led to the authorization server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) challenge: Option<String>,
    /// Scopes that the server has since asked for, which the next login asks the user for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) wanted_scopes: Vec<String>,
}

pub(super) struct LoginFile(PathBuf);

impl LoginFile {
    /// The name keeps two accounts on one server apart. The address keeps a token from whatever
    /// else another file calls by that name.
    pub(super) fn of(account: &Account) -> Result<Self, String> {
        let home =
            folders::home().ok_or("there is no home folder for logins; set STRATEGY_HOME")?;
        let key = Sha256::digest(format!("{}\n{}", account.server, account.url));
        Ok(Self(home.join(folders::LOGINS).join(hex::encode(&key[..16])).with_extension("json")))
    }

    pub(super) fn read(&self) -> Result<Option<StoredLogin>, String> {
        match std::fs::read(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.fault(&cause)),
            // serde's own message could quote a token.
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|_| self.fault(&"it is damaged")),
        }
    }

    pub(super) fn write(&self, login: &StoredLogin) -> Result<(), String> {
        let write = |file: &mut File| {
            file.write_all(&serde_json::to_vec(login)?)?;
            file.sync_all()
        };
        folders::write_by_rename(&self.0, write).map_err(|cause| self.fault(&cause))
    }

    /// Whether there was one.
    pub(super) fn remove(&self) -> Result<bool, String> {
        match std::fs::remove_file(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|cause| self.fault(&cause)),
        }
    }

    /// Keeps other processes from changing the login until the file is dropped. Many servers let a
    /// refresh token be used once, and end the login if it comes twice.
    pub(super) async fn lock(&self) -> Result<File, String> {
        let path = self.0.with_extension("lock");
        let locked = tokio::task::spawn_blocking(move || {
            let file = folders::open_private(&path, OpenOptions::new().create(true).append(true))?;
            file.lock().map(|()| file)
        });
        locked.await.unwrap_or_else(|lost| Err(lost.into())).map_err(|cause| self.fault(&cause))
    }

    fn fault(&self, cause: &dyn std::fmt::Display) -> String {
        format!("the login in {} cannot be used: {cause}", self.0.display())
    }
}
