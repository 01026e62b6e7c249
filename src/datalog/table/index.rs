//! Finds the groups that have given words in some columns of their key.

use std::hint::black_box;

use smallvec::SmallVec;

use super::keys::{Group, NONE};
use crate::lang::Word;
use crate::tuples::hash;

/// Columns of the key, which is the row without its set column.
pub type Columns = SmallVec<[u8; 8]>;

/// What a key is filed under: its first column, or a hash of them all.
pub type Code = u32;

const FIRST_SLOTS: usize = 256;

/// Whether an array with so many slots is a fair price for so many keys.
pub fn is_dense(slots: usize, keys: usize) -> bool {
    slots <= 16 * keys + 8192
}

#[inline(always)]
pub fn slots_for(firsts: impl Iterator<Item = Word>) -> usize {
    firsts.fold(0, |most, first| most.max(first.cast_unsigned())) as usize + 1
}

/// Chains the groups whose keys have one code. A chain may hold strangers, so readers compare.
///
/// It is direct, an array on the first column, while that is dense and selective, as ids are.
#[derive(Default)]
pub struct Index {
    pub columns: Columns,
    /// Zero while it is direct.
    shift: u32,
    is_hashed_for_good: bool,
    /// The first group of each chain. With hashing, each is beside its code, at or after the slot
    /// that the code's high bits give; so neither a miss nor growing needs to read any key.
    heads: Vec<u32>,
    chains: usize,
    next: Vec<Group>,
}

/// An index's arrays, for a loop that only reads.
#[derive(Clone, Copy)]
pub struct Chains<'a> {
    shift: u32,
    heads: &'a [u32],
    next: &'a [Group],
}

impl Chains<'_> {
    #[inline(always)]
    pub fn code(self, mut key: impl Iterator<Item = Word>) -> Code {
        match self.shift {
            0 => key.next().unwrap_or(0).cast_unsigned(),
            _ => (hash(key) >> 32) as Code,
        }
    }

    /// Where in `heads` the chain's first group is or would be.
    #[inline(always)]
    fn place(self, code: Code) -> usize {
        if self.shift == 0 {
            return code as usize;
        }
        let (slots, mut slot) = (self.heads.as_chunks().0, (code >> self.shift) as usize);
        while let Some(&[known, head]) = slots.get(slot)
            && (known != code) & (head != NONE)
        {
            slot = (slot + 1) & (slots.len() - 1);
        }
        2 * slot + 1
    }

    #[inline(always)]
    pub fn first(self, code: Code) -> Group {
        self.heads.get(self.place(code)).copied().unwrap_or(NONE)
    }

    #[inline(always)]
    pub fn next(self, group: Group) -> Group {
        self.next.get(group as usize).copied().unwrap_or(NONE)
    }

    /// Brings where the codes' searches start into cache, with waits for memory that overlap.
    #[inline(always)]
    pub fn fetch(self, codes: impl Iterator<Item = Code>) {
        if self.heads.len() > 1 << 15 {
            let place = |code| ((code >> self.shift) as usize) << u32::from(self.shift != 0);
            black_box(codes.fold(0, |seen, code| seen ^ self.heads.get(place(code)).unwrap_or(&0)));
        }
    }
}

impl Index {
    pub fn new(columns: Columns, is_hashed: bool) -> Self {
        Self { columns, shift: is_hashed.into(), is_hashed_for_good: is_hashed, ..Self::default() }
    }

    #[inline(always)]
    pub fn chains(&self) -> Chains<'_> {
        Chains { shift: self.shift, heads: &self.heads, next: &self.next }
    }

    #[inline(always)]
    pub fn is_direct(&self) -> bool {
        self.shift == 0
    }

    pub fn count(&self) -> Group {
        self.next.len().saturating_sub(1) as Group
    }

    /// Adds the next group, for which there is room.
    #[inline(always)]
    pub fn link(&mut self, code: Code) -> Group {
        let (group, place) = (self.next.len() as Group, self.chains().place(code));
        let next = std::mem::replace(&mut self.heads[place], group);
        if self.shift != 0 {
            self.heads[place - 1] = code;
        }
        self.chains += usize::from(next == NONE);
        self.next.push(next);
        group
    }

    /// Prepares for more keys, with these first columns. `words` has those that it holds.
    #[inline(always)]
    pub fn make_room(
        &mut self,
        words: &[Word],
        width: usize,
        firsts: impl ExactSizeIterator<Item = Word>,
    ) {
        let (more, slots) = (firsts.len(), slots_for(firsts));
        if self.heads.len() < if self.is_direct() { slots } else { 3 * (self.chains + more) } {
            self.grow(words, width, more, slots);
        }
    }

    /// Empties it.
    #[cold]
    pub fn hash_for_good(&mut self) {
        *self = Self::new(std::mem::take(&mut self.columns), true);
    }

    pub fn clear(&mut self) {
        *self = Self::new(std::mem::take(&mut self.columns), self.is_hashed_for_good);
    }

    /// Renumbers the groups so that each chain's are neighbours, and returns each one's old number.
    /// `None` if the chains are short, or are so already.
    pub fn line_up(&mut self) -> Option<Vec<Group>> {
        let is_far = |(group, &next): (Group, &Group)| next != NONE && next + 8 < group;
        if 3 * (0..).zip(&self.next).filter(|&link| is_far(link)).count() < self.next.len() {
            return None;
        }
        let (mut old, mut next) = (vec![NONE], vec![NONE]);
        let stride = if self.is_direct() { 1 } else { 2 };
        for head in
            self.heads.iter_mut().skip(stride - 1).step_by(stride).filter(|head| **head != NONE)
        {
            let mut group = std::mem::replace(head, old.len() as Group);
            while group != NONE {
                old.push(group);
                group = self.next[group as usize];
                next.push(if group == NONE { NONE } else { old.len() as Group });
            }
        }
        self.next = next;
        Some(old)
    }

    /// Adds the groups that it does not have yet.
    pub fn catch_up(&mut self, words: &[Word], width: usize) {
        let (known, column) = (self.next.len().max(1) * width, self.columns[0] as usize);
        let firsts = words[known..].chunks_exact(width).map(|key| key[column]);
        self.make_room(&words[..known], width, firsts);
        self.link_all(words, width);
    }

    fn link_all(&mut self, words: &[Word], width: usize) {
        let mut codes = [0; 128];
        self.next.reserve((words.len() / width).max(FIRST_SLOTS) - self.next.len());
        for keys in words[self.next.len() * width..].chunks(codes.len() * width) {
            let (chains, columns) = (self.chains(), &self.columns[..]);
            let codes = &mut codes[..keys.len() / width];
            for (code, key) in codes.iter_mut().zip(keys.chunks_exact(width)) {
                *code = chains.code(columns.iter().map(|&column| key[column as usize]));
            }
            chains.fetch(codes.iter().copied());
            codes.iter().for_each(|&code| _ = self.link(code));
        }
    }

    /// Ids that once looked scattered may have filled in, so hashing is decided anew.
    #[inline(never)]
    fn grow(&mut self, words: &[Word], width: usize, more: usize, mut slots: usize) {
        if !self.is_direct() && !self.is_hashed_for_good {
            let known = words.chunks_exact(width).map(|key| key[self.columns[0] as usize]);
            slots = slots.max(slots_for(known));
        }
        let groups = self.next.len() + more;
        let is_direct = !self.is_hashed_for_good && is_dense(slots, groups);
        if is_direct != self.is_direct() {
            (self.heads, self.shift, self.chains) = (Vec::new(), 0, 0);
            self.next.clear();
        }
        if is_direct {
            self.heads.resize((slots + slots / 4).max(FIRST_SLOTS), NONE);
        } else {
            let chains = self.chains + groups - self.next.len();
            let slots = (3 * chains / 2 + 1).next_power_of_two().clamp(FIRST_SLOTS / 2, 1 << 31);
            let old = std::mem::replace(&mut self.heads, vec![NONE; 2 * slots]);
            self.shift = 32 - slots.ilog2();
            for &[code, head] in old.as_chunks().0.iter().filter(|[_, head]| *head != NONE) {
                let place = self.chains().place(code);
                (self.heads[place - 1], self.heads[place]) = (code, head);
            }
        }
        self.next.resize(self.next.len().max(1), NONE);
        self.link_all(words, width);
    }
}
