//! Writes a patched function by splicing its text, so that all else keeps its bytes.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cursor::Name;
use super::spelling::Spelling;
use crate::ir::patch::Side;
use crate::ir::splice::{BREAKS, Splices, line_ending, rewired_mentions};
use crate::ir::{
    BlockId, Detail, Form, Function, Kind, Label, Local, Mention, NewId, NodeId, Operand, Patch,
    Piece, Role, Spelled, Unit, ValueId,
};
use crate::symbols::Symbols;

/// Appends `function`, from `define` to its closing brace, with `patch` applied.
pub fn write_function(
    unit: &Unit,
    function: &Function,
    patch: &Patch,
    symbols: &Symbols,
    out: &mut String,
) {
    let mut writer = Writer::new(unit, function, patch, symbols);
    writer.insert();
    writer.remove();
    writer.respell();
    writer.rename();
    writer.update_predecessor_comments();
    writer.annotate();
    writer.splices.apply(unit.text, function.span, out);
}

pub fn spell(unit: &Unit, function: &Function, patch: &Patch, symbols: &Symbols) -> Vec<Spelled> {
    let mut writer = Writer::new(unit, function, patch, symbols);
    writer.insert(); // It names the new blocks.
    let spell = |new| {
        let mut spelled = Spelled::default();
        writer.spelling.operand(Operand::New(new), &mut spelled.name);
        writer.instruction(new, &mut spelled.text);
        spelled
    };
    patch.added.indices().map(spell).collect()
}

struct Writer<'a> {
    unit: &'a Unit<'a>,
    function: &'a Function<'a>,
    patch: &'a Patch<'a>,
    symbols: &'a Symbols,
    newline: &'static str,
    spelling: Spelling<'a>,
    /// The name of the block made for an edge.
    split: FxHashMap<NodeId, String>,
    splices: Splices,
}

impl<'a> Writer<'a> {
    fn new(unit: &'a Unit, function: &'a Function, patch: &'a Patch, symbols: &'a Symbols) -> Self {
        Self {
            unit,
            function,
            patch,
            symbols,
            newline: line_ending(function.span.of(unit.text)),
            spelling: Spelling::new(unit, function, patch),
            split: FxHashMap::default(),
            splices: Splices::for_patch(patch),
        }
    }

    fn splice(&mut self, range: Range<usize>, write: impl FnOnce(&Self, &mut String)) {
        let mut splices = std::mem::take(&mut self.splices);
        splices.replace(range, |out| write(self, out));
        self.splices = splices;
    }

    fn insert(&mut self) {
        let mut sites: Vec<_> = self
            .patch
            .added
            .iter_enumerated()
            .map(|(new, added)| (added.site(self.unit, &self.function.flow), new))
            .collect();
        sites.sort_unstable();
        for &((_, side), _) in &sites {
            if let Side::Split(edge) = side {
                self.split
                    .entry(edge)
                    .or_insert_with(|| format!("edge.{}", self.spelling.fresh_suffix()));
            }
        }
        for group in sites.chunk_by(|a, b| a.0 == b.0) {
            let (anchor, side) = group[0].0;
            let (unit, newline) = (self.unit, self.newline);
            let span = unit.values[anchor].span;
            let offset = match (side, unit.values[anchor].block) {
                (Side::Split(_), _) => self.line_end(span.end as usize),
                (Side::Phi, Some(block)) => self.line_start(unit.blocks[block].body as usize),
                _ => self.line_start(span.start as usize),
            };
            self.splice(offset..offset, |writer, out| {
                if let Side::Split(edge) = side {
                    let _ = write!(out, "{newline}{}:{newline}", writer.split[&edge]);
                }
                for &(_, new) in group {
                    writer.instruction(new, out);
                    writer.end_instruction((side != Side::Phi).then_some(anchor), out);
                }
                if let Side::Split(node) = side
                    && let Some(edge) = writer.function.flow.edge(node)
                {
                    out.push_str("  br label ");
                    writer.spelling.block(edge.to, out);
                    writer.end_instruction(Some(anchor), out);
                }
            });
        }
    }

    fn instruction(&self, new: NewId, out: &mut String) {
        let added = &self.patch.added[new];
        out.push_str("  ");
        if added.stem.is_some() {
            self.spelling.operand(Operand::New(new), out);
            out.push_str(" = ");
        }
        match &added.form {
            Form::Text { pieces, operands, .. } => {
                for piece in *pieces {
                    match piece {
                        Piece::Text(text) => out.push_str(text),
                        Piece::Operand(index) => self.spelling.operand(operands[*index], out),
                    }
                }
            }
            Form::Phi(inputs) => {
                let _ = write!(out, "phi {}", &self.symbols[added.ty]);
                let block = self.function.flow.block(added.at.node).expect("a PHI is in a block");
                let mut inputs = inputs.iter().peekable();
                for (node, edge) in self.function.flow.incoming(block) {
                    let input = inputs
                        .next_if(|input| input.0 == node)
                        .map_or(Operand::Constant("poison"), |input| input.1);
                    for _ in 0..edge.times {
                        out.push_str(" [ ");
                        self.spelling.operand(input, out);
                        out.push_str(", ");
                        self.predecessor(edge.from, block, out);
                        out.push_str(" ],");
                    }
                }
                out.pop();
            }
            _ => unreachable!("only rules that read MIR have the other forms"),
        }
    }

    /// New code takes the source location of the instruction beside it.
    fn end_instruction(&self, anchor: Option<ValueId>, out: &mut String) {
        if let Some(node) = anchor.and_then(|anchor| self.attachment(anchor, "dbg")) {
            out.push_str(", !dbg ");
            out.push_str(&self.unit.text[node]);
        }
        out.push_str(self.newline);
    }

    /// Where the node of this kind of metadata is.
    fn attachment(&self, instruction: ValueId, wanted: &str) -> Option<Range<usize>> {
        self.unit.details(instruction).iter().find_map(|detail| match *detail {
            Detail::Metadata { kind, node } if kind.of(self.unit.text) == wanted => {
                Some(node.range())
            }
            _ => None,
        })
    }

    fn split_between(&self, from: BlockId, to: BlockId) -> Option<&str> {
        if self.split.is_empty() {
            return None;
        }
        self.split.get(&self.function.flow.edge_between(from, to)?).map(String::as_str)
    }

    /// Names the block from which control now comes along an edge.
    fn predecessor(&self, from: BlockId, to: BlockId, out: &mut String) {
        match self.split_between(from, to) {
            Some(name) => _ = write!(out, "%{name}"),
            None => self.spelling.block(from, out),
        }
    }

    fn remove(&mut self) {
        for &value in &self.patch.removed {
            let span = self.unit.values[value].span.range();
            let (start, end) = (self.line_start(span.start), self.line_end(span.end));
            let owns_line = self.unit.text[..start].ends_with(BREAKS)
                && self.unit.text[..end].ends_with(BREAKS);
            self.splices.replace(if owns_line { start..end } else { span }, |_| {});
        }
    }

    /// Comes before renaming, since the first splice of a stretch is the one that counts.
    fn respell(&mut self) {
        for &(old, new) in &self.patch.respelled {
            self.splices.replace(old.range(), |out| out.push_str(new.of(&self.patch.spellings)));
        }
    }

    fn rename(&mut self) {
        let unit = self.unit;
        let rewired = rewired_mentions(unit, self.function, self.patch);
        for &Mention { span, target, role } in &unit.mentions[self.function.mentions.range()] {
            let renumbered = self.spelling.is_renumbered(target);
            match (target, role) {
                (_, Role::Definition) if renumbered => {
                    self.splice(span.range(), |writer, out| writer.spelling.bare(target, out))
                }
                (_, Role::Definition) => {}
                (Local::Value(value), _) => {
                    if let Some(operand) = rewired
                        .get(&span)
                        .copied()
                        .or(self.spelling.substitute(value))
                        .or(renumbered.then_some(Operand::Value(value)))
                    {
                        self.splice(span.range(), |writer, out| {
                            writer.spelling.operand(operand, out)
                        });
                    }
                }
                (Local::Block(named), Role::Use(user))
                    if let Some(own) = unit.values[user].block =>
                {
                    let (from, to) = if unit.values[user].kind == Kind::Phi {
                        (named, own)
                    } else {
                        (own, named)
                    };
                    if let Some(name) = self.split_between(from, to).map(|name| format!("%{name}"))
                    {
                        self.splice(span.range(), |_, out| out.push_str(&name));
                    } else if renumbered {
                        self.splice(span.range(), |writer, out| writer.spelling.block(named, out));
                    }
                }
                (Local::Block(_), _) => {}
            }
        }
    }

    /// Keeps the `; preds = %4, %7` after a label true.
    fn update_predecessor_comments(&mut self) {
        const MARK: &str = "; preds = ";
        let (unit, flow) = (self.unit, &self.function.flow);
        for block in self.function.blocks.iter().skip(1) {
            let stale = |(node, edge): (NodeId, &crate::ir::flow::Edge)| {
                self.split.contains_key(&node)
                    || self.spelling.is_renumbered(Local::Block(edge.from))
            };
            let start = unit.values[unit.blocks[block].instructions.first() - 1].span.end as usize;
            let heading = &unit.text[start..unit.blocks[block].body as usize];
            let Some(found) =
                flow.incoming(block).any(stale).then(|| heading.rfind(MARK)).flatten()
            else {
                continue;
            };
            let list = heading[found + MARK.len()..].split(BREAKS).next().unwrap_or("").trim_end();
            let name = |from: BlockId| match unit.blocks[from].name {
                Label::Text(span) => Name::new(span.of(unit.text)),
                Label::Number(number) => Name::Number(number),
                Label::None => unreachable!("every block has a name"),
            };
            let sources: FxHashMap<_, _> =
                flow.incoming(block).map(|(_, edge)| (name(edge.from), edge.from)).collect();
            let mut offset = start + found + MARK.len();
            for entry in list.split(", ") {
                if let Some(&from) =
                    entry.strip_prefix('%').and_then(|entry| sources.get(&Name::new(entry)))
                {
                    self.splice(offset..offset + entry.len(), |writer, out| {
                        writer.predecessor(from, block, out)
                    });
                }
                offset += entry.len() + ", ".len();
            }
        }
    }

    fn annotate(&mut self) {
        for &(instruction, kind, node) in &self.patch.annotated {
            let (kind, node) = (&self.symbols[kind], &self.symbols[node]);
            let end = self.unit.values[instruction].span.end as usize;
            match self.attachment(instruction, kind) {
                Some(old) => self.splice(old, |_, out| out.push_str(node)),
                None => self.splice(end..end, |_, out| _ = write!(out, ", !{kind} {node}")),
            }
        }
    }

    /// The start of the line, if only indentation comes before `offset`.
    fn line_start(&self, offset: usize) -> usize {
        let before = self.unit.text[..offset].trim_end_matches([' ', '\t']);
        if before.ends_with(BREAKS) { before.len() } else { offset }
    }

    /// The start of the next line, if only a comment comes after `offset`.
    fn line_end(&self, offset: usize) -> usize {
        let rest = self.unit.text[offset..].trim_start_matches([' ', '\t']);
        match rest.starts_with([';', '\r', '\n']).then(|| rest.find(BREAKS)).flatten() {
            Some(end) => self.unit.text.len() - rest.len() + end + line_ending(rest).len(),
            None => offset,
        }
    }
}
