//! Whole processes on inputs that no pass was written for: real programs, small files, extreme
//! functions and a very large module.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use itertools::Itertools;
use passlog::lab::measure::{self, Run};
use passlog::lab::table::{Cell, Table, grouped};
use passlog::{Engine, Pass};

use crate::common::tool;
use crate::corpus::{self, Level, Module, Program, Target};
use crate::in_repository;
use crate::pages::Pages;
use crate::shapes::{self, Dialect, Graph};

const PAGE: &str = "../docs/speed";

/// Each pass, and a small file that it changes.
const PASSES: [(&str, &str); 5] = [
    ("hvx-align", "examples/blur.ll"),
    ("amx-tile-config", "examples/gemm.mir"),
    ("reg-sequence", "examples/table.mir"),
    ("cacheable-loads", "examples/kernel.ll"),
    ("dead-lanes", "rules/tests/dead-lanes/lanes.ll"),
];

/// The fastest run of each command, by turns. They are given the input, and `out` is theirs to write.
fn fastest<const N: usize>(commands: [&str; N], input: &Path, rounds: usize) -> [Run; N] {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| {
        let (program, words) = line.split_once(' ').unwrap();
        let program = if program == "passlog" { env!("CARGO_BIN_EXE_passlog") } else { program };
        let mut command = Command::new(program);
        command.args(words.split(' ')).arg(input).current_dir(&folder);
        let run = measure::run(&mut command, Duration::from_secs(600)).unwrap();
        assert!(run.succeeded(), "{command:?}: {}", String::from_utf8_lossy(&run.stderr));
        // Replacing a file waits for the disk, which is no part of either tool.
        let _ = fs::remove_file(folder.path().join("out"));
        run
    };
    let better = |a: Run, b: Run| if a.wall <= b.wall { a } else { b };
    let merge =
        |a: [Run; N], b| a.into_iter().zip(b).map(|(a, b)| better(a, b)).collect_array().unwrap();
    (0..rounds).map(|_| commands.map(run)).reduce(merge).unwrap()
}

fn milliseconds(run: &Run) -> Cell {
    (run.wall * 1e3).into()
}

fn megabytes(file: &Path) -> f64 {
    fs::metadata(file).unwrap().len() as f64 / 1e6
}

pub fn real_code(pages: &mut Pages) {
    let headings = ["Module", "MB", "opt ms", "No pass", "instcombine,adce ms", "dead-lanes"];
    let (mut table, mut least) = (Table::new(headings), [f64::MAX; 2]);
    for module in corpus::full().iter().filter(|it| !matches!(it.program, Program::Stress(_))) {
        let (file, opt) = (module.ir(), format!("opt-{} -S -o out", module.release));
        let options = if module.release < 18 { "" } else { "<no-verify-fixpoint>" };
        let peer = format!("{opt} -passes=instcombine{options},adce");
        let [plain, copy, lanes] =
            fastest([&opt, "passlog opt -o out", "passlog opt -p dead-lanes -o out"], &file, 3);
        let [peer] = fastest([&peer], &file, 1);
        let ratios = [plain.wall / copy.wall, peer.wall / lanes.wall];
        least = [0, 1].map(|side| least[side].min(ratios[side]));
        let [size, copy, lanes] = [megabytes(&file), ratios[0], ratios[1]].map(Cell::from);
        table.push([
            module.name().into(),
            size,
            milliseconds(&plain),
            copy,
            milliseconds(&peer),
            lanes,
        ]);
    }
    pages.table(PAGE, "real-code", &table);
    pages.headline("real-copy", &format!("{:.1}", least[0]));
    pages.headline("real-lanes", &format!("{:.1}", least[1]));
}

pub fn small_files(pages: &mut Pages) {
    let mut table = Table::new(["Pass", "LLVM ms", "Our ms", "Ours over LLVM's"]);
    for (pass, file) in PASSES {
        let peer = if file.ends_with(".mir") {
            "llc-22 -run-pass=none -o out"
        } else {
            "opt-22 -S -o out"
        };
        let ours = format!("passlog opt -p {pass} -o out");
        let [peer, ours] = fastest([peer, &ours], &in_repository(file), 50);
        table.push([
            pass.into(),
            milliseconds(&peer),
            milliseconds(&ours),
            (ours.wall / peer.wall).into(),
        ]);
    }
    pages.table(PAGE, "small-files", &table);
}

pub fn extreme_functions(pages: &mut Pages) {
    let shapes = [
        ("blocks", 100_000, shapes::branches as fn(usize) -> Graph),
        ("nested loops", 10_000, shapes::nest),
        ("inputs of a PHI", 10_000, shapes::exits),
    ];
    let mut table = Table::new(["Pass", "Function", "MB", "ms", "MiB", "Growth"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    for ((pass, _), (unit, size, graph)) in PASSES.into_iter().cartesian_product(shapes) {
        let [tenth, full] = [size / 10, size].map(|size| {
            fs::write(&file, Dialect::of(pass).module(&graph(size))).unwrap();
            let [run] = fastest([&format!("passlog opt -p {pass} -o out")], file.path(), 2);
            run
        });
        let names = [pass.into(), format!("{} {unit}", grouped(size as u64)).into()];
        let figures = [megabytes(file.path()), full.wall * 1e3, full.peak, full.wall / tenth.wall];
        table.push(names.into_iter().chain(figures.map(Cell::from)));
    }
    pages.table(PAGE, "extreme-functions", &table);
}

pub fn commands(pages: &mut Pages) {
    let is_debug = |it: &Module| (it.target, it.release, it.level) == (Target::X86, 22, Level::O3g);
    let of = |program| {
        corpus::full().iter().find(|it| it.program == program && is_debug(it)).unwrap().ir()
    };
    let folder = tempfile::tempdir().unwrap();
    let parts = [Program::Sqlite, Program::Zstd, Program::Ada].map(of);
    tool(
        folder.path(),
        &format!("llvm-link-22 -S -o all.ll {}", parts.iter().map(|it| it.display()).join(" ")),
    );
    let files = [of(Program::RegexLite), folder.path().join("all.ll")];

    let headings = files.iter().map(|file| format!("{:.0} MB, ms", megabytes(file)));
    let headings =
        ["Command".into()].into_iter().chain(headings).chain(["MiB".into()]).collect_vec();
    let mut table = Table::new(headings.iter().map(String::as_str));
    for command in [
        "opt-22 -S -o out",
        "passlog opt -o out",
        "passlog opt -p dead-lanes -o out",
        "passlog opt -p cacheable-loads -o out",
        "passlog opt -p hvx-align -o out",
        "passlog analyze -a pointer-class -o out",
        "passlog analyze -a store-reach -o out",
        "passlog analyze -a live-elements -o out",
        "passlog analyze -a live-elements --format json -o out",
        "passlog analyze -p dead-lanes --show live -o out",
        "passlog explain -p dead-lanes -o out",
        "passlog facts -D facts",
    ] {
        let [[small], [large]] = files.each_ref().map(|file| fastest([command], file, 2));
        let name = command.replace(" -o out", "").replace(" -D facts", "");
        table.push([name.into(), milliseconds(&small), milliseconds(&large), large.peak.into()]);
    }
    let (engine, passes) = (Engine::new(None).unwrap(), [Pass::shipped("dead-lanes").unwrap()]);
    let [small, large] = files.map(|file| {
        let text = fs::read_to_string(file).unwrap();
        let time = |_| {
            let start = Instant::now();
            engine.run(&passes, "module", &text).unwrap();
            start.elapsed().as_secs_f64() * 1e3
        };
        Cell::from((0..2).map(time).reduce(f64::min))
    });
    table.push(["Engine::run with dead-lanes".into(), small, large, Cell::Empty]);
    pages.table(PAGE, "commands", &table);
}
