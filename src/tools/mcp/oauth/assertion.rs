//! Client credentials that are a private key (RFC 7523). rmcp has this only with AWS-LC, whose C
//! build would take minutes of every install.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use rmcp::transport::auth::{AuthorizationMetadata, OAuthTokenResponse};
use rustls::SignatureScheme;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::super::config::OAuthSettings;
use super::discovery::{MAX_RESPONSE_BYTES, TIMEOUT, secure};
use crate::tools::http;

const ALGORITHMS: [(&str, SignatureScheme); 2] = [
    ("ES256", SignatureScheme::ECDSA_NISTP256_SHA256),
    ("RS256", SignatureScheme::RSA_PKCS1_SHA256),
];
const LIFE_SECONDS: i64 = 300;

/// Trades a signed assertion for a token.
pub(super) async fn exchange(
    settings: &OAuthSettings,
    metadata: &AuthorizationMetadata,
    scopes: &[String],
    resource: &str,
) -> Result<OAuthTokenResponse, String> {
    let url = secure(&metadata.token_endpoint)?;
    let (id, now) = (&settings.client_id, Timestamp::now().as_second());
    let mut unique = [0; 16];
    getrandom::fill(&mut unique).map_err(|cause| cause.to_string())?;
    let claims = json!({
        "iss": id,
        "sub": id,
        "aud": metadata.issuer.as_ref().unwrap_or(&metadata.token_endpoint),
        "iat": now,
        "exp": now + LIFE_SECONDS,
        "jti": hex::encode(unique),
    });
    let mut form = url.clone();
    form.query_pairs_mut()
        .clear()
        .append_pair("grant_type", "client_credentials")
        .append_pair(
            "client_assertion_type",
            "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        )
        .append_pair("client_assertion", &sign(settings, &claims)?)
        .append_pair("resource", resource)
        .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
    let posted = async {
        let request = http::client_for(&url).timeout(TIMEOUT).build()?.post(url);
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let request = request.header(ACCEPT, "application/json");
        let response = request.body(form.query().unwrap_or_default().to_owned()).send().await?;
        reqwest::Result::Ok((
            response.status(),
            http::read_body(response, MAX_RESPONSE_BYTES).await?,
        ))
    };
    let (status, body) = posted.await.map_err(|error| http::cause_of(&error))?;
    let body: Value = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
    let said = ["error", "error_description"].map(|key| body[key].as_str().unwrap_or_default());
    let refusal = format!("the authorization server answered HTTP {status} {}", said.join(" "));
    let token = serde_json::from_value(body).ok().filter(|_| status.is_success());
    token.ok_or_else(|| refusal.trim().into())
}

/// A JSON Web Token of these claims.
fn sign(settings: &OAuthSettings, claims: &Value) -> Result<String, String> {
    let pem = settings.private_key.as_deref().unwrap_or_default();
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok();
    let key =
        key.and_then(|key| CryptoProvider::get_default()?.key_provider.load_private_key(key).ok());
    let wanted = |name: &str| settings.signing_algorithm.as_ref().is_none_or(|it| it == name);
    let mut usable = ALGORITHMS.into_iter().filter(|(name, _)| wanted(name));
    let (algorithm, signer) = usable
        .find_map(|(name, scheme)| Some((name, key.as_ref()?.choose_scheme(&[scheme])?)))
        .ok_or(
            "`privateKey` must be the PEM text of a P-256 key for ES256, or an RSA key for RS256",
        )?;
    let parts = [&json!({"alg": algorithm, "typ": "JWT"}), claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = signer.sign(signed.as_bytes()).map_err(|cause| cause.to_string())?;
    if algorithm == "ES256" {
        signature = side_by_side(&signature).ok_or("the signature has an unknown form")?;
    }
    Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

/// TLS writes the two numbers of a P-256 signature as a DER sequence, and a JWT as 32 bytes each.
fn side_by_side(der: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut both) = (der.get(2..)?, vec![0; 64]);
    for half in both.chunks_mut(32) {
        let number;
        (number, rest) = rest.get(2..)?.split_at_checked(usize::from(*rest.get(1)?))?;
        let number = &number[number.len().saturating_sub(32)..];
        half[32 - number.len()..].copy_from_slice(number);
    }
    Some(both)
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_and_padded_numbers_take_32_bytes_each() {
        let der = [&[0x30, 38, 2, 1, 7, 2, 33, 0][..], &[0x80; 32]].concat();
        let expected = [&[0; 31][..], &[7], &[0x80; 32]].concat();
        assert_eq!(super::side_by_side(&der), Some(expected));
    }
}
