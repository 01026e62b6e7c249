//! Facts about instructions, arguments and constants.

use rustc_hash::FxHashSet;

use super::{Lowering, row, rows};
use crate::datalog::Table;
use crate::ir::{Detail, Effects, Kind, ValueId};
use crate::lang::Word;
use crate::symbols::Symbols;

impl Lowering<'_> {
    /// Returns whether the relation is one of these.
    pub(super) fn lower_values(
        &self,
        relation: &str,
        table: &mut Table,
        symbols: &mut Symbols,
    ) -> bool {
        let unit = self.unit;
        let values = &unit.values;
        let mut effect = |has: fn(Effects) -> bool| {
            self.for_each_value(|id| {
                if has(values[id].effects) {
                    row!(table, id);
                }
            });
        };
        match relation {
            "may_read" => effect(|effects| effects.reads),
            "may_write" => effect(|effects| effects.writes),
            "may_stop" => effect(|effects| effects.stops),
            "instruction" => self.for_each_value(|id| {
                values[id].block.into_iter().for_each(|block| row!(table, id, block))
            }),
            "opcode" => self.for_each_value(|id| {
                values[id].opcode.into_iter().for_each(|opcode| row!(table, id, opcode))
            }),
            "type" => self.for_each_value(|id| row!(table, id, values[id].ty)),
            "operand" => self.for_each_value(|id| {
                unit.operands(id)
                    .iter()
                    .enumerate()
                    .filter(|_| values[id].kind != Kind::Part)
                    .for_each(|(index, &operand)| row!(table, id, index, operand));
            }),
            "incoming" | "phi_input" => {
                for (block, function) in self.blocks() {
                    for phi in unit.blocks[block]
                        .instructions
                        .iter()
                        .take_while(|&id| values[id].kind == Kind::Phi)
                    {
                        let inputs = unit.labels(phi).iter().zip(unit.operands(phi)).enumerate();
                        let live = inputs.filter(|&(_, (&from, _))| {
                            function.flow.is_reachable(function.flow.node(from))
                        });
                        live.for_each(|(index, (&from, &value))| match relation {
                            "incoming" => row!(table, phi, from, value),
                            _ => row!(table, phi, index, from),
                        });
                    }
                }
            }
            "constant" => {
                for (id, value) in
                    values.iter_enumerated().filter(|(_, value)| value.kind == Kind::Constant)
                {
                    row!(table, id, symbols.intern(value.span.of(unit.text)));
                }
            }
            "result" => self.for_each_value(|id| {
                if values[id].opcode.is_some() {
                    unit.results(id)
                        .iter()
                        .enumerate()
                        .for_each(|(index, result)| row!(table, id, index, result));
                }
            }),
            "node_operand" => self.lower_nodes(table, symbols),
            _ => return self.lower_details(relation, table, symbols),
        }
        true
    }

    pub(super) fn for_each_detail(&self, mut visit: impl FnMut(ValueId, Detail)) {
        self.for_each_value(|id| {
            self.unit.details(id).iter().for_each(|&detail| visit(id, detail))
        });
    }

    fn lower_details(&self, relation: &str, table: &mut Table, symbols: &mut Symbols) -> bool {
        let text = self.unit.text;
        match relation {
            "flag" => rows!(self, table, Detail::Flag(word) => word),
            "align" => rows!(self, table, Detail::Align(bytes) => bytes.min(1 << 30)),
            "int" => {
                rows!(self, table, Detail::Integer(number) if Word::try_from(number).is_ok() => number as Word)
            }
            "variable" => rows!(self, table, Detail::Global { name, variable: true } => name),
            "callee" => rows!(self, table, Detail::Callee(name) => name),
            "intrinsic" => {
                rows!(self, table, Detail::Callee(name) if symbols[name].starts_with("llvm.") => {
                    let stem = without_type_suffixes(&symbols[name]).to_owned();
                    symbols.intern(&stem)
                })
            }
            "metadata" => {
                rows!(self, table, Detail::Metadata { kind, node } if kind.of(text) != "dbg" => {
                symbols.intern(kind.of(text))
            }, symbols.intern(node.of(text)))
            }
            _ => return false,
        }
        true
    }

    /// The tuples that instructions' attachments lead to.
    fn lower_nodes(&self, table: &mut Table, symbols: &mut Symbols) {
        let (mut work, mut seen) = (Vec::new(), FxHashSet::default());
        self.for_each_detail(|_, detail| {
            if let Detail::Metadata { kind, node } = detail
                && kind.of(self.unit.text) != "dbg"
            {
                work.push(node.of(self.unit.text));
            }
        });
        while let Some(node) = work.pop() {
            if seen.insert(node) {
                for (index, operand) in self.module.node_operands(node).into_iter().enumerate() {
                    row!(table, symbols.intern(node), index, symbols.intern(operand));
                    work.push(operand);
                }
            }
        }
    }
}

/// `llvm.masked.load.v4i32.p0` is `llvm.masked.load`.
fn without_type_suffixes(mut name: &str) -> &str {
    let is_type = |part: &str| {
        let digits =
            ["nxv", "bf", "v", "i", "f", "p"].iter().find_map(|letters| part.strip_prefix(letters));
        digits.is_some_and(|digits| digits.starts_with(|c: char| c.is_ascii_digit()))
    };
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = stem;
    }
    name
}
