//! Faults: what can be made to go wrong with a call, and the means of doing it.

mod catalogue;
mod corrupt;
mod errors;
mod fault;
mod injector;
mod rng;

pub(crate) use catalogue::{CATALOGUE, COMMON, FaultMode, Kind, Parameter};
pub(crate) use errors::timed_out;
pub use fault::Fault;
pub(crate) use fault::Nth;
pub(crate) use injector::{Applied, Injector, Strike, Tampering, Target};
pub(crate) use rng::SeededRng;
