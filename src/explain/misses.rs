//! Why a body has no match, and why a relation lacks a row.

use itertools::Itertools;

use super::brackets::arguments;
use super::matcher::{Bindings, View};
use super::proofs::atoms;
use super::{Scene, Tree};
use crate::lang::{Literal, Query, RelationId, Word};

/// How many rows that fit a question are proved, and how many near ones a failure shows.
const MAX_ANSWERS: usize = 10;
const MAX_NEIGHBOURS: usize = 3;
/// How many relations deep the search for a cause goes, however few are shown.
const MAX_DESCENT: usize = 30;

pub struct Miss {
    /// What holds, and then the first part that does not.
    pub trees: Vec<Tree>,
    /// How many literals hold.
    pub progress: usize,
    /// Something holds of the input, here or in a rule for the row that is missing.
    pub is_near: bool,
}

/// A search for the cause of a failure.
pub struct Descent {
    /// How many levels of rules are shown.
    pub depth: usize,
    level: usize,
    /// The rules of each relation are gone through once.
    seen: Vec<RelationId>,
}

impl Descent {
    pub fn new(depth: usize) -> Self {
        Self { depth, level: 0, seen: Vec::new() }
    }
}

impl<'s> Scene<'s, '_> {
    /// The proofs of the rows that fit `text`, as in `live(%v, _)`, and whether there are any; if
    /// not, the cause. `None` if it names what this function lacks.
    pub fn fact(
        &mut self,
        relation: RelationId,
        text: &str,
        depth: Option<usize>,
    ) -> Option<(bool, Vec<Tree>)> {
        let sorts = &self.names.signatures.relations[relation];
        let cell = |(&sort, text)| match text {
            "_" => Some(None),
            _ => self.names.parse(self.database, self.function, sort, text).map(Some),
        };
        let mut pattern: Vec<_> =
            sorts.iter().zip(arguments(text)).map(cell).collect::<Option<_>>()?;
        pattern.resize(self.program.relations[relation].arity, None);
        let facts = self.lookup(relation, &pattern, View::Local);
        if facts.is_empty() {
            let descent = &mut Descent::new(depth.unwrap_or(2));
            let (causes, _) = self.absence(relation, &pattern, descent);
            let tree = Tree::new(format!("there is no {}", self.goal(relation, &pattern)), causes);
            return Some((false, vec![tree]));
        }
        let mut trees = self.unfold(depth.unwrap_or(usize::MAX), |scene, unfolding| {
            facts.iter().take(MAX_ANSWERS).map(|&fact| scene.proof(fact, unfolding)).collect()
        });
        let more = facts.len().saturating_sub(MAX_ANSWERS);
        trees.extend((more > 0).then(|| Tree::leaf(format!("and {more} more"))));
        Some((true, trees))
    }

    /// Finds the first literal, in the order of the text, that no match of those before it
    /// satisfies. `None` if the body holds.
    pub(super) fn miss(
        &mut self,
        query: &'s Query,
        head: Option<RelationId>,
        given: &Bindings,
        view: View,
        descent: &mut Descent,
    ) -> Option<Miss> {
        let (mut waiting, mut held) = (query.literals.iter().collect_vec(), Vec::new());
        let mut known = given.clone();
        let failed = loop {
            let bound = known.bound();
            held.push(waiting.remove(waiting.iter().position(|literal| literal.is_ready(&bound))?));
            match self.solve(&held, given.clone(), view, 1).pop() {
                Some(further) => known = further,
                None => break held.pop()?,
            }
        };
        let wording = self.wording(query, head);
        let mut is_near = atoms(&query.literals).any(|atom| {
            let is_held = |literal: &&Literal| matches!(literal, Literal::Atom(other) if std::ptr::eq(atom, other));
            held.iter().any(is_held) && self.is_about_input(atom.relation, &known.pattern(atom))
        });
        let mut trees = self.unfold(0, |scene, unfolding| {
            scene.premises(&wording, held.iter().copied(), &known, view, unfolding)
        });
        trees.iter_mut().for_each(|tree| tree.text.insert_str(0, "holds: "));
        let mut failure = self.condition("fails: ", &wording, failed, &known);
        match failed {
            Literal::Atom(atom) => {
                let pattern = known.pattern(atom);
                let (causes, is_near_within) = self.absence(atom.relation, &pattern, descent);
                failure =
                    failure.remark(format!("there is no {}", self.goal(atom.relation, &pattern)));
                (failure.children, is_near) = (causes, is_near || is_near_within);
            }
            Literal::Not(atom) => {
                let pattern = known.pattern(atom);
                let facts = self.lookup(atom.relation, &pattern, view.guarded());
                is_near |= self.is_about_input(atom.relation, &pattern);
                let depth = descent.depth.saturating_sub(descent.level);
                failure.children = self.unfold(depth, |scene, unfolding| {
                    facts.iter().take(1).map(|&fact| scene.proof(fact, unfolding)).collect()
                });
            }
            // The aggregate that is compared would be said twice.
            &Literal::Compare(_, a, b) if matches!(held.last(), Some(Literal::Aggregate(it)) if it.result == a || it.result == b) =>
            {
                failure.children = trees.pop()?.children;
            }
            _ => {}
        }
        trees.push(failure);
        Some(Miss { trees, progress: held.len(), is_near })
    }

    fn is_about_input(&mut self, relation: RelationId, pattern: &[Option<Word>]) -> bool {
        let (facts, rows) = (self.lookup(relation, pattern, View::Local), self.rows(relation));
        let sorts = &self.names.signatures.relations[relation];
        facts.iter().any(|fact| self.names.function(self.database, sorts, &rows[fact.1]).is_some())
    }

    /// Why no row fits the pattern, and whether some rule came near to giving one.
    fn absence(
        &mut self,
        id: RelationId,
        pattern: &[Option<Word>],
        descent: &mut Descent,
    ) -> (Vec<Tree>, bool) {
        let (mut trees, mut is_near) = (self.neighbours(id, pattern), false);
        if descent.seen.contains(&id) || descent.level == MAX_DESCENT {
            return (trees, false);
        }
        descent.seen.push(id);
        descent.level += 1;
        let view = match self.view(id, pattern[0]) {
            View::All => View::Local,
            ordered => ordered,
        };
        for rule in &self.program.relations[id].rules {
            let columns = rule.outputs.iter().zip(pattern);
            let columns = columns.filter_map(|(&var, word)| Some((var, (*word)?)));
            let Some(given) = Bindings::new(rule).with(columns) else { continue };
            let miss = self.miss(rule, Some(id), &given, view, descent);
            is_near |= miss.as_ref().is_some_and(|miss| miss.is_near);
            let place = self.place(rule.span);
            trees.extend((descent.level <= descent.depth).then(|| match miss {
                Some(miss) => Tree::new(format!("not by {place}"), miss.trees),
                None => Tree::leaf(format!("the body at {place} holds, but its row is not kept")),
            }));
        }
        descent.level -= 1;
        (trees, is_near)
    }

    /// Rows that differ from the pattern in its last known column alone.
    fn neighbours(&mut self, relation: RelationId, pattern: &[Option<Word>]) -> Vec<Tree> {
        let Some(last) = pattern.iter().positions(Option::is_some).skip(1).last() else {
            return Vec::new();
        };
        let mut wider = pattern.to_vec();
        wider[last] = None;
        let (facts, rows) = (self.lookup(relation, &wider, View::Local), self.rows(relation));
        let row = |fact: &(_, usize)| self.names.row(self.database, relation, &rows[fact.1]);
        let shown = facts.iter().take(MAX_NEIGHBOURS).map(row);
        let text = shown.chain((facts.len() > MAX_NEIGHBOURS).then(|| "...".into())).join(", ");
        Vec::from_iter((!facts.is_empty()).then(|| Tree::leaf(format!("there is {text}"))))
    }
}
