//! One stage over a batch of functions: read, solve, rewrite, extract, place, write, verify.

use std::time::{Duration, Instant};

use super::Pass;
use super::report::Tally;
use crate::datalog::Database;
use crate::diagnostic::{Error, Fault, Span};
use crate::facts::{Lowering, Points};
use crate::ir::llvm::{Definition, Module, write_function};
use crate::ir::{FunctionId, Unit};
use crate::rewrite::{Budget, Rewriter, Seed, Seeds, Selection};
use crate::symbols::Symbols;

/// Recursive rules may make this many rows, and so many more for each value, before they are
/// taken to be running away.
const ROWS: usize = 20_000_000;
const ROWS_PER_VALUE: usize = 1000;

pub struct Job<'a> {
    pub pass: &'a Pass,
    pub stage: usize,
    pub module: &'a Module<'a>,
    /// The module's name in errors.
    pub name: &'a str,
    pub budget: Budget,
}

#[derive(Default)]
pub struct Changed {
    /// The new versions of the functions that changed.
    pub text: String,
    /// Each one's span in the module, and in `text`.
    pub changes: Vec<(Definition, Span)>,
    pub declarations: Vec<String>,
    pub tally: Tally,
}

/// Splits the time since its last lap among the steps.
struct Stopwatch(Instant);

impl Stopwatch {
    fn lap(&mut self, step: &mut Duration) {
        let now = Instant::now();
        *step += now - std::mem::replace(&mut self.0, now);
    }
}

impl Job<'_> {
    pub fn run(&self, definitions: &[Definition]) -> Result<Changed, Error> {
        let (Pass { program, schedule, layout, .. }, module) = (self.pass, self.module);
        let (mut changed, mut clock) = (Changed::default(), Stopwatch(Instant::now()));
        let mut symbols = program.symbols.clone();
        let starts = definitions.iter().map(|definition| definition.start as usize);
        let unit = module
            .read(module.text, starts, &mut symbols)
            .map_err(|fault| fault.in_file(self.name, module.text))?;
        clock.lap(&mut changed.tally.times.read);

        let points = Points::new(&unit);
        let mut facts =
            Lowering::new(module, &unit, module.layout.as_ref().unwrap_or(layout), &points);
        let mut database = Database::new(program, schedule, symbols, &mut facts);
        database.limit = ROWS + ROWS_PER_VALUE * unit.values.len() + module.text.len();
        let mut rewriter =
            Rewriter::new(program, self.stage, &unit, &points, database, self.budget);
        let outcome = self.rewrite(&unit, &mut rewriter, &mut changed, &mut clock);
        if let Some(relation) = rewriter.database.runaway.map(|id| &program.relations[id]) {
            let message = format!(
                "`{}` was still growing after {} rows, which is the limit here",
                relation.name, rewriter.database.limit
            );
            return Err(self.in_rules(Fault::new(relation.span, message)));
        }
        outcome?;

        let tally = &mut changed.tally;
        (tally.functions, tally.changed) = (definitions.len(), changed.changes.len());
        (tally.rows, tally.firings) =
            (rewriter.database.sizes().collect(), std::mem::take(&mut rewriter.firings.raw));
        // Relations are computed when rewriting first needs them, so their time comes out of it.
        let solving = rewriter.database.solving;
        drop(rewriter);
        clock.lap(&mut tally.times.rewrite);
        tally.times.rewrite = tally.times.rewrite.saturating_sub(solving);
        (tally.times.facts, tally.times.solve) =
            (facts.elapsed, solving.saturating_sub(facts.elapsed));

        changed.declarations = self.verify(&changed)?;
        clock.lap(&mut changed.tally.times.verify);
        Ok(changed)
    }

    fn rewrite(
        &self,
        unit: &Unit,
        rewriter: &mut Rewriter,
        changed: &mut Changed,
        clock: &mut Stopwatch,
    ) -> Result<(), Error> {
        let seeds = rewriter.seeds().map_err(|fault| self.in_rules(fault))?;
        let mut groups = seeds.by_function().peekable();
        for (id, function) in unit.functions.iter_enumerated() {
            match (groups.next_if(|rows| rows[0].function == id), function.frozen) {
                (Some(rows), None) => {
                    self.rewrite_function(unit, rewriter, &seeds, rows, changed, clock)?
                }
                (rows, frozen) => {
                    let name = &rewriter.database.symbols[function.name];
                    changed.tally.notes.extend(
                        rows.and(frozen)
                            .map(|reason| format!("`@{name}` is left as it is, because {reason}")),
                    );
                    self.check_legal(unit, rewriter, id, None)?;
                }
            }
        }
        Ok(())
    }

    fn rewrite_function(
        &self,
        unit: &Unit,
        rewriter: &mut Rewriter,
        seeds: &Seeds,
        rows: &[Seed],
        changed: &mut Changed,
        clock: &mut Stopwatch,
    ) -> Result<(), Error> {
        let (id, times) = (rows[0].function, &mut changed.tally.times);
        let function = &unit.functions[id];
        let choices = rewriter.explore(id, seeds, rows).map_err(|fault| self.in_rules(fault))?;
        let symbols = &rewriter.database.symbols;
        if choices.is_budget_spent {
            changed.tally.notes.push(format!(
                "the search of `@{}` was cut short by its budget",
                &symbols[function.name]
            ));
        }
        clock.lap(&mut times.rewrite);

        let selection = rewriter.extract(id, &choices).map_err(|fault| self.in_rules(fault))?;
        self.check_legal(unit, rewriter, id, Some(&selection))?;
        clock.lap(&mut times.extract);

        let patch = rewriter.place(&selection);
        clock.lap(&mut times.place);

        if !patch.is_empty() {
            let start = changed.text.len();
            write_function(unit, function, &patch, symbols, &mut changed.text);
            changed.changes.push((function.span, Span::new(start, changed.text.len())));
            changed.text.push('\n');
        }
        clock.lap(&mut times.write);
        Ok(())
    }

    /// Only the last stage must leave nothing illegal.
    fn check_legal(
        &self,
        unit: &Unit,
        rewriter: &Rewriter,
        id: FunctionId,
        selection: Option<&Selection>,
    ) -> Result<(), Error> {
        let is_last = self.stage + 1 >= self.pass.program.stages.len();
        match rewriter.illegal(id).iter().find(|&&(value, _)| {
            is_last && !selection.is_some_and(|selection| selection.is_removed(value))
        }) {
            Some(&(value, reason)) => {
                let message = format!(
                    "`{}` cannot remove this: {}",
                    self.pass.name, &rewriter.database.symbols[reason]
                );
                Err(Fault::new(unit.values[value].span, message)
                    .in_file(self.name, self.module.text)
                    .into())
            }
            None => Ok(()),
        }
    }

    /// Reads the new text, which checks its syntax, types and dominance. Returns the `declare`
    /// lines that it needs.
    fn verify(&self, changed: &Changed) -> Result<Vec<String>, Error> {
        let mut symbols = Symbols::default();
        match self.module.read(
            &changed.text,
            changed.changes.iter().map(|(_, new)| new.start as usize),
            &mut symbols,
        ) {
            Ok(unit) => Ok(self.module.missing_declarations(&unit, &symbols)),
            Err(fault) => {
                let mut diagnostic =
                    fault.in_file(&format!("<output of {}>", self.pass.name), &changed.text);
                diagnostic.message =
                    format!("`{}` wrote invalid IR: {}", self.pass.name, diagnostic.message);
                Err(diagnostic.into())
            }
        }
    }

    fn in_rules(&self, fault: Fault) -> Error {
        self.pass.program.sources.error(vec![fault])
    }
}
