//! `passlog facts`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use passlog::Engine;

use super::{Failure, files};

const EXAMPLES: &str = "\
Examples:
  passlog facts kernel.ll -D facts
  passlog run query.dl -F facts       query.dl includes \"facts/schema.dl\"";

/// Write the input relations of an LLVM IR or MIR file as .facts files, with their declarations
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR or MIR as text, or - for standard input
    input: PathBuf,
    /// The folder for the files, which is made if need be
    #[arg(short = 'D', long, value_name = "DIR")]
    output_dir: PathBuf,
}

pub fn run(Arguments { input, output_dir }: &Arguments) -> Result<(), Failure> {
    let (name, text) = files::read(input)?;
    let facts = Engine::new(Some(NonZeroUsize::MIN))?.facts(&name, &text)?;
    let outputs: Vec<_> =
        facts.iter().map(|(name, text)| (output_dir.join(name), text.as_bytes())).collect();
    outputs.iter().try_for_each(|(path, _)| files::keep_inputs(path, [input]))?;
    std::fs::create_dir_all(output_dir)
        .map_err(|error| format!("error: cannot make `{}`: {error}", output_dir.display()))?;
    files::write_together(&outputs)
}
