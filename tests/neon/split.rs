//! Generates ARM MIR whose loads and stores name each D register, and works out what it must write.

use std::fmt::{self, Display};

use fastrand::Rng;
use itertools::{Itertools, iproduct};

use crate::emulator::{SIZE, TURNS};

/// An instruction that LLVM spells with one operand for each D register.
#[derive(Clone, Copy)]
pub struct Opcode {
    is_load: bool,
    has_lane: bool,
    parts: usize,
    /// Whether its registers are at stride 2.
    is_spaced: bool,
    bytes: usize,
    updates: bool,
}

impl Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let access = if self.is_load { "VLD" } else { "VST" };
        let lane = if self.has_lane { "LN" } else { "" };
        let stride = if self.is_spaced { "q" } else { "d" };
        let update = if self.updates { "_UPD" } else { "" };
        write!(f, "{access}{}{lane}{stride}{}{update}", self.parts, 8 * self.bytes)
    }
}

pub fn opcodes() -> Vec<Opcode> {
    let both = [false, true];
    iproduct!(both, both, 2..=4, both, [1, 2, 4], both)
        .map(|(is_load, has_lane, parts, is_spaced, bytes, updates)| Opcode {
            is_load,
            has_lane,
            parts,
            is_spaced,
            bytes,
            updates,
        })
        .filter(|op| if op.has_lane { !op.is_spaced || op.bytes > 1 } else { op.parts > 2 })
        .collect()
}

/// The split instructions that name a virtual D register.
pub fn loose_lines(mir: &str) -> Vec<&str> {
    let opcodes = opcodes();
    let names = opcodes.iter().map(Opcode::to_string).collect_vec();
    let is_loose = |line: &&str| {
        let mut words = line.split(' ').filter(|word| word.starts_with('V'));
        let Some(index) = words.find_map(|word| names.iter().position(|name| name == word)) else {
            return false;
        };
        let op = opcodes[index];
        line.matches("$d").count() < op.parts * if op.is_load && op.has_lane { 2 } else { 1 }
    };
    mir.lines().filter(is_loose).collect()
}

pub struct Function {
    pub name: String,
    pub text: String,
    /// What it leaves at `dst` for each of `TURNS`. It ignores their number.
    pub written: Vec<u8>,
}

pub fn module(functions: &[Function]) -> String {
    let stub = "() nounwind \"target-features\"=\"+neon\" { unreachable }";
    format!(
        "--- |\n  target triple = \"armv7a-none-linux-gnueabihf\"\n{}...\n{}",
        functions.iter().map(|f| format!("  define void @{}{stub}\n", f.name)).join(""),
        functions.iter().map(|f| &f.text).join("")
    )
}

/// A function that tries one opcode in every lane, among others. Consecutive seeds cover them all.
pub fn generate(seed: u64, source: &[u8]) -> Function {
    let opcodes = opcodes();
    let subject = opcodes[seed as usize % opcodes.len()];
    let mut builder = Builder {
        random: Rng::with_seed(seed).fork(),
        source,
        written: vec![0; SIZE],
        lines: vec!["%0:gpr = COPY $r0".into(), "%1:gpr = COPY $r1".into()],
        registers: 2,
        pointers: [Pointer { register: 0, offset: 0 }, Pointer { register: 1, offset: 0 }],
        vectors: Vec::new(),
        results: Vec::new(),
    };
    builder.load_tuple(4, false);
    for lane in 0..8 {
        builder.try_opcode(subject, lane);
        if builder.random.bool() {
            let other = *builder.random.choice(&opcodes).unwrap();
            builder.try_opcode(other, 7 - lane);
        }
    }
    let name = format!("{subject}_{seed}");
    let text = format!(
        "---\nname: {name}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $r0, $r1\n    \
         {}\n    BX_RET {ALWAYS}\n...\n",
        builder.lines.join("\n    ")
    );
    Function { name, text, written: builder.written.repeat(TURNS.len()) }
}

const ALWAYS: &str = "14, $noreg";

#[derive(Clone, Copy)]
struct Vector {
    register: usize,
    bytes: [u8; 8],
}

#[derive(Clone, Copy)]
struct Pointer {
    register: usize,
    offset: usize,
}

/// Executes each instruction as it writes it.
struct Builder<'a> {
    random: Rng,
    source: &'a [u8],
    written: Vec<u8>,
    lines: Vec<String>,
    registers: usize,
    /// Into `dst` and into `src`.
    pointers: [Pointer; 2],
    vectors: Vec<Vector>,
    /// What the last split load gave.
    results: Vec<Vector>,
}

impl Builder<'_> {
    fn fresh(&mut self) -> usize {
        self.registers += 1;
        self.registers - 1
    }

    fn define(&mut self, class: &str, instruction: &str) -> usize {
        let register = self.fresh();
        self.lines.push(format!("%{register}:{class} = {instruction}"));
        register
    }

    fn vector(&mut self, instruction: &str, bytes: [u8; 8]) -> Vector {
        let vector = Vector { register: self.define("dpr", instruction), bytes };
        self.vectors.push(vector);
        vector
    }

    fn recent(&mut self) -> Vector {
        *self.random.choice(&self.vectors[self.vectors.len().saturating_sub(10)..]).unwrap()
    }

    fn advance(&mut self, is_load: bool, by: usize) {
        let Pointer { register, offset } = self.pointers[usize::from(is_load)];
        let register = self.define("gpr", &format!("ADDri %{register}, {by}, {ALWAYS}, $noreg"));
        self.pointers[usize::from(is_load)] = Pointer { register, offset: offset + by };
    }

    /// The parts of a tuple that was loaded whole, from its first or a later register.
    fn load_tuple(&mut self, parts: usize, is_spaced: bool) -> Vec<Vector> {
        let Pointer { register, offset } = self.pointers[1];
        let load = |at| format!("VLD1d64QPseudo %{at}, 0, {ALWAYS}");
        let mut tuple = self.define("qqpr", &load(register));
        self.advance(true, 32);
        if is_spaced {
            let high = self.define("qqpr", &load(self.pointers[1].register));
            let halves =
                format!("REG_SEQUENCE %{tuple}, %subreg.qqsub_0, %{high}, %subreg.qqsub_1");
            tuple = self.define("qqqqpr", &halves);
        }
        let (stride, size) = if is_spaced { (2, 8) } else { (1, 4) };
        let first = self.random.usize(..size - stride * (parts - 1));
        let part = |index| {
            let bytes = self.source[offset + 8 * index..][..8].try_into().unwrap();
            self.vector(&format!("COPY %{tuple}.dsub_{index}"), bytes)
        };
        (first..).step_by(stride).take(parts).map(part).collect()
    }

    /// Joins two vectors in a Q register, perhaps doubles it, and takes it apart again.
    fn through_q(&mut self, [low, high]: [Vector; 2]) -> [Vector; 2] {
        let (a, b, factor) = (low.register, high.register, self.random.u8(1..=2));
        let mut q =
            self.define("qpr", &format!("REG_SEQUENCE %{a}, %subreg.dsub_0, %{b}, %subreg.dsub_1"));
        if factor == 2 {
            q = self.define("qpr", &format!("VADDv16i8 %{q}, %{q}, {ALWAYS}"));
        }
        [(0, low), (1, high)].map(|(half, old)| {
            let bytes = old.bytes.map(|byte| byte.wrapping_mul(factor));
            self.vector(&format!("COPY %{q}.dsub_{half}"), bytes)
        })
    }

    /// The low halves of some Q registers, and their high halves.
    fn halves(&mut self, parts: usize) -> [Vec<Vector>; 2] {
        let register = |_| {
            let pair = [self.recent(), self.recent()];
            self.through_q(pair)
        };
        let registers = (0..parts).map(register).collect_vec();
        [0, 1].map(|half| registers.iter().map(|halves| halves[half]).collect())
    }

    fn operands(&mut self, op: Opcode) -> Vec<Vector> {
        let mut operands = match self.random.u8(..6) {
            0 | 1 if self.results.len() >= op.parts => self.results[..op.parts].to_vec(),
            0..3 => {
                let is_spaced = op.is_spaced != (self.random.u8(..4) == 0);
                self.load_tuple(op.parts, is_spaced)
            }
            3 => self.halves(op.parts)[self.random.usize(..2)].clone(),
            _ => (0..op.parts).map(|_| self.recent()).collect(),
        };
        let (here, there) = (self.random.usize(..op.parts), self.random.usize(..op.parts));
        match self.random.u8(..6) {
            0 => self.random.shuffle(&mut operands),
            1 => operands[here] = operands[there],
            2 => {
                let (a, b) = (operands[here], self.recent());
                let sum = std::array::from_fn(|i| a.bytes[i].wrapping_add(b.bytes[i]));
                let add = format!("VADDv8i8 %{}, %{}, {ALWAYS}", a.register, b.register);
                operands[here] = self.vector(&add, sum);
            }
            _ => {}
        }
        operands
    }

    /// Uses the opcode once, or once for each half of some Q registers, and stores what it loads.
    fn try_opcode(&mut self, op: Opcode, lane: usize) {
        let (lane, reads) = (lane % (8 / op.bytes), op.has_lane || !op.is_load);
        let mut shown = Vec::new();
        if op.is_spaced && self.random.bool() {
            let halves = if reads { self.halves(op.parts) } else { Default::default() };
            let skipped = if op.has_lane { self.random.usize(..3) } else { 2 };
            let [low, high] = [0, 1].map(|half| match half == skipped {
                true => halves[half].clone(),
                false => self.access(op, &halves[half], lane, None),
            });
            shown.extend(low.into_iter().zip(high).flat_map(|pair| self.through_q(pair.into())));
        } else {
            let operands = if reads { self.operands(op) } else { Vec::new() };
            let dead = self.random.usize(..3 * op.parts);
            shown = self.access(op, &operands, lane, Some(dead));
            // An operand that is read later must survive a lane load.
            shown.extend(self.random.choice(operands).filter(|_| self.random.bool()));
        }
        for vector in shown {
            let Pointer { register, offset } = self.pointers[0];
            self.lines.push(format!("VST1d8 %{register}, 0, %{}, {ALWAYS}", vector.register));
            self.written[offset..][..8].copy_from_slice(&vector.bytes);
            self.advance(false, 8);
        }
    }

    /// Writes the split instruction itself. Returns the results other than the `dead` one.
    fn access(
        &mut self,
        op: Opcode,
        operands: &[Vector],
        lane: usize,
        dead: Option<usize>,
    ) -> Vec<Vector> {
        let Pointer { register: address, offset } = self.pointers[usize::from(op.is_load)];
        let lanes = if op.has_lane { lane..lane + 1 } else { 0..8 / op.bytes };
        let size = lanes.len() * op.parts * op.bytes;
        let mut values = operands.iter().map(|vector| vector.bytes).collect_vec();
        values.resize(op.parts, [0; 8]);
        for (at, (lane, part, byte)) in (offset..).zip(iproduct!(lanes, 0..op.parts, 0..op.bytes)) {
            let held = &mut values[part][lane * op.bytes + byte];
            if op.is_load { *held = self.source[at] } else { self.written[at] = *held }
        }

        let (mut defs, mut uses) = (Vec::new(), vec![format!("%{address}, 0")]);
        let mut results = Vec::new();
        for (part, bytes) in values.into_iter().enumerate().filter(|_| op.is_load) {
            let (register, is_dead) = (self.fresh(), dead == Some(part));
            let flag = if is_dead && self.random.bool() { "dead " } else { "" };
            defs.push(format!("{flag}%{register}:dpr"));
            results.extend((!is_dead).then_some(Vector { register, bytes }));
        }
        if op.updates {
            let step = if self.random.bool() { size } else { size + self.random.usize(1..20) };
            uses.push(match step == size {
                true => "$noreg".into(),
                false => {
                    format!("%{}", self.define("rgpr", &format!("MOVi {step}, {ALWAYS}, $noreg")))
                }
            });
            let register = self.fresh();
            defs.push(format!("%{register}:gpr"));
            self.pointers[usize::from(op.is_load)] = Pointer { register, offset: offset + step };
        }
        uses.extend(operands.iter().map(|vector| format!("%{}", vector.register)));
        uses.extend(op.has_lane.then(|| lane.to_string()));
        let equals = if defs.is_empty() { "" } else { " = " };
        self.lines.push(format!("{}{equals}{op} {}, {ALWAYS}", defs.join(", "), uses.join(", ")));
        if !op.updates {
            self.advance(op.is_load, size);
        }
        if op.is_load {
            self.vectors.extend(&results);
            self.results.clone_from(&results);
        }
        results
    }
}
