//! Rewrites: the e-graph, saturation, extraction and placement. No target and no file is known.
//!
//! For each function that some rule applies to, `build` and `saturate` fill an e-graph, `choices`
//! reads off what could be done, `extract` picks the cheapest of it, and `place` makes the patch.

mod account;
mod build;
mod choices;
mod declared;
mod direct;
mod estimates;
mod extract;
mod graph;
mod hazards;
mod instances;
mod meter;
mod place;
mod points;
mod saturate;
mod seeds;
mod selection;
mod terms;
#[cfg(test)]
mod tests;
mod trace;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

pub use account::{Account, Gain, Offer, Pick};
pub use build::Budget;
pub use choices::{ChoiceId, Choices};
pub use graph::{Graph, Head, Node, Route, as_class, reachable};
pub use instances::{Instances, Text};
pub use meter::{Meter, Work};
pub use seeds::{Seed, Seeds, subject};
pub use selection::Selection;
pub use trace::{Application, Attempt, Firing, FiringId, Trace};

use self::selection::Refusal;
use crate::datalog::Database;
use crate::diagnostic::Fault;
use crate::facts::Points;
use crate::ir::{FunctionId, Lanes, Patch, Point, Type, Unit, ValueId};
use crate::lang::{Program, RewriteId, Word};
use crate::symbols::Symbol;

/// The stages of a pass, at work on the functions of one unit.
pub struct Rewriter<'a> {
    pub database: Database<'a>,
    pub firings: IndexVec<RewriteId, usize>,
    /// If this is set, the rules' work is recorded in it, and the function's e-graph is kept.
    pub trace: Option<(Trace, Graph)>,
    pub meter: Option<Meter>,
    pub instances: Instances,
    program: &'a Program,
    stage: usize,
    unit: &'a Unit<'a>,
    points: &'a Points,
    budget: Budget,
    /// Measured when a direct edit first needs them.
    lanes: Option<Lanes<'a>>,
    /// What each instruction of the input costs, where a rule says.
    costs: IndexVec<ValueId, Option<Word>>,
    operand_costs: FxHashMap<(ValueId, usize), Word>,
    pure: IndexVec<ValueId, bool>,
    /// The units of each physical register that has any.
    units: FxHashMap<Symbol, Vec<Symbol>>,
    /// Instructions that must not be left, in order, each with the reason.
    illegal: Vec<(ValueId, Symbol)>,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        program: &'a Program,
        unit: &'a Unit,
        points: &'a Points,
        database: Database<'a>,
        budget: Budget,
    ) -> Self {
        Self {
            database,
            firings: program.rewrites.iter().map(|_| 0).collect(),
            program,
            stage: 0,
            unit,
            points,
            budget,
            instances: Instances::default(),
            trace: None,
            meter: None,
            lanes: None,
            costs: IndexVec::new(),
            operand_costs: FxHashMap::default(),
            pure: IndexVec::new(),
            units: FxHashMap::default(),
            illegal: Vec::new(),
        }
    }

    /// Saturates a function's e-graph. The fault is a rule's, such as a change of type.
    pub fn explore(
        &mut self,
        function: FunctionId,
        seeds: &Seeds,
        rows: &[Seed],
    ) -> Result<Choices, Fault> {
        // What must be done is no search that a small budget could cut short.
        let is_required = |seed: &Seed| self.program.rewrites[seed.rewrite].is_required();
        let mut steps = self.budget.steps_per_value;
        if !self.illegal(function).is_empty() || rows.iter().any(is_required) {
            steps = steps.max(Budget::default().steps_per_value);
        }
        let mut builder = build::Builder::new(self, function, steps);
        for seed in rows {
            builder.apply_row(seed.rewrite, seeds.row(seed))?;
        }
        builder.saturate()?;
        builder.rewriter.attend(None);
        let choices = Choices::new(&builder);
        if let Some((_, graph)) = &mut builder.rewriter.trace {
            *graph = builder.graph;
        }
        Ok(choices)
    }

    #[inline]
    fn record(&mut self, note: impl FnOnce(&mut Trace)) {
        if let Some((trace, _)) = &mut self.trace {
            note(trace);
        }
    }

    pub fn extract<'s>(
        &'s self,
        function: FunctionId,
        choices: &'s Choices,
    ) -> Result<Selection<'s>, Fault> {
        let mut selection = Selection::new(self, function, choices);
        let Err(refusal) = extract::extract(&mut selection) else { return Ok(selection) };
        let quote = |value: ValueId| self.unit.values[value].span.of(self.unit.text);
        let place = |at: Point| match self.unit.functions[function].flow.block(at.node) {
            Some(block) => match quote(at.next(self.unit, block)) {
                "" => "at the end of a block".into(),
                next => format!("before `{next}`"),
            },
            None => "on an edge".to_owned(),
        };
        let (rule, deed) = match refusal {
            Refusal::NoInstruction(rule) => {
                (rule, "inserts what is no new instruction, or one that names another point".into())
            }
            Refusal::OutOfScope(rule, at) => {
                (rule, format!("inserts a term {}, where an operand is not yet defined", place(at)))
            }
            Refusal::Clobbers(rule, at) => {
                (rule, format!("overwrites a physical register {}, where it is live", place(at)))
            }
            Refusal::StillUsed(rule, value) => {
                (rule, format!("deletes `{}`, which is still used", quote(value)))
            }
            Refusal::Replacement => unreachable!("an edit replaces nothing"),
        };
        Err(self.fault(function, rule, &deed))
    }

    /// By its spelling, since a rule can name a type that the reader never met.
    fn is_void(&self, ty: Type) -> bool {
        &self.database.symbols[ty] == "void"
    }

    fn fault(&self, function: FunctionId, rule: RewriteId, deed: &str) -> Fault {
        let (rule, function) = (
            &self.program.rewrites[rule],
            &self.database.symbols[self.unit.functions[function].name],
        );
        Fault::new(rule.span, format!("in `@{function}`, `{}` {deed}", rule.name))
    }

    /// Also gives the choices that the patch uses, in the order of its new instructions.
    pub fn place<'s>(&'s self, selection: &Selection<'s>) -> (Patch<'s>, Vec<ChoiceId>) {
        place::place(self, selection)
    }
}
