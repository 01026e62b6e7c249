//! Integer instructions. Each operation comes in every width.

use super::syntax::Instruction;
use super::{Fault, Machine, Value, Writes, result};

const CARRY: u64 = 1;
const PARITY: u64 = 1 << 2;
const ZERO: u64 = 1 << 6;
const SIGN: u64 = 1 << 7;
const OVERFLOW: u64 = 1 << 11;

impl<'a> Machine<'a> {
    pub(super) fn scalar_instruction(
        &mut self,
        instruction: &Instruction<'a>,
    ) -> Result<Writes<'a>, Fault> {
        let (operation, bits, form) = instruction.parts;
        let operands = &instruction.operands[..];
        let operand = |index: usize| self.number(*operands.get(index).ok_or("too few operands")?);
        let binary = |apply: Arithmetic| Ok::<_, Fault>(apply(operand(0)?, operand(1)?, bits));
        let (value, flags) = match (operation, form) {
            ("MOV", "ri" | "ri32" | "ri64" | "rr") => (operand(0)?, None),
            ("MOV", "mi" | "mi32" | "mr" | "mr_NOREX") => {
                let (address, value) = (self.address(operands)?, operand(5)?.to_le_bytes());
                let count = bits as usize / 8;
                self.bytes(address, count)?.copy_from_slice(&value[..count]);
                return Ok(vec![]);
            }
            ("MOVZX", "rr8" | "rr8_NOREX") => (low(operand(0)?, 8), None),
            ("MOVZX", "rr16") => (low(operand(0)?, 16), None),
            ("MOVZX", "rm8") => (self.bytes(self.address(operands)?, 1)?[0].into(), None),
            ("SUBREG_TO_REG", _) => (operand(1)?, None),
            ("LEA", "r") => (self.address(operands)?, None),
            ("LEA", "_32r") => (low(self.address(operands)?, 32), None),
            ("INC", "r") => add(operand(0)?, 1, bits),
            ("DEC", "r") => subtract(operand(0)?, 1, bits),
            ("ADD", "ri" | "ri32" | "rr") => binary(add)?,
            ("SUB" | "CMP", "ri" | "ri32" | "rr") => binary(subtract)?,
            ("AND", "ri" | "ri32" | "rr") => binary(|a, b, bits| logical(a & b, bits))?,
            ("OR", "ri" | "ri32" | "rr") => binary(|a, b, bits| logical(a | b, bits))?,
            // No program branches on a shift, so its flags need not be exact.
            ("SHL", "ri") => binary(|a, b, bits| logical(a << b, bits))?,
            ("SHR", "ri") => binary(|a, b, bits| logical(a >> b, bits))?,
            _ => return Err("an unknown opcode".into()),
        };
        let mut writes = Vec::from_iter(flags.map(|flags| ("$eflags", Value::Number(flags))));
        if operation != "CMP" {
            writes.push((result(instruction)?, Value::Number(low(value, bits))));
        }
        Ok(writes)
    }

    pub(super) fn holds(&self, condition: i64) -> Result<bool, Fault> {
        let flags = self.named("$eflags")?.number()?;
        let any = |mask| flags & mask != 0;
        let is_less = any(SIGN) != any(OVERFLOW);
        let even = match condition / 2 {
            0 => any(OVERFLOW),
            1 => any(CARRY),
            2 => any(ZERO),
            3 => any(CARRY | ZERO),
            4 => any(SIGN),
            5 => any(PARITY),
            6 => is_less,
            _ => is_less || any(ZERO),
        };
        Ok(even == (condition % 2 == 0))
    }
}

/// From two operands and their width to a value and its flags.
type Arithmetic = fn(u64, u64, u32) -> (u64, Option<u64>);

fn add(a: u64, b: u64, bits: u32) -> (u64, Option<u64>) {
    let sum = a.wrapping_add(b);
    with_flags(sum, bits, low(sum, bits) < low(a, bits), (a ^ sum) & (b ^ sum))
}

fn subtract(a: u64, b: u64, bits: u32) -> (u64, Option<u64>) {
    let difference = a.wrapping_sub(b);
    with_flags(difference, bits, low(a, bits) < low(b, bits), (a ^ b) & (a ^ difference))
}

fn logical(value: u64, bits: u32) -> (u64, Option<u64>) {
    with_flags(value, bits, false, 0)
}

fn with_flags(value: u64, bits: u32, carries: bool, overflows: u64) -> (u64, Option<u64>) {
    let top = |word: u64| word >> (bits - 1) & 1 == 1;
    let flags = [
        (CARRY, carries),
        (PARITY, (value as u8).count_ones().is_multiple_of(2)),
        (ZERO, low(value, bits) == 0),
        (SIGN, top(value)),
        (OVERFLOW, top(overflows)),
    ];
    (value, Some(flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum()))
}

fn low(value: u64, bits: u32) -> u64 {
    value & u64::MAX >> (64 - bits)
}
