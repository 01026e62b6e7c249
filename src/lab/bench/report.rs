//! What each solver found, in a form that can be compared.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use itertools::Itertools;

use super::digest::{Digester, rows_line, time_line};
use crate::lang::{self, Direction, Kind, RelationId};
use crate::solve::{Error, Options, Program};
use crate::symbols::Symbols;
use crate::tuples::Tuples;

/// One run's own account of itself.
#[derive(Default)]
pub struct Report {
    /// Seconds, by step.
    pub times: BTreeMap<String, f64>,
    /// Each relation's size, and its digest if its rows are known.
    pub relations: BTreeMap<String, (usize, Option<u64>)>,
}

impl Report {
    pub fn parse(printed: &str) -> Option<Self> {
        let mut report = Self::default();
        for line in printed.lines() {
            match line.split('\t').collect_vec()[..] {
                ["time", step, seconds] => {
                    _ = report.times.insert(step.into(), seconds.parse().ok()?)
                }
                ["rows", name, size, digest] => {
                    report
                        .relations
                        .insert(name.into(), (size.parse().ok()?, Some(digest.parse().ok()?)));
                }
                _ => return None,
            }
        }
        report.times.contains_key("solve").then_some(report)
    }

    /// Soufflé tells only the sizes that it prints and the rows that it writes to files.
    pub fn of_souffle(program: &Program, printed: &str, folder: &Path) -> Result<Self, String> {
        let (mut report, inner) = (Self::default(), &program.0);
        for transfer in &inner.transfers {
            let name = &inner.relations[transfer.relation].name;
            if transfer.direction == Direction::Size {
                let size = printed
                    .lines()
                    .find_map(|line| line.strip_prefix(name)?.strip_prefix('\t')?.parse().ok());
                let size = size.ok_or_else(|| format!("it printed no size for `{name}`"))?;
                report.relations.entry(name.clone()).or_insert((size, None));
            } else if let Some(file) = transfer.output_file(inner) {
                let (mut facts, relation) = (program.facts(), &inner.relations[transfer.relation]);
                facts.read_file(transfer, &folder.join(file)).map_err(|error| error.to_string())?;
                let rows = facts.rows[inner.receiver(transfer.relation)].chunks(relation.arity);
                let (size, store) = (rows.len(), &facts.store);
                let digest =
                    digest(inner, transfer.relation, (&store.symbols, &store.records), |add| {
                        rows.for_each(add)
                    });
                report.relations.insert(name.clone(), (size, Some(digest)));
            }
        }
        Ok(report)
    }

    /// The relations on which the two are known to disagree.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let differs = |(name, (size, digest)): &(&String, &(usize, Option<u64>))| {
            other.relations.get(*name).is_some_and(|theirs| {
                theirs.0 != *size || theirs.1.zip(*digest).is_some_and(|(a, b)| a != b)
            })
        };
        self.relations.iter().filter(differs).map(|(name, _)| name.clone()).collect()
    }
}

pub fn wanted(program: &lang::Program) -> impl Iterator<Item = RelationId> {
    let outputs = program.transfers.iter().filter(|it| it.direction != Direction::Input);
    outputs.map(|transfer| transfer.relation).unique()
}

pub fn letters(kinds: &[Kind]) -> String {
    let letter = |kind: &Kind| match kind {
        Kind::Number(_) => 'n',
        Kind::Symbol => 's',
        Kind::Record(_) | Kind::Variant(_) => 'r',
    };
    kinds.iter().map(letter).collect()
}

fn digest(
    program: &lang::Program,
    relation: RelationId,
    (symbols, records): (&Symbols, &Tuples),
    rows: impl FnOnce(&mut dyn FnMut(&[lang::Word])),
) -> u64 {
    let fields =
        program.constructors.iter().map(|constructor| letters(&constructor.fields)).collect_vec();
    let fields = &fields.iter().map(String::as_str).collect_vec();
    let mut digester = Digester { symbols, records, fields, hashes: Vec::new() };
    let (columns, mut sum) = (letters(&program.relations[relation].columns), 0_u64);
    rows(&mut |row| sum = sum.wrapping_add(digester.row(&columns, row)));
    sum
}

/// Solves the program with passlog's evaluator, and returns what a measured process must print.
pub fn solve_and_report(
    path: &Path,
    folder: &Path,
    threads: NonZeroUsize,
    is_naive: bool,
) -> Result<String, Error> {
    let start = Instant::now();
    let program = Program::from_file(path)?;
    let (compiled, mut facts) = (Instant::now(), program.facts().with_threads(threads));
    facts.load(folder)?;
    let loaded = Instant::now();
    let solved =
        facts.solve(&Options { threads: Some(threads), is_naive, ..Options::default() })?.solved;
    let times =
        [("compile", compiled - start), ("load", loaded - compiled), ("solve", loaded.elapsed())];
    let rows = wanted(&program.0).map(|id| {
        let digest = digest(&program.0, id, (&solved.symbols, &solved.records), |add| {
            solved.for_each_row(id, add)
        });
        rows_line(&program.0.relations[id].name, solved.size(id), digest)
    });
    Ok(times.into_iter().map(|(step, time)| time_line(step, time)).chain(rows).collect())
}
