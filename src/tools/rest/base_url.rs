//! An entry's URL, which no request may leave.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::base::text::clip;

/// Servers and proxies decode a path once each, and some normalise Unicode as well.
const MAX_DECODINGS: usize = 4;
const DOTS: [char; 5] = ['.', '\u{2024}', '\u{2025}', '\u{FE52}', '\u{FF0E}'];
const SEPARATORS: [char; 5] = ['/', '\\', '\u{FE68}', '\u{FF0F}', '\u{FF3C}'];

pub(super) struct BaseUrl {
    /// With no user, password or query.
    url: Url,
    /// The entry's own query goes with every request as it was written, since a credential in it
    /// would not be recognised in another spelling.
    query: String,
    reserved: Vec<String>,
}

impl BaseUrl {
    pub fn new(mut url: Url) -> Self {
        let query = url.query().unwrap_or_default().to_owned();
        let reserved = url.query_pairs().map(|(name, _)| parameter_key(&name)).collect();
        url.set_query(None);
        url.set_fragment(None);
        // These fail only for a URL that can have no user.
        let _ = (url.set_username(""), url.set_password(None));
        Self { url, query, reserved }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Where a guest's `path` and `query` lead. The error says what to change.
    pub fn resolve(&self, path: &str, query: &[(String, String)]) -> Result<Url, String> {
        let refused = |why: &str| format!("the path `{}` {why}", clip(path, 200));
        if path.contains(|c: char| c.is_control() || c == '\\' || c == '#') {
            return Err(refused("holds a `#`, a `\\` or a control character; percent-encode it"));
        }
        let (route, own_query) = path.split_once('?').unwrap_or((path, ""));
        // Before it is parsed, which would resolve them: a rule must see the path that is sent.
        if may_climb(route) {
            return Err(refused("has a part that a server could read as `.` or `..`"));
        }
        let outside = || refused("is outside the API's `url`; give a path below that");
        let mut url = match route.split_once("//") {
            // A whole URL, as in a link to the next page.
            Some((scheme, _)) if !scheme.contains('/') && scheme.ends_with(':') => {
                Url::parse(route).map_err(|_| outside())?
            }
            Some(("", _)) => return Err(outside()),
            _ if route.is_empty() => self.url.clone(),
            _ => {
                let mut url = self.url.clone();
                url.set_path(&format!("{}/{}", self.prefix(), route.trim_start_matches('/')));
                url
            }
        };
        if !self.holds(&url) {
            return Err(outside());
        }
        url.set_query(Some(own_query).filter(|query| !query.is_empty()));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        // Some servers also split a query at `;`.
        let pairs = url.query().unwrap_or_default().split(['&', ';']);
        let mut names = pairs.map(|pair| pair.split_once('=').map_or(pair, |(name, _)| name));
        if let Some(name) = names.find(|name| self.reserves(name)) {
            return Err(format!("the query parameter `{}` cannot be set", clip(name, 80)));
        }
        Ok(self.with_own_query(url))
    }

    /// Where a redirect from `from` leads, unless that is outside.
    pub fn follow(&self, from: &Url, location: &str) -> Option<Url> {
        let mut url = from.join(location).ok()?;
        url.set_fragment(None);
        // A server often repeats the query, with the entry's part of it.
        let pairs = url.query().unwrap_or_default().split('&');
        let is_free = |pair: &&str| {
            !pair.split(';').any(|pair| self.reserves(pair.split('=').next().unwrap_or(pair)))
        };
        let query = pairs.filter(is_free).collect::<Vec<_>>().join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        (self.holds(&url) && !may_climb(url.path())).then(|| self.with_own_query(url))
    }

    /// Whether a server could take this query parameter for one of the entry's, or for a change of
    /// method, which would turn a read into a write.
    pub fn reserves(&self, name: &str) -> bool {
        let name = parameter_key(name);
        name == "_method" || self.reserved.contains(&name)
    }

    fn prefix(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }

    fn holds(&self, url: &Url) -> bool {
        let rest = url.path().strip_prefix(self.prefix());
        // The authority has any user and password, as well as the host and the port.
        (url.scheme(), url.authority()) == (self.url.scheme(), self.url.authority())
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn with_own_query(&self, mut url: Url) -> Url {
        if !self.query.is_empty() {
            let theirs = url.query().map(|query| format!("{query}&")).unwrap_or_default();
            url.set_query(Some(&format!("{theirs}{}", self.query)));
        }
        url
    }
}

/// A name as the most lenient server reads it. PHP takes `api.key` and `api_key[]` for `api_key`.
fn parameter_key(name: &str) -> String {
    let name = percent_decode_str(name).decode_utf8_lossy().to_lowercase();
    let name = name.split(['[', '\0']).next().unwrap_or_default();
    name.trim_start_matches([' ', '+']).replace(['.', ' ', '+'], "_")
}

/// Whether some server could find a `.` or `..` segment in `path`.
fn may_climb(path: &str) -> bool {
    // Lax decoders read overlong UTF-8, such as `%c0%ae`, as a dot.
    let Ok(mut path) = percent_decode_str(path).decode_utf8() else { return true };
    for _ in 0..MAX_DECODINGS {
        match percent_decode_str(&path).decode_utf8_lossy() {
            Cow::Borrowed(_) => return path.split(SEPARATORS).any(is_dot_segment),
            Cow::Owned(decoded) => path = Cow::Owned(decoded),
        }
    }
    true
}

fn is_dot_segment(segment: &str) -> bool {
    // Java's servers drop what follows a `;`, and a proxy that decodes ends the path at the others.
    let name = segment.split([';', '?', '#', '\0']).next().unwrap_or_default();
    let mut marks = name.chars().filter(|c| !c.is_whitespace() && !c.is_control());
    (1..=2).contains(&marks.clone().take(3).count()) && marks.all(|c| DOTS.contains(&c))
}
