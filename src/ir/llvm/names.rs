//! The names and constants of the function being read. Uses may come before definitions, so they
//! are resolved at its end.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::cursor::{Name, Token, canonical};
use super::reader::Reader;
use crate::diagnostic::{Fault, Span};
use crate::ir::{Detail, Kind, Label, Local, Mention, Role, Run, Shape, Type, Value, ValueId};

#[derive(Clone, Copy)]
pub enum Reference {
    /// An index into [`Scope::uses`].
    Local(u32),
    /// An index into [`Scope::constants`].
    Constant(u32),
}

pub struct Constant {
    pub ty: Type,
    pub span: Span,
    pub detail: Option<Detail>,
    pub operands: SmallVec<[u32; 2]>,
}

/// What a use needs its name to stand for.
#[derive(Clone, Copy)]
pub enum Wanted {
    Block,
    Type(Type),
    /// A callee, whose type is not written.
    Pointer,
}

struct Use {
    span: Span,
    wanted: Wanted,
    role: Role,
}

#[derive(Default)]
pub struct Scope<'t> {
    /// What `%0`, `%1` and so on stand for, up to the first gap.
    numbered: Vec<Local>,
    names: HashTable<(Name<'t>, Local)>,
    /// A guess at how many there will be, if there are any.
    expected_names: usize,
    next_number: u32,
    pub has_funclets: bool,
    uses: Vec<Use>,
    /// These two continue the unit's pools.
    pub operands: Vec<(Reference, Span)>,
    pub labels: Vec<u32>,
    pub constants: Vec<Constant>,
    known_constants: FxHashMap<(Type, Cow<'t, str>), u32>,
}

/// Names that differ only at the end, as `%v120` and `%v121` do, get neighbouring slots. In a huge
/// function that spares most of the misses of cache.
fn hash(name: &Name) -> u64 {
    let packed = match *name {
        Name::Number(number) => u64::from(number),
        Name::Short(packed) => packed,
        Name::Text(_) => return FxBuildHasher.hash_one(name),
    };
    // The table tells neighbours apart by the top seven bits.
    FxBuildHasher.hash_one(packed >> 4).wrapping_add((packed & 15) * (1 << 57 | 1))
}

impl<'t> Scope<'t> {
    pub fn add_constant(&mut self, constant: Constant, text: &'t str) -> u32 {
        // A global is one value, however its name is quoted.
        let spelled = constant.span.of(text);
        let global = spelled
            .strip_prefix('@')
            .filter(|name| name.starts_with('"'))
            .map(|name| Cow::Owned(format!("@{}", canonical(name))));
        *self.known_constants.entry((constant.ty, global.unwrap_or(spelled.into()))).or_insert_with(
            || {
                self.constants.push(constant);
                self.constants.len() as u32 - 1
            },
        )
    }

    /// Returns whether the name is new.
    fn insert(&mut self, name: Name<'t>, target: Local) -> bool {
        if matches!(name, Name::Number(number) if number as usize == self.numbered.len()) {
            self.numbered.push(target);
            return true;
        }
        let rehash = |entry: &(Name, Local)| hash(&entry.0);
        self.names.reserve(std::mem::take(&mut self.expected_names), rehash);
        let entry = self.names.entry(hash(&name), |entry| entry.0 == name, rehash);
        let Entry::Vacant(free) = entry else { return false };
        free.insert((name, target));
        true
    }

    fn get(&self, name: &Name) -> Option<Local> {
        match *name {
            Name::Number(number) if let Some(&target) = self.numbered.get(number as usize) => {
                Some(target)
            }
            _ => self.names.find(hash(name), |entry| entry.0 == *name).map(|entry| entry.1),
        }
    }

    /// Makes ready for a function of so many bytes.
    pub fn clear(&mut self, bytes: usize) {
        // Clearing costs a table's capacity, which one huge function must not fix for the rest.
        const SMALL: usize = 256;
        self.names.clear();
        self.names.shrink_to(SMALL, |entry| hash(&entry.0));
        self.numbered.clear();
        self.expected_names = bytes / 64;
        self.known_constants.clear();
        self.known_constants.shrink_to(SMALL);
        self.next_number = 0;
        self.has_funclets = false;
        self.uses.clear();
        self.operands.clear();
        self.labels.clear();
        self.constants.clear();
    }
}

impl Reader<'_, '_> {
    /// Takes the local name under the cursor as a use.
    pub fn mention(&mut self, wanted: Wanted, role: Role) -> u32 {
        self.scope.uses.push(Use { span: self.cursor.span, wanted, role });
        self.cursor.take();
        self.scope.uses.len() as u32 - 1
    }

    /// Takes a block's name as one of the instruction's labels.
    pub fn label(&mut self) -> Result<(), Fault> {
        if self.cursor.token != Token::Local {
            return Err(self.cursor.unexpected("the name of a block"));
        }
        let index = self.mention(Wanted::Block, Role::Use(self.unit.values.next_idx()));
        self.scope.labels.push(index);
        Ok(())
    }

    /// Gives `target` the name at `span`, which has no sigil, or else the next number.
    pub fn define(&mut self, span: Option<Span>, target: Local) -> Result<Label, Fault> {
        let (text, next) = (self.unit.text, self.scope.next_number);
        let name = span.map_or(Name::Number(next), |span| Name::new(span.of(text)));
        let place = span.unwrap_or(self.cursor.span);
        let label = match name {
            Name::Number(number) if number < next || number == u32::MAX => {
                return Err(Fault::new(
                    place,
                    format!("numbers must rise: the next free one is {next}"),
                ));
            }
            Name::Number(number) => {
                self.scope.next_number = number + 1;
                Label::Number(number)
            }
            Name::Short(_) | Name::Text(_) => Label::Text(place),
        };
        if !self.scope.insert(name, target) {
            return Err(Fault::new(place, format!("`%{}` is defined twice", place.of(text))));
        }
        self.unit.mentions.extend(span.map(|span| Mention {
            span,
            target,
            role: Role::Definition,
        }));
        Ok(label)
    }

    /// Moves the function's operands, labels and constants into the unit.
    pub fn resolve_names(&mut self) -> Result<(), Fault> {
        let first_use = self.unit.mentions.len();
        for index in 0..self.scope.uses.len() {
            let mention = self.resolve(index)?;
            self.unit.mentions.push(mention);
        }
        let (unit, scope) = (&mut self.unit, &self.scope);
        let first_constant = unit.values.next_idx();
        let target = |index: u32| unit.mentions[first_use + index as usize].target;
        unit.operands.extend(scope.operands.iter().map(|&(reference, _)| match reference {
            Reference::Constant(index) => first_constant + index as usize,
            Reference::Local(index) if let Local::Value(value) = target(index) => value,
            Reference::Local(_) => unreachable!("`resolve` checked the kind"),
        }));
        unit.operand_spans.extend(scope.operands.iter().map(|&(_, span)| span));
        unit.labels.extend(scope.labels.iter().map(|&index| match target(index) {
            Local::Block(block) => block,
            Local::Value(_) => unreachable!("`resolve` checked the kind"),
        }));
        for constant in &scope.constants {
            let (operands, details) = (unit.operands.len(), unit.details.len());
            unit.operands
                .extend(constant.operands.iter().map(|&index| first_constant + index as usize));
            unit.details.extend(constant.detail);
            if let Some(Detail::Global { name, .. }) = constant.detail {
                let global = self.module.and_then(|module| {
                    module.globals.get(&Name::new(&self.symbols[name])).map(|global| global.align)
                });
                unit.details.extend(global.flatten().map(Detail::Align));
            }
            unit.values.push(Value {
                operands: Run::new(operands, unit.operands.len()),
                details: Run::new(details, unit.details.len()),
                ..Value::new(Kind::Constant, constant.ty, constant.span)
            });
        }
        unit.operand_spans.resize(unit.operands.len(), Span::default());
        Ok(())
    }

    fn resolve(&mut self, index: usize) -> Result<Mention, Fault> {
        let Use { span, wanted, role } = self.scope.uses[index];
        let text = span.of(self.unit.text);
        let fault = |cause: &str| Err(Fault::new(span, format!("`{text}` {cause}")));
        let Some(target) = self.scope.get(&Name::new(&text[1..])) else {
            return fault("is not defined");
        };
        match (target, wanted) {
            (Local::Block(_), Wanted::Block) => {}
            (Local::Block(_), _) => return fault("is a block, not a value"),
            (Local::Value(_), Wanted::Block) => return fault("is a value, not a block"),
            (Local::Value(value), Wanted::Pointer)
                if !matches!(
                    self.unit.types.shape(self.unit.values[value].ty),
                    Shape::Pointer { .. }
                ) =>
            {
                return fault("is called, but is no pointer");
            }
            (Local::Value(value), Wanted::Type(ty)) if !self.agree(value, ty) => {
                let (defined, used) =
                    (&self.symbols[self.unit.values[value].ty], &self.symbols[ty]);
                return fault(&format!("has type `{defined}`, but is used as `{used}`"));
            }
            (Local::Value(_), _) => {}
        }
        Ok(Mention { span, target, role })
    }

    fn agree(&mut self, value: ValueId, used: Type) -> bool {
        let (types, Value { ty: defined, opcode, .. }) =
            (&self.unit.types, &mut self.unit.values[value]);
        let is_typed =
            |ty| matches!(types.shape(types.scalar(ty)), Shape::Pointer { to: Some(_), .. });
        // With typed pointers, only its uses say what an `alloca` or `getelementptr` points to.
        if *defined != used
            && is_typed(used)
            && opcode
                .is_some_and(|opcode| matches!(&self.symbols[opcode], "alloca" | "getelementptr"))
        {
            *defined = used;
        }
        *defined == used
    }
}
