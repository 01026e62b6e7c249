//! The relations of one program over one input, each computed when it is first needed.

use std::time::{Duration, Instant};

use index_vec::IndexVec;
use itertools::Itertools;

use super::crepe::{Stage, Translation};
use super::machine::{Carried, Machine, Registers, Sink, Tables};
use super::plan::{Plan, TableId};
use super::schedule::{Rule, Schedule};
use super::set::Set;
use super::table::{Elements, Group, NONE, Table};
use crate::lang::{Order, Program, QueryId, RelationId, Word};
use crate::symbols::Symbols;
use crate::tuples::Tuples;

/// A recursive rule's results wait in a buffer until this many of the new groups have been read.
const CHUNK: usize = 256;

/// Supplies the input relations.
pub trait Facts {
    fn load(&mut self, relation: &str, table: &mut Table, symbols: &mut Symbols);
}

pub struct Database<'a> {
    pub symbols: Symbols,
    /// Recursion stops once it has made this many rows and bytes of text.
    pub limit: usize,
    /// The relation that was growing when the limit was met. Every answer since is incomplete.
    pub runaway: Option<RelationId>,
    /// The time spent filling relations, loading included.
    pub solving: Duration,
    pub loading: Duration,
    /// With this, crepe solves all that it can.
    pub translation: Option<&'a Translation>,
    program: &'a Program,
    schedule: &'a Schedule,
    facts: &'a mut dyn Facts,
    tables: IndexVec<TableId, Table>,
    /// Which tables have been filled, or are being filled.
    started: IndexVec<TableId, bool>,
    /// For each query that has been prepared, whether it can have a result.
    prepared: IndexVec<QueryId, Option<bool>>,
    records: Tuples,
    registers: Box<Registers>,
}

/// The rows that a round has added to one relation.
#[derive(Default)]
struct Delta {
    sets: Vec<(Group, Set)>,
    /// Where each group is in `sets`.
    places: Vec<u32>,
}

impl Delta {
    fn set(&mut self, group: Group) -> &mut Set {
        if self.places.len() <= group as usize {
            self.places.resize(group as usize + 1, NONE);
        }
        if self.places[group as usize] == NONE {
            self.places[group as usize] = self.sets.len() as u32;
            self.sets.push((group, Set::default()));
        }
        &mut self.sets[self.places[group as usize] as usize].1
    }

    /// Moves the rows into `sets`, for the next round to read.
    fn hand_over(&mut self, sets: &mut Vec<(Group, Set)>) {
        self.sets.iter().for_each(|&(group, _)| self.places[group as usize] = NONE);
        std::mem::swap(&mut self.sets, sets);
        self.sets.clear();
    }
}

fn primary(relation: RelationId) -> TableId {
    TableId::new(relation.index())
}

/// The set that a result carries, if any.
fn source<'s>(tables: &'s Tables, read: &'s [(Group, Set)], carried: Carried) -> Option<&'s Set> {
    match carried {
        Carried::Stored(table, group) if let Elements::Many(set) = tables[table].group(group).1 => {
            Some(set)
        }
        Carried::New(index) => Some(&read[index as usize].1),
        _ => None,
    }
}

impl<'a> Database<'a> {
    /// `symbols` must extend the program's.
    pub fn new(
        program: &'a Program,
        schedule: &'a Schedule,
        symbols: Symbols,
        facts: &'a mut dyn Facts,
    ) -> Self {
        Self {
            symbols,
            limit: usize::MAX,
            runaway: None,
            solving: Duration::ZERO,
            loading: Duration::ZERO,
            translation: None,
            program,
            schedule,
            facts,
            tables: schedule.layouts.iter().map(|_| Table::default()).collect(),
            started: schedule.layouts.iter().map(|_| false).collect(),
            prepared: schedule.queries.iter().map(|_| None).collect(),
            records: Tuples::default(),
            registers: Box::default(),
        }
    }

    pub fn for_each_row(&mut self, relation: RelationId, visit: impl FnMut(&[Word])) {
        let start = Instant::now();
        self.fill(primary(relation));
        self.solving += start.elapsed();
        self.tables[primary(relation)].for_all_rows(visit);
    }

    /// The number of rows of each relation; zero for one that nothing has needed.
    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.tables.iter().take(self.program.relations.len()).map(Table::rows)
    }

    /// Computes all that `query` reads, and returns whether it can have a result.
    #[inline]
    fn prepare_query(&mut self, query: QueryId) -> bool {
        self.prepared[query].unwrap_or_else(|| {
            let start = Instant::now();
            let possible = self.prepare(&self.schedule.queries[query]);
            self.solving += start.elapsed();
            *self.prepared[query].insert(possible)
        })
    }

    /// Appends the outputs of each result, and returns how many results there are. Some may repeat.
    pub fn query(&mut self, query: QueryId, inputs: &[Word], rows: &mut Vec<Word>) -> usize {
        let (plan, mut count) = (&self.schedule.queries[query], 0);
        if self.prepare_query(query) {
            self.run(plan, inputs, &[], &mut |registers: &Registers, _, _: &Tables| {
                plan.outputs.iter().for_each(|&var| rows.push(registers[var]));
                count += 1;
            });
        }
        count
    }

    /// Fills what `plan` reads, unless a relation that it joins turns out to be empty.
    fn prepare(&mut self, plan: &Plan) -> bool {
        for &relation in &plan.joined {
            self.fill(primary(relation));
            if self.tables[primary(relation)].groups() == 0 {
                return false;
            }
        }
        for &(table, index) in &plan.reads {
            self.fill(table);
            index.into_iter().for_each(|index| self.tables[table].refresh(index));
        }
        true
    }

    fn run(&mut self, plan: &Plan, inputs: &[Word], delta: &[(Group, Set)], sink: &mut impl Sink) {
        let Self { tables, symbols, records, registers, .. } = self;
        plan.constants.iter().for_each(|&(var, word)| registers[var] = word);
        plan.inputs.iter().zip(inputs).for_each(|(var, &word)| registers[*var] = word);
        Machine { tables, delta, symbols, records, registers, carried: Carried::Nothing }
            .run(&plan.steps, sink);
    }

    #[inline]
    fn fill(&mut self, table: TableId) {
        if self.started[table] {
            return;
        }
        let relation = self.schedule.layouts[table].relation;
        if table == primary(relation) {
            return match self.translation.and_then(|all| Some((all, all.stages.of[relation]?))) {
                Some((translation, stage)) => self.hand_to_crepe(translation, stage),
                None => self.solve(self.program.relations[relation].stratum),
            };
        }
        self.fill(primary(relation));
        let mut mirror = self.start(table);
        self.tables[primary(relation)].for_all_rows(|row| mirror.insert(row));
        self.tables[table] = mirror;
    }

    fn start(&mut self, table: TableId) -> Table {
        let layout = &self.schedule.layouts[table];
        self.started[table] = true;
        Table::new(self.program.relations[layout.relation].arity, layout)
    }

    fn hand_to_crepe(&mut self, translation: &Translation, stage: usize) {
        let Stage { inputs, outputs, .. } = &translation.stages.all[stage];
        let rows = |&id: &RelationId| {
            let mut rows = Vec::new();
            self.fill(primary(id));
            self.tables[primary(id)].for_all_rows(|row| rows.extend(row));
            rows
        };
        let inputs = inputs.iter().map(rows).collect_vec();
        let found = translation.run(stage, &inputs, &mut self.symbols, &mut self.records);
        for (&id, rows) in outputs.iter().zip(found) {
            let mut table = self.start(primary(id));
            rows.chunks(self.program.relations[id].arity).for_each(|row| table.insert(row));
            self.tables[primary(id)] = table;
        }
    }

    fn solve(&mut self, stratum: usize) {
        for &id in &self.program.strata[stratum] {
            let (relation, mut table) = (&self.program.relations[id], self.start(primary(id)));
            if relation.is_input {
                let start = Instant::now();
                self.facts.load(&relation.name, &mut table, &mut self.symbols);
                self.loading += start.elapsed();
            }
            relation.facts.chunks(relation.arity).for_each(|row| table.insert(row));
            self.tables[primary(id)] = table;
        }
        let rules = &self.schedule.strata[stratum];
        if let Some(order) = self.program.relations[self.program.strata[stratum][0]].order {
            return self.step_through(&self.program.orders[order], &rules.base);
        }
        rules.base.iter().for_each(|rule| self.run_once(rule));
        if !rules.recursive.is_empty() {
            self.saturate(&self.program.strata[stratum], &rules.recursive);
        }
    }

    /// The rule does not read its head, so results can go straight in.
    fn run_once(&mut self, Rule { head, plan }: &Rule) {
        if !self.prepare(plan) {
            return;
        }
        let mut table = std::mem::take(&mut self.tables[primary(*head)]);
        let mut row = vec![0; plan.outputs.len()];
        self.run(plan, &[], &[], &mut |registers: &Registers, carried, tables: &Tables| {
            row.iter_mut().zip(&plan.outputs).for_each(|(word, &var)| *word = registers[var]);
            match carried {
                Carried::Stored(from, source)
                    if let Elements::Many(set) = tables[from].group(source).1 =>
                {
                    row[plan.outputs.len() - 1] = set.first();
                    let (group, _) = table.entry(&row);
                    table.set_mut(group).union(set, None);
                }
                _ => _ = table.add(&row),
            }
        });
        self.tables[primary(*head)] = table;
    }

    /// Runs the rules for each key in turn. A relation's rows for a key are added all at once.
    fn step_through(&mut self, order: &Order, rules: &[Rule]) {
        self.fill(primary(order.keys));
        let mut keys = Set::default();
        self.tables[primary(order.keys)].for_all_rows(|row| _ = keys.insert(row[0]));
        let layouts = &self.schedule.layouts;
        let parts = |&id: &RelationId| {
            let tables = layouts.indices().filter(|&table| layouts[table].relation == id);
            (rules.iter().filter(|rule| rule.head == id).collect_vec(), tables.collect_vec())
        };
        let relations = order.relations.iter().map(parts).collect_vec();
        let mut rows = Vec::new();
        keys.for_each(|key| {
            for (rules, tables) in &relations {
                let layout = &layouts[tables[0]];
                for Rule { plan, .. } in rules {
                    if self.prepare(plan) {
                        self.run(plan, &[key], &[], &mut |registers: &Registers, _, _: &Tables| {
                            rows.extend(plan.outputs.iter().map(|&var| registers[var]));
                        });
                    }
                }
                for row in rows.chunks_mut(self.program.relations[layout.relation].arity) {
                    row[layout.set_column..].rotate_right(1);
                    let started = tables.iter().filter(|&&table| self.started[table]);
                    started.for_each(|&table| self.tables[table].insert(row));
                }
                rows.clear();
            }
        });
    }

    /// Runs the recursive rules on each round's new rows, until there are none.
    fn saturate(&mut self, relations: &[RelationId], rules: &[Rule]) {
        let place =
            |relation| relations.binary_search(&relation).expect("the relation is in this stratum");
        let everything = |table: &Table| {
            (0..table.groups()).map(|group| (group, table.group(group).1.to_set())).collect()
        };
        let mut current: Vec<Vec<_>> =
            relations.iter().map(|&relation| everything(&self.tables[primary(relation)])).collect();
        let mut next: Vec<_> = relations.iter().map(|_| Delta::default()).collect();
        let mirrors = self.schedule.layouts.iter_enumerated().skip(self.program.relations.len());
        let mirrors: Vec<_> =
            mirrors.filter(|(_, layout)| relations.contains(&layout.relation)).collect();
        let (mut rows, mut sets) = (Vec::new(), Vec::new());
        let mut made = 0;
        while current.iter().any(|delta| !delta.is_empty()) {
            for rule in rules {
                for chunk in current[place(rule.plan.joined[0])].chunks(CHUNK) {
                    if !self.prepare(&rule.plan) {
                        break;
                    }
                    self.run(
                        &rule.plan,
                        &[],
                        chunk,
                        &mut |registers: &Registers, carried, _: &Tables| {
                            rows.extend(rule.plan.outputs.iter().map(|var| registers[*var]));
                            sets.push(carried);
                        },
                    );
                    made += self.absorb(rule, &mut rows, &sets, chunk, &mut next[place(rule.head)]);
                    rows.clear();
                    sets.clear();
                    if made + self.symbols.bytes() > self.limit {
                        self.runaway.get_or_insert(rule.head);
                        return;
                    }
                }
            }
            next.iter_mut().zip(&mut current).for_each(|(next, current)| next.hand_over(current));
            for &(id, layout) in mirrors.iter().filter(|&&(id, _)| self.started[id]) {
                let mut mirror = std::mem::take(&mut self.tables[id]);
                let new =
                    current[place(layout.relation)].iter().map(|(group, set)| (*group, set.into()));
                self.tables[primary(layout.relation)].for_each_row(new, |row| mirror.insert(row));
                self.tables[id] = mirror;
            }
        }
    }

    /// Adds buffered results to the rule's head, and the new ones to `delta`. Returns their number.
    fn absorb(
        &mut self,
        rule: &Rule,
        rows: &mut [Word],
        sets: &[Carried],
        read: &[(Group, Set)],
        delta: &mut Delta,
    ) -> usize {
        let (head, mut added) = (primary(rule.head), 0);
        let last = rule.plan.outputs.len() - 1;
        for (row, &carried) in rows.chunks_exact_mut(last + 1).zip(sets) {
            if let Some(source) = source(&self.tables, read, carried) {
                row[last] = source.first();
            } else {
                if let Some(group) = self.tables[head].add(row) {
                    delta.set(group).insert(row[last]);
                    added += 1;
                }
                continue;
            }
            let (group, is_new) = self.tables[head].entry(row);
            let mut new = if is_new { Set::one(row[last]) } else { Set::default() };
            // If this is the source too, it has nothing to add.
            let mut set = std::mem::take(self.tables[head].set_mut(group));
            source(&self.tables, read, carried)
                .iter()
                .for_each(|from| set.union(from, Some(&mut new)));
            *self.tables[head].set_mut(group) = set;
            added += new.len();
            match (new.len() > 0).then(|| delta.set(group)) {
                Some(pending) if pending.len() == 0 => *pending = new,
                Some(pending) => pending.union(&new, None),
                None => {}
            }
        }
        added
    }
}
