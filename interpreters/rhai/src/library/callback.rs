//! Calls a script's closure for each item of an array.
//!
//! Stock Rhai finds out how many parameters a closure has by failing to call it, for every item.
//! This looks it up once.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rhai::{Dynamic, FnPtr, Identifier, Module, NativeCallContext};

use crate::diagnostic::{Diagnostic, Fallible, type_of};
use crate::in_place::Field;

type Key = (Identifier, usize, Option<*const Module>);

thread_local! {
    /// By name, number of captured values and file, since Rhai searches all of a script's functions.
    static SHAPES: RefCell<BTreeMap<Key, Shape>> = RefCell::default();
}

#[derive(Clone, Copy, Default)]
struct Shape {
    /// `None` for a native function.
    parameters: Option<usize>,
    /// What the closure reads of its item, if that is all that it does.
    field: Option<&'static Field>,
}

pub struct Callback<'a> {
    context: &'a NativeCallContext<'a>,
    function: &'a FnPtr,
    shape: Shape,
}

impl<'a> Callback<'a> {
    pub fn new(context: &'a NativeCallContext<'a>, function: &'a FnPtr) -> Self {
        let (name, captured) = (function.fn_name(), function.curry().len());
        let taking = |count: usize| {
            let mut modules = context.iter_namespaces();
            let definition =
                modules.find_map(|module| module.get_script_fn(name, captured + count))?;
            let field = Field::given_by(definition).filter(|_| captured == 0);
            Some(Shape { parameters: Some(count), field })
        };
        let shape = SHAPES.with_borrow_mut(|known| {
            let find = || [1, 2, 0, 3].into_iter().find_map(taking).unwrap_or_default();
            let file = context.iter_namespaces().next().map(std::ptr::from_ref);
            *known.entry((name.into(), captured, file)).or_insert_with(find)
        });
        Self { context, function, shape }
    }

    pub fn takes_one(&self) -> bool {
        matches!(self.shape.parameters, Some(0 | 1))
    }

    /// The item is `this`, and the first parameter if there is one. The second is its index.
    pub fn on_item(&self, index: usize, item: &mut Dynamic) -> Fallible<Dynamic> {
        if let Some(value) = self.shape.field.and_then(|field| field.value_in(item)) {
            return Ok(value);
        }
        let (function, context) = (self.function, self.context);
        let result = match self.shape.parameters {
            None => function.call_raw(context, None, [item.clone()]),
            Some(0) => function.call_raw(context, Some(item), []),
            Some(1) => {
                let args = [item.clone()];
                function.call_raw(context, Some(item), args)
            }
            Some(_) => {
                let args = [item.clone(), Dynamic::from_int(index as i64)];
                function.call_raw(context, Some(item), args)
            }
        };
        result.map(Dynamic::flatten)
    }

    pub fn on_each(&self, items: &mut [Dynamic]) -> Fallible<Vec<Dynamic>> {
        let mut results = Vec::with_capacity(items.len());
        for (index, item) in items.iter_mut().enumerate() {
            results.push(self.on_item(index, item)?);
        }
        Ok(results)
    }

    pub fn on_pair(&self, a: &Dynamic, b: &Dynamic) -> Fallible<Dynamic> {
        self.function.call_raw(self.context, None, [a.clone(), b.clone()]).map(Dynamic::flatten)
    }

    /// As in stock Rhai only `true` passes. A result that other languages would call true warns.
    pub fn accepts(&self, index: usize, item: &mut Dynamic) -> Fallible<bool> {
        let verdict = self.on_item(index, item)?;
        if !verdict.is_bool() && !verdict.is_unit() {
            Diagnostic::warn_once(self.context.call_position(), || {
                let (name, kind) = (self.context.fn_name(), type_of(&verdict));
                Diagnostic::new(format!(
                    "the closure of `{name}` gave {kind}, which counts as false"
                ))
                .help("only `true` is true: compare, as in `x != ()`, `x != \"\"` or `x > 0`")
            });
        }
        Ok(verdict.as_bool() == Ok(true))
    }

    /// The index of the first item for which the closure's verdict is `wanted`.
    pub fn position(&self, items: &mut [Dynamic], wanted: bool) -> Fallible<Option<usize>> {
        for (index, item) in items.iter_mut().enumerate() {
            if self.accepts(index, item)? == wanted {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}
