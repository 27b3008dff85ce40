//! The secrets that an embedder names itself, which are taken out of what any tool answers.

use super::{MIN_ANNOUNCED, Secrets};
use crate::base::text::{clip, inert};
use crate::{Error, Result, Tools};

impl Tools {
    /// Keeps `value` from guests and out of journals. Wherever a tool's result, error or description
    /// holds it, plain or in a common encoding, it becomes `[redacted:NAME]`.
    ///
    /// It is an error if `value` is under four bytes, since it would turn up in results by chance.
    ///
    /// ```
    /// let tools = strategy_runtime::Tools::new().secret("DB_PASSWORD", "correct horse")?;
    /// # Ok::<(), strategy_runtime::Error>(())
    /// ```
    pub fn secret(self, name: &str, value: &str) -> Result<Self> {
        let value = value.trim();
        if value.len() < MIN_ANNOUNCED {
            let name = inert(name);
            let message =
                format!("the secret `{}` is under {MIN_ANNOUNCED} bytes", clip(&name, 80));
            return Err(Error::invalid(message).with_help("check that it is set"));
        }
        let mut secrets = Secrets::default();
        secrets.add(name, value, MIN_ANNOUNCED);
        secrets.add_credentials_of_scheme(name, value, MIN_ANNOUNCED);
        Ok(self.with_secrets(&secrets))
    }
}
