//! `reduce` and `reduce_rev`. Stock Rhai copies the running total several times for each item.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::{Array, Dynamic, Engine, FnPtr, NativeCallContext as Context, Position};

use crate::diagnostic::{Diagnostic, Fallible};
use crate::in_place::{self, Copies};
use crate::{closure, engine};

pub fn register(engine: &mut Engine) {
    for (name, is_reversed) in [("reduce", false), ("reduce_rev", true)] {
        engine.register_fn(name, move |context: Context, items: &mut Array, f, start| {
            reduce(&context, items, &f, start, is_reversed)
        });
        engine.register_fn(name, move |context: Context, items: &mut Array, f| {
            reduce(&context, items, &f, Dynamic::UNIT, is_reversed)
        });
    }
}

fn reduce(
    context: &Context,
    items: &mut Array,
    f: &FnPtr,
    mut total: Dynamic,
    is_reversed: bool,
) -> Fallible<Dynamic> {
    let direct = Direct::of(context, f);
    let copies = copies_at(context.call_position());
    let count = items.len();
    for turn in 0..count {
        let index = if is_reversed { count - 1 - turn } else { turn };
        let (item, index) = (&mut items[index], Dynamic::from_int(index as i64));
        if total.is_array() || total.is_map() {
            if direct.is_some_and(|direct| direct.moves_total) {
                total = total.into_shared();
            } else {
                copies.count(&total, context.call_position(), || warning(context.fn_name()));
            }
        }
        let next = match direct {
            Some(Direct { takes_index: false, .. }) => {
                f.call_raw(context, None, [total, item.clone()])
            }
            Some(_) => f.call_raw(context, None, [total, item.clone(), index]),
            None => {
                let name = context.fn_name();
                f.call_raw_with_extra_args(name, context, Some(item), [total], [index], Some(1))
            }
        };
        total = next?.flatten();
    }
    Ok(total)
}

/// A function that is known to take the total and the item, so that no other way need be tried.
#[derive(Clone, Copy)]
struct Direct {
    takes_index: bool,
    moves_total: bool,
}

impl Direct {
    fn of(context: &Context, f: &FnPtr) -> Option<Self> {
        let (name, captured) = (f.fn_name(), f.curry().len());
        let with = |count: usize| {
            context.iter_namespaces().find_map(|lib| lib.get_script_fn(name, captured + count))
        };
        let function = with(2).or_else(|| with(3)).filter(|_| with(1).is_none())?;
        let moves_total = in_place::is_moved(function, captured);
        // Stock Rhai would first try a native function of the same name.
        let is_only_one = closure::is_closure(function)
            || (moves_total && engine::functions().iter().all(|native| native.name != name));
        let takes_index = function.params.len() == captured + 3;
        is_only_one.then_some(Self { takes_index, moves_total })
    }
}

fn copies_at(position: Position) -> Rc<Copies> {
    thread_local!(static COPIES: RefCell<BTreeMap<Position, Rc<Copies>>> = RefCell::default());
    COPIES.with_borrow_mut(|copies| Rc::clone(copies.entry(position).or_default()))
}

fn warning(name: &str) -> Diagnostic {
    Diagnostic::new(format!("`{name}` copies its total for each item, and so this is slow")).help(
        "change the total and end with it, as in `|m, x| { m[x.id] = x; m }`, or write a `for` loop",
    )
}
