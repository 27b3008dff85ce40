//! Scenarios: strategies that set a task, wait for a solver's answer, and grade it.
//!
//! ```
//! use serde_json::json;
//! use strategy_runtime::Runtime;
//! use strategy_runtime::scenario::{Environment, Exam};
//!
//! # #[tokio::main]
//! # async fn main() -> strategy_runtime::Result<()> {
//! let shop = Environment::from_file("strategies/shop/env.toml")?;
//! let refund = shop.scenario("refund")?;
//! let exam = Exam::new(&Runtime::new()?, refund);
//!
//! let asked = exam.run(&refund.case(json!({ "order_id": 1 }))?).await?;
//! println!("{:?}", asked.prompt);
//!
//! let waiting = asked.report().expect("it has run").record();
//! let graded = exam.resume(waiting, Some(json!("4500"))).await?;
//! assert_eq!(graded.reward, Some(1.0));
//! # Ok(())
//! # }
//! ```

mod arguments;
mod ask;
mod case;
mod environment;
mod episode;
mod exam;
#[cfg(feature = "mcp")]
mod remote;
mod results;
mod runs;
mod solver;

pub(crate) use ask::{recorded_name, with_ask};
pub use case::Case;
pub(crate) use case::parse_args;
pub use environment::{Environment, Scenario};
pub use episode::Episode;
pub(crate) use episode::Role;
pub use exam::Exam;
#[cfg(feature = "mcp")]
pub(crate) use remote::RemoteEnvironment;
pub use results::Results;
