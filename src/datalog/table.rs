//! A relation's rows, stored as a map from all columns but one to the set of that one's values.

use smallvec::SmallVec;

use super::plan::Layout;
use super::set::Set;
use crate::lang::Word;
use crate::tuples::hash;

/// One key and its set.
pub type Group = u32;
pub const NONE: Group = Group::MAX;

/// Columns of the key, which is the row without its set column.
pub type Columns = SmallVec<[u8; 8]>;

/// An index stays a plain array while no first column is shared by more groups than this.
const LONGEST_CHAIN: usize = 6;
/// Room for this many groups is made at once, which spares most tables any growing.
const FIRST_GROUPS: usize = 1024;

#[derive(Default)]
pub struct Table {
    set_column: usize,
    dropped: Columns,
    width: usize,
    keys: Vec<Word>,
    sets: Vec<Set>,
    primary: Index,
    secondary: Vec<Index>,
}

/// Chains the groups whose keys fall in one slot. A chain may hold strangers, so readers compare.
#[derive(Default)]
pub struct Index {
    columns: Columns,
    /// If not, the slot is the first column itself: ids are small and dense, and need no hash.
    hashed: bool,
    heads: Vec<Group>,
    next: Vec<Group>,
}

impl Index {
    #[inline]
    fn slot(&self, mut key: impl Iterator<Item = Word>) -> usize {
        if !self.hashed {
            return key.next().unwrap_or(0).cast_unsigned() as usize;
        }
        (hash(key) >> (64 - self.heads.len().trailing_zeros())) as usize
    }

    /// The first group that may have `key` in this index's columns.
    #[inline]
    pub fn first(&self, key: impl Iterator<Item = Word>) -> Group {
        self.heads.get(self.slot(key)).copied().unwrap_or(NONE)
    }

    #[inline]
    pub fn next(&self, group: Group) -> Group {
        self.next[group as usize]
    }

    /// Adds the groups that it does not have yet.
    fn catch_up(&mut self, keys: &[Word], width: usize, groups: usize) {
        while self.next.len() < groups {
            let key = &keys[self.next.len() * width..];
            let slot = self.slot(self.columns.iter().map(|&column| key[column as usize]));
            if if self.hashed { groups > self.heads.len() / 2 } else { slot > 32 * groups + 8192 } {
                self.restart_hashed(groups);
                continue;
            }
            if slot >= self.heads.len() {
                self.heads.resize((slot + 1).next_power_of_two().max(FIRST_GROUPS), NONE);
            }
            self.next.push(self.heads[slot]);
            self.heads[slot] = self.next.len() as Group - 1;
        }
    }

    #[cold]
    fn restart_hashed(&mut self, groups: usize) {
        self.hashed = true;
        self.heads.clear();
        self.heads.resize((4 * groups).next_power_of_two().max(FIRST_GROUPS), NONE);
        self.next.clear();
    }
}

impl Table {
    pub(super) fn new(arity: usize, Layout { set_column, dropped, indexes, .. }: &Layout) -> Self {
        let index = |columns: &Columns| Index { columns: columns.clone(), ..Index::default() };
        let mut secondary: Vec<_> = indexes.iter().map(index).collect();
        secondary
            .iter_mut()
            .filter(|index| index.columns.len() > 1)
            .for_each(|index| index.restart_hashed(0));
        Self {
            set_column: *set_column,
            dropped: dropped.clone(),
            width: arity - 1,
            primary: index(&(0..arity as u8 - 1).collect()),
            secondary,
            ..Self::default()
        }
    }

    #[inline]
    pub fn insert(&mut self, row: &[Word]) {
        let start = self.keys.len();
        for (column, &word) in row.iter().enumerate() {
            if column != self.set_column {
                self.keys.push(word);
            }
        }
        for column in self.dropped.iter().map(|&column| column as usize) {
            self.keys[start + column - usize::from(column > self.set_column)] = 0;
        }
        self.add_pushed(start, row[self.set_column]);
    }

    /// Returns the row's group if the row is new.
    #[inline]
    pub(super) fn add(&mut self, key: impl Iterator<Item = Word>, element: Word) -> Option<Group> {
        let start = self.keys.len();
        key.for_each(|word| self.keys.push(word));
        self.add_pushed(start, element)
    }

    fn add_pushed(&mut self, start: usize, element: Word) -> Option<Group> {
        let groups = self.groups();
        let group = self.settle(start, Set::one(element));
        (group == groups || self.sets[group as usize].insert(element)).then_some(group)
    }

    /// The group of `key`, whose set the caller must not leave empty.
    pub(super) fn entry(&mut self, key: impl Iterator<Item = Word>) -> Group {
        let start = self.keys.len();
        key.for_each(|word| self.keys.push(word));
        self.settle(start, Set::default())
    }

    pub(super) fn set_mut(&mut self, group: Group) -> &mut Set {
        &mut self.sets[group as usize]
    }

    /// The group of the key that was pushed at `start`. If there is none, one is made with `set`.
    #[inline(always)]
    fn settle(&mut self, start: usize, set: Set) -> Group {
        let (known, key) = self.keys.split_at(start);
        let slot = self.primary.slot(key.iter().copied());
        let head = self.primary.heads.get(slot).copied();
        let (mut group, mut steps) = (head.unwrap_or(NONE), 0);
        while group != NONE {
            if known[group as usize * self.width..].iter().zip(key).all(|(a, b)| a == b) {
                self.keys.truncate(start);
                return group;
            }
            group = self.primary.next(group);
            steps += 1;
        }
        let group = self.groups();
        self.sets.push(set);
        let primary = &mut self.primary;
        let crowded = if primary.hashed {
            self.sets.len() > primary.heads.len() / 2
        } else {
            steps >= LONGEST_CHAIN
        };
        if let (Some(head), false) = (head, crowded) {
            primary.next.push(head);
            primary.heads[slot] = group;
        } else {
            if crowded {
                primary.restart_hashed(self.sets.len());
            }
            if group == 0 && self.width > 0 {
                self.keys.reserve(FIRST_GROUPS * self.width);
                self.sets.reserve(FIRST_GROUPS);
                primary.next.reserve(FIRST_GROUPS);
            }
            primary.catch_up(&self.keys, self.width, self.sets.len());
        }
        group
    }

    pub(super) fn groups(&self) -> Group {
        self.sets.len() as Group
    }

    pub(super) fn rows(&self) -> usize {
        self.sets.iter().map(Set::len).sum()
    }

    #[inline]
    pub(super) fn key(&self, group: Group) -> &[Word] {
        &self.keys[group as usize * self.width..][..self.width]
    }

    #[inline]
    pub(super) fn set(&self, group: Group) -> &Set {
        &self.sets[group as usize]
    }

    pub(super) fn for_all_rows(&self, visit: impl FnMut(&[Word])) {
        self.for_each_row((0..).zip(&self.sets), visit);
    }

    /// Visits the rows that each group's key makes with the elements of the set beside it.
    pub(super) fn for_each_row<'s>(
        &self,
        sets: impl Iterator<Item = (Group, &'s Set)>,
        mut visit: impl FnMut(&[Word]),
    ) {
        let mut row = vec![0; self.width + 1];
        for (group, set) in sets {
            for (column, &word) in self.key(group).iter().enumerate() {
                row[column + usize::from(column >= self.set_column)] = word;
            }
            set.for_each(|element| {
                row[self.set_column] = element;
                visit(&row);
            });
        }
    }

    /// The secondary index with this number, or the primary one for `None` or if it will do.
    #[inline]
    pub(super) fn index(&self, number: Option<usize>) -> &Index {
        match number {
            Some(number) if self.primary.hashed || self.secondary[number].columns[0] != 0 => {
                &self.secondary[number]
            }
            _ => &self.primary,
        }
    }

    /// Brings a secondary index up to date. One that no rule comes to use is never built.
    pub(super) fn refresh(&mut self, number: usize) {
        if !std::ptr::eq(self.index(Some(number)), &self.primary) {
            self.secondary[number].catch_up(&self.keys, self.width, self.sets.len());
        }
    }
}
