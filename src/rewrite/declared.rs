//! Reads the relations in which rules describe the input: what it costs, what is pure, what is
//! illegal or misplaced, and which registers overlap.

use index_vec::index_vec;

use super::Rewriter;
use crate::ir::{FunctionId, ValueId};
use crate::lang::Word;
use crate::symbols::Symbol;

impl Rewriter<'_> {
    /// The first instruction that shows the input to be from the wrong stage, with the reason.
    pub fn misplaced(&mut self) -> Option<(ValueId, Symbol)> {
        self.reasons("misplaced").first().copied()
    }

    /// The instructions of `function` that are declared illegal, each with the reason.
    pub fn illegal(&self, function: FunctionId) -> &[(ValueId, Symbol)] {
        let values = self.unit.functions[function].values;
        let up_to = |end| self.illegal.partition_point(|&(value, _)| value < end);
        &self.illegal[up_to(values.first())..up_to(values.last() + 1)]
    }

    pub(super) fn read_costs(&mut self) {
        let count = self.unit.values.len();
        let (mut costs, mut pure) = (index_vec![None; count], index_vec![false; count]);
        self.about_values("cost", |value, row| costs[value] = costs[value].max(Some(row[1])));
        self.about_values("pure", |value, _| pure[value] = true);
        let mut operand_costs = std::mem::take(&mut self.operand_costs);
        self.about_values("operand_cost", |value, row| {
            let known = operand_costs.entry((value, row[1] as usize)).or_default();
            *known = row[2].max(*known);
        });
        (self.costs, self.operand_costs, self.pure) = (costs, operand_costs, pure);
        if let Some(units) = self.program.relation("register_unit") {
            self.database.for_each_row(units, |row| {
                let [register, unit] = [row[0], row[1]].map(Symbol::from_word);
                self.units.entry(register).or_default().push(unit);
            });
        }
    }

    /// The rows of a relation between instructions and symbols, in order.
    pub(super) fn reasons(&mut self, relation: &str) -> Vec<(ValueId, Symbol)> {
        let mut rows = Vec::new();
        self.about_values(relation, |value, row| rows.push((value, Symbol::from_word(row[1]))));
        rows.sort_unstable();
        rows
    }

    /// Visits the rows that start with a value, as a rule's number need not.
    fn about_values(&mut self, relation: &str, mut visit: impl FnMut(ValueId, &[Word])) {
        let count = self.unit.values.len();
        if let Some(relation) = self.program.relation(relation) {
            self.database.for_each_row(relation, |row| {
                if let Some(value) = usize::try_from(row[0]).ok().filter(|&value| value < count) {
                    visit(value.into(), row);
                }
            });
        }
    }
}
