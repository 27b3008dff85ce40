//! Running a formula.

use std::mem::replace;

use rhai::{Dynamic, EvalContext, Scope};

use super::{Formula, Function, Place, Scalar, Selector, Term};
use crate::engine::MAX_CALL_DEPTH;

impl Formula {
    /// Its value, once the variables that it writes are stored. `None` if it gave up.
    pub fn value(&self, context: &mut EvalContext) -> Option<Dynamic> {
        self.tries_left.set(self.tries_left.get().checked_sub(1)?);
        self.attempt(context).inspect(|_| self.tries_left.set(self.patience))
    }

    fn attempt(&self, context: &mut EvalContext) -> Option<Dynamic> {
        let mut machine = Machine {
            scope: context.scope(),
            slots: vec![Scalar::Unit; self.routine.slots],
            frame: 0,
            calls_left: MAX_CALL_DEPTH.saturating_sub(context.call_level() + 1),
            exit: Exit::GiveUp,
        };
        if let Term::Read(place) = &self.routine.term {
            // A part of any type will do, but () may be a mistake that should be noted.
            return machine.read(place, |part| (!part.is_unit()).then(|| part.flatten_clone()));
        }
        for copied in &self.copies {
            // By name, as it is written back: a `let` as an arm of a `switch` upsets Rhai's depths.
            let mut variables = machine.scope.iter_raw().enumerate();
            let (depth, (_, is_constant, value)) = variables.find(|(_, it)| copied.name == it.0)?;
            // A shared variable may have a second name, under which the copy would not show.
            if depth != copied.depth || copied.is_written && (is_constant || value.is_shared()) {
                return None;
            }
            machine.slots[copied.slot] = machine.descend(value, &[], &Scalar::of)?;
        }
        let value = machine.value(&self.routine.term)?;
        let slots = machine.slots;
        for copied in self.copies.iter().filter(|copied| copied.is_written) {
            let variable = context.scope_mut().get_mut(&copied.name).expect("it was checked");
            *variable = slots[copied.slot].into();
        }
        Some(value.into())
    }
}

/// Why a term has no value.
enum Exit {
    GiveUp,
    Break,
    Continue,
    Return(Scalar),
}

struct Machine<'a> {
    scope: &'a Scope<'a>,
    /// The variables of the formula, then of each function under way.
    slots: Vec<Scalar>,
    /// Where those of the innermost begin.
    frame: usize,
    calls_left: usize,
    /// Whoever sets it gives `None`, and whoever acts on it sets it back to `GiveUp`.
    exit: Exit,
}

impl Machine<'_> {
    /// Most operands are leaves, and in WebAssembly a call costs more than they do.
    #[inline(always)]
    fn operand(&mut self, term: &Term) -> Option<Scalar> {
        match term {
            Term::Constant(value) => Some(*value),
            Term::Slot(slot) => Some(self.slots[self.frame + slot]),
            _ => self.value(term),
        }
    }

    #[inline(always)]
    fn holds(&mut self, condition: &Term) -> Option<bool> {
        if let Scalar::Bool(value) = self.value(condition)? { Some(value) } else { None }
    }

    fn integer(&mut self, term: &Term) -> Option<i64> {
        if let Scalar::Int(value) = self.operand(term)? { Some(value) } else { None }
    }

    fn value(&mut self, term: &Term) -> Option<Scalar> {
        match term {
            Term::Constant(value) => Some(*value),
            Term::Slot(slot) => Some(self.slots[self.frame + slot]),
            Term::Read(place) => self.read(place, Scalar::of),
            Term::Negate(operand) => self.value(operand)?.negated(),
            Term::Not(operand) => Some(Scalar::Bool(!self.holds(operand)?)),
            Term::Binary(operator, operands) => {
                operator.apply(self.operand(&operands[0])?, self.operand(&operands[1])?)
            }
            Term::Logic { stop_at, operands } => {
                for operand in operands {
                    if self.holds(operand)? == *stop_at {
                        return Some(Scalar::Bool(*stop_at));
                    }
                }
                Some(Scalar::Bool(!stop_at))
            }
            Term::Call(function, arguments) => self.call(function, arguments),
            Term::Block(terms) => terms.iter().try_fold(Scalar::Unit, |_, term| self.value(term)),
            Term::Assign(slot, value) => {
                let value = self.operand(value)?;
                self.slots[self.frame + slot] = value;
                Some(Scalar::Unit)
            }
            Term::If(parts) => {
                let branch = if self.holds(&parts[0])? { &parts[1] } else { &parts[2] };
                self.operand(branch)
            }
            Term::While(parts) => {
                while self.holds(&parts[0])? && self.goes_round(&parts[1])? {}
                Some(Scalar::Unit)
            }
            Term::For { slot, inclusive, parts } => self.count(*slot, *inclusive, parts),
            Term::Break => self.leave(Exit::Break),
            Term::Continue => self.leave(Exit::Continue),
            Term::Return(value) => self.value(value).and_then(|it| self.leave(Exit::Return(it))),
        }
    }

    fn leave(&mut self, exit: Exit) -> Option<Scalar> {
        self.exit = exit;
        None
    }

    /// Runs a loop's body, and says whether the loop goes on.
    #[inline(always)]
    fn goes_round(&mut self, body: &Term) -> Option<bool> {
        if self.value(body).is_some() {
            return Some(true);
        }
        let ends_here = matches!(self.exit, Exit::Break | Exit::Continue);
        ends_here.then(|| matches!(replace(&mut self.exit, Exit::GiveUp), Exit::Continue))
    }

    #[inline(never)]
    fn count(&mut self, slot: usize, inclusive: bool, parts: &[Term; 3]) -> Option<Scalar> {
        let (first, bound) = (self.integer(&parts[0])?, self.integer(&parts[1])?);
        for n in first..bound.checked_add(inclusive.into())? {
            self.slots[self.frame + slot] = Scalar::Int(n);
            if !self.goes_round(&parts[2])? {
                break;
            }
        }
        Some(Scalar::Unit)
    }

    #[inline(never)]
    fn call(&mut self, function: &Function, arguments: &[Term]) -> Option<Scalar> {
        let routine = function.routine.get().filter(|_| !function.given_up.get())?;
        let frame = self.slots.len();
        for argument in arguments {
            // A `return` in an argument leaves these behind, for its function to drop.
            let value = self.operand(argument)?;
            self.slots.push(value);
        }
        self.slots.resize(frame + routine.slots, Scalar::Unit);
        let outer = replace(&mut self.frame, frame);
        let value = self.calls_left.checked_sub(1).and_then(|left| {
            self.calls_left = left;
            let value = self.value(&routine.term);
            self.calls_left = left + 1;
            value
        });
        self.frame = outer;
        self.slots.truncate(frame);
        value.or_else(|| match replace(&mut self.exit, Exit::GiveUp) {
            Exit::Return(value) => Some(value),
            _ => {
                function.given_up.set(true);
                None
            }
        })
    }

    #[inline]
    fn read<T>(&mut self, place: &Place, take: impl Fn(&Dynamic) -> Option<T>) -> Option<T> {
        let (.., variable) = self.scope.iter_raw().nth(place.depth)?;
        match place.path.is_empty() {
            true if !variable.is_shared() => take(variable),
            _ => self.descend(variable, &place.path, &take),
        }
    }

    fn descend<T>(
        &mut self,
        value: &Dynamic,
        path: &[Selector],
        take: &impl Fn(&Dynamic) -> Option<T>,
    ) -> Option<T> {
        if value.is_shared() {
            return self.descend(&*value.read_lock::<Dynamic>()?, path, take);
        }
        match path.split_first() {
            None => take(value),
            Some((Selector::Key(key), rest)) => {
                self.descend(value.as_map_ref().ok()?.get(key.as_str())?, rest, take)
            }
            Some((Selector::Index(index), rest)) => {
                let index = usize::try_from(self.integer(index)?).ok()?;
                self.descend(value.as_array_ref().ok()?.get(index)?, rest, take)
            }
        }
    }
}
