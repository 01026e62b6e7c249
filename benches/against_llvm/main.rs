//! Measures each figure of `papers/` and `docs/speed.md`, and writes it there and in the README.
//!
//! `cargo bench --bench against_llvm` runs all sections, and `-- time hvx` only those.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/amx"]
mod amx {
    pub mod bench;
    mod unwinding;
    pub mod workshop;
}
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/hvx"]
mod hvx {
    mod emulator;
    mod interpreter;
    mod kernels;
    pub mod packets;
}
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/neon"]
mod neon {
    pub mod builds;
    mod cost;
    mod emulator;
    mod kernels;
}
#[path = "../../tests/common/commands.rs"]
mod commands;
#[path = "../../tests/common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/corpus/corpus.rs"]
mod corpus;
#[path = "../inputs/mod.rs"]
mod inputs;
#[allow(dead_code, reason = "only its generator is used")]
#[path = "../worklists/lanes.rs"]
mod lanes;
#[allow(dead_code, reason = "only its generator is used")]
#[path = "../worklists/pointers.rs"]
mod pointers;
#[allow(dead_code, reason = "its own benchmark uses the rest")]
#[path = "../solvers/race.rs"]
mod race;

mod code;
mod everywhere;
mod modules;
mod pages;
mod shapes;
mod size;
mod solvers;
mod time;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use itertools::Itertools;
use pages::Pages;
use passlog::lab::compare::{Comparison, Contender};
use passlog::lab::llvm::Llvm;

type Section = (&'static str, fn(&mut Pages));

const SECTIONS: [Section; 12] = [
    ("size", size::write),
    ("hvx", code::hvx),
    ("amx", code::amx),
    ("neon", code::neon),
    ("loads", code::loads),
    ("lanes", code::lanes),
    ("time", time::write),
    ("solvers", solvers::write),
    ("real", everywhere::real_code),
    ("small", everywhere::small_files),
    ("extreme", everywhere::extreme_functions),
    ("commands", everywhere::commands),
];

fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let wanted = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect_vec();
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(word) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("error: there is no section `{word}`; they are: {}", names.join(", "));
        return ExitCode::from(2);
    }
    let mut pages = Pages::default();
    for (name, write) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            let start = Instant::now();
            write(&mut pages);
            println!("{name}: {:.0} s", start.elapsed().as_secs_f64());
        }
    }
    pages.missing.iter().for_each(|message| eprintln!("error: {message}"));
    if pages.missing.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn llvm(flags: &[&str]) -> Llvm {
    let flags = flags.iter().map(|&flag| flag.to_owned()).collect();
    let llvm = Llvm::find(None, flags).unwrap_or_else(|error| panic!("{error}"));
    assert!(llvm.version.starts_with("22."), "the figures are for LLVM 22, not {}", llvm.version);
    llvm
}

/// What `passlog compare` does, with the pass once for each number of threads.
fn comparison<'l>(llvm: &'l Llvm, pass: &str, threads: &[Option<NonZeroUsize>]) -> Comparison<'l> {
    Comparison {
        llvm,
        passlog: env!("CARGO_BIN_EXE_passlog").into(),
        contenders: threads
            .iter()
            .map(|&threads| Contender::shipped(pass, threads).unwrap())
            .collect(),
        rounds: NonZeroUsize::MIN,
        script: None,
        keeps_code: false,
        only_times: false,
    }
}

fn in_repository(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), path].iter().collect()
}
