//! Operands: local names, constants and metadata.

use smallvec::SmallVec;

use super::cursor::{Name, Token, canonical};
use super::names::{Constant, Reference, Wanted};
use super::reader::Reader;
use crate::diagnostic::{Fault, Span};
use crate::ir::{Detail, Role, Shape, Type};

fn is_literal(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer")
}

/// Constant expressions are a word, perhaps flags, and a bracket.
#[rustfmt::skip]
fn is_expression(word: &str) -> bool {
    matches!(word,
        "getelementptr" | "bitcast" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "addrspacecast"
        | "splat" | "blockaddress" | "ptrauth" | "trunc" | "zext" | "sext" | "fptrunc" | "fpext"
        | "fptoui" | "fptosi" | "uitofp" | "sitofp" | "add" | "sub" | "mul" | "shl" | "lshr" | "ashr"
        | "and" | "or" | "xor" | "fneg" | "icmp" | "fcmp" | "select" | "extractelement"
        | "insertelement" | "shufflevector")
}

pub fn starts_constant(word: &str) -> bool {
    is_literal(word)
        || is_expression(word)
        || matches!(word, "c" | "asm" | "no_cfi" | "dso_local_equivalent")
}

impl<'t> Reader<'_, 't> {
    /// Reads a type and a value, and adds the value to the instruction's operands.
    pub fn typed_operand(&mut self) -> Result<Type, Fault> {
        let ty = self.ty()?;
        self.operand(ty).map(|()| ty)
    }

    pub fn operand(&mut self, ty: Type) -> Result<(), Fault> {
        let start = self.cursor.span;
        let reference = self.reference(ty, Role::Use(self.unit.values.next_idx()))?;
        self.scope.operands.push((reference, self.cursor.since(start)));
        Ok(())
    }

    pub fn reference(&mut self, ty: Type, role: Role) -> Result<Reference, Fault> {
        if self.cursor.token == Token::Local {
            Ok(Reference::Local(self.mention(Wanted::Type(ty), role)))
        } else {
            self.constant(ty).map(Reference::Constant)
        }
    }

    /// Returns the constant's index in the scope.
    pub fn constant(&mut self, ty: Type) -> Result<u32, Fault> {
        let start = self.cursor.span;
        let mut constant = Constant { ty, span: start, detail: None, operands: SmallVec::new() };
        match (self.cursor.token, self.cursor.text) {
            (Token::Integer, _) => constant.detail = self.integer(ty),
            (Token::Global, _) => {
                let name = &self.cursor.take_reference()[1..];
                let global = self.module.and_then(|module| module.globals.get(&Name::new(name)));
                let variable = global.is_some_and(|global| global.variable);
                constant.detail =
                    Some(Detail::Global { name: self.symbols.intern(&canonical(name)), variable });
            }
            (Token::Open, "<" | "[" | "{") | (Token::Number, _) => _ = self.cursor.skip()?,
            (Token::Word, word) if is_literal(word) => {
                let truth = ["false", "true"].iter().position(|&truth| truth == word);
                constant.detail = truth.map(|truth| Detail::Integer(-(truth as i64)));
                self.cursor.take();
            }
            (Token::Word, word) if starts_constant(word) => {
                self.cursor.take();
                self.nested(|reader| reader.constant_after(word, &mut constant))?;
            }
            _ => return Err(self.cursor.unexpected("a value")),
        }
        constant.span = self.cursor.since(start);
        Ok(self.scope.add_constant(constant, self.cursor.source()))
    }

    /// An integer is kept sign-extended from its type, so `i8 255` and `i8 -1` agree.
    fn integer(&mut self, ty: Type) -> Option<Detail> {
        let number: i128 = self.cursor.take().parse().ok()?;
        let &Shape::Integer(bits) = self.unit.types.shape(ty) else { return None };
        let unused = 128u32.saturating_sub(bits);
        i64::try_from(number << unused >> unused).ok().map(Detail::Integer)
    }

    fn constant_after(&mut self, word: &str, constant: &mut Constant) -> Result<(), Fault> {
        match word {
            "c" => return self.cursor.string().map(drop),
            "no_cfi" | "dso_local_equivalent" => return self.constant(constant.ty).map(drop),
            _ => {}
        }
        while self.cursor.token == Token::Word {
            if self.cursor.take() == "inrange" {
                self.cursor.skip()?;
            }
        }
        if word == "asm" {
            self.cursor.string()?;
            self.cursor.expect(",")?;
            return self.cursor.string().map(drop);
        }
        if !self.cursor.at("(") {
            return Err(self.cursor.unexpected("`(`"));
        }
        if matches!(word, "addrspacecast" | "bitcast" | "ptrtoint" | "inttoptr") {
            self.cursor.take();
            let ty = self.ty()?;
            constant.operands.push(self.constant(ty)?);
            self.cursor.expect("to")?;
            self.ty()?;
            return self.cursor.expect(")");
        }
        if word != "getelementptr" {
            return self.cursor.skip().map(drop);
        }
        self.cursor.take();
        constant.detail = Some(Detail::Stepped(self.ty()?));
        self.cursor.expect(",")?;
        self.list(")", |reader| {
            reader.cursor.eat("inrange");
            let ty = reader.ty()?;
            reader.constant(ty).map(|operand| constant.operands.push(operand))
        })
    }

    /// A metadata operand or attachment. Values within it are debug uses.
    pub fn metadata(&mut self) -> Result<Span, Fault> {
        let start = self.cursor.span;
        self.cursor.eat("distinct");
        match self.cursor.token {
            Token::MetadataId => _ = self.cursor.take_reference(),
            Token::MetadataName if self.cursor.at("!DIArgList") => {
                self.cursor.take();
                self.cursor.expect("(")?;
                self.list(")", |reader| reader.nested(Self::metadata).map(drop))?;
            }
            _ if self.cursor.token == Token::MetadataName || self.cursor.at("!") => {
                self.cursor.take();
                if !matches!(self.cursor.token, Token::Open | Token::String) {
                    return Err(self.cursor.unexpected("metadata"));
                }
                self.cursor.skip()?;
            }
            _ => {
                let ty = self.ty()?;
                self.reference(ty, Role::Debug)?;
            }
        }
        Ok(self.cursor.since(start))
    }

    /// `!kind !node`.
    pub fn attachment(&mut self) -> Result<Detail, Fault> {
        let kind = Span { start: self.cursor.span.start + 1, ..self.cursor.span };
        self.cursor.take();
        Ok(Detail::Metadata { kind, node: self.metadata()? })
    }
}
