//! Live elements by a plain worklist over bit masks, and modules to time it on.
//!
//! It reads only the IR that [`module`] writes.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json, json};

const VECTOR: &str = "<8 x i32>";
const LOOPS_PER_FUNCTION: usize = 10;

/// The report of `passlog analyze -a live-elements`.
pub fn live_elements(text: &str) -> Json {
    let functions = text.split("define void @").skip(1).map(|text| {
        let function = Function::read(text);
        function.report(&function.solve())
    });
    json!({ "functions": functions.collect::<Vec<_>>() })
}

/// Lane 0 is the lowest bit.
type Mask = u32;

fn all(lanes: u32) -> Mask {
    (1 << lanes) - 1
}

/// An argument or an instruction.
struct Value<'t> {
    name: Option<&'t str>,
    opcode: &'t str,
    lanes: u32,
    operands: Vec<Operand<'t>>,
}

struct Operand<'t> {
    lanes: u32,
    name: &'t str,
    /// The lanes of a constant.
    numbers: Vec<i64>,
    value: Option<usize>,
}

impl<'t> Operand<'t> {
    fn new(lanes: u32, name: &'t str) -> Self {
        let number = |lane: &str| lane.rsplit(' ').next()?.trim_end_matches('>').parse().ok();
        Self { lanes, name, numbers: name.split(", ").filter_map(number).collect(), value: None }
    }

    fn typed(text: &'t str) -> Self {
        let end = text.find(if text.starts_with('<') { "> " } else { " " }).unwrap();
        Self::new(lanes_of(text), text[end + 1..].trim_start())
    }

    fn zeros(&self) -> Mask {
        self.numbers.iter().enumerate().map(|(lane, &n)| Mask::from(n == 0) << lane).sum()
    }
}

/// Of the type that `text` starts with.
fn lanes_of(text: &str) -> u32 {
    text.strip_prefix('<').map_or(1, |rest| rest.split(' ').next().unwrap().parse().unwrap())
}

/// Splits at the commas outside vector constants.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let is_comma = move |c| {
        is_inside = c == '<' || is_inside && c != '>';
        c == ',' && !is_inside
    };
    text.split(is_comma).map(str::trim)
}

impl<'t> Value<'t> {
    fn read(line: &'t str) -> Self {
        let (name, line) = line.split_once(" = ").map_or((None, line), |(a, b)| (Some(a), b));
        let (opcode, rest) = line.split_once(' ').unwrap();
        let rest = rest.trim_start_matches("ult ").trim_start_matches("void @sink(");
        let (rest, cast) = rest.split_once(" to ").unwrap_or((rest.trim_end_matches(')'), rest));
        let operands: Vec<_> = match opcode {
            "ret" => Vec::new(),
            "phi" => {
                let inputs = rest.split("[ ").skip(1).map(|input| items(input).next().unwrap());
                inputs.map(|input| Operand::new(lanes_of(rest), input)).collect()
            }
            "add" | "mul" | "xor" | "and" | "udiv" | "icmp" => {
                let (first, second) = rest.split_once(", ").unwrap();
                vec![Operand::typed(first), Operand::new(lanes_of(rest), second)]
            }
            _ => {
                items(rest).filter(|item| !item.starts_with("label")).map(Operand::typed).collect()
            }
        };
        let lanes = match opcode {
            "extractelement" | "br" | "ret" | "call" => 1,
            _ => lanes_of(cast),
        };
        Self { name, opcode, lanes, operands }
    }

    /// The lanes of operand `k` that the lanes in `live` read.
    fn reads(&self, live: Mask, k: usize) -> Mask {
        let (operands, lanes) = (&self.operands, self.operands[k].lanes);
        let each = |read: &dyn Fn(u32) -> Mask| {
            (0..self.lanes).filter(|lane| live >> lane & 1 == 1).fold(0, |mask, l| mask | read(l))
        };
        match (self.opcode, k) {
            _ if live == 0 => 0,
            ("and", 0) => live & !operands[1].zeros(),
            ("select", 1) => live & !operands[0].zeros(),
            ("select", 2) => live & operands[0].zeros(),
            ("add" | "mul" | "xor" | "and" | "icmp" | "phi" | "select", _) | ("udiv", 0) => live,
            ("extractelement", 0) => 1 << operands[1].numbers[0],
            ("insertelement", 0) => live & !(1 << operands[2].numbers[0]),
            ("insertelement", 1) => live >> operands[2].numbers[0] & 1,
            ("shufflevector", 0 | 1) => {
                let picks = each(&|lane| 1 << operands[2].numbers[lane as usize]);
                picks >> (k as u32 * lanes) & all(lanes)
            }
            ("bitcast", _) => each(&|lane| {
                all(((lane + 1) * lanes).div_ceil(self.lanes)) & !all(lane * lanes / self.lanes)
            }),
            _ => all(lanes),
        }
    }
}

struct Function<'t> {
    name: &'t str,
    arguments: usize,
    values: Vec<Value<'t>>,
}

impl<'t> Function<'t> {
    fn read(text: &'t str) -> Self {
        let (name, rest) = text.split_once('(').unwrap();
        let (arguments, body) = rest.split_once(')').unwrap();
        let argument = |Operand { lanes, name, .. }| Value {
            name: Some(name),
            opcode: "",
            lanes,
            operands: Vec::new(),
        };
        let mut values: Vec<_> = items(arguments).map(Operand::typed).map(argument).collect();
        let arguments = values.len();
        values.extend(body.lines().filter_map(|line| line.strip_prefix("  ")).map(Value::read));
        let ids: FxHashMap<_, _> =
            values.iter().enumerate().filter_map(|(id, value)| Some((value.name?, id))).collect();
        for operand in values.iter_mut().flat_map(|value| &mut value.operands) {
            operand.value = ids.get(operand.name).copied();
        }
        Self { name, arguments, values }
    }

    fn solve(&self) -> Vec<Mask> {
        let mut live: Vec<_> = self.values.iter().map(|v| Mask::from(v.name.is_none())).collect();
        let mut work: Vec<_> = (0..live.len()).filter(|&id| live[id] != 0).collect();
        while let Some(user) = work.pop() {
            for (k, operand) in self.values[user].operands.iter().enumerate() {
                let Some(used) = operand.value else { continue };
                let new = self.values[user].reads(live[user], k) & !live[used];
                live[used] |= new;
                work.extend((new != 0).then_some(used));
            }
        }
        live
    }

    fn report(&self, live: &[Mask]) -> Json {
        let spell = |mask: Mask, lanes| {
            let bit = |lane: u32| if mask >> lane & 1 == 1 { '1' } else { '0' };
            json!([(0..lanes).map(bit).collect::<String>()])
        };
        let (mut values, mut uses) = (Map::new(), Vec::new());
        for (id, value) in self.values.iter().enumerate() {
            values.extend(value.name.map(|name| (name.into(), spell(live[id], value.lanes))));
            // To LLVM, a shuffle's mask is no operand.
            let count = value.operands.len() - usize::from(value.opcode == "shufflevector");
            for (k, operand) in value.operands[..count].iter().enumerate() {
                let mask = spell(value.reads(live[id], k), operand.lanes);
                uses.push(json!({"instruction": id - self.arguments, "operand": k, "mask": mask}));
            }
        }
        json!({"name": self.name, "values": values, "uses": uses})
    }
}

/// A module with `size` vector loops, of about twenty instructions each.
pub fn module(size: usize) -> String {
    let text = "declare void @sink(i32)\n".to_owned();
    let mut writer = Writer { random: fastrand::Rng::with_seed(0), text, names: 0, pool: vec![] };
    for first in (0..size).step_by(LOOPS_PER_FUNCTION) {
        let _ = writeln!(writer.text, "define void @f{first}({VECTOR} %a, {VECTOR} %b, i32 %n) {{");
        let _ = writeln!(writer.text, "after{first}:");
        writer.pool = vec!["%a".into(), "%b".into()];
        (first..size.min(first + LOOPS_PER_FUNCTION)).for_each(|number| writer.a_loop(number));
        writer.text += "  ret void\n}\n";
    }
    writer.text
}

struct Writer {
    random: fastrand::Rng,
    text: String,
    names: usize,
    /// The vectors so far, all of which dominate the next instruction.
    pool: Vec<String>,
}

impl Writer {
    fn a_loop(&mut self, n: usize) {
        let (start, next) = (self.pick(), n + 1);
        let _ = write!(
            self.text,
            "  br label %loop{n}\nloop{n}:\n  \
             %i{n} = phi i32 [ 0, %after{n} ], [ %j{n}, %loop{n} ]\n  \
             %old{n} = phi {VECTOR} [ {start}, %after{n} ], [ %new{n}, %loop{n} ]\n"
        );
        self.pool.push(format!("%old{n}"));
        (0..8).for_each(|_| self.step());
        let last = &self.pool[self.pool.len() - 1];
        let _ = write!(
            self.text,
            "  %new{n} = add {VECTOR} {last}, %b\n  %j{n} = add i32 %i{n}, 1\n  \
             %more{n} = icmp ult i32 %j{n}, %n\n  \
             br i1 %more{n}, label %loop{n}, label %after{next}\nafter{next}:\n"
        );
        if self.random.bool() {
            let lane = self.lane();
            let _ = writeln!(self.text, "  call void @sink(i32 {lane})");
        }
    }

    fn step(&mut self) {
        let (x, y) = (self.pool[self.pool.len() - 1].clone(), self.pick());
        let instruction = match self.random.u8(..16) {
            0..4 => format!("xor {VECTOR} {x}, {y}"),
            4 => format!("and {VECTOR} {x}, {}", self.constant("i32", 0..3)),
            5 => format!("udiv {VECTOR} {x}, {}", self.constant("i32", 1..99)),
            6 | 7 => {
                let mask = self.constant("i32", 0..16);
                format!("shufflevector {VECTOR} {x}, {VECTOR} {y}, {VECTOR} {mask}")
            }
            8 | 9 => {
                format!("select <8 x i1> {}, {VECTOR} {x}, {VECTOR} {y}", self.constant("i1", 0..2))
            }
            10 => {
                let other = self.random.choice(["<4 x i64>", "<16 x i16>"]).unwrap();
                let cast = self.emit(format!("bitcast {VECTOR} {x} to {other}"));
                let square = self.emit(format!("mul {other} {cast}, {cast}"));
                format!("bitcast {other} {square} to {VECTOR}")
            }
            _ => {
                let lane = self.lane();
                let scalar = self.emit(format!("mul i32 {lane}, 3"));
                format!("insertelement {VECTOR} {x}, i32 {scalar}, i32 {}", self.random.u8(..8))
            }
        };
        let name = self.emit(instruction);
        self.pool.push(name);
    }

    fn emit(&mut self, instruction: String) -> String {
        self.names += 1;
        let _ = writeln!(self.text, "  %v{} = {instruction}", self.names);
        format!("%v{}", self.names)
    }

    fn pick(&mut self) -> String {
        self.pool[self.random.usize(self.pool.len().saturating_sub(4)..self.pool.len())].clone()
    }

    fn lane(&mut self) -> String {
        let (vector, lane) = (self.pick(), self.random.u8(..8));
        self.emit(format!("extractelement {VECTOR} {vector}, i32 {lane}"))
    }

    fn constant(&mut self, element: &str, range: std::ops::Range<u8>) -> String {
        let lanes = [(); 8].map(|()| format!("{element} {}", self.random.u8(range.clone())));
        format!("<{}>", lanes.join(", "))
    }
}
