//! Missions: run a strategy again and again until evidence shows that a goal is met.
//!
//! Whoever does the work does not get to declare it done. The host judges each attempt against
//! criteria that were fixed at the start, from what the tools answered.
//!
//! ```
//! use serde_json::{Value, json};
//! use strategy_runtime::mission::{self, Spec, State};
//! use strategy_runtime::{Policy, Runtime, Store, Tool, Tools};
//!
//! # #[tokio::main]
//! # async fn main() -> strategy_runtime::Result<()> {
//! # let folder = tempfile::tempdir().unwrap();
//! let spec = Spec::from_toml(
//!     r#"
//!     objective = "Bring p95 under 250 ms"
//!     script = 'tool("pool.resize", input.attempt)'
//!     criteria = [{ id = "fast", kind = "metric_threshold", metric = "p95", op = "<", target = 250 }]
//!     "#,
//!     None,
//! )?;
//! let resize = Tool::new("pool.resize", |size: u64| async move {
//!     Ok(json!({ "metrics": { "p95": 600 / size } }))
//! });
//!
//! let runtime = Runtime::builder().store(Store::new(&folder)).build()?;
//! let mission = mission::start(&runtime, &spec).tools(Tools::new().with(resize));
//! let status = mission.policy(Policy::new().allow("pool.*")).await?;
//! assert_eq!((status.state, status.attempts.len()), (State::Completed, 3));
//! # Ok(())
//! # }
//! ```
//!
//! | Type | Is |
//! |---|---|
//! | [`Spec`] | a mission file, read and checked. It grants its scripts nothing |
//! | [`Mission`] | a builder to await, from [`start`] or [`resume`] |
//! | [`Status`] | all that is known of a mission, and its reports |
//!
//! [`status`], [`list`], [`search`], [`pause`] and [`abort`] need only the store, and work from any
//! process.

mod age;
mod builder;
mod children;
mod collector;
mod control;
mod criteria;
mod engine;
mod evidence;
mod history;
mod lessons;
mod memory;
mod progress;
mod record;
mod reply_fields;
mod retention;
mod revision;
mod spec;
mod status;
mod view;

pub use builder::{Mission, Update, resume, start};

pub(crate) use control::root_of;
pub use control::{abort, list, pause, status};
pub use criteria::{Finding, Verdict};
pub use memory::search;
pub(crate) use retention::needed_runs;
pub use spec::Spec;
pub use status::{Attempt, Pending, Reason, State, Status};

use self::evidence::{Evidence, EvidenceKind};
use self::spec::Budget;
use self::status::{Child, Revision, RevisionOutcome, Used, WrittenFile};
use crate::base::sync::lock;
