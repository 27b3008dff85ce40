//! A call of a script's function that passes large values without copying them.

use std::cell::Cell;
use std::mem::take;

use rhai::{Dynamic, EvalContext, Expr, FnCallExpr, ImmutableString, Position};

use super::parameters::Passing;
use super::place::Place;
use super::{Copies, Parameters, Usage, evaluate, len};
use crate::diagnostic::{Diagnostic, Fallible};
use crate::json::limit_nesting;
use crate::modules;
use crate::rewrite::placed;

pub struct Call {
    function: ImmutableString,
    position: Position,
    arguments: Vec<Argument>,
    /// Whether the first argument is a variable, which Rhai reads after it has all the others.
    is_first_read_last: bool,
    /// For `m = f(m, x)`, how often a result has been stored.
    stored: Cell<u32>,
}

struct Argument {
    expr: Expr,
    /// Where it is kept, if the function treats it as an array or a map.
    source: Option<(Place, Passing)>,
    copies: Copies,
}

impl Call {
    /// With a `target`, this stands for `target = call`, and that variable's value is given up.
    pub fn of(
        call: &FnCallExpr,
        position: Position,
        target: Option<&str>,
        parameters: &Parameters,
        usage: &Usage,
    ) -> Option<Self> {
        let function = usage.script_function(call)?;
        let mut arguments = Vec::<Argument>::new();
        for (index, expr) in call.args.iter().enumerate() {
            let source =
                Place::of(expr, usage).filter(|_| !usage.is_number(expr)).and_then(|place| {
                    let is_alone = || {
                        let mut earlier =
                            arguments.iter().filter_map(|other| other.source.as_ref());
                        !usage.is_exposed(&place.variable)
                            && usage.is_undisturbed(expr, call.args.iter())
                            && earlier.all(|(other, how)| {
                                *how == Passing::Copied || place.is_apart(other)
                            })
                    };
                    let is_target =
                        place.path.is_empty() && target == Some(place.variable.as_str());
                    let passing = match parameters.passing(function, index, usage)? {
                        Passing::Lent if is_alone() => Passing::Lent,
                        Passing::Moved if is_target && is_alone() => Passing::Moved,
                        _ => Passing::Copied,
                    };
                    Some((place, passing))
                });
            arguments.push(Argument { expr: Expr::Unit(position), source, copies: <_>::default() });
        }
        let mut passings = arguments.iter().filter_map(|argument| argument.source.as_ref());
        if !passings.any(|(_, passing)| target.is_none() || *passing == Passing::Moved) {
            return None;
        }
        for (argument, expr) in arguments.iter_mut().zip(&call.args) {
            argument.expr = expr.clone();
        }
        Some(Self {
            function: call.name.clone(),
            position,
            arguments,
            is_first_read_last: matches!(call.args.first(), Some(Expr::Variable(..))),
            stored: Cell::new(0),
        })
    }

    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.arguments.iter_mut().flat_map(|Argument { expr, source, .. }| {
            source.iter_mut().flat_map(|(place, _)| &mut place.path).chain([expr])
        })
    }

    /// `None` if nothing was done, and the code must be run as it was written.
    pub fn run(&self, context: &mut EvalContext) -> Option<Fallible<Dynamic>> {
        let moved = self.arguments.iter().position(|argument| argument.is(Passing::Moved));
        let mut taken = Vec::new();
        for (index, argument) in self.arguments.iter().enumerate() {
            match self.keys_if_spared(context, argument, moved.is_some()) {
                Some(keys) => taken.push((index, keys)),
                None if moved == Some(index) => return None,
                None => {}
            }
        }
        (!taken.is_empty()).then(|| self.call(context, &taken, moved))
    }

    /// The way to an argument that can go without a copy, and is large enough to gain by it.
    fn keys_if_spared(
        &self,
        context: &mut EvalContext,
        argument: &Argument,
        is_assignment: bool,
    ) -> Option<Vec<Dynamic>> {
        let (place, passing) = argument.source.as_ref()?;
        let keys = place.keys(context)?;
        let scope = context.scope_mut();
        if !place.read(scope, &keys, is_large)? {
            return None;
        }
        let is_spared = match passing {
            Passing::Lent => true,
            // If the function threw, a `try` around a closure could find the variable emptied.
            Passing::Moved => scope.get(&place.variable).is_some_and(|value| !value.is_shared()),
            Passing::Copied => false,
        };
        if is_spared && !modules::any_unusual() && place.change(scope, &keys, |_| ()).is_some() {
            return Some(keys);
        }
        // An assignment that falls back runs the plain call, which counts its own copies.
        if !(is_assignment && *passing == Passing::Moved) {
            place.read(scope, &keys, |value| {
                argument.copies.count(value, self.position, || self.warning(place));
            });
        }
        None
    }

    fn warning(&self, place: &Place) -> Diagnostic {
        let (function, variable) = (&self.function, &place.variable);
        let what = if place.path.is_empty() { "" } else { "a part of " };
        Diagnostic::new(format!(
            "each call of `{function}` copies {what}`{variable}`, which is large, and so this is slow"
        ))
        .help(format!(
            "move the function's code into the loop. Or have it only read that argument, or change \
             it and end with it, as in `m = {function}(m, x)`; that spares the copy unless the \
             value is a constant, or a closure in a variable uses it"
        ))
    }

    fn call(
        &self,
        context: &mut EvalContext,
        taken: &[(usize, Vec<Dynamic>)],
        moved: Option<usize>,
    ) -> Fallible<Dynamic> {
        const THERE: &str = "no other code reaches it";
        let count = self.arguments.len();
        let mut values = vec![Dynamic::UNIT; count];
        for index in (0..count).map(|n| (n + usize::from(self.is_first_read_last)) % count) {
            if taken.iter().all(|(spared, _)| *spared != index) {
                values[index] = evaluate(context, &self.arguments[index].expr)?;
            }
        }
        let place = |index: usize| &self.arguments[index].source.as_ref().expect("it has keys").0;
        let mut lent = Vec::new();
        for (index, keys) in taken {
            let value = place(*index).change(context.scope_mut(), keys, Dynamic::take);
            values[*index] = value.expect(THERE).into_shared();
            if moved != Some(*index) {
                lent.push((place(*index), keys, values[*index].clone()));
            }
        }
        let result = self.enter(context, values);
        for (place, keys, value) in lent {
            place.change(context.scope_mut(), keys, |slot| *slot = value.flatten()).expect(THERE);
        }
        let result = result.map_err(|error| placed(error, self.position))?.flatten();
        let Some(moved) = moved else { return Ok(result) };
        // Looking at the whole value each time would be quadratic again.
        self.stored.set(self.stored.get().wrapping_add(1));
        if self.stored.get().is_power_of_two() {
            limit_nesting(&result, self.position);
        }
        // A constant cannot be changed, and its copy can.
        let result = if result.is_read_only() { result.clone() } else { result };
        place(moved).change(context.scope_mut(), &[], |slot| *slot = result).expect(THERE);
        Ok(Dynamic::UNIT)
    }

    /// Unlike a call in a script, `call_fn_raw` shows the function its caller's variables, and
    /// counts as two levels of recursion. Both are undone here.
    fn enter(&self, context: &mut EvalContext, mut values: Vec<Dynamic>) -> Fallible<Dynamic> {
        let scope = take(context.scope_mut());
        let level = context.call_level();
        context.global_runtime_state_mut().level = level.wrapping_sub(1);
        let mut values: Vec<_> = values.iter_mut().collect();
        let result = context.call_fn_raw(&self.function, false, false, &mut values);
        context.global_runtime_state_mut().level = level;
        *context.scope_mut() = scope;
        result
    }
}

impl Argument {
    fn is(&self, passing: Passing) -> bool {
        self.source.as_ref().is_some_and(|(_, own)| *own == passing)
    }
}

/// A few plain items are quicker to copy than to lend.
fn is_large(value: &Dynamic) -> bool {
    const FEW: usize = 12;
    let is_nested = |item: &Dynamic| item.is_array() || item.is_map();
    len(value).is_some_and(|len| {
        len > FEW
            || value.as_array_ref().is_ok_and(|items| items.iter().any(is_nested))
            || value.as_map_ref().is_ok_and(|map| map.values().any(is_nested))
    })
}
