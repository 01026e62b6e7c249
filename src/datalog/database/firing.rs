//! Runs one rule and adds its results to its head, on one thread or on several.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use rayon::prelude::*;
use smallvec::SmallVec;

use super::outbox::{Outboxes, Receipt};
use super::{Database, Halt, MAX_TEXT};
use crate::datalog::layouts::primary;
use crate::datalog::machine::{Access, Batch, Delta, Scene, Share, Space, Tables};
use crate::datalog::plan::{Action, Fan, Path, Plan, Search, Source, Stop};
use crate::datalog::schedule::Rule;
use crate::datalog::table::Table;
use crate::datalog::watch::Watch;
use crate::lang::{RelationId, Word};

/// What one thread needs to run plans.
#[derive(Default)]
#[repr(align(128))] // Each is another thread's.
pub struct Worker {
    pub space: Space,
    outboxes: Outboxes,
}

#[derive(Clone, Copy, Default)]
pub struct Firing<'a> {
    /// Without this, a rule that starts from new rows takes all rows to be new.
    pub delta: Option<Delta<'a>>,
    /// A guess at how many rows the rule starts from.
    pub work: usize,
    /// Most results are expected to be known already.
    pub prunes: bool,
}

impl Database<'_> {
    /// Runs a plan on this thread, and hands its results to `sink`.
    #[inline]
    pub(super) fn run(
        &mut self,
        (head, plan): (Option<RelationId>, &Plan),
        inputs: &[Word],
        delta: Option<Delta>,
        sink: &mut dyn FnMut(Batch, &Tables, &Watch),
    ) {
        let (tables, watch) = (&self.tables[..], &self.watch);
        let scene = Scene { tables, delta, watch, share: None, head, prunes: false };
        let access = Access::Own(&mut self.symbols, &mut self.records);
        self.workers[0]
            .space
            .run(plan, inputs, scene, access, &mut |batch| sink(batch, tables, watch));
    }

    /// Returns whether most of the results were known already.
    pub(super) fn fire(&mut self, rule: &Rule, Firing { delta, work, prunes }: Firing) -> bool {
        let (head, plan, start) = (rule.head, &rule.plan, self.begin());
        let Self { tables, symbols, records, watch, workers, grain, .. } = self;
        let (watch, deal, count) = (&*watch, tables[head].shape.deal, tables[head].shards.len());
        let receipt = Receipt::new(rule.is_copy, watch);
        let is_read = plan.reads.iter().any(|&(table, _)| table == head);
        let mut shards =
            if is_read { Vec::new() } else { std::mem::take(&mut tables[head].shards) };
        let locks: SmallVec<[_; 2]> = shards.iter_mut().map(Mutex::new).collect();
        let delta = delta.or_else(|| Some(Delta::all(&tables[primary(rule.delta?)])));
        let relation = Some(self.schedule.layouts[head].relation);
        let scene = Scene { tables, delta, watch, share: None, head: relation, prunes };
        let work_as = |Worker { space, outboxes }: &mut Worker, scene: Scene, access: Access| {
            outboxes.boxes.resize_with(count, Default::default);
            space.run(plan, &[], scene, access, &mut |batch| {
                outboxes.post(batch, &plan.outputs, deal);
                outboxes.hand_over(&locks, &receipt);
                outboxes.hold(plan.outputs.len(), watch);
            });
        };
        let is_shared = workers.len() > 1 && work >= *grain && !plan.interns;
        if is_shared {
            let batches = Share::Batches(&AtomicUsize::new(0), work.div_ceil(8 * count));
            let by_shard =
                workers.len() == count && scanned(plan, scene).is_some_and(Table::is_even);
            workers.par_iter_mut().enumerate().for_each(|(number, worker)| {
                let share = Some(if by_shard { Share::Shard(number) } else { batches });
                work_as(worker, Scene { share, ..scene }, Access::Shared(records, None));
            });
        } else {
            work_as(&mut workers[0], scene, Access::Own(symbols, records));
        }
        drop(locks);
        if !is_read {
            tables[head].shards = shards;
        }

        let mut words = 0;
        for worker in if is_shared { &mut workers[..] } else { &mut workers[..1] } {
            words += worker.outboxes.words();
            for (outbox, shard) in worker.outboxes.boxes.iter_mut().zip(&mut tables[head].shards) {
                outbox.deliver(shard, &receipt);
                outbox.clear();
            }
        }
        let news = receipt.news.into_inner();
        self.end(rule, start);
        were_known(plan, words, news)
    }

    #[inline]
    pub(super) fn begin(&self) -> Option<(Instant, usize)> {
        self.profile.is_some().then(|| (Instant::now(), self.watch.made()))
    }

    /// Charges the rule, and blames it if a limit was met.
    #[inline]
    pub(super) fn end(&mut self, rule: &Rule, start: Option<(Instant, usize)>) {
        if let Some((time, made)) = start {
            self.charge(&rule.plan, time, self.watch.made() - made);
        }
        self.check_functors(&rule.plan);
        let has_long_text = self.symbols.bytes() > self.limit.min(MAX_TEXT);
        if (self.watch.is_halted() || has_long_text) && self.halt.is_none() {
            let relation = self.schedule.layouts[rule.head].relation;
            self.halt = Some(Halt::Limit(relation, rule.plan.span));
        }
    }
}

/// Whether most of so many words of results were known, if so many of their blocks had news.
pub fn were_known(plan: &Plan, words: usize, news: usize) -> bool {
    words > 3 * news * plan.outputs.len()
}

/// The table that the plan starts by going through all of.
fn scanned<'a>(plan: &Plan, scene: Scene<'a>) -> Option<&'a Table> {
    match plan.body.steps.first()?.action {
        Action::Fan {
            fan: Fan::Groups { search: Search { source, path: Path::All, .. }, .. },
            stop: Stop::Never,
            ..
        } => match source {
            Source::Table(table) => Some(&scene.tables[table]),
            Source::Delta => Some(scene.delta?.table),
        },
        _ => None,
    }
}
