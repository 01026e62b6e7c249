//! Literals in words. The checker has flattened their expressions, so they are put together again.

use itertools::Itertools;

use super::brackets::arguments;
use super::matcher::Bindings;
use super::names::constructed;
use super::signatures::is_projection;
use super::{Scene, Sort, Tree};
use crate::lang::{
    Aggregate, Arithmetic, Atom, Comparison, Fold, Functor, Literal, Query, RelationId, Var, Word,
};

/// What is known of a query's variables: from the atoms that they are in, or what computes them.
pub struct Wording<'q> {
    query: &'q Query,
    names: Vec<Option<&'q str>>,
    sorts: Vec<Option<Sort>>,
    sources: Vec<Option<&'q Literal>>,
}

impl<'s> Scene<'s, '_> {
    pub(super) fn wording(&self, query: &'s Query, head: Option<RelationId>) -> Wording<'s> {
        let count = query.variables;
        let (names, sorts, sources) = (vec![None; count], vec![None; count], vec![None; count]);
        let mut wording = Wording { query, names, sorts, sources };
        if let Some(head) = head {
            self.learn(
                &mut wording,
                head,
                query.span.of(&self.program.sources.text),
                query.outputs.iter().map(|&var| Some(var)),
            );
        }
        let mut waiting = query.literals.iter().collect_vec();
        let mut pairs = Vec::new();
        while let Some(literal) = waiting.pop() {
            match literal {
                Literal::Atom(atom) | Literal::Not(atom) => {
                    self.learn(
                        &mut wording,
                        atom.relation,
                        self.source(atom),
                        atom.arguments.iter().copied(),
                    );
                }
                &Literal::Compare(_, a, b) => pairs.extend([(a, b), (b, a)]),
                Literal::Apply { functor, arguments, result } => {
                    wording.sources[result.index()] = Some(literal);
                    let (_, texts, gives_text) = signature(*functor);
                    for var in arguments.iter().take(texts).chain(gives_text.then_some(result)) {
                        wording.sorts[var.index()] = Some(Sort::Symbol);
                    }
                }
                Literal::Range { result, .. } => wording.sources[result.index()] = Some(literal),
                Literal::Record { constructor, fields, record } => {
                    wording.sources[record.index()] = Some(literal);
                    wording.sorts[record.index()] = Some(Sort::Record);
                    for (var, &sort) in
                        fields.iter().zip(&self.names.signatures.constructors[*constructor])
                    {
                        wording.sorts[var.index()].get_or_insert(sort);
                    }
                }
                Literal::Aggregate(aggregate) => {
                    wording.sources[aggregate.result.index()] = Some(literal);
                    waiting.extend(&aggregate.body);
                    let is_extreme = matches!(aggregate.fold, Fold::Min | Fold::Max);
                    pairs.extend(is_extreme.then_some((aggregate.result, aggregate.target)));
                }
            }
        }
        for (to, from) in pairs.iter().rev().chain(&pairs) {
            wording.sorts[to.index()] = wording.sorts[to.index()].or(wording.sorts[from.index()]);
        }
        wording
    }

    fn learn(
        &self,
        wording: &mut Wording<'s>,
        relation: RelationId,
        text: &'s str,
        vars: impl Iterator<Item = Option<Var>>,
    ) {
        let is_name = |text: &&str| {
            !text.starts_with(|c: char| c.is_ascii_digit())
                && text.chars().all(|c| c.is_alphanumeric() || "_?".contains(c))
        };
        let texts = if is_projection(&self.program.relations[relation]) {
            Vec::new()
        } else {
            arguments(text)
        };
        let sorts = &self.names.signatures.relations[relation];
        for (column, (var, &sort)) in vars.zip(sorts).enumerate() {
            let Some(var) = var.map(Var::index) else { continue };
            wording.names[var] = wording.names[var].or(texts.get(column).copied().filter(is_name));
            if wording.sorts[var].is_none_or(|known| known == Sort::Number) {
                wording.sorts[var] = Some(sort);
            }
        }
    }

    /// The atom as it is written.
    pub(super) fn source(&self, atom: &Atom) -> &'s str {
        atom.span.of(&self.program.sources.text)
    }

    /// The relation's name and what is known of its columns, as in `int(%n, _)`.
    pub(super) fn goal(&self, relation: RelationId, pattern: &[Option<Word>]) -> String {
        let cells = self.names.signatures.relations[relation].iter().zip(pattern);
        let cells =
            cells.map(|(&sort, word)| word.map_or("_".into(), |word| self.name(sort, word)));
        format!("{}({})", self.program.relations[relation].name, cells.format(", "))
    }

    /// A literal that is no atom, after `lead`, and with the values of its variables as a remark.
    pub(super) fn condition(
        &self,
        lead: &str,
        wording: &Wording,
        literal: &Literal,
        known: &Bindings,
    ) -> Tree {
        let mut speaker = Speaker { scene: self, wording, known, values: Vec::new() };
        let text = speaker.literal(literal);
        Tree::leaf(format!("{lead}{text}")).remark(speaker.values.iter().unique().join(", "))
    }
}

struct Speaker<'x, 's, 'a> {
    scene: &'x Scene<'s, 'a>,
    wording: &'x Wording<'x>,
    known: &'x Bindings,
    /// As in `n = 4`.
    values: Vec<String>,
}

impl Speaker<'_, '_, '_> {
    fn literal(&mut self, literal: &Literal) -> String {
        match literal {
            Literal::Atom(atom) => self.scene.source(atom).split_whitespace().join(" "),
            Literal::Not(atom) => format!("!{}", self.literal(&Literal::Atom(atom.clone()))),
            &Literal::Compare(comparison, a, b) => {
                let sign = match comparison {
                    Comparison::Equal => "=",
                    Comparison::Different => "!=",
                    Comparison::Less => "<",
                    Comparison::AtMost => "<=",
                };
                format!("{} {sign} {}", self.variable(a), self.variable(b))
            }
            // It is only ever shown where it fails.
            Literal::Record { record, .. } => {
                format!(
                    "{} is no {}",
                    self.value(*record).unwrap_or_default(),
                    self.expression(literal)
                )
            }
            Literal::Apply { result, .. }
            | Literal::Range { result, .. }
            | Literal::Aggregate(Aggregate { result, .. }) => match self.value(*result) {
                Some(value) => format!("{} = {value}", self.expression(literal)),
                None => self.expression(literal),
            },
        }
    }

    fn value(&self, var: Var) -> Option<String> {
        let sort = self.wording.sorts[var.index()].unwrap_or(Sort::Number);
        Some(self.scene.name(sort, self.known.get(var)?))
    }

    fn variable(&mut self, var: Var) -> String {
        let (wording, value) = (self.wording, self.value(var));
        let is_constant = wording.query.constants.iter().any(|&(other, _)| other == var);
        match (wording.names[var.index()], wording.sources[var.index()]) {
            (Some(name), _) if !is_constant => {
                self.values.extend(value.map(|value| format!("{name} = {value}")));
                name.into()
            }
            (_, Some(source @ Literal::Aggregate(aggregate))) => {
                self.values
                    .extend(value.map(|value| format!("the {} is {value}", fold(aggregate))));
                self.expression(source)
            }
            (_, Some(source)) => self.expression(source),
            _ => value.unwrap_or_else(|| "_".into()),
        }
    }

    fn list(&mut self, vars: &[Var]) -> String {
        vars.iter().map(|&var| self.variable(var)).join(", ")
    }

    fn expression(&mut self, literal: &Literal) -> String {
        match literal {
            Literal::Apply { functor: Functor::Arithmetic(operator), arguments, .. } => {
                match sign(*operator) {
                    Some(sign) => arguments.iter().map(|&var| self.operand(var)).join(sign),
                    None => format!("{operator:?}(").to_lowercase() + &self.list(arguments) + ")",
                }
            }
            Literal::Apply { functor, arguments, .. } => {
                format!("{}({})", signature(*functor).0, self.list(arguments))
            }
            Literal::Range { arguments, .. } => format!("range({})", self.list(arguments)),
            Literal::Record { constructor, fields, .. } => {
                constructed(self.scene.program, *constructor, &self.list(fields))
            }
            Literal::Aggregate(aggregate) => {
                let target = match aggregate.fold {
                    Fold::Count => String::new(),
                    _ => self.variable(aggregate.target) + " ",
                };
                let body = aggregate.body.iter().filter(|literal| is_written(literal));
                let body = body.map(|literal| self.literal(literal)).join(", ");
                format!("{} {target}: {{ {body} }}", fold(aggregate))
            }
            _ => unreachable!("the other literals compute nothing"),
        }
    }

    fn operand(&mut self, var: Var) -> String {
        match self.wording.sources[var.index()] {
            Some(Literal::Apply { functor: Functor::Arithmetic(operator), .. })
                if sign(*operator).is_some() =>
            {
                format!("({})", self.variable(var))
            }
            _ => self.variable(var),
        }
    }
}

/// The others are parts of an expression.
fn is_written(literal: &Literal) -> bool {
    matches!(literal, Literal::Atom(_) | Literal::Not(_) | Literal::Compare(..))
}

fn fold(aggregate: &Aggregate) -> &'static str {
    match aggregate.fold {
        Fold::Count => "count",
        Fold::Sum | Fold::FloatSum => "sum",
        Fold::Min => "min",
        Fold::Max => "max",
    }
}

fn sign(operator: Arithmetic) -> Option<&'static str> {
    Some(match operator {
        Arithmetic::Add => " + ",
        Arithmetic::Subtract => " - ",
        Arithmetic::Multiply => " * ",
        Arithmetic::Divide => " / ",
        Arithmetic::Remainder => " % ",
        Arithmetic::Power => " ^ ",
        Arithmetic::And => " band ",
        Arithmetic::Or => " bor ",
        Arithmetic::Xor => " bxor ",
        Arithmetic::ShiftLeft => " bshl ",
        Arithmetic::ShiftRight => " bshr ",
        Arithmetic::ShiftRightUnsigned => " bshru ",
        _ => return None,
    })
}

/// A functor's name, how many of its first arguments are symbols, and whether its result is one.
fn signature(functor: Functor) -> (&'static str, usize, bool) {
    match functor {
        Functor::Arithmetic(_) => ("", 0, false),
        Functor::Cat => ("cat", usize::MAX, true),
        Functor::ToString | Functor::UnsignedToString | Functor::FloatToString => {
            ("to_string", 0, true)
        }
        Functor::Strlen => ("strlen", 1, false),
        Functor::Substr => ("substr", 1, true),
        Functor::ToNumber => ("to_number", 1, false),
        Functor::ToUnsigned => ("to_unsigned", 1, false),
        Functor::ToFloat => ("to_float", 1, false),
        Functor::Contains => ("contains", 2, false),
        Functor::Matches => ("match", 2, false),
        Functor::Precedes => ("precedes", 2, false),
        Functor::Earlier => ("min", 2, true),
        Functor::Later => ("max", 2, true),
    }
}
