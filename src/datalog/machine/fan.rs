//! Steps that make any number of rows from each. They fill the next batch, and run the rest of the
//! body on it each time that it is full.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::columns::{Batch, Column, Pair, ROWS, Row};
use super::meet::cut;
use super::search::fetch_sets;
use super::{Goal, List, Machine, all};
use crate::datalog::functors::range;
use crate::datalog::plan::{Action, Bound, Fan, Held, Path, Slot, Step, Stop};
use crate::datalog::table::sets::{Block, only_element};
use crate::datalog::table::view::View;
use crate::lang::Word;

/// How threads that run one plan divide its first fan.
#[derive(Clone, Copy)]
pub enum Share<'a> {
    /// It goes through a whole table, and this thread takes this shard.
    Shard(usize),
    /// All make all its batches, of so many rows, and each is run by the thread that claims it.
    Batches(&'a AtomicUsize, usize),
}

pub struct Fanning<'m, 'a, 'g> {
    pub(super) machine: &'m mut Machine<'a>,
    pub(super) goal: &'m mut Goal<'a, 'g>,
    step: &'m Step,
    rest: &'m [Step],
    fan: &'m Fan,
    slots: [Slot; 2],
    stop: Stop,
    pub from: Batch<'a>,
    to: Batch<'a>,
    /// The shard whose groups it is making.
    pub shard: usize,
    /// How much more the row at hand may make before it is asked whether that is enough.
    quota: usize,
    pub share: Option<Share<'a>>,
    /// The batch that this thread has claimed, and the one being made.
    claimed: usize,
    number: usize,
    is_halted: bool,
}

/// The batch being filled. Its address is never given away, so that it stays in registers.
pub struct Out<'f, 'm, 'a, 'g> {
    fanning: &'f mut Fanning<'m, 'a, 'g>,
    parents: &'a Column,
    made: Pair<'a>,
    len: usize,
    /// The batch is run, or a row is given up, at this length.
    limit: usize,
}

impl<'a> Goal<'a, '_> {
    #[inline(always)]
    pub(super) fn start_marks(&mut self, stop: Stop, batch: Batch<'a>) -> Batch<'a> {
        if let (Stop::AtResult, Some(mark)) = (stop, self.mark) {
            (0..).zip(&batch.column(mark)[..batch.len]).for_each(|(row, mark)| mark.set(row));
            self.done = [0; _];
        }
        batch
    }

    #[inline(always)]
    pub(super) fn accept(&mut self, batch: Batch<'a>) {
        if let Some(mark) = self.mark {
            for mark in &batch.column(mark)[..batch.len] {
                let row = usize::from(mark.get() as Row);
                self.done[row / 64] |= 1 << (row % 64);
            }
        }
        (self.sink)(batch);
    }
}

impl<'a> Machine<'a> {
    /// Does a fan that makes at most one row from each, as most do, with no new batch.
    #[inline(always)]
    pub(super) fn in_place(
        &self,
        fan: &Fan,
        batch: Batch<'a>,
        live: [&[Slot]; 2],
    ) -> Option<Batch<'a>> {
        let (Fan::Elements { set, .. } | Fan::Blocks { set, .. }) = *fan else { return None };
        let sets = batch.pair(set.slots);
        let [bases, masks] = [&sets.0[0][..batch.len], &sets.0[1][..batch.len]];
        if !batch.has_only_blocks(set.slots) {
            return None;
        }
        match *fan {
            Fan::Blocks { filter: Some((other, filter)), .. } => {
                let (table, others) = (self.home(other), batch.pair(other.slots));
                fetch_sets(table, other.slots, batch);
                Some(batch.keep(live, |row| {
                    let block = sets.at(row).0;
                    let left = cut(block, table.view(others.at(row)).mask(block[0]), filter);
                    sets.put(row, left);
                    left[1] != 0
                }))
            }
            Fan::Blocks { .. } => Some(batch),
            _ if masks
                .iter()
                .fold(0, |more, mask| more | mask.get() & mask.get().wrapping_sub(1))
                != 0 =>
            {
                None
            }
            // Any limits are tested again by the steps that follow.
            _ => {
                bases
                    .iter()
                    .zip(masks)
                    .for_each(|(base, mask)| base.update(|base| only_element([base, mask.get()])));
                Some(batch)
            }
        }
    }

    /// `steps` starts with the fan.
    #[inline(never)]
    pub(super) fn fan(&mut self, steps: &[Step], from: Batch<'a>, goal: &mut Goal<'a, '_>) {
        let Action::Fan { ref fan, out: slots, stop } = steps[0].action else {
            unreachable!("the caller checked")
        };
        if stop == Stop::AtResult {
            goal.done = [0; _];
        }
        // A fan that can stop early would make other batches on each thread.
        let share = self.scene.share.take().filter(|_| stop == Stop::Never);
        let fanning = &mut Fanning {
            to: from.next(self.slots),
            machine: self,
            goal,
            step: &steps[0],
            rest: &steps[1..],
            fan,
            slots,
            stop,
            from,
            shard: 0,
            quota: 0,
            share,
            claimed: 0,
            number: 0,
            is_halted: false,
        };
        fanning.claim();
        match *fan {
            Fan::Groups { ref search, .. } => fanning.groups(search),
            Fan::Elements { set, ref limits, falling } if falling || !limits.is_empty() => {
                fanning.between(set, limits, falling)
            }
            Fan::Elements { set, .. } => fanning.elements(set),
            Fan::Blocks { set, filter: None } => fanning.blocks(set),
            Fan::Blocks { set, filter: Some((other, filter)) } => fanning.meet(set, other, filter),
            Fan::Range { numeric, ref arguments } => {
                let arguments = all(from, arguments);
                fanning.each_row(|out, row| {
                    let words: List<_> = arguments.iter().map(|value| value.at(row)).collect();
                    range(numeric, &words).try_for_each(|word| out.push(row, word))
                });
            }
        }
        fanning.flush();
    }
}

impl<'m, 'a, 'g> Fanning<'m, 'a, 'g> {
    #[inline(never)]
    fn elements(&mut self, set: Held) {
        self.each_set(
            set,
            #[inline(always)]
            |out, row, view| {
                view.elements(
                    #[inline(always)]
                    |element| out.push(row, element),
                )
            },
        );
    }

    #[inline(never)]
    fn between(&mut self, set: Held, limits: &[Bound], falling: bool) {
        let from = self.from;
        self.each_set(set, |out, row, view| {
            let (mut low, mut high) = (Word::MIN, Word::MAX);
            for limit in limits {
                let (by, gap) = (from.values(limit.by).at(row), Word::from(limit.strict));
                if limit.is_upper {
                    high = high.min(by.saturating_sub(gap))
                } else {
                    low = low.max(by.saturating_add(gap))
                }
            }
            view.between([low, high], falling, |element| out.push(row, element))
        });
    }

    #[inline(never)]
    fn blocks(&mut self, set: Held) {
        self.each_set(
            set,
            #[inline(always)]
            |out, row, view| {
                view.blocks(
                    #[inline(always)]
                    |block| out.push_block(row, block),
                )
            },
        );
    }

    #[inline(always)]
    pub fn each_set(
        &mut self,
        set: Held,
        mut make: impl FnMut(&mut Out<'_, 'm, 'a, 'g>, Row, View<'a>) -> ControlFlow<()>,
    ) {
        let (table, sets) = (self.machine.home(set), self.from.pair(set.slots));
        if set.source.is_some() {
            fetch_sets(table, set.slots, self.from);
        }
        self.each_row(
            #[inline(always)]
            |out, row| make(out, row, table.view(sets.at(row))),
        );
    }

    #[inline(always)]
    pub fn each_row(&mut self, make: impl FnMut(&mut Out<'_, 'm, 'a, 'g>, Row) -> ControlFlow<()>) {
        self.each_of(self.from.rows(), make);
    }

    #[inline(always)]
    pub fn each_of(
        &mut self,
        rows: impl Iterator<Item = Row>,
        mut make: impl FnMut(&mut Out<'_, 'm, 'a, 'g>, Row) -> ControlFlow<()>,
    ) {
        let can_stop = self.stop != Stop::Never;
        let mut out = Out {
            parents: self.to.scratch(),
            made: self.to.pair(self.slots),
            len: self.to.len,
            limit: if let Some(Share::Batches(_, rows)) = self.share {
                rows.min(ROWS)
            } else {
                ROWS
            },
            fanning: self,
        };
        for row in rows {
            if can_stop {
                if out.fanning.is_done(row) {
                    continue;
                }
                // A row that makes only one is not worth a batch of its own.
                out.fanning.quota = if out.fanning.stop == Stop::AtFirst { 1 } else { 2 };
                out.limit = ROWS.min(out.len + out.fanning.quota);
            }
            if make(&mut out, row).is_break() && out.fanning.is_halted {
                break;
            }
        }
        self.to.len = out.len;
    }

    #[inline(always)]
    fn is_done(&self, row: Row) -> bool {
        let marked = match (self.stop, self.goal.mark) {
            (Stop::AtResult, _) => row,
            (Stop::AtMark, Some(mark)) => self.from.column(mark)[usize::from(row)].get() as Row,
            _ => return false,
        };
        self.goal.done[usize::from(marked / 64)] >> (marked % 64) & 1 != 0
    }

    /// Returns whether the row has made enough.
    #[inline(never)]
    fn pause(&mut self, row: Row, len: usize) -> bool {
        self.to.len = len;
        if self.stop != Stop::AtFirst || len == ROWS {
            self.flush();
        }
        self.quota = ROWS.min(2 * self.quota);
        self.is_halted || self.stop == Stop::AtFirst || self.is_done(row)
    }

    pub fn flush(&mut self) {
        let mut batch = self.to;
        self.to.len = 0;
        if batch.len == 0 || self.is_halted {
            return;
        }
        self.number += 1;
        if matches!(self.share, Some(Share::Batches(..))) && self.number - 1 != self.claimed {
            return;
        }
        let tried = batch.len;
        batch.gather(self.from, &self.step.kept);
        if let (Stop::AtResult, Some(mark)) = (self.stop, self.goal.mark) {
            let marks = batch.column(mark).iter().zip(&batch.scratch()[..batch.len]);
            marks.for_each(|(mark, parent)| mark.set(parent.get()));
        }
        if let Fan::Groups { search, key } = self.fan {
            let (table, sets) = (self.machine.table(search.source), batch.pair(self.slots));
            let [first, last] = [0, batch.len - 1].map(|row| sets.0[0][row].get());
            let is_run = matches!(search.path, Path::All)
                && self.from.len == 1
                && last.abs_diff(first) as usize + 1 == batch.len;
            Machine::load((table, self.shard), key, self.slots, batch, is_run);
            if table.table.has_gaps {
                batch = batch
                    .keep([&self.step.kept, &self.step.filled], |row| !sets.at(row).is_empty());
            }
        }
        if batch.len > 0 {
            self.machine.steps(self.rest, batch, self.goal);
        }
        self.is_halted = self.machine.is_halted(tried);
        self.claim();
    }

    #[inline]
    fn claim(&mut self) {
        if let Some(Share::Batches(tickets, _)) = self.share {
            self.claimed = tickets.fetch_add(1, Relaxed);
        }
    }
}

impl Out<'_, '_, '_, '_> {
    #[inline(always)]
    pub fn push(&mut self, row: Row, word: Word) -> ControlFlow<()> {
        self.made.0[0][self.len % ROWS].set(word);
        self.advance(row, 1)
    }

    /// An empty block is left out.
    #[inline(always)]
    pub fn push_block(&mut self, row: Row, block: Block) -> ControlFlow<()> {
        self.made.put(self.len as Row, block);
        self.advance(row, usize::from(block[1] != 0))
    }

    #[inline(always)]
    pub fn push_range(&mut self, row: Row, mut words: Range<u32>) -> ControlFlow<()> {
        while !words.is_empty() {
            let places = self.len..self.limit.min(self.len + words.len());
            self.parents[places.clone()].iter().for_each(|parent| parent.set(row.into()));
            (words.start.cast_signed()..)
                .zip(&self.made.0[0][places.clone()])
                .for_each(|(word, made)| made.set(word));
            words.start += places.len() as u32;
            self.advance(row, places.len())?;
        }
        Continue(())
    }

    #[inline(always)]
    fn advance(&mut self, row: Row, count: usize) -> ControlFlow<()> {
        self.parents[self.len % ROWS].set(row.into());
        self.len += count;
        if self.len == self.limit {
            let is_enough = self.fanning.pause(row, self.len);
            self.len = self.fanning.to.len;
            if self.fanning.stop != Stop::Never {
                self.limit = self.fanning.quota;
            }
            if is_enough {
                return Break(());
            }
        }
        Continue(())
    }
}
