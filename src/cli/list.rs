//! `passlog list`.

use std::fmt::Write;

use clap::Args;
use clap::builder::PossibleValuesParser;
use itertools::Itertools;
use passlog::{Entry, EntryKind, catalog};
use regex_lite::Regex;

use super::{Failure, files};

const EXAMPLES: &str = "\
Examples:
  passlog list
  passlog list facts             The relations that every rule file can read
  passlog list lib/memory.dl     What a library declares";

/// Show the shipped passes, analyses and libraries, or describe one, or the input relations
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A pass, an analysis, a library, or `facts`
    #[arg(value_parser = PossibleValuesParser::new(Entry::names()))]
    #[arg(hide_possible_values = true)]
    name: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (all, mut out) = (catalog(), String::new());
    match all.iter().find(|entry| arguments.name.as_deref() == Some(entry.name)) {
        Some(entry) => describe(entry, &mut out)?,
        None => overview(&all, &mut out)?,
    }
    // The schema's comments are also the manual's, and have its links.
    let link = Regex::new(r"\[([^\]]+)\]\([\w.]*#[\w-]+\)")?;
    files::write("-".as_ref(), &link.replace_all(&out, "$1"))
}

fn overview(all: &[Entry], out: &mut String) -> std::fmt::Result {
    let width = all.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    for entries in all.chunk_by(|a, b| a.kind == b.kind) {
        out.push_str(match entries[0].kind {
            EntryKind::Pass => "Passes, for `opt -p`:\n",
            EntryKind::Analysis => "\nAnalyses, for `analyze -a`:\n",
            EntryKind::Library => "\nLibraries, for `.include`:\n",
            EntryKind::Facts => "\nInput relations:\n",
        });
        for Entry { name, about, .. } in entries {
            let about = about.strip_prefix(&format!("{name}: ")).unwrap_or(about);
            let mut words =
                about.split_whitespace().take_while_inclusive(|word| !word.ends_with('.'));
            let mut sentence = words.join(" ");
            sentence.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            writeln!(out, "  {name:width$}  {sentence}")?;
        }
    }
    writeln!(out, "\n`passlog list NAME` describes any of them.")
}

fn describe(entry: &Entry, out: &mut String) -> std::fmt::Result {
    writeln!(out, "{}", entry.about)?;
    for (declaration, comment) in &entry.declarations {
        writeln!(out, "\n{}", declaration.split_whitespace().format(" "))?;
        comment.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    }
    Ok(())
}
