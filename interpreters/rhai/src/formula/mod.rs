//! A short cut through code that only computes with numbers and booleans: an expression, a whole
//! loop, or a function that either calls.
//!
//! A formula has no effects until it has its value, and gives up on anything unusual: a string, an
//! overflow, a missing key. Rhai then evaluates the code after all, so every error and edge case is
//! Rhai's own. Generated programs in `tests/it/rhai/differential.rs` hold the two together.

mod compile;
mod evaluate;
mod scalar;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

pub use compile::Functions;
use rhai::ImmutableString;
use scalar::{Operator, Scalar};

pub struct Formula {
    routine: Routine,
    /// The variables around a loop, which it works on copies of.
    copies: Vec<Copied>,
    /// How many times running it may give up before it is tried no more, and how many are left.
    patience: u8,
    tries_left: Cell<u8>,
}

impl Formula {
    fn new(routine: Routine, copies: Vec<Copied>, patience: u8) -> Self {
        Self { routine, copies, patience, tries_left: patience.into() }
    }
}

/// Code, and the number of slots that its variables need.
struct Routine {
    term: Term,
    slots: usize,
}

/// A script's function. Its arguments fill its first slots.
#[derive(Default)]
struct Function {
    /// Empty while it is being compiled, so that it can call itself.
    routine: OnceCell<Routine>,
    /// Set when it first gives up, or each level of a recursion would try again.
    given_up: Cell<bool>,
}

struct Copied {
    name: ImmutableString,
    /// How far from the top of Rhai's scope the variable is.
    depth: usize,
    slot: usize,
    is_written: bool,
}

enum Term {
    Constant(Scalar),
    Slot(usize),
    Read(Place),
    Negate(Box<Term>),
    Not(Box<Term>),
    Binary(Operator, Box<[Term; 2]>),
    /// `&&` stops at the first false operand, and `||` at the first true one.
    Logic {
        stop_at: bool,
        operands: Vec<Term>,
    },
    Call(Rc<Function>, Vec<Term>),
    /// Gives the value of its last term.
    Block(Vec<Term>),
    Assign(usize, Box<Term>),
    /// The condition and the two branches.
    If(Box<[Term; 3]>),
    /// The condition and the body.
    While(Box<[Term; 2]>),
    /// The first value, the bound and the body.
    For {
        slot: usize,
        inclusive: bool,
        parts: Box<[Term; 3]>,
    },
    Break,
    Continue,
    Return(Box<Term>),
}

/// A variable in Rhai's scope, or a part of one such as `rows[i].total`.
struct Place {
    /// How far from the top of the scope the variable is.
    depth: usize,
    path: Vec<Selector>,
}

enum Selector {
    Key(ImmutableString),
    Index(Term),
}
