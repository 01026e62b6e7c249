//! What extraction was offered in one function and what it chose, for explanations.

use egg::Id;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Rewriter;
use super::choices::{ChoiceId, Move, What};
use super::estimates::Estimates;
use super::selection::{Cost, ILLEGAL, Selection};
use crate::ir::{FunctionId, NewId, ValueId};
use crate::lang::Word;

/// A class, and the place of a node in it.
pub type Pick = (Id, usize);

#[derive(Default)]
pub struct Account {
    pub offers: Vec<Offer>,
    /// The node that each new instruction of the patch is.
    pub added: IndexVec<NewId, Pick>,
    /// The nodes among which each chosen one was picked, with what each costs if nothing is shared.
    pub rivals: FxHashMap<Pick, Vec<(Pick, Cost)>>,
}

/// A move, made or not.
pub struct Offer {
    pub proposal: Option<Word>,
    pub is_required: bool,
    pub is_taken: bool,
    pub gain: Gain,
    /// The values that it replaces, each with what it became or else with a first option.
    pub replaced: Vec<(ValueId, Option<Pick>)>,
    /// The instructions that it deletes, rewires or annotates.
    pub edited: Vec<ValueId>,
    /// If it is taken, all of its terms.
    pub chosen: Vec<Pick>,
}

/// What a move would save if it were made with none but the required edits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gain {
    Impossible,
    Saves(Cost),
    Legalises,
}

impl Rewriter<'_> {
    /// `placed` are the choices of the patch, in its order.
    pub fn account(&self, id: FunctionId, selection: &Selection, placed: &[ChoiceId]) -> Account {
        let choices = selection.choices;
        let mut trial = Selection::new(self, id, choices);
        for change in choices.moves.iter().filter(|change| change.is_required) {
            let _ = trial.make(change);
        }
        let mut offer = |(index, change): (usize, &Move)| {
            let (mark, before) = (trial.mark(), trial.cost);
            let gain = match trial.make(change).map(|()| before - trial.cost) {
                Ok(saved) if saved > ILLEGAL / 2 => Gain::Legalises,
                Ok(saved) => Gain::Saves(saved),
                Err(_) => Gain::Impossible,
            };
            trial.undo(mark);
            selection.offer(change, selection.taken.contains(&index), gain)
        };
        let is_new = |id: &&ChoiceId| {
            matches!(choices.choices[**id].what, What::Instruction(..) | What::Phi(..))
        };
        let (estimates, mut rivals) =
            (Estimates::new(&selection.hazards, choices), FxHashMap::default());
        for options in choices.classes.iter().filter(|options| options.len() > 1) {
            let possible = options.iter().filter(|&&id| estimates.is_possible(id));
            let priced = possible.map(|&id| (selection.pick_of(id), estimates.tree_cost(id)));
            let priced = priced.collect_vec();
            for &chosen in options.iter().filter(|&&id| selection.resolved[id].is_some()) {
                rivals.insert(selection.pick_of(chosen), priced.clone());
            }
        }
        Account {
            offers: choices.moves.iter().enumerate().map(&mut offer).collect(),
            added: placed.iter().filter(is_new).map(|&id| selection.pick_of(id)).collect(),
            rivals,
        }
    }
}

impl Selection<'_> {
    fn pick_of(&self, id: ChoiceId) -> Pick {
        let (class, node) = self.choices.choices[id].origin;
        (class, node as usize)
    }

    fn offer(&self, change: &Move, is_taken: bool, gain: Gain) -> Offer {
        let became = |value| self.replacement(value).filter(|_| is_taken);
        let replaced = change.replaced.iter().map(|(value, options)| {
            (*value, became(*value).or(options.first().copied()).map(|id| self.pick_of(id)))
        });
        let mut work = change.replaced.iter().filter_map(|&(value, _)| became(value)).collect_vec();
        if is_taken {
            let options = change.inserted.iter().flat_map(|(_, options, _)| options);
            work.extend(options.filter(|&&id| self.resolved[id].is_some()));
            let rewired = |&(user, index, ..): &(_, _, _, _)| self.rewired.get(&(user, index));
            work.extend(change.rewired.iter().filter_map(rewired));
        }
        let mut chosen = FxHashSet::default();
        while let Some(id) = work.pop() {
            if chosen.insert(id) {
                work.extend(self.resolved[id].iter().flat_map(|resolved| &resolved.children));
            }
        }
        let edited = itertools::chain!(
            change.deleted.iter().map(|deleted| deleted.0),
            change.rewired.iter().map(|rewired| rewired.0),
            change.annotated.iter().map(|annotated| annotated.0)
        );
        Offer {
            proposal: change.proposal,
            is_required: change.is_required,
            is_taken,
            gain,
            replaced: replaced.collect(),
            edited: edited.unique().collect(),
            chosen: chosen.into_iter().map(|id| self.pick_of(id)).sorted().collect(),
        }
    }
}
