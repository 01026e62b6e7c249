//! Seeded vector programs that always end, and that show only a few of their lanes.

use std::ops::Range;

use itertools::Itertools;

const V: &str = "<6 x i32>";
const BITS: &str = "<6 x i1>";
const HALF: &str = "<3 x i32>";
const PAIR: &str = "{ <6 x i32>, <6 x i32> }";
const NEST: &str = "{ i32, [2 x <6 x i32>] }";

const DECLARATIONS: &str = "\
@buffer = global <6 x i32> zeroinitializer
declare void @show(i32)
declare <6 x i32> @llvm.umax.v6i32(<6 x i32>, <6 x i32>)
declare void @llvm.masked.store.v6i32.p0(<6 x i32>, ptr, <6 x i1>)
";

/// A module with `void @f()`. Only the interpreter can run one with `genx` intrinsics.
pub fn generate(seed: u64, genx: bool) -> String {
    let random = fastrand::Rng::with_seed(seed);
    let mut program = Program { random, genx, lines: vec![], block: "entry".into(), pool: vec![] };
    for _ in 0..2 {
        let start = program.constant(6, "i32", 0..1 << 31);
        let start = program.emit(format!("freeze {V} {start}"));
        program.pool.push(start);
    }
    for _ in 0..program.random.u8(1..4) {
        program.steps();
        program.a_loop();
        program.observe();
    }
    let body = program.lines.join("\n");
    format!("{DECLARATIONS}{}define void @f() {{\nentry:\n{body}\n  ret void\n}}\n", intel(genx))
}

fn intel(genx: bool) -> String {
    let region = "i32, i32, i32, i16, i32";
    let write = |suffix, predicate| {
        format!("declare {V} @llvm.genx.wrregioni.{suffix}({V}, {HALF}, {region}, {predicate})\n")
    };
    let declarations = [
        format!("declare {HALF} @llvm.genx.rdregioni.v3i32({V}, {region})\n"),
        format!("declare {PAIR} @llvm.genx.addc.v6i32({V}, {V})\n"),
        write("i1", "i1"),
        write("v3i1", "<3 x i1>"),
    ];
    if genx { declarations.concat() } else { String::new() }
}

struct Program {
    random: fastrand::Rng,
    genx: bool,
    lines: Vec<String>,
    block: String,
    /// The vectors that dominate the next instruction.
    pool: Vec<String>,
}

impl Program {
    fn emit(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("  {name} = {instruction}"));
        name
    }

    fn enter(&mut self, branch: String, block: String) -> String {
        self.lines.extend([format!("  br {branch}"), format!("{block}:")]);
        std::mem::replace(&mut self.block, block)
    }

    fn one_of<const N: usize>(&mut self, options: [&'static str; N]) -> &'static str {
        options[self.random.usize(..N)]
    }

    fn last(&self) -> String {
        self.pool[self.pool.len() - 1].clone()
    }

    fn pick(&mut self) -> String {
        self.pool[self.random.usize(self.pool.len().saturating_sub(4)..self.pool.len())].clone()
    }

    fn constant(&mut self, lanes: usize, element: &str, range: Range<i64>) -> String {
        let is_splat = self.random.u8(..8) == 0;
        let mut lane = || format!("{element} {}", self.random.i64(range.clone()));
        if is_splat {
            format!("splat ({})", lane())
        } else {
            format!("<{}>", (0..lanes).map(|_| lane()).join(", "))
        }
    }

    fn vector(&mut self) -> String {
        if self.random.u8(..3) == 0 { self.constant(6, "i32", -99..999) } else { self.pick() }
    }

    fn lane(&mut self) -> String {
        let (vector, index) = (self.pick(), self.index());
        self.emit(format!("extractelement {V} {vector}, i32 {index}"))
    }

    fn index(&mut self) -> String {
        if self.random.u8(..10) > 0 {
            return self.random.u8(..6).to_string();
        }
        let lane = self.lane();
        self.emit(format!("urem i32 {lane}, 6"))
    }

    fn bit(&mut self) -> String {
        let lane = self.lane();
        self.emit(format!("trunc i32 {lane} to i1"))
    }

    /// With its type.
    fn predicate(&mut self, lanes: usize, vector: &str) -> String {
        match self.random.u8(..8) {
            0 => format!("i1 {}", self.bit()),
            1 => format!("i1 {}", self.one_of(["true", "true", "false"])),
            2 | 3 => {
                let ty = format!("<{lanes} x i1>");
                format!("{ty} {}", self.emit(format!("trunc <{lanes} x i32> {vector} to {ty}")))
            }
            _ => format!("<{lanes} x i1> {}", self.constant(lanes, "i1", 0..2)),
        }
    }

    fn steps(&mut self) {
        for _ in 0..self.random.u8(1..6) {
            let instruction = self.step(&self.last());
            let name = self.emit(instruction);
            self.pool.push(name);
        }
    }

    fn step(&mut self, x: &str) -> String {
        let y = self.vector();
        match self.random.u8(..if self.genx { 22 } else { 17 }) {
            0 | 1 => format!("{} {V} {x}, {y}", self.one_of(["add", "xor", "mul"])),
            2 => format!("and {V} {x}, {}", self.constant(6, "i32", -2..2)),
            3 => format!("and {V} {}, {x}", self.constant(6, "i32", -2..2)),
            4 => {
                let divisor = match self.random.u8(..3) {
                    0 => {
                        let ones = self.constant(6, "i32", -4..0);
                        self.emit(format!("or {V} {y}, {ones}"))
                    }
                    _ => self.constant(6, "i32", -4..0),
                };
                format!("{} {V} {x}, {divisor}", self.one_of(["udiv", "urem", "sdiv", "srem"]))
            }
            5 | 6 => {
                format!("shufflevector {V} {x}, {V} {y}, {V} {}", self.constant(6, "i32", 0..12))
            }
            7 | 8 => {
                let source = self.pick();
                format!("select {}, {V} {x}, {V} {y}", self.predicate(6, &source))
            }
            9 => {
                let shapes = [(3, "i64"), (4, "i48"), (12, "i16"), (8, "i24")];
                let (lanes, element) = self.random.choice(shapes).unwrap();
                let (other, factor) =
                    (format!("<{lanes} x {element}>"), self.constant(lanes, element, 3..99));
                let cast = self.emit(format!("bitcast {V} {x} to {other}"));
                let product = self.emit(format!("mul {other} {cast}, {factor}"));
                format!("bitcast {other} {product} to {V}")
            }
            10 => {
                let [a, b] = [(); 2].map(|()| self.constant(6, "i32", 0..99));
                let [into, from] = [(); 2].map(|()| self.random.u8(..2));
                let base = format!("{{ i32 7, [2 x {V}] [{V} {a}, {V} {b}] }}");
                let nest = self.emit(format!("insertvalue {NEST} {base}, {V} {x}, 1, {into}"));
                let inner = self.emit(format!("extractvalue {NEST} {nest}, 1"));
                format!("extractvalue [2 x {V}] {inner}, {from}")
            }
            11 => {
                let [result, argument] = [(); 2].map(|()| self.one_of(["", "", "", "noundef "]));
                format!("call {result}{V} @llvm.umax.v6i32({V} {x}, {V} {argument}{y})")
            }
            12 => {
                let less = self.emit(format!("icmp ult {V} {x}, {y}"));
                let wide = self.emit(format!("zext {BITS} {less} to {V}"));
                let sum = self.emit(format!("add {V} {wide}, {x}"));
                format!("freeze {V} {sum}")
            }
            13..17 => {
                let (lane, index) = (self.lane(), self.index());
                let scalar = self.emit(format!("mul i32 {lane}, 5"));
                format!("insertelement {V} {x}, i32 {scalar}, i32 {index}")
            }
            17 => {
                let pair =
                    self.emit(format!("call {PAIR} @llvm.genx.addc.v6i32({V} {x}, {V} {y})"));
                format!("extractvalue {PAIR} {pair}, {}", self.random.u8(..2))
            }
            _ => {
                let [from, to] = [(); 2].map(|()| self.region());
                let part =
                    self.emit(format!("call {HALF} @llvm.genx.rdregioni.v3i32({V} {y}, {from})"));
                let predicate = self.predicate(3, &part);
                let suffix = if predicate.starts_with('<') { "v3i1" } else { "i1" };
                let callee = format!("{V} @llvm.genx.wrregioni.{suffix}");
                format!("call {callee}({V} {x}, {HALF} {part}, {to}, {predicate})")
            }
        }
    }

    /// The parameters of three lanes among six.
    fn region(&mut self) -> String {
        let shapes = [(0, 3, 1), (0, 3, 2), (2, 1, 0), (3, 2, 1), (0, 1, 0)];
        let (vstride, width, stride) = self.random.choice(shapes).unwrap();
        let offset = if self.random.u8(..6) == 0 {
            let bit = self.bit();
            self.emit(format!("select i1 {bit}, i16 4, i16 0"))
        } else {
            self.one_of(["0", "4"]).into()
        };
        format!("i32 {vstride}, i32 {width}, i32 {stride}, i16 {offset}, i32 0")
    }

    fn observe(&mut self) {
        let call = if self.random.u8(..3) == 0 {
            let (vector, mask) = (self.last(), self.constant(6, "i1", 0..2));
            format!("@llvm.masked.store.v6i32.p0({V} {vector}, ptr @buffer, {BITS} {mask})")
        } else {
            format!("@show(i32 {})", self.lane())
        };
        self.lines.push(format!("  call void {call}"));
    }

    fn diamond(&mut self) {
        let (bit, tag, depth) = (self.bit(), self.lines.len(), self.pool.len());
        let origin = self
            .enter(format!("i1 {bit}, label %then{tag}, label %join{tag}"), format!("then{tag}"));
        self.steps();
        let taken = self.last();
        self.pool.truncate(depth);
        self.enter(format!("label %join{tag}"), format!("join{tag}"));
        let other = self.vector();
        let phi = self.emit(format!("phi {V} [ {taken}, %then{tag} ], [ {other}, %{origin} ]"));
        self.pool.push(phi);
    }

    fn a_loop(&mut self) {
        let (tag, starts) = (self.lines.len(), [self.vector(), self.last()]);
        let origin = self.enter(format!("label %loop{tag}"), format!("loop{tag}"));
        let phis = self.lines.len();
        let counter = self.emit(format!("phi i32 [ 0, %{origin} ]"));
        for start in starts {
            let phi = self.emit(format!("phi {V} [ {start}, %{origin} ]"));
            self.pool.push(phi);
        }
        self.steps();
        if self.random.bool() {
            self.diamond();
        }
        let next = self.emit(format!("add i32 {counter}, 1"));
        for (line, value) in (phis..).zip([next.clone(), self.pick(), self.last()]) {
            self.lines[line] += &format!(", [ {value}, %{} ]", self.block);
        }
        let again = self.emit(format!("icmp ult i32 {next}, 7"));
        self.enter(format!("i1 {again}, label %loop{tag}, label %done{tag}"), format!("done{tag}"));
    }
}
