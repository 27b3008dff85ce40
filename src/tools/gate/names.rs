//! Telling an interpreter which tool a name with `_` in it means. The answer depends on the tools
//! of the day, so it is recorded.

use serde_json::json;
use serde_json::value::RawValue;

use super::Gate;
use crate::base::json;
use crate::base::outcome::Stop;
use crate::journal::{Entry, NameLookup, Tape};

impl Gate {
    /// Gives a reply whose value is the exact name, or null if that cannot be told now.
    pub async fn resolve(&mut self, tape: &mut Tape, written: &str) -> Result<Box<RawValue>, Stop> {
        let recalled = tape.recall(
            || Entry::name_action(written),
            |step| match step {
                Entry::Name(lookup) if lookup.written == written => Ok(lookup.reply),
                other => Err(other.into()),
            },
        )?;
        if let Some(reply) = recalled {
            return Ok(reply);
        }
        let (tools, policy) = (self.tools.clone(), self.policy.clone());
        let lookup = async {
            let lookup = tools.exact_name(written, &policy);
            match policy.call_timeout(written) {
                Some(limit) => tokio::time::timeout(limit, lookup).await.unwrap_or(Ok(None)),
                None => lookup.await,
            }
        };
        if let Some((server, _)) =
            tools.servers_for(written, &policy).find(|(_, it)| it.known_tools().is_none())
        {
            tape.begin_server_start(server);
        }
        let found = self.alongside(tape, lookup).await?;
        tape.end_server_start();
        let reply = json::raw(&match found {
            Ok(name) => json!({ "ok": name }),
            Err(error) => json!({ "error": error }),
        });
        let (at_us, written) = (tape.now_us(), written.to_owned());
        let server_starts = tape.server_starts.take();
        tape.record(&Entry::Name(NameLookup {
            at_us,
            written,
            reply: reply.clone(),
            server_starts,
        }))?;
        Ok(reply)
    }
}
