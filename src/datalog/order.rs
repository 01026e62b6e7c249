//! Chooses the order in which a body's literals run.
//!
//! Tests run as soon as they can. The next atom is the first one written that shares a variable
//! with those before it, unless the data shows a much better one, so a cross product is a last
//! resort. What only the head needs comes last.

use crate::lang::{Aggregate, Atom, Comparison, Fold, Literal, Program, Query, Var};

/// A literal in its place.
pub struct Placed<'p> {
    pub literal: &'p Literal,
    /// The variables that have values before it.
    pub bound: Vec<bool>,
    /// For an aggregate, its body.
    pub inner: Vec<Placed<'p>>,
    /// For an atom, the column whose values are wanted in order: within bounds, or the least.
    pub ranged: Option<usize>,
}

/// How many rows an atom is likely to match, when these variables have values.
pub type Estimate<'a> = &'a dyn Fn(&Atom, &[bool]) -> f32;

/// An estimate overrules the written order if it finds this many times fewer rows.
const MARGIN: f32 = 4.0;

/// `first` is the index of a literal that must lead.
pub fn order<'p>(program: &Program, query: &'p Query, first: Option<usize>) -> Vec<Placed<'p>> {
    order_by(None, program, query, first)
}

pub fn order_by<'p>(
    estimate: Option<Estimate>,
    program: &Program,
    query: &'p Query,
    first: Option<usize>,
) -> Vec<Placed<'p>> {
    let mut constant = vec![false; query.variables];
    query.constants.iter().for_each(|(var, _)| constant[var.index()] = true);
    let mut bound = constant.clone();
    query.inputs.iter().for_each(|var| bound[var.index()] = true);
    let mut order =
        Orderer { program, estimate, constant }.body(&query.literals, bound, first, None);
    // Searching in order pays only if it is done many times.
    if let Some(outermost) =
        order.iter_mut().find(|placed| matches!(placed.literal, Literal::Atom(_)))
    {
        outermost.ranged.take_if(|_| query.inputs.is_empty());
    }
    order
}

/// The urgency of an atom that shares a variable with those before it.
const JOINED: u8 = 5;

struct Orderer<'a> {
    program: &'a Program,
    estimate: Option<Estimate<'a>>,
    constant: Vec<bool>,
}

impl Orderer<'_> {
    fn body<'p>(
        &self,
        literals: &'p [Literal],
        mut bound: Vec<bool>,
        mut first: Option<usize>,
        within: Option<&Aggregate>,
    ) -> Vec<Placed<'p>> {
        let late = only_for_the_head(literals, bound.len());
        let mut waiting: Vec<_> = literals.iter().zip(late).collect();
        let mut placed = Vec::with_capacity(literals.len());
        while !waiting.is_empty() {
            let urgency =
                |index: &usize| self.urgency(waiting[*index].0, waiting[*index].1, &bound);
            let next = first
                .take()
                .or_else(|| {
                    (0..waiting.len())
                        .min_by_key(urgency)
                        .map(|written| self.improve(written, &waiting, &bound))
                })
                .expect("some literal waits");
            let (literal, _) = waiting.remove(next);
            let (inner, ranged) = match literal {
                Literal::Aggregate(aggregate) => {
                    (self.body(&aggregate.body, bound.clone(), None, Some(aggregate)), None)
                }
                Literal::Atom(atom) => (Vec::new(), ranged_column(atom, literals, &bound, within)),
                _ => (Vec::new(), None),
            };
            placed.push(Placed { literal, bound: bound.clone(), inner, ranged });
            literal.each_variable(|var| bound[var.index()] = true);
        }
        placed
    }

    /// Among the atoms that are joined to what has gone before, one that is much more selective.
    fn improve(&self, written: usize, waiting: &[(&Literal, bool)], bound: &[bool]) -> usize {
        let matches = |index: usize| match waiting[index] {
            (literal @ Literal::Atom(atom), late)
                if self.urgency(literal, late, bound) == JOINED =>
            {
                Some((self.estimate?(atom, bound), index))
            }
            _ => None,
        };
        let Some((rows, _)) = matches(written) else { return written };
        let best = (0..waiting.len()).filter_map(matches).min_by(|a, b| a.0.total_cmp(&b.0));
        best.filter(|&(fewer, _)| MARGIN * fewer < rows).map_or(written, |(_, index)| index)
    }

    /// Lower runs sooner.
    fn urgency(&self, literal: &Literal, late: bool, bound: &[bool]) -> u8 {
        match literal {
            _ if !literal.is_ready(bound) => 9,
            _ if late => 8,
            Literal::Atom(atom) => {
                let relation = &self.program.relations[atom.relation];
                let variables = || atom.arguments.iter().flatten().map(|var| var.index());
                if variables().all(|var| bound[var]) {
                    2
                } else if !relation.is_input
                    && relation.rules.is_empty()
                    && relation.facts.len() <= relation.arity
                {
                    3 // A named constant.
                } else if variables().any(|var| bound[var] && !self.constant[var]) {
                    JOINED
                } else {
                    7
                }
            }
            Literal::Compare(..) => 0,
            Literal::Record { record, .. } if bound[record.index()] => 0,
            Literal::Apply { .. } | Literal::Record { .. } => 1,
            Literal::Not(_) => 2,
            Literal::Aggregate(_) => 4,
            Literal::Range { result, .. } if bound[result.index()] => 4,
            // One that follows from a row is likely to be short, and better than a cross product.
            Literal::Range { arguments, .. }
                if arguments.iter().any(|var| !self.constant[var.index()]) =>
            {
                6
            }
            Literal::Range { .. } => 8,
        }
    }
}

/// For each literal, whether it computes something that no test or atom reads.
fn only_for_the_head(literals: &[Literal], variables: usize) -> Vec<bool> {
    let mut uses = vec![0; variables];
    literals.iter().for_each(|literal| literal.each_variable(|var| uses[var.index()] += 1));
    let mut late = vec![false; literals.len()];
    // A subexpression comes before the expression that it is in.
    for (literal, late) in literals.iter().zip(&mut late).rev() {
        if let Literal::Apply { result, .. } | Literal::Record { record: result, .. } = literal
            && uses[result.index()] == 1
        {
            *late = true;
            literal.each_variable(|var| uses[var.index()] -= 1);
        }
    }
    late
}

fn ranged_column(
    atom: &Atom,
    literals: &[Literal],
    bound: &[bool],
    within: Option<&Aggregate>,
) -> Option<usize> {
    let extreme = within
        .filter(|aggregate| matches!(aggregate.fold, Fold::Min | Fold::Max))
        .map(|aggregate| aggregate.target);
    let free = || {
        atom.arguments
            .iter()
            .enumerate()
            .filter_map(|(column, var)| Some((column, var.filter(|var| !bound[var.index()])?)))
    };
    let limited = free().find(|&(_, var)| limits(var, literals, bound).next().is_some());
    limited.or_else(|| free().find(|&(_, var)| Some(var) == extreme)).map(|(column, _)| column)
}

/// A bound that a comparison puts on a variable.
#[derive(Clone, Copy)]
pub struct Limit {
    pub by: Var,
    pub is_upper: bool,
    pub strict: bool,
}

pub fn limits<'a>(
    var: Var,
    literals: impl IntoIterator<Item = &'a Literal>,
    bound: &[bool],
) -> impl Iterator<Item = Limit> {
    literals.into_iter().filter_map(move |literal| match *literal {
        Literal::Compare(comparison @ (Comparison::Less | Comparison::AtMost), low, high)
            if (low == var) != (high == var) =>
        {
            let by = if low == var { high } else { low };
            bound[by.index()].then_some(Limit {
                by,
                is_upper: low == var,
                strict: comparison == Comparison::Less,
            })
        }
        _ => None,
    })
}
