//! Interned text. Opcodes, types and a rule file's strings share one table, so facts need no
//! translation.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::ops::Index;

use index_vec::IndexVec;
use rustc_hash::FxBuildHasher;

use crate::diagnostic::Span;

id!(Symbol);

/// So many names are looked up together.
const RUN: usize = 64;
/// A table of no more stays in cache.
const CACHED_SLOTS: usize = 1 << 16;

#[derive(Clone, Default)]
pub struct Symbols {
    text: String,
    spans: IndexVec<Symbol, Span>,
    /// A hash, which is never zero, and its symbol; at or after the slot that the hash gives. It is
    /// no library's table, since [`Self::intern_all`] must read slots ahead of their use.
    slots: Vec<(u32, u32)>,
}

#[inline]
fn hash(name: &str) -> u32 {
    (FxBuildHasher.hash_one(name) as u32).max(1)
}

impl Symbols {
    #[inline]
    pub fn intern(&mut self, name: &str) -> Symbol {
        self.make_room(1);
        self.enter(name, hash(name))
    }

    /// Quicker than one by one once the table is large, since the waits for memory overlap.
    pub fn intern_all(&mut self, names: &[&str], mut found: impl FnMut(Symbol)) {
        for names in names.chunks(RUN) {
            self.make_room(names.len());
            let hashes = self.fetch(names);
            names.iter().zip(hashes).for_each(|(name, hash)| found(self.enter(name, hash)));
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        !self.slots.is_empty() && self.slots[self.slot(name, hash(name))].0 != 0
    }

    /// Hashes the names, and brings into cache what searches for them will read.
    fn fetch(&self, names: &[&str]) -> [u32; RUN] {
        let hashes = std::array::from_fn(|at| names.get(at).map_or(0, |name| hash(name)));
        if self.slots.len() <= CACHED_SLOTS {
            return hashes;
        }
        black_box(hashes.iter().fold(0, |seen, &hash| seen ^ self.slots[self.home(hash)].1));
        let (mut symbols, mut count) = ([0; RUN], 0);
        for &hash in &hashes[..names.len()] {
            let (known, symbol) = self.slots[self.search(hash, |_| true)];
            (symbols[count % RUN], count) = (symbol as usize, count + usize::from(known != 0));
        }
        let spans = || symbols[..count].iter().map(|&symbol| self.spans[symbol]);
        black_box(spans().fold(0, |seen, span| seen ^ span.end));
        let byte = |at: u32| self.text.as_bytes().get(at as usize).unwrap_or(&0);
        black_box(spans().fold(0, |seen, span| seen ^ byte(span.start) ^ byte(span.end)));
        hashes
    }

    /// In the order of their numbers.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.spans.iter().map(|span| span.of(&self.text))
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    /// The first slot from the hash's own on that is empty, or whose symbol `is_it`.
    #[inline]
    fn search(&self, hash: u32, is_it: impl Fn(u32) -> bool) -> usize {
        let mut slot = self.home(hash);
        while let (known @ 1.., symbol) = self.slots[slot]
            && !(known == hash && is_it(symbol))
        {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    /// Where the name is, or would go.
    #[inline]
    fn slot(&self, name: &str, hash: u32) -> usize {
        self.search(hash, |symbol| {
            &self.text.as_bytes()[self.spans[symbol as usize].range()] == name.as_bytes()
        })
    }

    fn enter(&mut self, name: &str, hash: u32) -> Symbol {
        let slot = self.slot(name, hash);
        if self.slots[slot].0 == 0 {
            let span = Span::new(self.text.len(), self.text.len() + name.len());
            self.text.push_str(name);
            self.slots[slot] = (hash, self.spans.push(span).raw());
        }
        Symbol::from_raw(self.slots[slot].1)
    }

    #[inline]
    fn make_room(&mut self, more: usize) {
        let wanted = 2 * (self.spans.len() + more);
        if wanted > self.slots.len() {
            self.grow(wanted.next_power_of_two().max(256));
        }
    }

    #[cold]
    fn grow(&mut self, slots: usize) {
        let (mut old, mut count) = (std::mem::replace(&mut self.slots, vec![(0, 0); slots]), 0);
        // Half are empty, which no branch could guess.
        for at in 0..old.len() {
            (old[count], count) = (old[at], count + usize::from(old[at].0 != 0));
        }
        for &entry in &old[..count] {
            let slot = self.search(entry.0, |_| false);
            self.slots[slot] = entry;
        }
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        self.spans[symbol].of(&self.text)
    }
}
