//! What each choice would cost if nothing were shared. It guides the pick within a class.

use index_vec::IndexVec;

use super::choices::{ChoiceId, Choices, ClassId, What};
use super::hazards::Hazards;
use super::points::later;
use super::selection::{Cost, weight};
use crate::ir::Point;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub cost: Cost,
    pub earliest: Point,
}

/// Room for counting a term's nodes below its cost.
const SCALE: Cost = 1024;
const IMPOSSIBLE: Estimate = Estimate { cost: 1 << 100, earliest: Point::ENTRY };

#[derive(Default)]
pub struct Estimates {
    choices: IndexVec<ChoiceId, Estimate>,
    classes: IndexVec<ClassId, Estimate>,
}

impl Estimates {
    /// Empty, and never consulted, where no class has a second option.
    pub fn new(hazards: &Hazards, choices: &Choices) -> Self {
        if choices.classes.iter().all(|options| options.len() < 2) {
            return Self::default();
        }
        let mut estimates = Self {
            choices: choices.choices.iter().map(|_| IMPOSSIBLE).collect(),
            classes: choices.classes.iter().map(|_| IMPOSSIBLE).collect(),
        };
        let mut users: IndexVec<ClassId, Vec<ClassId>> =
            choices.classes.iter().map(|_| Vec::new()).collect();
        for (class, options) in choices.classes.iter_enumerated() {
            options
                .iter()
                .flat_map(|&id| &choices.choices[id].children)
                .for_each(|&child| users[child].push(class));
        }
        // Children mostly have the higher ids, so they come off the stack first.
        let mut work: Vec<ClassId> = choices.classes.indices().collect();
        let mut queued: IndexVec<ClassId, bool> = work.iter().map(|_| true).collect();
        while let Some(class) = work.pop() {
            queued[class] = false;
            let before = estimates.classes[class].cost;
            for &id in &choices.classes[class] {
                let estimate = estimates.compute(hazards, choices, id);
                estimates.choices[id] = estimate;
                if estimate.cost < estimates.classes[class].cost {
                    estimates.classes[class] = estimate;
                }
            }
            if estimates.classes[class].cost < before {
                work.extend(
                    users[class]
                        .iter()
                        .filter(|&&user| !std::mem::replace(&mut queued[user], true)),
                );
            }
        }
        estimates
    }

    fn compute(&self, hazards: &Hazards, choices: &Choices, id: ChoiceId) -> Estimate {
        let (choice, flow) = (&choices.choices[id], &hazards.function.flow);
        let children = choice
            .children
            .iter()
            .filter(|_| !matches!(choice.what, What::Phi(..)))
            .map(|&class| self.classes[class]);
        let floating = || {
            children.clone().fold(Point::ENTRY, |point, child| later(flow, point, child.earliest))
        };
        let earliest = choice.fixed_point(hazards.unit, flow).unwrap_or_else(floating);
        let Some(earliest) = hazards.first_safe(choice, earliest) else { return IMPOSSIBLE };
        // The extra 1 makes a term dearer than its parts, so the cheapest is never cyclic.
        let own = (Cost::from(choice.cost) * weight(flow, earliest.node)) * SCALE + 1;
        Estimate {
            cost: children.fold(own, |cost, child| cost + child.cost).min(IMPOSSIBLE.cost),
            earliest,
        }
    }

    pub fn is_possible(&self, choice: ChoiceId) -> bool {
        self.choices[choice].cost < IMPOSSIBLE.cost
    }

    pub fn of(&self, choice: ChoiceId) -> Estimate {
        self.choices[choice]
    }

    pub fn tree_cost(&self, choice: ChoiceId) -> Cost {
        self.choices[choice].cost / SCALE
    }

    pub fn least(&self, class: ClassId) -> Cost {
        self.classes[class].cost
    }
}
