//! Serving the one client that started this process.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use super::Server;
use super::handler::Handler;
use super::lines::Lines;
use crate::base::text::clip;
use crate::{Cancel, Error, Result};

/// How long the last replies have to get out.
const FLUSH: Duration = Duration::from_millis(200);

/// Serves until the input ends or `stop` fires.
pub(crate) async fn serve(server: Arc<Server>, stop: Cancel) -> Result<()> {
    server.warm_up();
    let transport = Lines::new(server.options.caps.body);
    let session = async {
        match Handler::new(Arc::clone(&server)).serve(transport).await {
            Ok(session) => session.waiting().await.map(drop).map_err(super::request::lost),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => {
                let cause = cause.to_string();
                Err(Error::invalid(format!("the client did not speak MCP: {}", clip(&cause, 300))))
            }
        }
    };
    let signalled = async {
        stop.cancelled().await;
        server.drain().await;
        tokio::time::sleep(FLUSH).await;
    };
    let served = tokio::select! {
        served = session => served,
        () = signalled => Ok(()),
    };
    server.stop().await;
    served
}
