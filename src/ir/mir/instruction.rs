//! One instruction, from the parts of its line.

use itertools::Itertools;
use smallvec::SmallVec;

use super::document::Line;
use super::operand::{Access, Operand, Parts, Virtual};
use super::reader::Reader;
use super::registers::{Extra, Reference};
use crate::diagnostic::Fault;
use crate::ir::{Detail, Effects, Kind, Role, Run, Value};

/// The generic opcodes that do nothing but give their result.
fn is_pure(opcode: &str) -> bool {
    matches!(
        opcode,
        "COPY"
            | "PHI"
            | "IMPLICIT_DEF"
            | "REG_SEQUENCE"
            | "INSERT_SUBREG"
            | "EXTRACT_SUBREG"
            | "SUBREG_TO_REG"
    )
}

impl<'t> Reader<'_, 't> {
    pub fn instruction(&mut self, line: Line<'t>, parts: &mut Parts<'t>) -> Result<(), Fault> {
        if line.text.starts_with('}') {
            return Ok(()); // The end of a bundle.
        }
        parts.split(line.text).map_err(|(message, rest)| Fault::new(self.span(rest), message))?;
        let Some(outline) = self.outlines.last_mut() else {
            return Err(Fault::new(line.span(), "expected a block such as `bb.0:`"));
        };
        outline.end = line.next;
        if parts.opcode.starts_with("DBG_") {
            return parts
                .operands
                .iter()
                .filter_map(|operand| operand.register)
                .try_for_each(|register| self.mention(&register, Role::Debug).map(drop));
        }
        let id = self.unit.values.next_idx();
        let is_handler = outline.is_pad
            && parts.opcode == "EH_LABEL"
            && self.unit.values[outline.first..].iter().all(|value| value.kind == Kind::Phi);
        let mut value = Value::new(Kind::Ordinary, self.void, line.span());
        match parts.opcode {
            _ if is_handler => value.kind = Kind::Pad,
            _ if parts.opens_bundle => self.frozen = Some("it has bundles"),
            "PHI" => value.kind = Kind::Phi,
            "INLINEASM_BR" => self.frozen = Some("its inline assembly can branch"),
            generic if generic.starts_with("G_") => {
                self.wrong_stage
                    .get_or_insert((value.span, "its instructions are not yet selected"));
            }
            _ => {}
        }

        let operands = self.unit.operands.len() + self.scope.operands.len();
        let details = self.unit.details.len();
        let mut results = SmallVec::<[Virtual; 2]>::new();
        for (index, operand) in parts.operands.iter().enumerate() {
            let reference = match operand.register {
                Some(register) if operand.access == Access::Read => {
                    self.mention(&register, Role::Use(id))?
                }
                Some(register) if operand.access == Access::Ignore => {
                    let index = register.subregister.unwrap_or("");
                    let extra = Extra::Undefined(self.register(&register)?, index);
                    self.extra(extra, operand.whole)
                }
                Some(register) if index < parts.defined => {
                    results.push(register);
                    continue;
                }
                register => {
                    results.extend(register);
                    self.physical(operand, parts.opcode);
                    if index < parts.defined {
                        continue;
                    }
                    match operand.text.strip_prefix("%bb.") {
                        Some(name) => Reference::Block(name),
                        None => self.extra(Extra::Constant(operand.text), operand.text),
                    }
                }
            };
            match reference {
                Reference::Block(name) => self.name_block(name, operand.text, &mut value),
                _ => self.scope.operands.push(reference),
            }
        }
        let is_free = is_pure(parts.opcode) && self.unit.details.len() == details;
        if value.kind == Kind::Phi && (results.len() != 1 || !alternates(&parts.operands[1..])) {
            return Err(Fault::new(
                value.span,
                "a PHI defines one register, from pairs of a register and a block",
            ));
        }
        for flag in &parts.flags {
            self.unit.details.push(Detail::Flag(self.symbols.intern(flag)));
        }
        let spans = [parts.location, parts.memory].map(|part| part.map(|part| self.span(part)));
        self.unit.details.extend(spans[0].map(Detail::Location));
        self.unit.details.extend(spans[1].map(Detail::Memory));
        value.effects = if is_free { Effects::default() } else { Effects::ANYTHING };
        value.opcode = Some(self.symbols.intern(parts.opcode));
        value.operands = Run::new(operands, self.unit.operands.len() + self.scope.operands.len());
        value.details = Run::new(details, self.unit.details.len());
        self.unit.values.push(value);
        self.results(&results)
    }

    /// A lone result is the instruction itself.
    fn results(&mut self, results: &[Virtual<'t>]) -> Result<(), Fault> {
        let instruction = self.unit.values.last_idx();
        for result in results {
            if results.len() > 1 {
                let operand = self.unit.operands.len() + self.scope.operands.len();
                self.scope.operands.push(Reference::Value(instruction));
                self.unit.values.push(Value {
                    operands: Run::new(operand, operand + 1),
                    ..Value::new(Kind::Result, self.classless, self.unit.values[instruction].span)
                });
            }
            let value = self.unit.values.last_idx();
            self.unit.values[value].name = self.define(result, value)?;
        }
        Ok(())
    }

    fn mention(&mut self, register: &Virtual<'t>, role: Role) -> Result<Reference<'t>, Fault> {
        let id = self.register(register)?;
        let reference = match register.subregister {
            Some(index) => self.extra(Extra::Part(id, index), register.spelled),
            None => Reference::Register(id),
        };
        self.scope.mentions.push((self.span(register.spelled), reference, role));
        Ok(reference)
    }

    fn physical(&mut self, operand: &Operand, opcode: &str) {
        if operand.is_renamable {
            self.wrong_stage
                .get_or_insert((self.span(operand.whole), "its registers are allocated"));
        }
        let (name, detail): (_, fn(_) -> _) = match (operand.as_physical(), operand.access) {
            (Some(name), Access::Read) => (name, Detail::Reads),
            (Some(name), Access::Write) => (name, Detail::Writes),
            (None, _) if operand.is_mask() && opcode != "CFI_INSTRUCTION" => {
                (operand.text, Detail::Mask)
            }
            _ => return,
        };
        self.unit.details.push(detail(self.symbols.intern(name)));
    }

    /// A block is a PHI's source, or else the target of a branch.
    fn name_block(&mut self, name: &'t str, spelled: &'t str, value: &mut Value) {
        let id = self.unit.values.next_idx();
        let outline = self.outlines.last_mut().expect("the instruction is in a block");
        if value.kind == Kind::Phi {
            return outline.sources.push((id, name));
        }
        outline.targets.push(name);
        value.kind = Kind::Branch;
        let constant = self.extra(Extra::Constant(spelled), spelled);
        self.scope.operands.push(constant);
    }
}

fn alternates(inputs: &[Operand]) -> bool {
    let is_pair = |(register, block): (&Operand, &Operand)| {
        register.register.is_some() && block.text.starts_with("%bb.")
    };
    inputs.len().is_multiple_of(2) && inputs.iter().tuples().all(is_pair)
}
