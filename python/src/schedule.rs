//! Which thread does what. Tokio's threads give tasks their turns, and Python's run errands.
//!
//! A thread that has just answered a call takes the guest's next turn itself, and then the call
//! that this makes. So a run of calls costs no hand-over between threads, and yet nothing is held
//! while a tool runs: a timer or a cancellation simply gives the task a turn elsewhere.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};

use crate::request::Request;

/// A batch wakes itself once after sending its calls, which is not worth a new turn.
const POLLS_PER_TURN: usize = 3;

pub enum Work {
    Turn(Arc<Task>),
    Errand(Errand),
}

/// A Python function to call, and what to call it with.
pub struct Errand(pub Arc<Py<PyAny>>, pub Option<Request>);

pub type PyErrand = (Py<PyAny>, Option<Request>);

impl Errand {
    pub fn into_python(self, py: Python<'_>) -> PyErrand {
        (self.0.clone_ref(py), self.1)
    }
}

/// The threads of one process.
struct Threads {
    tokio: LazyLock<Runtime>,
    errands: Mutex<VecDeque<Errand>>,
    posted: Condvar,
    /// A forked child has none of its parent's threads, and must not touch their locks.
    in_child: OnceLock<Box<Threads>>,
}

impl Threads {
    const fn new() -> Self {
        let start = || {
            let built = Builder::new_multi_thread().thread_name("strategy").enable_all().build();
            built.expect("the system lets this process start threads")
        };
        Self {
            tokio: LazyLock::new(start),
            errands: Mutex::new(VecDeque::new()),
            posted: Condvar::new(),
            in_child: OnceLock::new(),
        }
    }

    fn current() -> &'static Self {
        static FIRST: Threads = Threads::new();
        let mut threads = &FIRST;
        while let Some(child) = threads.in_child.get() {
            threads = child;
        }
        threads
    }
}

thread_local! {
    /// `Some` while this thread offers to do the next piece of work itself.
    static OFFER: RefCell<Option<Option<Work>>> = const { RefCell::new(None) };
}

pub fn schedule(work: Work) {
    let left = OFFER.with_borrow_mut(|offer| match offer {
        Some(free @ None) => free.replace(work),
        _ => Some(work),
    });
    let threads = Threads::current();
    match left {
        None => {}
        Some(Work::Turn(task)) => drop(threads.tokio.spawn(async move { task.turn() })),
        Some(Work::Errand(errand)) => {
            lock(&threads.errands).push_back(errand);
            threads.posted.notify_one();
        }
    }
}

/// Does `first` and the turns that it leads to, up to the first errand.
pub fn follow(first: impl FnOnce()) -> Option<Errand> {
    let mut next = offering(first);
    loop {
        match next? {
            Work::Turn(task) => next = offering(|| task.turn()),
            Work::Errand(errand) => return Some(errand),
        }
    }
}

fn offering(action: impl FnOnce()) -> Option<Work> {
    OFFER.set(Some(None));
    action();
    OFFER.take().flatten()
}

/// Waits up to `seconds` for an errand.
#[pyfunction]
pub fn next_errand(py: Python<'_>, seconds: f64) -> Option<PyErrand> {
    let errand = py.detach(|| {
        let (threads, patience) = (Threads::current(), Duration::from_secs_f64(seconds));
        let errands = lock(&threads.errands);
        let waited = threads.posted.wait_timeout_while(errands, patience, |all| all.is_empty());
        waited.unwrap_or_else(PoisonError::into_inner).0.pop_front()
    });
    errand.map(|errand| errand.into_python(py))
}

/// Gives a forked child threads of its own.
#[pyfunction]
pub fn after_fork() {
    let _ = Threads::current().in_child.set(Box::new(Threads::new()));
}

/// A future that any thread may poll, one at a time.
pub struct Task(Mutex<State>);

enum State {
    Asleep(BoxFuture<'static, ()>),
    Due(BoxFuture<'static, ()>),
    /// A finished task stays like this.
    Polled {
        woken: bool,
    },
}

impl Task {
    /// A task whose first turn is due.
    pub fn new(future: BoxFuture<'static, ()>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State::Due(future))))
    }

    pub fn turn(self: Arc<Self>) {
        let _entered = Threads::current().tokio.enter();
        let waker = Waker::from(Arc::clone(&self));
        for _ in 0..POLLS_PER_TURN {
            let due = std::mem::replace(&mut *lock(&self.0), State::Polled { woken: false });
            let State::Due(mut future) = due else { unreachable!("only a due task has a turn") };
            if future.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
                return;
            }
            let mut state = lock(&self.0);
            if !matches!(*state, State::Polled { woken: true }) {
                *state = State::Asleep(future);
                return;
            }
            *state = State::Due(future);
        }
        schedule(Work::Turn(self));
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        let mut state = lock(&self.0);
        match std::mem::replace(&mut *state, State::Polled { woken: true }) {
            State::Polled { .. } => {}
            due @ State::Due(_) => *state = due,
            State::Asleep(future) => {
                *state = State::Due(future);
                drop(state);
                schedule(Work::Turn(self));
            }
        }
    }
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
