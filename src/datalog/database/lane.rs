//! The work of a recursion that starts from one shard of each of its relations.

use itertools::Itertools;

use super::firing::Firing;
use super::tour::Tour;
use crate::datalog::machine::Delta;
use crate::datalog::plan::Plan;
use crate::datalog::schedule::{Rule, Stratum};
use crate::datalog::table::Table;
use crate::datalog::table::keys::Keys;
use crate::datalog::table::shard::Shard;
use crate::lang::{RelationId, Word};

/// A rule's results go in after this many new groups.
pub const CHUNK: u32 = 512;
/// A rule whose results were mostly known prunes them this many times, and is then tried again.
const PRUNING: u8 = 16;

#[derive(Clone, Copy)]
pub struct Recursion<'a> {
    pub relations: &'a [RelationId],
    pub stratum: &'a Stratum,
    /// Those of its recursive rules that are to run.
    pub rules: &'a [&'a Rule],
}

pub struct Lane<'a> {
    recursion: Recursion<'a>,
    tour: Tour,
    /// For each relation, the new rows of this round.
    deltas: Vec<Table>,
    /// For each rule.
    pruning: Vec<u8>,
}

impl<'a> Lane<'a> {
    pub fn new(recursion: Recursion<'a>, deltas: Vec<Table>) -> Self {
        Self { recursion, tour: Tour::new(), deltas, pruning: vec![0; recursion.rules.len()] }
    }

    /// Starts a round, unless nothing waits in the shards.
    pub fn take<'s>(&mut self, shards: impl Iterator<Item = &'s Shard> + Clone) -> bool {
        let taken = self.deltas.iter().map(Table::extent).sum::<u32>() as usize;
        let agendas = shards.clone().map(Shard::agenda).collect::<smallvec::SmallVec<[_; 4]>>();
        let Some(helping) = self.tour.next(taken, agendas.iter().map(|agenda| &**agenda)) else {
            return false;
        };
        for (shard, mut agenda, delta) in itertools::izip!(shards, agendas, &mut self.deltas) {
            shard.take(&mut agenda, &helping, &mut delta.shards[0]);
        }
        true
    }

    /// Copies the round's rows to the mirrors, and then runs the rules on them. `fire` returns
    /// whether most of the results were known.
    #[inline]
    pub fn run(&mut self, mut fire: impl FnMut(&'a Rule, Firing) -> bool) {
        let Recursion { relations, stratum, rules } = self.recursion;
        let new = |rule: &Rule| {
            let place = relations.binary_search(&rule.delta.expect("it is recursive"));
            Some(&self.deltas[place.expect("it is in this stratum")]).filter(|new| new.extent() > 0)
        };
        for (rule, new) in stratum.mirrors.iter().filter_map(|rule| Some((rule, new(rule)?))) {
            fire(rule, Firing { delta: Some(Delta::all(new)), ..Firing::default() });
        }
        for (rule, pruning) in rules.iter().zip_eq(&mut self.pruning) {
            let Some(table) = new(rule).filter(|new| can_start(&rule.plan, new)) else { continue };
            for first in (1..=table.extent()).step_by(CHUNK as usize) {
                let delta = Some(Delta { table, first, last: first + CHUNK - 1 });
                let were_known = fire(rule, Firing { delta, work: 0, prunes: *pruning > 0 });
                *pruning = if were_known { PRUNING } else { pruning.saturating_sub(1) };
            }
        }
    }
}

/// Whether some new row has the constants that the plan's first atom asks for.
fn can_start(plan: &Plan, new: &Table) -> bool {
    let matches = |key: &[Word]| plan.selects.iter().all(|&(column, word)| key[column] == word);
    match &new.shards[0].keys {
        Keys::Listed(listed) if !plan.selects.is_empty() => {
            listed.words.chunks_exact(listed.width).skip(1).any(matches)
        }
        _ => true,
    }
}
