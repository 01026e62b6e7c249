//! Makes one move: its replacements, insertions, rewirings and deletions, or none of them.

use super::{Item, Selection, State, Undo};
use crate::ir::{Point, ValueId};
use crate::lang::RewriteId;
use crate::rewrite::choices::{ChoiceId, Move};
use crate::rewrite::points::use_point;

/// Why a move cannot be made.
pub enum Refusal {
    /// Another move has the value, or no term for it is in scope.
    Replacement,
    NoInstruction(RewriteId),
    OutOfScope(RewriteId, Point),
    StillUsed(RewriteId, ValueId),
    Clobbers(RewriteId, Point),
}

impl Selection<'_> {
    /// Makes a move. If it is refused, nothing changes.
    pub(in crate::rewrite) fn make(&mut self, change: &Move) -> Result<(), Refusal> {
        let mark = self.mark();
        self.try_to_make(change).inspect_err(|_| self.undo(mark))
    }

    fn try_to_make(&mut self, change: &Move) -> Result<(), Refusal> {
        let claimed = change
            .replaced
            .iter()
            .map(|&(value, _)| value)
            .chain(change.deleted.iter().map(|&(value, _)| value));
        if claimed
            .map(|value| self.state(value))
            .any(|state| state.replaced.is_some() || state.deleted)
        {
            return Err(Refusal::Replacement);
        }
        for &(value, ref options) in &change.replaced {
            let at = self
                .function
                .flow
                .before(self.unit, value)
                .expect("only instructions are replaced");
            if !self.cheapest(options, at, |selection, choice| selection.replace(value, choice)) {
                return Err(Refusal::Replacement);
            }
        }
        let inserted = self.inserted.len();
        for &(at, ref options, rule) in &change.inserted {
            if !self.cheapest(options, at, |selection, choice| selection.insert(rule, at, choice)) {
                let clobbers = |&id: &ChoiceId| {
                    self.hazards.first_safe(&self.choices.choices[id], at).is_none()
                };
                return Err(match options[..] {
                    [] => Refusal::NoInstruction(rule),
                    _ if options.iter().all(clobbers) => Refusal::Clobbers(rule, at),
                    _ => Refusal::OutOfScope(rule, at),
                });
            }
        }
        for &(user, index, ref options, rule) in &change.rewired {
            let at = use_point(self.unit, &self.function.flow, user, index);
            let rewire = |selection: &mut Self, choice| selection.rewire(user, index, choice);
            if self.rewired.contains_key(&(user, index)) || !self.cheapest(options, at, rewire) {
                return Err(Refusal::OutOfScope(rule, at));
            }
        }
        change.deleted.iter().for_each(|&(value, _)| self.delete(value));
        let used = change.deleted.iter().find(|&&(value, _)| self.is_needed(value, inserted));
        used.map_or(Ok(()), |&(value, rule)| Err(Refusal::StillUsed(rule, value)))
    }

    /// Whether something reads a result of `value`, or a physical register that it writes and that
    /// no insertion from `first` on writes in its place.
    fn is_needed(&self, value: ValueId, first: usize) -> bool {
        let place = self.function.flow.before(self.unit, value);
        let is_written = |register| {
            let mut here = self.inserted[first..].iter().filter(|&&(_, at, _)| Some(at) == place);
            here.any(|&(.., id)| {
                self.hazards.writes(&self.choices.choices[id]).any(|new| new == Some(register))
            })
        };
        self.state(value).value_uses > 0 && self.state(value).replaced.is_none()
            || !self.hazards.live_writes(value).all(is_written)
    }

    /// Does `act` with whichever option leaves the cost lowest.
    fn cheapest(
        &mut self,
        options: &[ChoiceId],
        at: Point,
        act: impl Fn(&mut Self, ChoiceId) -> bool,
    ) -> bool {
        let attempt = |selection: &mut Self, choice| {
            selection.resolve_fully(choice, at) && act(selection, choice)
        };
        let best = if let [only] = *options {
            Some(only)
        } else {
            let mark = self.mark();
            let trial = |&choice: &ChoiceId| {
                let cost = attempt(self, choice).then_some(self.cost);
                self.undo(mark);
                Some((cost?, choice))
            };
            options.iter().filter_map(trial).min().map(|(_, choice)| choice)
        };
        best.is_some_and(|choice| attempt(self, choice))
    }

    fn replace(&mut self, value: ValueId, choice: ChoiceId) -> bool {
        self.journal.push(Undo::Replaced(value));
        self.state_mut(value).replaced = Some(choice);
        self.state(value).value_uses == 0
            || self.count(Item::Choice(choice), true) && self.count(Item::Instruction(value), false)
    }

    fn insert(&mut self, rule: RewriteId, at: Point, choice: ChoiceId) -> bool {
        self.journal.push(Undo::Inserted);
        self.inserted.push((rule, at, choice));
        self.count(Item::Choice(choice), true)
    }

    fn rewire(&mut self, user: ValueId, index: usize, choice: ChoiceId) -> bool {
        self.journal.push(Undo::Rewired(user, index));
        self.rewired.insert((user, index), choice);
        self.state_mut(user).rewired_operands += 1;
        let old = Item::Value(self.unit.operands(user)[index]);
        if self.state(user).instruction_uses == 0 {
            return true;
        }
        self.cost -= self.operand_cost(user, index);
        self.count(Item::Choice(choice), true) && self.count(old, false)
    }

    /// It lets go of its operands even while it has users, since they may be deleted next.
    fn delete(&mut self, value: ValueId) {
        let State { deleted, was_unused, replaced, instruction_uses, .. } = *self.state(value);
        if deleted {
            return;
        }
        if was_unused && replaced.is_none() {
            self.journal.push(Undo::Uses(Item::Value(value), self.state(value).value_uses));
            self.state_mut(value).value_uses -= 1;
        }
        if instruction_uses > 0 {
            self.journal.push(Undo::Uses(Item::Instruction(value), instruction_uses));
            self.state_mut(value).instruction_uses = 1;
            self.count(Item::Instruction(value), false);
        }
        self.journal.push(Undo::Deleted(value));
        self.state_mut(value).deleted = true;
    }
}
