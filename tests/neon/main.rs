//! reg-sequence and reg-pinning, judged by running their output.
//!
//! `cargo test --test neon -- --include-ignored --nocapture` prints the figures.

mod builds;
#[path = "../common/commands.rs"]
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod cost;
mod emulator;
mod kernels;
mod split;

use builds::{BATCH, Build, build};
use commands::Job;
use common::handicap::Handicap;
use common::{apply, seeds};
use emulator::{Emulator, Target, source_bytes};
use itertools::Itertools;
use kernels::Kernel;
use passlog::Pass;

fn transform(pass: &str, mir: &str) -> String {
    apply(&Pass::shipped(pass).unwrap(), mir)
}

#[test]
#[ignore = "needs LLVM 22, qemu-arm and qemu-aarch64"]
fn kernels_keep_their_meaning_and_few_get_worse() {
    let builds = builds::generated(seeds(150));
    let before: usize = builds.iter().map(|build| build.before).sum();
    let after: usize = builds.iter().map(|build| build.after).sum();
    let better = builds.iter().filter(|build| build.after < build.before).count();
    let worse = builds.iter().filter(|build| build.after > build.before).collect_vec();
    println!("{} builds cost {before}, then {after}; {better} got better", builds.len());
    for Build { name, before, after } in &worse {
        println!("{name} got worse: {before}, then {after}");
    }
    assert!(after < before, "moves and spills did not fall");
    assert!(50 * worse.len() <= builds.len(), "{} builds got worse", worse.len());
}

#[test]
#[ignore = "needs LLVM 22, qemu-arm and qemu-aarch64"]
fn random_costs_and_tiny_budgets_are_safe() {
    let builds = builds::generated_with(seeds(60), |seed, mir| {
        Handicap::new("reg-sequence").apply_to_each(seed, mir)
    });
    assert!(builds.iter().any(|build| build.after != build.before));
}

/// Batches of functions with split operands, and what the pass makes of each batch: as it is
/// shipped, and under random costs and tiny budgets.
fn without_split_operands(pass: &str) -> Vec<(Vec<split::Function>, [String; 2])> {
    let source = source_bytes();
    let batch = |seeds: &[u64]| {
        let functions = seeds.iter().map(|&seed| split::generate(seed, &source)).collect_vec();
        let before = split::module(&functions);
        let outputs =
            [transform(pass, &before), Handicap::new(pass).apply_to_each(seeds[0], &before)];
        outputs.iter().for_each(|after| assert_eq!(split::loose_lines(after), [""; 0]));
        (functions, outputs)
    };
    seeds(2 * 108).collect_vec().chunks(BATCH).map(batch).collect()
}

fn run_split_opcodes(pass: &str) {
    for (functions, outputs) in without_split_operands(pass) {
        let emulator =
            Emulator::new(Target::Arm, functions.iter().map(|f| f.name.clone()).collect());
        for after in outputs {
            for (function, run) in functions.iter().zip(emulator.run(&after)) {
                assert!(run.written == function.written, "a wrong result from\n{}", function.text);
            }
        }
    }
}

#[test]
fn the_generator_covers_every_split_opcode() {
    let (opcodes, source) = (split::opcodes(), source_bytes());
    assert_eq!(opcodes.len(), 108);
    for (seed, opcode) in (0..).zip(opcodes) {
        let (text, name) = (split::generate(seed, &source).text, format!(" {opcode} "));
        assert!(split::loose_lines(&text).iter().filter(|line| line.contains(&name)).count() >= 8);
    }
}

#[test]
fn reg_sequence_leaves_no_virtual_split_operand() {
    without_split_operands("reg-sequence");
}

#[test]
fn reg_pinning_leaves_no_virtual_split_operand() {
    without_split_operands("reg-pinning");
}

#[test]
#[ignore = "needs LLVM 22 and qemu-arm"]
fn every_split_opcode_runs_on_tuples() {
    run_split_opcodes("reg-sequence");
}

#[test]
#[ignore = "needs LLVM 22 and qemu-arm"]
fn every_split_opcode_runs_pinned() {
    run_split_opcodes("reg-pinning");
}

#[test]
#[ignore = "needs LLVM 22 and QEMU"]
fn a_lane_that_is_read_between_lane_loads_is_kept() {
    let text = "void peek(uint8_t *dst, const uint8_t *src, int n) {
        const float *in = (const float *)src;
        float32x4x2_t t = {{vld1q_f32(in), vld1q_f32(in + 10)}};
        t = vld2q_lane_f32(in + 20, t, 1);
        float old = vgetq_lane_f32(t.val[0], 0);
        t = vld2q_lane_f32(in + 30, t, 0);
        t = vld2q_lane_f32(in + 40, t, 2);
        t = vld2q_lane_f32(in + 50, t, 3);
        vst2q_f32((float *)dst, t);
        ((float *)dst)[21] = old * 0.5f;
    }";
    for target in [Target::Arm, Target::AArch64] {
        build(target, vec![Kernel { name: "peek".into(), text: text.into() }], |mir| {
            transform("reg-sequence", mir)
        });
    }
}

#[test]
fn a_split_instruction_that_is_partly_pinned_is_an_error() {
    let text = include_str!("../../examples/table.mir").replace("%11, %18, %13", "%11, $d1, %13");
    let outcome = common::ENGINE.run(&[Pass::shipped("reg-sequence").unwrap()], "test.mir", &text);
    assert!(outcome.is_err_and(|error| error.to_string().contains("only some")));
}

#[test]
fn a_chain_of_insertions_is_patched_like_a_sequence() {
    let table = include_str!("../../examples/table.mir");
    let sequence = table.lines().find(|line| line.contains("REG_SEQUENCE")).unwrap();
    let chain = "    %20:qqpr = IMPLICIT_DEF
    %21:qqpr = INSERT_SUBREG %20, %8, %subreg.dsub_0
    %22:qqpr = INSERT_SUBREG %21, %5, %subreg.dsub_1
    %23:qqpr = INSERT_SUBREG %22, %6, %subreg.dsub_2
    %14:qqpr = INSERT_SUBREG %23, %7, %subreg.dsub_3";
    for text in [table.to_owned(), table.replace(sequence, chain)] {
        let after = transform("reg-sequence", &text);
        assert_eq!(after.matches("INSERT_SUBREG").count(), 1, "{after}");
        assert!(
            after.contains(":qqpr = PHI %3, %bb.0") && !after.contains(":dpr = PHI"),
            "{after}"
        );
    }
}

/// Builds `source`, which defines these kernels, with clang 19, whose bitcode both releases read.
fn with_job(target: Target, names: Vec<String>, source: &str, rules: &str, test: impl Fn(Job)) {
    let emulator = Emulator::new(target, names);
    emulator.write("kernels.c", format!("#include <arm_neon.h>\n{source}"));
    emulator.write("multiply-add.dl", include_str!("../../examples/multiply-add.dl"));
    emulator.tool(&format!("clang-19 {} -O2 -c -emit-llvm kernels.c", target.flags()));
    emulator.tool("llc-22 -filetype=obj kernels.bc -o plain.o");
    let link = "ld.lld-22 -static driver.o {object} -o program";
    let script = format!("{link} && {} program <input", target.qemu());
    test(Job {
        folder: emulator.folder(),
        arguments: &format!("{rules} kernels.bc"),
        script: &script,
    });
}

#[test]
#[ignore = "needs LLVM 19 and 22, and QEMU"]
fn compile_and_compare_make_objects_that_run() {
    for target in [Target::Arm, Target::AArch64] {
        let kernels = (0..8).map(|seed| kernels::generate(seed, target));
        let (names, texts): (_, Vec<_>) = kernels.map(|kernel| (kernel.name, kernel.text)).unzip();
        with_job(target, names, &texts.join("\n"), "-p reg-sequence", |job| {
            job.compiles_like("plain.o", &[19, 22]);
            let [none, _, ours] = job.compare("vector_moves_weighted");
            assert!(ours < none, "{target:?}");
        });
    }
}

#[test]
#[ignore = "needs LLVM 19 and 22, and qemu-aarch64"]
fn an_example_pass_compiles_and_compares() {
    let source = "void horner(uint8_t *dst, const uint8_t *src, int n) {
        for (unsigned i = 0, sum = 1; i < n; i++) dst[i] = sum = sum * src[i] + src[i + 1];
    }";
    with_job(Target::AArch64, vec!["horner".into()], source, "--rules multiply-add.dl", |job| {
        job.compiles_like("plain.o", &[19, 22]);
        assert!(job.text("before").contains("$wzr") && job.text("before") != job.text("after"));
        assert!(job.rows().last().is_some_and(|row| row["side"] == "multiply-add.dl"));
    });
}
