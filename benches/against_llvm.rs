//! Whole processes: `passlog opt` beside `opt-22` on the same files, taking turns.

mod inputs;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const ROUNDS: usize = 5;
const LLVM_PASS: &str = "-mtriple=hexagon -tbaa -scoped-noalias-aa -hexagon-vc -hvc-vi=0 -S";

fn time(command: &mut Command) -> Option<Duration> {
    let start = Instant::now();
    let status = command.stdin(Stdio::null()).status().ok()?;
    assert!(status.success(), "{command:?} failed");
    Some(start.elapsed())
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.ll"), folder.path().join("out.ll"));
    let cases = [
        ("One small loop", inputs::many_loops(1), true),
        ("10,000 functions, each a loop", inputs::many_loops(10_000), true),
        ("One block of 2,400 loads", inputs::one_block(400), true),
        ("10,000 functions, no pass", inputs::many_loops(10_000), false),
    ];
    println!("| Input | LLVM's time over passlog's, one thread | All threads |\n|---|--:|--:|");
    for (name, module, has_pass) in cases {
        std::fs::write(&input, module).unwrap();
        let command = |program: &str, flags: &str| {
            let mut command = Command::new(program);
            command.args(flags.split_whitespace()).arg(&input).arg("-o").arg(&output);
            command
        };
        let (theirs, ours) = if has_pass { (LLVM_PASS, "opt -p hvx-align") } else { ("-S", "opt") };
        let passlog = env!("CARGO_BIN_EXE_passlog");
        let mut commands = [
            command("opt-22", theirs),
            command(passlog, &format!("{ours} -j 1")),
            command(passlog, ours),
        ];
        let mut best = [Duration::MAX; 3];
        for _ in 0..ROUNDS {
            for (best, command) in best.iter_mut().zip(&mut commands) {
                let Some(time) = time(command) else {
                    return println!("skipped: opt-22 is not on PATH");
                };
                *best = time.min(*best);
            }
        }
        println!(
            "| {name} | {:.1} | {:.1} |",
            best[0].div_duration_f64(best[1]),
            best[0].div_duration_f64(best[2])
        );
    }
}
