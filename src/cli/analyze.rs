//! `passlog analyze`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use itertools::Itertools;
use passlog::{Engine, Findings};

use super::rules::Rules;
use super::{Failure, abandon, files, tell};

const EXAMPLES: &str = "\
Examples:
  passlog analyze -a live-elements in.ll
  passlog analyze -a pointer-class kernel.ll --format json
  passlog analyze --rules my.dl in.ll --show safe --show opcode";

/// Print what an analysis finds in an LLVM IR or MIR file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR or MIR as text, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    rules: Rules,
    /// Print the rows of this relation, and not the report
    #[arg(long, value_name = "RELATION", conflicts_with_all = ["format", "solver", "stats"])]
    show: Vec<String>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[arg(long, value_enum, default_value_t = Solver::Native)]
    solver: Solver,
    /// Show the time of solving, and what crepe left to the native solver, on standard error
    #[arg(long)]
    stats: bool,
    /// Rank the rules by time and rows, on standard error
    #[arg(long)]
    profile: bool,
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
    let rules = arguments.rules.load()?;
    files::keep_inputs(&arguments.output, arguments.rules.rules.iter().chain([&arguments.input]))?;
    let (name, text) = files::read(&arguments.input)?;
    let solver = match arguments.solver {
        Solver::Native => passlog::Solver::Native,
        Solver::Crepe => passlog::Solver::Crepe,
    };
    let engine = Engine::new(arguments.jobs)?.with_solver(solver).with_profile(arguments.profile);
    let (printed, profile) = if arguments.show.is_empty() {
        let engine = engine.with_notes(matches!(arguments.format, Format::Text));
        let findings = engine.analyze(&rules, &name, &text)?;
        let printed = print(arguments, &findings, &text);
        (printed, abandon(findings).profile.clone())
    } else {
        let wanted = arguments.show.iter().map(String::as_str).collect_vec();
        let relations = engine.relations(&rules, &wanted, &name, &text)?;
        (relations.to_string(), relations.profile)
    };
    if arguments.profile {
        tell(profile);
    }
    files::write(&arguments.output, &printed)
}

fn print(arguments: &Arguments, findings: &Findings, text: &str) -> String {
    if arguments.stats {
        tell(format_args!(
            "solving: {:.3} ms, over all threads",
            findings.solving.as_secs_f64() * 1000.0
        ));
        if !findings.solved_natively.is_empty() {
            tell(format_args!("on the native solver: {}", findings.solved_natively.join(", ")));
        }
    }
    match arguments.format {
        Format::Text => findings.beside(text),
        Format::Json => findings.json_text() + "\n",
    }
}
