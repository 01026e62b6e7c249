//! The command line: one file a subcommand. Only this part prints, or writes files.

mod analyze;
mod bench;
mod check;
mod compare;
mod compile;
mod completions;
mod explain;
mod facts;
mod files;
mod list;
pub mod memory;
mod opt;
mod rules;
mod run;
mod test;

use std::io::Write;

use clap::{CommandFactory, FromArgMatches, Parser};

const EXAMPLES: &str = "\
Examples:
  passlog list                                    See what is shipped
  passlog opt -p dead-lanes in.ll -o out.ll       Run a pass
  passlog explain -p dead-lanes in.ll             See what it changed, and why
  passlog help explain                            Each command has examples of its own";

/// Runs compiler back-end passes that are written as Datalog rules and e-graph rewrites
#[derive(Parser)]
#[command(name = "passlog", version, after_help = EXAMPLES)]
enum Command {
    Opt(opt::Arguments),
    Analyze(analyze::Arguments),
    Run(run::Arguments),
    Bench(bench::Arguments),
    Check(check::Arguments),
    Facts(facts::Arguments),
    Explain(explain::Arguments),
    Test(test::Arguments),
    List(list::Arguments),
    Completions(completions::Arguments),
    Compile(compile::Arguments),
    Compare(compare::Arguments),
}

/// A failure as it is shown to the user.
type Failure = Box<dyn std::error::Error>;

pub fn run() -> ! {
    // A file that grows past `ulimit -f` is then an error of the write, as on a full disk.
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    let matches = Command::command().get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (_, matches) = matches.subcommand().expect("a subcommand is required");
    let outcome = match command {
        Command::Opt(arguments) => opt::run(&arguments, matches),
        Command::Analyze(arguments) => analyze::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Facts(arguments) => facts::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
    };
    let status = i32::from(outcome.inspect_err(|failure| tell(failure)).is_err());
    let _ = std::io::stdout().flush();
    // The allocator would give back its memory piece by piece, which is a tenth of a small run.
    // SAFETY: all that was written has been flushed.
    unsafe { libc::_exit(status) }
}

/// Never frees it. The system takes memory back faster, and the process is about to end.
fn abandon<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
