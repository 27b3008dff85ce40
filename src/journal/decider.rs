//! Who decided on a request or replaced a policy, and by what route.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::remedy::FrontEnd;
use crate::base::text::clip;

/// As much as the deciding process knows. It is stored by users: add to it, and change nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Decider {
    /// `command`, `prompt`, `library`, `approver` or `elicitation`.
    route: String,
    /// The account that the process ran as: its name by the environment, and its real id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    uid: Option<u32>,
    /// What the MCP client whose user was asked calls itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    client: Option<String>,
}

impl Decider {
    /// Whoever gave this process's command, or called the library.
    pub fn caller() -> Self {
        Self::account(if FrontEnd::current() == FrontEnd::Command { "command" } else { "library" })
    }

    /// Whoever answers for this process's approver.
    pub fn approver() -> Self {
        Self::account(if FrontEnd::current() == FrontEnd::Command { "prompt" } else { "approver" })
    }

    /// The user of a client of the server.
    pub fn client(name: Option<&str>) -> Self {
        let client = name.map(|name| clip(name, 80).into());
        Self { route: "elicitation".into(), client, ..Self::default() }
    }

    fn account(route: &str) -> Self {
        let (user, uid) = (std::env::var("USER").ok(), rustix::process::getuid().as_raw());
        Self { route: route.into(), user, uid: Some(uid), client: None }
    }
}

/// Such as `ada (uid 1000) via command`. It may be a stranger's text.
impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.user, self.uid, &self.client) {
            (Some(user), Some(uid), _) => write!(f, "{} (uid {uid})", clip(user, 40))?,
            (None, Some(uid), _) => write!(f, "uid {uid}")?,
            (_, None, Some(client)) => write!(f, "the user of {}", clip(client, 40))?,
            (_, None, None) => f.write_str("a client's user")?,
        }
        write!(f, " via {}", clip(&self.route, 20))
    }
}
