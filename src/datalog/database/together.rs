//! A recursion on several threads.
//!
//! Each thread follows up the new rows of its own shard, at its own pace, so there are no rounds to
//! wait for and what is near in the data stays in one cache. Shards are behind locks, which a plan
//! takes only when it comes to need them. A row is in its table and in every mirror before rules
//! see it as new, so of two rows that join, the later finds the earlier.

use std::cell::OnceCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::firing::{Firing, Worker, were_known};
use super::lane::{Lane, Recursion};
use super::outbox::{Outbox, Outboxes, Receipt};
use super::recursion::Doubt;
use super::{Database, Halt};
use crate::datalog::layouts::primary;
use crate::datalog::machine::{Access, Lender, Scene, Space, Tables};
use crate::datalog::plan::{Path, TableId};
use crate::datalog::schedule::{Rule, Schedule};
use crate::datalog::table::shard::Shard;
use crate::datalog::watch::Watch;
use crate::lang::RelationId;
use crate::tuples::Tuples;

/// Results for another thread's shard wait until they have this many words, or their thread is idle.
const PARCEL: usize = 1 << 11;
/// With this many, its lock is waited for.
const BURDEN: usize = 1 << 17;

/// A mirror that has been sent this many words since it was read is idle.
const IDLE: usize = 1 << 16;

/// A table of the stratum.
#[derive(Default)]
struct Shared {
    shards: Vec<RwLock<Shard>>,
    /// Those that rules search it by.
    indexes: Vec<Option<usize>>,
    /// For a mirror: the words that it has been sent since a plan read it, and once those are many,
    /// what has been put aside for each shard in case none ever does again.
    unread: AtomicUsize,
    aside: Mutex<Vec<(usize, Outbox)>>,
    has_aside: AtomicBool,
}

#[repr(align(128))]
struct Post<'a> {
    lane: Mutex<Lane<'a>>,
    /// Rows may have come since a thread last started on it.
    is_due: AtomicBool,
}

struct Team<'a> {
    relations: &'a [RelationId],
    schedule: &'a Schedule,
    tables: &'a Tables,
    records: &'a Tuples,
    watch: &'a Watch<'a>,
    doubt: Option<Doubt>,
    shared: FxHashMap<TableId, Shared>,
    posts: Vec<Post<'a>>,
    /// The lanes that are due, and those that are being worked on.
    busy: AtomicUsize,
    /// No plan starts while a thread waits to write.
    writers: AtomicUsize,
    halt: OnceLock<Halt>,
    has_failed: AtomicBool,
}

impl Database<'_> {
    pub(super) fn saturate_together(
        &mut self,
        Recursion { relations, stratum, rules }: Recursion,
        lanes: Vec<Lane>,
        doubt: Option<Doubt>,
    ) {
        let reads = || rules.iter().flat_map(|rule| &rule.plan.reads);
        reads().for_each(|&(table, path)| self.prepare_table(table, path));
        let mirrors = stratum.mirrors.iter().map(|copy| copy.head).filter(|&id| self.started[id]);
        let mut shared = FxHashMap::default();
        for id in relations.iter().copied().map(primary).chain(mirrors) {
            let indexes = reads().filter_map(|&(table, path)| match path {
                Path::Index(index) if table == id => Some(index),
                _ => None,
            });
            let shards = self.tables[id].shards.drain(..).map(RwLock::new).collect();
            shared.insert(
                id,
                Shared { shards, indexes: indexes.unique().collect(), ..Shared::default() },
            );
        }
        let team = Team {
            relations,
            schedule: self.schedule,
            tables: &self.tables,
            records: &self.records,
            watch: &self.watch,
            doubt,
            shared,
            busy: lanes.len().into(),
            posts: lanes
                .into_iter()
                .map(|lane| Post { lane: lane.into(), is_due: true.into() })
                .collect(),
            writers: 0.into(),
            halt: self.halt.map_or_else(OnceLock::new, OnceLock::from),
            has_failed: false.into(),
        };
        self.workers
            .par_iter_mut()
            .enumerate()
            .for_each(|(number, worker)| team.work(number, worker));

        let Team { shared, halt, .. } = team;
        self.halt = halt.into_inner();
        for (id, Shared { shards, has_aside, .. }) in shared {
            if has_aside.into_inner() {
                self.started[id] = false;
                continue;
            }
            let shards =
                shards.into_iter().map(|lock| lock.into_inner().expect("no thread panicked"));
            self.tables[id].shards = shards.collect();
        }
    }
}

impl Team<'_> {
    fn work(&self, first: usize, Worker { space, .. }: &mut Worker) {
        struct Alarm<'a>(&'a AtomicBool);
        impl Drop for Alarm<'_> {
            fn drop(&mut self) {
                self.0.fetch_or(std::thread::panicking(), SeqCst);
            }
        }
        let (_alarm, count) = (Alarm(&self.has_failed), self.posts.len());
        let mut member = Member { team: self, space, own: 0, mail: Vec::new() };
        while let Some((own, mut lane)) = self.wait(|tries| {
            if self.busy.load(SeqCst) == 0 || self.halt.get().is_some() {
                return Some(None);
            }
            // A lane's data is in its own thread's cache, so that thread has the first chance.
            let mut due =
                (first..first + if tries < 64 { 1 } else { count }).map(|lane| lane % count);
            due.find_map(|own| {
                let Post { lane, is_due } = &self.posts[own];
                let lane = is_due.load(Relaxed).then(|| lane.try_lock().ok())??;
                is_due.swap(false, SeqCst).then_some(Some((own, lane)))
            })
        }) {
            member.own = own;
            member.drain(&mut lane);
            self.busy.fetch_sub(1, SeqCst);
        }
    }

    fn wait<T>(&self, mut attempt: impl FnMut(usize) -> Option<T>) -> T {
        let found = (0..).find_map(|tries| {
            assert!(tries < 256 || !self.has_failed.load(Relaxed), "another thread panicked");
            match tries {
                0 => {}
                1..256 => std::hint::spin_loop(),
                256..2048 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(100)),
            }
            attempt(tries)
        });
        found.expect("it tries for ever")
    }

    /// Gives a mirror what has been put aside.
    fn catch_up(&self, table: TableId) {
        let Some(shared) = self.shared.get(&table) else { return };
        if shared.unread.load(Relaxed) > IDLE / 2 {
            shared.unread.store(0, Relaxed);
        }
        if shared.has_aside.load(SeqCst) {
            let mut aside = shared.aside.lock().expect("no thread panicked");
            let receipt = Receipt::new(true, self.watch);
            for (number, mut outbox) in aside.drain(..) {
                self.deliver((table, number), &mut outbox, &receipt, true);
            }
            shared.has_aside.store(false, SeqCst);
        }
    }

    /// Returns whether the shard then has new rows for rules to see.
    fn deliver(
        &self,
        (table, number): (TableId, usize),
        outbox: &mut Outbox,
        receipt: &Receipt,
        insists: bool,
    ) -> bool {
        let Some(mut shard) = self.write(table, number, insists) else { return false };
        let before = shard.rows;
        outbox.deliver(&mut shard, receipt);
        outbox.clear();
        self.shared[&table].indexes.iter().for_each(|&index| shard.refresh(index));
        shard.rows > before && shard.agenda.is_some()
    }

    /// A writer holds no other shard's lock, and never queues on this one, so nothing can deadlock.
    fn read(&self, table: TableId, shard: usize) -> RwLockReadGuard<'_, Shard> {
        self.wait(|_| self.shared[&table].shards[shard].try_read().ok())
    }

    fn write(
        &self,
        table: TableId,
        shard: usize,
        insists: bool,
    ) -> Option<RwLockWriteGuard<'_, Shard>> {
        let attempt = |_| self.shared[&table].shards[shard].try_write().ok();
        attempt(0).or_else(|| {
            insists.then(|| {
                self.writers.fetch_add(1, Relaxed);
                let guard = self.wait(attempt);
                self.writers.fetch_sub(1, Relaxed);
                guard
            })
        })
    }
}

/// One thread's share.
struct Member<'t, 'a> {
    team: &'t Team<'a>,
    space: &'t mut Space,
    own: usize,
    /// For each head that it has had results for, with copies apart.
    mail: Vec<((TableId, bool), Outboxes)>,
}

impl Member<'_, '_> {
    fn drain(&mut self, lane: &mut Lane) {
        let team = self.team;
        while team.halt.get().is_none() {
            let read = |&id: &RelationId| team.read(primary(id), self.own);
            let guards: SmallVec<[_; 4]> = team.relations.iter().map(read).collect();
            let shards = guards.iter().map(|guard| &**guard);
            let has_work = lane.take(shards.clone());
            if team.doubt.is_some_and(|doubt| doubt.is_confirmed(shards, team.posts.len())) {
                let _ = team.halt.set(Halt::Scattered);
            }
            drop(guards);
            if has_work {
                lane.run(|rule, firing| self.fire(rule, firing));
            } else if (0..self.mail.len()).map(|place| self.send(place, true)).sum::<usize>() == 0 {
                return;
            }
        }
    }

    fn fire(
        &mut self,
        Rule { head, plan, is_copy, .. }: &Rule,
        Firing { delta, prunes, .. }: Firing,
    ) -> bool {
        let (team, head) = (self.team, *head);
        if !team.shared.contains_key(&head) || team.halt.get().is_some() {
            return false;
        }
        let address = (head, *is_copy);
        let place = self.mail.iter().position(|known| known.0 == address).unwrap_or_else(|| {
            self.mail.push((address, Outboxes::default()));
            self.mail.len() - 1
        });
        let (outboxes, relation) = (&mut self.mail[place].1, team.schedule.layouts[head].relation);
        outboxes.boxes.resize_with(team.posts.len(), Default::default);
        plan.reads.iter().for_each(|&(table, _)| team.catch_up(table));
        team.wait(|_| (team.writers.load(Relaxed) == 0).then_some(()));

        let tables = plan
            .reads
            .iter()
            .map(|&(table, _)| table)
            .filter(|table| team.shared.contains_key(table));
        let loans =
            tables.map(|table| (table, team.posts.iter().map(|_| OnceCell::new()).collect()));
        let loans = Loans { team, own: self.own, loans: loans.collect() };
        let (tables, watch, shape) = (team.tables, team.watch, team.tables[head].shape);
        let scene = Scene { tables, delta, watch, head: Some(relation), share: None, prunes };
        self.space.run(
            plan,
            &[],
            scene,
            Access::Shared(team.records, Some(&loans)),
            &mut |batch| {
                outboxes.post(batch, &plan.outputs, shape.deal);
                outboxes.hold(plan.outputs.len(), watch);
            },
        );
        drop(loans);

        let before = self.mail[place].1.words();
        let news = self.send(place, team.schedule.is_mirror(head));
        if watch.is_halted() {
            let _ = team.halt.set(Halt::Limit(relation, plan.span));
        }
        were_known(plan, before - self.mail[place].1.words(), news)
    }

    /// Delivers what is worth it, or else `all`, of one head's results. Returns how many were new.
    fn send(&mut self, place: usize, all: bool) -> usize {
        let (team, ((head, is_copy), outboxes)) = (self.team, &mut self.mail[place]);
        let receipt = Receipt::new(*is_copy, team.watch);
        for (number, outbox) in outboxes.boxes.iter_mut().enumerate() {
            let (words, post) = (outbox.words(), &team.posts[number]);
            let is_hungry = || team.busy.load(Relaxed) < team.posts.len();
            if words == 0 {
                continue;
            }
            let Shared { unread, aside, has_aside, .. } = &team.shared[head];
            if team.schedule.is_mirror(*head) && unread.fetch_add(words, Relaxed) > IDLE {
                let mut aside = aside.lock().expect("no thread panicked");
                aside.push((number, std::mem::take(outbox)));
                has_aside.store(true, SeqCst);
                continue;
            }
            let is_own = number == self.own;
            let is_worth = all || is_own || words >= PARCEL || is_hungry();
            let has_news =
                is_worth && team.deliver((*head, number), outbox, &receipt, all || words >= BURDEN);
            if has_news && !is_own {
                team.busy.fetch_add(1, SeqCst);
                team.busy.fetch_sub(post.is_due.swap(true, SeqCst).into(), SeqCst);
            }
        }
        receipt.news.into_inner()
    }
}

/// The locks that one run of a plan has taken.
struct Loans<'t, 'a> {
    team: &'t Team<'a>,
    own: usize,
    loans: SmallVec<[(TableId, Guards<'t>); 4]>,
}

/// For each shard.
type Guards<'t> = SmallVec<[OnceCell<RwLockReadGuard<'t, Shard>>; 2]>;

impl Lender for Loans<'_, '_> {
    fn own(&self) -> usize {
        self.own
    }

    fn lend(&self, table: TableId, shard: usize) -> &Shard {
        let (_, loans) = self.loans.iter().find(|loan| loan.0 == table).expect("the plan reads it");
        loans[shard].get_or_init(|| self.team.read(table, shard))
    }
}
