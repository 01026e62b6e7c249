//! What the test programs share. Each uses only some of it.

#![allow(dead_code)]

pub mod handicap;

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use passlog::{Engine, Error, Pass};

pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(None).unwrap());

/// The seeds of a generator: so many from 0, unless `PASSLOG_SEEDS` is a count or `FIRST..END`.
pub fn seeds(default: u64) -> Range<u64> {
    let Ok(setting) = std::env::var("PASSLOG_SEEDS") else { return 0..default };
    let (first, end) = setting.split_once("..").unwrap_or(("0", &setting));
    let number = |text: &str| text.parse().expect("PASSLOG_SEEDS is a count or `FIRST..END`");
    number(first)..number(end)
}

pub fn try_rules(rules: &str, module: &str) -> Result<String, Error> {
    Ok(ENGINE.run(&[Pass::from_text("test.dl", rules)?], "test.ll", module)?.text)
}

pub fn apply(pass: &Pass, module: &str) -> String {
    ENGINE
        .run(std::slice::from_ref(pass), "test.ll", module)
        .unwrap_or_else(|error| panic!("{error}\n{module}"))
        .text
}

/// Runs a command of plain words in `folder`, which must succeed, and returns what it printed.
pub fn tool(folder: &Path, command: &str) -> String {
    let mut words = command.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run `{command}`: {error}"));
    assert!(
        output.status.success(),
        "`{command:.200}` failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Checks that this release of LLVM accepts the module.
pub fn verify(release: u32, module: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("module.ll"), module).unwrap();
    tool(folder.path(), &format!("llvm-as-{release} module.ll -o module.bc"));
}

/// Whether this release of LLVM accepts the MIR. It prints why not.
pub fn mir_verifies(release: u32, text: &str) -> bool {
    let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut llc = Command::new(format!("llc-{release}"));
    llc.args(["-run-pass=none", "-verify-machineinstrs", "-o", "/dev/null"]).arg(file.path());
    let output = llc.output().unwrap();
    print!("{:.5000}", String::from_utf8_lossy(&output.stderr));
    output.status.success()
}
