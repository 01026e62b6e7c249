//! `passlog explain`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use passlog::{Engine, Question, Topic};

use super::rules::Rules;
use super::{Failure, files};

const EXAMPLES: &str = "\
Examples:
  passlog explain --rules my.dl in.ll                  List the changes
  passlog explain --rules my.dl in.ll --at %x          Say how an instruction came or went
  passlog explain --rules my.dl in.ll --fact 'safe(%x, _)'
  passlog explain --rules my.dl in.ll --why-not fold --at %x
  passlog explain --rules my.dl in.ll --svg -o graph.svg";

/// Say why a fact holds, why a rewrite fired, or why it did not
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR or MIR as text, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    rules: Rules,
    /// Prove a fact, or say why it does not hold; _ stands for anything
    #[arg(long, group = "topic")]
    fact: Option<String>,
    /// Name the first part of a rewrite's or an edit's pattern or guard that fails
    #[arg(long, value_name = "RULE", group = "topic")]
    why_not: Option<String>,
    /// Draw the e-graph, with the chosen nodes marked
    #[arg(long, group = "topic")]
    svg: bool,
    /// Only this place: @function, %name, @function:%name, a line of the input, or a term
    #[arg(long, value_name = "PLACE")]
    at: Option<String>,
    /// Only this stage
    #[arg(long, value_name = "NAME")]
    stage: Option<String>,
    /// How many rules deep to follow facts [default: all of a proof, 2 for a failure, 0 for a guard]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Where to write the answer, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { input, rules, fact, why_not, svg, at, stage, depth, output } = arguments;
    files::keep_inputs(output, rules.rules.iter().chain([input]))?;
    let topic = match (fact, why_not) {
        (Some(fact), _) => Topic::Fact(fact.clone()),
        (_, Some(rule)) => Topic::WhyNot(rule.clone()),
        _ if *svg => Topic::Picture,
        _ => Topic::Changes,
    };
    let question = Question { topic, at: at.clone(), stage: stage.clone(), depth: *depth };
    let (pass, (name, text)) = (rules.load()?, files::read(input)?);
    let engine = Engine::new(Some(NonZeroUsize::MIN))?;
    files::write(output, &engine.explain(&pass, &name, &text, &question)?)
}
