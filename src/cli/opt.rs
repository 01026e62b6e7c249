//! `passlog opt`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{ArgMatches, Args};
use passlog::{Engine, Pass};

use super::{Failure, abandon, files, tell};

const EXAMPLES: &str = "\
Examples:
  passlog opt -p dead-lanes in.ll -o out.ll
  passlog opt --rules my.dl -p dead-lanes in.ll
  clang -O2 -S -emit-llvm a.c -o - | passlog opt --rules my.dl - --profile";

/// Run passes over an LLVM IR or MIR file, in the order given; with none, check it and copy it
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR or MIR as text, or - for standard input
    input: PathBuf,
    /// A shipped pass
    #[arg(short, long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Pass::shipped_names()))]
    pass: Vec<String>,
    /// A rule file of your own
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Where to write the result, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Show each step's time, each relation's rows and each rewrite's firings on standard error
    #[arg(long)]
    stats: bool,
    /// Rank the rules by time, rows and e-nodes, on standard error
    #[arg(long)]
    profile: bool,
}

pub fn run(arguments: &Arguments, matches: &ArgMatches) -> Result<(), Failure> {
    // Its threads start while the rules are compiled.
    let engine = abandon(Engine::new(arguments.jobs)?.with_profile(arguments.profile));
    files::keep_inputs(&arguments.output, &arguments.rules)?;
    let places = |option| matches.indices_of(option).into_iter().flatten();
    let mut passes: Vec<_> =
        places("pass").zip(arguments.pass.iter().map(|name| Pass::shipped(name))).collect();
    passes.extend(places("rules").zip(arguments.rules.iter().map(Pass::from_file)));
    passes.sort_by_key(|&(place, _)| place);
    let passes: Vec<_> = passes.into_iter().map(|(_, pass)| pass).collect::<Result<_, _>>()?;

    let (name, text) = files::read(&arguments.input)?;
    let outcome = abandon(engine.run_owned(&abandon(passes)[..], &name, text)?);
    for report in &outcome.reports {
        report.notes.iter().for_each(|note| tell(format_args!("note: {}: {note}", report.pass)));
        if arguments.stats {
            tell(report);
        }
    }
    if arguments.profile {
        tell(&outcome.profile);
    }
    files::write(&arguments.output, &outcome.text)
}
