//! amx-tile-config, judged by running its output.

mod bench;
#[path = "../common/commands.rs"]
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod interpreter;
mod kernels;
mod native;
mod programs;
mod trials;
mod unwinding;
mod workshop;

use std::ops::Range;
use std::slice;

use common::handicap::Handicap;
use common::{ENGINE, seeds, tool};
use itertools::Itertools;
use passlog::Pass;
use programs::{Program, generate, module};

fn shipped() -> Pass {
    Pass::shipped("amx-tile-config").unwrap()
}

fn variant(rules: &str) -> Pass {
    Pass::from_text("variant.dl", &format!(".include \"amx-tile-config.dl\"\n{rules}\n")).unwrap()
}

/// Finds a tile PHI too dear to keep in a register.
fn through_memory() -> Pass {
    variant(r#"cost(phi, 1000000) :- type(phi, "tile"), opcode(phi, "PHI")."#)
}

fn lower(pass: &Pass, text: &str) -> String {
    let outcome = ENGINE.run(slice::from_ref(pass), "test.mir", text);
    outcome.unwrap_or_else(|error| panic!("{error}\n{text}")).text
}

/// A program's text before and after the pass.
fn both_forms(pass: &Pass, program: &Program) -> [String; 2] {
    let before = module(slice::from_ref(program));
    let after = lower(pass, &before);
    [before, after]
}

/// Checks each program, and adds up what they cost.
fn total_cost(pass: &Pass, seeds: Range<u64>) -> u64 {
    let cost = |program: Program| {
        let [before, after] = both_forms(pass, &program);
        trials::check(&program, &after)
            .unwrap_or_else(|fault| panic!("{before}\n{after}\nseed {}: {fault}", program.seed))
    };
    seeds.map(generate).map(cost).sum()
}

#[test]
fn generated_programs_keep_their_meaning() {
    total_cost(&shipped(), seeds(300));
}

#[test]
fn phis_can_go_through_memory() {
    let dear = through_memory();
    let [usual, forced] = [&shipped(), &dear].map(|pass| total_cost(pass, 0..60));
    assert!(forced > usual, "{forced} through memory, {usual} as shipped");
    total_cost(&dear, seeds(240).start + 60..seeds(240).end + 60);
}

#[test]
fn the_interpreter_catches_a_lost_instruction() {
    let pass = shipped();
    let outputs = (0..30).map(generate).map(|program| (both_forms(&pass, &program), program));
    let outputs = outputs.collect_vec();
    let losses = [
        ("LDTILECFG", "no configuration"),
        ("MOV64mi32", "ldtilecfg:"),
        ("TILESTORED", "memory differs"),
        ("TDPB", "memory differs"),
    ];
    for (opcode, wanted) in losses {
        let is_caught = |([_, after], program): &([String; 2], Program)| {
            let spoiled = without_first(opcode, after);
            trials::check(program, &spoiled).is_err_and(|fault| fault.contains(wanted))
        };
        assert!(outputs.iter().any(is_caught), "no loss of {opcode} gives `{wanted}`");
    }
}

fn without_first(opcode: &str, text: &str) -> String {
    let first = text.lines().position(|line| line.contains(opcode));
    let kept = text.lines().enumerate().filter(|&(index, _)| Some(index) != first);
    kept.flat_map(|(_, line)| [line, "\n"]).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_accepts_the_generated_programs() {
    let folder = tempfile::tempdir().unwrap();
    for programs in &seeds(300).map(generate).chunks(300) {
        std::fs::write(folder.path().join("in.mir"), module(&programs.collect_vec())).unwrap();
        tool(folder.path(), "llc-22 -run-pass=none -verify-machineinstrs in.mir -o out.mir");
    }
}

fn run_natively(pass: &Pass, first_seed: u64) {
    for programs in &seeds(150).map(|seed| generate(first_seed + seed)).chunks(150) {
        let programs = programs.collect_vec();
        if let Err((index, fault)) = native::compare(&programs, &lower(pass, &module(&programs))) {
            let [before, after] = both_forms(pass, &programs[index]);
            panic!("{before}\n{after}\nseed {}: {fault}", programs[index].seed);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and x86-64 Linux"]
fn output_runs_natively() {
    run_natively(&shipped(), 1 << 20);
}

#[test]
#[ignore = "needs LLVM 22 and x86-64 Linux"]
fn output_runs_natively_through_memory() {
    run_natively(&through_memory(), 2 << 20);
}

#[test]
#[ignore = "needs LLVM 22 and x86-64 Linux"]
fn the_emulator_catches_a_lost_instruction() {
    let pass = shipped();
    for (opcode, wanted) in [("MOV64mi32", "ldtilecfg:"), ("TILESTORED", "memory differs")] {
        let is_caught = |program: Program| {
            let [_, after] = both_forms(&pass, &program);
            let verdict = native::compare(&[program], &without_first(opcode, &after));
            verdict.is_err_and(|(_, fault)| fault.contains(wanted))
        };
        assert!((0..20).map(generate).any(is_caught), "no loss of {opcode} gives `{wanted}`");
    }
}

#[test]
fn halving_ends_where_a_spill_is_the_middle_of_a_region() {
    total_cost(&shipped(), 1161..1162);
}

#[test]
fn random_costs_and_tiny_budgets_are_safe() {
    let mut handicap = Handicap::new("amx-tile-config");
    for program in seeds(150).map(generate) {
        let before = module(slice::from_ref(&program));
        let after = handicap.apply(program.seed, &before);
        trials::check(&program, &after)
            .unwrap_or_else(|fault| panic!("{before}\n{after}\nseed {}: {fault}", program.seed));
    }
}

#[test]
fn what_cannot_be_configured_is_an_error() {
    let gemm = include_str!("../../examples/gemm.mir");
    for (old, new, cause) in [
        ("PTDPBSSDV", "PTNEWV", "no AMX instruction that the pass knows"),
        ("    RET64", "    BUNDLE {\n    NOOP\n    }\n    RET64", "it has bundles"),
    ] {
        let error = ENGINE.run(&[shipped()], "test.mir", &gemm.replace(old, new)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let unmanaged = gemm.replace("ManagedRA", "None");
    assert_eq!(lower(&shipped(), &unmanaged), unmanaged);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_accepts_the_instructions_that_no_emulator_has() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ll"), include_str!("kernels/recent.ll")).unwrap();
    let before = tool(folder.path(), "llc-22 -O0 -stop-before=x86-fast-pre-tile-config in.ll -o -");
    std::fs::write(folder.path().join("out.mir"), lower(&shipped(), &before)).unwrap();
    let resume = "llc-22 -O0 -start-after=x86-fast-pre-tile-config -verify-machineinstrs";
    let code = tool(folder.path(), &format!("{resume} out.mir -o -"));
    let tile_lines = code.lines().filter(|line| line.contains("%tmm"));
    let written = tile_lines.filter_map(|line| line.split_whitespace().next()).collect_vec();
    assert_eq!(written.len(), include_str!("kernels/recent.ll").matches("call ").count(), "{code}");
}
