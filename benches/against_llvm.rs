//! Whole processes: `passlog opt` beside LLVM's tool for the same job on the same files, by turns.

mod inputs;
#[path = "worklists/lanes.rs"]
#[allow(dead_code, reason = "only its generator is used")]
mod lanes;
#[path = "worklists/pointers.rs"]
#[allow(dead_code, reason = "only its generator is used")]
mod pointers;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use inputs::{many_loops, many_machine_functions, one_block};

const ROUNDS: usize = 5;
const HVX: &str = "opt-22 -S -mtriple=hexagon -tbaa -scoped-noalias-aa -hexagon-vc -hvc-vi=0";
const AMX: &str = "llc-22 -O0 -run-pass=x86-fast-pre-tile-config";
const NEON: &str = "llc-22 -run-pass=peephole-opt";
const UNIFORM: &str = "opt-22 -S -passes=amdgpu-annotate-uniform";
const COMBINE: &str = "opt-22 -S -passes=instcombine<no-verify-fixpoint>,adce";

fn time(command: &mut Command) -> Option<Duration> {
    let start = Instant::now();
    let status = command.stdin(Stdio::null()).status().ok()?;
    assert!(status.success(), "{command:?} failed");
    Some(start.elapsed())
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let gemms = |count| many_machine_functions(include_str!("../examples/gemm.mir"), "gemm", count);
    let tables =
        |count| many_machine_functions(include_str!("../examples/table.mir"), "look_up", count);
    let cases = [
        ("hvx-align", HVX, "One small loop", many_loops(1)),
        ("hvx-align", HVX, "10,000 functions", many_loops(10_000)),
        ("hvx-align", HVX, "One block of 2,400 loads", one_block(400)),
        ("amx-tile-config", AMX, "One small loop", gemms(1)),
        ("amx-tile-config", AMX, "5,000 functions", gemms(5000)),
        ("reg-sequence", NEON, "One small loop", tables(1)),
        ("reg-sequence", NEON, "5,000 functions", tables(5000)),
        ("cacheable-loads", UNIFORM, "One kernel", pointers::module(1)),
        ("cacheable-loads", UNIFORM, "2,000 kernels", pointers::module(2000)),
        ("dead-lanes", COMBINE, "One function", lanes::module(1)),
        ("dead-lanes", COMBINE, "2,000 functions", lanes::module(2000)),
        ("none", "opt-22 -S", "10,000 functions", many_loops(10_000)),
    ];
    println!("| Pass | Input | One thread | All threads |\n|---|---|--:|--:|");
    for (pass, peer, name, module) in cases {
        // `llc` knows MIR by its suffix.
        let input = folder.path().join(if peer.starts_with("llc") { "in.mir" } else { "in.ll" });
        std::fs::write(&input, module).unwrap();
        let command = |program: &str, flags: &str| {
            let mut command = Command::new(program);
            command.args(flags.split(' ')).arg(&input).arg("-o").arg(folder.path().join("out"));
            command
        };
        let ours = if pass == "none" { "opt".into() } else { format!("opt -p {pass}") };
        let (passlog, (tool, flags)) =
            (env!("CARGO_BIN_EXE_passlog"), peer.split_once(' ').unwrap());
        let mut commands = [
            command(tool, flags),
            command(passlog, &format!("{ours} -j 1")),
            command(passlog, &ours),
        ];
        let mut best = [Duration::MAX; 3];
        for _ in 0..ROUNDS {
            for (best, command) in best.iter_mut().zip(&mut commands) {
                let Some(time) = time(command) else {
                    return println!("skipped: {tool} is not on PATH");
                };
                *best = time.min(*best);
            }
        }
        println!(
            "| {pass} | {name} | {:.1} | {:.1} |",
            best[0].div_duration_f64(best[1]),
            best[0].div_duration_f64(best[2])
        );
    }
}
