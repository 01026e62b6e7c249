//! passlog on code that others wrote. docs/corpus.md says what is covered.

#[path = "../common/commands.rs"]
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod corpus;
mod files;
mod runs;

use std::panic::catch_unwind;
use std::path::Path;

use corpus::{Module, Stage};
use passlog::Pass;

/// The passes for LLVM IR. The first four find work in most code that is not optimised.
const FOR_IR: [&str; 6] = [
    "examples/redundant-loads.dl",
    "examples/known-bits.dl",
    "dead-lanes",
    "examples/strength-reduce.dl",
    "hvx-align",
    "cacheable-loads",
];

/// Goes on after a failure, since the corpus takes long.
fn check_each(is_chosen: fn(&Module) -> bool, check: fn(Module)) {
    let chosen = corpus::modules().into_iter().filter(is_chosen);
    let failed = chosen.filter(|&module| catch_unwind(|| check(module)).is_err());
    assert_eq!(failed.map(|module| module.name()).collect::<Vec<_>>(), [""; 0]);
}

fn load(pass: &str) -> Pass {
    match pass.ends_with(".dl") {
        true => Pass::from_file(root().join(pass)).unwrap(),
        false => Pass::shipped(pass).unwrap(),
    }
}

/// What `passlog compile` emits for the module's selected MIR.
fn compile(module: Module, pass: &str, emit: &str) -> Vec<u8> {
    let (mir, llvm) = (module.mir(Stage::Selected), commands::llvm(module.release));
    let [mir, llvm] = [&mir, llvm.path()].map(|path| path.to_str().unwrap());
    let option = if pass.ends_with(".dl") { "--rules" } else { "-p" };
    commands::succeed(
        root(),
        ["compile", option, pass, mir, "--llvm", llvm, "--emit", emit, "-o", "-"],
    )
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
