//! Finds the float results of one function whose bits a guest could come to see.
//!
//! Values are followed exactly through straight-line code. Past a block, a branch or a call, what is
//! on the stack counts as seen, and a local may hold anything that was ever left in it.

use std::collections::HashMap;
use std::mem::take;

use wasmparser::{Operator, OperatorsReader};

use super::operators::{Shape, arithmetic, arity, blind, is_unlisted};

/// The result of an arithmetic instruction.
pub(super) struct FloatResult {
    /// The offset in the module of the instruction after it.
    pub end: usize,
    pub shape: Shape,
}

/// Where a value came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    /// The [`FloatResult`] with this `end`.
    Result(usize),
    /// What a local held when this stretch of straight-line code began.
    Local(u32),
}

/// The ways in which a value is read: a bit for each [`Shape`], or all of them if its bits are seen.
type Reads = u8;
const BITS: Reads = Reads::MAX;

fn as_floats(shape: Shape) -> Reads {
    1 << shape as u8
}

#[derive(Default)]
struct Flow {
    /// The top of the operand stack. `None` is a value that needs no check.
    stack: Vec<Option<Source>>,
    /// The locals that this stretch has written.
    written: HashMap<u32, Option<Source>>,
    /// What each local may hold at the end of a stretch.
    left_in: HashMap<u32, Vec<Source>>,
    reads: HashMap<Source, Reads>,
    results: Vec<FloatResult>,
}

/// The results that are read as anything but floats of their own shape, in the order of the code.
pub(super) fn observable_results(
    mut code: OperatorsReader<'_>,
) -> wasmtime::Result<Vec<FloatResult>> {
    let mut flow = Flow::default();
    while !code.eof() {
        let operator = code.read()?;
        if is_unlisted(&operator) {
            wasmtime::bail!("the instruction {operator:?} may differ between processors");
        }
        flow.step(&operator, code.original_position());
    }
    flow.follow_locals();
    let Flow { mut results, reads, .. } = flow;
    results.retain(|result| {
        reads.get(&Source::Result(result.end)).is_some_and(|&how| how != as_floats(result.shape))
    });
    Ok(results)
}

impl Flow {
    fn step(&mut self, operator: &Operator<'_>, end: usize) {
        let Some((operands, results)) = arity(operator) else { return self.end_stretch() };
        match *operator {
            Operator::LocalGet { local_index } => {
                let held = self.written.get(&local_index).copied();
                self.stack.push(held.unwrap_or(Some(Source::Local(local_index))));
            }
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                let value = self.stack.pop().flatten();
                self.written.insert(local_index, value);
                self.stack.extend((0..results).map(|_| value));
            }
            _ => match arithmetic(operator) {
                Some((from, shape)) => {
                    self.read(operands as usize, as_floats(from));
                    self.stack.push(Some(Source::Result(end)));
                    self.results.push(FloatResult { end, shape });
                }
                None => {
                    self.read(operands as usize, blind(operator).map_or(BITS, as_floats));
                    self.stack.extend((0..results).map(|_| None));
                }
            },
        }
    }

    fn read(&mut self, operands: usize, how: Reads) {
        for source in self.stack.drain(self.stack.len().saturating_sub(operands)..).flatten() {
            *self.reads.entry(source).or_default() |= how;
        }
    }

    fn end_stretch(&mut self) {
        self.read(self.stack.len(), BITS);
        for (local, value) in take(&mut self.written) {
            self.left_in.entry(local).or_default().extend(value);
        }
    }

    /// Passes the reads of each local back to all that it may hold.
    fn follow_locals(&mut self) {
        let mut changed: Vec<Source> = self.reads.keys().copied().collect();
        while let Some(source) = changed.pop() {
            let Source::Local(local) = source else { continue };
            let how = self.reads[&source];
            for &held in self.left_in.get(&local).into_iter().flatten() {
                let known = self.reads.entry(held).or_default();
                if *known | how != *known {
                    *known |= how;
                    changed.push(held);
                }
            }
        }
    }
}
