//! Gives the rows of a recursive relation that have certain constants a relation of their own.
//!
//! A rule that reads `triple(a, "part_of", b)` then has shorter keys, starts only from new rows of
//! its kind, and needs no mirror of all the other triples. One that writes such rows writes to the
//! part, which then **owns** them: the whole gets them only when the recursion is over, and until
//! then a rule that reads all of the whole has a variant for each owner.

use itertools::Itertools;

use crate::datalog::schedule::{Role, Roles};
use crate::diagnostic::Span;
use crate::lang::{Atom, Literal, Program, Query, RelationId, Var, Word};

/// No rule becomes more variants than this.
const MOST_VARIANTS: usize = 32;
/// With more, each round would spend its time in starting copies.
const MOST_OWNERS: usize = 16;

struct Part {
    id: RelationId,
    whole: RelationId,
    span: Span,
    /// For each column of the whole, its constant if it has one.
    pattern: Vec<Option<Word>>,
}

pub fn narrow(program: &mut Program, stratum: usize, roles: &mut Roles) {
    let (mut parts, mut rules) = (Vec::new(), Vec::new());
    for head in program.strata[stratum].clone() {
        for mut rule in std::mem::take(&mut program.relations[head].rules) {
            read_parts(program, stratum, &mut rule, &mut parts);
            rules.push((head, rule));
        }
    }
    let is_written = |part: &&Part| rules.iter().any(|(head, rule)| part.takes(*head, rule));
    let mut owners = parts.iter().filter(is_written).take(MOST_OWNERS).collect_vec();
    if rules.iter().any(|(_, rule)| variants(rule, &owners).is_none()) {
        owners.clear();
    }

    let mut add = |head: RelationId, rule: Query, role: Option<Role>| {
        let rules = &mut program.relations[head].rules;
        roles.extend(role.map(|role| ((head, rules.len()), role)));
        rules.push(rule);
    };
    for (head, rule) in rules {
        for mut variant in variants(&rule, &owners).expect("they were counted") {
            let owner = owners.iter().find(|owner| owner.takes(head, &variant));
            if let Some(owner) = owner {
                variant.outputs = owner.free(&variant.outputs);
            }
            add(owner.map_or(head, |owner| owner.id), variant, None);
        }
    }
    for part in &parts {
        let copy = part.rule(Role::Copy);
        let others = owners.iter().filter(|owner| owner.id != part.id);
        others
            .filter_map(|owner| owner.read_by(&copy, 0))
            .for_each(|rule| add(part.id, rule, None));
        add(part.id, copy, Some(Role::Copy));
    }
    for owner in owners {
        add(owner.whole, owner.rule(Role::Closing), Some(Role::Closing));
    }
}

/// Turns the rule's recursive atoms that have constants into atoms of parts, which may be new.
fn read_parts(program: &mut Program, stratum: usize, rule: &mut Query, parts: &mut Vec<Part>) {
    for literal in &mut rule.literals {
        let Literal::Atom(atom) = literal else { continue };
        let whole = atom.relation;
        let pattern =
            atom.arguments.iter().map(|&var| constant(&rule.constants, var?)).collect_vec();
        let arity = pattern.iter().filter(|word| word.is_none()).count();
        // With fewer columns left, the constants are a key as good as any.
        if !(2..pattern.len()).contains(&arity) || program.relations[whole].stratum != stratum {
            continue;
        }
        let known = parts.iter().position(|part| part.whole == whole && part.pattern == pattern);
        let place = known.unwrap_or_else(|| {
            let (id, span) =
                (super::add_helper(program, whole, arity), program.relations[whole].span);
            parts.push(Part { id, whole, span, pattern });
            parts.len() - 1
        });
        (atom.relation, atom.arguments) = (parts[place].id, parts[place].free(&atom.arguments));
    }
}

/// The rule for each choice, at each atom, of the whole or an owner. `None` if those are too many.
fn variants(rule: &Query, owners: &[&Part]) -> Option<Vec<Query>> {
    let mut all = vec![rule.clone()];
    for place in 0..rule.literals.len() {
        let more = all.iter().cartesian_product(owners);
        let more = more.filter_map(|(variant, owner)| owner.read_by(variant, place)).collect_vec();
        all.extend(more);
        if all.len() > MOST_VARIANTS {
            return None;
        }
    }
    Some(all)
}

fn constant(constants: &[(Var, Word)], var: Var) -> Option<Word> {
    constants.iter().find(|known| known.0 == var).map(|known| known.1)
}

impl Part {
    /// From a row of the whole, the columns that the part has.
    fn free<T: Copy>(&self, row: &[T]) -> Vec<T> {
        row.iter()
            .zip(&self.pattern)
            .filter(|(_, word)| word.is_none())
            .map(|(&at, _)| at)
            .collect()
    }

    /// Whether all that a rule gives belongs to the part.
    fn takes(&self, head: RelationId, rule: &Query) -> bool {
        let agrees = |(&var, word): (&Var, &Option<Word>)| {
            word.is_none() || constant(&rule.constants, var) == *word
        };
        head == self.whole && rule.outputs.iter().zip(&self.pattern).all(agrees)
    }

    /// The rule with the part in place of the whole at one literal, if that can match.
    fn read_by(&self, rule: &Query, place: usize) -> Option<Query> {
        let Literal::Atom(atom) = &rule.literals[place] else { return None };
        let mut rule = (atom.relation == self.whole).then(|| rule.clone())?;
        for (var, word) in atom.arguments.iter().zip(&self.pattern).filter_map(|(a, b)| a.zip(*b)) {
            match constant(&rule.constants, var) {
                None => rule.constants.push((var, word)),
                Some(own) if own == word => {}
                Some(_) => return None,
            }
        }
        let arguments = self.free(&atom.arguments);
        rule.literals[place] = Literal::Atom(Atom { relation: self.id, arguments, ..*atom });
        Some(rule)
    }

    /// The rule that copies rows from the whole to the part, or at the close the other way.
    fn rule(&self, role: Role) -> Query {
        let all = (0..self.pattern.len()).map(Var::new).collect_vec();
        let constants =
            all.iter().zip(&self.pattern).filter_map(|(&var, word)| Some((var, (*word)?)));
        let (relation, read, outputs) = match role {
            Role::Copy => (self.whole, all.clone(), self.free(&all)),
            Role::Closing => (self.id, self.free(&all), all.clone()),
        };
        let (arguments, span) = (read.into_iter().map(Some).collect(), self.span);
        Query {
            span,
            variables: all.len(),
            constants: constants.collect(),
            literals: vec![Literal::Atom(Atom { relation, arguments, span })],
            outputs,
            ..Query::default()
        }
    }
}
