//! Signals: Ctrl-C and its kin cancel, and a file that may not grow is an error and not a death.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use futures_util::future::select_all;
use rustix::process::Signal;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{self, SignalKind, signal};

use super::Exit;
use super::terminal::console;
use crate::{Cancel, Error, Result};

/// How long a cancelled command has to close its servers and print its report.
const GRACE: Duration = Duration::from_secs(10);
/// How long it may then spend waiting for a reader of its stdout.
const READER_GRACE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// A token that fires on SIGINT, SIGTERM or SIGHUP. Until it is first asked for, they kill the
/// process as usual. If the command does not then end soon, or a second one comes, it is ended.
pub(crate) fn cancel() -> Result<Cancel> {
    static CANCEL: OnceLock<Result<Cancel>> = OnceLock::new();
    CANCEL.get_or_init(|| listen().map_err(signal_setup_error)).clone()
}

/// Each Ctrl-C from now on, for a command that outlives one. It needs a tokio runtime.
pub(crate) fn interrupts() -> Result<unix::Signal> {
    signal(SignalKind::interrupt()).map_err(signal_setup_error)
}

/// Makes a write past `ulimit -f` fail as one to a full disk does.
pub(super) fn survive_full_files() -> Result<()> {
    // The handler outlives both the runtime and the stream.
    let install = |tokio: Runtime| {
        let _entered = tokio.enter();
        signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).map(drop)
    };
    Builder::new_current_thread().enable_io().build().and_then(install).map_err(signal_setup_error)
}

/// Listens on a thread of its own, which neither a busy guest nor a blocked write can hold up.
fn listen() -> io::Result<Cancel> {
    let tokio = Builder::new_current_thread().enable_all().build()?;
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    kinds.extend((!is_under_nohup()).then(SignalKind::hangup));
    let streams: io::Result<Vec<_>> = {
        let _entered = tokio.enter();
        kinds.into_iter().map(signal).collect()
    };
    let cancel = Cancel::new();
    let watch = watch(streams?, cancel.clone());
    std::thread::Builder::new().name("signals".into()).spawn(move || tokio.block_on(watch))?;
    Ok(cancel)
}

async fn watch(mut streams: Vec<unix::Signal>, cancel: Cancel) {
    next(&mut streams).await;
    if io::stderr().is_terminal() {
        // The terminal has echoed `^C`, perhaps after a prompt, and the verdict must start a line.
        console::err("\n");
    }
    cancel.cancel();
    let (cancelled, mut blocked) = (Instant::now(), Duration::ZERO);
    while cancelled.elapsed() < GRACE && blocked < READER_GRACE {
        let again = tokio::time::timeout(TICK, next(&mut streams)).await.is_ok();
        // `timeout` and closing terminals send two at once, which are one request.
        if again && cancelled.elapsed() > 5 * TICK {
            break;
        }
        blocked = if console::is_writing() { blocked + TICK } else { Duration::ZERO };
    }
    std::process::exit(Exit::Cancelled as i32);
}

async fn next(streams: &mut [unix::Signal]) {
    select_all(streams.iter_mut().map(|stream| Box::pin(stream.recv()))).await;
}

/// Whether we were started with SIGHUP ignored.
#[allow(unsafe_code)]
fn is_under_nohup() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills in the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

fn signal_setup_error(cause: io::Error) -> Error {
    Error::host(format!("cannot listen for signals: {cause}"))
}
