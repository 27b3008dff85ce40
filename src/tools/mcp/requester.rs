//! Sending an HTTP request to a remote server, with its headers and its OAuth token.

use std::sync::Arc;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url, redirect};

use super::failure::SendFailure;
use super::oauth::Tokens;
use crate::tools::http;

const MAX_REDIRECTS: usize = 5;

#[derive(Clone)]
pub(super) struct Requester {
    client: Client,
    tokens: Option<Arc<Tokens>>,
}

impl Requester {
    pub(super) fn new(
        url: &Url,
        headers: HeaderMap,
        tokens: Option<Arc<Tokens>>,
    ) -> Result<Self, SendFailure> {
        let origin = url.origin();
        // The other statuses would turn a POST into a GET, and another origin would get the headers.
        let redirects = redirect::Policy::custom(move |attempt| {
            let is_followed = matches!(attempt.status().as_u16(), 307 | 308)
                && attempt.url().origin() == origin
                && attempt.previous().len() <= MAX_REDIRECTS;
            if is_followed { attempt.follow() } else { attempt.stop() }
        });
        let client = http::client_for(url).default_headers(headers);
        Ok(Self { client: client.redirect(redirects).referer(false).build()?, tokens })
    }

    /// Sends the request that `build` makes. If the server refuses its token, which it does before
    /// any work, it is sent once more with a new one.
    pub(super) async fn send(
        &self,
        build: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<Response, SendFailure> {
        let send = |token: Option<&HeaderValue>| match token {
            Some(token) => build(&self.client).header(AUTHORIZATION, token).send(),
            None => build(&self.client).send(),
        };
        let Some(tokens) = &self.tokens else { return Ok(send(None).await?) };
        let (mut token, mut is_renewed) = (tokens.current().await, false);
        loop {
            let response = send(token.as_ref()).await?;
            let challenge = challenge_of(&response);
            let lacks_scope = response.status() == StatusCode::FORBIDDEN
                && challenge.as_deref().is_some_and(|text| text.contains("insufficient_scope"));
            if response.status() != StatusCode::UNAUTHORIZED && !lacks_scope {
                return Ok(response);
            }
            let remedy = if is_renewed {
                tokens.remedy_for_refusal()
            } else {
                match tokens.renew(token, challenge).await {
                    Ok(renewed) => {
                        (token, is_renewed) = (Some(renewed), true);
                        continue;
                    }
                    Err(remedy) => remedy,
                }
            };
            return Err(Box::pin(SendFailure::of_response(response, Some(&remedy))).await);
        }
    }
}

/// What a response says of how to get a token.
pub(super) fn challenge_of(response: &Response) -> Option<String> {
    let all = response.headers().get_all(WWW_AUTHENTICATE).iter();
    let mut all = all.filter_map(|challenge| challenge.to_str().ok());
    all.find(|challenge| challenge.to_ascii_lowercase().contains("bearer")).map(String::from)
}
