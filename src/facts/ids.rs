//! How parts of the IR are written as words.

use index_vec::IndexVec;

use crate::ir::{BlockId, FunctionId, Landing, NodeId, Point, Unit, ValueId};
use crate::lang::Word;
use crate::symbols::Symbol;

pub trait Id {
    fn word(self) -> Word;
}

macro_rules! as_index {
    ($($id:ty),+) => {
        $(impl Id for $id {
            fn word(self) -> Word {
                usize::from(self) as Word
            }
        })+
    };
}

as_index!(ValueId, BlockId, FunctionId, Symbol, usize);

impl Id for Word {
    fn word(self) -> Word {
        self
    }
}

impl Id for u32 {
    fn word(self) -> Word {
        self.cast_signed()
    }
}

/// A point is an instruction's id, for the place just before it, or a negative number for an edge.
pub struct Points {
    /// How many nodes the functions before each one have.
    first_node: IndexVec<FunctionId, usize>,
}

impl Points {
    pub fn new(unit: &Unit) -> Self {
        let counts = unit.functions.iter().map(|function| function.flow.nodes.len());
        Self {
            first_node: counts
                .scan(0, |total, count| Some(std::mem::replace(total, *total + count)))
                .collect(),
        }
    }

    pub fn edge(&self, function: FunctionId, node: NodeId) -> Word {
        !((self.first_node[function] + node.index()) as Word)
    }

    /// The function that holds a point or a value. A rule's number may be neither.
    pub fn function(&self, unit: &Unit, word: Word) -> Option<FunctionId> {
        match usize::try_from(word) {
            Ok(value) => (value < unit.values.len()).then(|| unit.function_of(value.into())),
            Err(_) => self
                .first_node
                .raw
                .partition_point(|&first| first <= !word as usize)
                .checked_sub(1)
                .map(FunctionId::new),
        }
    }

    pub fn point(&self, unit: &Unit, function: FunctionId, word: Word) -> Option<Point> {
        let (values, flow) = (unit.functions[function].values, &unit.functions[function].flow);
        let point = match usize::try_from(word) {
            Ok(value) => {
                flow.before(unit, Some(value.into()).filter(|&value| values.contains(value))?)?
            }
            Err(_) => {
                let node = NodeId::new((!word as usize).checked_sub(self.first_node[function])?);
                flow.edge(node)
                    .filter(|edge| edge.landing != Landing::Nowhere)
                    .map(|_| Point::top(node))?
            }
        };
        flow.is_reachable(point.node).then_some(point)
    }
}
