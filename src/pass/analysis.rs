//! Runs a rule file's reports over a module.

use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::batch::Job;
use super::grower::{Grower, Place, Solved};
use super::tree::Tree;
use super::{Engine, Pass, Profile};
use crate::datalog::Database;
use crate::diagnostic::{Error, Fault};
use crate::ir::Unit;
use crate::lang::Report;

/// Of one report in one batch. Rows are found by 32-bit offsets.
const MAX_WORDS: usize = 1 << 30;

/// What evaluates the Datalog of an analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    /// passlog's own evaluator.
    Native,
    /// crepe, which has the shipped analyses compiled in.
    Crepe,
}

/// What an analysis found in one module.
#[derive(Default)]
pub struct Findings {
    /// The time spent on the rules, summed over the threads: not reading, lowering or reporting.
    pub solving: Duration,
    /// With crepe, the relations that it left to the native solver.
    pub solved_natively: Vec<String>,
    /// What the rules cost.
    pub profile: Profile,
    report: Tree,
    /// By the offset that they stand beside, and then by the name that they need there.
    notes: Vec<(Place, String)>,
}

impl Findings {
    /// The tree of the `.report`s.
    pub fn json(&self) -> Json {
        serde_json::to_value(&self.report).expect("its keys are text")
    }

    /// The same as indented text, which is several times quicker than printing [`Self::json`].
    pub fn json_text(&self) -> String {
        serde_json::to_string_pretty(&self.report).expect("its keys are text")
    }

    /// The module that was analysed, with the `.note`s as comments.
    pub fn beside(&self, module: &str) -> String {
        let line_end = |at: usize| {
            memchr::memchr2(b'\r', b'\n', &module.as_bytes()[at..])
                .map_or(module.len(), |end| at + end)
        };
        let (mut out, mut copied) = (String::with_capacity(2 * module.len()), 0);
        for ((offset, name), note) in &self.notes {
            let end = if *offset < copied { copied } else { line_end(*offset) };
            out.extend([&module[copied..end], "  ; "]);
            out.extend(name.iter().flat_map(|name| [&**name, " "]));
            out.extend(Itertools::intersperse(note.split(char::is_control), " "));
            copied = end;
        }
        out + &module[copied..]
    }
}

impl Engine {
    /// Whether [`Engine::analyze`] solves the `.note`s, which only [`Findings::beside`] shows.
    pub fn with_notes(self, notes: bool) -> Self {
        Self { notes, ..self }
    }

    /// Solves the `.report`s and `.note`s of `rules` for the module in `text`, called `name`.
    pub fn analyze(&self, rules: &Pass, name: &str, text: &str) -> Result<Findings, Error> {
        let Some(first) = rules.program.reports.first() else {
            return Err(Error::plain(format!(
                "`{}` has no `.report` and no `.note`; `--show` prints any relation",
                rules.name
            )));
        };
        let translation = rules.translation.as_ref().filter(|_| self.solver == Solver::Crepe);
        if self.solver == Solver::Crepe && translation.is_none() {
            let message =
                "crepe programs are compiled with passlog, so only the shipped analyses have one";
            return Err(Error::plain(message.into()));
        }
        self.with_job(rules, name, text, |job| {
            let solve =
                |batch: Vec<_>| job.solve(&batch, |unit, _, database| analyze(job, unit, database));
            let parts: Vec<_> = job.batches().into_par_iter().map(solve).collect();
            let left_out = translation.into_iter().flat_map(|all| &all.stages.left_out);
            let solved_natively =
                left_out.map(|&id| rules.program.relations[id].name.clone()).collect();
            let (mut solving, mut reports, mut notes) = (Duration::ZERO, Vec::new(), Vec::new());
            for part in parts {
                let (time, report, more) = part?;
                solving += time;
                reports.extend(report);
                notes.extend(more);
            }
            notes.sort_by(|a, b| a.0.cmp(&b.0));
            let message = "two functions give different leaves for one path of the report";
            let report = Tree::merge(reports)
                .ok_or_else(|| job.in_rules(Fault::new(first.span, message)))?;
            if let Some(name) = report.repeated_name() {
                let message = format!("two members of one object of the report are named `{name}`");
                return Err(job.in_rules(Fault::new(first.span, message)));
            }
            Ok(Findings { solving, solved_natively, profile: job.profile(), report, notes })
        })
    }
}

/// The time of solving one batch, its share of the report if it has any, and its notes.
type Part = (Duration, Option<Tree>, Vec<(Place, String)>);

fn analyze<'p>(job: &Job<'p>, unit: &Unit, database: &mut Database) -> Result<Part, Error> {
    let program = &job.pass.program;
    let wanted =
        program.reports.iter().filter(|report| job.engine.notes || report.subject.is_none());
    let solve = |report: &'p Report| {
        let mut words = Vec::new();
        Solved { report, rows: database.query(report.query, &[], &mut words), words }
    };
    let solved = wanted.map(solve).collect_vec();
    job.check_growth(database)?;
    if let Some(large) = solved.iter().find(|solved| solved.words.len() > MAX_WORDS) {
        let message = "this gives over a billion values, which is the limit";
        return Err(job.in_rules(Fault::new(large.report.span, message)));
    }
    let mut grower = Grower::new(program, unit, &database.symbols, &solved);
    let grown = grower.report().and_then(|report| Ok((report, grower.notes()?)));
    let (report, notes) = grown.map_err(|fault| job.in_rules(fault))?;
    Ok((database.solving.saturating_sub(database.loading), report, notes))
}
