//! The IR as relations. Each is lowered only when a rule comes to read it, and no pass is known.

mod aggregates;
mod control;
mod ids;
mod machine;
mod types;
mod values;

pub use ids::{Id, Place, Points};

use crate::datalog::{Facts, Rows};
use crate::ir::{BlockId, DataLayout, Function, Kind, Module, Run, Unit, Value, ValueId};
use crate::symbols::Symbols;

/// The declarations of the relations, in the rule language.
pub const SCHEMA: &str = include_str!("schema.dl");

pub struct Lowering<'a> {
    module: &'a Module<'a>,
    unit: &'a Unit<'a>,
    /// For a module that states none.
    layout: &'a DataLayout,
    points: &'a Points,
    /// The stretches of values that rules see, which are mostly few and long.
    seen: Vec<Run<ValueId>>,
}

/// Adds a row whose columns are ids, symbols or numbers.
macro_rules! row {
    ($table:expr, $($column:expr),+) => {
        $table.insert(&[$($crate::facts::Id::word($column)),+])
    };
}

/// Adds a row for each detail that matches, with its value in the first column.
macro_rules! rows {
    ($lowering:expr, $table:expr, $detail:pat $(if $guard:expr)? => $($column:expr),*) => {
        $lowering.for_each_detail(|id, detail| match detail {
            $detail $(if $guard)? => row!($table, id $(, $column)*),
            _ => {}
        })
    };
}
use {row, rows};

impl<'a> Lowering<'a> {
    pub fn new(
        module: &'a Module,
        unit: &'a Unit,
        layout: &'a DataLayout,
        points: &'a Points,
    ) -> Self {
        Self { module, unit, layout, points, seen: seen_values(unit) }
    }

    /// Unreachable code need not be in SSA form, so rules never see it.
    fn blocks(&self) -> impl Iterator<Item = (BlockId, &'a Function<'a>)> {
        self.unit.functions.iter().flat_map(|function| {
            let reachable =
                |&block: &BlockId| function.flow.is_reachable(function.flow.node(block));
            function.blocks.iter().filter(reachable).map(move |block| (block, function))
        })
    }

    fn layout(&self) -> &DataLayout {
        self.module.layout().unwrap_or(self.layout)
    }

    fn for_each_value(&self, mut visit: impl FnMut(ValueId)) {
        self.seen.iter().for_each(|run| run.iter().for_each(&mut visit));
    }
}

fn seen_values(unit: &Unit) -> Vec<Run<ValueId>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for function in &unit.functions {
        for value in function.values.iter() {
            let Value { opcode, kind, block: Some(block), .. } = unit.values[value] else {
                continue;
            };
            // What falls through has a terminator without text, and other blocks may too.
            let is_seen = function.flow.is_reachable(function.flow.node(block))
                && (opcode.is_some() || kind == Kind::Result || unit.terminator(block) == value);
            if !is_seen {
                runs.push(Run::new(
                    std::mem::replace(&mut start, value.index() + 1),
                    value.index(),
                ));
            }
        }
    }
    runs.push(Run::new(start, unit.values.len()));
    runs
}

impl Facts for Lowering<'_> {
    fn load(&mut self, relation: &str, table: &mut Rows, symbols: &mut Symbols) {
        let known = self.lower_control(relation, table, symbols)
            || self.lower_values(relation, table, symbols)
            || self.lower_machine(relation, table, symbols)
            || self.lower_aggregates(relation, table, symbols)
            || self.lower_types(relation, table, symbols);
        assert!(known, "the schema declares `{relation}`, and nothing lowers it");
    }
}
