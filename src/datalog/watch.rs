//! Stops a program that runs away, and tells how far it has come.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use crate::lang::RelationId;

/// Told which relation is growing, and how many rows rules have made in all.
pub type Progress<'a> = &'a (dyn Fn(RelationId, usize) + Sync);

pub struct Watch<'a> {
    pub max_rows: usize,
    /// The rows that joins may go through, whether or not anything new comes of them.
    pub max_tries: usize,
    pub deadline: Option<Instant>,
    pub progress: Option<Progress<'a>>,
    /// Rows are counted even if nothing here needs that.
    pub is_counting: bool,
    /// The rows that no rule made.
    pub given: usize,
    made: AtomicUsize,
    tried: AtomicUsize,
    is_late: AtomicBool,
}

impl Default for Watch<'_> {
    fn default() -> Self {
        Self {
            max_rows: usize::MAX,
            max_tries: usize::MAX,
            deadline: None,
            progress: None,
            is_counting: false,
            given: 0,
            made: 0.into(),
            tried: 0.into(),
            is_late: false.into(),
        }
    }
}

impl Watch<'_> {
    #[inline]
    pub fn count(&self, rows: usize) {
        if rows > 0 && (self.is_counting || self.max_rows != usize::MAX || self.progress.is_some())
        {
            self.made.fetch_add(rows, Relaxed);
        }
    }

    /// One rule has made this many different rows, which wait to go in.
    pub fn foresee(&self, rows: usize) {
        if rows.saturating_sub(self.given) > self.max_rows {
            self.count(rows);
        }
    }

    pub fn made(&self) -> usize {
        self.made.load(Relaxed)
    }

    pub fn tried(&self) -> usize {
        self.tried.load(Relaxed)
    }

    /// Halts as a deadline does.
    pub fn give_up(&self) {
        self.is_late.store(true, Relaxed);
    }

    pub fn is_late(&self) -> bool {
        self.is_late.load(Relaxed)
    }

    #[inline]
    pub fn is_halted(&self) -> bool {
        self.is_late() || self.max_rows != usize::MAX && self.made() > self.max_rows
    }

    /// Called after each batch of so many rows, and now and then with the head of the running rule.
    #[inline]
    pub fn tick(&self, rows: usize, head: Option<RelationId>) {
        if self.max_tries != usize::MAX {
            // Only passes have this limit, and each of their databases has one thread.
            self.tried.store(self.tried() + rows, Relaxed);
        }
        if self.tried() > self.max_tries || self.deadline.is_some_and(|end| Instant::now() > end) {
            self.give_up();
        }
        if let Some((tell, relation)) = self.progress.zip(head) {
            tell(relation, self.made());
        }
    }
}
