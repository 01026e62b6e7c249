//! Grows the trees of one batch from the rows of its reports.
//!
//! The rows are sorted by one step of their paths, and each group by the next. So a key is spelled
//! once for each child, and not for each row below it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::tree::{Key, Keys, Tree};
use crate::diagnostic::Fault;
use crate::ir::{BlockId, FunctionId, Kind, Unit, ValueId};
use crate::lang::{Column, Container, Leaf, Meaning, Program, Report, Segment, Word};
use crate::symbols::{Symbol, Symbols};

/// An offset in the line that a note goes on, and a name if that line is not the subject's own.
pub type Place = (usize, Option<Arc<str>>);

/// What the guard of a report gave.
pub struct Solved<'a> {
    pub report: &'a Report,
    pub rows: usize,
    /// The rows, end to end.
    pub words: Vec<Word>,
}

/// One row of a report. There can be one for each lane of each use, so it is kept small.
#[derive(Clone, Copy)]
struct Row {
    solved: u32,
    start: u32,
    /// What orders it by the key at hand.
    rank: Rank,
}

/// A key's order, what kind of name it has if that tells keys apart, and a symbol's place by text.
type Rank = (i64, u32, u32);

/// Of a row that has no such key.
const ENDED: Rank = (i64::MIN, 0, 0);
const FIELD: u32 = u32::MAX;

pub struct Grower<'a> {
    unit: &'a Unit<'a>,
    symbols: &'a Symbols,
    solved: &'a [Solved<'a>],
    /// An object's fields are in the order in which the rules first name them.
    fields: Vec<Arc<str>>,
    /// For each report and each step of its path, its place there if it is a field.
    field_orders: Vec<Vec<usize>>,
    /// For each step, the most keys that any report has there.
    widths: Vec<usize>,
    /// Of the symbols that are keys, from 1.
    alphabet: FxHashMap<Word, u32>,
    texts: FxHashMap<Word, Arc<str>>,
}

fn keys_at(report: &Report, step: usize) -> &[Column] {
    if let Some(Segment::Keyed(_, columns)) = report.path.get(step) { columns } else { &[] }
}

fn field(step: &Segment) -> Option<&str> {
    if let Segment::Field(name) = step { Some(name) } else { None }
}

impl<'a> Grower<'a> {
    pub fn new(
        program: &Program,
        unit: &'a Unit,
        symbols: &'a Symbols,
        solved: &'a [Solved],
    ) -> Self {
        let segments = program.reports.iter().flat_map(|report| &report.path);
        let fields = segments.filter_map(field).unique().collect_vec();
        let order = |step| fields.iter().position(|&name| Some(name) == field(step)).unwrap_or(0);
        let reports = || solved.iter().map(|solved| solved.report);
        let steps = reports().map(|report| report.path.len()).max().unwrap_or(0);
        let width = |step| reports().map(|report| keys_at(report, step).len()).max().unwrap_or(0);
        let names = solved.iter().flat_map(|Solved { report, rows, words }| {
            let keys = (0..report.path.len()).flat_map(|step| keys_at(report, step));
            let keys = keys.filter(|column| column.1 == Meaning::Symbol && *rows > 0);
            keys.flat_map(move |column| words[column.0..].iter().step_by(words.len() / rows))
        });
        let names = names
            .copied()
            .unique_with_hasher(FxBuildHasher)
            .sorted_by_key(|&word| &symbols[Symbol::from_word(word)]);
        Self {
            unit,
            symbols,
            solved,
            field_orders: reports().map(|report| report.path.iter().map(order).collect()).collect(),
            fields: fields.iter().map(|&name| name.into()).collect(),
            widths: (0..=steps).map(width).collect(),
            alphabet: names.zip(1..).collect(),
            texts: FxHashMap::default(),
        }
    }

    /// `None` if no `.report` has a row.
    pub fn report(&mut self) -> Result<Option<Tree>, Fault> {
        let rows = &mut self.rows(false);
        (!rows.is_empty()).then(|| self.tree(rows, 0)).transpose()
    }

    /// The text of each place that has notes.
    pub fn notes(&mut self) -> Result<Vec<(Place, String)>, Fault> {
        let mut rows = self.rows(true);
        let subject = |this: &Self, row: &Row| this.report_of(row).subject.expect("it is a note");
        for row in &mut rows {
            let Column(index, meaning) = subject(self, row);
            row.rank = (self.word(row, index).into(), meaning as u32, 0);
        }
        rows.sort_by_key(|row| row.rank);
        let note = |group: &mut [Row]| {
            let place = self.place(&group[0], subject(self, &group[0]))?;
            Ok((place, self.tree(group, 0)?.plain()))
        };
        rows.chunk_by_mut(|a, b| a.rank == b.rank).map(note).collect()
    }

    fn rows(&self, are_notes: bool) -> Vec<Row> {
        let all = (0..).zip(self.solved).filter(|(_, it)| it.report.subject.is_some() == are_notes);
        let mut rows = Vec::with_capacity(all.clone().map(|(_, solved)| solved.rows).sum());
        for (solved, Solved { rows: count, words, .. }) in all {
            let width = words.len().checked_div(*count).unwrap_or(0);
            rows.extend((0..*count).map(|row| Row {
                solved,
                start: (row * width) as u32,
                rank: ENDED,
            }));
        }
        rows
    }

    fn report_of(&self, row: &Row) -> &'a Report {
        self.solved[row.solved as usize].report
    }

    fn word(&self, row: &Row, column: usize) -> Word {
        self.solved[row.solved as usize].words[row.start as usize + column]
    }

    /// What a row needs the tree to be after so many steps; `None` is a leaf.
    fn shape(&self, row: &Row, step: usize) -> Option<Container> {
        let report = self.report_of(row);
        match (report.path.get(step), &report.leaf) {
            (Some(Segment::Field(_)), _) => Some(Container::Map),
            (Some(&Segment::Keyed(container, _)), _) | (None, &Leaf::Empty(container)) => {
                Some(container)
            }
            _ => None,
        }
    }

    fn clash(&self, row: &Row) -> Fault {
        Fault::new(self.report_of(row).span, "this gives a path of the report two different things")
    }

    /// The tree of some rows that agree on the steps before `step`.
    fn tree(&mut self, rows: &mut [Row], step: usize) -> Result<Tree, Fault> {
        let (first, shape) = (rows[0], self.shape(&rows[0], step));
        let mut others = rows.iter().dedup_by(|a, b| a.solved == b.solved).skip(1);
        if let Some(odd) = others.find(|row| self.shape(row, step) != shape) {
            return Err(self.clash(odd));
        }
        match shape {
            None => {
                let leaf = self.leaf(&first)?;
                for row in &rows[1..] {
                    if self.leaf(row)? != leaf {
                        return Err(self.clash(row));
                    }
                }
                Ok(leaf)
            }
            Some(Container::Text) if self.is_local(&first, step) => self.joined(rows, step),
            Some(container) => {
                let mut children = Vec::new();
                self.each_child(rows, (step, 0), &mut |this, group| {
                    children.push((this.keys(&group[0], step)?, this.tree(group, step + 1)?));
                    Ok(())
                })?;
                Ok(Tree::Node(container, children))
            }
        }
    }

    /// Whether no other batch can add to the tree at this step of a row's path.
    fn is_local(&self, row: &Row, step: usize) -> bool {
        let report = self.report_of(row);
        let mut keys = (0..step).flat_map(|step| keys_at(report, step)).chain(&report.subject);
        keys.any(|column| !matches!(column.1, Meaning::Number | Meaning::Symbol))
    }

    /// A text, with no node for each of its pieces.
    fn joined(&mut self, rows: &mut [Row], step: usize) -> Result<Tree, Fault> {
        let mut text = String::new();
        self.each_child(rows, (step, 0), &mut |this, group| {
            match (&*group, this.report_of(&group[0])) {
                (
                    [row],
                    Report { path, leaf: Leaf::Column(Column(index, Meaning::Symbol)), .. },
                ) if path.len() == step + 1 => {
                    text.push_str(&this.symbols[Symbol::from_word(this.word(row, *index))])
                }
                _ => this.tree(group, step + 1)?.write(&mut text),
            }
            Ok(())
        })?;
        Ok(Tree::Text(text.into()))
    }

    /// Visits the rows of each child in turn. They agree on the keys of `step` before `key`.
    fn each_child(
        &mut self,
        rows: &mut [Row],
        (step, key): (usize, usize),
        visit: &mut impl FnMut(&mut Self, &mut [Row]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        for run in rows.chunk_by_mut(|a, b| a.solved == b.solved) {
            let (column, mut last) = (keys_at(self.report_of(&run[0]), step).get(key), None);
            for row in run {
                let word = column.map(|column| self.word(row, column.0));
                row.rank = match last {
                    Some((same, rank)) if same == word => rank,
                    _ => last.insert((word, self.rank(row, step, key)?)).1,
                };
            }
        }
        rows.sort_by_key(|row| row.rank);
        for group in rows.chunk_by_mut(|a, b| a.rank == b.rank) {
            match group[0].rank {
                ENDED if key == 0 => {}
                rank if rank == ENDED || key + 1 >= self.widths[step] => visit(self, group)?,
                _ => self.each_child(group, (step, key + 1), visit)?,
            }
        }
        Ok(())
    }

    fn rank(&self, row: &Row, step: usize, key: usize) -> Result<Rank, Fault> {
        let (container, column) = match self.report_of(row).path.get(step) {
            Some(Segment::Field(_)) if key == 0 => {
                return Ok((self.field_orders[row.solved as usize][step] as i64, FIELD, 0));
            }
            Some(Segment::Keyed(container, columns)) if key < columns.len() => {
                (*container, columns[key])
            }
            _ => return Ok(ENDED),
        };
        let word = self.word(row, column.0);
        Ok(match column.1 {
            Meaning::Number => (word.into(), 0, 0),
            Meaning::Symbol => (0, 0, self.alphabet[&word]),
            // Within a function, ids follow the text.
            meaning => {
                let start = self.unit.functions[self.function(row, column)?].span.start;
                let kind = if container == Container::Map { 1 + meaning as u32 } else { 0 };
                (i64::from(start) << 32 | i64::from(word), kind, 0)
            }
        })
    }

    fn keys(&mut self, row: &Row, step: usize) -> Result<Keys, Fault> {
        let Segment::Keyed(container, columns) = &self.report_of(row).path[step] else {
            let order = self.field_orders[row.solved as usize][step];
            return Ok([Key { order: order as i64, text: Some(self.fields[order].clone()) }].into());
        };
        let mut keys = Keys::new();
        for (key, &column) in columns.iter().enumerate() {
            let is_named = *container == Container::Map || column.1 == Meaning::Symbol;
            let text = is_named.then(|| self.text(row, column)).transpose()?;
            keys.push(Key { order: self.rank(row, step, key)?.0, text });
        }
        Ok(keys)
    }

    fn leaf(&mut self, row: &Row) -> Result<Tree, Fault> {
        Ok(match self.report_of(row).leaf {
            Leaf::Column(Column(index, Meaning::Number)) => Tree::Number(self.word(row, index)),
            Leaf::Column(column) => Tree::Text(self.text(row, column)?),
            Leaf::Truth(truth) => Tree::Truth(truth),
            Leaf::Null => Tree::Null,
            Leaf::Empty(_) => unreachable!("its shape is a container"),
        })
    }

    fn text(&mut self, row: &Row, column: Column) -> Result<Arc<str>, Fault> {
        let (unit, symbols, word) = (self.unit, self.symbols, self.word(row, column.0));
        Ok(match column.1 {
            Meaning::Number => word.to_string().into(),
            Meaning::Symbol => self
                .texts
                .entry(word)
                .or_insert_with(|| symbols[Symbol::from_word(word)].into())
                .clone(),
            Meaning::Value => unit.name(self.id(row, column)?.into()).into(),
            Meaning::Block => unit.block_name(self.id(row, column)?.into()).into(),
            Meaning::Function => symbols[unit.functions[self.function(row, column)?].name].into(),
        })
    }

    fn place(&mut self, row: &Row, column: Column) -> Result<Place, Fault> {
        let (unit, id) = (self.unit, self.id(row, column)?);
        Ok(match column.1 {
            Meaning::Block => (unit.heading(id.into()), Some(self.text(row, column)?)),
            Meaning::Value => match &unit.values[id] {
                value if value.opcode.is_some() && value.kind != Kind::Constant => {
                    (value.span.start as usize, None)
                }
                value => (value.span.start as usize, Some(self.text(row, column)?)),
            },
            _ => (unit.functions[id].span.start as usize, None),
        })
    }

    fn function(&self, row: &Row, column: Column) -> Result<FunctionId, Fault> {
        let id = self.id(row, column)?;
        Ok(match column.1 {
            Meaning::Value => self.unit.function_of(ValueId::new(id)),
            Meaning::Block => self.unit.function_of(self.unit.terminator(BlockId::new(id))),
            _ => id.into(),
        })
    }

    fn id(&self, row: &Row, Column(index, meaning): Column) -> Result<usize, Fault> {
        let count = match meaning {
            Meaning::Value => self.unit.values.len(),
            Meaning::Block => self.unit.blocks.len(),
            _ => self.unit.functions.len(),
        };
        let id = usize::try_from(self.word(row, index)).ok().filter(|&id| id < count);
        let cause = "this rule's guard gave a number that is no part of the IR";
        id.ok_or_else(|| Fault::new(self.report_of(row).span, cause))
    }
}
