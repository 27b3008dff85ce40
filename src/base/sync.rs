//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks whatever became of the last holder: one run's panic must not take the others with it.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
