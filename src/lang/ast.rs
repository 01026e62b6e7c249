//! A rule file as it was written. A name is the span of its text.

use super::program::{Comparison, Container, Direction, Fold, Leaf};
use crate::diagnostic::Span;

pub type Name = Span;

pub enum Item {
    Layout(Text),
    ReadsMir(Text),
    FollowsCalls,
    Transfer(Transfer),
    Report(Report),
    Stage {
        name: Name,
        repeats: bool,
    },
    Ordered {
        relations: Vec<Name>,
        keys: Name,
    },
    Type {
        name: Name,
        definition: Type,
    },
    Relation(Relation),
    Rule {
        head: Call,
        body: Vec<Literal>,
    },
    Subsumption {
        lesser: Call,
        greater: Call,
        body: Vec<Literal>,
    },
    Component(Component),
    Instance {
        name: Name,
        of: Generic,
    },
    Override(Name),
    /// A declaration that does not parse, so that uses of its name are no further mistakes.
    Broken(Name),
    Term(Signature),
    Operation(Operation),
    Read {
        value: Name,
        node: Call,
        guard: Vec<Literal>,
    },
    Rewrite(Rewrite),
    Edit {
        label: Label,
        actions: Vec<Call>,
        guard: Vec<Literal>,
    },
}

pub enum Type {
    /// The old ways to declare a subtype of `number` or of `symbol`.
    Plain {
        is_number: bool,
    },
    Subtype(Name),
    /// With one member, another name for it.
    Union(Vec<Name>),
    Record(Signature),
    Variants(Vec<Signature>),
}

#[derive(Clone, Default)]
pub struct Relation {
    pub signature: Signature,
    pub is_inline: bool,
    pub is_equivalence: bool,
    pub choices: Vec<Vec<Name>>,
}

pub struct Transfer {
    pub direction: Direction,
    pub relation: Name,
    pub options: Vec<(Name, Text)>,
}

pub struct Component {
    pub header: Generic,
    pub bases: Vec<Generic>,
    pub items: Vec<Item>,
    /// In tokens, with its rules multiplied out.
    pub size: usize,
}

/// `Name<A, B>`.
pub struct Generic {
    pub name: Name,
    pub parameters: Vec<Name>,
}

/// A string with its escapes undone; the span includes the quotes.
#[derive(Clone)]
pub struct Text {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Signature {
    pub name: Name,
    /// Each name with its type; a term has none.
    pub parameters: Vec<(Name, Option<Name>)>,
}

pub struct Operation {
    pub signature: Signature,
    pub result: Expr,
    pub cost: Option<Expr>,
    pub form: Form,
    pub guard: Vec<Literal>,
}

pub enum Form {
    Unwritten,
    Instruction(Text),
    Constant(Text),
    Phi(Expr),
    Operand(Text),
    Register,
    Stack(Text),
    Result(Expr),
}

/// `name:` or `name in proposal:`.
#[derive(Clone)]
pub struct Label {
    pub name: Name,
    pub proposal: Option<Expr>,
}

#[derive(Clone)]
pub struct Rewrite {
    pub label: Label,
    pub left: Expr,
    pub from: Option<Expr>,
    pub right: Expr,
    pub guard: Vec<Literal>,
}

#[derive(Clone)]
pub struct Report {
    /// For a note, what it stands beside.
    pub subject: Option<Expr>,
    pub path: Vec<Segment>,
    pub leaf: Leaf<Expr>,
    pub guard: Vec<Literal>,
    pub span: Span,
}

#[derive(Clone)]
pub enum Segment {
    Field(Name),
    Keyed(Container, Vec<Expr>),
}

#[derive(Clone)]
pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

/// Disjunctions are multiplied out as they are read, so a body is a list of these.
#[derive(Clone)]
pub enum Literal {
    Atom(Call),
    Not(Call),
    Compare(Comparison, Expr, Expr),
    Truth(bool, Span),
}

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone)]
pub enum ExprKind {
    Wildcard,
    Variable,
    Number(Numeral),
    String(String),
    /// A functor, an operator, or an operation.
    Call(Call),
    Construct(Call),
    Record(Vec<Expr>),
    Aggregate {
        /// `None` for `mean`.
        fold: Option<Fold>,
        target: Option<Box<Expr>>,
        body: Vec<Literal>,
    },
    /// `name @ pattern`.
    Named(Name, Box<Expr>),
}

#[derive(Clone, Copy)]
pub enum Numeral {
    /// It has whichever numeric type its place needs. One that `wraps` may fill all 32 bits.
    Whole {
        magnitude: u64,
        is_negative: bool,
        wraps: bool,
    },
    Unsigned(u32),
    Float(f32),
}

impl Expr {
    /// Visits the variables, but not those within aggregates.
    pub fn variables(&self, visit: &mut impl FnMut(Name)) {
        match &self.kind {
            ExprKind::Variable => visit(self.span),
            ExprKind::Call(call) | ExprKind::Construct(call) => call.variables(visit),
            ExprKind::Record(fields) => fields.iter().for_each(|field| field.variables(visit)),
            ExprKind::Named(name, inner) => {
                visit(*name);
                inner.variables(visit);
            }
            _ => {}
        }
    }
}

impl Call {
    pub fn variables(&self, visit: &mut impl FnMut(Name)) {
        self.arguments.iter().for_each(|argument| argument.variables(visit));
    }
}

impl Literal {
    pub fn negated(self) -> Self {
        use Comparison::*;
        match self {
            Literal::Atom(call) => Literal::Not(call),
            Literal::Not(call) => Literal::Atom(call),
            Literal::Compare(Equal, a, b) => Literal::Compare(Different, a, b),
            Literal::Compare(Different, a, b) => Literal::Compare(Equal, a, b),
            Literal::Compare(Less, a, b) => Literal::Compare(AtMost, b, a),
            Literal::Compare(AtMost, a, b) => Literal::Compare(Less, b, a),
            Literal::Truth(truth, span) => Literal::Truth(!truth, span),
        }
    }

    pub fn variables(&self, visit: &mut impl FnMut(Name)) {
        match self {
            Literal::Atom(call) | Literal::Not(call) => call.variables(visit),
            Literal::Compare(_, left, right) => {
                [left, right].iter().for_each(|side| side.variables(visit))
            }
            Literal::Truth(..) => {}
        }
    }
}
