//! A server's process: its environment, its process group, and its end.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::log::OutputTail;
use super::program::Program;

/// How long a server has to exit once its input has ended, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// Leads a server's process group and ends it when its own input ends. Only the host holds the
/// other end of that pipe, so this works however the host goes, SIGKILL included.
const WATCHDOG: &str = "trap '' TERM; read line; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// A running server. Dropping it ends the server and its children, without waiting for them.
pub(super) struct Process {
    server: Child,
    /// Reaped only after the last signal, so that the group's id cannot have been reused.
    /// `None` on a system without a shell, where the server leads its own group.
    watchdog: Option<Child>,
    group: Option<Pid>,
    stderr_reader: JoinHandle<()>,
}

impl Process {
    pub(super) fn spawn(
        program: &Program,
        log: OutputTail,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let watchdog = spawn_watchdog().ok();
        let watchdog_id = watchdog.as_ref().and_then(pid_of);

        let inherited = program.inherited();
        let mut command = Command::new(&program.command);
        command.args(&program.args).env_clear().envs(inherited).envs(program.env.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.process_group(Pid::as_raw(watchdog_id));
        if let Some(folder) = &program.cwd {
            command.current_dir(folder);
        }
        let mut server = command.spawn()?;

        let (Some(stdin), Some(stdout), Some(stderr)) =
            (server.stdin.take(), server.stdout.take(), server.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };
        let group = watchdog_id.or_else(|| pid_of(&server));
        let stderr_reader = tokio::spawn(log.drain(stderr));
        Ok((Self { server, watchdog, group, stderr_reader }, stdin, stdout))
    }

    pub(super) async fn exited(&mut self) {
        let _ = self.server.wait().await;
    }

    /// Ends the whole group, once the caller has closed the server's input. Returns the server's
    /// status if it left of its own accord.
    pub(super) async fn stop(mut self) -> Option<ExitStatus> {
        let status = timeout(GRACE, self.server.wait()).await.ok().and_then(Result::ok);
        self.terminate().await;
        status
    }

    /// Ends the whole group by signals.
    pub(super) async fn terminate(mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            self.signal(signal);
            let _ = timeout(GRACE, self.all_gone()).await;
        }
        self.group = None;
        if let Some(watchdog) = &mut self.watchdog {
            let _ = timeout(GRACE, watchdog.wait()).await;
        }
    }

    /// Children inherit stderr, so its end says that they have gone too.
    async fn all_gone(&mut self) {
        self.exited().await;
        if !self.stderr_reader.is_finished() {
            let _ = (&mut self.stderr_reader).await;
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(group) = self.group {
            // Fails when the group is already empty.
            let _ = kill_process_group(group, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stderr_reader.abort();
        if self.watchdog.is_none() {
            self.signal(Signal::KILL);
        }
    }
}

fn spawn_watchdog() -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", WATCHDOG, "strategy-watchdog"])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
}

fn pid_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}
