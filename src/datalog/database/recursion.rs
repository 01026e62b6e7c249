//! Takes a recursion to its fixed point.

use itertools::Itertools;

use super::lane::{CHUNK, Lane, Recursion};
use super::{Database, Halt};
use crate::datalog::layouts::primary;
use crate::datalog::plan::TableId;
use crate::datalog::schedule::Stratum;
use crate::datalog::table::Table;
use crate::datalog::table::shard::Shard;
use crate::lang::RelationId;

/// A relation is light if another has this many times its rows.
const LIGHTER: usize = 16;

/// Tells when starting again, with other numbers and layouts, would pay.
#[derive(Clone, Copy)]
pub struct Doubt {
    /// The size of the input, or zero to give up at once.
    patience: usize,
    has_small_sets: bool,
    /// The rows of earlier strata.
    rows: usize,
}

impl Doubt {
    /// From one of so many shards of each relation.
    pub fn is_confirmed<'s>(self, shards: impl Iterator<Item = &'s Shard>, count: usize) -> bool {
        let (mut waste, mut rows) = (0, self.rows);
        for shard in shards {
            let excess = shard.rows.saturating_sub(4 * shard.groups);
            waste += count * (shard.arena.scattered + if self.has_small_sets { excess } else { 0 });
            rows += count * shard.rows;
        }
        // Once much has been done, it takes much more to throw that away.
        let bearable =
            if rows < 3 * self.patience { rows.max(self.patience) / 16 } else { rows / 4 * 3 };
        self.patience == 0 || waste > bearable
    }
}

impl Database<'_> {
    /// Runs the recursive rules on each round's new rows, until there are none.
    pub(super) fn saturate(&mut self, relations: &[RelationId], stratum: &Stratum) {
        let rules = &stratum.recursive.iter().collect_vec();
        let all = Recursion { relations, stratum, rules };
        match &self.light_ones(relations, stratum)[..] {
            [] => self.follow_up(all, relations),
            light => self.light_first(all, light),
        }
        for rule in &stratum.closing {
            self.fire_once(rule);
            let stale =
                stratum.mirrors.iter().filter(|copy| copy.delta.map(primary) == Some(rule.head));
            stale.for_each(|copy| self.drop_mirror(copy.head));
        }
    }

    /// Relations that start far smaller than the largest, as a schema does beside its data, settle
    /// among themselves first. If they then stay as they are, no join is done from both sides, and
    /// none from a few rows that only one thread could follow up.
    fn light_first(&mut self, all: Recursion, light: &[RelationId]) {
        let heavy = all.relations.iter().copied().filter(|id| !light.contains(id)).collect_vec();
        let rules = || all.rules.iter().copied();
        let rows = |this: &Self| light.iter().map(|&id| this.rows(id)).sum::<usize>();

        let own = rules().filter(|rule| !rule.plan.joined.iter().any(|id| heavy.contains(id)));
        self.follow_up(Recursion { rules: &own.collect_vec(), ..all }, light);
        let settled = rows(self);
        let rest = rules().filter(|rule| rule.delta.is_some_and(|id| heavy.contains(&id)));
        self.follow_up(Recursion { rules: &rest.collect_vec(), ..all }, &heavy);
        if rows(self) > settled {
            self.follow_up(all, light);
        }
    }

    /// None, unless the largest is worth the trouble and some of them have rows.
    fn light_ones(&mut self, relations: &[RelationId], stratum: &Stratum) -> Vec<RelationId> {
        let most = relations.iter().map(|&id| self.rows(id)).max().unwrap_or(0);
        if most < LIGHTER * self.grain {
            return Vec::new();
        }
        stratum.recursive.iter().filter(|rule| rule.is_copy).for_each(|copy| self.fire_once(copy));
        let light = relations.iter().copied().filter(|&id| LIGHTER * self.rows(id) <= most);
        let light = light.collect_vec();
        if light.iter().any(|&id| self.rows(id) > 0) { light } else { Vec::new() }
    }

    /// Starts from all the rows of the `fresh` relations.
    fn follow_up(&mut self, recursion: Recursion, fresh: &[RelationId]) {
        let Recursion { relations, rules, .. } = recursion;
        let tables = || relations.iter().map(|&id| &self.tables[primary(id)]);
        let lane = |_| Lane::new(recursion, tables().map(Table::delta).collect());
        let mut lanes = (0..self.workers.len().next_power_of_two()).map(lane).collect_vec();
        let doubt = self.patience.map(|patience| Doubt {
            patience,
            has_small_sets: self.schedule.has_small_sets,
            rows: self.finished_rows,
        });
        self.each_shard(relations, |id, shard| shard.start_agenda(fresh.contains(&id)));
        if self.workers.len() > 1 && !rules.iter().any(|rule| rule.plan.interns) {
            self.saturate_together(recursion, lanes, doubt);
        } else {
            let mut is_busy = true;
            while std::mem::take(&mut is_busy) {
                for (number, lane) in lanes.iter_mut().enumerate() {
                    is_busy |= self.drain(relations, number, lane, doubt) && self.workers.len() > 1;
                }
            }
        }
        self.each_shard(relations, |_, shard| shard.agenda = None);
    }

    /// Returns whether anything waited in the lane.
    fn drain(
        &mut self,
        relations: &[RelationId],
        number: usize,
        lane: &mut Lane,
        doubt: Option<Doubt>,
    ) -> bool {
        let mut has_run = false;
        loop {
            let shards = relations.iter().map(|&id| &self.tables[primary(id)].shards[number]);
            if has_run
                && doubt.is_some_and(|doubt| doubt.is_confirmed(shards.clone(), self.workers.len()))
            {
                self.halt.get_or_insert(Halt::Scattered);
            }
            if self.halt.is_some() || !lane.take(shards) {
                return has_run;
            }
            lane.run(|rule, firing| {
                let is_wanted = match self.schedule.is_mirror(rule.head) {
                    true => self.started[rule.head] && !self.drop_if_idle(rule.head),
                    false => self.prepare(&rule.plan),
                };
                is_wanted && self.fire(rule, firing)
            });
            has_run = true;
        }
    }

    /// A mirror that has doubled since any rule read it is copied anew if one ever does.
    fn drop_if_idle(&mut self, mirror: TableId) -> bool {
        let table = &self.tables[mirror];
        let is_idle = table.rows() > 2 * table.rows_when_read + CHUNK as usize;
        if is_idle {
            self.drop_mirror(mirror);
        }
        is_idle
    }

    fn drop_mirror(&mut self, mirror: TableId) {
        (self.tables[mirror], self.started[mirror]) = (Table::default(), false);
    }

    fn each_shard(&mut self, relations: &[RelationId], visit: impl Fn(RelationId, &mut Shard)) {
        for &id in relations {
            self.tables[primary(id)].shards.iter_mut().for_each(|shard| visit(id, shard));
        }
    }
}
