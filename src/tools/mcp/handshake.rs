//! Opening a session, in whichever era of the protocol a server speaks.

use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use reqwest::StatusCode;
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService,
};

use super::client::Client;
use super::config::{Endpoint, ServerSettings, Transport};
use super::failure::SendFailure;
use super::log::OutputTail;
use super::outbox::{InputState, Outbox};
use super::process::Process;
use super::program::Program;
use super::remote::Remote;
use super::sse::SseTransport;
use super::stdio::{Pipes, Violation};
use crate::base::remedy::FrontEnd;
use crate::base::sync::lock;

/// How long a server gets to show that it speaks the old transport, when its entry does not say so.
const SSE_PROBE: Duration = Duration::from_secs(5);

pub(super) type Session = RunningService<RoleClient, Client>;

/// How an attempt ended: with a session, a refusal in the protocol, or a failure outside it.
type Attempt = Result<Result<Session, ClientInitializeError>, SendFailure>;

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
    pub(super) async fn open(
        &mut self,
        endpoint: &Endpoint,
        client: &Client,
    ) -> Result<Session, SendFailure> {
        let Endpoint::Remote(remote) = endpoint else {
            return self.open_in_either_era(endpoint, client).await;
        };
        // Entries often name the wrong transport, or none. If neither works, the first says why.
        let is_wrong_transport = |failure: &SendFailure| {
            failure.status.is_some_and(|status| matches!(status.as_u16(), 400 | 404..=406))
        };
        if remote.transport == Transport::Sse {
            match self.open_sse(remote, client).await {
                Err(failure) if is_wrong_transport(&failure) => {
                    self.open_in_either_era(endpoint, client).await.map_err(|_| failure)
                }
                opened => opened,
            }
        } else {
            match self.open_in_either_era(endpoint, client).await {
                Err(failure) if is_wrong_transport(&failure) => {
                    let probe = tokio::time::timeout(SSE_PROBE, self.sse_transport(remote, client));
                    match probe.await {
                        Ok(Ok(transport)) => initialize_over(transport, client).await,
                        Ok(Err(other)) if other.status == Some(StatusCode::UNAUTHORIZED) => {
                            Err(other)
                        }
                        _ => Err(failure),
                    }
                }
                opened => opened,
            }
        }
    }

    async fn open_sse(&self, remote: &Remote, client: &Client) -> Result<Session, SendFailure> {
        initialize_over(self.sse_transport(remote, client).await?, client).await
    }

    fn sse_transport<'a>(
        &self,
        remote: &'a Remote,
        client: &'a Client,
    ) -> impl Future<Output = Result<SseTransport, SendFailure>> + use<'a> {
        let violation = self.violation.clone();
        async move {
            SseTransport::open(remote.requester(client.tokens.clone())?, &remote.url, violation)
                .await
        }
    }

    /// Tries `initialize` first. Old servers may crash or fall silent on a method that they do not
    /// know, whereas new ones answer it or refuse it cleanly.
    async fn open_in_either_era(
        &mut self,
        endpoint: &Endpoint,
        client: &Client,
    ) -> Result<Session, SendFailure> {
        let refusal = match self.try_open(endpoint, client, ClientLifecycleMode::Initialize).await?
        {
            Ok(session) => return Ok(session),
            Err(error) if suggests_newer_era(&error) => failure_of(&error),
            Err(error) => return Err(failure_of(&error)),
        };
        // A server may stay in the era of the first message that it saw, so it starts afresh.
        std::mem::take(self).terminate().await;
        let mode =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        self.try_open(endpoint, client, mode).await?.map_err(|error| match failure_of(&error) {
            same if same.cause == refusal.cause => same,
            other => SendFailure {
                cause: format!("{refusal}; asked in the newer protocol, it {other}"),
                ..other
            },
        })
    }

    async fn try_open(
        &mut self,
        endpoint: &Endpoint,
        client: &Client,
        mode: ClientLifecycleMode,
    ) -> Attempt {
        let client = client.clone();
        Ok(match endpoint {
            Endpoint::Remote(remote) => {
                let transport = remote.streamable(remote.requester(client.tokens.clone())?);
                client.serve_with_lifecycle(transport, mode).await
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

async fn initialize_over(transport: SseTransport, client: &Client) -> Result<Session, SendFailure> {
    let opened = client.clone().serve_with_lifecycle(transport, ClientLifecycleMode::Initialize);
    opened.await.map_err(|error| failure_of(&error))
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

fn failure_of(error: &ClientInitializeError) -> SendFailure {
    SendFailure::unsent(match error {
        ClientInitializeError::JsonRpcError(error) => {
            format!("refused the handshake: {}", error.message)
        }
        ClientInitializeError::ConnectionClosed(_) => "stopped before the handshake".into(),
        ClientInitializeError::TransportError { error, .. } => return SendFailure::of(error),
        ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. } => {
            let versions: Vec<&str> =
                server_supported.iter().map(ProtocolVersion::as_str).collect();
            format!("speaks only versions of MCP that are not supported: {}", versions.join(", "))
        }
        _ => "answered the handshake with something other than MCP".into(),
    })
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
