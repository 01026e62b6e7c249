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

/// An index stays a plain array while a search passes no more groups than this on average.
const USUAL_CHAIN: usize = 4;
const LONGEST_CHAIN: usize = 32;
/// Room for this many groups is made at once, which spares most tables any growing.
const FIRST_GROUPS: usize = 1024;

#[derive(Default)]
pub struct Table {
    set_column: usize,
    dropped: Columns,
    width: usize,
    /// For each group: its key; its one element, or its place in `sets`; and which of those it is.
    words: Vec<Word>,
    sets: Vec<Set>,
    primary: Index,
    secondary: Vec<Index>,
    /// How many more groups searches may pass before the primary index is hashed.
    credit: usize,
}

/// A group's set. Most have one element, and are no more than that.
#[derive(Clone, Copy)]
pub enum Elements<'a> {
    One(Word),
    Many(&'a Set),
}

impl Elements<'_> {
    #[inline]
    pub fn contains(self, element: Word) -> bool {
        match self {
            Elements::One(only) => only == element,
            Elements::Many(set) => set.contains(element),
        }
    }

    pub fn to_set(self) -> Set {
        match self {
            Elements::One(only) => Set::one(only),
            Elements::Many(set) => set.clone(),
        }
    }
}

impl<'a> From<&'a Set> for Elements<'a> {
    #[inline]
    fn from(set: &'a Set) -> Self {
        set.single().map_or(Elements::Many(set), Elements::One)
    }
}

/// Chains the groups whose keys fall in one slot. A chain may hold strangers, so readers compare.
#[derive(Default)]
pub struct Index {
    columns: Columns,
    /// Zero if the slot is the first column itself: ids are small and dense, and need no hash.
    shift: u32,
    /// It starts with the first column of the key.
    is_prefix: bool,
    heads: Vec<Group>,
    next: Vec<Group>,
}

impl Index {
    #[inline(always)]
    fn slot(&self, mut key: impl Iterator<Item = Word>) -> usize {
        let first = key.next().unwrap_or(0);
        match self.shift {
            0 => first.cast_unsigned() as usize,
            // Neighbouring ids get neighbouring slots, and so share lines of cache.
            shift => {
                (hash([first >> 4].into_iter().chain(key)) >> shift) as usize
                    ^ (first & 15) as usize
            }
        }
    }

    /// The first group that may have `key` in this index's columns.
    #[inline(always)]
    pub fn first(&self, key: impl Iterator<Item = Word>) -> Group {
        self.heads.get(self.slot(key)).copied().unwrap_or(NONE)
    }

    #[inline(always)]
    pub fn next(&self, group: Group) -> Group {
        self.next[group as usize]
    }

    /// Adds the groups that it does not have yet.
    fn catch_up(&mut self, words: &[Word], stride: usize) {
        let (groups, columns) = (words.len() / stride, self.columns.clone());
        self.next.reserve(groups - self.next.len());
        'again: loop {
            if self.shift != 0 && groups > self.heads.len() / 2 {
                self.restart_hashed(groups);
            }
            for key in words[self.next.len() * stride..].chunks_exact(stride) {
                let slot = self.slot(columns.iter().map(|&column| key[column as usize]));
                if slot >= self.heads.len() {
                    if slot > 32 * groups + 8192 {
                        self.restart_hashed(groups);
                        continue 'again;
                    }
                    self.heads.resize((slot + 1).next_power_of_two().max(FIRST_GROUPS), NONE);
                }
                let group = self.next.len() as Group;
                self.next.push(std::mem::replace(&mut self.heads[slot], group));
            }
            return;
        }
    }

    #[cold]
    fn restart_hashed(&mut self, groups: usize) {
        let slots = (4 * groups).next_power_of_two().max(FIRST_GROUPS);
        self.shift = 64 - slots.trailing_zeros();
        self.heads.clear();
        self.heads.resize(slots, NONE);
        self.next.clear();
    }
}

/// Runs `$body` with `$row` as an array, if it is short, so that loops over it are unrolled.
macro_rules! unrolled {
    ($row:ident, $body:expr) => {
        unrolled!($row, $body, 1 2 3 4 5 6)
    };
    ($row:ident, $body:expr, $($length:literal)*) => {
        match $row.len() {
            $($length if let Ok($row) = <[Word; $length]>::try_from($row) => $body,)*
            _ => $body,
        }
    };
}

impl Table {
    pub(super) fn new(arity: usize, Layout { set_column, dropped, indexes, .. }: &Layout) -> Self {
        let index = |columns: &Columns| {
            // Its slots are made when it is first used.
            Index {
                columns: columns.clone(),
                shift: u32::from(columns.len() > 1),
                is_prefix: columns[0] == 0,
                ..Index::default()
            }
        };
        Self {
            set_column: *set_column,
            dropped: dropped.clone(),
            width: arity - 1,
            primary: Index { columns: (0..arity as u8 - 1).collect(), ..Index::default() },
            secondary: indexes.iter().map(index).collect(),
            credit: FIRST_GROUPS,
            ..Self::default()
        }
    }

    /// Adds a row whose columns are in the order of their declaration.
    #[inline]
    pub fn insert(&mut self, row: &[Word]) {
        unrolled!(row, self.reorder(row.to_owned()))
    }

    fn reorder(&mut self, mut row: impl AsMut<[Word]> + AsRef<[Word]>) {
        let words = row.as_mut();
        self.dropped.iter().for_each(|&column| words[column as usize] = 0);
        for column in 1..words.len() {
            if column > self.set_column {
                words.swap(column - 1, column);
            }
        }
        self.add_row(row);
    }

    /// Adds a key followed by an element, and returns its group if the row is new.
    #[inline]
    pub(super) fn add(&mut self, row: &[Word]) -> Option<Group> {
        unrolled!(row, self.add_row(row))
    }

    #[inline(always)]
    fn add_row(&mut self, row: impl AsRef<[Word]>) -> Option<Group> {
        let (&element, key) = row.as_ref().split_last().expect("a relation has a column");
        let stride = key.len() + 2;
        let slot = self.primary.slot(key.iter().copied());
        let head = self.primary.heads.get(slot).copied();
        let (mut group, mut steps) = (head.unwrap_or(NONE), 0);
        while group != NONE {
            let known = &self.words[group as usize * stride..][..stride];
            if known.iter().zip(key).all(|(a, b)| a == b) {
                let is_known = known[key.len()..] == [element, 0];
                return (!is_known && self.set_mut(group).insert(element)).then_some(group);
            }
            group = self.primary.next(group);
            steps += 1;
        }
        let group = self.groups();
        self.words.extend_from_slice(row.as_ref());
        self.words.push(0);
        let is_crowded = match self.primary.shift {
            0 => {
                self.credit = (self.credit + USUAL_CHAIN).saturating_sub(steps);
                self.credit == 0 || steps > LONGEST_CHAIN
            }
            _ => 2 * group as usize >= self.primary.heads.len(),
        };
        match head {
            Some(head) if !is_crowded => {
                self.primary.next.push(head);
                self.primary.heads[slot] = group;
            }
            _ => self.make_room(is_crowded),
        }
        Some(group)
    }

    #[cold]
    fn make_room(&mut self, is_crowded: bool) {
        let stride = self.width + 2;
        if is_crowded {
            self.primary.restart_hashed(self.words.len() / stride);
        }
        if self.words.len() == stride && self.width > 0 {
            self.words.reserve(FIRST_GROUPS * stride);
            self.primary.next.reserve(FIRST_GROUPS);
        }
        self.primary.catch_up(&self.words, stride);
    }

    /// The group of a key that is followed by an element of its set, and whether that row is new.
    pub(super) fn entry(&mut self, row: &[Word]) -> (Group, bool) {
        match self.add(row) {
            Some(group) => (group, true),
            None => {
                let key = &row[..self.width];
                let mut group = self.primary.first(key.iter().copied());
                while self.group(group).0 != key {
                    group = self.primary.next(group);
                }
                (group, false)
            }
        }
    }

    pub(super) fn set_mut(&mut self, group: Group) -> &mut Set {
        let start = group as usize * (self.width + 2) + self.width;
        let [held, is_many] = &mut self.words[start..start + 2] else {
            unreachable!("it is two long")
        };
        if std::mem::replace(is_many, 1) == 0 {
            self.sets.push(Set::one(*held));
            *held = self.sets.len() as Word - 1;
        }
        &mut self.sets[*held as usize]
    }

    #[inline]
    pub(super) fn groups(&self) -> Group {
        self.primary.next.len() as Group
    }

    pub(super) fn rows(&self) -> usize {
        self.groups() as usize - self.sets.len() + self.sets.iter().map(Set::len).sum::<usize>()
    }

    /// For a key of one column that is its own slot, and so needs no comparing: its set, if any.
    #[inline(always)]
    pub(super) fn direct(&self, key: Word) -> Option<Option<Elements<'_>>> {
        let elements =
            |&group: &Group| match *self.words.get(3 * group as usize..3 * group as usize + 3)? {
                [_, only, 0] => Some(Elements::One(only)),
                [_, set, _] => Some(Elements::Many(&self.sets[set as usize])),
                _ => None,
            };
        (self.primary.shift == 0)
            .then(|| self.primary.heads.get(key.cast_unsigned() as usize).and_then(elements))
    }

    /// Its key and its set.
    #[inline(always)]
    pub(super) fn group(&self, group: Group) -> (&[Word], Elements<'_>) {
        let stride = self.width + 2;
        match self.words[group as usize * stride..][..stride].split_last_chunk() {
            Some((key, &[only, 0])) => (key, Elements::One(only)),
            Some((key, &[set, _])) => (key, Elements::Many(&self.sets[set as usize])),
            None => unreachable!("it is at least two long"),
        }
    }

    pub(super) fn for_all_rows(&self, visit: impl FnMut(&[Word])) {
        self.for_each_row((0..self.groups()).map(|group| (group, self.group(group).1)), visit);
    }

    /// Visits the rows that each group's key makes with the elements beside it.
    pub(super) fn for_each_row<'s>(
        &self,
        sets: impl Iterator<Item = (Group, Elements<'s>)>,
        mut visit: impl FnMut(&[Word]),
    ) {
        let mut row = vec![0; self.width + 1];
        for (group, elements) in sets {
            for (column, &word) in self.group(group).0.iter().enumerate() {
                row[column + usize::from(column >= self.set_column)] = word;
            }
            let mut each = |element| {
                row[self.set_column] = element;
                visit(&row);
            };
            match elements {
                Elements::One(only) => each(only),
                Elements::Many(set) => set.for_each(each),
            }
        }
    }

    /// The secondary index with this number, or the primary one for `None` or if it will do.
    #[inline(always)]
    pub(super) fn index(&self, number: Option<usize>) -> &Index {
        match number {
            Some(number) if self.primary.shift != 0 || !self.secondary[number].is_prefix => {
                &self.secondary[number]
            }
            _ => &self.primary,
        }
    }

    /// Brings a secondary index up to date. One that no rule comes to use is never built.
    pub(super) fn refresh(&mut self, number: usize) {
        let index = self.index(Some(number));
        if index.next.len() < self.groups() as usize {
            self.secondary[number].catch_up(&self.words, self.width + 2);
        }
    }
}
