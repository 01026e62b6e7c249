//! Facts about the insides of structs, arrays and vectors.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{Lowering, row, rows};
use crate::datalog::Rows;
use crate::ir::{Detail, Kind, Lanes, Part, Shape, Type, ValueId};
use crate::lang::Word;
use crate::symbols::Symbols;

/// What the text of one lane of an integer vector says.
enum Lane {
    /// Sign-extended, like any integer.
    Number(i64),
    Undefined,
    Unknown,
}

impl Lowering<'_> {
    /// Returns whether the relation is one of these.
    pub(super) fn lower_aggregates(
        &self,
        relation: &str,
        table: &mut Rows,
        symbols: &mut Symbols,
    ) -> bool {
        let (unit, types) = (self.unit, self.unit.types.iter());
        match relation {
            "array_type" => types.for_each(|(ty, shape)| match *shape {
                Shape::Array { count, element } if let Ok(count) = Word::try_from(count) => {
                    row!(table, ty, count, element)
                }
                _ => {}
            }),
            "struct_field" => types.for_each(|(ty, shape)| {
                if let Shape::Struct { fields, .. } = shape {
                    fields
                        .iter()
                        .enumerate()
                        .for_each(|(index, &field)| row!(table, ty, index, field));
                }
            }),
            // A register class says nothing of lanes.
            "lane_count" | "type_lane" | "leaf_lane" | "unsplit_type" => {
                if !self.module.is_mir() {
                    self.lower_type_lanes(relation, table)
                }
            }
            "member_lane" | "shuffle_lane" | "literal" | "special_lane" => {
                if !self.module.is_mir() {
                    self.lower_value_lanes(relation, table, symbols)
                }
            }
            "must_run" => self.for_each_value(|id| {
                if unit.values[id].effects.stays {
                    row!(table, id);
                }
            }),
            "call_attribute" => rows!(self, table, Detail::Attribute { index, key } => index, key),
            "ordinal" => {
                for (id, function) in unit.functions.iter_enumerated() {
                    let is_written = |&value: &ValueId| unit.values[value].opcode.is_some();
                    for (place, value) in function.values.iter().filter(is_written).enumerate() {
                        let node = unit.values[value].block.map(|block| function.flow.node(block));
                        if node.is_some_and(|node| function.flow.is_reachable(node)) {
                            row!(table, value, id, place);
                        }
                    }
                }
            }
            _ => return false,
        }
        true
    }

    fn lower_type_lanes(&self, relation: &str, table: &mut Rows) {
        let lanes = Lanes::new(&self.unit.types);
        // Most arrays are only ever in memory, where their lanes are of no interest.
        for ty in
            self.unit.values.iter().map(|value| value.ty).dedup().unique_with_hasher(FxBuildHasher)
        {
            match relation {
                "lane_count" => row!(table, ty, lanes.count(ty)),
                "type_lane" => (0..lanes.count(ty)).for_each(|lane| row!(table, ty, lane)),
                "unsplit_type" if !lanes.is_split(ty) => row!(table, ty),
                "unsplit_type" => {}
                _ => {
                    let mut leaf = 0;
                    lanes.for_each_leaf(ty, 0, &mut |range| {
                        range.for_each(|lane| row!(table, ty, leaf, lane));
                        leaf += 1;
                    });
                }
            }
        }
    }

    fn lower_value_lanes(&self, relation: &str, table: &mut Rows, symbols: &mut Symbols) {
        let (unit, lanes) = (self.unit, Lanes::new(&self.unit.types));
        let [extract, insert, shuffle] = ["extractvalue", "insertvalue", "shufflevector"]
            .map(|opcode| Some(symbols.intern(opcode)));
        let [zero, ones, undef, unknown] =
            ["zero", "ones", "undef", "unknown"].map(|kind| symbols.intern(kind));
        let constants = unit.values.iter_enumerated().filter(|(_, v)| v.kind == Kind::Constant);
        match relation {
            "member_lane" => self.for_each_value(|id| {
                let opcode = unit.values[id].opcode;
                let values = if opcode == insert { 2 } else { usize::from(opcode == extract) };
                if values > 0 {
                    let (values, path) = unit.operands(id).split_at(values);
                    let first = self.first_lane(&lanes, unit.values[values[0]].ty, path);
                    first.into_iter().for_each(|first| row!(table, id, first));
                }
            }),
            "shuffle_lane" => self.for_each_value(|id| {
                if unit.values[id].opcode == shuffle {
                    self.read_lanes(&lanes, unit.operands(id)[2], symbols, |range, lane| {
                        if let Lane::Number(pick) = lane {
                            range.for_each(|lane| row!(table, id, lane, pick as Word));
                        }
                    });
                }
            }),
            "literal" => constants
                .filter(|(_, value)| lanes.is_literal(value.span.of(unit.text), value.ty))
                .for_each(|(id, _)| row!(table, id)),
            _ => constants.for_each(|(id, _)| {
                self.read_lanes(&lanes, id, symbols, |range, lane| {
                    let kind = match lane {
                        Lane::Number(0) => zero,
                        Lane::Number(-1) => ones,
                        Lane::Number(_) => return,
                        Lane::Undefined => undef,
                        Lane::Unknown => unknown,
                    };
                    range.for_each(|lane| row!(table, id, kind, lane));
                })
            }),
        }
    }

    /// Where the member that a path of indices leads to starts.
    fn first_lane(&self, lanes: &Lanes, ty: Type, path: &[ValueId]) -> Option<u32> {
        let step = |(ty, first), &index| {
            let [Detail::Integer(index)] = *self.unit.details(index) else { return None };
            let (member, start) = lanes.member(ty, index.try_into().ok()?)?;
            Some((member, first + start))
        };
        path.iter().try_fold((ty, 0), step).map(|(_, first)| first)
    }

    /// Visits the lanes of a constant vector of integers, and nothing for any other value.
    fn read_lanes(
        &self,
        lanes: &Lanes,
        id: ValueId,
        symbols: &Symbols,
        mut visit: impl FnMut(Range<u32>, Lane),
    ) {
        let (types, value) = (&self.unit.types, &self.unit.values[id]);
        let &Shape::Vector { element, .. } = types.shape(value.ty) else { return };
        let &Shape::Integer(bits) = types.shape(element) else { return };
        if value.kind != Kind::Constant || !lanes.is_split(value.ty) {
            return;
        }
        let (text, ty) = (value.span.of(self.unit.text), value.ty);
        let unused = 64u32.saturating_sub(bits);
        lanes.for_each_part(Part { text, ty, lanes: 0..lanes.count(ty) }, symbols, &mut |part| {
            let lane = match part.lane() {
                text if let Ok(number) = text.parse::<i64>() => {
                    Lane::Number(number << unused >> unused)
                }
                "false" | "zeroinitializer" => Lane::Number(0),
                "true" => Lane::Number(-1),
                "undef" | "poison" => Lane::Undefined,
                _ => Lane::Unknown,
            };
            visit(part.lanes, lane);
        });
    }
}
