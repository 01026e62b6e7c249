//! The groups of a table that one thread at a time adds to.

use std::hint::black_box;
use std::sync::{Mutex, MutexGuard};

use super::agenda::{Agenda, Helping};
use super::bitmap::{Bitmap, insert};
use super::index::{Columns, is_dense, slots_for};
use super::keys::{Deal, Group, Keys, Listed, NONE, dealt};
use super::runs::{RUN, Runs};
use super::sets::{Set, Sets, only_element};
use crate::lang::Word;

/// Groups that are less far apart than this are likely to be in cache.
pub const NEAR: Group = 4096;

/// Runs `$body` with `$length` as a constant if it is small, so that loops over it are unrolled.
macro_rules! unrolled {
    ($length:ident in $($known:literal)*: $body:expr) => {
        match $length {
            $($known => {
                let $length: usize = $known;
                $body
            })*
            _ => $body,
        }
    };
}
pub(crate) use unrolled;

/// Runs `work` with the instructions for counting and shifting bits, if the processor has them.
#[inline(always)]
fn with_bit_instructions<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "popcnt,lzcnt,bmi1,bmi2")]
        fn with<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has BMI2, and none has that without the others.
        return unsafe { with(work) };
    }
    work()
}

#[repr(align(128))] // Threads write to neighbouring shards.
pub struct Shard {
    pub width: usize,
    pub keys: Keys,
    /// For each group.
    pub sets: Vec<Set>,
    pub arena: Sets,
    /// If it is finished, too large for the cache, and has one element for each dense key: those
    /// elements, which are half the size of their sets.
    pub compact: Vec<Word>,
    pub is_finished: bool,
    is_searched: bool,
    /// It has a lock of its own, so that taking from it need not wait for those who read the shard.
    pub agenda: Option<Mutex<Agenda>>,
    pub rows: usize,
    pub groups: usize,
    /// How many keys it is thought to be getting.
    pub expected: usize,
    deal: Deal,
    number: usize,
}

impl Shard {
    pub fn new(width: usize, indexes: &[Columns], deal: Deal, number: usize) -> Self {
        let mut shard = Self {
            width,
            keys: Keys::Dense(Bitmap::default()),
            sets: Vec::new(),
            arena: Sets::new(number as u8),
            compact: Vec::new(),
            is_finished: false,
            is_searched: false,
            agenda: None,
            rows: 0,
            groups: 0,
            expected: 0,
            deal,
            number,
        };
        if width > 1 {
            shard.keys = Keys::Listed(Listed::new(width, indexes));
        }
        shard
    }

    /// An empty one with no index, to hold a round's new rows.
    pub fn delta(width: usize) -> Self {
        let keys = Keys::Listed(Listed::new(width, &[]));
        Self { width, keys, sets: vec![Set::default()], ..Self::new(0, &[], Deal::default(), 0) }
    }

    /// Adds rows that are each a key and a block, and returns how many of the blocks had news.
    pub fn absorb(&mut self, rows: &[Word]) -> usize {
        let (mut runs, width, mut news) = (None, self.width, 0);
        for mut rows in rows.chunks(RUN * (width + 2)) {
            if width == 1 && self.agenda.is_none() {
                let deal = self.deal;
                let claimed = with_bit_instructions(
                    #[inline(always)]
                    || dealt!(deal: self.claim(rows.as_chunks().0, deal)),
                );
                (rows, news) = (&rows[3 * claimed..], news + claimed);
                if rows.is_empty() {
                    continue;
                }
            }
            let runs = runs.get_or_insert_with(Runs::default);
            unrolled!(width in 0 1 2 3 4 5: {
                runs.find(rows, width);
                self.resolve(rows, width, runs);
            });
            news += with_bit_instructions(
                #[inline(always)]
                || self.merge(runs),
            );
        }
        news
    }

    /// Takes rows for as long as each is the first of a dense key, and returns how many.
    #[inline(always)]
    fn claim(&mut self, rows: &[[Word; 3]], deal: Deal) -> usize {
        let Keys::Dense(Bitmap { words: present }) = &mut self.keys else { return 0 };
        let (sets, present) = (&mut self.sets[..], &mut present[..]);
        let (mut claimed, mut elements) = (0, 0);
        for &[key, base, mask] in rows {
            let Some(set) = sets.get_mut(deal.group(key) as usize).filter(|set| set.is_empty())
            else {
                break;
            };
            (*set, claimed, elements) =
                (Set([base, mask]), claimed + 1, elements + mask.count_ones());
            insert(present, deal.group(key));
        }
        (self.groups, self.rows) = (self.groups + claimed, self.rows + elements as usize);
        claimed
    }

    /// Finds or makes the group of each run.
    #[inline(always)]
    fn resolve(&mut self, rows: &[Word], width: usize, runs: &mut Runs) {
        let (firsts, groups) = (&runs.firsts[..runs.count], &mut runs.groups[..runs.count]);
        let keys = firsts.iter().map(|&first| &rows[usize::from(first) * (width + 2)..][..width]);
        if width <= 1 {
            let (deal, mut most) = (self.deal, 0);
            dealt!(deal: for (group, key) in groups.iter_mut().zip(keys.clone()) {
                *group = key.first().map_or(0, |&key| deal.group(key));
                most = most.max(*group);
            });
            let is_full = match &self.keys {
                Keys::Dense(_) => most as usize >= self.sets.len(),
                Keys::Listed(_) => self.sets.len() + groups.len() > self.sets.capacity(),
            };
            if is_full {
                self.make_room(most as usize + 1, groups.len());
            }
        }
        if let (Keys::Listed(listed), 1..) = (&mut self.keys, width) {
            listed.resolve(keys, width, groups);
            self.sets.resize(listed.count as usize + 1, Set::default());
        }
    }

    #[inline(always)]
    fn merge(&mut self, runs: &mut Runs) -> usize {
        let groups = &runs.groups[..runs.count];
        let has_long_sets = self.arena.room() > 32 * self.groups;
        if self.is_large() && (has_long_sets || groups[0].abs_diff(groups[groups.len() / 2]) > NEAR)
        {
            let (sets, arena) = (&self.sets[..], &self.arena);
            black_box(
                groups.iter().fold(0, |seen, &group| seen ^ arena.peek(sets[group as usize])),
            );
            if has_long_sets {
                let places = groups.iter().zip(&runs.ends).map(|(&group, &end)| {
                    (sets[group as usize], runs.blocks[usize::from(end) - 1][0])
                });
                black_box(places.fold(0, |seen, (set, base)| seen ^ arena.view(set).peek(base)));
            }
        }
        let mut agenda = self.agenda.as_mut().and_then(|lock| lock.get_mut().ok());
        agenda.iter_mut().for_each(|agenda| agenda.grow(self.sets.len()));
        let (sets, mut rows, mut news, mut start) = (&mut self.sets[..], 0, 0, 0);
        let present = if let Keys::Dense(present) = &mut self.keys {
            &mut present.words[..]
        } else {
            &mut []
        };
        for (&group, &end) in groups.iter().zip(&runs.ends) {
            let set = &mut sets[group as usize];
            if set.is_empty() {
                self.groups += 1;
                present
                    .get_mut(group as usize / 64)
                    .into_iter()
                    .for_each(|word| *word |= 1 << (group % 64));
            }
            match &mut runs.blocks[std::mem::replace(&mut start, end.into())..end.into()] {
                &mut [block] => {
                    let mut block = [block];
                    self.arena.unite(set, &mut block);
                    if block[0][1] != 0 {
                        (rows, news) = (rows + block[0][1].count_ones(), news + 1);
                        if let Some(agenda) = &mut agenda {
                            agenda.add(group, &mut block);
                        }
                    }
                }
                blocks => {
                    self.arena.unite(set, blocks);
                    let mut kept = 0;
                    for index in 0..blocks.len() {
                        let block = blocks[index];
                        (blocks[kept], rows) = (block, rows + block[1].count_ones());
                        kept += usize::from(block[1] != 0);
                    }
                    news += kept;
                    if let (Some(agenda), 1..) = (&mut agenda, kept) {
                        agenda.add(group, &mut blocks[..kept]);
                    }
                }
            }
        }
        self.rows += rows as usize;
        news
    }

    /// For keys of at most one column, of which `more` are coming that would need so many dense slots.
    #[inline(never)]
    fn make_room(&mut self, mut slots: usize, more: usize) {
        if let Keys::Listed(listed) = &self.keys {
            slots = slots
                .max(slots_for(listed.words.iter().map(|&key| self.deal.group(key).cast_signed())));
        }
        let room = if self.width == 0 { 1 } else { (slots + slots / 32).next_multiple_of(256) };
        match (&mut self.keys, is_dense(slots, self.expected.max(self.groups + more))) {
            (Keys::Dense(present), true) => {
                present.grow(room);
                self.sets.resize(room, Set::default());
            }
            (Keys::Listed(_), false) => self.sets.reserve(self.sets.len() + more),
            (Keys::Dense(present), false) => {
                let (mut listed, old) = (Listed::new(1, &[]), std::mem::take(present));
                let keys: Vec<_> =
                    old.iter().map(|group| self.deal.key(self.number, group)).collect();
                listed.resolve(keys.chunks(1), 1, &mut vec![NONE; keys.len()]);
                let (deal, number) = (self.deal, self.number);
                self.regroup(old.iter(), listed.count as usize + 1, |group| {
                    listed.find(&[deal.key(number, group)])
                });
                self.keys = Keys::Listed(listed);
            }
            (Keys::Listed(listed), true) => {
                let (old, deal, mut present) =
                    (std::mem::take(listed), self.deal, Bitmap::default());
                present.grow(room);
                old.words[1..].iter().for_each(|&key| insert(&mut present.words, deal.group(key)));
                self.regroup(1..=old.count, room, |group| deal.group(old.key(group)[0]));
                self.keys = Keys::Dense(present);
            }
        }
    }

    fn regroup(
        &mut self,
        old: impl Iterator<Item = Group>,
        groups: usize,
        new: impl Fn(Group) -> Group,
    ) {
        let mut sets = vec![Set::default(); groups];
        old.for_each(|old| sets[new(old) as usize] = self.sets[old as usize]);
        self.sets = sets;
        if self.agenda.is_some() {
            self.agenda().regroup(groups, &new);
        }
    }

    /// Prepares it to be searched through an index.
    #[inline]
    pub fn refresh(&mut self, index: Option<usize>) {
        if let Keys::Listed(listed) = &mut self.keys {
            // Until it is first searched, nothing depends on the numbers of its groups.
            if let (false, true, Some(number)) =
                (self.is_searched, self.is_finished && listed.words.len() > 1 << 17, index)
                && let Some(old) = listed.cluster(number)
            {
                self.sets = old.iter().map(|&group| self.sets[group as usize]).collect();
            }
            self.is_searched = true;
            listed.refresh(index);
        } else if self.is_finished
            && self.rows == self.groups
            && self.is_large()
            && self.compact.is_empty()
        {
            self.compact = self.sets.iter().map(|set| only_element(set.0)).collect();
        }
    }

    /// Whether it would not stay in cache.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.sets.len() + self.arena.room() > 1 << 17
    }

    pub fn find(&self, key: &[Word]) -> Option<Group> {
        let group = match &self.keys {
            Keys::Dense(_) => key.first().map_or(0, |&key| self.deal.group(key)),
            Keys::Listed(listed) => listed.find(key),
        };
        self.sets.get(group as usize).filter(|set| !set.is_empty()).and(Some(group))
    }

    pub fn for_each_group(&self, mut visit: impl FnMut(&[Word], Set)) {
        match &self.keys {
            Keys::Dense(present) => present.iter().for_each(|group| {
                visit(&[self.deal.key(self.number, group)][..self.width], self.sets[group as usize])
            }),
            Keys::Listed(listed) => (1..=listed.count)
                .for_each(|group| visit(listed.key(group), self.sets[group as usize])),
        }
    }

    /// The sets of its groups.
    pub fn held(&self) -> impl Iterator<Item = Set> {
        let first = match &self.keys {
            Keys::Dense(present) => present.iter().next().unwrap_or(0),
            Keys::Listed(_) => 0,
        };
        self.sets[first as usize..].iter().copied()
    }

    /// From now on new rows wait for rules, and perhaps all that it has.
    pub fn start_agenda(&mut self, with_all: bool) {
        let waiting = match &self.keys {
            _ if !with_all => Bitmap::default(),
            Keys::Dense(present) => present.clone(),
            Keys::Listed(listed) => {
                let mut all = Bitmap::default();
                all.grow(self.sets.len());
                (1..=listed.count).for_each(|group| insert(&mut all.words, group));
                all
            }
        };
        self.agenda = Some(Agenda::of(waiting).into());
        self.agenda().has_ids = self.width == 1;
        self.arena.scattered = 0;
    }

    pub fn agenda(&self) -> MutexGuard<'_, Agenda> {
        self.agenda.as_ref().and_then(|lock| lock.lock().ok()).expect("its recursion is running")
    }

    /// Makes some of the rows that wait all that `delta` holds.
    pub fn take(&self, agenda: &mut Agenda, helping: &Helping, delta: &mut Shard) {
        let Self { keys, sets, arena, deal, number, width, .. } = self;
        let (words, taken, copies) = delta.clear();
        // The one set of a relation without a key is in every helping.
        let helping = if *width == 0 { &Helping { windows: 0..1, lanes: 1 } } else { helping };
        let (groups, new, held) = agenda.take(helping);
        let (deal, number, sets) = (*deal, *number, &sets[..]);
        match keys {
            _ if *width == 0 => {}
            Keys::Dense(_) => {
                dealt!(deal: words.extend(groups.iter().map(|&group| deal.key(number, group))))
            }
            Keys::Listed(listed) => {
                let width = *width;
                unrolled!(width in 1 2 3: groups.iter().for_each(|&group| words.extend_from_slice(&listed.key(group)[..width])))
            }
        }
        taken.extend(groups.iter().zip(new).map(|(&group, &new)| {
            match (new, sets[group as usize]) {
                (new, all) if new.is_empty() && all.is_block() => all,
                (new, all) if new.is_empty() => copies.copy(arena, all),
                (new, _) if new.is_block() => new,
                (new, _) => {
                    let copy = copies.copy(held, new);
                    held.free(new);
                    copy
                }
            }
        }));
        delta.recount();
    }

    /// Empties a delta, and returns its keys and sets.
    pub fn clear(&mut self) -> (&mut Vec<Word>, &mut Vec<Set>, &mut Sets) {
        let Keys::Listed(listed) = &mut self.keys else { unreachable!("it is a delta") };
        listed.words.truncate(self.width);
        self.sets.truncate(1);
        self.arena.clear();
        (&mut listed.words, &mut self.sets, &mut self.arena)
    }

    pub fn recount(&mut self) {
        if let Keys::Listed(listed) = &mut self.keys {
            listed.count = self.sets.len() as Group - 1;
        }
    }
}
