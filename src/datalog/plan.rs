//! A body as a pipeline. Each step takes a batch of rows, which has a column for each slot.

use smallvec::SmallVec;

use super::table::index::Columns;
use crate::diagnostic::Span;
use crate::lang::{Comparison, ConstructorId, Fold, Functor, Numeric, RelationId, Var, Word};

id!(TableId);
id!(Slot);

/// One way of storing a relation. A relation's first table has its number; any other is a mirror.
pub struct Layout {
    pub relation: RelationId,
    pub arity: usize,
    pub set_column: usize,
    /// Columns that a mirror stores as zero, so that rows which differ only there share one set.
    pub dropped: Columns,
    pub indexes: Vec<Columns>,
}

pub struct Plan {
    pub span: Span,
    pub constants: Vec<(Var, Word)>,
    pub inputs: Vec<Var>,
    pub body: Body,
    /// A row; or for a table, a key and a block.
    pub outputs: Vec<Operand>,
    /// The slots of a batch, and how many batches can be under way at once.
    pub slots: usize,
    pub depth: usize,
    /// The relations that give no result if they are empty, in the order of their use.
    pub joined: Vec<RelationId>,
    /// Each table that is read, and how.
    pub reads: Vec<(TableId, Path)>,
    /// Columns of the key that new rows must have these constants in.
    pub selects: Vec<(usize, Word)>,
    /// It makes symbols or records, which only one thread may do.
    pub interns: bool,
}

#[derive(Default)]
pub struct Body {
    pub steps: Vec<Step>,
    /// From some step on, one result for each of its rows is enough. This holds that row.
    pub mark: Option<Slot>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    /// A constant or an input, which is the same in every row.
    Fixed(Var),
    Slot(Slot),
}

pub type Slots = SmallVec<[Slot; 8]>;

pub struct Step {
    pub action: Action,
    /// The slots that later steps read, without those that this one fills.
    pub kept: Slots,
    /// Those that it fills, if later steps read them.
    pub filled: Slots,
}

pub enum Action {
    /// Finds the set of the first group that matches.
    Probe {
        search: Search,
        set: [Slot; 2],
        need: Need,
    },
    /// Skips the next two steps, which drop from these sets what the head has, unless that pays.
    Prune([Slot; 2]),
    Member {
        set: Held,
        element: Operand,
    },
    /// How many elements a set has.
    Size {
        set: Held,
        result: Slot,
    },
    /// The set of one element.
    Single {
        element: Operand,
        set: [Slot; 2],
    },
    Test(Comparison, Operand, Operand),
    Apply {
        functor: Functor,
        arguments: Vec<Operand>,
        result: Slot,
    },
    Pack {
        constructor: ConstructorId,
        fields: Vec<Operand>,
        record: Slot,
    },
    Unpack {
        constructor: ConstructorId,
        fields: Vec<Slot>,
        record: Operand,
    },
    Fold(Box<Folding>),
    /// Makes any number of rows from each.
    Fan {
        fan: Fan,
        out: [Slot; 2],
        stop: Stop,
    },
}

pub struct Folding {
    pub fold: Fold,
    pub shared: Slots,
    /// Within the body, the row that a result is for.
    pub origin: Slot,
    pub body: Body,
    pub target: Operand,
    pub result: Slot,
}

pub enum Fan {
    /// The set of each group that matches, and these columns of its key.
    Groups {
        search: Search,
        key: Vec<(usize, Slot)>,
    },
    /// These two leave what they make in the set's own slots.
    Elements {
        set: Held,
        limits: Vec<Bound>,
        falling: bool,
    },
    /// Each block of a set, or what is left of it within another set or without it.
    Blocks {
        set: Held,
        filter: Option<(Held, Filter)>,
    },
    Range {
        numeric: Numeric,
        arguments: Vec<Operand>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Within,
    Without,
}

/// When a step need make no more from a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Never,
    AtFirst,
    /// Once the row has led to a result. This step starts the body's mark.
    AtResult,
    /// The same, for the row of the earlier step that did.
    AtMark,
}

/// Which rows a probe keeps.
#[derive(Clone, Copy)]
pub enum Need {
    Found,
    Missing,
    Either,
    With(Operand),
    Without(Operand),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Table(TableId),
    /// The rows that the last round added.
    Delta,
}

/// A set in two slots, and the table that it is from. A block needs none.
#[derive(Clone, Copy)]
pub struct Held {
    pub slots: [Slot; 2],
    pub source: Option<Source>,
}

pub struct Search {
    pub source: Source,
    pub path: Path,
    /// Columns of the key, in order, with what they must equal.
    pub checks: Vec<(usize, Operand)>,
}

#[derive(Clone, Copy)]
pub enum Path {
    All,
    /// A secondary index, or the primary one.
    Index(Option<usize>),
}

#[derive(Clone, Copy)]
pub struct Bound {
    pub by: Operand,
    pub is_upper: bool,
    pub strict: bool,
}

impl Action {
    /// The slots that it reads, and those that it fills.
    pub fn slots(&self) -> (Slots, Slots) {
        fn of(operands: impl IntoIterator<Item = Operand>) -> Slots {
            operands.into_iter().filter_map(Operand::slot).collect()
        }
        fn checked(search: &Search) -> impl Iterator<Item = Operand> {
            search.checks.iter().map(|&(_, operand)| operand)
        }
        let (held, list) = (|set: &Held| set.slots.map(Operand::Slot), Slots::from_slice);
        match self {
            Action::Probe { search, set, need: Need::With(element) | Need::Without(element) } => {
                (of(checked(search).chain([*element])), list(set))
            }
            Action::Probe { search, set, .. } => (of(checked(search)), list(set)),
            Action::Prune(set) => (list(set), list(&[])),
            Action::Member { set, element } => {
                (of(held(set).into_iter().chain([*element])), list(&[]))
            }
            Action::Size { set, result } => (list(&set.slots), list(&[*result])),
            Action::Single { element, set } => (of([*element]), list(set)),
            Action::Test(_, a, b) => (of([*a, *b]), list(&[])),
            Action::Apply { arguments: operands, result, .. }
            | Action::Pack { fields: operands, record: result, .. } => {
                (of(operands.iter().copied()), list(&[*result]))
            }
            Action::Unpack { fields, record, .. } => (of([*record]), list(fields)),
            Action::Fold(folding) => (folding.shared.clone(), list(&[folding.result])),
            Action::Fan { fan, out, .. } => {
                let mut written = list(out);
                let read = match fan {
                    Fan::Groups { search, key } => {
                        written.extend(key.iter().map(|&(_, slot)| slot));
                        of(checked(search))
                    }
                    Fan::Elements { set, limits, .. } => {
                        of(limits.iter().map(|limit| limit.by).chain(held(set)))
                    }
                    Fan::Blocks { set, filter } => {
                        of(filter.iter().flat_map(|(other, _)| held(other)).chain(held(set)))
                    }
                    Fan::Range { arguments, .. } => of(arguments.iter().copied()),
                };
                (read, written)
            }
        }
    }
}

impl Operand {
    pub fn slot(self) -> Option<Slot> {
        match self {
            Operand::Slot(slot) => Some(slot),
            Operand::Fixed(_) => None,
        }
    }
}

impl Body {
    /// Finds what each step must keep, from what is read at the end.
    pub fn trace(&mut self, wanted: impl Iterator<Item = Slot>) {
        let mut live = Slots::new();
        let need = |live: &mut Slots, slot| live.extend((!live.contains(&slot)).then_some(slot));
        wanted.chain(self.mark).for_each(|slot| need(&mut live, slot));
        for step in self.steps.iter_mut().rev() {
            let (read, mut written) = step.action.slots();
            if let Action::Fan { stop: Stop::AtResult, .. } = step.action {
                written.extend(self.mark);
            }
            (step.filled, step.kept) =
                live.iter().copied().partition(|slot| written.contains(slot));
            live = step.kept.clone();
            read.into_iter().for_each(|slot| need(&mut live, slot));
        }
    }
}
