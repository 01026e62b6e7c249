//! Strata whose rules read their own results: to a fixed point, or key by key.

use itertools::Itertools;

use super::{Database, primary};
use crate::datalog::agenda::{Agenda, Delta};
use crate::datalog::machine::{Carried, Registers, Tables};
use crate::datalog::schedule::Rule;
use crate::datalog::set::Set;
use crate::datalog::table::{Elements, Group};
use crate::lang::{Order, RelationId, Word};

/// A recursive rule's results wait in a buffer until this many of the new groups have been read.
const CHUNK: usize = 256;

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

impl Database<'_> {
    /// Runs the rules for each key in turn. A relation's rows for a key are added all at once.
    pub(super) fn step_through(&mut self, order: &Order, rules: &[Rule]) {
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
    pub(super) fn saturate(&mut self, relations: &[RelationId], rules: &[Rule]) {
        let place =
            |relation| relations.binary_search(&relation).expect("the relation is in this stratum");
        let mut agenda = Agenda::new(relations.len());
        for (place, &relation) in relations.iter().enumerate() {
            let table = &self.tables[primary(relation)];
            for group in 0..table.groups() {
                let (key, elements) = table.group(group);
                *agenda.set(place, group, key) = elements.to_set();
            }
        }
        let mut current = vec![Delta::new(); relations.len()];
        let mirrors = self.schedule.layouts.iter_enumerated().skip(self.program.relations.len());
        let mirrors: Vec<_> =
            mirrors.filter(|(_, layout)| relations.contains(&layout.relation)).collect();
        let (mut rows, mut sets) = (Vec::new(), Vec::new());
        let mut made = 0;
        while agenda.next_round(&mut current) {
            for &(id, layout) in mirrors.iter().filter(|&&(id, _)| self.started[id]) {
                let mut mirror = std::mem::take(&mut self.tables[id]);
                let new =
                    current[place(layout.relation)].iter().map(|(group, set)| (*group, set.into()));
                self.tables[primary(layout.relation)].for_each_row(new, |row| mirror.insert(row));
                self.tables[id] = mirror;
            }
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
                    made +=
                        self.absorb(rule, &mut rows, &sets, chunk, &mut agenda, place(rule.head));
                    rows.clear();
                    sets.clear();
                    if made + self.symbols.bytes() > self.limit {
                        self.runaway.get_or_insert(rule.head);
                        return;
                    }
                }
            }
        }
    }

    /// Adds buffered results to the rule's head, and the new ones to the agenda. Returns their number.
    fn absorb(
        &mut self,
        rule: &Rule,
        rows: &mut [Word],
        sets: &[Carried],
        read: &[(Group, Set)],
        agenda: &mut Agenda,
        place: usize,
    ) -> usize {
        let (head, mut added) = (primary(rule.head), 0);
        let last = rule.plan.outputs.len() - 1;
        for (row, &carried) in rows.chunks_exact_mut(last + 1).zip(sets) {
            if let Some(source) = source(&self.tables, read, carried) {
                row[last] = source.first();
            } else {
                if let Some(group) = self.tables[head].add(row) {
                    agenda.set(place, group, &row[..last]).insert(row[last]);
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
            match (new.len() > 0).then(|| agenda.set(place, group, &row[..last])) {
                Some(pending) if pending.len() == 0 => *pending = new,
                Some(pending) => pending.union(&new, None),
                None => {}
            }
        }
        added
    }
}
