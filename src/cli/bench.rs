//! `passlog bench`.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use itertools::Itertools;
use passlog::lab::bench::{Bench, Solver, solve_and_report};

use super::run::{seconds, threads};
use super::{Failure, files};

/// Race a Datalog program on several solvers, and check that they agree
#[derive(Args)]
#[command(after_help = "\
Examples:
  passlog bench paths.dl -F facts
  passlog bench paths.dl -F facts --solver native,naive --format json
  passlog bench paths.dl -F small -F medium -F large --svg growth.svg")]
pub struct Arguments {
    /// The program, in Soufflé's language
    program: PathBuf,
    /// Where the `.facts` files are; give several to see growth
    #[arg(short = 'F', long, value_name = "DIR", default_value = ".")]
    fact_dir: Vec<PathBuf>,
    /// The solvers; the others are compared with the first
    #[arg(long, value_enum, value_delimiter = ',', default_value = "native,crepe,ascent,souffle")]
    solver: Vec<Solver>,
    /// How many threads passlog and Soufflé use
    #[arg(short, long, value_name = "N", default_value = "1", value_parser = threads)]
    jobs: NonZeroUsize,
    /// How often each solver runs
    #[arg(long, value_name = "N", default_value = "3")]
    rounds: NonZeroUsize,
    /// How long one run may take
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Where to write the table, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also write a plot
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Where to build and keep the translations [default: ~/.cache/passlog/bench]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Be the process that is measured
    #[arg(long, hide = true)]
    measured: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
    Csv,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { program, fact_dir: folders, jobs, .. } = arguments;
    if arguments.measured {
        passlog::Allocator::favour_speed();
        let report =
            solve_and_report(program, &folders[0], *jobs, arguments.solver[0] == Solver::Naive)?;
        return files::write(Path::new("-"), &report);
    }
    let own = env::current_exe()
        .map_err(|error| format!("error: cannot find passlog itself: {error}"))?;
    let native = |solver: Solver, folder: &Path| {
        let (mut command, mut facts) = (Command::new(&own), OsString::from("--fact-dir="));
        facts.push(folder);
        command.args(["bench", "--measured", "--solver", &solver.name(), "-j", &jobs.to_string()]);
        command.arg(facts).arg("--").arg(program);
        command
    };
    let bench = Bench {
        program,
        folders,
        solvers: &arguments.solver.iter().copied().unique().collect_vec(),
        threads: *jobs,
        rounds: arguments.rounds,
        timeout: arguments.timeout,
        cache: &arguments
            .cache
            .clone()
            .or_else(cache)
            .ok_or("error: there is no home folder; give `--cache`")?,
        native: &native,
    };
    let inputs = bench.inputs()?;
    for output in arguments.svg.iter().chain([&arguments.output]) {
        files::keep_inputs(output, &inputs)?;
    }
    let bar = ProgressBar::new_spinner();
    let results = bench.run(&|step| bar.set_message(step));
    bar.finish_and_clear();
    let results = results?;
    let table = match (arguments.format, results.table()) {
        (Format::Text, table) => table.text(),
        (Format::Markdown, table) => table.markdown(),
        (Format::Json, table) => format!("{:#}\n", table.json()),
        (Format::Csv, table) => table.csv(),
    };
    files::write(&arguments.output, &table)?;
    arguments.svg.iter().try_for_each(|path| files::write(path, &results.plot()))?;
    let failures = results.failures();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn cache() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("passlog/bench"))
}
