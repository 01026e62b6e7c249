//! Proof trees, down to the lines of the input.
//!
//! A row of a recursion may match a rule only thanks to itself. So a recursion is replayed from its
//! base, and each row keeps the first derivation that is found, which uses only earlier rows.

use std::collections::VecDeque;

use itertools::Itertools;

use super::conditions::Wording;
use super::matcher::{Bindings, Fact, View};
use super::signatures::is_projection;
use super::{Scene, Tree};
use crate::lang::{Aggregate, Atom, Comparison, Fold, Literal, Query, RelationId, Word};

/// A proof that is nested deeper goes on in a tree of its own.
const MAX_NESTING: usize = 12;
/// How many of the rows under a `count` or a `sum` are shown.
const MAX_MEMBERS: usize = 10;

#[derive(Clone)]
pub struct Derivation {
    /// In a recursion, how many rows were derived before.
    rank: usize,
    /// The rule's place among those of the relation; `None` for a row that is written out or given.
    step: Option<(usize, Bindings)>,
}

/// How far a proof is unfolded.
pub struct Unfolding<'u> {
    /// How many more rules may follow one another.
    pub depth: usize,
    nesting: usize,
    /// The facts that wait for trees of their own, each with its depth.
    later: &'u mut VecDeque<(Fact, usize)>,
}

impl<'s> Scene<'s, '_> {
    /// The trees that `start` gives, and after them those that they were too deep to hold.
    pub(super) fn unfold(
        &mut self,
        depth: usize,
        start: impl FnOnce(&mut Self, &mut Unfolding) -> Vec<Tree>,
    ) -> Vec<Tree> {
        let later = &mut VecDeque::new();
        let mut trees = start(self, &mut Unfolding { depth, nesting: 0, later });
        while let Some((fact, depth)) = later.pop_front() {
            if !self.store.shown.contains(&fact) {
                trees.push(self.proof(fact, &mut Unfolding { depth, nesting: 0, later }));
            }
        }
        trees
    }

    pub(super) fn proof(&mut self, fact: Fact, unfolding: &mut Unfolding) -> Tree {
        let (relation, rows) = (&self.program.relations[fact.0], self.rows(fact.0));
        let line = Tree::leaf(self.names.row(self.database, fact.0, &rows[fact.1]));
        let (rule, bindings) = match self.derive(fact) {
            Some(Derivation { step: Some(step), .. }) => step,
            Some(_) if relation.is_input => {
                let mut cells = self.names.signatures.relations[fact.0].iter().zip(&rows[fact.1]);
                let quote = cells.find_map(|(&sort, &word)| self.names.quote(sort, word));
                return line.remark(quote.unwrap_or_else(|| "given".into()));
            }
            Some(_) => return line.remark("stated in the rules"),
            None => return line.remark("derived from rows that have since been dropped"),
        };
        let Unfolding { depth, nesting, ref mut later } = *unfolding;
        let rule = &relation.rules[rule];
        if self.store.shown.contains(&fact) {
            return line.remark("see above");
        } else if depth == 0 {
            return line.remark(format!("by {} ...", self.place(rule.span)));
        } else if nesting == MAX_NESTING {
            later.push_back((fact, depth));
            return line.remark("see below");
        }
        self.store.shown.insert(fact);
        let within = &mut Unfolding { depth: depth - 1, nesting: nesting + 1, later };
        let (wording, view) =
            (self.wording(rule, Some(fact.0)), self.view(fact.0, Some(rows[fact.1][0])));
        let children = self.premises(&wording, &rule.literals, &bindings, view, within);
        Tree { children, ..line.remark(format!("by {}", self.place(rule.span))) }
    }

    /// Why literals that hold do so.
    pub(super) fn premises<'l>(
        &mut self,
        wording: &Wording,
        literals: impl IntoIterator<Item = &'l Literal>,
        known: &Bindings,
        view: View,
        unfolding: &mut Unfolding,
    ) -> Vec<Tree> {
        let mut premise = |literal: &Literal| match literal {
            Literal::Atom(atom) => {
                let facts = self.lookup(atom.relation, &known.pattern(atom), view);
                let stratum = self.program.relations[atom.relation].stratum;
                let is_replayed = facts.len() > 1 && self.replay(stratum);
                let rank =
                    |fact: &Fact| self.store.derivations.get(fact).map_or(usize::MAX, |d| d.rank);
                let first = facts.into_iter().min_by_key(|fact| is_replayed.then(|| rank(fact)))?;
                Some(self.proof(first, unfolding))
            }
            Literal::Not(atom) if is_projection(&self.program.relations[atom.relation]) => {
                Some(self.condition("", wording, literal, known))
            }
            Literal::Not(atom) => {
                Some(Tree::leaf(format!("!{}", self.goal(atom.relation, &known.pattern(atom)))))
            }
            Literal::Compare(Comparison::Equal, ..) => None,
            Literal::Compare(..) => Some(self.condition("if ", wording, literal, known)),
            Literal::Aggregate(aggregate) => {
                let children = self.contributions(aggregate, known, view, unfolding);
                Some(Tree { children, ..self.condition("with ", wording, literal, known) })
            }
            _ => None,
        };
        literals.into_iter().filter_map(&mut premise).collect()
    }

    /// The rows that are counted or summed, or those that give the least or the greatest.
    fn contributions(
        &mut self,
        aggregate: &Aggregate,
        known: &Bindings,
        view: View,
        unfolding: &mut Unfolding,
    ) -> Vec<Tree> {
        let mut members = self.members(aggregate, known, view);
        if matches!(aggregate.fold, Fold::Min | Fold::Max) {
            members.retain(|member| member.get(aggregate.target) == known.get(aggregate.result));
            members.truncate(1);
        }
        let is_cut = members.len() > MAX_MEMBERS;
        let mut facts = Vec::new();
        for (member, atom) in
            members.iter().take(MAX_MEMBERS).cartesian_product(atoms(&aggregate.body).collect_vec())
        {
            let matching = self.lookup(atom.relation, &member.pattern(atom), view.guarded());
            facts.extend(matching.into_iter().take(MAX_MEMBERS));
        }
        let trees = facts.into_iter().unique().map(|fact| self.proof(fact, unfolding));
        trees.chain(is_cut.then(|| Tree::leaf("..."))).collect()
    }

    /// What the rules of a relation see, for a row with this first column.
    pub(super) fn view(&self, relation: RelationId, key: Option<Word>) -> View {
        let key = key.filter(|_| self.program.relations[relation].order.is_some());
        key.map_or(View::All, |key| View::Before(relation, key))
    }

    fn derive(&mut self, fact: Fact) -> Option<Derivation> {
        let (relation, rows) = (&self.program.relations[fact.0], self.rows(fact.0));
        let row = &rows[fact.1][..];
        if relation.facts.chunks(relation.arity).contains(row)
            || relation.is_input && relation.rules.is_empty()
        {
            return Some(Derivation { rank: 0, step: None });
        }
        if self.replay(relation.stratum) {
            return self.store.derivations.get(&fact).cloned();
        }
        let view = self.view(fact.0, Some(row[0]));
        let step = relation.rules.iter().enumerate().find_map(|(place, rule)| {
            let known = Bindings::new(rule).with_all(&rule.outputs, row)?;
            Some((place, self.solve_first(&rule.literals, known, view)?))
        });
        (step.is_some() || relation.is_input).then_some(Derivation { rank: 0, step })
    }

    /// Finds the derivations of a stratum's rows, if it is a recursion, and returns whether it is.
    fn replay(&mut self, stratum: usize) -> bool {
        if self.store.replayed.contains(&stratum) {
            return true;
        }
        let (relations, members) = (&self.program.relations, &self.program.strata[stratum]);
        let rules = members.iter().flat_map(|&id| {
            relations[id].rules.iter().enumerate().map(move |(place, rule)| (id, place, rule))
        });
        let own = |rule: &'s Query| {
            atoms(&rule.literals).filter(move |atom| relations[atom.relation].stratum == stratum)
        };
        let (base, recursive): (Vec<_>, Vec<_>) =
            rules.partition(|&(.., rule)| own(rule).next().is_none());
        if recursive.is_empty() || relations[members[0]].order.is_some() {
            return false;
        }
        self.store.replayed.push(stratum);
        let mut new = VecDeque::new();
        for &id in members {
            for row in relations[id].facts.chunks(relations[id].arity) {
                new.extend(self.note(id, row, None));
            }
        }
        for (head, place, rule) in base {
            new.extend(self.apply(head, place, Bindings::new(rule)));
        }
        while let Some((relation, index)) = new.pop_front() {
            let rows = self.rows(relation);
            for &(head, place, rule) in &recursive {
                let atoms = own(rule).filter(|atom| atom.relation == relation);
                for known in
                    atoms.filter_map(|atom| Bindings::new(rule).with_row(atom, &rows[index]))
                {
                    new.extend(self.apply(head, place, known));
                }
            }
        }
        true
    }

    /// Runs a rule of a recursion on the rows derived so far, and returns the new ones.
    fn apply(&mut self, head: RelationId, place: usize, known: Bindings) -> Vec<Fact> {
        let relation = &self.program.relations[head];
        let (rule, view) = (&relation.rules[place], View::Derived(relation.stratum));
        let found = self.solve(&rule.literals.iter().collect_vec(), known, view, usize::MAX);
        let note =
            |known: Bindings| self.note(head, &known.words(&rule.outputs)?, Some((place, known)));
        found.into_iter().filter_map(note).collect()
    }

    fn note(
        &mut self,
        relation: RelationId,
        row: &[Word],
        step: Option<(usize, Bindings)>,
    ) -> Option<Fact> {
        let fact =
            self.lookup(relation, &row.iter().copied().map(Some).collect_vec(), View::All).pop()?;
        let (rank, derivations) = (self.store.derivations.len(), &mut self.store.derivations);
        (derivations.entry(fact).or_insert(Derivation { rank, step }).rank == rank).then_some(fact)
    }
}

/// The positive atoms, without those in aggregates.
pub fn atoms(literals: &[Literal]) -> impl Iterator<Item = &Atom> {
    literals
        .iter()
        .filter_map(|literal| if let Literal::Atom(atom) = literal { Some(atom) } else { None })
}
