//! Chaos testing: find the smallest fault that breaks a strategy.
//!
//! ```
//! use strategy_runtime::chaos::{Campaign, Verdict};
//! use strategy_runtime::{Runtime, Strategy};
//!
//! # #[tokio::main]
//! # async fn main() -> strategy_runtime::Result<()> {
//! let (runtime, trusting) = (Runtime::new()?, Strategy::rhai(r#"tool("echo", "hello")"#));
//! let results = Campaign::new(&runtime, &trusting).seed(7).trials(50).await?;
//! let failure = &results.failures[0];
//! assert_eq!((failure.verdict, failure.faults.len()), (Verdict::SilentlyWrong, 1));
//!
//! // Its schedule repeats it.
//! let schedule = failure.to_schedule().unwrap();
//! assert_eq!(runtime.run(&trusting).schedule(schedule).await?.output, failure.output);
//! # Ok(())
//! # }
//! ```

mod campaign;
mod difference;
mod draw;
mod judge;
mod partial;
mod results;
mod schedule;
mod shrink;
mod stage;
mod stand_in;
mod trial;
mod trials;
mod unexpected;
mod untested;
mod verdict;
pub(crate) mod views;
mod writes;

pub use campaign::Campaign;
pub(crate) use partial::Partial;
pub use results::{Failure, Results};
pub use schedule::Schedule;
pub(crate) use stand_in::stand_in;
pub(crate) use trials::Trials;
pub use verdict::Verdict;
