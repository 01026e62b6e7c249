//! Bad input and bad surroundings end in a clear message or a right result, and lose nothing.

#[path = "../common/mod.rs"]
mod common;
mod damage;
mod extremes;
mod fuzz;
mod output;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use itertools::Itertools;
use passlog::lab::measure::{self, Run};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(300);

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files with this extension in and below a folder of the repository, or that one file.
fn files(path: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let path = root().join(path);
    let Ok(entries) = fs::read_dir(&path) else {
        return Vec::from_iter(path.extension().is_some_and(|it| it == extension).then_some(path));
    };
    entries.flat_map(|entry| files(entry.unwrap().path(), extension)).sorted().collect()
}

/// A shell in which `$PASSLOG` is the command.
fn shell(folder: &Path, script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).env("PASSLOG", env!("CARGO_BIN_EXE_passlog")).current_dir(folder);
    shell
}

fn run(folder: &Path, script: &str) -> Run {
    measure::run(&mut shell(folder, script), PATIENCE).unwrap()
}
