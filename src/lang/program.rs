//! A checked rule file. Expressions are flattened, so that every argument is a variable.

use index_vec::IndexVec;

pub use super::functors::*;
use super::sources::Sources;
pub use super::transfers::{Direction, Transfer};
use crate::diagnostic::Span;
use crate::symbols::{Symbol, Symbols};
pub use crate::tuples::Word;

/// How many variables, constants and subexpressions one rule may have.
pub const MAX_VARIABLES: usize = 1024;

id!(RelationId);
id!(ConstructorId);
id!(QueryId);
id!(OperationId);
id!(RewriteId);
id!(Var);

/// The constructor of `nil`, which all records share.
pub const NIL: ConstructorId = ConstructorId::from_raw_unchecked(0);

impl Symbol {
    pub fn word(self) -> Word {
        self.raw().cast_signed()
    }

    pub fn from_word(word: Word) -> Self {
        Self::from_raw(word.cast_unsigned())
    }
}

#[derive(Default)]
pub struct Program {
    pub sources: Sources,
    pub symbols: Symbols,
    pub relations: IndexVec<RelationId, Relation>,
    /// A record's tag is its place here.
    pub constructors: IndexVec<ConstructorId, Constructor>,
    /// Relations that depend on one another, each stratum after those that it reads.
    pub strata: Vec<Vec<RelationId>>,
    /// The guards of operations, rewrites and edits.
    pub queries: IndexVec<QueryId, Query>,
    pub operations: IndexVec<OperationId, Operation>,
    pub rewrites: IndexVec<RewriteId, Rewrite>,
    pub reports: Vec<Report>,
    pub transfers: Vec<Transfer>,
    /// Functions that call one another are solved together.
    pub follows_calls: bool,
    pub orders: Vec<Order>,
    pub stages: Vec<Stage>,
    /// For rules that read MIR, the command that makes it.
    pub mir_command: Option<String>,
    /// The data layout of a module that states none.
    pub layout: Option<(String, Span)>,
}

impl Program {
    pub fn relation(&self, name: &str) -> Option<RelationId> {
        self.relations.position(|relation| relation.name == name)
    }

    /// The relation that takes the facts, input and rules of this one: its links, or else itself.
    pub fn receiver(&self, id: RelationId) -> RelationId {
        self.relations[id].link.unwrap_or(id)
    }
}

/// What the words of a column mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number(Numeric),
    Symbol,
    /// Made by this constructor, or `nil`.
    Record(ConstructorId),
    /// Made by this constructor or by those after it that have the same kind.
    Variant(ConstructorId),
}

pub struct Constructor {
    pub name: String,
    pub kind: Kind,
    pub fields: Vec<Kind>,
}

pub struct Stage {
    pub name: String,
    pub span: Span,
    /// It runs on its own output, until that no longer changes.
    pub repeats: bool,
}

/// Relations that are filled for one key after another, and for each key in this order.
#[derive(Clone)]
pub struct Order {
    pub relations: Vec<RelationId>,
    /// Its first column holds the keys.
    pub keys: RelationId,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Relation {
    pub name: String,
    pub span: Span,
    /// At least 1: a relation without columns has one that is always zero.
    pub arity: usize,
    pub columns: Vec<Kind>,
    /// Its rows come from outside the program.
    pub is_input: bool,
    /// The rows that are written out, end to end.
    pub facts: Vec<Word>,
    /// Each rule's outputs are a row.
    pub rules: Vec<Query>,
    /// Each one's outputs are a row that must go. Its first literal is the atom that matches that
    /// row, and its second the atom of this relation that subsumes it, which must be another row.
    pub subsumptions: Vec<Query>,
    /// Sets of columns on which no two rows may agree.
    pub choices: Vec<Vec<usize>>,
    pub stratum: usize,
    /// Its place in [`Program::orders`]. Each of its rules is then given the key.
    pub order: Option<usize>,
    /// For an `eqrel`, the relation that takes its facts and input, and whose closure it is.
    pub link: Option<RelationId>,
    /// Its rules may have been put in those of its users, and then it may have none.
    pub is_inline: bool,
}

impl Relation {
    /// Whether a row, once derived, is sure to be in it.
    pub fn is_monotone(&self) -> bool {
        self.subsumptions.is_empty() && self.choices.is_empty()
    }

    pub(super) fn new(name: String, span: Span, columns: Vec<Kind>) -> Self {
        Self { name, span, arity: columns.len().max(1), columns, ..Self::default() }
    }
}

/// A body, with the variables that are given to it and those that are wanted from it.
#[derive(Clone, Default)]
pub struct Query {
    /// The head of a rule, or what names a rewrite, a report or an operation.
    pub span: Span,
    pub variables: usize,
    pub constants: Vec<(Var, Word)>,
    pub literals: Vec<Literal>,
    pub inputs: Vec<Var>,
    pub outputs: Vec<Var>,
}

#[derive(Clone)]
pub enum Literal {
    Atom(Atom),
    Not(Atom),
    Compare(Comparison, Var, Var),
    Apply {
        functor: Functor,
        arguments: Vec<Var>,
        result: Var,
    },
    Record {
        constructor: ConstructorId,
        fields: Vec<Var>,
        record: Var,
    },
    Aggregate(Aggregate),
    /// Each value from the first argument up to the second, by steps of the third if there is one.
    Range {
        numeric: Numeric,
        arguments: Vec<Var>,
        result: Var,
    },
}

#[derive(Clone)]
pub struct Atom {
    pub relation: RelationId,
    /// `None` is a wildcard. No variable comes twice.
    pub arguments: Vec<Option<Var>>,
    pub span: Span,
}

#[derive(Clone)]
pub struct Aggregate {
    pub fold: Fold,
    /// The constant 1 for `count`.
    pub target: Var,
    pub body: Vec<Literal>,
    /// The variables that the body shares with the rest of the rule.
    pub shared: Vec<Var>,
    pub result: Var,
}

impl Literal {
    /// Whether the literal can run when the variables in `bound` have values.
    pub fn is_ready(&self, bound: &[bool]) -> bool {
        let known = |var: &Var| bound[var.index()];
        match self {
            Literal::Atom(_) => true,
            Literal::Not(atom) => atom.arguments.iter().flatten().all(known),
            Literal::Compare(Comparison::Equal, a, b) => known(a) || known(b),
            Literal::Compare(_, a, b) => known(a) && known(b),
            Literal::Apply { arguments, .. } | Literal::Range { arguments, .. } => {
                arguments.iter().all(known)
            }
            Literal::Record { fields, record, .. } => known(record) || fields.iter().all(known),
            Literal::Aggregate(aggregate) => aggregate.shared.iter().all(known),
        }
    }

    /// Its variables, without those that are local to an aggregate. All are bound once it has run.
    pub fn variables(&self) -> Vec<Var> {
        let mut variables = Vec::new();
        self.each_variable(|var| variables.push(var));
        variables
    }

    pub fn each_variable(&self, visit: impl FnMut(Var)) {
        match self {
            Literal::Atom(atom) | Literal::Not(atom) => {
                atom.arguments.iter().flatten().copied().for_each(visit)
            }
            Literal::Compare(_, a, b) => [*a, *b].into_iter().for_each(visit),
            Literal::Apply { arguments: some, result: last, .. }
            | Literal::Range { arguments: some, result: last, .. }
            | Literal::Record { fields: some, record: last, .. }
            | Literal::Aggregate(Aggregate { shared: some, result: last, .. }) => {
                some.iter().chain([last]).copied().for_each(visit)
            }
        }
    }

    /// Visits each atom, and says whether it is read under a negation or an aggregate.
    pub fn atoms<'a>(&'a self, guarded: bool, visit: &mut impl FnMut(&'a Atom, bool)) {
        match self {
            Literal::Atom(atom) => visit(atom, guarded),
            Literal::Not(atom) => visit(atom, true),
            Literal::Aggregate(aggregate) => {
                aggregate.body.iter().for_each(|literal| literal.atoms(true, visit))
            }
            _ => {}
        }
    }
}

pub struct Operation {
    pub name: String,
    pub span: Span,
    pub parameters: Vec<Parameter>,
    pub is_term: bool,
    /// `None` for a `.term`, which stands for whatever its rewrites give.
    pub definition: Option<Definition>,
    /// The rewrites that expand a `.term`, or give a PHI its inputs.
    pub clauses: Vec<RewriteId>,
}

impl Operation {
    /// Whether it reads the value of the term in this parameter.
    pub fn names(&self, parameter: usize) -> bool {
        match &self.definition {
            Some(Definition { form: Form::Instruction(fragments), .. }) => fragments
                .iter()
                .any(|part| matches!(*part, Fragment::TermName(n) if n == parameter)),
            _ => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Term,
    Word,
    /// The point at which the operation runs.
    Point,
}

pub struct Definition {
    /// It gives the type, the cost, and then what the form needs.
    pub query: QueryId,
    pub inputs: Vec<Input>,
    pub form: Form,
}

pub enum Form {
    /// It can be matched, but never written.
    Unwritten,
    Instruction(Vec<Fragment>),
    Constant(Vec<Fragment>),
    /// In the block that this output of the query names.
    Phi(usize),
    Operand(Vec<Fragment>),
    Register,
    Stack(Vec<Fragment>),
    /// The result of its one term whose index is in this output.
    Result(usize),
}

/// A part of a template. The numbers index the outputs of the definition's query, or its
/// parameters.
pub enum Fragment {
    Text(String),
    Number(usize),
    Symbol(usize),
    TermName(usize),
    TermType(usize),
}

/// A rewrite, a reading or an edit. Its right side indexes the outputs of its guard.
pub struct Rewrite {
    pub name: String,
    pub span: Span,
    /// `None` for a reading or a term's rewrite, which hold in every stage.
    pub stage: Option<usize>,
    pub trigger: Trigger,
    pub guard: QueryId,
    pub inputs: Vec<Input>,
    pub proposal: Option<usize>,
    pub actions: Vec<Action>,
}

impl Rewrite {
    pub fn is_direct(&self) -> bool {
        matches!(self.actions[0], Action::Direct(..))
    }

    /// An edit outside any proposal is made whatever it costs.
    pub fn is_required(&self) -> bool {
        let is_equality =
            matches!(self.actions[0], Action::Read(..) | Action::Replace(..) | Action::Become(_));
        self.proposal.is_none() && !is_equality
    }
}

pub enum Trigger {
    /// Each row of the guard.
    Rows,
    /// Each match in the e-graph.
    Match(Pattern),
    /// Each use of the operation on its left side, whose arguments are the bindings.
    Use,
}

/// Matching binds words and terms to slots, which are numbered from the left.
pub enum Pattern {
    Any,
    /// Binds this slot, or must equal it if it is bound.
    Bind(usize),
    Operation(OperationId, Vec<Pattern>),
    Named(usize, Box<Pattern>),
}

/// What a guard is given.
#[derive(Clone, Copy)]
pub enum Input {
    Word(usize),
    /// The IR value that a term is; the guard fails for a new term.
    Value(usize),
    Type(usize),
}

pub enum Action {
    /// The value in this output is, as it stands, the term.
    Read(usize, Term),
    /// The value in this output may become the term.
    Replace(usize, Term),
    /// What was matched or used may become the term.
    Become(Term),
    Insert(usize, Term),
    /// The user, and the index of its operand.
    Rewire(usize, usize, Term),
    Delete(usize),
    Annotate([usize; 3]),
    /// Done to the instruction in this output. Its stage has no other kind of action.
    Direct(usize, Direct),
}

#[derive(Clone, Copy)]
pub enum Direct {
    Erase,
    /// With the value that its uses read.
    Bypass(usize),
    /// The index of an operand, and perhaps one lane of it.
    Poison(usize, Option<usize>),
}

pub enum Term {
    Bound(usize),
    Value(usize),
    Word(usize),
    Operation(OperationId, Vec<Term>),
}

/// Puts a leaf in an analysis's tree for each row of its query.
pub struct Report {
    pub span: Span,
    pub query: QueryId,
    /// For a note, the column of what it stands beside.
    pub subject: Option<Column>,
    pub path: Vec<Segment>,
    pub leaf: Leaf<Column>,
}

pub enum Segment {
    Field(String),
    Keyed(Container, Vec<Column>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    List,
    Map,
    /// Its elements are joined into one string.
    Text,
}

#[derive(Clone)]
pub enum Leaf<T> {
    Column(T),
    Empty(Container),
    Truth(bool),
    Null,
}

/// An output of a query, with what its words mean.
#[derive(Clone, Copy)]
pub struct Column(pub usize, pub Meaning);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Number,
    Symbol,
    Value,
    Block,
    Function,
}
