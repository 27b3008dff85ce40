//! Keeping an operation's arguments from spelling the path of another, which the policy may deny.

use std::sync::{Arc, OnceLock};

use percent_encoding::percent_decode_str;
use reqwest::Method;

/// The method and the path of every operation in a file.
pub(super) type Routes = Arc<[(Method, String)]>;

pub(super) struct Route {
    method: Method,
    /// With `{name}` for each of its parameters.
    pub template: String,
    all: Routes,
    /// The templates that a server prefers to this one, as it does `/jobs/purge` to `/jobs/{id}`.
    /// They are found at the first call, so that loading a file takes linear time.
    narrower: OnceLock<Vec<String>>,
}

impl Route {
    pub fn new(method: &Method, path: &str, all: &Routes) -> Self {
        // Some files tell operations on one path apart by a fragment.
        let template = path.split('#').next().unwrap_or_default().into();
        Self { method: method.clone(), template, all: Arc::clone(all), narrower: OnceLock::new() }
    }

    /// Refuses a `path`, made from the template, that a server would take for another operation.
    pub fn check(&self, path: &str) -> Result<(), String> {
        let narrower = self.narrower.get_or_init(|| {
            let ours = &self.template;
            let others = self.all.iter().filter(|(method, other)| {
                *method == self.method && fits(other, ours) && !fits(ours, other)
            });
            others.map(|(_, other)| other.clone()).collect()
        });
        match narrower.iter().find(|other| fits(path, other)) {
            Some(other) => Err(format!(
                "they spell the path of another operation, {} {other}; call that one",
                self.method
            )),
            None => Ok(()),
        }
    }
}

/// Whether `path` is one of those that `template` stands for.
fn fits(path: &str, template: &str) -> bool {
    let mut given = segments(path);
    let is_next = |wanted: String| {
        given.next().is_some_and(|given| match (wanted.split_once('{'), wanted.rsplit_once('}')) {
            (Some((start, _)), Some((_, end))) => {
                given.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            }
            _ => given == wanted,
        })
    };
    segments(template).all(is_next) && given.next().is_none()
}

/// As the most lenient server reads them: decoded, in any case, and with or without a last slash.
fn segments(path: &str) -> impl Iterator<Item = String> {
    let route = path.split(['?', '#']).next().unwrap_or_default();
    let segments = route.trim_matches('/').split('/');
    segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().to_lowercase())
}
