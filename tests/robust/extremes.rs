//! Input that is very deep, very large or without end, given to the command under a cap on memory.
//!
//! A case in `extremes/` starts with `=== its name`, and then ` => part of the error` if it is to
//! be refused. In its text, `«x»` is 100,000 times `x` and `«7|x»` is seven times; within those, `§`
//! counts from 0 and `¶` from 1.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use passlog::lab::measure::Ending;

use crate::root;

const LOOP: &str = "define i32 @f(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %x, %entry ], [ %z, %loop ]
  %y = add i32 %i, 1
  %z = add i32 %y, %x
  %again = icmp eq i32 %z, 0
  br i1 %again, label %loop, label %done
done:
  ret i32 %z
}
";

fn expand(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('«') {
        let mut depth = 1;
        let end = after.find(|mark| {
            depth += i32::from(mark == '«') - i32::from(mark == '»');
            depth == 0
        });
        let inside;
        (inside, rest) = (&after[..end.unwrap()], &after[end.unwrap() + '»'.len_utf8()..]);
        let counted = inside.split_once('|').and_then(|(n, part)| Some((n.parse().ok()?, part)));
        let (count, part) = counted.unwrap_or((100_000, inside));
        let part = expand(part);
        text += before;
        if part.contains(['§', '¶']) {
            let copy =
                |n: usize| part.replace('§', &n.to_string()).replace('¶', &(n + 1).to_string());
            text.extend((0..count).map(copy));
        } else {
            text += &part.repeat(count);
        }
    }
    text + rest
}

/// Runs the command in 2 GiB of address space, and says how it differs from what is expected.
fn surprise(folder: &Path, arguments: &str, refusal: Option<&str>) -> Option<String> {
    let script = format!("ulimit -v 2097152; exec \"$PASSLOG\" {arguments} >/dev/null");
    let run = crate::run(folder, &script);
    let message = String::from_utf8_lossy(&run.stderr);
    let has_failed = matches!(run.ending, Ending::Status(status) if status.code() == Some(1));
    let is_right = refusal.map_or(run.succeeded(), |part| has_failed && message.contains(part));
    let is_readable = message.len() < 50_000;
    (!is_right || !is_readable).then(|| format!("`{arguments}`: {}\n{message:.500}", run.ending))
}

/// Each case is written to `file` after the `preamble`. A refusal is asked only of the first command.
fn cases(name: &str, file: &str, preamble: &str, commands: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut surprises) = (folder.path(), Vec::new());
    let reader = ".type L = [h: number, t: L] .type T = N {} | S {t: T}
        .decl case(l: L, t: T, s: symbol) .input case .output case";
    fs::write(folder.join("reader.dl"), reader).unwrap();
    fs::write(folder.join("loop.ll"), LOOP).unwrap();
    let all = fs::read_to_string(root().join(format!("tests/robust/extremes/{name}.txt"))).unwrap();
    for (heading, text) in all.split("=== ").skip(1).map(|case| case.split_once('\n').unwrap()) {
        fs::write(folder.join(file), preamble.to_owned() + &expand(text)).unwrap();
        let refusal = heading.split_once(" => ").map(|(_, part)| part);
        for command in if refusal.is_some() { &commands[..1] } else { commands } {
            surprises
                .extend(surprise(folder, command, refusal).map(|it| format!("{heading}\n{it}")));
        }
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n\n"));
}

#[test]
fn llvm_ir() {
    let commands = [
        "opt case.ll -p hvx-align -p cacheable-loads -p dead-lanes",
        "analyze case.ll -a pointer-class",
        "analyze case.ll -a store-reach",
        "analyze case.ll -a live-elements",
        "facts case.ll -D facts",
    ];
    cases("ir", "case.ll", "", &commands);
}

#[test]
fn mir() {
    let passes = "opt case.mir -p amx-tile-config -p reg-pinning -p reg-sequence";
    cases("mir", "case.mir", "", &[passes, "facts case.mir -D facts"]);
}

#[test]
fn the_language() {
    let preamble = ".decl a(x: number) .output a\n";
    cases("language", "case.dl", preamble, &["run case.dl -D -", "check case.dl"]);
}

#[test]
fn rewrites() {
    let commands = ["opt --rules case.dl loop.ll", "explain --rules case.dl loop.ll"];
    cases("rewrites", "case.dl", ".include \"lib/arithmetic.dl\"\n", &commands);
}

#[test]
fn files_of_facts() {
    cases("facts", "case.facts", "", &["run reader.dl -D -"]);
}

#[test]
fn files_that_are_no_text_or_include_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let mut random = fastrand::Rng::with_seed(0);
    write("noise", &(0..1 << 20).map(|_| random.u8(..)).collect_vec());
    write("ascii", &(0..1 << 20).map(|_| random.u8(..128)).collect_vec());
    write("loop.ll", LOOP.as_bytes());
    write("read.dl", b".decl r(x: number) .input r(filename=\"noise\") .output r");
    write("zeros.dl", b".decl r(x: number) .input r(filename=\"/dev/zero\") .output r");
    write("a.dl", b".include \"b.dl\"");
    write("b.dl", b"#include \"./a.dl\"");
    let cases = [
        ("opt noise", "line 1 of `noise` is not UTF-8"),
        ("opt ascii", "--> ascii:1:"),
        ("opt --rules noise loop.ll", "--> noise:"),
        ("opt --rules /dev/zero loop.ll", "which is the limit"),
        ("opt --rules a.dl loop.ll", "includes itself"),
        ("opt -p reg-sequence /dev/null", "is empty"),
        ("run noise", "--> noise:"),
        ("run read.dl", "noise:1:"),
        ("run zeros.dl", "which is the limit"),
        ("run a.dl", "includes itself"),
        ("check ascii", "--> ascii:"),
    ];
    for (arguments, refusal) in cases {
        assert_eq!(surprise(folder.path(), arguments, Some(refusal)), None);
    }
}

#[test]
fn ordinary_runs_fit_under_the_cap_on_many_threads() {
    let commands = [
        "opt -p hvx-align examples/blur.ll",
        "opt -p amx-tile-config examples/gemm.mir",
        "analyze -a store-reach examples/kernel.ll",
        "run tests/programs/right/aggregates.dl -D -",
    ];
    for (command, threads) in commands.iter().cartesian_product([1, 8, 16]) {
        assert_eq!(surprise(root(), &format!("{command} -j {threads}"), None), None);
    }
}
