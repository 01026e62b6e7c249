//! Runs x86-64 MIR from before or after the pass, and faults wherever hardware would.

mod scalars;
mod syntax;
mod tiles;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use syntax::{Block, Instruction, Operand, Register};
pub use syntax::{Function, parse};
use tiles::{Shape, Tile};

use crate::programs::ARGUMENTS;

pub type Fault = String;

pub struct Outcome {
    pub memory: Vec<u8>,
    /// Executed configurations, tile loads and tile stores.
    pub cost: u64,
}

/// What is read from where nothing was written. No part of it is a legal shape.
const JUNK: u8 = 0xa5;
const MAX_BLOCKS_RUN: usize = 100_000;
/// The high half of an address names an object: a stack id, or this for the caller's memory.
const CALLER: u64 = 1 << 20;

pub fn run(function: &Function, memory: Vec<u8>, [m, n]: [u64; 2]) -> Result<Outcome, Fault> {
    let arguments = [CALLER << 32, m, 4 * m, n, 4 * n].map(Value::Number);
    let stack = function.stack.iter().map(|(&id, &size)| (id, vec![JUNK; size]));
    let mut machine = Machine {
        registers: ARGUMENTS.into_iter().zip(arguments).collect(),
        objects: stack.chain([(CALLER, memory)]).collect(),
        configuration: None,
        cost: 0,
    };
    let (blocks, mut index, mut from) = (&function.blocks, 0, "");
    for _ in 0..MAX_BLOCKS_RUN {
        let block = &blocks[index];
        let next = match machine.run_block(block, from)? {
            Flow::Return => {
                let memory = machine.objects.remove(&CALLER).unwrap();
                return Ok(Outcome { memory, cost: machine.cost });
            }
            Flow::Jump(label) => blocks.iter().position(|block| block.label == label),
            Flow::Next => (index + 1 < blocks.len()).then_some(index + 1),
        };
        from = block.label;
        index = next
            .filter(|&next| block.successors.contains(&blocks[next].label))
            .ok_or_else(|| format!("{from} goes to a block that is not its successor"))?;
    }
    Err("the function does not end".into())
}

/// What must hold of the pass's output, even in blocks that no trial reaches.
pub fn check_lowered(function: &Function) -> Result<(), Fault> {
    let is_tile = |name: &&str| name.starts_with("$tmm");
    let tiles_cross = function.blocks.iter().any(|block| block.liveins.iter().any(is_tile));
    for block in &function.blocks {
        let mut known = block.liveins.clone();
        for instruction in &block.code {
            let Instruction { text, opcode, .. } = instruction;
            let is_pseudo = ["PTILE", "PTDP", "PLDTILECFG"].iter().any(|it| opcode.starts_with(it));
            let reads = instruction.uses().filter(|used| !used.is_undef).map(|used| used.name);
            let mut reads = reads.filter(|name| is_tile(name) || *name == "$eflags");
            let fault = if is_pseudo || text.contains(":tile") {
                "a pseudo or a virtual tile remains"
            } else if tiles_cross && *opcode == "PHI" {
                "LLVM's verifier allows no PHI once tiles are live into blocks"
            } else if reads.any(|name| !known.contains(&name)) {
                "a register is missing from the liveins"
            } else {
                known.extend(instruction.results().map(|result| result.name));
                continue;
            };
            return Err(format!("{fault}, at `{text}` in {}", block.label));
        }
    }
    Ok(())
}

#[derive(Clone)]
enum Value {
    Number(u64),
    Tile(Rc<Tile>),
    Undefined,
}

enum Flow<'a> {
    Next,
    Jump(&'a str),
    Return,
}

/// The registers that an instruction writes, once all its operands are read.
type Writes<'a> = Vec<(&'a str, Value)>;

struct Machine<'a> {
    /// A register that was killed or destroyed is absent.
    registers: FxHashMap<&'a str, Value>,
    objects: BTreeMap<u64, Vec<u8>>,
    configuration: Option<[Shape; 8]>,
    cost: u64,
}

impl<'a> Machine<'a> {
    fn run_block(&mut self, block: &Block<'a>, from: &str) -> Result<Flow<'a>, Fault> {
        let place = |instruction: &Instruction, fault| {
            format!("{fault}, at `{}` in {}", instruction.text, block.label)
        };
        let count = block.code.iter().take_while(|instruction| instruction.opcode == "PHI").count();
        let (phis, rest) = block.code.split_at(count);
        let inputs = phis.iter().map(|phi| self.phi(phi, from).map_err(|fault| place(phi, fault)));
        let inputs = inputs.collect::<Result<Writes, _>>()?;
        self.registers.extend(inputs);
        for instruction in rest {
            match self.step(instruction).map_err(|fault| place(instruction, fault))? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn phi(&self, phi: &Instruction<'a>, from: &str) -> Result<(&'a str, Value), Fault> {
        let mut pairs = phi.operands.chunks(2);
        let pair = pairs.find(|pair| matches!(pair[1], Operand::Block(label) if label == from));
        Ok((result(phi)?, self.value(pair.ok_or_else(|| format!("no input from {from}"))?[0])?))
    }

    fn step(&mut self, instruction: &Instruction<'a>) -> Result<Flow<'a>, Fault> {
        let mut flow = Flow::Next;
        let writes = match (instruction.opcode, &instruction.operands[..]) {
            ("RET64", _) => return Ok(Flow::Return),
            ("JMP_1", &[Operand::Block(target)]) => return Ok(Flow::Jump(target)),
            ("JCC_1", &[Operand::Block(target), Operand::Number(condition)]) => {
                if self.holds(condition)? {
                    flow = Flow::Jump(target);
                }
                vec![]
            }
            ("ADJCALLSTACKDOWN64" | "ADJCALLSTACKUP64", _) => vec![],
            ("CALL64pcrel32", _) => {
                let argument = self.named("$edi")?;
                self.registers.retain(|name, _| name.starts_with('%'));
                self.configuration = None;
                vec![("$eax", argument)]
            }
            ("IMPLICIT_DEF", _) => vec![(result(instruction)?, Value::Undefined)],
            ("COPY", _) if instruction.text.contains("$tmm") => {
                return Err("no instruction copies a tile".into());
            }
            ("COPY", &[source]) => vec![(result(instruction)?, self.value(source)?)],
            (opcode, _) if opcode.contains("TILE") || opcode.contains("TDP") => {
                self.tile_instruction(instruction)?
            }
            _ => self.scalar_instruction(instruction)?,
        };
        for lost in instruction.uses().filter(|used| used.ends).chain(instruction.results()) {
            self.registers.remove(lost.name);
        }
        self.registers.extend(writes);
        for dead in instruction.results().filter(|result| result.ends) {
            self.registers.remove(dead.name);
        }
        Ok(flow)
    }

    fn named(&self, name: &str) -> Result<Value, Fault> {
        let value = self.registers.get(name).cloned();
        value.ok_or_else(|| format!("{name} is unwritten, killed or destroyed"))
    }

    fn value(&self, operand: Operand) -> Result<Value, Fault> {
        match operand {
            Operand::Number(number) => Ok(Value::Number(number as u64)),
            Operand::Stack(id) => Ok(Value::Number(id << 32)),
            Operand::Register(Register { is_undef: true, .. }) => Ok(Value::Undefined),
            Operand::Register(Register { name, part: None, .. }) => self.named(name),
            Operand::Register(Register { name, part: Some(part), .. }) => {
                let whole = self.named(name)?.number()?;
                Ok(Value::Number(match part {
                    "sub_8bit" => whole & 0xff,
                    "sub_8bit_hi" => whole >> 8 & 0xff,
                    "sub_16bit" => whole & 0xffff,
                    "sub_32bit" => whole & 0xffff_ffff,
                    _ => return Err("an unknown subregister".into()),
                }))
            }
            Operand::Block(_) | Operand::Other => Err("an operand has no value".into()),
        }
    }

    fn number(&self, operand: Operand) -> Result<u64, Fault> {
        self.value(operand)?.number()
    }

    /// The base plus the offset, and the scaled index, which tile moves take as their stride.
    fn address_parts(&self, operands: &[Operand]) -> Result<(u64, u64), Fault> {
        let &[base, scale, index, offset, _segment, ..] = operands else {
            return Err("an address has five operands".into());
        };
        let start = self.number(base)?.wrapping_add(self.number(offset)?);
        Ok((start, self.number(index)?.wrapping_mul(self.number(scale)?)))
    }

    fn address(&self, operands: &[Operand]) -> Result<u64, Fault> {
        self.address_parts(operands).map(|(start, index)| start.wrapping_add(index))
    }

    fn bytes(&mut self, address: u64, count: usize) -> Result<&mut [u8], Fault> {
        let (object, start) = (self.objects.get_mut(&(address >> 32)), address as u32 as usize);
        let bytes = object.and_then(|object| object.get_mut(start..start + count));
        bytes.ok_or_else(|| "an access is out of bounds".into())
    }
}

impl Value {
    fn number(&self) -> Result<u64, Fault> {
        match self {
            Value::Number(number) => Ok(*number),
            Value::Undefined => Ok(u64::from_le_bytes([JUNK; 8])),
            Value::Tile(_) => Err("a tile is used as a number".into()),
        }
    }
}

fn result<'a>(instruction: &Instruction<'a>) -> Result<&'a str, Fault> {
    match instruction.result {
        Some(Register { name, part: None, .. }) => Ok(name),
        _ => Err("the result is not a whole register".into()),
    }
}
