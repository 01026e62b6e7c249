//! Strata whose results depend on when rows go in: ordered relations, choice and subsumption. Rules
//! give plain rows here, and those go in between one step and the next.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Database;
use crate::datalog::layouts::primary;
use crate::datalog::machine::Delta;
use crate::datalog::plan::TableId;
use crate::datalog::schedule::{Rule, Stratum};
use crate::datalog::table::Table;
use crate::lang::{Order, RelationId, Word};
use crate::tuples::Tuples;

/// One relation's share of a round.
struct Turn {
    id: RelationId,
    arity: usize,
    tables: Vec<TableId>,
    /// The rows that this round has added, end to end.
    new: Vec<Word>,
    delta: Table,
    /// For each of its choices, the columns, and the values that are taken.
    chosen: Vec<(Vec<usize>, FxHashSet<Key>)>,
}

type Key = SmallVec<[Word; 4]>;

impl Database<'_> {
    /// Runs the rules for each key in turn. A relation's rows for a key are added all at once.
    pub(super) fn step_through(&mut self, order: &Order, stratum: &Stratum) {
        self.fill(primary(order.keys));
        let mut keys = Vec::new();
        self.tables[primary(order.keys)].for_each_row(|row| keys.push(row[0]));
        let parts = |&id: &RelationId| {
            let rules = stratum.base.iter().filter(|rule| rule.head == primary(id));
            (rules.collect_vec(), self.tables_of(id, stratum), self.program.relations[id].arity)
        };
        let (relations, mut rows) = (order.relations.iter().map(parts).collect_vec(), Vec::new());
        for key in keys.into_iter().sorted_unstable().dedup() {
            for (rules, tables, arity) in &relations {
                for rule in rules {
                    if self.prepare(&rule.plan) {
                        let (start, before) = (self.begin(), rows.len());
                        self.run((None, &rule.plan), &[key], None, &mut |batch, _, _| {
                            batch.write(&rule.plan.outputs, &mut rows)
                        });
                        self.watch.count((rows.len() - before) / arity);
                        self.end(rule, start);
                    }
                }
                self.add(tables, &rows);
                rows.clear();
            }
        }
    }

    /// Each round reads only what earlier ones added.
    pub(super) fn go_by_rounds(&mut self, relations: &[RelationId], stratum: &Stratum) {
        let mut turns = relations.iter().map(|&id| self.first_turn(id, stratum)).collect_vec();
        let mut is_first = true;
        while self.halt.is_none() {
            let rules =
                if is_first { &stratum.base } else { &stratum.recursive }.iter().collect_vec();
            let subsumptions = stratum
                .subsumptions
                .iter()
                .filter(|rule| !(is_first && rule.is_repeat))
                .collect_vec();
            let offers = turns.iter().map(|turn| {
                self.gather((&rules, true), turn, &turns, |row, table| {
                    (!table.contains(row)).then_some(row)
                })
            });
            for (offers, turn) in offers.collect_vec().iter().zip(&mut turns) {
                // Every choice takes the least row.
                let mut offers = offers.iter().collect_vec();
                if !turn.chosen.is_empty() {
                    offers.sort_unstable();
                }
                self.admit(turn, offers);
                turn.delta.set_delta(turn.new.chunks(turn.arity));
            }

            let subsumed = turns.iter().map(|turn| {
                self.gather((&subsumptions, false), turn, &turns, |rows, _| {
                    let (row, other) = rows.split_at(turn.arity);
                    (row != other).then_some(row)
                })
            });
            for (subsumed, turn) in subsumed.collect_vec().iter().zip(&mut turns) {
                if !subsumed.is_empty() {
                    subsumed.iter().for_each(|row| self.remove(&turn.tables, row));
                    let table = &self.tables[primary(turn.id)];
                    turn.delta
                        .set_delta(turn.new.chunks(turn.arity).filter(|row| table.contains(row)));
                }
                turn.new.clear();
            }
            if turns.iter().all(|turn| turn.delta.extent() == 0) {
                return;
            }
            is_first = false;
        }
    }

    /// As in Soufflé, input is taken as it is, and facts come before anything that a rule offers.
    fn first_turn(&mut self, id: RelationId, stratum: &Stratum) -> Turn {
        let (relation, table) = (&self.program.relations[id], &self.tables[primary(id)]);
        let mut turn = Turn {
            id,
            arity: relation.arity,
            tables: self.tables_of(id, stratum),
            new: Vec::new(),
            delta: table.delta(),
            chosen: relation
                .choices
                .iter()
                .map(|columns| (columns.clone(), Default::default()))
                .collect(),
        };
        table.for_each_row(|row| turn.add(row));
        self.admit(&mut turn, relation.facts.chunks(relation.arity));
        turn
    }

    /// Adds the rows that no choice rules out, in order.
    fn admit<'r>(&mut self, turn: &mut Turn, rows: impl IntoIterator<Item = &'r [Word]>) {
        let before = turn.new.len();
        for row in rows {
            if turn.chosen.iter().all(|(columns, taken)| !taken.contains(&pick(row, columns))) {
                turn.add(row);
            }
        }
        self.add(&turn.tables, &turn.new[before..]);
    }

    /// Runs those of the rules that are about one relation. `select` is also given its table.
    fn gather(
        &mut self,
        (rules, is_counted): (&[&Rule], bool),
        head: &Turn,
        turns: &[Turn],
        select: impl for<'r> Fn(&'r [Word], &Table) -> Option<&'r [Word]>,
    ) -> Tuples {
        let (mut found, mut rows) = (Tuples::default(), Vec::new());
        for rule @ Rule { plan, .. } in rules.iter().filter(|rule| rule.head == primary(head.id)) {
            let new = turns.iter().find(|turn| Some(turn.id) == rule.delta).map(|turn| &turn.delta);
            if new.is_some_and(|new| new.extent() == 0) || !self.prepare(plan) {
                continue;
            }
            let (start, delta) = (self.begin(), new.map(Delta::all));

            self.run((Some(head.id), plan), &[], delta, &mut |batch, tables, watch| {
                let before = found.len();
                batch.write(&plan.outputs, &mut rows);
                for row in rows
                    .chunks(plan.outputs.len())
                    .filter_map(|row| select(row, &tables[rule.head]))
                {
                    found.intern(0, row.iter().copied());
                }
                watch.count(if is_counted { found.len() - before } else { 0 });
                rows.clear();
            });
            self.end(rule, start);
        }
        found
    }

    /// A relation's first table, and its mirrors.
    fn tables_of(&self, id: RelationId, stratum: &Stratum) -> Vec<TableId> {
        let mirrors = stratum.mirrors.iter().filter(|copy| copy.delta == Some(id));
        mirrors.map(|copy| copy.head).chain([primary(id)]).collect()
    }

    /// A mirror that has not been started will be copied when it is.
    fn add(&mut self, tables: &[TableId], rows: &[Word]) {
        for &table in tables.iter().filter(|&&table| self.started[table] && !rows.is_empty()) {
            let (layout, mut rows) = (&self.schedule.layouts[table], Cow::from(rows));
            for &column in &layout.dropped {
                rows.to_mut()[column.into()..]
                    .iter_mut()
                    .step_by(layout.arity)
                    .for_each(|word| *word = 0);
            }
            self.tables[table].extend(&rows);
        }
    }

    fn remove(&mut self, tables: &[TableId], row: &[Word]) {
        tables
            .iter()
            .filter(|&&table| self.started[table])
            .for_each(|&table| self.tables[table].remove(row));
    }
}

impl Turn {
    fn add(&mut self, row: &[Word]) {
        self.new.extend(row);
        self.chosen.iter_mut().for_each(|(columns, taken)| _ = taken.insert(pick(row, columns)));
    }
}

fn pick(row: &[Word], columns: &[usize]) -> Key {
    columns.iter().map(|&column| row[column]).collect()
}
