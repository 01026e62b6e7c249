//! Finds groups by the columns of their keys.

use std::cell::Cell;
use std::hint::black_box;
use std::ops::ControlFlow::{self, Break, Continue};

use super::columns::{Batch, ROWS, Row, Values};
use super::fan::{Fanning, Share};
use super::reader::Reader;
use super::{List, Machine};
use crate::datalog::plan::{Need, Path, Search, Slot, Source};
use crate::datalog::table::bitmap::ones;
use crate::datalog::table::index::Chains;
use crate::datalog::table::keys::{Deal, Group, Keys, NONE, dealt};
use crate::datalog::table::sets::{Set, block_of};
use crate::datalog::table::shard::{NEAR, Shard};
use crate::lang::Word;

/// With fewer rows, there are too few waits for memory to overlap.
const WORTH_FETCHING: usize = 8;

type Check<'a> = (usize, Values<'a>);

/// Runs `$body` with `$checks` as an array if they are few, so that loops over them are unrolled.
macro_rules! with_checks {
    ($search:expr, $batch:expr, |$checks:ident| $body:expr) => {{
        let check = |&(column, operand)| (column, $batch.values(operand));
        match &$search.checks[..] {
            [a] => {
                let $checks = &[check(a)];
                $body
            }
            [a, b] => {
                let $checks = &[check(a), check(b)];
                $body
            }
            [a, b, c] => {
                let $checks = &[check(a), check(b), check(c)];
                $body
            }
            all => {
                let $checks = &all.iter().map(check).collect::<List<_>>()[..];
                $body
            }
        }
    }};
}

/// One shard's listed keys, through one of their indexes.
#[derive(Clone, Copy)]
struct Finder<'a> {
    chains: Chains<'a>,
    words: &'a [Word],
    width: usize,
}

impl<'a> Finder<'a> {
    #[inline(always)]
    fn new(shard: &'a Shard, index: Option<usize>) -> Self {
        let Keys::Listed(listed) = &shard.keys else { unreachable!("the callers checked") };
        Self { chains: listed.index(index).chains(), words: &listed.words, width: listed.width }
    }

    /// Returns those of the rows that have a chain, and leaves its first group in the scratch column.
    #[inline(always)]
    fn start<'r>(
        self,
        shard: &Shard,
        checks: &[Check],
        batch: Batch,
        rows: &'r mut [Row],
    ) -> &'r [Row] {
        let heads = batch.scratch();
        for &row in &*rows {
            let code = self.chains.code(checks.iter().map(|&(_, value)| value.at(row)));
            heads[usize::from(row)].set(code.cast_signed());
        }
        let head = |&row: &Row| heads[usize::from(row)].get().cast_unsigned();
        self.chains.fetch(rows.iter().map(head));
        let rows = retain(rows, |row| {
            let first = self.chains.first(head(&row));
            heads[usize::from(row)].set(first.cast_signed());
            first != NONE
        });
        if rows.len() >= WORTH_FETCHING && self.words.len() > 1 << 15 {
            // These waits for memory overlap, and the search then finds all in cache.
            black_box(rows.iter().map(head).fold(0, |seen, group| {
                let (key, set) =
                    (self.words[group as usize * self.width], shard.sets[group as usize]);
                seen ^ key ^ set.0[0] ^ self.chains.next(group).cast_signed()
            }));
        }
        rows
    }

    #[inline(always)]
    fn matches(self, group: Group, checks: &[Check], row: Row) -> bool {
        let start = group as usize * self.width;
        let differs = |&(column, value): &Check| self.words[start + column] ^ value.at(row);
        checks.iter().fold(0, |differ, check| differ | differs(check)) == 0
    }

    #[inline(always)]
    fn follow(
        self,
        checks: &[Check],
        batch: Batch,
        row: Row,
        mut visit: impl FnMut(Group) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut group = batch.scratch()[usize::from(row)].get().cast_unsigned();
        while group != NONE {
            if self.matches(group, checks, row) {
                visit(group)?;
            }
            group = self.chains.next(group);
        }
        Continue(())
    }
}

/// Every row's number.
const EVERY: [Row; ROWS] = {
    let (mut rows, mut row) = ([0; ROWS], 0);
    while row < ROWS {
        (rows[row], row) = (row as Row, row + 1);
    }
    rows
};

/// It takes no branch, so the loops over what is left have fewer to guess.
#[inline(always)]
fn retain(rows: &mut [Row], mut passes: impl FnMut(Row) -> bool) -> &mut [Row] {
    let mut count = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        rows[count] = row;
        count += usize::from(passes(row));
    }
    &mut rows[..count]
}

/// The rows whose groups a shard can have, which the first column of the key may tell.
#[inline(always)]
fn belonging<'r>(
    table: Reader,
    shard: usize,
    checks: &[Check],
    rows: &'r mut [Row],
) -> &'r mut [Row] {
    match (table.table.shape.deal, checks[0]) {
        (deal @ Deal { bits: 1.., .. }, (0, first)) => {
            retain(rows, |row| deal.shard(first.at(row)) == shard)
        }
        _ => rows,
    }
}

/// The shards that some row's groups can be in. Others are not so much as looked at.
#[inline(always)]
fn shards<'a>(
    table: Reader<'a>,
    search: &Search,
    batch: Batch,
) -> impl Iterator<Item = (usize, &'a Shard)> + use<'a> {
    let numbers = match search.checks.first() {
        Some(&(0, first)) => batch.shards(first, table.table.shape.deal),
        _ => (1 << table.count()) - 1,
    };
    let shards = ones(numbers).map(move |number| (number as usize, table.shard(number as usize)));
    shards.filter(|(_, shard)| !shard.sets.is_empty())
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub(super) fn probe(
        &self,
        search: &Search,
        slots: [Slot; 2],
        need: Need,
        batch: Batch<'a>,
        live: [&[Slot]; 2],
    ) -> Batch<'a> {
        let (table, sets) = (self.table(search.source), batch.pair(slots));
        let (deal, all_in) =
            (table.table.shape.deal, |key| batch.shards(key, table.table.shape.deal));
        // The commonest case needs no comparing, and so no branch.
        if let [(0, key)] = search.checks[..]
            && let shards = all_in(key)
            && shards.is_power_of_two()
            && let Some(shard @ Shard { keys: Keys::Dense(_), sets: all, .. }) =
                table.at_hand(shards.ilog2() as usize)
            && let key = batch.values(key)
            && (!shard.is_large() || key.at(0).abs_diff(key.at((batch.len / 2) as Row)) < NEAR)
        {
            let all = &all[..];
            let find = |row, group: Group| {
                sets.put(row, all.get(group as usize).copied().unwrap_or_default().0)
            };
            dealt!(deal: batch.rows().for_each(|row| find(row, deal.group(key.at(row)))));
        } else {
            find_first(table, search, slots, batch);
        }
        match need {
            Need::Either => batch,
            Need::Found => batch.keep(live, |row| !sets.at(row).is_empty()),
            Need::Missing => batch.keep(live, |row| sets.at(row).is_empty()),
            Need::With(element) | Need::Without(element) => {
                let (element, wanted) = (batch.values(element), matches!(need, Need::With(_)));
                fetch_sets(table, slots, batch);
                batch.keep(live, |row| table.view(sets.at(row)).contains(element.at(row)) == wanted)
            }
        }
    }

    /// Fills the slots of a batch whose rows each name a group of one shard. `is_run` if those follow
    /// one another.
    pub(super) fn load(
        (table, number): (Reader, usize),
        key: &[(usize, Slot)],
        set: [Slot; 2],
        batch: Batch,
        is_run: bool,
    ) {
        let (shard, [firsts, seconds], deal) =
            (table.shard(number), batch.pair(set).0, table.table.shape.deal);
        let groups = || firsts[..batch.len].iter().map(|group| group.get().cast_unsigned());
        let start = firsts[0].get().cast_unsigned() as usize;
        for &(column, slot) in key {
            let values = batch.column(slot)[..batch.len].iter();
            match &shard.keys {
                Keys::Dense(_) => {
                    dealt!(deal: values.zip(groups()).for_each(|(value, group)| value.set(deal.key(number, group))))
                }
                Keys::Listed(listed) if is_run && listed.width == 1 => {
                    values.zip(&listed.words[start..]).for_each(|(value, &word)| value.set(word))
                }
                Keys::Listed(listed) => {
                    let (words, width) = (&listed.words[column..], listed.width);
                    values
                        .zip(groups())
                        .for_each(|(value, group)| value.set(words[group as usize * width]))
                }
            }
        }
        let (all, places) = (&shard.sets[..], firsts[..batch.len].iter().zip(seconds));
        let put = |(first, second): (&Cell<Word>, &Cell<Word>), Set([a, b])| {
            (first.set(a), second.set(b))
        };
        if is_run {
            places.zip(&all[start..]).for_each(|(place, &set)| _ = put(place, set));
        } else {
            places.for_each(|place| _ = put(place, all[place.0.get().cast_unsigned() as usize]));
        }
    }
}

/// Finds the set of the first group that matches each row.
#[inline(never)]
fn find_first(table: Reader, search: &Search, slots: [Slot; 2], batch: Batch) {
    let sets = batch.pair(slots);
    let Some(&(_, key)) = search.checks.first() else {
        let mut all = shards(table, search, batch)
            .filter(|(_, shard)| shard.rows > 0)
            .flat_map(|(_, shard)| shard.held());
        let first = all.find(|set| !set.is_empty()).unwrap_or_default();
        return batch.rows().for_each(|row| sets.put(row, first.0));
    };
    let Path::Index(index) = search.path else {
        unreachable!("only a delta has checks and no index")
    };
    sets.0.iter().for_each(|column| column[..batch.len].iter().for_each(|word| word.set(0)));
    let mut dense = List::new();
    for (number, shard) in shards(table, search, batch) {
        let all = &shard.sets[..];
        if let Keys::Dense(present) = &shard.keys {
            dense.resize(table.count(), Dense::default());
            dense[number] = Dense { present: &present.words, sets: all, compact: &shard.compact };
            continue;
        }
        with_checks!(search, batch, |checks| {
            let (finder, mut rows) = (Finder::new(shard, index), EVERY);
            let rows = belonging(table, number, checks, &mut rows[..batch.len]);
            for &row in finder.start(shard, checks, batch, rows) {
                let _ = finder.follow(
                    checks,
                    batch,
                    row,
                    #[inline(always)]
                    |group| {
                        let set = all[group as usize];
                        if set.is_empty() {
                            return Continue(());
                        }
                        sets.put(row, set.0);
                        Break(())
                    },
                );
            }
        })
    }
    let (deal, key) = (table.table.shape.deal, batch.values(key));
    let is_compact = dense.iter().all(|part| part.compact.len() == part.sets.len());
    match dense[..] {
        [] => {}
        [only] => find_dense(|key| (only, key.cast_unsigned()), is_compact, key, slots, batch),
        ref all => {
            find_dense(|key| (all[deal.shard(key)], deal.group(key)), is_compact, key, slots, batch)
        }
    }
}

/// The bitmaps stay in cache, and spare the keys that are missing a wait for memory.
#[inline(always)]
fn find_dense<'a>(
    place: impl Fn(Word) -> (Dense<'a>, Group),
    is_compact: bool,
    key: Values,
    slots: [Slot; 2],
    batch: Batch,
) {
    let (sets, words) = (batch.pair(slots), batch.scratch());
    let (mut rows, mut keys, mut count) = ([0; ROWS], [0; ROWS], 0);
    for row in batch.rows() {
        let (part, group) = place(key.at(row));
        let word = part.present.get(group as usize / 64).copied().unwrap_or(0);
        (rows[count % ROWS], keys[count % ROWS]) = (row, key.at(row));
        count += (word >> (group % 64)) as usize & 1;
    }
    let places = keys[..count].iter().map(|&key| place(key));
    if !is_compact {
        let found = rows.iter().zip(places);
        return found.for_each(|(&row, (part, group))| sets.put(row, part.sets[group as usize].0));
    }
    // The shorter the loop, the more of its waits overlap.
    words
        .iter()
        .zip(places)
        .for_each(|(word, (part, group))| word.set(part.compact[group as usize]));
    rows[..count]
        .iter()
        .zip(words)
        .for_each(|(&row, element)| sets.put(row, block_of(element.get())));
}

/// A shard with dense keys, or by default one with none.
#[derive(Clone, Copy, Default)]
struct Dense<'a> {
    present: &'a [u64],
    sets: &'a [Set],
    compact: &'a [Word],
}

impl Fanning<'_, '_, '_> {
    /// A batch has groups of one shard only.
    #[inline(never)]
    pub(super) fn groups(&mut self, search: &Search) {
        let (batch, table) = (self.from, self.machine.table(search.source));
        let (first, last) = match (search.source, self.machine.scene.delta) {
            (Source::Delta, Some(delta)) => (delta.first, delta.last),
            _ => (1, Group::MAX),
        };
        // Each shard starts again at the first row, so a result in one must not end a search in the
        // next: that may be for a better candidate of a `min` or `max`.
        let (before, mut done) = (self.goal.done, self.goal.done);
        for (number, shard) in shards(table, search, batch) {
            if matches!(self.share, Some(Share::Shard(own)) if own != number) {
                continue;
            }
            self.shard = number;
            match (search.path, &shard.keys) {
                (Path::Index(index), _) => with_checks!(search, batch, |checks| {
                    let (finder, mut rows) = (Finder::new(shard, index), EVERY);
                    let rows = belonging(table, number, checks, &mut rows[..batch.len]);
                    self.each_of(
                        finder.start(shard, checks, batch, rows).iter().copied(),
                        #[inline(always)]
                        |out, row| {
                            finder.follow(
                                checks,
                                batch,
                                row,
                                #[inline(always)]
                                |group| out.push(row, group.cast_signed()),
                            )
                        },
                    )
                }),
                (Path::All, Keys::Dense(present)) => self.each_row(
                    #[inline(always)]
                    |out, row| {
                        for (index, &word) in (0..).zip(&present.words) {
                            for bit in ones(word) {
                                out.push(row, 64 * index + bit.cast_signed())?;
                            }
                        }
                        Continue(())
                    },
                ),
                (Path::All, Keys::Listed(listed)) => {
                    let groups = first..last.min(listed.count) + 1;
                    if search.checks.is_empty() {
                        self.each_row(
                            #[inline(always)]
                            |out, row| out.push_range(row, groups.clone()),
                        );
                    } else {
                        let checks: List<_> = search
                            .checks
                            .iter()
                            .map(|&(column, at)| (column, batch.values(at)))
                            .collect();
                        let finder = Finder::new(shard, None);
                        self.each_row(|out, row| {
                            let mut found =
                                groups.clone().filter(|&group| finder.matches(group, &checks, row));
                            found.try_for_each(|group| out.push(row, group.cast_signed()))
                        });
                    }
                }
            }
            self.flush();
            let found = std::mem::replace(&mut self.goal.done, before);
            done.iter_mut().zip(found).for_each(|(done, found)| *done |= found);
        }
        self.goal.done = done;
    }
}

/// Brings the start of each row's set into cache.
#[inline(always)]
pub fn fetch_sets(table: Reader, slots: [Slot; 2], batch: Batch) {
    if batch.len >= WORTH_FETCHING
        && table.near.first().is_some_and(|shard| shard.arena.room() > 1 << 16)
    {
        let (sets, last) = (batch.pair(slots), table.count() - 1);
        let peek =
            |set: Set| table.at_hand(set.owner() & last).map_or(0, |shard| shard.arena.peek(set));
        black_box(batch.rows().fold(0, |seen, row| seen ^ peek(sets.at(row))));
    }
}
