//! The `missions` toolset. A mission goes on in the background, since it may outlast any request.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::replies::MissionStatus;
use super::shapes::{self, InSession};
use super::{Reach, Reply, ServedTool};

use crate::engines::mission::{self, Mission, Spec, State, Status, Update};
use crate::serve::callers::{Caller, Kept, Kind};
use crate::serve::capacity::Need;
use crate::serve::request::{Request, lost};
use crate::serve::{busy, narrowing, results, to_json};

use crate::{Cancel, Error, Result};

const WAIT_SECONDS: u64 = 30;
/// About what an attempt adds to its mission's own record.
const ATTEMPT_BYTES: u64 = 4096;

const START: &str = "Run a script again and again until evidence shows that a goal is met. It gives \
    the mission's status when that ends, or after `wait_seconds`, when it goes on in the background.";
const GET: &str = "Get the status of one of your missions.";
const CONTROL: &str = "Pause, resume or abort one of your missions, and get its status.";

#[derive(Deserialize, JsonSchema)]
struct Start {
    /// A mission file's TOML (strategy://schemas/mission), with its source inline as `script`.
    mission: String,
    /// Takes the place of the file's `input`.
    #[schemars(
        default,
        schema_with = "super::shapes::any_json",
        skip_serializing_if = "Option::is_none"
    )]
    input: Option<Value>,
    /// How long to wait for its end (default 30).
    #[schemars(range(max = 600))]
    wait_seconds: Option<u64>,
    /// A name for this mission.
    #[schemars(regex(pattern = shapes::NAME))]
    save_as: Option<String>,
    #[serde(flatten)]
    _session: InSession,
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    /// Its handle or name.
    mission: String,
    #[serde(flatten)]
    _session: InSession,
}

#[derive(Deserialize, JsonSchema)]
struct Control {
    /// Its handle or name.
    mission: String,
    /// A pause lets the current attempt end. An abort does not, and is for good.
    action: Action,
    /// After a resume, how long to wait for its end (default 30).
    #[schemars(range(max = 600))]
    wait_seconds: Option<u64>,
    #[serde(flatten)]
    _session: InSession,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Pause,
    Resume,
    Abort,
}

/// A mission that has been set going.
struct Launched {
    id: String,
    task: JoinHandle<Result<Status>>,
    pause: Cancel,
}

pub(super) fn tools() -> Vec<ServedTool> {
    vec![
        ServedTool::new("start_mission", START, Reach::Runs, start),
        ServedTool::new("get_mission", GET, Reach::Looks, get),
        ServedTool::new("control_mission", CONTROL, Reach::Runs, control),
    ]
}

async fn start(request: Request, args: Start) -> Result<Reply<MissionStatus>> {
    let mut spec = request.blocking_job(move |request| read(request, &args.mission)).await?;
    if let Some(input) = args.input {
        spec = spec.input(input);
    }
    let launched = launch(&request, mission::start(&request.server.runtime, &spec)).await?;
    let kept = request.caller.entry(Kind::Mission, launched.id.clone(), args.save_as)?;
    request.keep(kept.clone());
    let status = await_end(&request, launched, args.wait_seconds).await?;
    reply(&request, &request.caller, &kept, &status).typed()
}

async fn get(request: Request, args: Get) -> Result<Reply<MissionStatus>> {
    let (owner, kept) = find(&request, &args.mission)?;
    let job = request.look_up(move |request| {
        let status = request.server.store_quota.mission(&kept.id)?;
        Reply::ok(present(request, &owner, &kept, &status)).typed()
    });
    job.await
}

async fn control(request: Request, args: Control) -> Result<Reply<MissionStatus>> {
    let (owner, kept) = find(&request, &args.mission)?;
    let (store, id) = (request.server.store_quota.store().clone(), kept.id.clone());
    // Stopping takes no turn, since the mission may hold the last one.
    let guests = &request.server.guests;
    let stopping = match args.action {
        Action::Pause => guests.spawn(async move { mission::pause(&store, &id).await }),
        Action::Abort => guests.spawn(async move { mission::abort(&store, &id).await }),
        Action::Resume => {
            let launched = launch(&request, mission::resume(&request.server.runtime, &id)).await?;
            let status = await_end(&request, launched, args.wait_seconds).await?;
            return reply(&request, &owner, &kept, &status).typed();
        }
    };
    let status = stopping.await.map_err(lost)??;
    Reply::ok(present(&request, &owner, &kept, &status)).typed()
}

/// A client's `[model]` must not choose where the host connects or whose key it spends, nor bring
/// other callers' missions into a prompt.
fn read(request: &Request, text: &str) -> Result<Spec> {
    let spec = Spec::from_untrusted(text, narrowing::check)?;
    if spec.has_model() && !request.server.options.tools.has_own("model.complete") {
        return Err(Error::invalid("[model] needs the server's own model, and it has none")
            .with_help(
                "the operator can give it one, under [model] in the file given to --policy",
            ));
    }
    Ok(spec)
}

fn find(request: &Request, wanted: &str) -> Result<(Arc<Caller>, Kept)> {
    let found = Some(request.find(wanted)?).filter(|(_, kept)| kept.kind == Kind::Mission);
    found.ok_or_else(|| Error::invalid(format!("`{wanted}` is not a mission")))
}

/// Sets a mission going. It is paused when its caller is gone, or has held its place long enough.
async fn launch(request: &Request, mission: Mission) -> Result<Launched> {
    let server = Arc::clone(&request.server);
    let place = Arc::clone(&server.missions).try_acquire_owned();
    let place = place.map_err(|_| busy("too many missions are going on", "wait for one to end"))?;
    let turn = request.turn(Need::LongTurn).await?;
    server.store_quota.make_room().await?;

    let (pause, (announce, mut started)) = (server.halt.child(), watch::channel(None));
    let mission = (mission.policy(server.options.policy.clone()))
        .tools(server.options.tools.clone())
        .vet_policies(narrowing::check)
        .cancel_on(&pause)
        .watch(watcher(request.clone(), announce, pause.clone()));
    let (gone, most, evict) =
        (request.caller.gone.clone(), server.options.caps.mission_time, pause.clone());
    let task = server.guests.spawn(async move {
        let _held = (place, turn);
        let mut mission = pin!(mission.into_future());
        tokio::select! {
            ended = &mut mission => return ended,
            _ = tokio::time::timeout(most, gone.cancelled()) => evict.cancel(),
        }
        mission.await
    });
    let id = started.wait_for(Option::is_some).await.ok().and_then(|id| id.clone());
    match id {
        Some(id) => Ok(Launched { id, task, pause }),
        None => {
            Err(task.await.map_err(lost)?.err().unwrap_or(Error::host("the mission never started")))
        }
    }
}

/// Tells of the mission's id and its attempts, and pauses it when the store has no more room.
fn watcher(
    request: Request,
    announce: watch::Sender<Option<String>>,
    pause: Cancel,
) -> impl Fn(Update<'_>) + Send + Sync + 'static {
    move |update| {
        let (store_quota, pause) = (Arc::clone(&request.server.store_quota), pause.clone());
        if let Update::Started(id) = update {
            if store_quota.mark_mission(id).is_err() {
                pause.cancel();
            }
            announce.send_replace(Some(id.into()));
            return;
        }
        request.tell(|| "an attempt ended".into());
        store_quota.add(ATTEMPT_BYTES);
        request.server.guests.spawn(async move {
            if store_quota.make_room().await.is_err() {
                pause.cancel();
            }
        });
    }
}

/// The status at the mission's end, or after `seconds`. Cancelling the request pauses the mission.
async fn await_end(request: &Request, launched: Launched, seconds: Option<u64>) -> Result<Status> {
    let Launched { id, mut task, pause } = launched;
    tokio::select! {
        ended = &mut task => return ended.map_err(lost)?,
        () = request.cancel.cancelled() => {
            pause.cancel();
            return task.await.map_err(lost)?;
        }
        () = tokio::time::sleep(Duration::from_secs(seconds.unwrap_or(WAIT_SECONDS))) => {}
    }
    let store_quota = Arc::clone(&request.server.store_quota);
    tokio::task::spawn_blocking(move || store_quota.mission(&id)).await.map_err(lost)?
}

fn reply(request: &Request, owner: &Caller, kept: &Kept, status: &Status) -> Reply {
    let failed = !matches!(status.state, State::Completed | State::Running);
    Reply::Done { value: present(request, owner, kept, status), failed }
}

fn present(request: &Request, owner: &Caller, kept: &Kept, status: &Status) -> Value {
    owner.update(&kept.handle, |kept| kept.outcome = status.state.as_str());
    results::present(request, kept, to_json(status))
}
