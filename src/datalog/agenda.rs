//! The new rows of a recursion that rules have yet to see.
//!
//! Rows wait in windows, by the first column of their key. One window is worked on until it has
//! nothing new, and then the next, up and down like a lift. Nearby ids thus settle together while
//! they are in cache, and what leaves a window goes as whole sets, and not an element a round.

use std::collections::BTreeSet;

use super::set::Set;
use super::table::{Group, NONE};
use crate::lang::Word;

const WINDOW_BITS: u32 = 12;
/// Larger and negative keys share the last window.
const WINDOWS: usize = 1 << 12;

/// Groups of one relation, each with its new elements.
pub type Delta = Vec<(Group, Set)>;

pub struct Agenda {
    /// For each relation of the stratum.
    waiting: Vec<Waiting>,
    /// The windows with rows, besides the one at hand.
    busy: BTreeSet<usize>,
    window: usize,
    is_rising: bool,
}

#[derive(Default)]
struct Waiting {
    windows: Vec<Delta>,
    /// Where each group is in its window.
    places: Vec<u32>,
    /// For a relation of one column, which is in every window.
    keyless: Set,
}

impl Agenda {
    pub fn new(relations: usize) -> Self {
        let waiting = (0..relations).map(|_| Waiting::default()).collect();
        Self { waiting, busy: BTreeSet::new(), window: WINDOWS - 1, is_rising: false }
    }

    /// The new elements of a group.
    #[inline]
    pub fn set(&mut self, relation: usize, group: Group, key: &[Word]) -> &mut Set {
        let Waiting { windows, places, keyless } = &mut self.waiting[relation];
        let Some(first) = key.first() else { return keyless };
        let window = ((first.cast_unsigned() >> WINDOW_BITS) as usize).min(WINDOWS - 1);
        if places.len() <= group as usize {
            places.resize(2 * group as usize + 1, NONE);
        }
        if windows.len() <= window {
            windows.resize_with(window + 1, Delta::new);
        }
        let (rows, place) = (&mut windows[window], &mut places[group as usize]);
        if *place == NONE {
            self.busy.extend((rows.is_empty() && window != self.window).then_some(window));
            *place = rows.len() as u32;
            rows.push((group, Set::default()));
        }
        &mut rows[*place as usize].1
    }

    /// Moves the next round's rows into `deltas`, and returns whether there are any.
    pub fn next_round(&mut self, deltas: &mut [Delta]) -> bool {
        let is_idle = |waiting: &Waiting| {
            waiting.keyless.len() == 0
                && waiting.windows.get(self.window).is_none_or(Delta::is_empty)
        };
        if self.waiting.iter().all(is_idle) {
            let (above, below) =
                (self.busy.range(self.window..).next(), self.busy.range(..self.window).next_back());
            let Some(&next) = (if self.is_rising { above.or(below) } else { below.or(above) })
            else {
                return false;
            };
            (self.is_rising, self.window) = (next > self.window, next);
            self.busy.remove(&next);
        }
        for (Waiting { windows, places, keyless }, delta) in self.waiting.iter_mut().zip(deltas) {
            delta.clear();
            if let Some(rows) = windows.get_mut(self.window) {
                rows.iter().for_each(|&(group, _)| places[group as usize] = NONE);
                std::mem::swap(rows, delta);
            }
            delta.extend((keyless.len() > 0).then(|| (0, std::mem::take(keyless))));
        }
        true
    }
}
