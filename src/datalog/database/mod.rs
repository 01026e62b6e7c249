//! The relations of one program over one input, each computed when it is first needed.

mod firing;
mod lane;
mod limits;
mod outbox;
mod recursion;
mod rounds;
mod together;
mod tour;

use std::time::{Duration, Instant};

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::firing::{Firing, Worker};
use self::limits::LENIENCE;
pub(super) use self::limits::Misfire;
use super::crepe::{Stage, Translation};
use super::layouts::primary;
use super::plan::{Layout, Path, Plan, TableId};
use super::schedule::{Method, Rule, Schedule};
use super::table::Table;
use super::table::keys::Deal;
use super::watch::Watch;
use crate::diagnostic::Span;
use crate::lang::{Program, QueryId, RelationId, Word};
use crate::symbols::Symbols;
use crate::tuples::Tuples;

/// Symbols are found by 32-bit offsets.
pub(super) const MAX_TEXT: usize = 1 << 30;
/// Less work than this is not worth waking a thread for.
const GRAIN: usize = 256;

/// Why solving was given up.
#[derive(Clone, Copy)]
pub(super) enum Halt {
    /// While the rule with this head and span was running.
    Limit(RelationId, Span),
    /// Most of the work is going into sets of scattered numbers.
    Scattered,
}

/// Supplies the input relations.
pub trait Facts {
    fn load(&mut self, relation: &str, rows: &mut Rows, symbols: &mut Symbols);
}

/// A relation's rows, end to end.
#[derive(Default)]
pub struct Rows(pub Vec<Word>);

impl Rows {
    #[inline]
    pub fn insert(&mut self, row: &[Word]) {
        self.0.extend_from_slice(row);
    }
}

/// What one rule cost, and how many new rows it gave.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    pub time: Duration,
    pub rows: usize,
}

pub struct Database<'a> {
    pub symbols: Symbols,
    /// A recursion or a query stops once it has made this many rows and bytes of text.
    pub limit: usize,
    /// The first query that was given up, and its results by then.
    flood: Option<(Span, usize)>,
    /// The first rule or query after which a functor had failed.
    failed: Option<Span>,
    /// The time spent filling relations, loading included.
    pub solving: Duration,
    pub loading: Duration,
    /// With this, crepe solves all that it can.
    pub translation: Option<&'a Translation>,
    program: &'a Program,
    schedule: &'a Schedule,
    facts: &'a mut dyn Facts,
    pub(super) tables: IndexVec<TableId, Table>,
    /// Which tables have been filled, or are being filled.
    started: IndexVec<TableId, bool>,
    /// For each query that has been prepared, whether it can have a result.
    prepared: IndexVec<QueryId, Option<bool>>,
    pub records: Tuples,
    profile: Option<FxHashMap<Span, Effort>>,
    /// One for each thread.
    workers: Vec<Worker>,
    /// For each table, unless there is one thread.
    deals: IndexVec<TableId, Deal>,
    pub(super) grain: usize,
    pub(super) watch: Watch<'a>,
    /// With this, solving is given up if numbers prove scattered. It is the size of the input.
    pub(super) patience: Option<usize>,
    pub(super) halt: Option<Halt>,
    finished_rows: usize,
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
            flood: None,
            failed: None,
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
            profile: None,
            workers: vec![Worker::default()],
            grain: GRAIN,
            deals: IndexVec::new(),
            watch: Watch::default(),
            patience: None,
            halt: None,
            finished_rows: 0,
        }
    }

    /// Spreads the work over the threads of the current pool. Nothing may have been solved yet.
    /// Each column of each relation is expected to have so many values.
    pub(super) fn use_threads(
        &mut self,
        threads: usize,
        values: &IndexVec<RelationId, Vec<usize>>,
    ) {
        // Tables are dealt alike where they can be, so that a thread finds what it joins in its own shards.
        let most = values.iter().flatten().copied().max().unwrap_or(0).min(1 << 19);
        let deal = |layout: &Layout| {
            let first = values[layout.relation].get(usize::from(layout.set_column == 0));
            Deal::new(threads, first.copied().filter(|&own| 4 * own < most).unwrap_or(most))
        };
        self.deals = self.schedule.layouts.iter().map(deal).collect();
        self.workers.resize_with(threads, Worker::default);
    }

    pub fn start_profile(&mut self) {
        (self.profile, self.watch.is_counting) = (Some(FxHashMap::default()), true);
    }

    /// What each rule has cost since then, by the span of its query.
    pub fn profile(&self) -> impl Iterator<Item = (&Span, &Effort)> {
        self.profile.iter().flatten()
    }

    pub fn for_each_row(&mut self, relation: RelationId, visit: impl FnMut(&[Word])) {
        let start = Instant::now();
        self.fill(primary(relation));
        self.solving += start.elapsed();
        self.tables[primary(relation)].for_each_row(visit);
    }

    /// The number of rows of each relation; zero for one that nothing has needed.
    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.tables.iter().take(self.program.relations.len()).map(Table::rows)
    }

    fn rows(&self, relation: RelationId) -> usize {
        self.tables[primary(relation)].rows()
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
            let (limit, before) = (self.limit, rows.len());
            self.limited(LENIENCE, |this| {
                this.run((None, plan), inputs, None, &mut |batch, _, watch| {
                    batch.write(&plan.outputs, rows);
                    count += batch.len;
                    if count > limit {
                        watch.give_up();
                    }
                })
            });
            self.check_functors(plan);
            if self.watch.is_late() {
                rows.truncate(before);
                let flood = self.halt.is_none().then_some((plan.span, count));
                (self.flood, count) = (self.flood.or(flood), 0);
            }
        }
        count
    }

    /// Fills what `plan` reads, and returns whether it should run: not if a relation that it joins
    /// turns out to be empty, or solving has been given up and left them unfinished.
    fn prepare(&mut self, plan: &Plan) -> bool {
        for &relation in &plan.joined {
            self.fill(primary(relation));
            if self.halt.is_some() || self.rows(relation) == 0 {
                return false;
            }
        }
        plan.reads.iter().for_each(|&(table, path)| self.prepare_table(table, path));
        self.halt.is_none()
    }

    #[inline]
    fn prepare_table(&mut self, table: TableId, path: Path) {
        self.fill(table);
        self.tables[table].rows_when_read = self.tables[table].rows();
        if let Path::Index(index) = path {
            self.tables[table].refresh(index);
        }
    }

    fn charge(&mut self, plan: &Plan, start: Instant, rows: usize) {
        let effort = self.profile.get_or_insert_default().entry(plan.span).or_default();
        effort.time += start.elapsed();
        effort.rows += rows;
    }

    #[inline]
    pub(super) fn fill(&mut self, table: TableId) {
        if !self.started[table] {
            self.fill_anew(table);
        }
    }

    #[inline(never)]
    fn fill_anew(&mut self, table: TableId) {
        let relation = self.schedule.layouts[table].relation;
        let stratum = self.program.relations[relation].stratum;
        if table == primary(relation) {
            return match self.translation.and_then(|all| Some((all, all.stages.of[relation]?))) {
                Some((translation, stage)) => self.hand_to_crepe(translation, stage),
                None => self.solve(stratum),
            };
        }
        self.fill(primary(relation));
        self.start(table);
        let copy = self.schedule.strata[stratum].mirrors.iter().find(|copy| copy.head == table);
        let work = self.rows(relation);
        self.tables[table].expect(work);
        self.fire(copy.expect("every mirror has one"), Firing { work, ..Firing::default() });
    }

    fn start(&mut self, table: TableId) {
        self.started[table] = true;
        self.tables[table] = Table::new(
            &self.schedule.layouts[table],
            self.deals.get(table).copied().unwrap_or_default(),
        );
    }

    fn hand_to_crepe(&mut self, translation: &Translation, stage: usize) {
        let Stage { inputs, outputs, .. } = &translation.stages.all[stage];
        let rows = |&id: &RelationId| {
            let mut rows = Vec::new();
            self.fill(primary(id));
            self.tables[primary(id)].for_each_row(|row| rows.extend(row));
            rows
        };
        let inputs = inputs.iter().map(rows).collect_vec();
        let found = translation.run(stage, &inputs, &mut self.symbols, &mut self.records);
        for (&id, rows) in outputs.iter().zip(found) {
            self.start(primary(id));
            self.tables[primary(id)].extend(&rows);
        }
    }

    fn solve(&mut self, number: usize) {
        let (relations, stratum) = (&self.program.strata[number], &self.schedule.strata[number]);
        for &id in relations {
            self.start(primary(id));
            let (relation, table) = (&self.program.relations[id], &mut self.tables[primary(id)]);
            if relation.is_input {
                let start = Instant::now();
                let mut rows = Rows::default();
                self.facts.load(&relation.name, &mut rows, &mut self.symbols);
                table.extend(&rows.0);
                self.loading += start.elapsed();
            }
            if matches!(stratum.method, Method::Eager | Method::Ordered(_)) {
                table.extend(&relation.facts);
            }
            self.watch.given += table.rows();
        }
        match stratum.method {
            Method::Ordered(order) => self
                .limited(LENIENCE, |this| this.step_through(&this.program.orders[order], stratum)),
            Method::Rounds | Method::Naive => {
                self.limited(1, |this| this.go_by_rounds(relations, stratum))
            }
            Method::Eager => {
                stratum.base.iter().for_each(|rule| self.fire_once(rule));
                if !stratum.recursive.is_empty() {
                    self.limited(1, |this| this.saturate(relations, stratum));
                }
            }
        }
        for &id in relations {
            self.tables[primary(id)].finish();
            self.finished_rows += self.rows(id);
        }
    }

    /// Runs a rule on all the rows that there are.
    fn fire_once(&mut self, rule: &Rule) {
        if self.prepare(&rule.plan) {
            let work = rule.plan.joined.first().map_or(0, |&id| self.rows(id));
            self.tables[rule.head].expect(work / 4);
            let firing = Firing { work: work.max(self.grain), ..Firing::default() };
            self.limited(LENIENCE, |this| _ = this.fire(rule, firing));
        }
    }
}
