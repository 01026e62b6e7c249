//! A function's blocks and edges, which MIR leaves partly unsaid.
//!
//! A block that falls through gets a terminator without text. One with a call that can throw is two
//! blocks here, with the call as the first one's terminator, so that dominance is exact.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::document::{Header, Line};
use super::reader::Reader;
use crate::diagnostic::{Fault, Span};
use crate::ir::{Block, BlockId, Detail, Effects, Kind, Label, Run, Value, ValueId};

/// A block as it is written. The names of blocks are what follows `%bb.`.
pub struct Outline<'t> {
    number: u32,
    header: Header,
    pub is_pad: bool,
    pub first: ValueId,
    /// Where its instructions start and end in the text.
    body: usize,
    pub end: usize,
    successors: Option<&'t str>,
    live_ins: SmallVec<[&'t str; 1]>,
    /// The blocks that its branches name, and those that each of its PHIs does.
    pub targets: SmallVec<[&'t str; 2]>,
    pub sources: Vec<(ValueId, &'t str)>,
}

/// Indices into the outlines.
type Successors = SmallVec<[usize; 2]>;

impl<'t> Reader<'_, 't> {
    /// Takes the line if it is part of a block's heading.
    pub fn heading(&mut self, line: Line<'t>) -> Result<bool, Fault> {
        if !line.text.starts_with(['b', 's', 'l']) {
            return Ok(false);
        }
        if let Some(rest) = line.text.strip_prefix("bb.") {
            let code = |end| !rest[end..].contains('"');
            let rest = rest.find(';').filter(|&end| code(end)).map_or(rest, |end| &rest[..end]);
            if !rest.trim_end().ends_with(':') {
                return Err(Fault::new(line.span(), "expected `:` after the block's name"));
            }
            let attributes = rest.rsplit('"').next().and_then(|end| end.split_once(['(', ',']));
            self.open_block(self.block_number(rest)?, line.span(), line.next);
            self.outlines.last_mut().expect("it was just opened").is_pad =
                attributes.is_some_and(|(_, words)| words.contains("landing-pad"));
            return Ok(true);
        }
        let text = line.text.split(';').next().unwrap_or_default().trim_end();
        let (list, span) = (text.split_once(':'), self.span(text));
        let is_empty = |outline: &&mut Outline| outline.first == self.unit.values.next_idx();
        let (Some(outline), Some((key, list))) = (self.outlines.last_mut().filter(is_empty), list)
        else {
            return Ok(false);
        };
        match key {
            "successors" => {
                (outline.successors, outline.header.last_line) = (Some(list), line.span())
            }
            "liveins" => {
                outline.live_ins.push(list);
                outline.header.live_ins =
                    Some(Span { start: span.end - list.len() as u32, ..span });
            }
            _ => return Ok(false),
        }
        (outline.body, outline.end) = (line.next, line.next);
        Ok(true)
    }

    fn block_number(&self, name: &str) -> Result<u32, Fault> {
        self.number(name.split(|digit: char| !digit.is_ascii_digit()).next().unwrap_or(name))
    }

    fn open_block(&mut self, number: u32, line: Span, body: usize) {
        self.close_block();
        self.outlines.push(Outline {
            number,
            header: Header { last_line: line, live_ins: None },
            is_pad: false,
            first: self.unit.values.next_idx(),
            body,
            end: body,
            successors: None,
            live_ins: SmallVec::new(),
            targets: SmallVec::new(),
            sources: Vec::new(),
        });
    }

    /// Gives the open block a last instruction without text, unless it branches.
    fn close_block(&mut self) {
        if let Some(open) = self.outlines.last().filter(|open| open.targets.is_empty()) {
            let end = Value::new(Kind::Branch, self.void, Span::new(open.end, open.end));
            self.unit.values.push(Value { effects: Effects { stays: true, ..end.effects }, ..end });
        }
    }

    pub fn finish_blocks(&mut self) -> Result<(), Fault> {
        if self.outlines.is_empty() {
            self.frozen = Some("it has no body");
            self.open_block(0, self.frame.body, self.frame.body.end as usize);
        }
        self.close_block();
        let mut outlines = std::mem::take(&mut self.outlines);
        let mut places = FxHashMap::default();
        for (place, outline) in outlines.iter().enumerate() {
            if places.insert(outline.number, place).is_some() {
                let message = format!("`bb.{}` is defined twice", outline.number);
                return Err(Fault::new(outline.header.last_line, message));
            }
        }
        let ends = outlines[1..].iter().map(|next| next.first).chain([self.unit.values.next_idx()]);
        let mut pieces = Vec::with_capacity(outlines.len());
        let mut next_block = self.unit.blocks.next_idx();
        for (place, end) in ends.enumerate() {
            let values = Run::new(outlines[place].first.index(), end.index());
            let successors = self.successors(&outlines, place, values, &places)?;
            let throws = successors.iter().any(|&next| outlines[next].is_pad);
            let is_call = |&id: &ValueId| {
                self.unit.details(id).iter().any(|detail| matches!(detail, Detail::Mask(_)))
            };
            let call =
                values.iter().filter(|_| throws).rfind(is_call).filter(|&id| id < values.last());
            if throws && call.is_none_or(|call| self.unit.results(call).count() > 0) {
                self.frozen = Some("it is not clear which instruction can throw");
            }
            pieces.push(Piece { head: next_block, values, call, successors });
            next_block += 1 + usize::from(call.is_some());
        }
        for place in 0..outlines.len() {
            self.add_blocks(&outlines, &pieces, place);
            for inputs in outlines[place].sources.chunk_by(|a, b| a.0 == b.0) {
                let start = self.unit.labels.len();
                for &(_, name) in inputs {
                    let from = &pieces[self.place(name, &places)?];
                    let is_tail = from.call.is_some() && !outlines[place].is_pad;
                    self.unit.labels.push(from.head + usize::from(is_tail));
                }
                self.unit.values[inputs[0].0].labels = Run::new(start, self.unit.labels.len());
            }
        }
        outlines.clear();
        self.outlines = outlines;
        Ok(())
    }

    fn place(&self, name: &str, places: &FxHashMap<u32, usize>) -> Result<usize, Fault> {
        let number = self.block_number(name)?;
        let missing = || Fault::new(self.span(name), format!("there is no `bb.{number}`"));
        places.get(&number).copied().ok_or_else(missing)
    }

    fn successors(
        &mut self,
        outlines: &[Outline],
        place: usize,
        values: Run<ValueId>,
        places: &FxHashMap<u32, usize>,
    ) -> Result<Successors, Fault> {
        let outline = &outlines[place];
        let find = |name| self.place(name, places);
        let mut found: Successors = outline.targets.iter().copied().map(find).try_collect()?;
        if let Some(list) = outline.successors {
            found = list
                .split('%')
                .skip(1)
                .map(|name| find(name.trim_start_matches("bb.")))
                .try_collect()?;
        } else if !self.frame.is_complete && place + 1 < outlines.len() {
            let last = values.iter().rev().find_map(|id| self.unit.values[id].opcode);
            if self.barriers.is_empty() {
                self.frozen = Some("a block lists no `successors:`, and no rule names a `barrier`");
            }
            found.extend(
                last.is_none_or(|last| !self.barriers.contains(&last)).then_some(place + 1),
            );
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    fn add_blocks(&mut self, outlines: &[Outline], pieces: &[Piece], place: usize) {
        let (outline, piece) = (&outlines[place], &pieces[place]);
        let (pads, mut rest): (Successors, Successors) =
            piece.successors.iter().copied().partition(|&next| outlines[next].is_pad);
        let (mut values, mut header) = (piece.values, Some(outline.header));
        let mut body = outline.body as u32;
        if let Some(call) = piece.call {
            let targets =
                [piece.head + 1].into_iter().chain(pads.iter().map(|&pad| pieces[pad].head));
            self.unit.values[call].kind = Kind::Exit;
            let head = Run::new(values.first().index(), call.index() + 1);
            self.add_block(outline, header.take(), body, head, call, targets);
            values = Run::new(call.index() + 1, values.last().index() + 1);
            body = self.unit.values[call].span.end;
        } else {
            rest.extend(pads);
        }
        let falls_through = rest[..] == [place + 1];
        let terminator = self.terminator(values, falls_through);
        self.add_block(
            outline,
            header,
            body,
            values,
            terminator,
            rest.iter().map(|&next| pieces[next].head),
        );

        let (start, unit) = (self.unit.details.len(), &mut self.unit);
        unit.details.extend_from_within(unit.values[terminator].details.range());
        let lists = rest.iter().flat_map(|&next| &outlines[next].live_ins);
        for name in lists.flat_map(|list| list.split([',', ':'])).map(str::trim) {
            let is_register = name.starts_with('$');
            unit.details
                .extend(is_register.then(|| Detail::LiveOut(Some(self.symbols.intern(name)))));
        }
        let is_unknown = !self.frame.tracks_liveness && !rest.is_empty();
        unit.details.extend(is_unknown.then_some(Detail::LiveOut(None)));
        unit.values[terminator].details = Run::new(start, unit.details.len());
    }

    /// The first branch; or the last instruction, if it may be what takes control elsewhere.
    fn terminator(&mut self, values: Run<ValueId>, falls_through: bool) -> ValueId {
        let unit = &mut self.unit;
        let branch = values.iter().find(|&id| unit.values[id].kind == Kind::Branch);
        let branch = branch.unwrap_or(values.last());
        let later = || values.iter().skip(values.offset(branch));
        if later().any(|id| unit.results(id).count() > 0) {
            // Code for an edge could not follow that definition.
            unit.values[branch].kind = Kind::Exit;
        }
        for id in later().skip(1) {
            if unit.values[id].kind == Kind::Ordinary {
                unit.values[id].kind = Kind::Exit;
            }
        }
        let jumps = |last: &ValueId| {
            let value = &unit.values[*last];
            let is_barrier = value.opcode.is_some_and(|opcode| self.barriers.contains(&opcode));
            value.kind == Kind::Ordinary
                && matches!(value.name, Label::None)
                && (!falls_through
                    || is_barrier
                    || value.span.of(unit.text).contains("%jump-table."))
        };
        let is_unwritten = unit.values[branch].opcode.is_none();
        values.iter().nth_back(1).filter(|_| is_unwritten).filter(jumps).unwrap_or(branch)
    }

    fn add_block(
        &mut self,
        outline: &Outline,
        header: Option<Header>,
        body: u32,
        instructions: Run<ValueId>,
        terminator: ValueId,
        successors: impl Iterator<Item = BlockId>,
    ) {
        let (start, unit) = (self.unit.labels.len(), &mut self.unit);
        unit.labels.extend(successors);
        unit.values[terminator].labels = Run::new(start, unit.labels.len());
        let name = Label::Number(outline.number);
        let block = unit.blocks.push(Block { instructions, terminator, name, body });
        instructions.iter().for_each(|id| unit.values[id].block = Some(block));
        self.frame.headers.push(header);
    }
}

/// An outline once its edges are known.
struct Piece {
    /// Its block, or the first of its two.
    head: BlockId,
    values: Run<ValueId>,
    /// The call that can throw.
    call: Option<ValueId>,
    successors: Successors,
}
