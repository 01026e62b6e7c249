//! Solves one whole program, whose input is all known beforehand.

mod domains;
mod narrow;
mod renumber;
mod split;
mod statistics;

use std::time::Instant;

use index_vec::IndexVec;

use self::domains::Domains;
use self::narrow::narrow;
use self::renumber::Numbering;
use self::split::split;
use self::statistics::Statistics;
use super::database::{Halt, MAX_TEXT, Misfire, Rows};
use super::layouts::primary;
use super::plan::TableId;
use super::schedule::Tuning;
use super::table::Table;
use super::table::keys::Deal;
use super::watch::Progress;
use super::{Database, Facts, STACK_BYTES, Schedule};
use crate::diagnostic::Span;
use crate::lang::{Program, Relation, RelationId, Word};
use crate::symbols::Symbols;
use crate::tuples::Tuples;

/// Less work than this is not worth starting again for.
const PATIENCE: usize = 20_000;

#[derive(Clone)]
pub struct Input {
    /// They extend the program's.
    pub symbols: Symbols,
    pub records: Tuples,
    /// For each relation, rows end to end, in any order and perhaps repeated.
    pub rows: IndexVec<RelationId, Vec<Word>>,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub threads: usize,
    /// Applies every rule to every row in each round, as a baseline.
    pub is_naive: bool,
    /// How many rows rules may make in all.
    pub max_rows: usize,
    pub deadline: Option<Instant>,
    /// Told now and then which relation is growing, and how many rows rules have made in all.
    pub progress: Option<Progress<'a>>,
}

/// A limit was met while the rule with this span was running.
#[derive(Clone, Copy, Debug)]
pub struct Stopped {
    pub relation: RelationId,
    pub rule: Span,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Rows,
    Time,
    /// Of all symbols together.
    Text,
}

pub struct Solution {
    pub symbols: Symbols,
    pub records: Tuples,
    pub misfire: Option<Misfire>,
    tables: IndexVec<TableId, Table>,
    numbering: Option<Numbering>,
}

impl Solution {
    pub fn size(&self, relation: RelationId) -> usize {
        self.tables[primary(relation)].rows()
    }

    /// Each row comes once, in no particular order.
    pub fn for_each_row(&self, relation: RelationId, mut visit: impl FnMut(&[Word])) {
        let table = &self.tables[primary(relation)];
        let Some(numbering) = &self.numbering else { return table.for_each_row(visit) };
        let mut old = Vec::new();
        table.for_each_row(|row| {
            numbering.restore(relation, row, &mut old);
            visit(&old);
        });
    }
}

/// The rows of the input relations.
struct Given<'a>(&'a Program, IndexVec<RelationId, Vec<Word>>);

impl Facts for Given<'_> {
    fn load(&mut self, relation: &str, rows: &mut Rows, _: &mut Symbols) {
        let id = self.0.relation(relation).expect("it is declared");
        let given = &mut self.1[id];
        rows.0 = if is_only_given(&self.0.relations[id]) {
            std::mem::take(given)
        } else {
            given.clone()
        };
    }
}

/// Its table has just the rows of the input, so they need not be kept for starting again.
fn is_only_given(relation: &Relation) -> bool {
    relation.is_input && relation.rules.is_empty() && relation.is_monotone()
}

/// The solution is complete only for the `wanted` relations.
pub fn solve(
    program: &Program,
    input: Input,
    wanted: &[RelationId],
    options: Options,
) -> Result<Solution, Stopped> {
    solve_tuned(program, input, wanted, options, Tuning::default())
}

pub(super) fn solve_tuned(
    program: &Program,
    input: Input,
    wanted: &[RelationId],
    options: Options,
    tuning: Tuning,
) -> Result<Solution, Stopped> {
    // Which row is the least depends on the numbers of symbols, and those on the order of the work.
    let chooses = program.relations.iter().any(|relation| !relation.choices.is_empty());
    let threads = if chooses { 1 } else { options.threads.clamp(1, Deal::MOST) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
    let pool = (threads > 1).then(|| pool.build().ok()).flatten();
    let mut solver = Solver {
        wanted,
        options: Options { threads: if pool.is_some() { threads } else { 1 }, ..options },
        tuning: Tuning { is_naive: options.is_naive, ..tuning },
    };
    let solve = || {
        let mut program = rewritten(program, &mut solver.tuning);
        let domains = Domains::of(&program).filter(|_| !chooses && !options.is_naive);
        let size =
            input.rows.iter_enumerated().map(|(id, rows)| rows.len() / program.relations[id].arity);
        let patience = domains
            .as_ref()
            .map(|_| if solver.tuning.is_impatient { 0 } else { PATIENCE + size.sum::<usize>() });
        solver.tuning.has_small_sets |=
            domains.as_ref().is_some_and(|domains| domains.are_far_apart(&input.rows));
        match (solver.attempt(&program, input, patience)?, domains) {
            (Ok(solution), _) => Ok(solution),
            (Err(mut input), domains) => {
                let numbering = domains
                    .expect("only then is it given up")
                    .renumber(&mut program, &mut input.rows);
                solver.tuning.has_small_sets = false;
                let solution =
                    solver.attempt(&program, input, None)?.ok().expect("it was not given up");
                Ok(Solution { numbering: Some(numbering), ..solution })
            }
        }
    };
    match &pool {
        Some(pool) => pool.install(solve),
        None => solve(),
    }
}

/// A program's Datalog, with relations added that spare its recursions work.
fn rewritten(program: &Program, tuning: &mut Tuning) -> Program {
    let Program { relations, strata, orders, .. } = program;
    let (relations, strata, orders) = (relations.clone(), strata.clone(), orders.clone());
    let mut new = Program { relations, strata, orders, ..Program::default() };
    for (number, stratum) in program.strata.iter().enumerate() {
        let mut relations = stratum.iter().map(|&id| &program.relations[id]);
        if !tuning.is_naive
            && relations.all(|relation| relation.is_monotone() && relation.order.is_none())
        {
            narrow(&mut new, number, &mut tuning.roles);
            split(&mut new, number);
        }
    }
    new
}

/// Adds a relation to the stratum of `owner`, for which it stands in messages.
fn add_helper(program: &mut Program, owner: RelationId, arity: usize) -> RelationId {
    let Relation { span, stratum, .. } = program.relations[owner];
    let helper = Relation { span, stratum, arity, ..Relation::default() };
    program.strata[stratum].push(program.relations.next_idx());
    program.relations.push(helper)
}

struct Solver<'a> {
    wanted: &'a [RelationId],
    options: Options<'a>,
    tuning: Tuning,
}

impl Solver<'_> {
    /// Gives the input back if its numbers prove scattered.
    fn attempt(
        &self,
        program: &Program,
        input: Input,
        patience: Option<usize>,
    ) -> Result<Result<Solution, Input>, Stopped> {
        let Options { threads, max_rows, deadline, progress, .. } = self.options;
        let statistics = Statistics::new(program, &input.rows);
        let tuning =
            Tuning { values: statistics.values(), runs: statistics.runs(), ..self.tuning.clone() };
        let schedule =
            Schedule::tuned(program, &tuning, Some(&|atom, bound| statistics.matches(atom, bound)));
        let mut given = Given(program, input.rows);
        // A relation that was added has the span of its owner.
        let (declared, owners) = (given.1.len(), program.relations.iter());
        let owners: IndexVec<RelationId, _> = owners.map(|relation| relation.span).collect();
        let blame = |id: RelationId| match id.index() < declared {
            true => id,
            false => owners.position(|&span| span == owners[id]).expect("it is there itself"),
        };
        let tell = |id, rows| progress.into_iter().for_each(|tell| tell(blame(id), rows));

        let mut database = Database::new(program, &schedule, input.symbols, &mut given);
        (database.records, database.patience) = (input.records, patience);
        database.grain = self.tuning.grain.unwrap_or(database.grain);
        database.watch.max_rows = max_rows;
        (database.watch.deadline, database.watch.progress) =
            (deadline, progress.map(|_| &tell as Progress));
        database.use_threads(threads, &tuning.values);
        self.wanted.iter().for_each(|&id| database.fill(primary(id)));

        let misfire = database.misfire();
        let Database { symbols, records, tables, halt, watch, .. } = database;
        let limit = match () {
            () if watch.is_late() => Limit::Time,
            () if symbols.bytes() > MAX_TEXT => Limit::Text,
            () => Limit::Rows,
        };
        match halt {
            None => Ok(Ok(Solution { symbols, records, misfire, tables, numbering: None })),
            Some(Halt::Limit(id, rule)) => Err(Stopped { relation: blame(id), rule, limit }),
            Some(Halt::Scattered) => {
                let mut rows = given.1;
                for (id, rows) in rows
                    .iter_mut_enumerated()
                    .filter(|(id, _)| is_only_given(&program.relations[*id]))
                {
                    tables[primary(id)].for_each_row(|row| rows.extend(row));
                }
                Ok(Err(Input { symbols, records, rows }))
            }
        }
    }
}
