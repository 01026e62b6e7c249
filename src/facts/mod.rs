//! The IR as relations. Each is lowered only when a rule comes to read it, and no pass is known.

mod control;
mod ids;
mod types;
mod values;

use std::time::{Duration, Instant};

pub use ids::{Id, Points};

use crate::datalog::{Facts, Table};
use crate::ir::llvm::Module;
use crate::ir::{BlockId, DataLayout, Function, Unit, ValueId};
use crate::symbols::Symbols;

/// The declarations of the relations, in the rule language.
pub const SCHEMA: &str = include_str!("schema.dl");

pub struct Lowering<'a> {
    module: &'a Module<'a>,
    unit: &'a Unit<'a>,
    layout: &'a DataLayout,
    points: &'a Points,
    pub elapsed: Duration,
}

/// Adds a row whose columns are ids, symbols or numbers.
macro_rules! row {
    ($table:expr, $($column:expr),+) => {
        $table.insert(&[$($crate::facts::Id::word($column)),+])
    };
}
use row;

impl<'a> Lowering<'a> {
    pub fn new(
        module: &'a Module,
        unit: &'a Unit,
        layout: &'a DataLayout,
        points: &'a Points,
    ) -> Self {
        Self { module, unit, layout, points, elapsed: Duration::ZERO }
    }

    /// Unreachable code need not be in SSA form, so rules never see it.
    fn blocks(&self) -> impl Iterator<Item = (BlockId, &'a Function<'a>)> {
        self.unit.functions.iter().flat_map(|function| {
            let reachable =
                |&block: &BlockId| function.flow.is_reachable(function.flow.node(block));
            function.blocks.iter().filter(reachable).map(move |block| (block, function))
        })
    }

    fn for_each_value(&self, mut visit: impl FnMut(ValueId)) {
        for function in &self.unit.functions {
            for value in function.values.iter() {
                if self.unit.values[value]
                    .block
                    .is_none_or(|block| function.flow.is_reachable(function.flow.node(block)))
                {
                    visit(value);
                }
            }
        }
    }
}

impl Facts for Lowering<'_> {
    fn load(&mut self, relation: &str, table: &mut Table, symbols: &mut Symbols) {
        let start = Instant::now();
        let known = self.lower_control(relation, table, symbols)
            || self.lower_values(relation, table, symbols)
            || self.lower_types(relation, table, symbols);
        assert!(known, "the schema declares `{relation}`, and nothing lowers it");
        self.elapsed += start.elapsed();
    }
}
