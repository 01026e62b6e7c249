//! Chooses which moves to make.
//!
//! Moves that touch nothing in common are judged apart. A small cluster of moves that do is
//! searched in full, since they may exclude each other or pay only together; a large one greedily.

use std::cmp::Reverse;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::selection::{Cost, Refusal, Selection};

/// The largest cluster whose subsets are all tried.
const EXHAUSTIVE: usize = 7;
/// How often a large cluster's refused moves are tried again, after others have been made.
const SWEEPS: usize = 3;

/// Fails only if the edits outside any proposal cannot be made.
pub fn extract(selection: &mut Selection) -> Result<(), Refusal> {
    if let Some(index) = selection.choices.moves.iter().position(|change| change.is_required) {
        take(selection, index)?;
    }
    // Most often every move pays even after those before it, and then no trials are needed.
    let (mark, required) = (selection.mark(), selection.taken.len());
    let mut optional = selection.choices.moves.iter().positions(|change| !change.is_required);
    if optional.all(|index| take_if_it_pays(selection, index)) || selection.choices.moves.len() == 1
    {
        return Ok(());
    }
    selection.undo(mark);
    selection.taken.truncate(required);
    for cluster in clusters(selection).chunk_by(|a, b| a.cluster == b.cluster) {
        selection.commit();
        let indices = || cluster.iter().map(|trial| trial.index);
        match cluster {
            [only] if only.gain <= 0 => {}
            [only] => _ = take_if_it_pays(selection, only.index),
            _ if cluster.len() <= EXHAUSTIVE => {
                let mut best = (selection.cost, Vec::new());
                search(selection, &indices().collect_vec(), &mut Vec::new(), &mut best);
                best.1.into_iter().try_for_each(|index| take(selection, index))?;
            }
            _ => {
                let mut waiting = indices().collect_vec();
                for _ in 0..SWEEPS {
                    let before = waiting.len();
                    waiting.retain(|&index| !take_if_it_pays(selection, index));
                    if waiting.len() == before {
                        break;
                    }
                }
            }
        }
    }
    Ok(())
}

/// A move made alone.
struct Trial {
    index: usize,
    gain: Cost,
    cluster: usize,
}

/// The possible moves by cluster; within one, the best first, and equals in the order of the code.
fn clusters(selection: &mut Selection) -> Vec<Trial> {
    let moves = &selection.choices.moves;
    let (mut sets, mut first_to_touch) = (UnionFind::new(moves.len()), FxHashMap::default());
    let (mut trials, mark, before) = (Vec::new(), selection.mark(), selection.cost);
    for (index, change) in moves.iter().enumerate().filter(|(_, change)| !change.is_required) {
        if selection.make(change).is_ok() {
            trials.push(Trial { index, gain: before - selection.cost, cluster: index });
            selection.touched(mark).for_each(|item| {
                _ = sets.union(index, *first_to_touch.entry(item).or_insert(index))
            });
            selection.undo(mark);
        }
    }
    trials.iter_mut().for_each(|trial| trial.cluster = sets.find_mut(trial.index));
    trials.sort_by_key(|trial| (trial.cluster, Reverse(trial.gain)));
    trials
}

/// Tries each way to add some of `rest` to the moves in `made`.
fn search(
    selection: &mut Selection,
    rest: &[usize],
    made: &mut Vec<usize>,
    best: &mut (Cost, Vec<usize>),
) {
    if (selection.cost, made.len()) < (best.0, best.1.len()) {
        *best = (selection.cost, made.clone());
    }
    let mark = selection.mark();
    for (place, &index) in rest.iter().enumerate() {
        if selection.make(&selection.choices.moves[index]).is_ok() {
            made.push(index);
            search(selection, &rest[place + 1..], made, best);
            made.pop();
            selection.undo(mark);
        }
    }
}

fn take(selection: &mut Selection, index: usize) -> Result<(), Refusal> {
    selection.make(&selection.choices.moves[index]).map(|()| selection.taken.push(index))
}

fn take_if_it_pays(selection: &mut Selection, index: usize) -> bool {
    let (mark, before) = (selection.mark(), selection.cost);
    let pays = selection.make(&selection.choices.moves[index]).is_ok() && selection.cost < before;
    if pays {
        selection.taken.push(index)
    } else {
        selection.undo(mark)
    }
    pays
}
