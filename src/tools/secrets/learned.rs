//! Credentials that are in no configuration, such as OAuth's tokens.

use super::{MIN_ANNOUNCED, Secrets};
use crate::base::sync::lock;

/// For each server. A long-lived host gets tokens without end, and the old ones have expired.
const KEPT: usize = 8;

impl Secrets {
    pub(crate) fn learn(&self, server: &str, name: &str, value: &str) {
        if value.is_empty() {
            return;
        }
        let mut learned = lock(&self.1);
        let values = &mut learned.values;
        values.retain(|[of, _, known]| of != server || known != value);
        values.push([server, name, value].map(String::from));
        if values.iter().filter(|[of, ..]| of == server).count() > KEPT
            && let Some(oldest) = values.iter().position(|[of, ..]| of == server)
        {
            values.remove(oldest);
        }
        let mut all = Self(self.0.clone(), Default::default());
        for [_, name, value] in values {
            all.add(name, value, MIN_ANNOUNCED);
        }
        learned.all = Some(all.0.into());
    }

    pub(super) fn has_learned(&self, name: &str) -> bool {
        lock(&self.1).values.iter().any(|[_, known, _]| known == name)
    }
}
