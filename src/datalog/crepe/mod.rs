//! The second solver: the shipped analyses as `crepe!` programs, compiled with the library.

mod stages;

use std::cell::RefCell;

pub use self::stages::{Stage, Stages};
use super::functors::{apply_to_text, arithmetic};
use crate::lang::{Arithmetic, Functor, Program, Word};
use crate::symbols::Symbols;
use crate::tuples::Tuples;

/// From the rows of each input, end to end, to those of each output.
type Solver = fn(&[Vec<Word>]) -> Vec<Vec<Word>>;

#[allow(warnings, clippy::all, reason = "it is generated")]
static ANALYSES: &[(&str, &[Solver])] = {
    use ::crepe::crepe;
    use rustc_hash::FxBuildHasher;
    include!(concat!(env!("OUT_DIR"), "/analyses.rs"))
};

pub struct Translation {
    pub stages: Stages,
    solvers: &'static [Solver],
}

impl Translation {
    /// `program` must be the shipped analysis called `name`.
    pub fn shipped(name: &str, program: &Program) -> Option<Self> {
        let &(_, solvers) = ANALYSES.iter().find(|analysis| analysis.0 == name)?;
        Some(Self { stages: Stages::new(program), solvers })
    }

    pub(super) fn run(
        &self,
        stage: usize,
        inputs: &[Vec<Word>],
        symbols: &mut Symbols,
        records: &mut Tuples,
    ) -> Vec<Vec<Word>> {
        let mut swap = || {
            SYMBOLS.with_borrow_mut(|lent| std::mem::swap(lent, symbols));
            RECORDS.with_borrow_mut(|lent| std::mem::swap(lent, records));
        };
        swap();
        let outputs = self.solvers[stage](inputs);
        swap();
        outputs
    }
}

// A crepe rule can call functions, but cannot be given anything.
thread_local! {
    static SYMBOLS: RefCell<Symbols> = RefCell::default();
    static RECORDS: RefCell<Tuples> = RefCell::default();
}

#[inline]
fn compute(operator: Arithmetic, a: Word, b: Word) -> Option<[Word; 1]> {
    Some([arithmetic(operator, a, b)?])
}

fn on_text(functor: Functor, arguments: &[Word]) -> Option<[Word; 1]> {
    Some([SYMBOLS.with_borrow_mut(|symbols| apply_to_text(functor, arguments, symbols))])
}

fn pack(constructor: u32, fields: &[Word]) -> Word {
    RECORDS.with_borrow_mut(|records| records.intern(constructor, fields.iter().copied()) as Word)
}

fn unpack<const FIELDS: usize>(constructor: u32, record: Word) -> Option<[Word; FIELDS]> {
    RECORDS.with_borrow(|records| {
        let (tag, fields) = records.get(record as usize);
        fields.try_into().ok().filter(|_| tag == constructor)
    })
}
