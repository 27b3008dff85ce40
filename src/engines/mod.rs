//! What is built on runs. The crate's root re-exports each of these modules.

pub mod chaos;
pub mod compare;
pub mod mission;
#[cfg(feature = "model")]
pub mod model;
pub(crate) mod model_calls;
pub mod scenario;
