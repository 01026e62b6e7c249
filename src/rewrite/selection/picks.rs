//! Picks a term under a choice: an option for each child, all in scope and free of cycles.

use smallvec::SmallVec;

use super::{Cost, Resolved, Selection, Undo};
use crate::ir::Point;
use crate::rewrite::choices::{ChoiceId, ClassId, What};
use crate::rewrite::points::{input_point, later};

/// How deeply a term may nest.
const MAX_DEPTH: usize = 2000;

impl Selection<'_> {
    /// Picks the whole term under `choice`, for a use at `at`, with the inputs of its PHIs.
    pub(super) fn resolve_fully(&mut self, choice: ChoiceId, at: Point) -> bool {
        self.open.clear();
        self.unfed.clear();
        if self.resolve(choice, at).is_none() {
            return false;
        }
        let (choices, flow) = (self.choices, &self.function.flow);
        while let Some(phi) = self.unfed.pop() {
            let What::Phi(_, _, edges) = &choices.choices[phi].what else {
                unreachable!("only PHIs wait")
            };
            for (&edge, &class) in edges.iter().zip(&choices.choices[phi].children) {
                let Some((input, _)) =
                    self.pick(&choices.classes[class], input_point(self.unit, flow, edge))
                else {
                    return false;
                };
                self.resolved[phi].as_mut().expect("it was resolved first").children.push(input);
            }
        }
        true
    }

    /// Returns the earliest point of `id`, if that is no later than `at`.
    fn resolve(&mut self, id: ChoiceId, at: Point) -> Option<Point> {
        let (choices, flow) = (self.choices, &self.function.flow);
        let choice = &choices.choices[id];
        if self.resolved[id].is_none() {
            let fixed = choice.fixed_point(self.unit, flow);
            let mut resolved =
                Resolved { children: SmallVec::new(), earliest: fixed.unwrap_or(Point::ENTRY) };
            if matches!(choice.what, What::Phi(..)) {
                self.unfed.push(id);
            } else if self.open.len() == MAX_DEPTH {
                return None;
            } else {
                self.open.push(id);
                for &class in &choice.children {
                    let (child, earliest) =
                        self.pick(&choices.classes[class], fixed.unwrap_or(at))?;
                    resolved.children.push(child);
                    resolved.earliest = later(flow, resolved.earliest, earliest);
                }
                self.open.pop();
                resolved.earliest = self.hazards.first_safe(choice, resolved.earliest)?;
            }
            self.journal.push(Undo::Resolved(id));
            self.resolved[id] = Some(resolved);
        }
        self.resolved[id]
            .as_ref()
            .map(|resolved| resolved.earliest)
            .filter(|&earliest| flow.precedes(earliest, at))
    }

    /// Resolves the option that looks cheapest, counting what is already paid for as free.
    fn pick(&mut self, options: &[ChoiceId], at: Point) -> Option<(ChoiceId, Point)> {
        let is_paid = |choice: &ChoiceId| self.choice_uses[*choice] > 0;
        let rank = |&&id: &&ChoiceId| {
            let estimate = self.estimates.of(id);
            let earliest =
                self.resolved[id].as_ref().map_or(estimate.earliest, |resolved| resolved.earliest);
            let children = self.choices.choices[id]
                .children
                .iter()
                .filter(|&&class| self.choices.classes[class].iter().any(is_paid));
            let saved: Cost = children.map(|&class| self.estimates.least(class)).sum();
            (
                !(self.estimates.is_possible(id) && self.function.flow.precedes(earliest, at)),
                !is_paid(&id),
                estimate.cost.saturating_sub(saved),
            )
        };
        let id = match *options {
            [only] => only,
            _ => *options.iter().filter(|&&id| !self.closes_cycle(id)).min_by_key(rank)?,
        };
        Some((id, self.resolve(id, at)?))
    }

    fn closes_cycle(&self, id: ChoiceId) -> bool {
        let is_open = |&class: &ClassId| {
            self.choices.classes[class].iter().any(|choice| self.open.contains(choice))
        };
        let choice = &self.choices.choices[id];
        self.open.contains(&id)
            || self.resolved[id].is_none()
                && !matches!(choice.what, What::Phi(..))
                && choice.children.iter().any(is_open)
    }
}
