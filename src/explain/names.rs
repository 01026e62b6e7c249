//! Words as people read and type them: `%sum`, `store@12`, `i32 4`, `$Leaf(%p)`.

use itertools::Itertools;

use super::brackets::arguments;
use super::{Lines, Signatures, Sort};
use crate::datalog::Database;
use crate::datalog::functors::{float, from_float};
use crate::diagnostic::Span;
use crate::facts::{Id, Place, Points};
use crate::ir::{BlockId, FunctionId, Kind, Unit, ValueId};
use crate::lang::{self, ConstructorId, NIL, Program, RelationId, Word};
use crate::symbols::Symbol;

/// Past so many constructors in one word, the rest is `...`: equal parts are shared, so the whole
/// text could be of any size.
const MAX_CONSTRUCTORS: usize = 200;

#[derive(Clone, Copy)]
pub struct Names<'s> {
    pub program: &'s Program,
    pub signatures: &'s Signatures,
    pub unit: &'s Unit<'s>,
    pub points: &'s Points,
    pub lines: &'s Lines,
    /// The input's name, unless an earlier stage wrote the unit.
    pub file: Option<&'s str>,
}

impl Names<'_> {
    pub fn row(&self, database: &Database, relation: RelationId, row: &[Word]) -> String {
        let cells = self.signatures.relations[relation].iter().zip(row);
        let cells = cells.map(|(&sort, &word)| self.word(database, sort, word));
        format!("{}({})", self.program.relations[relation].name, cells.format(", "))
    }

    /// Orders rows by the places of their parts of the IR, their numbers and their text, and so
    /// by nothing that depends on the solver.
    pub fn sort(&self, database: &Database, relation: RelationId, rows: &mut [Vec<Word>]) {
        let key = |(&sort, &word): (&Sort, &Word)| match sort {
            Sort::Symbol | Sort::Record => (0, self.word(database, sort, word)),
            _ => (word, String::new()),
        };
        rows.sort_by_cached_key(|row| {
            self.signatures.relations[relation].iter().zip(row).map(key).collect_vec()
        });
    }

    pub fn word(&self, database: &Database, sort: Sort, word: Word) -> String {
        self.spell(database, sort, word, &mut { MAX_CONSTRUCTORS })
    }

    fn spell(&self, database: &Database, sort: Sort, word: Word, room: &mut usize) -> String {
        let (unit, index) = (self.unit, word as usize);
        match sort {
            Sort::Unsigned => word.cast_unsigned().to_string(),
            Sort::Float => float(word).to_string(),
            Sort::Symbol => format!("{:?}", &database.symbols[Symbol::from_word(word)]),
            Sort::Point if let Some(name) = self.point(database, word) => name,
            Sort::Block if index < unit.blocks.len() => unit.block_name(index.into()),
            Sort::Function if index < unit.functions.len() => {
                format!("@{}", &database.symbols[unit.functions[index].name])
            }
            Sort::Record if *room == 0 => "...".into(),
            Sort::Record => {
                *room -= 1;
                let (tag, fields) = database.records.get(index);
                let fields = self.signatures.constructors[tag as usize].iter().zip(fields);
                let fields =
                    fields.map(|(&sort, &word)| self.spell(database, sort, word, room)).join(", ");
                constructed(self.program, (tag as usize).into(), &fields)
            }
            _ => word.to_string(),
        }
    }

    fn point(&self, database: &Database, word: Word) -> Option<String> {
        let function = self.points.function(self.unit, word)?;
        Some(match Place::new(word) {
            Place::Before(value) => self.value(database, value),
            Place::After(value) => format!("after({})", self.value(database, value)),
            Place::Edge(_) => {
                let point = self.points.point(self.unit, function, word)?;
                let edge = self.unit.functions[function].flow.edge(point.node)?;
                let ends = [edge.from, edge.to].map(|block| self.unit.block_name(block));
                format!("edge({})", ends.join(", "))
            }
        })
    }

    /// A constant has its type, and an instruction without a result its opcode and line.
    fn value(&self, database: &Database, id: ValueId) -> String {
        let (value, name) = (&self.unit.values[id], self.unit.name(id));
        match value.kind {
            Kind::Constant => format!("{} {name}", &database.symbols[value.ty]).trim().into(),
            _ if value.block.is_none() || self.unit.is_named(id) => name,
            _ => {
                let opcode = value.opcode.map_or("end", |opcode| &database.symbols[opcode]);
                format!("{opcode}@{}", self.lines.number(value.span.start))
            }
        }
    }

    /// The function that a row is about: that of the first part of the IR in it.
    pub fn function(
        &self,
        database: &Database,
        sorts: &[Sort],
        row: &[Word],
    ) -> Option<FunctionId> {
        let mut waiting = sorts.iter().copied().zip(row.iter().copied()).rev().collect_vec();
        for _ in 0..MAX_CONSTRUCTORS {
            let (sort, word) = waiting.pop()?;
            let (unit, index) = (self.unit, word as usize);
            match sort {
                Sort::Point => return self.points.function(unit, word),
                Sort::Block if index < unit.blocks.len() => {
                    return Some(unit.function_of(unit.terminator(index.into())));
                }
                Sort::Function if index < unit.functions.len() => return Some(index.into()),
                Sort::Record => {
                    let (tag, fields) = database.records.get(index);
                    let sorts = &self.signatures.constructors[tag as usize];
                    waiting.extend(sorts.iter().copied().zip(fields.iter().copied()).rev());
                }
                _ => {}
            }
        }
        None
    }

    /// The line of the input that a word stands for, as in `in.ll:3: %sum = add i32 %a, %b`.
    pub fn quote(&self, sort: Sort, word: Word) -> Option<String> {
        let (unit, index) = (self.unit, word as usize);
        let offset = match (sort, Place::new(word)) {
            (Sort::Point, Place::Before(value) | Place::After(value)) => {
                let span = unit.values.get(value)?.span;
                Some(span.start as usize).filter(|_| span != Span::new(0, 0))?
            }
            (Sort::Block, _) if index < unit.blocks.len() => unit.heading(BlockId::new(index)),
            (Sort::Function, _) => unit.functions.get(index)?.span.start as usize,
            _ => return None,
        };
        let (before, after) = unit.text.split_at(unit.text.floor_char_boundary(offset));
        let start = before.rfind(['\r', '\n']).map_or(0, |newline| newline + 1);
        let line =
            unit.text[start..before.len() + after.find(['\r', '\n']).unwrap_or(after.len())].trim();
        Some(match self.file {
            Some(file) => format!("{file}:{}: {line}", self.lines.number(offset as u32)),
            None => line.into(),
        })
    }

    /// The word that is spelled `text` within one function.
    pub fn parse(
        &self,
        database: &mut Database,
        id: FunctionId,
        sort: Sort,
        text: &str,
    ) -> Option<Word> {
        let function = &self.unit.functions[id];
        let candidates = match sort {
            Sort::Number | Sort::Term => return text.parse().ok(),
            Sort::Unsigned => return text.parse().ok().map(u32::cast_signed),
            Sort::Float => return text.parse().ok().map(from_float),
            Sort::Symbol => {
                let text: String = serde_json::from_str(text).ok()?;
                return Some(database.symbols.intern(&text).word());
            }
            Sort::Record => {
                let (name, fields) = (text.split(['(', '[']).next()?.trim(), arguments(text));
                let mut made =
                    self.signatures.constructors.iter_enumerated().filter(|&(tag, sorts)| {
                        sorts.len() == fields.len()
                            && constructed(self.program, tag, "").trim_end_matches("[]") == name
                    });
                // A record does not say its type, so it is the first whose fields fit.
                return made.find_map(|(tag, sorts)| {
                    let words = sorts
                        .iter()
                        .zip(&fields)
                        .map(|(&sort, text)| self.parse(database, id, sort, text));
                    let words: Vec<_> = words.collect::<Option<_>>()?;
                    Some(database.records.intern(tag.raw(), words.into_iter()) as Word)
                });
            }
            Sort::Point => {
                let edges = function.flow.edges().map(|(node, _)| self.points.edge(id, node));
                let values = function.values.iter();
                values.clone().map(Id::word).chain(values.map(Points::after)).chain(edges).collect()
            }
            Sort::Block => function.blocks.iter().map(Id::word).collect(),
            Sort::Function if self.program.follows_calls => {
                self.unit.functions.indices().map(Id::word).collect()
            }
            Sort::Function => vec![id.word()],
        };
        candidates.into_iter().find(|&word| self.word(database, sort, word) == text)
    }
}

/// A constructor with its fields, as rules write it.
pub fn constructed(program: &Program, id: ConstructorId, fields: &str) -> String {
    let made = &program.constructors[id];
    match made.kind {
        _ if id == NIL => "nil".into(),
        lang::Kind::Record(_) => format!("[{fields}]"),
        _ if fields.is_empty() => format!("${}", made.name),
        _ => format!("${}({fields})", made.name),
    }
}
