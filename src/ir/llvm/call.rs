//! The grammar of calls, and their effects.

use itertools::Itertools;
use smallvec::SmallVec;

use super::attributes::Promises;
use super::cursor::{Name, Token, canonical};
use super::instruction::starts_instruction;
use super::module::Module;
use super::names::{Constant, Reference, Wanted};
use super::reader::Reader;
use crate::diagnostic::Fault;
use crate::ir::{Attribute, Detail, Effects, Role, Shape, Type, Unit, ValueId};
use crate::symbols::Symbols;

impl<'t> Reader<'_, 't> {
    /// The operands are the arguments, then those of any bundles, then the callee.
    pub fn call(&mut self, opcode: &str, effects: &mut Effects) -> Result<Type, Fault> {
        while let Some(attribute) = self.attribute()? {
            self.keep_for_call(-1, attribute.key);
        }
        let mut result = self.ty()?;
        if let Shape::Function { result: returned, .. } = *self.unit.types.shape(result) {
            self.unit.details.push(Detail::Signature(std::mem::replace(&mut result, returned)));
        }
        let name = (self.cursor.token == Token::Global).then(|| canonical(&self.cursor.text[1..]));
        self.unit.details.extend((self.cursor.token == Token::Local).then_some(Detail::Indirect));
        let start = self.cursor.span;
        let callee = match self.cursor.token {
            Token::Local => Reference::Local(
                self.mention(Wanted::Pointer, Role::Use(self.unit.values.next_idx())),
            ),
            _ => Reference::Constant(self.constant(self.pointer)?),
        };
        let callee = (callee, self.cursor.since(start));
        self.cursor.expect("(")?;
        let (mut last, mut indices) = ("", 0..);
        self.list(")", |reader| reader.call_argument(indices.next()).map(|text| last = text))?;

        // A call's attributes are bare words, and so is the start of the next instruction.
        let mut attributes = SmallVec::<[_; 2]>::new();
        while !starts_instruction(self.cursor.text)
            && !self.cursor.at("to")
            && let Some(attribute) = self.attribute()?
        {
            attributes.push(attribute);
        }
        let bundled = self.bundles()?;
        self.scope.operands.push(callee);
        if opcode != "call" {
            self.cursor.expect("to")?;
            self.successor()?;
            if self.cursor.eat("unwind") { self.successor()? } else { self.successors()? }
        }

        let module = self.module.expect("bodies are read after the scan");
        let declared = name.as_ref().and_then(|name| module.globals.get(&Name::new(name)));
        for &(index, key) in declared.iter().flat_map(|global| &global.signature) {
            self.keep_for_call(index, key);
        }
        *effects = match name.as_deref() {
            // A bundle can give a call effects that its attributes deny.
            Some(name) if bundled && name != "llvm.assume" => Effects::ANYTHING,
            // The last argument of `llvm.memcpy` and its kin makes them volatile.
            Some(name) if name.starts_with("llvm.mem") && last.ends_with("true") => {
                Effects::ANYTHING
            }
            Some(name) => promised_effects(
                module,
                name,
                [&attributes, declared.map_or(&[], |global| &global.attributes)],
            ),
            None => Effects::ANYTHING,
        };
        self.unit.details.extend(name.map(|name| Detail::Callee(self.symbols.intern(&name))));
        Ok(result)
    }

    /// Returns whether there are any.
    fn bundles(&mut self) -> Result<bool, Fault> {
        let present = self.cursor.at("[") && self.cursor.peek() == Some(Token::String);
        if present {
            self.cursor.take();
            self.list("]", |reader| {
                reader.cursor.string()?;
                reader.cursor.expect("(")?;
                reader.list(")", |reader| reader.call_argument(None).map(drop))
            })?;
        }
        Ok(present)
    }

    fn keep_for_call(&mut self, index: i32, key: &str) {
        self.unit.details.push(Detail::Attribute { index, key: self.symbols.intern(key) });
    }

    /// Returns the argument's text. Only one with an index, unlike a bundle's, can have attributes.
    pub fn call_argument(&mut self, index: Option<i32>) -> Result<&'t str, Fault> {
        let start = self.cursor.span;
        if self.cursor.at("metadata") {
            let (ty, span) = (self.ty()?, self.metadata()?);
            let constant = Constant { ty, span, detail: None, operands: SmallVec::new() };
            let index = self.scope.add_constant(constant, self.unit.text);
            self.scope.operands.push((Reference::Constant(index), span));
        } else if !self.cursor.eat("...") {
            let ty = self.ty()?;
            while let Some(index) = index
                && let Some(attribute) = self.attribute()?
            {
                self.keep_for_call(index, attribute.key);
                if attribute.key == "align" {
                    self.keep(attribute);
                }
            }
            self.operand(ty)?;
        }
        Ok(self.cursor.since(start).of(self.unit.text))
    }
}

/// `lists` are the attributes of the call and of its callee.
fn promised_effects(module: &Module, callee: &str, lists: [&[Attribute]; 2]) -> Effects {
    let mut promises = Promises::default();
    for list in lists {
        list.iter().chain(module.grouped(list)).for_each(|&attribute| promises.add(attribute));
    }
    promises.effects(callee.starts_with("llvm."))
}

/// The `declare` line that fits a call of `callee`.
pub fn declaration(unit: &Unit, call: ValueId, callee: &str, symbols: &Symbols) -> String {
    let spelled = unit.details(call).iter().find_map(|detail| match *detail {
        Detail::Signature(ty)
            if let Shape::Function { parameters, variadic, .. } = unit.types.shape(ty) =>
        {
            Some((parameters.clone(), *variadic))
        }
        _ => None,
    });
    let arguments = || {
        unit.operands(call).iter().dropping_back(1).map(|&value| unit.values[value].ty).collect()
    };
    let (parameters, variadic) = spelled.unwrap_or_else(|| (arguments(), false));
    let parameters =
        parameters.iter().map(|&ty| &symbols[ty]).chain(variadic.then_some("...")).join(", ");
    format!("declare {} @{callee}({parameters})", &symbols[unit.values[call].ty])
}
