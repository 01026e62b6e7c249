//! `passlog run`.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{HumanCount, ProgressBar};
use passlog::solve::{Facts, Options, Program, Solution};

use super::{Failure, files, tell};

/// How often progress is shown. A shorter run shows none.
const TICK_MILLIS: u128 = 250;

/// Solve a Datalog program that is written for Soufflé
#[derive(Args)]
#[command(after_help = "\
Examples:
  passlog run paths.dl -F facts -D out
  passlog run paths.dl -F facts -D - --max-rows 1000000 --timeout 60")]
pub struct Arguments {
    /// The program
    program: PathBuf,
    /// Where the `.facts` files are
    #[arg(short = 'F', long, value_name = "DIR", default_value = ".")]
    fact_dir: PathBuf,
    /// Where to write the `.csv` files, or - for standard output
    #[arg(short = 'D', long, value_name = "DIR", default_value = ".")]
    output_dir: PathBuf,
    /// How many threads to use, or `auto` for one for each core
    #[arg(short, long, value_name = "N", default_value = "1", value_parser = threads)]
    jobs: NonZeroUsize,
    /// Stop once the rules have made this many rows
    #[arg(long, value_name = "N")]
    max_rows: Option<usize>,
    /// Stop once solving has taken this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Show the time of each step on standard error
    #[arg(long)]
    stats: bool,
}

pub fn threads(text: &str) -> Result<NonZeroUsize, String> {
    match text {
        "auto" => std::thread::available_parallelism().map_err(|error| error.to_string()),
        _ => text
            .parse()
            .ok()
            .filter(|count: &NonZeroUsize| count.get() <= 1024)
            .ok_or("expected 1 to 1024, or `auto`".into()),
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0")
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    passlog::Allocator::favour_speed();
    let mut start = Instant::now();
    let mut lap = |step: &str| {
        let time = std::mem::replace(&mut start, Instant::now()).elapsed();
        if arguments.stats {
            tell(format_args!("{step}: {:.3} ms", time.as_secs_f64() * 1000.0));
        }
    };
    let program = Program::from_file(&arguments.program)?;
    lap("compiling");
    let mut facts = program.facts().with_threads(arguments.jobs);
    facts.load(&arguments.fact_dir)?;
    lap("loading");
    let folder = Some(arguments.output_dir.as_path()).filter(|&folder| folder != Path::new("-"));
    if let Some(folder) = folder {
        // Before solving, so that a long run does not end on a bad path.
        std::fs::create_dir_all(folder)
            .map_err(|error| format!("error: cannot make `{}`: {error}", folder.display()))?;
    }
    let solution = solve(facts, arguments)?;
    lap("solving");
    write(&solution, folder)?;
    lap("writing");
    // The system takes the memory back faster.
    std::mem::forget(solution);
    Ok(())
}

fn solve<'p>(facts: Facts<'p>, arguments: &Arguments) -> Result<Solution<'p>, Failure> {
    let Arguments { jobs, max_rows, timeout, .. } = *arguments;
    let options = Options { threads: Some(jobs), max_rows, timeout, ..Options::default() };
    if !std::io::stderr().is_terminal() {
        return Ok(facts.solve(&options)?);
    }
    let (bar, start, shown) = (ProgressBar::new_spinner(), Instant::now(), AtomicU64::new(0));
    let show = |relation: &str, rows: usize| {
        let tick = (start.elapsed().as_millis() / TICK_MILLIS) as u64;
        if shown.fetch_max(tick, Ordering::Relaxed) < tick {
            bar.set_message(format!(
                "{} s, {} rows, at `{relation}`",
                start.elapsed().as_secs(),
                HumanCount(rows as u64)
            ));
        }
    };
    let solution = facts.solve(&Options { progress: Some(&show), ..options });
    bar.finish_and_clear();
    Ok(solution?)
}

fn write(solution: &Solution, folder: Option<&Path>) -> Result<(), Failure> {
    for output in solution.outputs() {
        let mut bytes = Vec::new();
        match folder {
            Some(_) => output.write(&mut bytes)?,
            None => output.show(&mut bytes)?,
        }
        let path = folder.zip(output.file()).map_or("-".into(), |(folder, file)| folder.join(file));
        files::write_bytes(&path, &bytes)?;
    }
    Ok(())
}
