//! The grammar of instructions, with each one's result type and effects.

use super::cursor::Token;
use super::reader::Reader;
use super::types::starts_type;
use crate::diagnostic::Fault;
use crate::ir::{BlockId, Detail, Effects, Kind, Label, Local, Run, Shape, Type, Value};

/// Instructions that are written alike.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Binary,
    Compare,
    Cast,
    /// This many typed operands.
    Operands(usize),
    Gep,
    Alloca,
    Load,
    Fence,
    VaArg,
    Phi,
    Call,
    LandingPad,
    Funclet,
    Jump,
}

#[rustfmt::skip]
fn syntax(opcode: &str) -> Option<Syntax> {
    Some(match opcode {
        "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr" | "and"
        | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => Syntax::Binary,
        "icmp" | "fcmp" => Syntax::Compare,
        "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp"
        | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast" => Syntax::Cast,
        "unreachable" => Syntax::Operands(0),
        "fneg" | "freeze" | "extractvalue" | "resume" => Syntax::Operands(1),
        "store" | "atomicrmw" | "extractelement" | "insertvalue" => Syntax::Operands(2),
        "select" | "insertelement" | "shufflevector" | "cmpxchg" => Syntax::Operands(3),
        "getelementptr" => Syntax::Gep,
        "alloca" => Syntax::Alloca,
        "load" => Syntax::Load,
        "fence" => Syntax::Fence,
        "va_arg" => Syntax::VaArg,
        "phi" => Syntax::Phi,
        "call" | "invoke" | "callbr" => Syntax::Call,
        "landingpad" => Syntax::LandingPad,
        "catchswitch" | "catchpad" | "cleanuppad" | "catchret" | "cleanupret" => Syntax::Funclet,
        "ret" | "br" | "switch" | "indirectbr" => Syntax::Jump,
        _ => return None,
    })
}

fn kind(opcode: &str) -> Kind {
    match opcode {
        "phi" => Kind::Phi,
        "landingpad" | "catchpad" | "cleanuppad" => Kind::Pad,
        "br" | "switch" => Kind::Branch,
        "invoke" => Kind::Invoke,
        "ret" | "unreachable" | "resume" | "indirectbr" | "callbr" => Kind::Exit,
        "catchswitch" | "catchret" | "cleanupret" => Kind::Exit,
        _ => Kind::Ordinary,
    }
}

fn is_tail_marker(word: &str) -> bool {
    matches!(word, "tail" | "musttail" | "notail")
}

#[rustfmt::skip]
fn is_flag(word: &str) -> bool {
    matches!(word,
        "nuw" | "nsw" | "exact" | "disjoint" | "nneg" | "samesign" | "inbounds" | "nusw" | "fast"
        | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc" | "volatile" | "atomic"
        | "weak" | "inalloca" | "swifterror")
}

fn is_ordering(word: &str) -> bool {
    matches!(word, "unordered" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst")
}

pub fn starts_instruction(word: &str) -> bool {
    syntax(word).is_some() || is_tail_marker(word)
}

impl Reader<'_, '_> {
    pub fn instruction(&mut self, block: BlockId) -> Result<Kind, Fault> {
        let start = self.cursor.span;
        let name = self.local_definition();
        if name.is_some() {
            self.cursor.expect("=")?;
        }
        let pools = |reader: &Self| {
            let (unit, scope) = (&reader.unit, &reader.scope);
            [
                unit.operands.len() + scope.operands.len(),
                unit.labels.len() + scope.labels.len(),
                unit.details.len(),
            ]
        };
        let before = pools(self);
        if is_tail_marker(self.cursor.text) {
            self.take_flag();
        }
        let Some(syntax) = syntax(self.cursor.text) else {
            return Err(self.cursor.unexpected("an instruction"));
        };
        let opcode = self.cursor.take();
        let mut effects = Effects::default();
        let (mut volatile, mut atomic) = (false, false);
        while is_flag(self.cursor.text) {
            volatile |= self.cursor.at("volatile");
            atomic |= self.cursor.at("atomic");
            self.take_flag();
        }
        let mut ty = self.body(syntax, opcode, &mut effects)?;
        self.trailers(opcode, &mut ty)?;

        let kind = kind(opcode);
        match opcode {
            _ if atomic => effects = Effects::ANYTHING,
            "load" => {
                effects = Effects { reads: true, stops: volatile, stays: volatile, writes: false }
            }
            "store" => {
                effects = Effects { writes: true, stops: volatile, stays: true, reads: false }
            }
            "fence" | "cmpxchg" | "atomicrmw" | "va_arg" => effects = Effects::ANYTHING,
            _ if syntax == Syntax::Funclet => effects = Effects::ANYTHING,
            _ => effects.stays |= !matches!(kind, Kind::Ordinary | Kind::Phi),
        }
        let name = match name {
            Some(name) if ty == self.void => {
                return Err(Fault::new(name, "this instruction has no result to name"));
            }
            None if ty == self.void => Label::None,
            _ => self.define(name, Local::Value(self.unit.values.next_idx()))?,
        };
        let after = pools(self);
        let [operands, labels, details] = [0, 1, 2].map(|pool| Run::new(before[pool], after[pool]));
        let (opcode, span) = (Some(self.symbols.intern(opcode)), self.cursor.since(start));
        self.unit.values.push(Value {
            kind,
            effects,
            ty,
            opcode,
            block: Some(block),
            span,
            name,
            operands,
            labels,
            details,
        });
        Ok(kind)
    }

    fn take_flag(&mut self) {
        let word = self.cursor.take();
        self.flag(word);
    }

    /// Reads what follows the opcode and flags, and returns the result's type.
    fn body(&mut self, syntax: Syntax, opcode: &str, effects: &mut Effects) -> Result<Type, Fault> {
        if syntax == Syntax::Compare || opcode == "atomicrmw" {
            if self.cursor.token != Token::Word || starts_type(self.cursor.text) {
                return Err(self.cursor.unexpected("a predicate or operation"));
            }
            self.take_flag();
        }
        match syntax {
            Syntax::Binary | Syntax::Compare => {
                let ty = self.typed_operand()?;
                self.cursor.expect(",")?;
                self.operand(ty)?;
                if syntax == Syntax::Binary {
                    return Ok(ty);
                }
                let bit = self.intern(Shape::Integer(1));
                Ok(self.with_lanes_of(ty, bit))
            }
            Syntax::Cast | Syntax::VaArg => {
                self.typed_operand()?;
                self.cursor.expect(if syntax == Syntax::Cast { "to" } else { "," })?;
                self.ty()
            }
            Syntax::Operands(count) => self.operands(opcode, count),
            Syntax::Gep => {
                let stepped = self.ty()?;
                self.unit.details.push(Detail::Stepped(stepped));
                self.cursor.expect(",")?;
                self.typed_operand()
            }
            Syntax::Alloca => self.ty().map(|_| self.pointer),
            Syntax::Load => {
                let ty = self.ty()?;
                self.cursor.expect(",")?;
                self.typed_operand().map(|_| ty)
            }
            Syntax::Fence => Ok(self.void),
            Syntax::Phi => {
                let ty = self.ty()?;
                if self.cursor.at("[") {
                    self.phi_input(ty)?;
                }
                Ok(ty)
            }
            Syntax::Call => self.call(opcode, effects),
            Syntax::LandingPad => {
                let ty = self.ty()?;
                self.cursor.eat("cleanup");
                while self.cursor.eat("catch") || self.cursor.eat("filter") {
                    self.typed_operand()?;
                }
                Ok(ty)
            }
            Syntax::Funclet => self.funclet(opcode),
            Syntax::Jump => self.jump(opcode).map(|()| self.void),
        }
    }

    fn operands(&mut self, opcode: &str, count: usize) -> Result<Type, Fault> {
        let mut types = [self.void; 3];
        for (index, ty) in types[..count].iter_mut().enumerate() {
            if index > 0 {
                self.cursor.expect(",")?;
            }
            *ty = self.typed_operand()?;
        }
        Ok(match opcode {
            "store" | "resume" => self.void,
            "select" | "atomicrmw" => types[1],
            "extractelement" => self.unit.types.scalar(types[0]),
            "shufflevector" => self.with_lanes_of(types[2], self.unit.types.scalar(types[0])),
            "cmpxchg" => {
                let fields = vec![types[1], self.intern(Shape::Integer(1))];
                self.intern(Shape::Struct { fields, packed: false })
            }
            _ => types[0],
        })
    }

    /// `element`, made a vector if `model` is one.
    fn with_lanes_of(&mut self, model: Type, element: Type) -> Type {
        match *self.unit.types.shape(model) {
            Shape::Vector { lanes, scalable, .. } => {
                self.intern(Shape::Vector { lanes, scalable, element })
            }
            _ => element,
        }
    }

    /// Reads the parts that may or may not follow: orderings, indices, alignment and metadata.
    fn trailers(&mut self, opcode: &str, ty: &mut Type) -> Result<(), Fault> {
        if self.cursor.eat("syncscope") {
            self.cursor.skip()?;
        }
        while is_ordering(self.cursor.text) {
            self.take_flag();
        }
        while self.cursor.eat(",") {
            let span = self.cursor.span;
            match opcode {
                _ if self.cursor.token == Token::MetadataName => {
                    let attachment = self.attachment()?;
                    self.unit.details.push(attachment);
                }
                _ if self.cursor.eat("align") => {
                    let align: u64 = self.cursor.integer()?;
                    if !align.is_power_of_two() {
                        return Err(Fault::new(
                            self.cursor.since(span),
                            "an alignment must be a power of two",
                        ));
                    }
                    self.unit.details.push(Detail::Align(align.min(1 << 30) as u32));
                }
                "alloca" if self.cursor.at("addrspace") => {
                    let space = self.address_space()?;
                    *ty = self.intern(Shape::Pointer { space, to: None });
                }
                "alloca" => _ = self.typed_operand()?,
                "getelementptr" => {
                    let index = self.typed_operand()?;
                    if *ty == self.unit.types.scalar(*ty) {
                        *ty = self.with_lanes_of(index, *ty);
                    }
                }
                "phi" => self.phi_input(*ty)?,
                "extractvalue" | "insertvalue" => {
                    let (index_type, index) =
                        (self.intern(Shape::Integer(32)), self.cursor.text.parse());
                    let member = index.ok().and_then(|index| self.unit.types.member(*ty, index));
                    if opcode == "extractvalue" {
                        *ty = member
                            .ok_or_else(|| Fault::new(span, "the aggregate has no such member"))?;
                    }
                    self.operand(index_type)?;
                }
                _ => return Err(self.cursor.unexpected("`align` or metadata")),
            }
        }
        Ok(())
    }

    fn phi_input(&mut self, ty: Type) -> Result<(), Fault> {
        self.cursor.expect("[")?;
        self.operand(ty)?;
        self.cursor.expect(",")?;
        self.label()?;
        self.cursor.expect("]")
    }

    pub fn successor(&mut self) -> Result<(), Fault> {
        self.cursor.expect("label")?;
        self.label()
    }

    pub fn successors(&mut self) -> Result<(), Fault> {
        self.cursor.expect("[")?;
        self.list("]", Self::successor)
    }

    /// `value, label %block`.
    fn case(&mut self) -> Result<(), Fault> {
        self.typed_operand()?;
        self.cursor.expect(",")?;
        self.successor()
    }

    fn jump(&mut self, opcode: &str) -> Result<(), Fault> {
        match opcode {
            "ret" => match self.ty()? {
                ty if ty == self.void => Ok(()),
                ty => self.operand(ty),
            },
            "br" if self.cursor.at("label") => self.successor(),
            "br" => {
                self.case()?;
                self.cursor.expect(",")?;
                self.successor()
            }
            "switch" => {
                self.case()?;
                self.cursor.expect("[")?;
                while !self.cursor.eat("]") {
                    self.case()?;
                }
                Ok(())
            }
            _ => {
                self.typed_operand()?;
                self.cursor.expect(",")?;
                self.successors()
            }
        }
    }

    fn funclet(&mut self, opcode: &str) -> Result<Type, Fault> {
        self.scope.has_funclets = true;
        let name = self.symbols.intern("token");
        let token = self.intern(Shape::Opaque(name));
        let returns = opcode.ends_with("ret");
        self.cursor.expect(if returns { "from" } else { "within" })?;
        self.operand(token)?;
        match opcode {
            "catchswitch" => self.successors()?,
            "catchret" => self.cursor.expect("to").and_then(|()| self.successor())?,
            "cleanupret" => {}
            _ => self
                .cursor
                .expect("[")
                .and_then(|()| self.list("]", |reader| reader.call_argument(None).map(drop)))?,
        }
        if self.cursor.eat("unwind") {
            if self.cursor.eat("to") { self.cursor.expect("caller")? } else { self.successor()? }
        }
        Ok(if returns { self.void } else { token })
    }
}
