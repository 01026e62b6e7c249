//! Takes files through no pass, LLVM's pass and rule files, and measures each side.

mod assembly;
mod html;
mod race;
mod report;

use std::ffi::OsString;
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use regex_lite::Regex;

use self::assembly::{Count, INSTRUCTIONS};
use self::race::{Entrant, Kind};
pub use self::race::{Timing, stopwatch};
pub use self::report::{Report, Row};
use super::llvm::{Llvm, cannot_run, message, no_room, read_module};
use super::measure::{self, operand};
use super::pipeline::{Pipeline, Product};
use super::sweeper::Scratch;
use crate::diagnostic::Error;
use crate::pass::Pass;

/// The name of the side that leaves the code alone.
const NO_PASS: &str = "no pass";
/// The name of the side that runs the peer.
const PEER: &str = "LLVM";

/// A rule file. It runs in a process of its own, so that it is timed as LLVM is, and may crash.
pub struct Contender {
    pass: Pass,
    /// The options of `passlog opt` that name it.
    options: [OsString; 2],
    threads: Option<NonZeroUsize>,
}

impl Contender {
    /// A shipped pass. `None` takes a thread for each core.
    pub fn shipped(name: &str, threads: Option<NonZeroUsize>) -> Result<Self, Error> {
        Ok(Self { pass: Pass::shipped(name)?, options: ["-p".into(), name.into()], threads })
    }

    /// A rule file on disk.
    pub fn from_file(path: &Path, threads: Option<NonZeroUsize>) -> Result<Self, Error> {
        let options = ["--rules".into(), operand(path).into()];
        Ok(Self { pass: Pass::from_file(path)?, options, threads })
    }
}

/// What to compare, and how.
pub struct Comparison<'l> {
    /// Its timeout holds for every process.
    pub llvm: &'l Llvm,
    /// The `passlog` program.
    pub passlog: PathBuf,
    /// The first gives the place for no pass, and the peer. The last is the subject of the summary.
    pub contenders: Vec<Contender>,
    /// How often each side is timed.
    pub rounds: NonZeroUsize,
    /// A shell command that runs `{object}`, which was compiled from `{file}`.
    pub script: Option<String>,
    /// Whether the rows keep their code, for [`Report::html`].
    pub keeps_code: bool,
    /// Only time the passes: do not verify, finish or run their output.
    pub only_times: bool,
}

/// One side of one file, between its pass and the rest of `llc`.
struct Side {
    row: Row,
    /// An index into [`Trial::pipelines`].
    pipeline: usize,
    result: PathBuf,
}

/// One file.
#[derive(Default)]
struct Trial<'l> {
    pipelines: Vec<Pipeline<'l>>,
    sides: Vec<Side>,
    /// Those that have a pass to run, each with its index into `sides`.
    entrants: (Vec<usize>, Vec<Entrant>),
}

impl<'l> Comparison<'l> {
    /// `step` is called after each file. What goes wrong with a file or a side is in its row; the
    /// error is for a lack of temporary files.
    pub fn run(mut self, files: &[PathBuf], mut step: impl FnMut()) -> Result<Report, Error> {
        let mut rows = Vec::new();
        for file in files {
            let folder = Scratch::new().map_err(no_room)?;
            let mut trial = self.start(file, folder.path());
            let (sides, entrants) = &trial.entrants;
            for (&side, outcome) in sides.iter().zip(race::run(entrants, &self)) {
                match outcome {
                    Ok(timing) => trial.sides[side].row.timing = Some(timing),
                    Err(error) => trial.sides[side].row.fail(&error),
                }
            }
            rows.push(self.finish(file, trial));
            step();
        }
        let (llvm, subject) = (self.llvm.version.clone(), self.names().pop().unwrap_or_default());
        Ok(Report { llvm, rounds: self.rounds.get(), subject, files: rows })
    }

    /// Each contender's side has a name of its own.
    fn names(&self) -> Vec<String> {
        let mut names = vec![NO_PASS.to_owned(), PEER.to_owned()];
        for Contender { pass, .. } in &self.contenders {
            let mut name = pass.name.clone();
            while names.contains(&name) {
                name.push('\'');
            }
            names.push(name);
        }
        names.split_off(2)
    }

    /// Takes every side up to its pass.
    fn start(&mut self, file: &Path, folder: &Path) -> Trial<'l> {
        let (llvm, name, mut trial) = (self.llvm, file.display().to_string(), Trial::default());
        let source = File::open(file)
            .and_then(read_module)
            .map_err(|error| Error::plain(format!("cannot read `{name}`: {error}")))
            .and_then(|bytes| llvm.read(&name, bytes));
        for (side, contender) in self.names().iter().zip(&mut self.contenders) {
            let (index, mut row) = (trial.pipelines.len(), Row::new(&name, side, true));
            let input = folder.join(format!("{index}.in"));
            let stopped = source.as_ref().map_err(Error::clone).and_then(|source| {
                let pipeline = Pipeline::new(llvm, &mut contender.pass, source)?;
                let stopped = pipeline.stop(source)?;
                fs::write(&input, &stopped.text).map_err(no_room)?;
                Ok((pipeline, stopped.name))
            });
            let Ok((pipeline, label)) = stopped.map_err(|error| row.fail(&error)) else {
                trial.sides.push(Side { row, pipeline: index, result: input });
                continue;
            };
            if index == 0 && !pipeline.plan.needs_pass {
                let row = Row::new(&name, NO_PASS, false);
                trial.sides.push(Side { row, pipeline: index, result: input.clone() });
            }
            let mut enter = |row, command: &Command, kind| {
                let result = folder.join(format!("{}.out", trial.sides.len()));
                let entrant = Entrant::new(command, kind, &input, &label, &result);
                trial.entrants.extend([(trial.sides.len(), entrant)]);
                trial.sides.push(Side { row, pipeline: index, result });
            };
            if let Some(peer) = pipeline.peer().filter(|_| index == 0) {
                let timers = pipeline.plan.peer_timers.clone();
                enter(Row::new(&name, PEER, false), &peer, Kind::Llvm(timers));
            }
            let mut ours = Command::new(&self.passlog);
            enter(row, ours.arg("opt").args(&contender.options), Kind::Ours(contender.threads));
            trial.pipelines.push(pipeline);
        }
        trial
    }

    /// Verifies, counts and runs every side. The first that runs gives the output to agree with.
    fn finish(&self, file: &Path, Trial { pipelines, mut sides, .. }: Trial) -> Vec<Row> {
        let patterns = pipelines.iter().flat_map(|pipeline| &pipeline.plan.counts);
        let patterns = patterns.unique_by(|(name, _)| name).cloned().collect_vec();
        let mut expected = None;
        for side in sides.iter_mut().filter(|side| side.row.failure.is_none() && !self.only_times) {
            match self.build(file, side, &pipelines[side.pipeline], &patterns) {
                Ok(Some(printed)) => {
                    let (first, expected) =
                        expected.get_or_insert_with(|| (side.row.side.clone(), printed.clone()));
                    side.row.agrees = Some(printed == *expected);
                    side.row.failure = (printed != *expected)
                        .then(|| format!("its output differs from that with {first}"));
                }
                Ok(None) => {}
                Err(error) => side.row.fail(&error),
            }
        }
        sides.into_iter().map(|side| side.row).collect()
    }

    /// Gives what the script printed, if there is one.
    fn build(
        &self,
        file: &Path,
        Side { row, result, .. }: &mut Side,
        pipeline: &Pipeline,
        patterns: &[(String, Regex)],
    ) -> Result<Option<Vec<u8>>, Error> {
        let text = fs::read_to_string(&result).map_err(no_room)?;
        let verdict = pipeline.verify(&row.file, &text);
        row.verifies = Some(verdict.is_ok());
        verdict?;

        let code = pipeline.resume(&row.file, &text, Product::Assembly)?;
        let functions = assembly::functions(&String::from_utf8_lossy(&code), patterns);
        let names = [INSTRUCTIONS].into_iter().chain(patterns.iter().map(|(name, _)| &**name));
        let total = |index: usize| Count {
            plain: functions.iter().map(|function| function.counts[index].plain).sum(),
            weighted: functions.iter().map(|function| function.counts[index].weighted).sum(),
        };
        row.counts = names.enumerate().map(|(index, name)| (name.into(), total(index))).collect();
        row.functions = if self.keeps_code { functions } else { Vec::new() };

        let Some(script) = &self.script else { return Ok(None) };
        let object = result.with_added_extension("o");
        fs::write(&object, pipeline.resume(&row.file, &text, Product::Object)?).map_err(no_room)?;
        let mut shell = shell(script, &object, file);
        let run = measure::run(&mut shell, self.llvm.timeout)
            .map_err(|error| cannot_run(&shell, &error))?;
        if !run.succeeded() {
            row.agrees = Some(false);
            let cause = format!("the run failed ({})\n{}", run.ending, message(&run, "<stdin>"));
            return Err(Error::plain(cause));
        }
        Ok(Some(run.stdout))
    }
}

/// Paths reach the shell as variables, so that it never parses them, whatever quotes are round them.
fn shell(script: &str, object: &Path, file: &Path) -> Command {
    let script =
        script.replace("{object}", "\"$PASSLOG_OBJECT\"").replace("{file}", "\"$PASSLOG_FILE\"");
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script]).env("PASSLOG_OBJECT", object);
    shell.env("PASSLOG_FILE", operand(file));
    shell
}
