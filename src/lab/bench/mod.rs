//! Races one Datalog program on several solvers, each in a process of its own.

mod cargo;
mod digest;
mod report;
mod results;
mod simplify;
mod source;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use self::report::Report;
pub use self::report::solve_and_report;
pub use self::results::Results;
use self::results::{Entry, Sample};
use super::measure::operand;
use super::sweeper::Scratch;
use crate::datalog::crepe::translate::Syntax;
use crate::lang::Direction;
use crate::solve::{Error, Program};

/// A way to solve a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Solver {
    /// passlog's evaluator
    Native,
    /// The same, applying every rule to every row in each round
    Naive,
    /// A translation for crepe, built with cargo
    Crepe,
    /// A translation for ascent, built with cargo
    Ascent,
    /// Soufflé, compiling the program to C++
    Souffle,
    /// Soufflé's interpreter
    SouffleInterpreter,
}

impl Solver {
    /// As the command line has it.
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).expect("none is skipped").get_name().to_owned()
    }
}

/// Why a solver has no figures.
#[derive(Clone)]
enum Problem {
    /// This command is not on `PATH`.
    Missing(String),
    Inexpressible(String),
    TimedOut,
    Failed(String),
}

/// A race.
pub struct Bench<'a> {
    /// The program's file.
    pub program: &'a Path,
    /// Folders of facts. Each is a race of its own.
    pub folders: &'a [PathBuf],
    /// The first that finishes is the one that the others are compared with.
    pub solvers: &'a [Solver],
    /// For passlog and Soufflé. crepe and ascent run on one.
    pub threads: NonZeroUsize,
    /// How often each solver runs on each folder.
    pub rounds: NonZeroUsize,
    /// For each run.
    pub timeout: Duration,
    /// Where programs for crepe and ascent are built and kept.
    pub cache: &'a Path,
    /// Makes a command that prints [`solve_and_report`], for this solver and folder.
    pub native: &'a dyn Fn(Solver, &Path) -> Command,
}

/// A solver that is ready to run.
#[derive(Clone)]
struct Built {
    executable: PathBuf,
    seconds: Option<f64>,
}

impl Bench<'_> {
    /// The program, and its files of facts.
    pub fn inputs(&self) -> Result<Vec<PathBuf>, Error> {
        let (program, mut paths) = (Program::from_file(self.program)?, vec![self.program.into()]);
        for folder in self.folders {
            paths.extend(input_files(&program, folder)?);
        }
        Ok(paths)
    }

    /// `tell` hears of each step as it starts. A solver's failure is among the results.
    pub fn run(&self, tell: &dyn Fn(String)) -> Result<Results, Error> {
        let program = Program::from_file(self.program)?;
        let sizes: Vec<_> = self
            .folders
            .iter()
            .map(|folder| input_bytes(&program, folder))
            .collect::<Result<_, _>>()?;
        let scratch = Scratch::new()
            .map_err(|error| bad_facts(format!("cannot make a temporary folder: {error}")))?;
        let build = |&solver: &Solver| {
            tell(format!("building for {}", solver.name()));
            self.build(solver, scratch.path())
        };
        let built: Vec<_> = self.solvers.iter().map(build).collect();
        let mut races = Vec::new();
        for (folder, bytes) in self.folders.iter().zip(sizes) {
            let entry = |(&solver, built): (_, &Result<Built, Problem>)| Entry {
                solver,
                samples: built.clone().map(|_| Vec::new()),
            };
            let mut entries: Vec<_> = self.solvers.iter().zip(&built).map(entry).collect();
            // They take turns, so that a busy spell of the machine slows them all. Each round
            // starts with another, or what the machine does at a steady beat would always hit one.
            for round in 1..=self.rounds.get() {
                let mut turns: Vec<_> = entries.iter_mut().zip(&built).collect();
                turns.rotate_left((round - 1) % built.len().max(1));
                for (Entry { solver, samples }, built) in turns {
                    let (Ok(taken), Ok(built)) = (&mut *samples, built) else { continue };
                    tell(format!("{}, round {round}: {}", folder.display(), solver.name()));
                    match self.sample(*solver, built, &program, folder, scratch.path()) {
                        Ok(sample) => taken.push(sample),
                        Err(problem) => *samples = Err(problem),
                    }
                }
            }
            races.push(results::Race { folder: folder.display().to_string(), bytes, entries });
        }
        Ok(Results { program: self.program.display().to_string(), races })
    }

    fn build(&self, solver: Solver, scratch: &Path) -> Result<Built, Problem> {
        let (executable, seconds) = match solver {
            Solver::Native | Solver::Naive => (PathBuf::new(), None),
            Solver::SouffleInterpreter => ("souffle".into(), None),
            Solver::Souffle => {
                let (mut command, executable) = (Command::new("souffle"), scratch.join("compiled"));
                command
                    .arg(format!("-j{}", self.threads))
                    .arg("-o")
                    .arg(&executable)
                    .arg(operand(self.program));
                (executable, Some(cargo::run(&mut command, cargo::TIMEOUT)?.wall))
            }
            Solver::Crepe | Solver::Ascent => {
                let mut program = Program::from_file(self.program)
                    .map_err(|error| Problem::Failed(error.to_string()))?
                    .0;
                let syntax = if solver == Solver::Crepe { Syntax::Crepe } else { Syntax::Ascent };
                let source = simplify::simplify(&mut program)
                    .and_then(|()| source::source(&program, syntax));
                let (executable, seconds) = cargo::build(
                    self.cache,
                    &solver.name(),
                    &source.map_err(Problem::Inexpressible)?,
                )?;
                (executable, Some(seconds))
            }
        };
        Ok(Built { executable, seconds })
    }

    fn sample(
        &self,
        solver: Solver,
        built: &Built,
        program: &Program,
        folder: &Path,
        scratch: &Path,
    ) -> Result<Sample, Problem> {
        let is_souffle = matches!(solver, Solver::Souffle | Solver::SouffleInterpreter);
        let results =
            tempfile::tempdir_in(scratch).map_err(|error| Problem::Failed(error.to_string()))?;
        let mut command = Command::new(&built.executable);
        if is_souffle {
            command
                .arg(format!("-j{}", self.threads))
                .arg("-F")
                .arg(operand(folder))
                .arg("-D")
                .arg(results.path());
            command.args((solver == Solver::SouffleInterpreter).then(|| operand(self.program)));
        } else if matches!(solver, Solver::Native | Solver::Naive) {
            command = (self.native)(solver, folder);
        } else {
            command.arg(folder);
        }
        let run = cargo::run(&mut command, self.timeout)?;
        let printed = String::from_utf8_lossy(&run.stdout);
        let report = match is_souffle {
            true => Report::of_souffle(program, &printed, results.path()),
            false => Report::parse(&printed).ok_or("it printed no report".into()),
        };
        let report = report.map_err(Problem::Failed)?;
        let time = |step| report.times.get(step).copied();
        let (compile, load, solve) =
            (built.seconds.or(time("compile")), time("load"), time("solve"));
        let total = load.zip(solve).map_or(run.wall, |(load, solve)| load + solve);
        Ok(Sample { compile, load, solve, total, peak: run.peak, report })
    }
}

fn bad_facts(message: String) -> Error {
    Error::Facts(crate::Error::plain(message))
}

fn input_files(Program(program): &Program, folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let inputs = program.transfers.iter().filter(|it| it.direction == Direction::Input);
    let paths: Option<_> = inputs.map(|it| Some(folder.join(it.input_file(program)?))).collect();
    paths.ok_or_else(|| bad_facts("a race cannot share standard input".into()))
}

fn input_bytes(program: &Program, folder: &Path) -> Result<u64, Error> {
    let bytes = |path: PathBuf| match path.metadata() {
        Ok(file) => Ok(file.len()),
        Err(error) => Err(bad_facts(format!("cannot read `{}`: {error}", path.display()))),
    };
    input_files(program, folder)?.into_iter().map(bytes).sum()
}
