//! What the words of each column mean, read from the text of the declarations. A checked program
//! has forgotten which numbers are parts of the IR.

use std::sync::LazyLock;

use index_vec::IndexVec;
use itertools::Itertools;
use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::Lines;
use super::brackets::arguments;
use crate::diagnostic::Span;
use crate::lang::{
    ConstructorId, Kind, Literal, Numeric, OperationId, Program, Relation, RelationId, Var,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Number,
    Unsigned,
    Float,
    Symbol,
    /// A value is the point before it.
    Point,
    Block,
    Function,
    Record,
    /// An operation's parameter without a type.
    Term,
}

pub struct Signatures {
    pub relations: IndexVec<RelationId, Vec<Sort>>,
    pub operations: IndexVec<OperationId, Vec<Sort>>,
    pub constructors: IndexVec<ConstructorId, Vec<Sort>>,
    lines: Lines,
}

const BUILT_IN: [(&str, Sort); 7] = [
    ("number", Sort::Number),
    ("unsigned", Sort::Unsigned),
    ("float", Sort::Float),
    ("symbol", Sort::Symbol),
    ("point", Sort::Point),
    ("block", Sort::Block),
    ("function", Sort::Function),
];

static NO_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)"(\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/"#).expect("it is valid"));
/// A type's name, and either the first type that it is made from, or what opens its fields.
static TYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.type\s+([\w?]+)\s*(?:<:|=)\s*([\w?]*)\s*([{\[]?)").expect("it is valid")
});
static CONSTRUCTOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([\w?]+)\s*=\s*\[|[=|]\s*([\w?]+)\s*\{").expect("it is valid"));

impl Signatures {
    pub fn new(program: &Program) -> Self {
        let blank = |found: &regex_lite::Captures| " ".repeat(found[0].len());
        let code = NO_CODE.replace_all(&program.sources.text, blank);
        let types = TYPE.captures_iter(&code).map(|found| found.extract());
        let parents: FxHashMap<_, _> = types
            .map(|(_, [name, parent, open])| (name, open.is_empty().then_some(parent)))
            .collect();
        let sort = |name: &str| {
            let mut name = name.trim();
            let line = std::iter::successors(Some(name), |name| *parents.get(name)?);
            for ancestor in line.take(parents.len() + 1) {
                if let Some(&(_, sort)) = BUILT_IN.iter().find(|known| known.0 == ancestor) {
                    return sort;
                }
                name = ancestor;
            }
            // What is not found is a component's parameter, and any word can be shown as a number.
            if parents.get(name) == Some(&None) { Sort::Record } else { Sort::Number }
        };
        let written = |at: usize| {
            let column =
                |text: &str| text.split_once(':').map_or(Sort::Term, |(_, name)| sort(name));
            arguments(&code[at..]).into_iter().map(column).collect_vec()
        };
        let starts =
            CONSTRUCTOR.captures_iter(&code).filter_map(|found| found.get(1).or(found.get(2)));
        let starts: FxHashMap<_, _> = starts.map(|name| (name.as_str(), name.end())).collect();
        let constructors = program.constructors.iter().map(|made| {
            let start = made.name.rsplit('.').next().and_then(|name| starts.get(name));
            refine(&made.fields, &start.map_or(Vec::new(), |&start| written(start)))
        });
        let mut signatures = Self {
            relations: IndexVec::new(),
            operations: program.operations.iter().map(|it| written(it.span.end as usize)).collect(),
            constructors: constructors.collect(),
            lines: Lines::of_all(&program.sources.text),
        };
        for relation in &program.relations {
            let sorts = match &relation.rules[..] {
                [rule] if is_projection(relation) => {
                    let outputs = rule.outputs.iter().take(relation.columns.len());
                    outputs.map(|&var| signatures.sort_of(var, &rule.literals)).collect()
                }
                _ => refine(&relation.columns, &written(relation.span.end as usize)),
            };
            signatures.relations.push(sorts);
        }
        signatures
    }

    /// By the first column or field that the variable is in.
    fn sort_of(&self, var: Var, literals: &[Literal]) -> Sort {
        let within = |literal: &Literal| match literal {
            Literal::Atom(atom) => {
                let column = atom.arguments.iter().position(|&other| other == Some(var))?;
                self.relations.get(atom.relation)?.get(column).copied()
            }
            Literal::Record { constructor, fields, .. } => Some(
                self.constructors[*constructor][fields.iter().position(|&other| other == var)?],
            ),
            _ => None,
        };
        literals.iter().find_map(within).unwrap_or(Sort::Number)
    }

    /// The file and the line of a part of the rules.
    pub fn place<'p>(&self, program: &'p Program, span: Span) -> (&'p str, usize) {
        let (file, text, within) = program.sources.locate(span);
        let start = (text.as_ptr().addr() - program.sources.text.as_ptr().addr()) as u32;
        (file, 1 + self.lines.number(start + within.start) - self.lines.number(start))
    }
}

/// The checker made it, for a negation with a wildcard within a constructor.
pub fn is_projection(relation: &Relation) -> bool {
    relation.name.ends_with("(projected)")
}

/// The checker's kinds are sure, and the text only says which numbers are parts of the IR.
fn refine(kinds: &[Kind], written: &[Sort]) -> Vec<Sort> {
    let sort = |(column, kind)| match (kind, written.get(column)) {
        (
            Kind::Number(Numeric::Signed),
            Some(&sort @ (Sort::Point | Sort::Block | Sort::Function)),
        ) => sort,
        (Kind::Number(Numeric::Signed), _) => Sort::Number,
        (Kind::Number(Numeric::Unsigned), _) => Sort::Unsigned,
        (Kind::Number(Numeric::Float), _) => Sort::Float,
        (Kind::Symbol, _) => Sort::Symbol,
        (Kind::Record(_) | Kind::Variant(_), _) => Sort::Record,
    };
    kinds.iter().copied().enumerate().map(sort).collect()
}
