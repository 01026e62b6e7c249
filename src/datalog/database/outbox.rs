//! A rule's results on their way to its head.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::datalog::machine::Batch;
use crate::datalog::plan::Operand;
use crate::datalog::table::keys::Deal;
use crate::datalog::table::shard::{Shard, unrolled};
use crate::datalog::watch::Watch;
use crate::lang::Word;

/// Results that must wait are rid of repeats once they take this many words.
const MOST_WORDS: usize = 1 << 20;
/// Among threads, a shard's lock is tried for this many words, and waited for with this many.
const TRY_WORDS: usize = 1 << 12;
const WAIT_WORDS: usize = 1 << 16;

/// One thread's results, each a key and a block, by the shard that they are for.
#[derive(Default)]
pub struct Outboxes {
    pub boxes: Vec<Outbox>,
    unsorted: Vec<Word>,
}

#[derive(Default)]
pub struct Outbox {
    rows: Vec<Word>,
    /// Those that there was no room for.
    overflow: Option<Box<Shard>>,
}

/// Counts what goes into a head.
pub struct Receipt<'a> {
    /// `None` for a copy, whose rows have been counted.
    watch: Option<&'a Watch<'a>>,
    /// The blocks that had something new.
    pub news: AtomicUsize,
}

impl<'a> Receipt<'a> {
    pub fn new(is_copy: bool, watch: &'a Watch<'a>) -> Self {
        Self { watch: (!is_copy).then_some(watch), news: 0.into() }
    }

    #[inline]
    fn absorb(&self, shard: &mut Shard, rows: &[Word]) {
        let before = shard.rows;
        if !rows.is_empty() {
            self.news.fetch_add(shard.absorb(rows), Relaxed);
            self.watch.iter().for_each(|watch| watch.count(shard.rows - before));
        }
    }
}

impl Outboxes {
    #[inline]
    pub fn post(&mut self, batch: Batch, outputs: &[Operand], deal: Deal) {
        let (length, boxes) = (outputs.len(), &mut self.boxes[..]);
        let shards = if length == 2 { 1 } else { batch.shards(outputs[0], deal) };
        if shards.is_power_of_two() {
            return batch.write(outputs, &mut boxes[shards.ilog2() as usize].rows);
        }
        self.unsorted.clear();
        batch.write(outputs, &mut self.unsorted);
        unrolled!(length in 3 4 5 6: for row in self.unsorted.chunks_exact(length) {
            boxes[deal.shard(row[0])].rows.extend_from_slice(row);
        });
    }

    /// For a head that the rule does not read, and that can so take results as they come.
    #[inline]
    pub fn hand_over(&mut self, shards: &[Mutex<&mut Shard>], receipt: &Receipt) {
        for (Outbox { rows, .. }, lock) in self.boxes.iter_mut().zip(shards) {
            let shard = match rows.len() {
                ..TRY_WORDS if shards.len() > 1 => None,
                ..WAIT_WORDS => lock.try_lock().ok(),
                _ => lock.lock().ok(),
            };
            if let Some(mut shard) = shard {
                receipt.absorb(&mut shard, rows);
                rows.clear();
            }
        }
    }

    /// For one that it does read. A result has `length` words.
    #[inline]
    pub fn hold(&mut self, length: usize, watch: &Watch) {
        for Outbox { rows, overflow } in
            self.boxes.iter_mut().filter(|outbox| outbox.rows.len() > MOST_WORDS)
        {
            let new = || Box::new(Shard::new(length - 2, &[], Deal::default(), 0));
            let overflow = overflow.get_or_insert_with(new);
            overflow.absorb(rows);
            rows.clear();
            watch.foresee(overflow.rows);
        }
    }

    #[inline]
    pub fn words(&self) -> usize {
        self.boxes.iter().map(Outbox::words).sum()
    }
}

impl Outbox {
    /// Roughly, once it has overflowed.
    #[inline]
    pub fn words(&self) -> usize {
        self.rows.len() + self.overflow.as_ref().map_or(0, |_| MOST_WORDS)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.rows.clear();
        self.overflow = None;
    }

    #[inline]
    pub fn deliver(&self, shard: &mut Shard, receipt: &Receipt) {
        receipt.absorb(shard, &self.rows);
        let (Some(overflow), mut rows) = (&self.overflow, Vec::new()) else { return };
        overflow.for_each_group(|key, set| {
            overflow.arena.view(set).for_each_block(|block| rows.extend(key.iter().chain(&block)));
            if rows.len() > TRY_WORDS {
                receipt.absorb(shard, &rows);
                rows.clear();
            }
        });
        receipt.absorb(shard, &rows);
    }
}
