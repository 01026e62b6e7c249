//! Finishes the pass's output with LLVM, and runs it with its AMX instructions emulated.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use tempfile::TempDir;

use crate::common::tool;
use crate::programs::Program;
use crate::trials::{Trial, expectations};
use crate::unwinding::{add_table, name_labels};

pub const LLC: &str = "llc-22 -O0 -relocation-model=pic";
pub const LLVM_PASS: &str = "x86-fast-pre-tile-config";

/// A temporary folder with the files of `runtime/`.
pub fn workshop() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/amx/runtime")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

/// Like `tool`, for a command that may fail. Gives what it printed either way.
pub fn attempt(folder: &Path, command: &str) -> (String, Result<(), String>) {
    let script = format!("ulimit -c 0; ulimit -t 120; exec {command}");
    let output = Command::new("sh").args(["-c", &script]).current_dir(folder).output().unwrap();
    let failure = format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    (printed, if output.status.success() { Ok(()) } else { Err(failure) })
}

/// Compiles the MIR to `trapped.s`, in which each AMX instruction follows a `ud2`.
pub fn assemble(folder: &Path, mir: &str) -> Result<(), String> {
    fs::write(folder.join("out.mir"), name_labels(mir)).unwrap();
    let flags = format!("-start-after={LLVM_PASS} -verify-machineinstrs -asm-verbose=false");
    let (assembly, ending) = attempt(folder, &format!("{LLC} {flags} out.mir -o -"));
    ending?;
    let is_amx =
        |line: &str| ["\tldtilecfg", "\ttile", "\ttdp"].iter().any(|it| line.starts_with(it));
    let lines =
        assembly.lines().flat_map(|line| [if is_amx(line) { "\tud2\n" } else { "" }, line, "\n"]);
    fs::write(folder.join("trapped.s"), add_table(lines.collect())).unwrap();
    Ok(())
}

/// Runs the lowered module of these programs against the interpreter's run of their source. On a
/// fault or a wrong result, gives the program's index.
pub fn compare(programs: &[Program], after: &str) -> Result<(), (usize, String)> {
    let workshop = workshop();
    let folder = workshop.path();
    assemble(folder, after).map_err(|failure| (blamed(programs, &failure), failure))?;

    let (mut rows, mut wanted) = (Vec::new(), Vec::new());
    for (index, program) in programs.iter().enumerate() {
        for (Trial { salt, sizes: [m, n], bytes }, memory) in expectations(program) {
            rows.push(format!("{{f{}, {salt}u, {bytes}, {m}, {n}}}", program.seed));
            wanted.push((index, checksum(&memory).to_string()));
        }
    }
    let names = programs.iter().map(|program| format!("f{}", program.seed)).join(", ");
    let rows = rows.join(",\n");
    let header = format!("program {names};\nstatic const struct trial trials[] = {{{rows}}};\n");
    fs::write(folder.join("trials.h"), header).unwrap();
    tool(folder, "clang-22 -O1 -Wall -Werror trials.c emulator.c trapped.s -o program");

    let (printed, ending) = attempt(folder, "./program");
    let mut checksums = printed.lines();
    for (index, wanted) in wanted {
        match checksums.next() {
            Some(checksum) if checksum == wanted => {}
            Some(_) => return Err((index, "memory differs".to_owned())),
            None => return Err((index, ending.unwrap_err())),
        }
    }
    Ok(())
}

/// The program that a message from `llc` names, or else the first.
fn blamed(programs: &[Program], message: &str) -> usize {
    let words = message.split(|letter: char| !letter.is_alphanumeric());
    let mut seeds = words.filter_map(|word| word.strip_prefix('f')?.parse::<u64>().ok());
    seeds.find_map(|seed| programs.iter().position(|program| program.seed == seed)).unwrap_or(0)
}

/// As in `runtime/harness.h`.
fn checksum(memory: &[u8]) -> u64 {
    let words = memory.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    words.fold(0, |sum, word| (sum ^ sum >> 29 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
