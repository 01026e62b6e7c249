//! Random control flow, irreducible too, against an oracle that tries every pair of accesses, and
//! against runs on real addresses.

use fastrand::Rng;
use itertools::Itertools;

use super::{REACH, analyze, marked, marks_in, spelled};
use crate::common::handicap::Handicap;
use crate::common::seeds;

/// The tags !10, !11 and !12.
const CHAR: u8 = 0;

struct Kernel {
    noalias: Vec<bool>,
    blocks: Vec<(Vec<Step>, Vec<usize>)>,
}

enum Step {
    Load(Access),
    Store(Access),
    /// A helper stores there.
    Call(Access),
    Fence,
    /// Stores an argument in local memory.
    Leak(usize),
}

#[derive(Clone, Copy)]
struct Access {
    place: Place,
    bytes: i32,
    tag: Option<u8>,
}

#[derive(Clone, Copy)]
enum Place {
    At(usize, i32),
    Either(usize, usize),
    Opaque,
}

/// A block, and a place in it.
type Position = (usize, usize);

impl Kernel {
    fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let (arguments, blocks) = (random.usize(1..7), random.usize(1..12));
        let noalias = (0..arguments).map(|_| random.bool()).collect();
        let block = |index: usize| {
            let steps = (0..random.usize(..4)).map(|_| step(random, arguments)).collect();
            let low = if random.u8(..4) == 0 { 1 } else { index + 1 };
            let targets = (0..random.usize(1..4)).map(|_| random.usize(low..=blocks));
            (steps, targets.collect())
        };
        let mut blocks = (0..blocks).map(block).collect_vec();
        blocks.push((Vec::new(), Vec::new()));
        Self { noalias, blocks }
    }

    fn text(&self) -> String {
        let arguments = self.noalias.iter().enumerate();
        let arguments =
            arguments.map(|(n, &is)| format!("G {} %a{n}", ["", "noalias"][is as usize]));
        let mut lines = vec![format!(
            "define amdgpu_kernel void @k({}, L %l, i1 %c, i32 %n) {{",
            arguments.format(", ")
        )];
        let mut helpers = Vec::new();
        for (b, (steps, targets)) in self.blocks.iter().enumerate() {
            lines.push(format!("b{b}:"));
            for (index, step) in steps.iter().enumerate() {
                let n = format!("{b}_{index}");
                let operands = |&Access { bytes, tag, .. }: &Access, value: &str| {
                    let tag = tag.map(|tag| format!(", !tbaa !1{tag}")).unwrap_or_default();
                    format!("i{}{value}, G %p{n}{tag}", bytes * 8)
                };
                lines.extend(step.access().map(|access| match access.place {
                    Place::At(a, offset) => {
                        format!("%p{n} = getelementptr i8, G %a{a}, i32 {offset}")
                    }
                    Place::Either(a, b) => format!("%p{n} = select i1 %c, G %a{a}, G %a{b}"),
                    Place::Opaque => format!("%p{n} = load G, L %l"),
                }));
                lines.push(match step {
                    Step::Load(access) => format!("%v{n} = load {}", operands(access, "")),
                    Step::Store(access) => format!("store {}", operands(access, " 0")),
                    Step::Call(access) => {
                        let store = operands(access, " 0");
                        helpers.push(format!(
                            "define void @f{n}(G %p{n}) {{\nstore {store}\nret void\n}}"
                        ));
                        format!("call void @f{n}(G %p{n})")
                    }
                    Step::Fence => "fence acquire".into(),
                    Step::Leak(a) => format!("store G %a{a}, L %l"),
                });
            }
            let cases = targets.iter().enumerate().skip(1);
            let cases = cases.map(|(n, target)| format!("i32 {n}, label %b{target}")).join(" ");
            lines.push(match targets.first() {
                Some(default) => format!("switch i32 %n, label %b{default} [{cases}]"),
                None => "ret void\n}".into(),
            });
        }
        let tags = r#"!0 = !{!"root"}
            !1 = !{!"char", !0, i64 0}
            !2 = !{!"int", !1, i64 0}
            !3 = !{!"float", !1, i64 0}
            !10 = !{!1, !1, i64 0}
            !11 = !{!2, !2, i64 0}
            !12 = !{!3, !3, i64 0}"#;
        spelled(&format!("{}\n{}\n{tags}\n", lines.join("\n"), helpers.join("\n")))
    }

    /// Whether a path of at least one edge leads from one block to the other.
    fn leads(&self, from: usize, to: usize) -> bool {
        let (mut seen, mut work) = (Vec::new(), self.blocks[from].1.clone());
        while let Some(block) = work.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                work.extend(&self.blocks[block].1);
            }
        }
        seen.contains(&to)
    }

    fn precedes(&self, first: Position, second: Position) -> bool {
        first.0 == second.0 && first.1 < second.1 || self.leads(first.0, second.0)
    }

    /// Those that can run.
    fn steps(&self) -> impl Iterator<Item = (Position, &Step)> {
        let live = self.blocks.iter().enumerate().filter(|&(b, _)| b == 0 || self.leads(0, b));
        live.flat_map(|(b, (steps, _))| steps.iter().enumerate().map(move |(n, s)| ((b, n), s)))
    }

    fn writes(&self) -> impl Iterator<Item = (Position, Access)> {
        self.steps().filter_map(|(at, step)| match step {
            Step::Store(access) | Step::Call(access) => Some((at, *access)),
            _ => None,
        })
    }

    fn is_exposed(&self, a: usize) -> bool {
        !self.noalias[a] || self.steps().any(|(_, step)| matches!(step, Step::Leak(b) if a == *b))
    }

    fn may_alias(&self, x: Access, y: Access) -> bool {
        let overlap = match (x.place, y.place) {
            (Place::At(a, i), Place::At(b, j)) if a == b => i < j + y.bytes && j < i + x.bytes,
            (Place::Opaque, Place::Opaque) => true,
            (Place::Opaque, known) | (known, Place::Opaque) => {
                known.bases().into_iter().any(|a| self.is_exposed(a))
            }
            (p, q) => (p.bases().into_iter().cartesian_product(q.bases()))
                .any(|(a, b)| a == b || !self.noalias[a] && !self.noalias[b]),
        };
        overlap && x.may_share_bytes(y)
    }

    fn is_clean(&self, at: Position, load: Access) -> bool {
        let is_written = |a| self.writes().any(|(_, write)| write.place.bases().contains(&a));
        let is_sealed = !matches!(load.place, Place::Opaque)
            && load.place.bases().into_iter().all(|a| !self.is_exposed(a) && !is_written(a));
        let mut earlier = self.steps().filter(|&(other, _)| self.precedes(other, at));
        earlier.all(|(_, step)| match step {
            Step::Store(write) | Step::Call(write) => !self.may_alias(load, *write),
            Step::Fence => is_sealed,
            Step::Load(_) | Step::Leak(_) => true,
        })
    }

    /// Takes one path with one choice of addresses, until the run breaks a promise of its types.
    /// Gives the loads that read a byte which had been written.
    fn run(&self, random: &mut Rng) -> Vec<Position> {
        let base = |(a, &noalias): (usize, &bool)| match noalias {
            true => 1000 * (a as i32 + 1),
            false => random.i32(0..12),
        };
        let bases = self.noalias.iter().enumerate().map(base).collect_vec();
        let (condition, mut local) = (random.bool(), random.i32(0..12));
        let (mut written, mut dirty, mut b) = (Vec::<(i32, Access)>::new(), Vec::new(), 0);
        for _ in 0..30 {
            let (steps, targets) = &self.blocks[b];
            for (index, step) in steps.iter().enumerate() {
                if let Step::Leak(a) = step {
                    local = bases[*a];
                }
                let Some(access) = step.access() else { continue };
                let start = match access.place {
                    Place::At(a, offset) => bases[a] + offset,
                    Place::Either(a, b) => bases[if condition { a } else { b }],
                    Place::Opaque => local,
                };
                let met = written
                    .iter()
                    .filter(|(at, write)| *at < start + access.bytes && start < at + write.bytes);
                if !met.clone().all(|(_, write)| access.may_share_bytes(*write)) {
                    return dirty;
                }
                match step {
                    Step::Load(_) => dirty.extend(met.take(1).map(|_| (b, index))),
                    _ => written.push((start, access)),
                }
            }
            let Some(&next) = random.choice(targets) else { break };
            b = next;
        }
        dirty
    }
}

impl Step {
    fn access(&self) -> Option<Access> {
        match *self {
            Step::Load(access) | Step::Store(access) | Step::Call(access) => Some(access),
            Step::Fence | Step::Leak(_) => None,
        }
    }
}

impl Access {
    fn may_share_bytes(self, other: Self) -> bool {
        self.tag.zip(other.tag).is_none_or(|(s, t)| s == t || s == CHAR || t == CHAR)
    }
}

impl Place {
    fn bases(self) -> Vec<usize> {
        match self {
            Place::At(a, _) => vec![a],
            Place::Either(a, b) => vec![a, b],
            Place::Opaque => Vec::new(),
        }
    }
}

fn step(random: &mut Rng, arguments: usize) -> Step {
    let [a, b] = [(); 2].map(|()| random.usize(..arguments));
    let place = match random.u8(..12) {
        0 => Place::Opaque,
        1 | 2 => Place::Either(a, b),
        _ => Place::At(a, random.i32(-6..10)),
    };
    let tag = random.bool().then(|| random.u8(..3));
    let access = Access { place, bytes: 1 << random.u8(..4), tag };
    match random.u8(..24) {
        0 => Step::Fence,
        1 => Step::Leak(a),
        2..4 => Step::Call(access),
        4..10 => Step::Store(access),
        _ => Step::Load(access),
    }
}

pub fn module(seed: u64) -> String {
    Kernel::new(seed).text()
}

#[test]
fn exactly_the_clean_loads_are_marked() {
    let mut verdicts = [0; 2];
    for seed in seeds(2000) {
        let kernel = Kernel::new(seed);
        let clean = kernel.steps().filter_map(|(at, step)| {
            let &Step::Load(load) = step else { return None };
            let is_clean = kernel.is_clean(at, load);
            verdicts[usize::from(is_clean)] += 1;
            is_clean.then(|| format!("%v{}_{}", at.0, at.1))
        });
        let text = kernel.text();
        assert_eq!(marked(&text), clean.collect_vec(), "seed {seed}\n{text}");
    }
    assert!(verdicts.iter().all(|&count| count > seeds(2000).count() / 2), "{verdicts:?}");
}

#[test]
fn no_marked_load_reads_a_written_byte_under_any_costs_and_budget() {
    let (mut handicap, mut counts) = (Handicap::new("cacheable-loads"), [0; 2]);
    for seed in seeds(300) {
        let (kernel, random) = (Kernel::new(seed), &mut Rng::with_seed(seed));
        let text = kernel.text();
        let marks = marks_in(&handicap.apply(seed, &text), &text);
        let dirty = (0..50).flat_map(|_| kernel.run(random)).unique().collect_vec();
        for (b, index) in &dirty {
            assert!(!marks.contains(&format!("%v{b}_{index}")), "seed {seed}\n{text}");
        }
        counts = [counts[0] + marks.len(), counts[1] + dirty.len()];
    }
    assert!(counts.iter().all(|&count| count > seeds(300).count() / 4), "{counts:?}");
}

#[test]
fn writes_reach_exactly_the_blocks_and_loads_after_them() {
    for seed in seeds(500) {
        let kernel = Kernel::new(seed);
        let report = analyze(&REACH, &kernel.text()).json();
        let first_before = |at| kernel.writes().find(|&(write, _)| kernel.precedes(write, at));
        let own = |list: &str| {
            let entries = report["kernels"][0][list].as_array().unwrap().iter();
            entries.filter(|entry| entry["function"] == "k")
        };
        for block in own("blocks") {
            let b = block["name"].as_str().unwrap()[2..].parse().unwrap();
            assert_eq!(block["top"], first_before((b, 0)).is_some(), "seed {seed}");
            assert_eq!(block["exit"], first_before((b, usize::MAX)).is_some(), "seed {seed}");
        }
        for load in own("loads").filter(|load| load["cacheable"] == false) {
            let numbers = load["value"].as_str().unwrap()[2..].split('_');
            let at = numbers.map(|number| number.parse().unwrap()).collect_tuple().unwrap();
            let expected = first_before(at).map(|((b, _), _)| format!("%b{b}"));
            assert_eq!(load["write"]["block"].as_str(), expected.as_deref(), "seed {seed}");
        }
    }
}
