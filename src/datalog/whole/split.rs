//! Splits a rule that joins several recursive atoms, so that the join of its first two is kept.
//!
//! In `p(x, z) :- load(x, q), p(q, r), p(r, z)`, each new row of the last atom would search again for
//! all the ways to reach its `r`. With `via(x, r) :- load(x, q), p(q, r)` stored, it looks them up.

use itertools::Itertools;

use crate::lang::{Atom, Literal, Program, Query, Var};

pub fn split(program: &mut Program, stratum: usize) {
    for head in program.strata[stratum].clone() {
        let mut rules = std::mem::take(&mut program.relations[head].rules);
        for rule in &mut rules {
            while let Some(([first, second], kept)) = first_join(program, stratum, rule) {
                let second = rule.literals.remove(second);
                let (literals, arguments) = (
                    vec![rule.literals[first].clone(), second],
                    kept.iter().copied().map(Some).collect(),
                );
                let relation = super::add_helper(program, head, kept.len());
                let join = Query { literals, outputs: kept, ..rule.clone() };
                program.relations[relation].rules.push(join);
                rule.literals[first] = Literal::Atom(Atom { relation, arguments, span: rule.span });
            }
        }
        program.relations[head].rules = rules;
    }
}

/// The places of two atoms whose join is worth storing, and the variables that it must keep.
fn first_join(program: &Program, stratum: usize, rule: &Query) -> Option<([usize; 2], Vec<Var>)> {
    let atoms = rule.literals.iter().enumerate().filter_map(|(index, literal)| match literal {
        Literal::Atom(atom) => Some((index, atom)),
        _ => None,
    });
    let [(first, a), (second, b), ref later @ ..] = atoms.collect_vec()[..] else { return None };
    let recurs = |atom: &Atom| program.relations[atom.relation].stratum == stratum;
    let is_constant = |var: &Var| rule.constants.iter().any(|(constant, _)| constant == var);
    let variables = |atom: &Atom| {
        atom.arguments.iter().flatten().copied().filter(|var| !is_constant(var)).collect_vec()
    };
    let others =
        rule.literals.iter().enumerate().filter(|(index, _)| ![first, second].contains(index));
    let needed = others
        .flat_map(|(_, literal)| literal.variables())
        .chain(rule.outputs.clone())
        .collect_vec();

    let (ours, theirs) = (variables(a), variables(b));
    let drops_link = ours.iter().any(|var| theirs.contains(var) && !needed.contains(var));
    let kept =
        ours.into_iter().chain(theirs).unique().filter(|var| needed.contains(var)).collect_vec();
    // A wider relation could take far more memory than those that it joins. One that is finished
    // mostly picks rows of the other, and may add a column.
    let is_narrow = (1..=a.arguments.len().max(b.arguments.len())
        + usize::from(recurs(a) != recurs(b)))
        .contains(&kept.len());
    let is_searched_again = (recurs(a) || recurs(b)) && later.iter().any(|(_, atom)| recurs(atom));
    (drops_link && is_narrow && is_searched_again).then_some(([first, second], kept))
}
