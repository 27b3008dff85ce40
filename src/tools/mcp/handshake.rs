//! Opening a session, in whichever era of the protocol a server speaks.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use reqwest::StatusCode;
use rmcp::ClientHandler;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RoleClient,
    RunningService,
};

use super::config::{Endpoint, ServerSettings};
use super::log::OutputTail;
use super::outbox::{InputState, Outbox};
use super::process::Process;
use super::program::Program;
use super::remote::SendFailure;
use super::stdio::{Pipes, Violation};
use crate::base::remedy::FrontEnd;
use crate::base::sync::lock;

pub(super) type Session = RunningService<RoleClient, Client>;

/// Our side of a session. It offers a server nothing: no roots, sampling or elicitation.
#[derive(Clone, Default)]
pub(super) struct Client {
    /// How often the server has said that its tools changed.
    pub(super) changes: Arc<AtomicU64>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("strategy", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }
}

/// What a session leaves behind on this machine: nothing, unless it is with a program.
#[derive(Default)]
pub(super) struct LocalServer {
    process: Option<Process>,
    log: OutputTail,
    violation: Violation,
    /// Weak, since dropping it is what closes the program's input.
    outbox: Weak<Mutex<Outbox>>,
}

impl LocalServer {
    /// Tries `initialize` first. Old servers may crash or fall silent on a method that they do not
    /// know, whereas new ones answer it or refuse it cleanly. An error completes "the server …".
    pub(super) async fn open(&mut self, endpoint: &Endpoint) -> Result<Session, String> {
        let refusal = match self.try_open(endpoint, ClientLifecycleMode::Initialize).await? {
            Ok(session) => return Ok(session),
            Err(error) if suggests_newer_era(&error) => describe(&error),
            Err(error) => return Err(describe(&error)),
        };
        // A server may stay in the era of the first message that it saw, so it starts afresh.
        std::mem::take(self).terminate().await;
        let preferred_versions = vec![ProtocolVersion::LATEST];
        let opened = self.try_open(endpoint, ClientLifecycleMode::Discover { preferred_versions });
        opened.await?.map_err(|error| match describe(&error) {
            same if same == refusal => same,
            other => format!("{refusal}; asked in the newer protocol, it {other}"),
        })
    }

    async fn try_open(
        &mut self,
        endpoint: &Endpoint,
        mode: ClientLifecycleMode,
    ) -> Result<Result<Session, ClientInitializeError>, String> {
        let client = Client::default();
        Ok(match endpoint {
            Endpoint::Remote(remote) => {
                client.serve_with_lifecycle(remote.transport()?, mode).await
            }
            Endpoint::Program(program) => {
                let (process, stdin, stdout) = Process::spawn(program, self.log.clone())
                    .map_err(|cause| cannot_start(program, &cause))?;
                self.process = Some(process);
                let outbox = Arc::new(Mutex::new(Outbox::new(stdin)));
                self.outbox = Arc::downgrade(&outbox);
                let pipes = Pipes::new(outbox, stdout, self.log.clone(), self.violation.clone());
                client.serve_with_lifecycle(pipes, mode).await
            }
        })
    }

    pub(super) async fn exited(&mut self) {
        match &mut self.process {
            Some(process) => process.exited().await,
            None => std::future::pending().await,
        }
    }

    /// Waits until the program is stuck, and gives its input. `note_stall` hears each second whether
    /// it has stopped reading.
    pub(super) fn stuck<F: Fn(bool)>(
        &self,
        note_stall: F,
    ) -> impl Future<Output = Arc<Mutex<Outbox>>> + use<F> {
        let outbox = self.outbox.clone();
        async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                let Some(outbox) = outbox.upgrade() else { break };
                let state = lock(&outbox).input_state();
                note_stall(state != InputState::Reading);
                if state == InputState::Stuck {
                    return outbox;
                }
            }
            std::future::pending().await
        }
    }

    /// Ends a program that has no work to finish.
    pub(super) async fn terminate(self) {
        if let Some(process) = self.process {
            process.terminate().await;
        }
    }

    /// Ends the program, and adds what is known of its end to `cause`.
    pub(super) async fn stop(self, cause: String, settings: &ServerSettings) -> String {
        let mut cause = self.violation.get().cloned().unwrap_or(cause);
        let Some(process) = self.process else { return cause };
        if let Some(status) = process.stop().await.filter(|status| !status.success()) {
            cause += &format!(" ({status})");
        }
        match self.log.tail(&settings.secrets) {
            tail if tail.is_empty() => cause,
            // It may be about any client's call.
            tail if FrontEnd::current() == FrontEnd::Server => {
                tracing::warn!(server = &*settings.name, last_output = ?tail, "an MCP server ended");
                format!("{cause}; the operator can see its last output under STRATEGY_LOG=warn")
            }
            tail => format!("{cause}; its last output: {tail}"),
        }
    }
}

fn suggests_newer_era(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::JsonRpcError(_)
        | ClientInitializeError::UncorrelatedErrorResponse { .. }
        | ClientInitializeError::NoCompatibleProtocolVersion { .. } => true,
        ClientInitializeError::TransportError { error, .. } => {
            SendFailure::of(error).status == Some(StatusCode::BAD_REQUEST)
        }
        _ => false,
    }
}

fn describe(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::JsonRpcError(error) => {
            format!("refused the handshake: {}", error.message)
        }
        ClientInitializeError::ConnectionClosed(_) => "stopped before the handshake".into(),
        ClientInitializeError::TransportError { error, .. } => SendFailure::of(error).cause,
        ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. } => {
            let versions: Vec<&str> =
                server_supported.iter().map(ProtocolVersion::as_str).collect();
            format!("speaks only versions of MCP that are not supported: {}", versions.join(", "))
        }
        _ => "answered the handshake with something other than MCP".into(),
    }
}

fn cannot_start(program: &Program, cause: &io::Error) -> String {
    if let Some(folder) = program.cwd.as_ref().filter(|folder| !folder.is_dir()) {
        return format!("cannot be started: its `cwd`, {}, is not a directory", folder.display());
    }
    let command = program.command.to_string_lossy();
    // Arguments written into the command by mistake may hold a credential.
    match (cause.kind(), command.split_once(' ')) {
        (io::ErrorKind::NotFound, Some((first_word, _))) => format!(
            "cannot be started: `{first_word} …` was not found; `command` is the program alone, \
             and its arguments go in `args`"
        ),
        (io::ErrorKind::NotFound, None) => format!(
            "cannot be started: `{command}` was not found; install it, or give its full path in \
             `command`"
        ),
        _ => format!("cannot be started: `{command}`: {cause}"),
    }
}
