//! Operations with their words and types filled in. Each distinct one asks its guard once.

use std::fmt::Write;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::datalog::Database;
use crate::ir::{Piece, Type};
use crate::lang::{Definition, Form, Fragment, Input, OperationId, Word};
use crate::symbols::{Symbol, Symbols};

id!(InstanceId);

pub type Words = SmallVec<[Word; 6]>;

pub struct Instance {
    pub operation: OperationId,
    pub words: Words,
    pub ty: Type,
    pub cost: Word,
    pub text: Text,
}

pub enum Text {
    Unwritten,
    Instruction(Vec<Piece>),
    Constant(String),
    Phi { block: Word },
}

#[derive(Default)]
pub struct Instances {
    pub all: IndexVec<InstanceId, Instance>,
    /// By the operation, its words and its terms' types. `None` where the guard fails.
    known: FxHashMap<Words, Option<InstanceId>>,
}

impl Instances {
    pub fn get(
        &mut self,
        operation: OperationId,
        definition: &Definition,
        words: &[Word],
        types: &[Type],
        database: &mut Database,
    ) -> Option<InstanceId> {
        let mut key = Words::from_slice(words);
        key.extend(types.iter().map(|ty| ty.word()));
        key.push(operation.raw().cast_signed());
        *self.known.entry(key).or_insert_with(|| {
            let input = |input: &Input| match *input {
                Input::Word(word) => words[word],
                Input::Type(term) | Input::Value(term) => types[term].word(),
            };
            let mut rows = Vec::new();
            let count = database.query(
                definition.query,
                &definition.inputs.iter().map(input).collect::<Words>(),
                &mut rows,
            );
            let row = rows.chunks(rows.len().checked_div(count)?).min()?;
            let pieces = |fragments| pieces(fragments, row, types, &database.symbols);
            let text = match &definition.form {
                Form::Unwritten => Text::Unwritten,
                Form::Instruction(fragments) => Text::Instruction(pieces(fragments)),
                Form::Constant(fragments) => Text::Constant(match pieces(fragments).pop() {
                    Some(Piece::Text(text)) => text,
                    _ => unreachable!("a constant has no terms"),
                }),
                &Form::Phi(block) => Text::Phi { block: row[block] },
            };
            Some(self.all.push(Instance {
                operation,
                words: words.into(),
                ty: Symbol::from_word(row[0]),
                cost: row[1].max(0),
                text,
            }))
        })
    }
}

/// Fills every hole but the terms' names.
fn pieces(fragments: &[Fragment], row: &[Word], types: &[Type], symbols: &Symbols) -> Vec<Piece> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    for fragment in fragments {
        match *fragment {
            Fragment::Text(ref plain) => text.push_str(plain),
            Fragment::Number(column) => _ = write!(text, "{}", row[column]),
            Fragment::Symbol(column) => text.push_str(&symbols[Symbol::from_word(row[column])]),
            Fragment::TermType(term) => text.push_str(&symbols[types[term]]),
            Fragment::TermName(term) => {
                pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Operand(term)])
            }
        }
    }
    pieces.push(Piece::Text(text));
    pieces
}
