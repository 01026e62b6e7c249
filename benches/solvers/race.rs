//! Runs `passlog bench` on each workload of this folder.

#[path = "facts.rs"]
mod facts;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;

/// A solver, the seconds of its best run, and its peak MiB.
pub type Entry = (String, f64, f64);

const REAL_IR: &str = "real-ir";

/// Each workload on passlog, crepe and ascent, with one thread.
pub fn race(passlog: &Path) -> Vec<(String, Vec<Entry>)> {
    let names = facts::GENERATORS.iter().map(|&(name, _)| name).chain([REAL_IR]);
    let race = |name: &str| {
        let folder = write_facts(passlog, name, 1.0);
        (name.to_owned(), bench(passlog, name, folder.path(), &["--solver", "native,crepe,ascent"]))
    };
    names.map(race).collect()
}

/// The seconds of each generated workload with one thread and with two, once it is so large that
/// one takes over a second.
pub fn threads(passlog: &Path) -> Vec<(String, [f64; 2])> {
    let time = |name: &str, folder: &Path, jobs| {
        bench(passlog, name, folder, &["--solver", "native", "-j", jobs])[0].1
    };
    let race = |name: &str, scale| {
        let folder = write_facts(passlog, name, scale);
        let alone = time(name, folder.path(), "1");
        (alone > 1.0).then(|| (name.to_owned(), [alone, time(name, folder.path(), "2")]))
    };
    let scales = || (1..8).map(|doublings| 2f64.powi(doublings));
    facts::GENERATORS
        .iter()
        .filter_map(|(name, _)| scales().find_map(|scale| race(name, scale)))
        .collect()
}

fn write_facts(passlog: &Path, name: &str, scale: f64) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    if name == REAL_IR {
        let module = folder.path().join("sample.ll");
        let flags = ["--edition=2024", "--crate-type=lib", "--emit=llvm-ir", "-Copt-level=1", "-o"];
        output(Command::new("rustc").args(flags).arg(&module).arg(beside("sample.rs")));
        output(Command::new(passlog).arg("facts").arg(module).arg("-D").arg(folder.path()));
    } else {
        facts::write(name, 1, scale, folder.path());
    }
    folder
}

/// It fails if the solvers disagree.
fn bench(passlog: &Path, name: &str, facts: &Path, options: &[&str]) -> Vec<Entry> {
    let mut command = Command::new(passlog);
    command
        .args(["bench", "--format", "json", "--rounds", "7"])
        .args(options)
        .arg(beside(&format!("{name}.dl")));
    let rows: Vec<Json> = serde_json::from_slice(&output(command.arg("-F").arg(facts))).unwrap();
    let entry = |row: &Json| {
        Some((
            row["solver"].as_str()?.to_owned(),
            row["total_s"]["least"].as_f64()?,
            row["peak_mib"].as_f64()?,
        ))
    };
    rows.iter().filter_map(entry).collect()
}

fn beside(file: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "benches", "solvers", file].iter().collect()
}

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
