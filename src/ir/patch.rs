//! A change to one function, ready to be written.

use index_vec::IndexVec;

use super::{NodeId, Point, Type, ValueId};
use crate::symbols::Symbol;

id!(NewId);

#[derive(Default)]
pub struct Patch<'a> {
    /// Instructions that share a point run in this order.
    pub added: IndexVec<NewId, NewInstruction<'a>>,
    pub removed: Vec<ValueId>,
    /// Values whose uses now read something else, which is never itself replaced.
    pub replaced: Vec<(ValueId, Operand<'a>)>,
    /// Metadata to attach: the instruction, the kind and the node.
    pub annotated: Vec<(ValueId, Symbol, Symbol)>,
}

impl Patch<'_> {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty()
            && self.removed.is_empty()
            && self.replaced.is_empty()
            && self.annotated.is_empty()
    }
}

pub struct NewInstruction<'a> {
    pub at: Point,
    /// The stem of the result's name; `None` if there is no result.
    pub stem: Option<&'a str>,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    Text {
        pieces: &'a [Piece],
        operands: Vec<Operand<'a>>,
    },
    /// With an input for each reachable edge into the block, in their order.
    Phi {
        ty: Type,
        inputs: Vec<(NodeId, Operand<'a>)>,
    },
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// The name of the operand with this index.
    Operand(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    Value(ValueId),
    New(NewId),
    Constant(&'a str),
}
