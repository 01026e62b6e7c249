//! hvx-align, judged by running its output.

mod cases;
#[path = "../common/commands.rs"]
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod emulator;
mod interpreter;
mod kernels;
mod packets;

use std::collections::BTreeMap;

use commands::Job;
use common::handicap::Handicap;
use common::{ENGINE, apply, seeds, tool};
use fastrand::Rng;
use kernels::{Kernel, MAX_TURNS, generate};
use passlog::Pass;

fn shipped() -> Pass {
    Pass::shipped("hvx-align").unwrap()
}

/// Takes every proposal that it can, however little sense that makes, and prefers streams.
fn reckless() -> Pass {
    let price = |name: &str| match name {
        _ if name.contains("unaligned") || name.contains("copy") => 1000,
        "aligned" | "masked store" => 50,
        _ => 0,
    };
    let names = include_str!("../../rules/hvx-align/prices.dl").split('"').skip(1).step_by(2);
    let prices: String =
        names.map(|name| format!("price(\"{name}\", {}).\n", price(name))).collect();
    Pass::from_text("reckless.dl", &format!(".include \"hvx-align/rewrites.dl\"\n{prices}"))
        .unwrap()
}

/// Interprets both versions at several alignments. The error says how they differ.
fn check(kernel: &Kernel, after: &str, seed: u64) -> Result<(), String> {
    let mut random = Rng::with_seed(seed);
    for trial in 0..10 {
        let overlap = kernel.may_overlap && random.bool();
        let [d, a, b] = [0, 1, 2].map(|index| {
            let place = if overlap { random.i32(0..4) * kernel.vl } else { index as i32 * 0x10000 };
            let any = random.i32(0..kernel.vl);
            let skew = random.choice([0, any, any, kernel.vl - any % 8 - 1]).unwrap();
            0x10000 + place + skew - skew % kernel.buffers[index].align
        });
        let arguments = [d, a, b, trial % (MAX_TURNS + 1)];
        let [old, new] =
            [&kernel.text, after].map(|text| interpreter::run(text, kernel.vl, arguments));
        let faults = [
            (old.written != new.written, "writes other bytes"),
            (old.observed != new.observed, "passes a call or a volatile access"),
            (
                !new.sectors_read.is_subset(&old.sectors_read),
                "reads a sector that the source does not",
            ),
            (
                !new.sectors_stored.is_subset(&old.sectors_stored),
                "stores to a sector that the source does not",
            ),
        ];
        if let Some((_, fault)) = faults.iter().find(|(found, _)| *found) {
            return Err(format!(
                "seed {seed} {fault}, given {arguments:x?}\n{}\n{after}",
                kernel.text
            ));
        }
    }
    Ok(())
}

/// Returns the share of the kernels that the pass changed.
fn check_all(seeds: std::ops::Range<u64>, mut transform: impl FnMut(u64, &str) -> String) -> f64 {
    let changes = |&seed: &u64| {
        let kernel = generate(seed, if seed % 3 == 0 { 64 } else { 128 });
        let after = transform(seed, &kernel.text);
        after != kernel.text
            && check(&kernel, &after, seed).map_err(|fault| panic!("{fault}")).is_ok()
    };
    seeds.clone().filter(changes).count() as f64 / seeds.count() as f64
}

#[test]
fn generated_kernels_keep_their_meaning() {
    let pass = shipped();
    assert!(check_all(seeds(400), |_, text| apply(&pass, text)) > 0.375);
}

#[test]
fn every_rewrite_is_right_under_reckless_prices() {
    let (passes, mut firings) = ([reckless()], BTreeMap::new());
    let mut phis = BTreeMap::from(
        ["%last_sector", "%last_vector", "%held", "%opening_lanes"].map(|name| (name, 0)),
    );
    check_all(seeds(800), |_, text| {
        let outcome = ENGINE
            .run(&passes, "kernel.ll", text)
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        outcome.reports[0]
            .firings
            .iter()
            .for_each(|(name, count)| *firings.entry(name.clone()).or_insert(0) += count);
        phis.iter_mut()
            .for_each(|(name, count)| *count += usize::from(outcome.text.contains(name)));
        outcome.text
    });
    assert!(phis.values().all(|&kernels| kernels >= 20), "too few streams are taken: {phis:?}");
    // The readings of lib/arithmetic.dl are for patterns, and this pass has none.
    let is_reading =
        |name: &str| include_str!("../../rules/lib/arithmetic.dl").contains(&format!(" = {name}("));
    firings.retain(|name, count| *count == 0 && !is_reading(name));
    assert!(firings.is_empty(), "no kernel tries {firings:?}");
}

#[test]
fn random_costs_and_tiny_budgets_are_safe() {
    let mut handicap = Handicap::new("hvx-align");
    assert!(check_all(seeds(400), |seed, text| handicap.apply(seed, text)) > 0.25);
}

#[test]
fn a_second_run_is_safe() {
    let pass = reckless();
    assert!(check_all(seeds(150), |_, text| apply(&pass, &apply(&pass, text))) > 0.33);
}

/// Kernels whose last sector is one too far: right at most alignments, and so easy to miss.
fn overreading() -> Vec<(Kernel, String)> {
    let pass = reckless();
    let spoil = |kernel: Kernel| {
        let after = apply(&pass, &kernel.text);
        let spoiled = after.replace("i32 127\n", "i32 128\n").replace("i32 255\n", "i32 256\n");
        (spoiled != after && !kernel.has_loop).then_some((kernel, spoiled))
    };
    (0..150).map(|seed| generate(seed, 128)).filter_map(spoil).collect()
}

#[test]
fn the_interpreter_catches_a_read_past_the_end() {
    let mut faults =
        overreading().into_iter().filter_map(|(kernel, after)| check(&kernel, &after, 0).err());
    assert!(faults.any(|fault| fault.contains("reads a sector")));
}

#[test]
#[ignore = "needs LLVM 22 and qemu-hexagon"]
fn the_guard_pages_catch_a_read_past_the_end() {
    let faults = overreading()
        .chunks(1)
        .filter_map(|kernel| emulator::compare(kernel).err())
        .collect::<Vec<_>>();
    assert!(faults.iter().any(|(_, cause)| cause.contains("SIGSEGV")), "{faults:?}");
}

fn emulate(first_seed: u64, mut transform: impl FnMut(u64, &str) -> String) {
    let seeds: Vec<_> = seeds(150).map(|seed| first_seed + seed).collect();
    for seeds in seeds.chunks(150) {
        // With or without the pass, a scalar store and a vector store to the same byte can share a
        // packet, and then land in the wrong order. The interpreter covers those kernels.
        let is_plain = |kernel: &Kernel| {
            !kernel.buffers.iter().any(|buffer| buffer.gets_bytes && buffer.gets_vectors)
        };
        let changed = seeds.iter().filter_map(|&seed| {
            let kernel = Some(generate(seed, 128)).filter(is_plain)?;
            let after = transform(seed, &kernel.text);
            (after != kernel.text).then_some((kernel, after))
        });
        let changed: Vec<_> = changed.collect();
        assert!(changed.len() > seeds.len() / 8);
        if let Err((index, cause)) = emulator::compare(&changed) {
            panic!("{cause}\n{}\n{}", changed[index].0.text, changed[index].1);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu-hexagon"]
fn output_runs_between_guard_pages() {
    let pass = shipped();
    emulate(1 << 20, |_, text| apply(&pass, text));
}

#[test]
#[ignore = "needs LLVM 22 and qemu-hexagon"]
fn output_runs_between_guard_pages_under_bad_prices() {
    let (pass, mut handicap) = (reckless(), Handicap::new("hvx-align"));
    emulate(2 << 20, |_, text| apply(&pass, text));
    emulate(3 << 20, |seed, text| handicap.apply(seed, text));
}

#[test]
#[ignore = "needs LLVM 22 and qemu-hexagon"]
fn everyday_kernels_take_fewer_packets() {
    let rows = packets::measure();
    assert!(rows.iter().all(|(_, [none, _, ours])| ours <= none), "{rows:?}");
    assert!(packets::gain(&rows, 0) > 1.25 && packets::gain(&rows, 1) > 1.25);
}

#[test]
#[ignore = "needs LLVM 19 and 22, and qemu-hexagon"]
fn compile_and_compare_make_objects_that_run() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, page) = (folder.path(), emulator::PAGE);
    std::fs::write(folder.join("filters.c"), packets::FILTERS).unwrap();
    tool(folder, "clang-19 --target=hexagon -mv66 -mhvx -O2 -DSIDE=k -c -emit-llvm filters.c");
    tool(folder, "llc-22 -O0 -mcpu=hexagonv66 -filetype=obj filters.bc -o plain.o");
    let names = ["k_smooth".to_owned(), "k_blend".to_owned()];
    let (d, a, b) = (page + 4, 3 * page + 64, 5 * page + 124);
    let trial = format!("{{k_smooth, k_blend, {{{d}, {a}, {b}}}, 2048, 0}}");
    emulator::driver(folder, &names, &[trial], 4096);
    let job = Job {
        folder,
        arguments: "-p hvx-align filters.bc -- -mcpu=hexagonv66",
        script: "ld.lld-22 -static guarded.o {object} -o program && qemu-hexagon program",
    };
    job.compiles_like("plain.o", &[19, 22]);
    let [none, _, ours] = job.compare("unaligned_weighted");
    assert!(ours < none);
}
