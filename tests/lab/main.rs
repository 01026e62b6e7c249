//! `compile`, `compare`, and the faults of LLVM that the papers show.
//!
//! The passes that need an emulator go through both commands in their own test programs.

#[path = "../common/commands.rs"]
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod compare;
mod compile;
mod faults;

use std::fs;
use std::path::Path;

use tempfile::TempDir;

/// A temporary folder with copies of these files of the repository.
fn folder_with(files: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files.iter().map(|file| Path::new(env!("CARGO_MANIFEST_DIR")).join(file)) {
        fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    folder
}

/// Rules that include `lib/pipeline.dl`.
fn write_rules(folder: &Path, name: &str, rules: &str) {
    fs::write(folder.join(name), format!(".include \"lib/pipeline.dl\"\n{rules}\n")).unwrap();
}
