//! Random functions in SSA MIR, as they stand before the pass.
//!
//! Each is `void f(char *memory, int m, int m4, int n, int n4)`, with `m4 = 4 * m` and `n4 = 4 * n`.
//! A cursor moves up through random memory. Branches and loads read what lies ahead of it, and each
//! store moves it on, so that no result hides another.

mod control;
mod edges;
mod function;
mod loops;
mod straight;

use std::collections::BTreeSet;

use fastrand::Rng;
use function::{Function, Register};
use itertools::Itertools;

pub struct Program {
    pub seed: u64,
    /// The MIR document of the function `f{seed}`.
    function: String,
    /// How much memory it can reach.
    pub bytes: usize,
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator::new(seed);
    generator.phases();
    if generator.has(Feature::Kills) {
        generator.function.mark_kills();
    }
    let is_shuffled = generator.has(Feature::ShuffledBlocks);
    let body = generator.function.body(&ARGUMENTS.join(", "), is_shuffled, &mut generator.random);
    let liveins = ARGUMENTS
        .iter()
        .enumerate()
        .map(|(index, argument)| format!("  - {{ reg: '{argument}', virtual-reg: '%{index}' }}\n"));
    let (liveins, calls) = (liveins.collect::<String>(), body.contains("CALL64"));
    let function = format!(
        "---
name: f{seed}
tracksRegLiveness: true
liveins:
{liveins}frameInfo:
  adjustsStack: {calls}
  hasCalls: {calls}
stack: []
machineFunctionInfo:
  amxProgModel: ManagedRA
body: |
{body}...
"
    );
    Program { seed, function, bytes: generator.travel + LOOKAHEAD }
}

pub fn module(programs: &[Program]) -> String {
    let stubs = programs.iter().map(|Program { seed, .. }| {
        format!("  define void @f{seed}(ptr %memory, i32 %m, i32 %m4, i32 %n, i32 %n4) #0 {{\n    ret void\n  }}")
    });
    format!(
        r#"--- |
  target triple = "x86_64-unknown-linux-gnu"
  declare i32 @clobber(i32)
{}
  attributes #0 = {{ noinline nounwind optnone "target-features"="+amx-tile,+amx-int8" }}
...
{}"#,
        stubs.format("\n"),
        programs.iter().map(|program| &program.function).format("")
    )
}

pub const ARGUMENTS: [&str; 5] = ["$rdi", "$esi", "$edx", "$ecx", "$r8d"];
const LOOKAHEAD: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Branches,
    Loops,
    EarlyExits,
    IrreducibleCycles,
    ShuffledBlocks,
    Calls,
    Kills,
    /// Tiles trade places, which makes PHIs swap and rotate.
    Permutations,
    /// A tile has several names, or is several operands, or outlives its update.
    Sharing,
    Copies,
    DeadTiles,
    UndefinedInputs,
    /// Tile instructions stand between a compare and its branch.
    LiveFlags,
    ManyTiles,
    ManyShapes,
    ArgumentShapes,
    LateShapes,
    GuardedShapes,
    /// The inputs of a PHI differ in shape.
    MixedShapes,
}

/// Each feature, and its chance in percent of being in the hardest kind of program.
const CHANCES: [(Feature, u32); 19] = [
    (Feature::Branches, 200),
    (Feature::Loops, 300),
    (Feature::EarlyExits, 60),
    (Feature::IrreducibleCycles, 40),
    (Feature::ShuffledBlocks, 50),
    (Feature::Calls, 80),
    (Feature::Kills, 100),
    (Feature::Permutations, 100),
    (Feature::Sharing, 100),
    (Feature::Copies, 70),
    (Feature::DeadTiles, 60),
    (Feature::UndefinedInputs, 50),
    (Feature::LiveFlags, 80),
    (Feature::ManyTiles, 40),
    (Feature::ManyShapes, 40),
    (Feature::ArgumentShapes, 100),
    (Feature::LateShapes, 60),
    (Feature::GuardedShapes, 60),
    (Feature::MixedShapes, 60),
];

/// A number from 1 to 16: so many rows, or four times as many bytes in a row. Registers hold both
/// forms, so that any size can be the depth of a dot product.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    Constant(u8),
    Narrow([Register; 2]),
    /// In 32 bits, from which each use takes its own copy.
    Wide([Register; 2]),
}

type Shape = [Size; 2];

#[derive(Clone, Copy, PartialEq)]
struct Tile {
    register: Register,
    shape: Shape,
}

/// The values at hand at some point. All their definitions dominate it.
#[derive(Clone)]
struct State {
    cursor: Register,
    /// Like a source program's variables: PHIs merge the tiles of one index.
    tiles: Vec<Tile>,
    /// Those known to be legal here.
    sizes: Vec<Size>,
}

struct Generator {
    random: Rng,
    features: Vec<Feature>,
    function: Function,
    memory: Register,
    state: State,
    /// Tiles that a store or a dot product has read.
    observed: BTreeSet<Register>,
    /// How many more statements may hold others.
    fuel: u32,
    loop_depth: u32,
    /// A bound on how far the cursor moves.
    travel: usize,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (difficulty, fuel) = random.choice([(20, 2), (35, 3), (60, 6), (100, 10)]).unwrap();
        let features =
            CHANCES.iter().filter(|(_, chance)| random.u32(..10_000) < chance * difficulty);
        let features = features.map(|&(feature, _)| feature).collect_vec();

        let mut function = Function::default();
        function.open();
        let [memory, m, m4, n, n4] = ARGUMENTS.map(|argument| {
            let class = if argument == ARGUMENTS[0] { "gr64" } else { "gr32" };
            function.define(class, format!("COPY {argument}"))
        });
        let constants = if features.contains(&Feature::ManyShapes) { 7 } else { random.u8(1..=2) };
        let constant = |_| Size::Constant(if random.u8(..6) == 0 { 16 } else { random.u8(1..=9) });
        let mut sizes = (0..constants).map(constant).collect_vec();
        if features.contains(&Feature::ArgumentShapes) {
            let narrow =
                [m, m4].map(|wide| function.define("gr16", format!("COPY {wide}.sub_16bit")));
            sizes.pop();
            sizes.push(Size::Narrow(narrow));
            sizes.extend(random.bool().then_some(Size::Wide([n, n4])));
        }
        let state = State { cursor: memory, tiles: Vec::new(), sizes };
        let observed = BTreeSet::new();
        Self { random, features, function, memory, state, observed, fuel, loop_depth: 0, travel: 0 }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn tries(&mut self, feature: Feature, one_in: u32) -> bool {
        self.has(feature) && self.one_in(one_in)
    }
}
