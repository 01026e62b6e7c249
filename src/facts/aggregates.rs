//! Facts about the insides of structs, arrays and vectors.

use super::{Lowering, row};
use crate::datalog::Table;
use crate::ir::Shape;
use crate::lang::Word;
use crate::symbols::Symbols;

impl Lowering<'_> {
    /// Returns whether the relation is one of these.
    pub(super) fn lower_aggregates(
        &self,
        relation: &str,
        table: &mut Table,
        _: &mut Symbols,
    ) -> bool {
        let types = self.unit.types.iter();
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
            _ => return false,
        }
        true
    }
}
