//! Keeps new code from overwriting a physical register that old code has yet to read.
//!
//! Two registers overlap if they share a unit, or if rules give neither any. `None` stands for a
//! call's mask or an unknown live-out, and overlaps all.

use std::cell::{OnceCell, RefCell};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Rewriter;
use super::choices::{Choice, Choices, What};
use super::instances::Instances;
use super::points::input_point;
use crate::ir::{Access, Detail, Function, Landing, Point, Unit, ValueId};
use crate::symbols::Symbol;

type Register = Option<Symbol>;

pub struct Hazards<'a> {
    pub unit: &'a Unit<'a>,
    pub function: &'a Function<'a>,
    instances: &'a Instances,
    units: &'a FxHashMap<Symbol, Vec<Symbol>>,
    choices: &'a Choices,
    read_by_old: OnceCell<Vec<Register>>,
    read_by_new: OnceCell<Vec<Register>>,
    /// For each register asked about, whether something that overlaps it is live before each value.
    /// Empty if nothing ever is.
    live: RefCell<FxHashMap<Register, Vec<bool>>>,
}

fn read(detail: &Detail) -> Option<Register> {
    match *detail {
        Detail::Reads(register) => Some(Some(register)),
        Detail::LiveOut(register) => Some(register),
        _ => None,
    }
}

impl<'a> Hazards<'a> {
    pub fn new(rewriter: &'a Rewriter, function: &'a Function, choices: &'a Choices) -> Self {
        let (read_by_old, read_by_new, live) = Default::default();
        let Rewriter { unit, instances, units, .. } = rewriter;
        Self { unit, function, instances, units, choices, read_by_old, read_by_new, live }
    }

    fn named(&self, choice: &Choice, access: Access) -> impl Iterator<Item = Register> + use<'a> {
        let registers = match choice.what {
            What::Instruction(instance, _) => &self.instances.all[instance].registers[..],
            _ => &[],
        };
        registers.iter().filter(move |named| named.1 == access).map(|named| named.0)
    }

    pub fn writes(&self, choice: &Choice) -> impl Iterator<Item = Register> + use<'a> {
        self.named(choice, Access::Write)
    }

    /// The first point from `earliest` on, within its block, where `choice` does no harm.
    #[inline]
    pub fn first_safe(&self, choice: &Choice, earliest: Point) -> Option<Point> {
        if self.writes(choice).next().is_none() {
            return Some(earliest);
        }
        let is_safe = |&at: &Point| self.is_safe(choice, at);
        if let What::Instruction(_, Some(fixed)) = choice.what {
            return Some(fixed).filter(is_safe);
        }
        // What floats might land between a new instruction and the register that it reads.
        let read_by_new = self.read_by_new.get_or_init(|| {
            let choices = self.choices.choices.iter();
            choices.flat_map(|choice| self.named(choice, Access::Read)).unique().collect()
        });
        if self.writes(choice).any(|ours| read_by_new.iter().any(|&read| self.overlap(ours, read)))
        {
            return None;
        }
        let flow = &self.function.flow;
        let rest = flow.block(earliest.node).into_iter().flat_map(|block| {
            earliest.next(self.unit, block).raw()..=self.unit.terminator(block).raw()
        });
        let later = rest.map(|next| Point::before(earliest.node, ValueId::from_raw(next)));
        std::iter::once(earliest).chain(later).find(is_safe)
    }

    /// The last point up to `at` where `choice` does no harm, as it does not at `earliest`.
    pub fn last_safe(&self, choice: &Choice, mut at: Point, earliest: Point) -> Point {
        let flow = &self.function.flow;
        while !self.is_safe(choice, at) {
            let within = flow.block(at.node).map(|block| (block, at.next(self.unit, block)));
            at = match (within, flow.nodes[at.node].dominator) {
                (Some((block, next)), _) if next > self.unit.first_slot(block) => {
                    Point::before(at.node, self.unit.definer(next - 1))
                }
                (_, Some(up)) if flow.edge(up).is_none() => flow.end(self.unit, up),
                (_, Some(edge)) => input_point(self.unit, flow, edge),
                _ => return earliest,
            };
            if !flow.precedes(earliest, at) {
                return earliest;
            }
        }
        at
    }

    /// The physical registers that an old instruction writes, and that are then read.
    pub fn live_writes(&self, value: ValueId) -> impl Iterator<Item = Symbol> {
        let is_last =
            self.unit.values[value].block.is_none_or(|b| self.unit.terminator(b) <= value);
        self.unit.details(value).iter().filter_map(move |detail| match *detail {
            Detail::Writes(own) if is_last || self.is_live(Some(own), value + 1) => Some(own),
            _ => None,
        })
    }

    fn is_safe(&self, choice: &Choice, at: Point) -> bool {
        let (unit, flow) = (self.unit, &self.function.flow);
        let next = || match (flow.block(at.node), flow.edge(at.node)) {
            (Some(block), _) => at.next(unit, block),
            (_, Some(edge)) if edge.landing == Landing::EndOfSource => unit.terminator(edge.from),
            (_, edge) => unit.first_slot(edge.expect("a node is a block or an edge").to),
        };
        !self.writes(choice).any(|register| self.is_live(register, next()))
    }

    fn is_live(&self, register: Register, before: ValueId) -> bool {
        let mut known = self.live.borrow_mut();
        let live = known.entry(register).or_insert_with(|| self.liveness(register));
        live.get(self.function.values.offset(before)).is_some_and(|&live| live)
    }

    fn liveness(&self, register: Register) -> Vec<bool> {
        let (unit, values) = (self.unit, self.function.values);
        let read_by_old = self.read_by_old.get_or_init(|| {
            values.iter().flat_map(|value| unit.details(value)).filter_map(read).unique().collect()
        });
        if !read_by_old.iter().any(|&read| self.overlap(register, read)) {
            return Vec::new();
        }
        let mut before = vec![false; values.count()];
        for block in self.function.blocks.iter() {
            let (mut live, terminator) = (SmallVec::<[Register; 8]>::new(), unit.terminator(block));
            for value in unit.blocks[block].instructions.iter().rev() {
                for detail in unit.details(value).iter().filter(|_| value < terminator) {
                    if let Detail::Writes(written) = *detail {
                        live.retain(|read| !read.is_some_and(|read| self.covers(written, read)));
                    }
                }
                for read in unit.details(value).iter().filter_map(read) {
                    if self.overlap(register, read) && !live.contains(&read) {
                        live.push(read);
                    }
                }
                before[values.offset(value)] = !live.is_empty();
            }
        }
        before
    }

    fn overlap(&self, a: Register, b: Register) -> bool {
        let (Some(a), Some(b)) = (a, b) else { return true };
        match (self.units.get(&a), self.units.get(&b)) {
            (Some(ours), Some(theirs)) => ours.iter().any(|unit| theirs.contains(unit)),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        }
    }

    fn covers(&self, written: Symbol, read: Symbol) -> bool {
        let units = self.units.get(&written).zip(self.units.get(&read));
        written == read
            || units.is_some_and(|(all, some)| some.iter().all(|unit| all.contains(unit)))
    }
}
