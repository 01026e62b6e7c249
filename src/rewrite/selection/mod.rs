//! A function with some moves made, and its cost. A move is scored by making it and taking it back,
//! which touches only what it changes.
//!
//! Every value, instruction and choice counts its users, and is paid for once while it has any.

mod moves;
mod picks;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::moves::Refusal;
use super::Rewriter;
use super::choices::{ChoiceId, Choices, What};
use super::estimates::Estimates;
use super::hazards::Hazards;
use super::points::use_point;
use crate::ir::{Flow, Function, FunctionId, Kind, NodeId, Point, Unit, ValueId};
use crate::lang::{RewriteId, Word};

pub type Cost = i128;

/// An illegal instruction costs more than any amount of legal code.
pub const ILLEGAL: Cost = 1 << 80;

/// Code in a loop is taken to run eight times for each time that the loop is entered.
pub fn weight(flow: &Flow, node: NodeId) -> Cost {
    1 << (3 * flow.nodes[node].depth.min(8))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// It uses its instruction, or whatever replaces that.
    Value(ValueId),
    Instruction(ValueId),
    Choice(ChoiceId),
}

/// A choice whose children have been picked.
#[derive(Clone)]
pub struct Resolved {
    pub children: SmallVec<[ChoiceId; 4]>,
    /// The first point where it could be computed.
    pub earliest: Point,
}

#[derive(Clone, Copy)]
enum Undo {
    Uses(Item, u32),
    Resolved(ChoiceId),
    Replaced(ValueId),
    Deleted(ValueId),
    Rewired(ValueId, usize),
    Inserted,
}

/// A state to return to.
#[derive(Clone, Copy)]
pub struct Mark(usize, Cost);

pub struct Selection<'a> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) function: &'a Function<'a>,
    pub(super) choices: &'a Choices,
    /// Relative to the function as it was.
    pub(super) cost: Cost,
    pub(super) resolved: IndexVec<ChoiceId, Option<Resolved>>,
    pub(super) inserted: Vec<(RewriteId, Point, ChoiceId)>,
    pub(super) rewired: FxHashMap<(ValueId, usize), ChoiceId>,
    pub(super) hazards: Hazards<'a>,
    /// The moves that are made for good.
    pub(super) taken: Vec<usize>,
    states: Vec<State>,
    operand_costs: &'a FxHashMap<(ValueId, usize), Word>,
    choice_uses: IndexVec<ChoiceId, u32>,
    estimates: Estimates,
    journal: Vec<Undo>,
    /// The choices being resolved, outermost first.
    open: Vec<ChoiceId>,
    /// PHIs whose inputs are still to be picked.
    unfed: Vec<ChoiceId>,
    work: Vec<Item>,
}

/// What has become of one value of the input.
#[derive(Clone, Copy, Default)]
struct State {
    value_uses: u32,
    instruction_uses: u32,
    cost: Cost,
    replaced: Option<ChoiceId>,
    deleted: bool,
    rewired_operands: u32,
    /// Nothing used it to begin with. It counts as used once, so that it is left alone.
    was_unused: bool,
}

impl<'a> Selection<'a> {
    pub(super) fn new(rewriter: &'a Rewriter, id: FunctionId, choices: &'a Choices) -> Self {
        let unit = rewriter.unit;
        let function = &unit.functions[id];
        let mut states = vec![State { cost: 1, ..State::default() }; function.values.count()];
        for &(value, cost) in &choices.read_costs {
            states[function.values.offset(value)].cost = cost.into();
        }
        let hazards = Hazards::new(rewriter, function, choices);
        let offset = |value| function.values.offset(value);
        let is_shadow =
            |value: &ValueId| matches!(unit.values[*value].kind, Kind::Part | Kind::Result);
        for value in function.values.iter().filter(|value| !is_shadow(value)) {
            let Some(block) = unit.values[value].block else { continue };
            unit.operands(value).iter().for_each(|&used| states[offset(used)].value_uses += 1);
            let state = &mut states[offset(value)];
            let stays = unit.values[value].effects.stays
                && !(rewriter.pure[value] && hazards.live_writes(value).next().is_none());
            state.instruction_uses = 1 + u32::from(stays);
            state.cost = rewriter.costs[value].map_or(state.cost, |cost| cost.max(0).into())
                * weight(&function.flow, function.flow.node(block));
        }
        // Parts and results are free, and only hand their uses on. The parts come last.
        for value in function.values.iter().rev() {
            let state = &mut states[offset(value)];
            if !is_shadow(&value) {
                state.was_unused = state.value_uses == 0;
                state.value_uses += u32::from(state.was_unused);
                continue;
            }
            let is_used = u32::from(state.value_uses > 0);
            (state.cost, state.instruction_uses) = (0, is_used);
            states[offset(unit.operands(value)[0])].value_uses += is_used;
        }
        rewriter
            .illegal(id)
            .iter()
            .for_each(|&(value, _)| states[function.values.offset(value)].cost = ILLEGAL);
        Self {
            unit,
            function,
            choices,
            cost: 0,
            resolved: choices.choices.iter().map(|_| None).collect(),
            inserted: Vec::new(),
            taken: Vec::new(),
            states,
            operand_costs: &rewriter.operand_costs,
            choice_uses: choices.choices.iter().map(|_| 0).collect(),
            estimates: Estimates::new(&hazards, choices),
            rewired: FxHashMap::default(),
            hazards,
            journal: Vec::new(),
            open: Vec::new(),
            unfed: Vec::new(),
            work: Vec::new(),
        }
    }

    pub fn is_removed(&self, value: ValueId) -> bool {
        let instruction = self.unit.definer(value);
        self.unit.values[value].block.is_some() && self.state(instruction).instruction_uses == 0
    }

    /// What the uses of `value` read instead, if it has any.
    pub(super) fn replacement(&self, value: ValueId) -> Option<ChoiceId> {
        self.state(value).replaced.filter(|_| self.state(value).value_uses > 0)
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.journal.len(), self.cost)
    }

    /// Makes all that has been done final.
    pub(super) fn commit(&mut self) {
        self.journal.clear();
    }

    pub(super) fn undo(&mut self, Mark(length, cost): Mark) {
        while self.journal.len() > length
            && let Some(undo) = self.journal.pop()
        {
            match undo {
                Undo::Uses(item, count) => *self.uses(item) = count,
                Undo::Resolved(choice) => self.resolved[choice] = None,
                Undo::Replaced(value) => self.state_mut(value).replaced = None,
                Undo::Deleted(value) => self.state_mut(value).deleted = false,
                Undo::Rewired(user, index) => {
                    self.rewired.remove(&(user, index));
                    self.state_mut(user).rewired_operands -= 1;
                }
                Undo::Inserted => _ = self.inserted.pop(),
            }
        }
        self.cost = cost;
    }

    /// What has changed since `mark` in a way that can bear on the cost of another move.
    pub(super) fn touched(&self, Mark(length, _): Mark) -> impl Iterator<Item = Item> {
        self.journal[length..].iter().filter_map(|undo| match *undo {
            Undo::Uses(item @ Item::Choice(choice), _) if self.choices.choices[choice].cost > 0 => {
                Some(item)
            }
            Undo::Uses(Item::Value(value) | Item::Instruction(value), _)
            | Undo::Replaced(value)
            | Undo::Rewired(value, _)
            | Undo::Deleted(value) => self.unit.values[value].block.map(|_| Item::Value(value)),
            _ => None,
        })
    }

    /// Adds or removes one user of `first`. Fails if that would bring back a deleted instruction.
    fn count(&mut self, first: Item, adding: bool) -> bool {
        self.work.clear();
        self.work.push(first);
        while let Some(item) = self.work.pop() {
            let before = *self.uses(item);
            if before == 0 && !adding {
                continue; // A deleted instruction has lost its last user.
            }
            self.journal.push(Undo::Uses(item, before));
            *self.uses(item) = if adding { before + 1 } else { before - 1 };
            if before != u32::from(!adding) {
                continue;
            }
            let cost = match item {
                Item::Value(value) if self.unit.values[value].kind == Kind::Part => {
                    self.work.push(Item::Value(self.unit.whole(value)));
                    0
                }
                Item::Value(value) => {
                    let instruction =
                        self.unit.values[value].block.map(|_| Item::Instruction(value));
                    self.work.extend(self.state(value).replaced.map(Item::Choice).or(instruction));
                    0
                }
                Item::Instruction(value) if adding && self.state(value).deleted => return false,
                Item::Instruction(value) => {
                    let is_rewired = self.state(value).rewired_operands > 0;
                    let mut cost = self.state(value).cost;
                    for (index, &old) in self.unit.operands(value).iter().enumerate() {
                        let new = is_rewired.then(|| self.rewired.get(&(value, index))).flatten();
                        self.work.push(new.map_or(Item::Value(old), |&new| Item::Choice(new)));
                        cost += if new.is_none() { self.operand_cost(value, index) } else { 0 };
                    }
                    cost
                }
                Item::Choice(id) => {
                    let (choice, resolved) = (
                        &self.choices.choices[id],
                        self.resolved[id].as_ref().expect("it was resolved first"),
                    );
                    match choice.what {
                        What::Value(value) => self.work.push(Item::Value(value)),
                        _ => self.work.extend(resolved.children.iter().copied().map(Item::Choice)),
                    }
                    Cost::from(choice.cost) * weight(&self.function.flow, resolved.earliest.node)
                }
            };
            self.cost += if adding { cost } else { -cost };
        }
        true
    }

    fn operand_cost(&self, user: ValueId, index: usize) -> Cost {
        let flow = &self.function.flow;
        let weighted =
            |&cost| Cost::from(cost) * weight(flow, use_point(self.unit, flow, user, index).node);
        self.operand_costs.get(&(user, index)).map_or(0, weighted)
    }

    fn state(&self, value: ValueId) -> &State {
        &self.states[self.function.values.offset(value)]
    }

    fn state_mut(&mut self, value: ValueId) -> &mut State {
        &mut self.states[self.function.values.offset(value)]
    }

    fn uses(&mut self, item: Item) -> &mut u32 {
        match item {
            Item::Value(value) => &mut self.state_mut(value).value_uses,
            Item::Instruction(value) => &mut self.state_mut(value).instruction_uses,
            Item::Choice(choice) => &mut self.choice_uses[choice],
        }
    }
}
