//! `passlog analyze`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args, ValueEnum};
use passlog::{Engine, Pass};

use super::{Failure, files, tell};

/// Print what an analysis finds in an LLVM IR or MIR file
#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).args(["analysis", "rules"])))]
pub struct Arguments {
    /// LLVM IR or MIR as text, or - for standard input
    input: PathBuf,
    /// A shipped analysis
    #[arg(short, long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Pass::shipped_analysis_names()))]
    analysis: Option<String>,
    /// A rule file of your own
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[arg(long, value_enum, default_value_t = Solver::Native)]
    solver: Solver,
    /// Show the time of solving, and what crepe left to the native solver, on standard error
    #[arg(long)]
    stats: bool,
    /// Where to write the result, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The input, with the results beside each line
    Text,
    /// The tree that the rules declare
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum Solver {
    /// passlog's own evaluator
    Native,
    /// crepe, for the shipped analyses
    Crepe,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let rules = match (&arguments.analysis, &arguments.rules) {
        (_, Some(path)) => Pass::from_file(path)?,
        (name, None) => Pass::shipped_analysis(name.as_deref().unwrap_or_default())?,
    };
    let (name, text) = files::read(&arguments.input)?;
    let solver = match arguments.solver {
        Solver::Native => passlog::Solver::Native,
        Solver::Crepe => passlog::Solver::Crepe,
    };
    let findings =
        Engine::new(arguments.jobs)?.with_solver(solver).analyze(&rules, &name, &text)?;
    if arguments.stats {
        tell(format_args!(
            "solving: {:.3} ms, over all threads",
            findings.solving.as_secs_f64() * 1000.0
        ));
        if !findings.solved_natively.is_empty() {
            tell(format_args!("on the native solver: {}", findings.solved_natively.join(", ")));
        }
    }
    let printed = match arguments.format {
        Format::Text => findings.beside(&text),
        Format::Json => format!("{:#}\n", findings.json()),
    };
    files::write(&arguments.output, &printed)
}
