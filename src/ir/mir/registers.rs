//! The operands of the function being read. A register may be used before its definition, and have
//! its class stated anywhere, so they are resolved at the function's end.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::entries;
use super::operand::Virtual;
use super::reader::Reader;
use crate::diagnostic::{Fault, Span};
use crate::ir::{Detail, Kind, Label, Local, Mention, Role, Run, Type, Value, ValueId};

id!(RegisterId);

#[derive(Clone, Copy)]
pub enum Reference<'t> {
    Register(RegisterId),
    /// An index into [`Scope::extras`].
    Extra(u32),
    Value(ValueId),
    Block(&'t str),
}

/// An operand that is no whole virtual register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Extra<'t> {
    Constant(&'t str),
    Part(RegisterId, &'t str),
    Undefined(RegisterId, &'t str),
}

#[derive(Default)]
struct Register {
    class: Option<Type>,
    definition: Option<ValueId>,
}

#[derive(Default)]
pub struct Scope<'t> {
    registers: IndexVec<RegisterId, Register>,
    /// A register's id is its number, below this. Others are looked up by name.
    dense: usize,
    named: FxHashMap<&'t str, RegisterId>,
    numbered: Vec<Option<RegisterId>>,
    extras: Vec<(Extra<'t>, Span)>,
    known_extras: FxHashMap<Extra<'t>, u32>,
    spill_slots: FxHashSet<&'t str>,
    /// It continues the unit's pool.
    pub operands: Vec<Reference<'t>>,
    pub mentions: Vec<(Span, Reference<'t>, Role)>,
}

impl<'t> Reader<'_, 't> {
    pub fn start_scope(&mut self) -> Result<(), Fault> {
        let (text, scope) = (self.unit.text, &mut self.scope);
        // Clearing costs a table's capacity, which one huge function must not fix for the rest.
        const SMALL: usize = 256;
        scope.known_extras.clear();
        scope.known_extras.shrink_to(SMALL);
        (scope.named, scope.spill_slots) = Default::default();
        scope.registers.clear();
        scope.numbered.clear();
        scope.extras.clear();
        scope.dense = self.frame.body.range().len();
        for (id, kind) in entries(self.frame.stack.map_or("", |list| list.of(text)), "type") {
            self.frame.free_slot = self.frame.free_slot.max(self.number(id)? + 1);
            self.scope.spill_slots.extend((kind == "spill-slot").then_some(id));
        }
        for (id, class) in entries(self.frame.registers.map_or("", |list| list.of(text)), "class") {
            let number = Some(self.number(id)?);
            self.register(&Virtual {
                spelled: id,
                name: id,
                number,
                subregister: None,
                class: Some(class),
            })?;
        }
        Ok(())
    }

    pub fn number(&self, digits: &str) -> Result<u32, Fault> {
        let number = digits.parse().ok().filter(|&number| number < 1 << 30);
        number.ok_or_else(|| Fault::new(self.span(digits), "expected a number below 2^30"))
    }

    #[inline]
    pub fn register(&mut self, register: &Virtual<'t>) -> Result<RegisterId, Fault> {
        let number = register.number;
        if number.is_some_and(|number| number >= 1 << 30) {
            self.number(register.name)?;
        }
        let Scope { registers, numbered, named, dense, .. } = &mut self.scope;
        let fresh = || registers.push(Register::default());
        let id = match number.map(|number| number as usize).filter(|number| number < dense) {
            Some(number) => {
                if number >= numbered.len() {
                    numbered.resize(2 * number + 64, None);
                }
                *numbered[number].get_or_insert_with(fresh)
            }
            None => *named.entry(register.name).or_insert_with(fresh),
        };
        self.frame.free_register = self.frame.free_register.max(number.map_or(0, |n| n + 1));
        if let Some(class) = register.class {
            let stated = self.symbols.intern(class);
            let known = *registers[id].class.get_or_insert(stated);
            if known != stated {
                let message = format!("this register's class is `{}`", &self.symbols[known]);
                return Err(Fault::new(self.span(class), message));
            }
        }
        Ok(id)
    }

    pub fn define(&mut self, register: &Virtual<'t>, value: ValueId) -> Result<Label, Fault> {
        let (id, span) = (self.register(register)?, self.span(register.spelled));
        let again = *self.scope.registers[id].definition.get_or_insert(value) != value;
        if again || register.subregister.is_some() {
            self.past_ssa(span);
        }
        self.scope.mentions.push((span, Reference::Register(id), Role::Definition));
        Ok(Label::Text(self.span(register.name)))
    }

    pub fn extra(&mut self, extra: Extra<'t>, spelled: &str) -> Reference<'t> {
        let (span, Scope { extras, known_extras, .. }) = (self.span(spelled), &mut self.scope);
        Reference::Extra(*known_extras.entry(extra).or_insert_with(|| {
            extras.push((extra, span));
            extras.len() as u32 - 1
        }))
    }

    /// Moves the function's operands, mentions and constants into the unit.
    pub fn resolve_registers(&mut self) -> Result<(), Fault> {
        let (unit, scope) = (&mut self.unit, &mut self.scope);
        let first_extra = unit.values.next_idx();
        let resolve = |reference| match reference {
            Reference::Register(id) => scope.registers[id].definition,
            Reference::Extra(index) => match scope.extras[index as usize].0 {
                Extra::Part(id, _) if scope.registers[id].definition.is_none() => None,
                _ => Some(first_extra + index as usize),
            },
            Reference::Value(value) => Some(value),
            Reference::Block(_) => None,
        };
        for (span, reference, role) in scope.mentions.drain(..) {
            let fault = |what| Fault::new(span, format!("`{}` {what}", span.of(unit.text)));
            match (resolve(reference), role, reference) {
                (None, Role::Use(_), _) => return Err(fault("is never defined")),
                (None, ..) => {}
                (Some(value), ..) => {
                    if let (Role::Definition, Reference::Register(id)) = (role, reference) {
                        let class = scope.registers[id].class;
                        unit.values[value].ty = class.ok_or_else(|| fault("has no class"))?;
                    }
                    unit.mentions.push(Mention { span, target: Local::Value(value), role });
                }
            }
        }
        unit.operands.extend(scope.operands.drain(..).filter_map(resolve));
        for &(extra, span) in &scope.extras {
            let (operands, details) = (unit.operands.len(), unit.details.len());
            let mut value = Value::new(Kind::Constant, self.classless, span);
            match extra {
                Extra::Constant(text) => {
                    let slot = text.strip_prefix("%stack.").and_then(|id| id.split('.').next());
                    let is_spill_slot = slot.is_some_and(|id| scope.spill_slots.contains(id));
                    unit.details.extend(text.parse().ok().map(Detail::Integer));
                    unit.details.extend(is_spill_slot.then_some(Detail::SpillSlot));
                }
                Extra::Part(id, index) if let Some(whole) = scope.registers[id].definition => {
                    value.kind = Kind::Part;
                    unit.operands.push(whole);
                    unit.details.push(Detail::Subregister(self.symbols.intern(index)));
                }
                Extra::Part(..) => {} // Only debug information names it.
                Extra::Undefined(id, index) => {
                    let Register { class, definition } = scope.registers[id];
                    value.ty = class.filter(|_| index.is_empty()).unwrap_or(self.classless);
                    unit.details.push(Detail::Flag(self.symbols.intern("undef")));
                    // The definition may be all that states the class.
                    definition
                        .into_iter()
                        .for_each(|named| unit.values[named].effects.stays = true);
                }
            }
            value.operands = Run::new(operands, unit.operands.len());
            value.details = Run::new(details, unit.details.len());
            unit.values.push(value);
        }
        Ok(())
    }
}
