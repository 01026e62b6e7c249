//! An ordered set of words: a mask of numbers below 64; or else a sorted vector while small, then a
//! bitset, or a tree if scattered.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use smallvec::SmallVec;

use crate::lang::Word;

/// A sorted vector is tried as a bitset each time that its length doubles from here.
const FEW: usize = 16;
/// Past this length, shifting a vector costs more than walking a tree.
const MANY: usize = 1024;
/// A bitset may spend this many bits on each element.
const SPARSEST: usize = 512;

#[derive(Clone, Debug)]
pub enum Set {
    Mask(u64),
    Few(SmallVec<[Word; 2]>),
    Bits(Box<Bits>),
    #[expect(clippy::box_collection, reason = "keeps the common variant small")]
    Tree(Box<BTreeSet<Word>>),
}

#[derive(Clone, Debug)]
pub struct Bits {
    /// The element that the lowest bit stands for, divided by 64.
    first: i32,
    blocks: Vec<u64>,
    count: usize,
}

impl Default for Set {
    fn default() -> Self {
        Set::Mask(0)
    }
}

impl Set {
    #[inline]
    pub fn one(element: Word) -> Self {
        match element {
            0..64 => Set::Mask(bit(element)),
            _ => Set::Few(SmallVec::from_buf_and_len([element, 0], 1)),
        }
    }

    #[inline]
    pub fn single(&self) -> Option<Word> {
        match self {
            Set::Mask(mask) if mask.is_power_of_two() => Some(mask.trailing_zeros() as Word),
            Set::Few(few) if let [only] = few[..] => Some(only),
            _ => None,
        }
    }

    /// The least element of a set that has one.
    pub fn first(&self) -> Word {
        let found = self.scan(Word::MIN, Word::MAX, false, ControlFlow::Break);
        found.break_value().expect("no stored set is empty")
    }

    pub fn len(&self) -> usize {
        match self {
            Set::Mask(mask) => mask.count_ones() as usize,
            Set::Few(few) => few.len(),
            Set::Bits(bits) => bits.count,
            Set::Tree(tree) => tree.len(),
        }
    }

    #[inline]
    pub fn contains(&self, element: Word) -> bool {
        match self {
            Set::Mask(mask) => (0..64).contains(&element) && mask & bit(element) != 0,
            Set::Few(few) => few.binary_search(&element).is_ok(),
            Set::Bits(bits) => bits
                .blocks
                .get(bits.index(element >> 6))
                .is_some_and(|block| block & bit(element) != 0),
            Set::Tree(tree) => tree.contains(&element),
        }
    }

    /// Returns whether the element is new.
    #[inline]
    pub fn insert(&mut self, element: Word) -> bool {
        match self {
            Set::Mask(mask) if (0..64).contains(&element) => {
                return std::mem::replace(mask, *mask | bit(element)) & bit(element) == 0;
            }
            &mut Set::Mask(mask) => {
                let mut few: SmallVec<_> = ones(mask).collect();
                few.insert(if element < 0 { 0 } else { few.len() }, element);
                *self = Set::Few(few);
            }
            Set::Few(few) => match few.binary_search(&element) {
                Ok(_) => return false,
                Err(place) => few.insert(place, element),
            },
            Set::Bits(bits) => {
                if bits.cover(element >> 6, element >> 6, 1) {
                    return bits.merge(element >> 6, bit(element)) != 0;
                }
                *self = Set::Tree(Box::new(self.to_vec().into_iter().chain([element]).collect()));
            }
            Set::Tree(tree) => {
                if !tree.insert(element) {
                    return false;
                }
            }
        }
        if self.len() >= FEW && self.len().is_power_of_two() {
            self.reshape();
        }
        true
    }

    #[cold]
    fn reshape(&mut self) {
        let elements = self.to_vec();
        let (first, last) = (elements[0] >> 6, elements[elements.len() - 1] >> 6);
        let mut bits = Bits { first, blocks: Vec::new(), count: 0 };
        if bits.cover(first, last, elements.len()) {
            elements.iter().for_each(|&element| _ = bits.merge(element >> 6, bit(element)));
            *self = Set::Bits(Box::new(bits));
        } else if elements.len() == MANY {
            *self = Set::Tree(Box::new(elements.into_iter().collect()));
        }
    }

    /// Adds all of `other`, and adds to `new` whatever was not here before.
    pub fn union(&mut self, other: &Set, mut new: Option<&mut Set>) {
        if let (Set::Mask(ours), Set::Mask(theirs)) = (&mut *self, other) {
            let added = Set::Mask(theirs & !std::mem::replace(ours, *ours | theirs));
            return new.into_iter().for_each(|new| new.union(&added, None));
        }
        if let (Set::Bits(ours), Set::Bits(theirs)) = (&mut *self, other)
            && ours.cover(theirs.first, theirs.first + theirs.blocks.len() as i32 - 1, theirs.count)
        {
            for (block, &mask) in (theirs.first..).zip(&theirs.blocks) {
                let added = ours.merge(block, mask);
                if let Some(new) = new.as_mut().filter(|_| added != 0) {
                    new.insert_block(block, added);
                }
            }
            return;
        }
        other.for_each(|element| {
            if self.insert(element)
                && let Some(new) = &mut new
            {
                new.insert(element);
            }
        });
    }

    fn insert_block(&mut self, block: i32, mut mask: u64) {
        while mask != 0 {
            if let Set::Bits(bits) = self
                && bits.cover(block, block, 1)
            {
                bits.merge(block, mask);
                return;
            }
            self.insert(block << 6 | mask.trailing_zeros() as i32);
            mask &= mask - 1;
        }
    }

    /// Visits the elements in `low..=high`, in rising or falling order, until `visit` breaks.
    #[inline]
    pub fn scan<B>(
        &self,
        low: Word,
        high: Word,
        falling: bool,
        mut visit: impl FnMut(Word) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if low > high {
            return ControlFlow::Continue(());
        }
        match self {
            Set::Mask(_) if high < 0 || low >= 64 => ControlFlow::Continue(()),
            &Set::Mask(mask) => scan_block(0, mask, low, high, falling, &mut visit),
            Set::Few(few) => {
                let within = &few[few.partition_point(|&element| element < low)
                    ..few.partition_point(|&element| element <= high)];
                either_way(within.iter().copied(), falling, visit)
            }
            Set::Tree(tree) => either_way(tree.range(low..=high).copied(), falling, visit),
            Set::Bits(bits) => {
                let blocks = (low >> 6).max(bits.first)
                    ..=(high >> 6).min(bits.first + bits.blocks.len() as i32 - 1);
                either_way(blocks, falling, |block| {
                    scan_block(
                        block,
                        bits.blocks[bits.index(block)],
                        low,
                        high,
                        falling,
                        &mut visit,
                    )
                })
            }
        }
    }

    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(Word)) {
        if let Set::Few(few) = self {
            return few.iter().copied().for_each(visit);
        }
        let _: ControlFlow<()> = self.scan(Word::MIN, Word::MAX, false, |element| {
            visit(element);
            ControlFlow::Continue(())
        });
    }

    fn to_vec(&self) -> Vec<Word> {
        let mut elements = Vec::with_capacity(self.len());
        self.for_each(|element| elements.push(element));
        elements
    }
}

#[inline]
fn either_way<B>(
    mut items: impl DoubleEndedIterator<Item = i32>,
    falling: bool,
    mut visit: impl FnMut(i32) -> ControlFlow<B>,
) -> ControlFlow<B> {
    while let Some(item) = if falling { items.next_back() } else { items.next() } {
        visit(item)?;
    }
    ControlFlow::Continue(())
}

/// For a block that overlaps `low..=high`.
#[inline]
fn scan_block<B>(
    block: i32,
    mut mask: u64,
    low: Word,
    high: Word,
    falling: bool,
    visit: &mut impl FnMut(Word) -> ControlFlow<B>,
) -> ControlFlow<B> {
    mask &= if block == low >> 6 { !(bit(low) - 1) } else { !0 };
    mask &= if block == high >> 6 { bit(high) | (bit(high) - 1) } else { !0 };
    while mask != 0 {
        let place = if falling { mask.ilog2() } else { mask.trailing_zeros() };
        mask ^= 1 << place;
        visit(block << 6 | place as i32)?;
    }
    ControlFlow::Continue(())
}

fn ones(mask: u64) -> impl Iterator<Item = Word> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as Word)
}

fn bit(element: Word) -> u64 {
    1 << (element & 63)
}

impl Bits {
    /// Out of bounds for a block below the first.
    fn index(&self, block: i32) -> usize {
        (block - self.first) as usize
    }

    /// Grows to hold the blocks `low..=high`, unless that is too sparse even for `added` more.
    #[inline]
    fn cover(&mut self, low: i32, high: i32, added: usize) -> bool {
        let end = self.first + self.blocks.len() as i32;
        if low >= self.first && high < end {
            return true;
        }
        let (first, end) = (low.min(self.first), end.max(high + 1));
        if (end - first) as usize * 64 > (self.count + added) * SPARSEST {
            return false;
        }
        if first < self.first {
            // Room to spare, so that falling insertions do not each move everything.
            let first = (first - self.blocks.len() as i32 / 4).max(Word::MIN >> 6);
            self.blocks.splice(0..0, std::iter::repeat_n(0, (self.first - first) as usize));
            self.first = first;
        }
        self.blocks.resize((end - self.first) as usize, 0);
        true
    }

    /// Returns the bits that are new.
    #[inline]
    fn merge(&mut self, block: i32, mask: u64) -> u64 {
        let index = self.index(block);
        let added = mask & !self.blocks[index];
        self.blocks[index] |= added;
        self.count += added.count_ones() as usize;
        added
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate(random: &mut fastrand::Rng) -> (Set, BTreeSet<Word>) {
        let centre = [0, 32, Word::MIN, Word::MAX][random.usize(..4)];
        let spread = 1 << random.u32(2..31);
        let (mut set, mut twin) = (Set::default(), BTreeSet::new());
        for _ in 0..1 << random.u32(..12) {
            let element = if random.u32(..500) == 0 {
                random.i32(..)
            } else {
                centre.saturating_add(random.i32(-spread..spread))
            };
            assert_eq!(set.insert(element), twin.insert(element));
        }
        (set, twin)
    }

    #[test]
    fn agrees_with_the_standard_set() {
        for seed in 0..400 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let ((mut set, mut twin), (other, other_twin)) = (generate(random), generate(random));
            let mut new = Set::default();
            set.union(&other, Some(&mut new));
            assert!(new.to_vec().iter().eq(other_twin.difference(&twin)), "seed {seed}");
            twin.extend(other_twin);
            assert_eq!(set.len(), twin.len());

            let all = Vec::from_iter(twin.iter().copied());
            let mut near = || all[random.usize(..all.len())].saturating_add(random.i32(-2..3));
            let (low, high) = (near(), near());
            assert_eq!(set.contains(low), twin.contains(&low));
            let mut seen = Vec::new();
            let _ = set.scan::<()>(low, high, true, |element| {
                seen.push(element);
                ControlFlow::Continue(())
            });
            assert!(
                seen.iter().rev().eq(all.iter().filter(|element| (low..=high).contains(element))),
                "seed {seed}"
            );
        }
    }
}
