//! An entry's OAuth settings, in the spellings of the clients that have them.

use super::entry::Entry;
use super::keys::warn_ignored;
use super::variables::Place;
use crate::base::document::{Node, SettingError};

pub(in crate::tools::mcp) enum OAuth {
    /// The entry forbids it.
    Off,
    On(Box<OAuthSettings>),
}

/// Whatever is absent is discovered from the server.
#[derive(Clone, Default)]
pub(in crate::tools::mcp) struct OAuthSettings {
    /// Whether the entry speaks of OAuth at all.
    pub is_declared: bool,
    pub grant: Grant,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The address of a Client ID Metadata Document.
    pub client_metadata_url: Option<String>,
    /// In PEM, for `private_key_jwt`.
    pub private_key: Option<String>,
    pub signing_algorithm: Option<String>,
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
    pub redirect_uri: Option<String>,
    pub authorization_url: Option<String>,
    pub token_url: Option<String>,
    /// The address of the authorization server's metadata.
    pub metadata_url: Option<String>,
    /// The authorization server that the client's credentials are for.
    pub issuer: Option<String>,
    /// The resource indicator of RFC 8707.
    pub resource: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::tools::mcp) enum Grant {
    #[default]
    AuthorizationCode,
    ClientCredentials,
}

pub(super) fn read(entry: &mut Entry<'_>) -> Result<OAuth, SettingError> {
    let mut settings = OAuthSettings::default();
    // Cursor calls it `auth`, under which other clients have other things.
    let auth = &entry.node.value()["auth"];
    let spellings: &[&str] =
        if auth.is_object() || auth == "oauth" { &["oauth", "auth"] } else { &["oauth"] };
    if let Some(table) = entry.get(spellings) {
        if *table.value() == false || table.value()["enabled"] == false {
            return Ok(OAuth::Off);
        }
        settings.is_declared = true;
        if *table.value() != true && table.value() != "oauth" {
            for (key, node) in table.entries()? {
                if !node.value().is_null() && !settings.set(key, &node, entry)? {
                    warn_ignored(entry, &format!("oauth.{key}"), &node);
                }
            }
        }
    }
    // Codex, Kiro and Gemini have these beside the table.
    for (key, setting) in
        [("scopes", "scopes"), ("oauthScopes", "scopes"), ("oauth_resource", "resource")]
    {
        if let Some(node) = entry.get(&[key]) {
            settings.is_declared |= settings.set(setting, &node, entry)?;
        }
    }
    if entry.node.value()["authProviderType"] == "dynamic_discovery" {
        entry.get(&["authProviderType"]);
    }
    if let Some(port) = entry.top.get("mcp_oauth_callback_port") {
        settings.callback_port.get_or_insert(port_of(&port, entry)?);
    }
    Ok(OAuth::On(Box::new(settings)))
}

impl OAuthSettings {
    /// False if there is no such setting.
    fn set(
        &mut self,
        key: &str,
        node: &Node<'_>,
        entry: &mut Entry<'_>,
    ) -> Result<bool, SettingError> {
        let key = plain(key);
        let text = match key.as_str() {
            "clientid" => &mut self.client_id,
            "clientsecret" => &mut self.client_secret,
            "clientmetadataurl" | "clientidmetadataurl" => &mut self.client_metadata_url,
            "privatekey" | "privatekeypem" => &mut self.private_key,
            "signingalgorithm" => &mut self.signing_algorithm,
            "redirecturi" | "redirecturl" | "callbackurl" => &mut self.redirect_uri,
            "authorizationurl" | "authorizationendpoint" | "authorizeurl" | "authurl" => {
                &mut self.authorization_url
            }
            "tokenurl" | "tokenendpoint" => &mut self.token_url,
            "authservermetadataurl" | "metadataurl" => &mut self.metadata_url,
            "issuer" => &mut self.issuer,
            "resource" => &mut self.resource,
            "scope" | "scopes" | "oauthscopes" => {
                for item in node.items() {
                    let scopes = entry.text(&item, Place::Value)?;
                    self.scopes.extend(scopes.split_whitespace().map(String::from));
                }
                return Ok(true);
            }
            "callbackport" | "redirectport" => {
                self.callback_port = Some(port_of(node, entry)?);
                return Ok(true);
            }
            "grant" | "granttype" | "flow" => {
                self.grant = match plain(node.text()?).as_str() {
                    "authorizationcode" => Grant::AuthorizationCode,
                    "clientcredentials" => Grant::ClientCredentials,
                    _ => {
                        return Err(node
                            .fault(r#"it must be "authorization_code" or "client_credentials""#));
                    }
                };
                return Ok(true);
            }
            "type" => return Ok(node.text().is_ok_and(|kind| plain(kind).starts_with("oauth"))),
            other => return Ok(other == "enabled"),
        };
        let value = entry.text(node, Place::Value)?;
        if key == "clientsecret" || key.starts_with("privatekey") {
            entry.variables.secrets.add_setting(&key, &value);
        }
        *text = Some(value).filter(|value| !value.is_empty());
        Ok(true)
    }
}

/// `clientId`, `client_id` and `CLIENT_ID` are one key.
fn plain(word: &str) -> String {
    word.to_lowercase().replace(['_', '-'], "")
}

fn port_of(node: &Node<'_>, entry: &mut Entry<'_>) -> Result<u16, SettingError> {
    entry.text(node, Place::Value)?.parse().map_err(|_| node.fault("it must be a port's number"))
}
