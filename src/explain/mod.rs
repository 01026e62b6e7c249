//! Why a rule fired, and why it did not: proofs of facts, and accounts of rewrites.
//!
//! Nothing here is recorded by the solver. A proof is searched for afterwards, among the rows of
//! finished relations, so an ordinary run pays nothing for it.

mod brackets;
mod changes;
mod conditions;
mod history;
mod layout;
mod lines;
mod matcher;
mod misses;
mod names;
mod picture;
mod proofs;
mod refusals;
mod signatures;
mod svg;
mod terms;
mod tree;

use std::cell::OnceCell;

pub use brackets::{arguments, declaration};
pub use lines::Lines;
pub use matcher::Store;
pub use names::Names;
pub use refusals::{Focus, Verdict};
pub use signatures::{Signatures, Sort};
pub use svg::svg;
pub use tree::Tree;

use self::history::History;
use crate::datalog::Database;
use crate::diagnostic::Span;
use crate::ir::{FunctionId, Spelled, ValueId};
use crate::lang::{Program, Word};
use crate::rewrite::{Account, Graph, Instances, Trace};

/// All that one stage did to one function.
#[derive(Default)]
pub struct Events {
    pub trace: Trace,
    pub graph: Graph,
    pub account: Account,
    /// For each of the account's new instructions.
    pub spelled: Vec<Spelled>,
    pub removed: Vec<ValueId>,
    pub is_budget_spent: bool,
}

/// One function, at the end of one stage.
pub struct Scene<'s, 'a> {
    pub names: Names<'s>,
    pub function: FunctionId,
    pub stage: usize,
    pub events: &'s Events,
    pub database: &'s mut Database<'a>,
    program: &'s Program,
    instances: &'s Instances,
    store: &'s mut Store,
    history: OnceCell<History>,
}

impl<'s, 'a> Scene<'s, 'a> {
    pub fn new(
        names: Names<'s>,
        (function, stage): (FunctionId, usize),
        events: &'s Events,
        database: &'s mut Database<'a>,
        instances: &'s Instances,
        store: &'s mut Store,
    ) -> Self {
        store.restart();
        Self {
            names,
            function,
            stage,
            events,
            database,
            program: names.program,
            instances,
            store,
            history: OnceCell::new(),
        }
    }

    pub fn function_name(&self) -> String {
        self.name(Sort::Function, self.function.index() as Word)
    }

    pub fn stage_name(&self) -> &'s str {
        self.program.stages.get(self.stage).map_or("main", |stage| &stage.name)
    }

    pub fn title(&self) -> String {
        match self.program.stages.len() {
            0 | 1 => self.function_name(),
            _ => format!("{}, stage {}", self.function_name(), self.stage_name()),
        }
    }

    /// The instruction or argument that has this name, or failing a name this text.
    pub fn find(&self, name: &str) -> Option<ValueId> {
        let mut values = self.names.unit.functions[self.function].values.iter();
        values.find(|&value| self.names.unit.name(value) == name)
    }

    /// Whether a search was given up, so that what was said since may be wrong.
    pub fn is_exhausted(&self) -> bool {
        self.store.is_exhausted()
    }

    fn name(&self, sort: Sort, word: Word) -> String {
        self.names.word(self.database, sort, word)
    }

    fn value(&self, value: ValueId) -> String {
        self.name(Sort::Point, value.index() as Word)
    }

    /// As in `rules.dl:12`.
    fn place(&self, span: Span) -> String {
        let (file, line) = self.names.signatures.place(self.program, span);
        format!("{file}:{line}")
    }
}
