//! Runs the IR of the kernels and of the pass's output, and records every access.
//!
//! It sees what an emulator cannot: each sector read, each byte written, a false `align`, and
//! 64-byte mode. It shares no code with passlog.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Little-endian, with one byte for each lane of a mask.
type Value = Vec<u8>;

#[derive(Default, PartialEq, Debug)]
pub struct Trace {
    pub sectors_read: BTreeSet<i32>,
    /// Those under a store's false lanes too, since the hardware may fault on them.
    pub sectors_stored: BTreeSet<i32>,
    pub written: BTreeMap<i32, u8>,
    /// The address of each volatile access and call, in order, with what had been written by then.
    pub observed: Vec<(i32, usize)>,
}

struct Machine<'t> {
    vl: i32,
    values: HashMap<&'t str, Value>,
    trace: Trace,
}

pub fn run(text: &str, vl: i32, arguments: [i32; 4]) -> Trace {
    let body: Vec<_> = text
        .lines()
        .skip_while(|line| !line.starts_with("define"))
        .skip(1)
        .take_while(|&line| line != "}")
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let values = ["%d", "%a", "%b", "%turns"].into_iter().zip(arguments.map(word)).collect();
    let mut machine = Machine { vl, values, trace: Trace::default() };
    let (mut from, mut block) = ("", "entry");
    loop {
        let start =
            body.iter().position(|line| line.strip_suffix(':') == Some(block)).expect("a block");
        let mut phis = Vec::new();
        for line in &body[start + 1..] {
            let (name, instruction) = line.split_once(" = ").unwrap_or(("", line));
            let (opcode, rest) = instruction.split(", !").next().unwrap().split_once(' ').unwrap();
            if opcode == "phi" {
                let (ty, inputs) = rest.split_once(" [ ").unwrap();
                let input = inputs.split("[ ").find_map(|input| {
                    input.trim_end_matches([' ', ']', ',']).strip_suffix(&format!(", %{from}"))
                });
                phis.push((name, machine.named(ty, input.expect("an input for each edge"))));
                continue;
            }
            machine.values.extend(phis.drain(..));
            let parts: Vec<_> = rest.split(", ").collect();
            match opcode {
                "ret" => return machine.trace,
                "br" => {
                    let taken = if parts.len() == 1 {
                        0
                    } else {
                        2 - usize::from(machine.operand(parts[0])[0])
                    };
                    (from, block) = (block, parts[taken].strip_prefix("label %").unwrap());
                    break;
                }
                _ => {
                    let result = machine.execute(opcode, rest, &parts);
                    machine.values.insert(name, result);
                }
            }
        }
    }
}

/// What memory holds at the start. `guarded.c` fills its pages alike.
pub fn initial(address: i32) -> u8 {
    (address.wrapping_mul(0x2f6b_9d35) >> 19) as u8 ^ (address >> 5) as u8
}

fn word(number: i32) -> Value {
    number.to_le_bytes().into()
}

fn signed(bytes: &[u8]) -> i32 {
    bytes
        .iter()
        .rev()
        .fold(-i32::from(bytes[bytes.len() - 1] >> 7), |high, &byte| high << 8 | i32::from(byte))
}

/// The number of lanes and the bytes in each, for the type at the start of `text`.
fn shape(text: &str) -> (usize, usize) {
    let bytes = |scalar: &str| {
        scalar.strip_prefix('i').map_or(4, |bits| bits.parse::<usize>().unwrap().div_ceil(8))
    };
    match text.strip_prefix(['<', '[']) {
        Some(rest) => {
            let (lanes, rest) = rest.split_once(" x ").unwrap();
            (lanes.parse().unwrap(), bytes(rest.split(['>', ']']).next().unwrap()))
        }
        None => (1, bytes(text.split(' ').next().unwrap())),
    }
}

fn size(text: &str) -> usize {
    shape(text).0 * shape(text).1
}

fn stated_alignment(text: &str) -> i32 {
    text.split_once("align ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

/// Takes from `yes` or `no`, lane by lane.
fn blend(lanes: &[u8], yes: &[u8], no: &[u8]) -> Value {
    (0..yes.len())
        .map(|byte| if lanes[byte * lanes.len() / yes.len()] != 0 { yes[byte] } else { no[byte] })
        .collect()
}

impl Machine<'_> {
    fn named(&self, ty: &str, name: &str) -> Value {
        match name {
            "zeroinitializer" => vec![0; size(ty)],
            "undef" | "poison" => vec![0xa5; size(ty)],
            _ if name.starts_with('%') => self.values[name].clone(),
            _ => name.parse::<i64>().unwrap().to_le_bytes()[..size(ty)].into(),
        }
    }

    fn operand(&self, text: &str) -> Value {
        self.named(text, text.rsplit(' ').next().unwrap())
    }

    fn number(&self, text: &str) -> i32 {
        signed(&self.operand(text))
    }

    fn execute(&mut self, opcode: &str, rest: &str, parts: &[&str]) -> Value {
        match opcode {
            "add" | "sub" | "mul" | "and" | "or" | "xor" | "icmp" => {
                let first = parts[0].trim_start_matches("sgt ");
                let (a, b, width) =
                    (self.operand(first), self.named(first, parts[1]), shape(first).1);
                let lanes = a.chunks(width).map(signed).zip(b.chunks(width).map(signed));
                let compute = |(a, b): (i32, i32)| match opcode {
                    "icmp" => vec![u8::from(a > b)],
                    "add" => word(a.wrapping_add(b))[..width].into(),
                    "sub" => word(a.wrapping_sub(b))[..width].into(),
                    "mul" => word(a.wrapping_mul(b))[..width].into(),
                    "and" => word(a & b)[..width].into(),
                    "or" => word(a | b)[..width].into(),
                    _ => word(a ^ b)[..width].into(),
                };
                lanes.flat_map(compute).collect()
            }
            "bitcast" | "ptrtoint" | "inttoptr" => self.operand(rest.split_once(" to ").unwrap().0),
            "sext" => {
                let (lanes, ty) = rest.split_once(" to ").unwrap();
                blend(&self.operand(lanes), &vec![0xff; size(ty)], &vec![0; size(ty)])
            }
            "select" => {
                blend(&self.operand(parts[0]), &self.operand(parts[1]), &self.operand(parts[2]))
            }
            "getelementptr" => {
                let scale = if parts[0] == "i8" {
                    1
                } else {
                    parts[0][1..].split(' ').next().unwrap().parse().unwrap()
                };
                word(self.number(parts[1]).wrapping_add(self.number(parts[2]).wrapping_mul(scale)))
            }
            "load" | "store" => {
                let (address, first) =
                    (self.number(parts[1]), parts[0].trim_start_matches("volatile "));
                if first != parts[0] {
                    self.observe(address);
                }
                match opcode {
                    "load" => {
                        self.load(address, stated_alignment(parts[2]), &[1], vec![0; size(first)])
                    }
                    _ => {
                        self.store(address, stated_alignment(parts[2]), &[1], &self.operand(first))
                    }
                }
            }
            "call" => {
                let (result, call) = rest.split_once(" @").unwrap();
                let (callee, arguments) = call.trim_end_matches(')').split_once('(').unwrap();
                self.call(result, callee, &arguments.split(", ").collect::<Vec<_>>())
            }
            _ => panic!("unknown instruction `{opcode}`"),
        }
    }

    fn call(&mut self, result: &str, callee: &str, arguments: &[&str]) -> Value {
        let vl = self.vl as usize;
        let values: Vec<_> = arguments.iter().map(|argument| self.operand(argument)).collect();
        let number = |index: usize| signed(&values[index]);
        let name = match callee.strip_prefix("llvm.hexagon.V6.") {
            Some(name) if vl == 128 => name.strip_suffix(".128B").expect("a 128-byte intrinsic"),
            Some(name) => name,
            None => callee,
        };
        let window =
            |start: usize| [&values[1][..], &values[0][..]].concat()[start..start + vl].to_vec();
        match name {
            "touch" => {
                self.observe(number(0));
                let byte = self.load(number(0), 1, &[1], vec![0])[0];
                self.store(number(0), 1, &[1], &[byte.wrapping_add(77)])
            }
            "valignb" => window(number(2) as usize % vl),
            "vlalignb" => window(vl - number(2) as usize % vl),
            "vmux" => blend(&values[0], &values[1], &values[2]),
            "lvsplatw" => values[0].repeat(vl / 4),
            "pred.scalar2" => {
                (0..vl).map(|lane| u8::from(lane < number(0) as usize % vl)).collect()
            }
            "vandqrt" => blend(&values[0], &values[1].repeat(vl / 4), &vec![0; vl]),
            "vandvrt" => values[0]
                .iter()
                .zip(values[1].repeat(vl / 4))
                .map(|(a, b)| u8::from(a & b != 0))
                .collect(),
            "vS32b.qpred.ai" => self.store(number(1), self.vl, &values[0], &values[2]),
            _ if name.starts_with("llvm.vector.extract") => {
                values[0][number(1) as usize..][..size(result)].to_vec()
            }
            _ if name.starts_with("llvm.vector.insert") => {
                let mut whole = values[0].clone();
                whole[number(2) as usize..][..values[1].len()].copy_from_slice(&values[1]);
                whole
            }
            _ if name.starts_with("llvm.masked.load") => {
                self.load(number(0), stated_alignment(arguments[0]), &values[1], values[2].clone())
            }
            _ if name.starts_with("llvm.masked.store") => {
                self.store(number(1), stated_alignment(arguments[1]), &values[2], &values[0])
            }
            _ => panic!("unknown function `{callee}`"),
        }
    }

    fn observe(&mut self, address: i32) {
        self.trace.observed.push((address, self.trace.written.len()));
    }

    fn load(&mut self, address: i32, align: i32, lanes: &[u8], mut value: Value) -> Value {
        for (at, index) in enabled(address, align, lanes, value.len()) {
            self.trace.sectors_read.insert(at / self.vl);
            value[index] = self.trace.written.get(&at).copied().unwrap_or(initial(at));
        }
        value
    }

    fn store(&mut self, address: i32, align: i32, lanes: &[u8], value: &[u8]) -> Value {
        self.trace
            .sectors_stored
            .extend(address / self.vl..=(address + value.len() as i32 - 1) / self.vl);
        for (at, index) in enabled(address, align, lanes, value.len()) {
            self.trace.written.insert(at, value[index]);
        }
        Value::new()
    }
}

/// The address and index of each byte whose lane is on.
fn enabled(
    address: i32,
    align: i32,
    lanes: &[u8],
    bytes: usize,
) -> impl Iterator<Item = (i32, usize)> {
    assert_eq!(address % align, 0, "an access claims an alignment that it lacks");
    (address..).zip(0..bytes).filter(move |(_, index)| lanes[index * lanes.len() / bytes] != 0)
}
