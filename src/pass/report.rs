//! What a stage did, and how long it took.

use std::fmt;
use std::time::Duration;

use super::Pass;

/// The time of each step, summed over the threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    /// Reading and checking the input.
    pub read: Duration,
    /// Lowering it to relations.
    pub facts: Duration,
    /// Datalog.
    pub solve: Duration,
    /// Building and saturating e-graphs.
    pub rewrite: Duration,
    /// Choosing among rewrites.
    pub extract: Duration,
    /// Placing new code.
    pub place: Duration,
    /// Writing the text.
    pub write: Duration,
    /// Reading the changed functions again.
    pub verify: Duration,
}

impl Times {
    fn steps_mut(&mut self) -> [(&'static str, &mut Duration); 8] {
        let Self { read, facts, solve, rewrite, extract, place, write, verify } = self;
        [
            ("read", read),
            ("facts", facts),
            ("solve", solve),
            ("rewrite", rewrite),
            ("extract", extract),
            ("place", place),
            ("write", write),
            ("verify", verify),
        ]
    }

    /// Each step with its name, in order.
    pub fn steps(mut self) -> [(&'static str, Duration); 8] {
        self.steps_mut().map(|(name, time)| (name, *time))
    }
}

/// One batch's share of a [`Report`].
#[derive(Default)]
pub struct Tally {
    pub times: Times,
    pub functions: usize,
    pub changed: usize,
    pub rows: Vec<usize>,
    pub firings: Vec<usize>,
    pub notes: Vec<String>,
}

/// An account of one stage of one pass. Its `Display` is the table of `--stats`.
#[derive(Clone, Debug)]
pub struct Report {
    /// The pass's name.
    pub pass: String,
    /// The stage's name.
    pub stage: String,
    /// Where the time went.
    pub times: Times,
    /// How many functions were read.
    pub functions: usize,
    /// How many of them changed.
    pub changed: usize,
    /// The rows of each relation; zero for one that was never needed.
    pub rows: Vec<(String, usize)>,
    /// How often each rewrite, reading and edit added to the e-graph.
    pub firings: Vec<(String, usize)>,
    /// Functions that were left alone, or whose budget ran out.
    pub notes: Vec<String>,
}

impl Report {
    pub(super) fn new(Pass { name, program, .. }: &Pass, stage: usize) -> Self {
        Self {
            pass: name.clone(),
            stage: program.stages.get(stage).map_or("main", |stage| &stage.name).to_owned(),
            times: Times::default(),
            functions: 0,
            changed: 0,
            rows: program.relations.iter().map(|relation| (relation.name.clone(), 0)).collect(),
            firings: program.rewrites.iter().map(|rewrite| (rewrite.name.clone(), 0)).collect(),
            notes: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, tally: Tally) {
        self.times
            .steps_mut()
            .into_iter()
            .zip(tally.times.steps())
            .for_each(|((_, total), (_, time))| *total += time);
        self.functions += tally.functions;
        self.changed += tally.changed;
        for (totals, counts) in [(&mut self.rows, tally.rows), (&mut self.firings, tally.firings)] {
            totals.iter_mut().zip(counts).for_each(|((_, total), count)| *total += count);
        }
        self.notes.extend(tally.notes);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}, stage {}: {} of {} functions changed",
            self.pass, self.stage, self.changed, self.functions
        )?;
        writeln!(f, "  milliseconds, over all threads")?;
        for (step, time) in self.times.steps() {
            writeln!(f, "  {:>12.3}  {step}", time.as_secs_f64() * 1000.0)?;
        }
        for (title, counts) in [("rows", &self.rows), ("firings", &self.firings)] {
            writeln!(f, "  {title}")?;
            counts
                .iter()
                .filter(|(_, count)| *count > 0)
                .try_for_each(|(name, count)| writeln!(f, "  {count:>12}  {name}"))?;
        }
        Ok(())
    }
}
