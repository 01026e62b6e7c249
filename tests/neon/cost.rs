//! Counts the vector moves and spills that each function executes.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count {
    pub moves: usize,
    pub spills: usize,
    pub others: usize,
}

impl Count {
    /// Other added instructions are charged too, so that a disguised move gains nothing.
    pub fn cost(self, baseline: Self) -> usize {
        self.moves + self.spills + self.others.saturating_sub(baseline.others)
    }
}

/// Reads the output of `llvm-objdump -d` and of QEMU's `-d exec`, one instruction to a block.
pub fn count<'a>(listing: &'a str, trace: &str) -> HashMap<&'a str, Count> {
    let hexadecimal = |text: &str| u64::from_str_radix(text.trim(), 16).ok();
    let hits = trace.lines().filter_map(|line| hexadecimal(line.split('/').nth(1)?)).counts();
    let (mut counts, mut function) = (HashMap::<_, Count>::new(), "");
    let mut stack_pointers = HashSet::new();
    for line in listing.lines() {
        if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
            (function, stack_pointers) = (name, HashSet::from(["sp"]));
        } else if let Some((address, text)) = line.split_once(':')
            && let Some(address) = hexadecimal(address)
        {
            let count = counts.entry(function).or_default();
            let counter = if is_move(text) {
                &mut count.moves
            } else if is_spill(text, &stack_pointers) {
                &mut count.spills
            } else {
                follow_stack_pointers(text, &mut stack_pointers);
                &mut count.others
            };
            *counter += hits.get(&address).unwrap_or(&0);
        }
    }
    counts
}

fn words(text: &str) -> Vec<&str> {
    text.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect()
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}

/// Whether this is a whole vector register rather than a lane.
fn is_vector(word: &str) -> bool {
    let word = word.trim_end_matches(".16b").trim_end_matches(".8b");
    word.strip_prefix(['d', 'q', 'v']).is_some_and(|number| number.parse::<u8>().is_ok())
}

fn is_move(text: &str) -> bool {
    match words(text)[..] {
        [name, _, a, b] => name.starts_with("vorr") && a == b,
        [name, to, from] => {
            starts_with_any(name, &["vmov", "vswp", "mov", "fmov"])
                && (!name.contains('.') || name.ends_with(".f64"))
                && is_vector(to)
                && is_vector(from)
        }
        _ => false,
    }
}

fn is_spill(text: &str, stack_pointers: &HashSet<&str>) -> bool {
    let [name, first, ..] = words(text)[..] else { return false };
    let is_on_stack = |base: &str| {
        stack_pointers.contains(base.split(|c: char| !c.is_alphanumeric()).next().unwrap())
    };
    if starts_with_any(name, &["vldm", "vstm"]) {
        return is_on_stack(first);
    }
    let moves_vectors = starts_with_any(name, &["vld", "vst"])
        || starts_with_any(name, &["ld", "st"]) && (first == "{" || is_vector(first));
    starts_with_any(name, &["vpush", "vpop"])
        || moves_vectors && text.rsplit_once(" [").is_some_and(|(_, base)| is_on_stack(base))
}

/// Wide spills go through a register that was set from `sp` a little earlier.
fn follow_stack_pointers<'a>(text: &'a str, stack_pointers: &mut HashSet<&'a str>) {
    if let [name, to, from, ..] = words(text)[..]
        && starts_with_any(name, &["add", "sub", "mov", "ldr"])
        && to != "sp"
    {
        if stack_pointers.contains(from) {
            stack_pointers.insert(to);
        } else {
            stack_pointers.remove(to);
        }
    }
}

#[test]
fn moves_and_spills_are_told_from_other_work() {
    let moves = ["vorr q8, q9, q9", "vmov.f64 d1, d2", "vswp d0, d1", "mov v0.16b, v1.16b"];
    let spills = ["vpush {d8}", "vstmia lr, {d0, d1}", "str q0, [sp, #16]", "ld1 { v0.2d }, [lr]"];
    let others = ["vorr q8, q9, q1", "vmovl.u8 q0, d1", "mov v0.s[1], v1.s[0]", "ldr r0, [sp]"];
    let lines = [&["add lr, sp, #8"][..], &moves, &spills, &others, &["mov lr, r0", spills[1]]];
    let lines = lines.concat();
    let listing = lines.iter().enumerate().map(|(at, text)| format!("{at:x}: {text}")).join("\n");
    let trace = (0..lines.len()).map(|at| format!("Trace 0: 0x1 [0/{at:08x}/0/0] f")).join("\n");
    assert_eq!(
        count(&format!("0 <f>:\n{listing}"), &trace)["f"],
        Count { moves: 4, spills: 4, others: 7 }
    );
}
