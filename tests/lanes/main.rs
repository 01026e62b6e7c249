//! live-elements and dead-lanes. The snapshots are model-labelled.

#[path = "../common/mod.rs"]
mod common;
mod edits;
mod interpreter;
mod programs;
mod traps;
#[path = "../../benches/worklists/lanes.rs"]
mod worklist;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use common::handicap::Handicap;
use common::{ENGINE, apply, seeds, tool, verify};
use itertools::Itertools;
use passlog::{Findings, Pass};

const SAMPLE: &str = include_str!("sample.ll");

static PASS: LazyLock<Pass> = LazyLock::new(|| Pass::shipped("dead-lanes").unwrap());
static ANALYSIS: LazyLock<Pass> =
    LazyLock::new(|| Pass::shipped_analysis("live-elements").unwrap());

fn dead_lanes(module: &str) -> String {
    apply(&PASS, module)
}

fn analyze(module: &str) -> Findings {
    ENGINE.analyze(&ANALYSIS, "test.ll", module).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn the_text_report() {
    insta::assert_snapshot!(analyze(SAMPLE).beside(SAMPLE));
}

#[test]
fn the_json_report() {
    let report = analyze(SAMPLE).json().to_string();
    insta::assert_snapshot!(report.replace(",{", ",\n{").replace(",\"uses\":[", ",\n\"uses\":[\n"));
}

#[test]
fn the_changed_sample() {
    insta::assert_snapshot!(dead_lanes(SAMPLE));
}

#[test]
fn the_worklist_gives_the_same_report() {
    for size in [0, 1, 25, 300] {
        let module = worklist::module(size);
        assert!(analyze(&module).json() == worklist::live_elements(&module), "size {size}");
    }
}

/// Checks that each program shows the same after the pass, and meets no poison.
fn check_all(seeds: Range<u64>, mut pass: impl FnMut(u64, &str) -> String) {
    let (mut defined, mut lines) = (0, [0, 0]);
    for seed in seeds.clone() {
        let before = programs::generate(seed, true);
        let Ok(expected) = interpreter::run(&before) else { continue };
        let after = pass(seed, &before);
        assert_eq!(interpreter::run(&after), Ok(expected), "seed {seed}\n{before}\n{after}");
        defined += 1;
        lines = [lines[0] + before.lines().count(), lines[1] + after.lines().count()];
    }
    assert!(defined * 10 > seeds.count() * 9, "only {defined} programs are defined");
    assert!(lines[1] * 10 < lines[0] * 9, "lines {lines:?}");
}

#[test]
fn generated_programs_show_the_same_and_meet_no_poison() {
    check_all(seeds(1000), |_, module| dead_lanes(module));
}

#[test]
fn random_costs_and_tiny_budgets_are_safe() {
    let mut handicap = Handicap::new("dead-lanes");
    check_all(seeds(200), |seed, module| handicap.apply(seed, module));
}

/// Each of these shows that the interpreter would notice that trap.
#[test]
fn careless_rules_are_caught() {
    for careless in [
        r#"skips(i, 0, lane) :- opcode(i, "and"), operand(i, 1, c), special_lane(c, "zero", lane)."#,
        r#"copies(i, 1, v) :- opcode(i, "udiv"), operand(i, 1, v)."#,
        r#"copies(i, 0, v) :- opcode(i, "sdiv"), operand(i, 0, v)."#,
        r#"tolerant_call(i, name) :- intrinsic(i, name)."#,
    ] {
        let rules = format!(".include \"dead-lanes.dl\"\n{careless}");
        let pass = Pass::from_text("careless.dl", &rules).unwrap();
        let breaks = |module: String| {
            interpreter::run(&module).is_ok() && interpreter::run(&apply(&pass, &module)).is_err()
        };
        assert!((0..5000).map(|seed| programs::generate(seed, false)).any(breaks), "{careless}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn generated_programs_run_the_same_under_lli() {
    const DRIVER: &str = r#"
        @format = constant [4 x i8] c"%u\0A\00"
        declare i32 @printf(ptr, ...)
        define void @show(i32 %x) {
          call i32 (ptr, ...) @printf(ptr @format, i32 %x)
          ret void
        }
        define i32 @main() {
          call void @f()
          %all = load <6 x i32>, ptr @buffer
          %sum = call i32 @llvm.vector.reduce.add.v6i32(<6 x i32> %all)
          call void @show(i32 %sum)
          ret i32 0
        }"#;
    let folder = tempfile::tempdir().unwrap();
    let run = |module: &str| {
        let module = module.replace("declare void @show(i32)", DRIVER);
        fs::write(folder.path().join("program.ll"), module).unwrap();
        tool(folder.path(), "lli-22 -O0 program.ll")
    };
    verify(22, &dead_lanes(SAMPLE));
    for seed in seeds(40) {
        verify(22, &dead_lanes(&programs::generate(seed, true)));
        let module = programs::generate(seed, false);
        // LLVM miscompiles a bitcast of constants to such vectors, with or without the pass.
        let has_odd_lanes = module.contains("x i24>") || module.contains("x i48>");
        if !has_odd_lanes && interpreter::run(&module).is_ok() {
            assert_eq!(run(&dead_lanes(&module)), run(&module), "seed {seed}");
        }
    }
}

#[test]
#[ignore = "needs clang and LLVM 15 and 22"]
fn real_programs_run_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let run = |compiler: &str, module: &str| {
        fs::write(folder.join("module.ll"), module).unwrap();
        tool(folder, &format!("{compiler} -O2 module.ll -o program"));
        tool(folder, &folder.join("program").display().to_string())
    };
    let sources = [include_str!("vectors.cpp"), include_str!("../data/program.cpp")];
    let builds = [(22, "-O0"), (22, "-O2"), (15, "-O1 -Xclang -no-opaque-pointers")];
    for (source, (release, options)) in sources.into_iter().cartesian_product(builds) {
        fs::write(folder.join("program.cpp"), source).unwrap();
        let compiler = format!("clang++-{release}");
        let emit = "-g -Xclang -disable-O0-optnone -S -emit-llvm program.cpp -o emitted.ll";
        tool(folder, &format!("{compiler} {options} {emit}"));
        let module = tool(folder, &format!("opt-{release} -S -passes=sroa emitted.ll"));
        let changed = dead_lanes(&module);
        assert!(changed != module || source != sources[0] || options != "-O0");
        verify(release, &changed);
        assert_eq!(run(&compiler, &changed), run(&compiler, &module), "{release} {options}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn rustc_and_llvm_stress_output_verifies() {
    let rust =
        "rustc --edition 2024 -g --crate-type lib --emit llvm-ir -o - tests/hvx/interpreter.rs";
    let stress = (0..20).map(|seed| format!("llvm-stress-22 -size 500 -seed {seed}"));
    for command in stress.chain([rust.into()]) {
        let module = tool(Path::new(env!("CARGO_MANIFEST_DIR")), &command);
        verify(22, &dead_lanes(&module));
    }
}
