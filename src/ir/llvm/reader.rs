//! The reader's state. The grammar is in the neighbouring files, one topic each.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::module::Module;
use super::names::Scope;
use crate::diagnostic::{Fault, Span};
use crate::ir::{Detail, Shape, Type, Unit};
use crate::symbols::Symbols;

/// How deeply types and constant expressions may nest.
const MAX_NESTING: usize = 256;

pub struct Reader<'a, 't> {
    pub cursor: Cursor<'t>,
    pub symbols: &'a mut Symbols,
    pub unit: Unit<'t>,
    /// `None` while the module itself is being scanned.
    pub module: Option<&'a Module<'t>>,
    pub scope: Scope<'t>,
    /// Named types whose definitions have yet to be looked up, and where each was met.
    pub unresolved: Vec<(Type, Span)>,
    pub spellings: FxHashMap<&'t str, Type>,
    pub void: Type,
    pub pointer: Type,
    nesting: usize,
}

impl<'a, 't> Reader<'a, 't> {
    pub fn new(text: &'t str, symbols: &'a mut Symbols, module: Option<&'a Module<'t>>) -> Self {
        let mut unit = Unit { text, ..Unit::default() };
        let void = unit.types.intern(Shape::Void, symbols);
        let pointer = unit.types.intern(Shape::Pointer { space: 0, to: None }, symbols);
        // Rules may ask about these in a function that does not use them.
        [1, 8, 16, 32, 64, 128]
            .into_iter()
            .for_each(|bits| _ = unit.types.intern(Shape::Integer(bits), symbols));
        let (cursor, scope) = (Cursor::new(text, 0), Scope::default());
        Self {
            cursor,
            symbols,
            unit,
            module,
            scope,
            unresolved: Vec::new(),
            spellings: FxHashMap::default(),
            void,
            pointer,
            nesting: 0,
        }
    }

    pub fn intern(&mut self, shape: Shape) -> Type {
        self.unit.types.intern(shape, self.symbols)
    }

    pub fn flag(&mut self, word: &str) {
        self.unit.details.push(Detail::Flag(self.symbols.intern(word)));
    }

    pub fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.nesting == MAX_NESTING {
            return Err(self.cursor.too_deep(MAX_NESTING));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Reads items between commas, up to and including `close`.
    pub fn list(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.cursor.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.cursor.eat(close) {
                return Ok(());
            }
            if !self.cursor.eat(",") {
                return Err(self.cursor.unexpected(&format!("`,` or `{close}`")));
            }
        }
    }
}
