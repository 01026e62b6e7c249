//! One reading of some functions: solve, rewrite, extract, place, write.

use std::time::{Duration, Instant};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::batch::{Changed, Job, Pending, Progress, Watch};
use crate::diagnostic::{Error, Fault, Span};
use crate::explain::{Events, Lines, Scene, Store};
use crate::facts::Points;
use crate::ir::{FunctionId, Patch, Unit, ValueId};
use crate::rewrite::{Meter, Rewriter, Seed, Seeds};
use crate::symbols::{Symbol, Symbols};

/// How often a stage that repeats may change one function.
const MAX_REPEATS: usize = 100;
/// How many times larger it may make the function's text, which counts as at least so many bytes.
const MAX_GROWTH: usize = 100;
const SMALL_FUNCTION: usize = 64 << 10;

/// Splits the time since its last lap among the steps.
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub fn lap(&mut self, step: &mut Duration) {
        let now = Instant::now();
        *step += now - std::mem::replace(&mut self.0, now);
    }
}

pub struct Round<'a> {
    pub job: &'a Job<'a>,
    pub unit: &'a Unit<'a>,
    /// The unit's text, unless that is the module's own.
    pub output: Option<&'a str>,
    /// For each function of the unit. `None` once it has changed, and so left the round.
    pub functions: Vec<Option<Progress>>,
    pub watch: Option<Watch<'a>>,
    /// If there is a watch, what the stage has done to the function at hand.
    pub events: Option<Box<Events>>,
    pub store: Store,
    pub clock: Stopwatch,
    pub changed: &'a mut Changed,
    pub next: Pending,
    /// The kinds and nodes of the metadata that will be read again.
    pub annotations: FxHashSet<[Symbol; 2]>,
}

impl Round<'_> {
    pub fn run(mut self, symbols: Symbols) -> Result<Pending, Error> {
        let (job, unit) = (self.job, self.unit);
        let (pass, program, points) = (job.pass, &job.pass.program, Points::new(unit));
        let mut inputs = job.inputs(unit, &points);
        let database = job.database(unit, symbols, &mut inputs);
        let mut rewriter = Rewriter::new(program, unit, &points, database, job.engine.budget);
        rewriter.meter = job.efforts.is_some().then(|| Meter::new(program));
        let mut counted = vec![0; program.relations.len()];
        for stage in 0..pass.stages() {
            if self.functions.iter().flatten().any(|function| function.stage == stage) {
                let outcome = self.stage(stage, &points, &mut rewriter);
                job.check_growth(&rewriter.database)?;
                outcome?;
                self.tally(stage, &mut rewriter, &mut counted);
            }
        }
        job.conclude(&rewriter.database, rewriter.meter.as_ref())?;
        // What an earlier round wrote is final if no stage has changed it since.
        if let Some(text) = self.output {
            for function in self.functions.iter().flatten() {
                let span =
                    append(&mut self.changed.text, |out| out.push_str(function.span.of(text)));
                self.changed.changes.push((function.original, span));
            }
        }
        Ok(self.next)
    }

    fn stage(
        &mut self,
        stage: usize,
        points: &Points,
        rewriter: &mut Rewriter,
    ) -> Result<(), Error> {
        if self.output.is_none() && stage == 0 {
            self.check_input(rewriter)?;
        }
        let seeds = rewriter.seeds(stage).map_err(|fault| self.job.in_rules(fault))?;
        let mut groups = seeds.by_function().peekable();
        for id in self.unit.functions.indices() {
            let rows = groups.next_if(|rows| rows[0].function == id);
            if self.functions[id.index()].is_none_or(|function| function.stage != stage) {
                continue;
            }
            if self.watch.is_some() {
                (rewriter.trace, self.events) = (Some(Default::default()), Some(Box::default()));
            }
            let outcome = self.function(stage, rewriter, id, &seeds, rows);
            self.show((id, stage), points, rewriter);
            outcome?;
            if let Some(progress) = &mut self.functions[id.index()] {
                (progress.stage, progress.changes) = (stage + 1, 0);
            }
        }
        Ok(())
    }

    fn function(
        &mut self,
        stage: usize,
        rewriter: &mut Rewriter,
        id: FunctionId,
        seeds: &Seeds,
        rows: Option<&[Seed]>,
    ) -> Result<(), Error> {
        let function = &self.unit.functions[id];
        match (rows, function.frozen) {
            (Some(rows), None) if self.job.pass.program.rewrites[rows[0].rewrite].is_direct() => {
                let patch = rewriter.edit_directly(seeds, rows);
                let patch = patch.map_err(|fault| self.job.in_rules(fault))?;
                self.clock.lap(&mut self.changed.tallies[stage].times.rewrite);
                self.finish(stage, rewriter, id, &patch)
            }
            (Some(rows), None) => self.rewrite(stage, rewriter, seeds, rows),
            (rows, frozen) => {
                let name = &rewriter.database.symbols[function.name];
                let note = |reason| format!("`@{name}` is left as it is, because {reason}");
                self.changed.tallies[stage].notes.extend(rows.and(frozen).map(note));
                self.check_legal(stage, rewriter, id, &[])
            }
        }
    }

    /// Shows the watch what a stage did to a function, even if that ended in an error.
    fn show(&mut self, (id, stage): (FunctionId, usize), points: &Points, rewriter: &mut Rewriter) {
        let (Some((lines, see)), Some(mut events)) = (self.watch, self.events.take()) else {
            return;
        };
        (events.trace, events.graph) = rewriter.trace.take().unwrap_or_default();
        let own = self.output.map(|text| Lines::new(text, self.unit.functions[id].span));
        let names = self.job.names(self.unit, points, own.as_ref().unwrap_or(lines), self.output);
        let Rewriter { database, instances, .. } = rewriter;
        see(&mut Scene::new(names, (id, stage), &events, database, instances, &mut self.store));
    }

    fn rewrite(
        &mut self,
        stage: usize,
        rewriter: &mut Rewriter,
        seeds: &Seeds,
        rows: &[Seed],
    ) -> Result<(), Error> {
        let (id, job) = (rows[0].function, self.job);
        let choices = rewriter.explore(id, seeds, rows).map_err(|fault| job.in_rules(fault))?;
        let (symbols, tally) = (&rewriter.database.symbols, &mut self.changed.tallies[stage]);
        if choices.is_budget_spent {
            let name = &symbols[self.unit.functions[id].name];
            tally.notes.push(format!("the search of `@{name}` was cut short by its budget"));
        }
        self.clock.lap(&mut tally.times.rewrite);

        let selection = rewriter.extract(id, &choices).map_err(|fault| job.in_rules(fault))?;
        self.clock.lap(&mut tally.times.extract);

        let (patch, placed) = rewriter.place(&selection);
        self.clock.lap(&mut tally.times.place);
        if let Some(events) = &mut self.events {
            events.account = rewriter.account(id, &selection, &placed);
            events.spelled = job.module.spell(self.unit, &self.unit.functions[id], &patch, symbols);
            events.is_budget_spent = choices.is_budget_spent;
        }
        self.finish(stage, rewriter, id, &patch)
    }

    fn finish(
        &mut self,
        stage: usize,
        rewriter: &Rewriter,
        id: FunctionId,
        patch: &Patch,
    ) -> Result<(), Error> {
        if let Some(events) = &mut self.events {
            events.removed.clone_from(&patch.removed);
        }
        if patch.is_empty() || !self.job.pass.program.stages[stage].repeats {
            self.check_legal(stage, rewriter, id, &patch.removed)?;
        }
        if !patch.is_empty() {
            self.write(id, patch, &rewriter.database.symbols)?;
        }
        self.clock.lap(&mut self.changed.tallies[stage].times.write);
        Ok(())
    }

    fn write(&mut self, id: FunctionId, patch: &Patch, symbols: &Symbols) -> Result<(), Error> {
        let (Job { pass, module, .. }, function) = (self.job, &self.unit.functions[id]);
        let mut progress = self.functions[id.index()].take().expect("it changes once in a round");
        self.changed.tallies[progress.stage].changed += usize::from(progress.changes == 0);
        let most = MAX_GROWTH * progress.original.range().len().max(SMALL_FUNCTION);
        match &pass.program.stages[progress.stage] {
            stage if !stage.repeats => (progress.stage, progress.changes) = (progress.stage + 1, 0),
            _ if progress.changes < MAX_REPEATS && progress.span.range().len() <= most => {
                progress.changes += 1
            }
            stage => {
                let excess = match progress.changes {
                    MAX_REPEATS => format!("after {MAX_REPEATS} times"),
                    _ => format!("at more than {MAX_GROWTH} times its size"),
                };
                let message = format!(
                    "this stage was still changing `@{}` {excess}, which is the limit",
                    &symbols[function.name]
                );
                return Err(self.job.in_rules(Fault::new(stage.span, message)));
            }
        }
        let write = |out: &mut String| module.write(self.unit, function, patch, symbols, out);
        if progress.stage < pass.stages() {
            self.next
                .functions
                .push(Progress { span: append(&mut self.next.text, write), ..progress });
        } else {
            let span = append(&mut self.changed.text, write);
            self.changed.changes.push((progress.original, span));
            // Metadata that was right on one instruction is right on any.
            let notes = patch.annotated.iter().map(|&(_, kind, node)| [kind, node]).unique();
            let is_new = |note: &[Symbol; 2]| self.annotations.insert(*note);
            if notes.filter(is_new).count() > 0 || !(patch.only_annotates() || patch.is_checked) {
                self.changed.unread.push(span);
            }
        }
        Ok(())
    }

    fn check_input(&self, rewriter: &mut Rewriter) -> Result<(), Error> {
        let generic = self.unit.functions.iter().find_map(|function| function.wrong_stage);
        let found = generic.or_else(|| {
            let (value, reason) = rewriter.misplaced()?;
            Some((self.unit.values[value].span, &rewriter.database.symbols[reason]))
        });
        let Some((span, reason)) = found else { return Ok(()) };
        let message = match self.job.pass.program.mir_command {
            Some(_) => format!(
                "this function is from the wrong stage: {reason}; {}",
                self.job.pass.needs()
            ),
            None => format!("this function is from the wrong stage: {reason}"),
        };
        Err(self.job.in_text(None, Fault::new(span, message)))
    }

    /// Only the last stage must leave nothing illegal.
    fn check_legal(
        &self,
        stage: usize,
        rewriter: &Rewriter,
        id: FunctionId,
        removed: &[ValueId],
    ) -> Result<(), Error> {
        let is_last = stage + 1 == self.job.pass.stages();
        let is_left = |value| removed.binary_search(&value).is_err();
        let left = rewriter.illegal(id).iter().find(|&&(value, _)| is_last && is_left(value));
        let Some(&(value, reason)) = left else { return Ok(()) };
        let (pass, reason) = (&self.job.pass.name, &rewriter.database.symbols[reason]);
        let message = format!("`{pass}` cannot remove this: {reason}");
        Err(self.job.in_text(self.output, Fault::new(self.unit.values[value].span, message)))
    }

    /// `counted` has the rows that earlier stages of the round have been charged with.
    fn tally(&mut self, stage: usize, rewriter: &mut Rewriter, counted: &mut [usize]) {
        let (tally, database) = (&mut self.changed.tallies[stage], &mut rewriter.database);
        tally.rows.resize(counted.len(), 0);
        for (total, counted, rows) in itertools::izip!(&mut tally.rows, counted, database.sizes()) {
            *total += rows - std::mem::replace(counted, rows);
        }
        tally.firings.resize(rewriter.firings.len(), 0);
        for (total, firings) in tally.firings.iter_mut().zip(&mut rewriter.firings) {
            *total += std::mem::take(firings);
        }
        // Relations are computed when rewriting first needs them, so their time comes out of it.
        let [solving, loading] = [&mut database.solving, &mut database.loading].map(std::mem::take);
        let times = &mut tally.times;
        self.clock.lap(&mut times.rewrite);
        times.rewrite = times.rewrite.saturating_sub(solving);
        times.facts += loading;
        times.solve += solving.saturating_sub(loading);
    }
}

/// Adds a function to `text`, and returns where it is.
fn append(text: &mut String, write: impl FnOnce(&mut String)) -> Span {
    let start = text.len();
    write(text);
    text.push('\n');
    Span::new(start, text.len() - 1)
}
