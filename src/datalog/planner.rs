//! Turns an ordered body into a pipeline.
//!
//! A variable in an atom's set column starts as that whole set, and is taken apart only when some
//! literal needs its values one by one. Until then, other atoms and negations act on it a block at a
//! time, and if it reaches the head's set column it is never taken apart at all.

use itertools::Itertools;

use super::layouts::{Layouts, index_for, primary, table_for};
use super::order::{Placed, limits};
use super::plan::*;
use crate::lang::{Aggregate, Atom, Comparison, Fold, Functor, Literal, Program, Query, Var};

/// What a plan's results are for.
#[derive(Clone, Copy)]
pub enum Target {
    Rows,
    Table { head: TableId, is_recursive: bool },
}

/// Where a variable's values are.
#[derive(Clone, Copy)]
enum Place {
    One(Operand),
    Set(Held),
}

/// With `delta`, the first atom reads only new rows.
pub fn plan(
    program: &Program,
    layouts: &mut Layouts,
    query: &Query,
    order: &[Placed],
    delta: bool,
    target: Target,
) -> Plan {
    let joined = order.iter().filter_map(|placed| match placed.literal {
        Literal::Atom(atom) => Some(atom.relation),
        _ => None,
    });
    let mut plan = Plan {
        span: query.span,
        constants: query.constants.clone(),
        inputs: query.inputs.clone(),
        body: Body::default(),
        outputs: Vec::new(),
        slots: 0,
        depth: 1,
        joined: joined.collect(),
        reads: Vec::new(),
        selects: Vec::new(),
        interns: false,
    };
    let fixed = query.constants.iter().map(|&(var, _)| var).chain(query.inputs.iter().copied());
    let places = fixed.map(|var| (var, Place::One(Operand::Fixed(var)))).collect();
    let mut planner = Planner {
        program,
        layouts,
        plan: &mut plan,
        wanted: &query.outputs,
        fold: None,
        rest: order,
        last_use: last_uses(order, query.variables),
        places,
        taken: Vec::new(),
        pinned: Slots::new(),
        body: Body { steps: Vec::with_capacity(16), ..Body::default() },
    };
    planner.literals(delta);
    let outputs = planner.outputs(target);
    // Spare room in every plan would be a tenth of the memory that a small run touches.
    plan.body = Body { steps: planner.body.steps.drain(..).collect(), ..planner.body };
    plan.body.trace(outputs.iter().filter_map(|output| output.slot()));
    Plan { outputs, ..plan }
}

/// For each variable, how many literals there are from its last use on.
fn last_uses(order: &[Placed], variables: usize) -> Vec<usize> {
    let mut last = vec![usize::MAX; variables];
    for (index, placed) in order.iter().enumerate() {
        placed.literal.each_variable(|var| last[var.index()] = order.len() - index);
    }
    last
}

struct Planner<'a, 'p> {
    program: &'a Program,
    layouts: &'a mut Layouts,
    plan: &'a mut Plan,
    wanted: &'a [Var],
    fold: Option<Fold>,
    /// The literal at hand, and those after it.
    rest: &'a [Placed<'p>],
    last_use: Vec<usize>,
    /// Of the variables that are bound and still needed.
    places: Vec<(Var, Place)>,
    /// For each slot, whether the literal at hand must leave it alone.
    taken: Vec<bool>,
    /// Slots that are needed to the end.
    pinned: Slots,
    body: Body,
}

impl Planner<'_, '_> {
    fn literals(&mut self, mut delta: bool) {
        while let [placed, after @ ..] = self.rest {
            self.free_slots();
            match placed.literal {
                Literal::Atom(atom)
                    if !delta && let Some(column) = self.must_search_first(atom, placed) =>
                {
                    self.search_then_find(atom, placed, column)
                }
                Literal::Atom(atom) => self.atom(atom, placed, std::mem::take(&mut delta)),
                Literal::Not(atom) => self.negation(atom),
                &Literal::Compare(comparison, a, b) => self.comparison(comparison, a, b),
                &Literal::Apply { functor, ref arguments, result } => {
                    let (arguments, slot) = (self.values(arguments), self.fresh());
                    self.plan.interns |= !matches!(functor, Functor::Arithmetic(_));
                    self.emit(Action::Apply { functor, arguments, result: slot });
                    self.assign(result, slot);
                }
                &Literal::Record { constructor, ref fields, record } if self.is_bound(record) => {
                    let record = self.value(record);
                    let slots = fields.iter().map(|_| self.fresh()).collect_vec();
                    self.emit(Action::Unpack { constructor, fields: slots.clone(), record });
                    fields.iter().zip(slots).for_each(|(&field, slot)| self.assign(field, slot));
                }
                &Literal::Record { constructor, ref fields, record } => {
                    let (fields, slot) = (self.values(fields), self.fresh());
                    self.plan.interns = true;
                    self.emit(Action::Pack { constructor, fields, record: slot });
                    self.assign(record, slot);
                }
                &Literal::Range { numeric, ref arguments, result } => {
                    let arguments = self.values(arguments);
                    let stop = self.stop();
                    let [slot, _] = self.fan(Fan::Range { numeric, arguments }, stop);
                    self.assign(result, slot);
                }
                Literal::Aggregate(aggregate) => self.aggregate(aggregate, &placed.inner),
            }
            let places = std::mem::take(&mut self.places).into_iter();
            self.places = places.filter(|&(var, _)| self.is_needed(var)).collect();
            self.rest = after;
        }
        self.free_slots();
    }

    fn outputs(&mut self, target: Target) -> Vec<Operand> {
        let Target::Table { head, is_recursive } = target else { return self.values(self.wanted) };
        let mut key = self.wanted.to_vec();
        let element = key.remove(self.layouts[head].set_column);
        let mut outputs = self.values(&key);
        let block = match self.place(element).expect("the checker saw that it is bound") {
            Place::One(element) => self.single(element).slots,
            Place::Set(Held { slots, source: None }) => slots,
            // Much of what a recursion moves can be there already, and is cheapest to drop here.
            Place::Set(set) if is_recursive => {
                let (source, checks) =
                    (Source::Table(head), outputs.iter().copied().enumerate().collect());
                let (search, known) =
                    (Search { source, path: Path::Index(None), checks }, self.pair());
                self.plan.reads.push((head, search.path));
                self.emit(Action::Prune(set.slots));
                self.emit(Action::Probe { search, set: known, need: Need::Either });
                let filter = Some((Held { slots: known, source: Some(source) }, Filter::Without));
                self.fan(Fan::Blocks { set, filter }, Stop::Never);
                self.fan(Fan::Blocks { set, filter: None }, Stop::Never)
            }
            Place::Set(set) => self.fan(Fan::Blocks { set, filter: None }, Stop::Never),
        };
        outputs.extend(block.map(Operand::Slot));
        outputs
    }

    /// How to find an atom's groups, the key's unbound columns, and what is in the set column.
    fn search(
        &mut self,
        atom: &Atom,
        placed: &Placed,
        delta: bool,
    ) -> (Search, Vec<(usize, Var)>, Option<Var>) {
        // A row that goes must leave behind those that differ from it in a wildcard.
        let is_exact =
            self.counts() || !self.program.relations[atom.relation].subsumptions.is_empty();
        let table = match delta {
            true => primary(atom.relation),
            false => table_for(self.layouts, atom, placed, is_exact),
        };
        self.search_in(table, atom, delta)
    }

    fn search_in(
        &mut self,
        table: TableId,
        atom: &Atom,
        delta: bool,
    ) -> (Search, Vec<(usize, Var)>, Option<Var>) {
        let mut key = atom.arguments.clone();
        let element = key.remove(self.layouts[table].set_column);
        let columns = key.iter().enumerate().filter_map(|(column, var)| Some((column, (*var)?)));
        let (given, mut free): (Vec<_>, Vec<_>) = columns.partition(|&(_, var)| self.is_bound(var));
        free.retain(|&(_, var)| self.is_needed(var));
        let checks = given.iter().map(|&(column, var)| (column, self.value(var))).collect_vec();
        let path = match checks.len() {
            _ if delta => Path::All,
            given if given == key.len() => Path::Index(None),
            0 => Path::All,
            _ => {
                let columns = checks.iter().map(|&(column, _)| column as u8).collect();
                Path::Index(Some(index_for(&mut self.layouts[table], columns)))
            }
        };
        if delta {
            let constant =
                |var| self.plan.constants.iter().find(|known| known.0 == var).map(|known| known.1);
            self.plan.selects =
                given.iter().filter_map(|&(column, var)| Some((column, constant(var)?))).collect();
        } else {
            self.plan.reads.push((table, path));
        }
        let source = if delta { Source::Delta } else { Source::Table(table) };
        (Search { source, path, checks }, free, element)
    }

    /// The column with bounds, if they are all that tells the atom's rows apart, and other columns
    /// would cut its values into many sets.
    fn must_search_first(&self, atom: &Atom, placed: &Placed) -> Option<usize> {
        let column =
            placed.ranged.filter(|_| self.program.relations[atom.relation].is_monotone())?;
        let others = || {
            atom.arguments.iter().enumerate().filter(|&(at, _)| at != column).map(|(_, var)| var)
        };
        let is_keyed = others().flatten().any(|&var| {
            matches!(self.place(var), Some(Place::Set(_) | Place::One(Operand::Slot(_))))
                || self.plan.inputs.contains(&var)
        });
        let is_cut = others().any(|var| var.map_or(self.counts(), |var| !self.is_bound(var)));
        (is_cut && !is_keyed).then_some(column)
    }

    /// Goes through the values of one column in order, and finds the rows of each.
    fn search_then_find(&mut self, atom: &Atom, placed: &Placed, column: usize) {
        let var = atom.arguments[column].expect("it has bounds");
        let arguments =
            atom.arguments.iter().map(|at| at.filter(|&at| at == var || self.is_bound(at)));
        let values = Atom { arguments: arguments.collect(), ..*atom };
        let table = table_for(self.layouts, &values, placed, false);
        self.prepare_to_stop();
        let (search, ..) = self.search_in(table, &values, false);
        let set = Held { slots: self.pair(), source: Some(search.source) };
        self.emit(Action::Probe { search, set: set.slots, need: Need::Found });
        self.places.push((var, Place::Set(set)));
        self.value(var);

        let mut bound = placed.bound.clone();
        bound[var.index()] = true;
        self.atom(
            atom,
            &Placed { literal: placed.literal, bound, inner: Vec::new(), ranged: None },
            false,
        );
    }

    fn atom(&mut self, atom: &Atom, placed: &Placed, delta: bool) {
        let is_free = |var: &Var| !self.is_bound(*var) && self.is_needed(*var);
        if atom.arguments.iter().flatten().any(is_free) {
            self.prepare_to_stop();
        }
        let (search, free, element) = self.search(atom, placed, delta);
        let element = element.filter(|&var| self.is_bound(var) || self.is_needed(var));
        let mut set = Held { slots: [Slot::new(0); 2], source: Some(search.source) };
        let given = element.and_then(|var| self.place(var));
        let is_idle = free.is_empty() && element.is_none() && !self.counts() && !delta;
        if is_idle || matches!(search.path, Path::Index(None)) {
            let need =
                if let Some(Place::One(one)) = given { Need::With(one) } else { Need::Found };
            set.slots = self.pair();
            self.emit(Action::Probe { search, set: set.slots, need });
        } else {
            let stop = if delta { Stop::Never } else { self.stop() };
            let key = free.iter().map(|&(column, _)| (column, self.fresh())).collect_vec();
            free.iter().zip(&key).for_each(|(&(_, var), &(_, slot))| self.assign(var, slot));
            set.slots = self.fan(Fan::Groups { search, key }, stop);
            if let Some(Place::One(element)) = given {
                self.emit(Action::Member { set, element });
            }
        }
        match (element, given) {
            (Some(var), Some(Place::Set(_))) => self.narrow(var, set, Filter::Within),
            (Some(var), None) => {
                self.places.push((var, Place::Set(set)));
                if self.counts() || placed.ranged.is_some() {
                    self.value(var);
                }
            }
            // The last set of a `count` adds its size, in place of a 1 for each element.
            (None, _) if self.fold == Some(Fold::Count) && self.rest.len() == 1 => {
                let result = self.fresh();
                self.emit(Action::Size { set, result });
                self.put(self.wanted[0], Place::One(Operand::Slot(result)));
            }
            // `count` and `sum` see every row, even those that differ only in a wildcard.
            (None, _) if self.counts() => {
                self.fan(Fan::Elements { set, limits: Vec::new(), falling: false }, Stop::Never);
            }
            _ => {}
        }
    }

    fn negation(&mut self, atom: &Atom) {
        let (search, _, element) = self.search(atom, &self.rest[0], false);
        let set = Held { slots: self.pair(), source: Some(search.source) };
        let need = match element.and_then(|var| self.place(var)) {
            None => Need::Missing,
            Some(Place::One(element)) => Need::Without(element),
            Some(Place::Set(_)) => Need::Either,
        };
        self.emit(Action::Probe { search, set: set.slots, need });
        if let (Some(var), Need::Either) = (element, need) {
            self.narrow(var, set, Filter::Without);
        }
    }

    fn comparison(&mut self, comparison: Comparison, a: Var, b: Var) {
        // Single values come first, then sets from the oldest on, then what has no value.
        let rank = |&var: &Var| {
            let age = self.places.iter().position(|&(known, _)| known == var);
            (!matches!(self.place(var), Some(Place::One(_))), age.unwrap_or(usize::MAX))
        };
        let [old, new] = if rank(&a) < rank(&b) { [a, b] } else { [b, a] };
        let first = self.value(old);
        match self.place(new) {
            None => self.places.push((new, Place::One(first))),
            Some(Place::Set(_)) if comparison == Comparison::Different => {
                let other = self.single(first);
                self.narrow(new, other, Filter::Without);
            }
            Some(_) => {
                let (a, b) = (self.value(a), self.value(b));
                self.emit(Action::Test(comparison, a, b));
            }
        }
    }

    fn aggregate(&mut self, aggregate: &Aggregate, order: &[Placed]) {
        let shared = self.values(&aggregate.shared);
        let (origin, result) = (self.fresh(), self.fresh());
        let given = aggregate.shared.iter().zip(&shared).map(|(&var, &at)| (var, Place::One(at)));
        let constants = self.plan.constants.iter();
        let constants = constants.map(|&(var, _)| (var, Place::One(Operand::Fixed(var))));
        let inputs = self.plan.inputs.iter().map(|&var| (var, Place::One(Operand::Fixed(var))));
        let mut inner = Planner {
            program: self.program,
            layouts: self.layouts,
            places: constants.chain(inputs).chain(given).collect(),
            plan: self.plan,
            wanted: &[aggregate.target],
            fold: Some(aggregate.fold),
            rest: order,
            last_use: last_uses(order, self.last_use.len()),
            taken: Vec::new(),
            pinned: Slots::from_slice(&[origin]),
            body: Body::default(),
        };
        inner.literals(false);
        let (target, mut body) = (inner.value(aggregate.target), inner.body);
        body.trace(target.slot().into_iter().chain([origin]));
        let (fold, shared) = (aggregate.fold, shared.iter().filter_map(|at| at.slot()).collect());
        self.plan.depth += 1;
        self.emit(Action::Fold(Box::new(Folding { fold, shared, origin, body, target, result })));
        self.assign(aggregate.result, result);
    }

    /// Leaves a variable those of its values that are within, or without, another set.
    fn narrow(&mut self, var: Var, other: Held, filter: Filter) {
        let Some(Place::Set(set)) = self.place(var) else { unreachable!("the callers checked") };
        let stop = if self.is_needed(var) { self.stop() } else { Stop::AtFirst };
        let slots = self.fan(Fan::Blocks { set, filter: Some((other, filter)) }, stop);
        self.put(var, Place::Set(Held { slots, source: None }));
    }

    /// A variable's values one by one. A set is taken apart within the bounds that follow.
    fn value(&mut self, var: Var) -> Operand {
        let set = match self.place(var).expect("the order binds it first") {
            Place::One(operand) => return operand,
            Place::Set(set) => set,
        };
        let mut known = vec![false; self.last_use.len()];
        // An older set that bounds it is taken apart first.
        let mut is_older = true;
        for &(other, place) in &self.places {
            is_older &= other != var;
            known[other.index()] = is_older || matches!(place, Place::One(_));
        }
        let after = || self.rest.iter().map(|placed| placed.literal);
        let limits = limits(var, after(), &known).collect_vec().into_iter().map(|limit| Bound {
            by: self.value(limit.by),
            is_upper: limit.is_upper,
            strict: limit.strict,
        });
        let limits = limits.collect_vec();
        let is_extreme = matches!(self.fold, Some(Fold::Min | Fold::Max)) && self.wanted == [var];
        let is_tested = self.rest.len() > limits.len() + usize::from(self.is_in_atom(var));
        let stop = match self.body.mark {
            _ if is_extreme && !is_tested => Stop::AtFirst,
            None if is_extreme => Stop::AtResult,
            _ if self.wanted.contains(&var) => Stop::Never,
            _ => self.stop(),
        };
        let falling = is_extreme && self.fold == Some(Fold::Max);
        let [slot, _] = self.fan(Fan::Elements { set, limits, falling }, stop);
        self.put(var, Place::One(Operand::Slot(slot)));
        Operand::Slot(slot)
    }

    fn values(&mut self, vars: &[Var]) -> Vec<Operand> {
        vars.iter().map(|&var| self.value(var)).collect()
    }

    /// Whether the literal at hand is the atom that binds it.
    fn is_in_atom(&self, var: Var) -> bool {
        self.rest.first().is_some_and(|placed| {
            !placed.bound[var.index()] && matches!(placed.literal, Literal::Atom(_))
        })
    }

    /// Once all that is wanted is settled, one way of satisfying the rest is enough.
    fn stop(&self) -> Stop {
        let is_settled = |&var: &Var| match self.place(var) {
            Some(Place::One(_)) => true,
            Some(Place::Set(_)) => self.last_use[var.index()] > self.rest.len(),
            None => false,
        };
        match self.body.mark {
            Some(_) => Stop::AtMark,
            None if !self.counts() && self.wanted.iter().all(is_settled) => Stop::AtResult,
            None => Stop::Never,
        }
    }

    /// If all that is wanted is bound, takes apart those sets that could still change.
    fn prepare_to_stop(&mut self) {
        if self.wanted.iter().all(|&var| self.is_bound(var)) {
            for &var in self.wanted {
                if self.last_use[var.index()] <= self.rest.len() {
                    self.value(var);
                }
            }
        }
    }

    fn single(&mut self, element: Operand) -> Held {
        let set = self.pair();
        self.emit(Action::Single { element, set });
        Held { slots: set, source: None }
    }

    fn fan(&mut self, fan: Fan, stop: Stop) -> [Slot; 2] {
        if stop == Stop::AtResult {
            self.body.mark = Some(self.fresh());
            self.pinned.extend(self.body.mark);
        }
        let out = match fan {
            Fan::Elements { set, .. } | Fan::Blocks { set, .. } => set.slots,
            _ => self.pair(),
        };
        self.plan.depth += 1;
        self.emit(Action::Fan { fan, out, stop });
        out
    }

    /// Binds a variable to a slot, or compares the two.
    fn assign(&mut self, var: Var, slot: Slot) {
        if self.is_bound(var) {
            let known = self.value(var);
            self.emit(Action::Test(Comparison::Equal, known, Operand::Slot(slot)));
        } else {
            self.places.push((var, Place::One(Operand::Slot(slot))));
        }
    }

    fn emit(&mut self, action: Action) {
        self.body.steps.push(Step { action, kept: Slots::new(), filled: Slots::new() });
    }

    fn counts(&self) -> bool {
        matches!(self.fold, Some(Fold::Count | Fold::Sum | Fold::FloatSum))
    }

    fn place(&self, var: Var) -> Option<Place> {
        self.places.iter().find(|&&(known, _)| known == var).map(|&(_, place)| place)
    }

    fn put(&mut self, var: Var, place: Place) {
        self.places.iter_mut().filter(|known| known.0 == var).for_each(|known| known.1 = place);
    }

    fn is_bound(&self, var: Var) -> bool {
        self.place(var).is_some()
    }

    /// After the literal at hand.
    fn is_needed(&self, var: Var) -> bool {
        self.last_use[var.index()] < self.rest.len() || self.wanted.contains(&var)
    }

    fn free_slots(&mut self) {
        self.taken.clear();
        self.taken.resize(self.plan.slots, false);
        for &(_, place) in &self.places {
            match place {
                Place::One(operand) => operand.slot().map(|slot| [slot; 2]),
                Place::Set(set) => Some(set.slots),
            }
            .iter()
            .flatten()
            .for_each(|slot| self.taken[slot.index()] = true);
        }
        self.pinned.iter().for_each(|slot| self.taken[slot.index()] = true);
    }

    fn fresh(&mut self) -> Slot {
        let slot = self.taken.iter().position(|taken| !taken).unwrap_or(self.taken.len());
        self.taken.resize(self.taken.len().max(slot + 1), false);
        self.taken[slot] = true;
        self.plan.slots = self.plan.slots.max(slot + 1);
        Slot::new(slot)
    }

    fn pair(&mut self) -> [Slot; 2] {
        [self.fresh(), self.fresh()]
    }
}
