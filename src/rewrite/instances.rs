//! Operations with their words and types filled in. Each distinct one asks its guard once.

use std::fmt::Write;

use index_vec::IndexVec;

use crate::datalog::Database;
use crate::ir::{Piece, Type};
use crate::lang::{Form, Fragment, Input, Operation, OperationId, Parameter, Word};
use crate::symbols::{Symbol, Symbols};
use crate::tuples::Tuples;

id!(InstanceId);

pub struct Instance {
    pub operation: OperationId,
    /// Each word, each term's type, and zero for a point.
    pub arguments: Vec<Word>,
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
    keys: Tuples,
    /// For each key; `None` where the guard fails.
    known: Vec<Option<InstanceId>>,
}

impl Instances {
    pub fn get(
        &mut self,
        id: OperationId,
        operation: &Operation,
        arguments: &[Word],
        database: &mut Database,
    ) -> Option<InstanceId> {
        let key = self.keys.intern(id.raw(), arguments.iter().copied());
        if key == self.known.len() {
            self.known.push(
                Instance::new(id, operation, arguments, database)
                    .map(|instance| self.all.push(instance)),
            );
        }
        self.known[key]
    }
}

impl Instance {
    fn new(
        id: OperationId,
        operation: &Operation,
        arguments: &[Word],
        database: &mut Database,
    ) -> Option<Self> {
        let definition = operation.definition.as_ref()?;
        let input =
            |&(Input::Word(slot) | Input::Type(slot) | Input::Value(slot)): &Input| arguments[slot];
        let (inputs, mut rows) = (Vec::from_iter(definition.inputs.iter().map(input)), Vec::new());
        let count = database.query(definition.query, &inputs, &mut rows);
        let row = rows.chunks(rows.len().checked_div(count)?).min()?;
        let pieces =
            |fragments| pieces(fragments, &operation.parameters, arguments, row, &database.symbols);
        let text = match &definition.form {
            Form::Unwritten => Text::Unwritten,
            Form::Instruction(fragments) => Text::Instruction(pieces(fragments)),
            Form::Constant(fragments) => match pieces(fragments).pop() {
                Some(Piece::Text(text)) => Text::Constant(text),
                _ => unreachable!("a constant has no terms"),
            },
            &Form::Phi(block) => Text::Phi { block: row[block] },
        };
        Some(Self {
            operation: id,
            arguments: arguments.into(),
            ty: Symbol::from_word(row[0]),
            cost: row[1].max(0),
            text,
        })
    }
}

/// Fills every hole but the terms' names.
fn pieces(
    fragments: &[Fragment],
    parameters: &[Parameter],
    arguments: &[Word],
    row: &[Word],
    symbols: &Symbols,
) -> Vec<Piece> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    for fragment in fragments {
        match *fragment {
            Fragment::Text(ref plain) => text.push_str(plain),
            Fragment::Number(column) => _ = write!(text, "{}", row[column]),
            Fragment::Symbol(column) => text.push_str(&symbols[Symbol::from_word(row[column])]),
            Fragment::TermType(slot) => text.push_str(&symbols[Symbol::from_word(arguments[slot])]),
            Fragment::TermName(slot) => {
                let operand = parameters[..slot]
                    .iter()
                    .filter(|&&parameter| parameter == Parameter::Term)
                    .count();
                pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Operand(operand)]);
            }
        }
    }
    pieces.push(Piece::Text(text));
    pieces
}
