//! Interned text. Opcodes, types and a rule file's strings share one table, so facts need no
//! translation.

use std::hash::BuildHasher;
use std::ops::Index;

use hashbrown::HashTable;
use index_vec::IndexVec;
use rustc_hash::FxBuildHasher;

use crate::diagnostic::Span;

id!(Symbol);

#[derive(Clone, Default)]
pub struct Symbols {
    text: String,
    spans: IndexVec<Symbol, Span>,
    table: HashTable<Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, name: &str) -> Symbol {
        let Self { text, spans, table } = self;
        let hash = FxBuildHasher.hash_one(name);
        let same = |&known: &Symbol| &text.as_bytes()[spans[known].range()] == name.as_bytes();
        if let Some(&known) = table.find(hash, same) {
            return known;
        }
        let symbol = spans.push(Span::new(text.len(), text.len() + name.len()));
        text.push_str(name);
        table.insert_unique(hash, symbol, |&old| FxBuildHasher.hash_one(spans[old].of(text)));
        symbol
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        self.spans[symbol].of(&self.text)
    }
}
