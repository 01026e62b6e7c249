//! A plain matcher of bodies against the rows of finished relations, one row at a time.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scene;
use super::proofs::Derivation;
use crate::datalog::functors::{apply_to_text, arithmetic, float, from_float, range};
use crate::lang::{
    Aggregate, Atom, Comparison, Fold, Functor, Literal, Query, RelationId, Var, Word,
};

/// How many rows and literals the searches about one function may try.
const MAX_STEPS: usize = 50_000_000;

/// A relation, and the place of a row in its order.
pub type Fact = (RelationId, usize);

/// What each variable of a query is, so far.
#[derive(Clone)]
pub struct Bindings(Vec<Option<Word>>);

/// Which rows a body can see.
#[derive(Clone, Copy)]
pub enum View {
    All,
    /// Of this stratum, those that have been derived.
    Derived(usize),
    /// What a rule of this ordered relation sees for this key.
    Before(RelationId, Word),
    /// Those about the scene's function or about none, except in a negation or an aggregate.
    Local,
}

type Index = FxHashMap<Vec<Word>, Vec<usize>>;

/// What has been read from one database. It serves all the functions of that.
#[derive(Default)]
pub struct Store {
    rows: FxHashMap<RelationId, Rc<Vec<Vec<Word>>>>,
    indexes: FxHashMap<(RelationId, Vec<usize>), Index>,
    /// For the recursive strata that have been replayed.
    pub derivations: FxHashMap<Fact, Derivation>,
    pub replayed: Vec<usize>,
    /// The facts whose proofs have been written.
    pub shown: FxHashSet<Fact>,
    steps: usize,
}

impl Store {
    /// Starts on another function or stage.
    pub(super) fn restart(&mut self) {
        self.shown.clear();
        self.steps = 0;
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }
}

impl Bindings {
    pub fn new(query: &Query) -> Self {
        let mut words = vec![None; query.variables];
        query.constants.iter().for_each(|&(var, word)| words[var.index()] = Some(word));
        Self(words)
    }

    pub fn get(&self, var: Var) -> Option<Word> {
        self.0[var.index()]
    }

    pub fn words(&self, vars: &[Var]) -> Option<Vec<Word>> {
        vars.iter().map(|&var| self.get(var)).collect()
    }

    /// `None` if some variable is another word already.
    pub fn with(&self, pairs: impl IntoIterator<Item = (Var, Word)>) -> Option<Self> {
        let mut words = self.0.clone();
        let agrees = |(var, word): (Var, Word)| *words[var.index()].get_or_insert(word) == word;
        pairs.into_iter().all(agrees).then_some(Self(words))
    }

    pub fn with_all(&self, vars: &[Var], words: &[Word]) -> Option<Self> {
        self.with(vars.iter().copied().zip(words.iter().copied()))
    }

    pub fn with_row(&self, atom: &Atom, row: &[Word]) -> Option<Self> {
        self.with(atom.arguments.iter().zip(row).filter_map(|(var, &word)| Some(((*var)?, word))))
    }

    /// What is known of each column.
    pub fn pattern(&self, atom: &Atom) -> Vec<Option<Word>> {
        atom.arguments.iter().map(|var| self.get((*var)?)).collect()
    }

    pub fn bound(&self) -> Vec<bool> {
        self.0.iter().map(Option::is_some).collect()
    }
}

impl Scene<'_, '_> {
    /// In order, so that an explanation does not depend on how the solver stores them.
    pub(super) fn rows(&mut self, relation: RelationId) -> Rc<Vec<Vec<Word>>> {
        let load = || {
            let mut rows = Vec::new();
            self.database.for_each_row(relation, |row| rows.push(row.to_vec()));
            self.names.sort(self.database, relation, &mut rows);
            Rc::new(rows)
        };
        self.store.rows.entry(relation).or_insert_with(load).clone()
    }

    pub(super) fn lookup(
        &mut self,
        relation: RelationId,
        pattern: &[Option<Word>],
        view: View,
    ) -> Vec<Fact> {
        let places = self.places(relation, pattern).iter();
        let (mut found, rows) =
            (places.map(|&place| (relation, place)).collect_vec(), self.rows(relation));
        self.store.steps += 1 + found.len();
        found.retain(|&fact| self.is_visible(fact, &rows[fact.1], view));
        found
    }

    /// Of the rows that fit the pattern.
    fn places(&mut self, relation: RelationId, pattern: &[Option<Word>]) -> &[usize] {
        let (rows, columns) = (self.rows(relation), pattern.iter().positions(Option::is_some));
        let index = self.store.indexes.entry((relation, columns.collect()));
        let index = index.or_insert_with_key(|(_, columns)| {
            let mut index = Index::default();
            for (place, row) in rows.iter().enumerate() {
                index.entry(columns.iter().map(|&at| row[at]).collect()).or_default().push(place);
            }
            index
        });
        index.get(&pattern.iter().flatten().copied().collect_vec()).map_or(&[], |places| places)
    }

    fn is_visible(&self, fact: Fact, row: &[Word], view: View) -> bool {
        let (program, relation) = (self.program, &self.program.relations[fact.0]);
        match view {
            View::Derived(stratum) if relation.stratum == stratum => {
                self.store.derivations.contains_key(&fact)
            }
            View::Before(head, key)
                if let Some(order) = relation.order
                    && relation.order == program.relations[head].order =>
            {
                let turn = |id| program.orders[order].relations.iter().position(|&r| r == id);
                (row[0], turn(fact.0)) < (key, turn(head))
                    || relation.facts.chunks(relation.arity).contains(row)
            }
            View::Local if !program.follows_calls => {
                let sorts = &self.names.signatures.relations[fact.0];
                self.names.function(self.database, sorts, row).is_none_or(|id| id == self.function)
            }
            _ => true,
        }
    }

    /// Up to `limit` ways in which all the literals hold.
    pub(super) fn solve(
        &mut self,
        literals: &[&Literal],
        known: Bindings,
        view: View,
        limit: usize,
    ) -> Vec<Bindings> {
        let bound = known.bound();
        // Tests come first, and then the atom with the fewest rows.
        let urgency = |place: &usize| match literals[*place] {
            literal if !literal.is_ready(&bound) => usize::MAX,
            Literal::Atom(atom) => 1 + self.places(atom.relation, &known.pattern(atom)).len(),
            Literal::Range { .. } => usize::MAX - 1,
            Literal::Aggregate(_) => 3,
            _ => 0,
        };
        let Some(next) = (0..literals.len()).min_by_key(urgency) else { return vec![known] };
        if !literals[next].is_ready(&bound) || self.store.is_exhausted() {
            return Vec::new();
        }
        let (rest, mut found) = ([&literals[..next], &literals[next + 1..]].concat(), Vec::new());
        for more in self.extend(literals[next], &known, view) {
            found.extend(self.solve(&rest, more, view, limit - found.len()));
            if found.len() == limit {
                break;
            }
        }
        found
    }

    pub(super) fn solve_first(
        &mut self,
        literals: &[Literal],
        known: Bindings,
        view: View,
    ) -> Option<Bindings> {
        self.solve(&literals.iter().collect_vec(), known, view, 1).pop()
    }

    fn extend(&mut self, literal: &Literal, known: &Bindings, view: View) -> Vec<Bindings> {
        self.store.steps += 1;
        let words = |vars| known.words(vars).expect("the literal is ready");
        let one = match *literal {
            Literal::Atom(ref atom) => {
                let facts = self.lookup(atom.relation, &known.pattern(atom), view);
                let rows = self.rows(atom.relation);
                return facts
                    .iter()
                    .filter_map(|fact| known.with_row(atom, &rows[fact.1]))
                    .collect();
            }
            Literal::Not(ref atom) => {
                let facts = self.lookup(atom.relation, &known.pattern(atom), view.guarded());
                facts.is_empty().then(|| known.clone())
            }
            Literal::Compare(comparison, a, b) => {
                let (left, right) = (known.get(a), known.get(b));
                match comparison {
                    Comparison::Equal => left.or(right).and_then(|w| known.with([(a, w), (b, w)])),
                    Comparison::Different => (left != right).then(|| known.clone()),
                    Comparison::Less => (left < right).then(|| known.clone()),
                    Comparison::AtMost => (left <= right).then(|| known.clone()),
                }
            }
            Literal::Apply { functor, ref arguments, result } => {
                let words = words(arguments);
                let word = match functor {
                    Functor::Arithmetic(operator) => arithmetic(operator, words[0], words[1]),
                    _ => apply_to_text(functor, &words, &mut self.database.symbols),
                };
                word.and_then(|word| known.with([(result, word)]))
            }
            Literal::Record { constructor, ref fields, record } => match known.get(record) {
                Some(word) => {
                    let (tag, words) = self.database.records.get(word as usize);
                    known.with_all(fields, words).filter(|_| tag == constructor.raw())
                }
                None => {
                    let fields = words(fields).into_iter();
                    let word = self.database.records.intern(constructor.raw(), fields);
                    known.with([(record, word as Word)])
                }
            },
            Literal::Aggregate(ref aggregate) => {
                let word = self.fold(aggregate, known, view);
                word.and_then(|word| known.with([(aggregate.result, word)]))
            }
            Literal::Range { numeric, ref arguments, result } => {
                let all = range(numeric, &words(arguments)).take(MAX_STEPS + 1);
                let all = all.inspect(|_| self.store.steps += 1);
                return all.filter_map(|word| known.with([(result, word)])).collect();
            }
        };
        Vec::from_iter(one)
    }

    /// The ways in which an aggregate's body holds.
    pub(super) fn members(
        &mut self,
        aggregate: &Aggregate,
        known: &Bindings,
        view: View,
    ) -> Vec<Bindings> {
        let body = aggregate.body.iter().collect_vec();
        self.solve(&body, known.clone(), view.guarded(), usize::MAX)
    }

    fn fold(&mut self, aggregate: &Aggregate, known: &Bindings, view: View) -> Option<Word> {
        let members = self.members(aggregate, known, view);
        let words = members.iter().filter_map(|member| member.get(aggregate.target));
        match aggregate.fold {
            Fold::Count | Fold::Sum => Some(words.fold(0, Word::wrapping_add)),
            Fold::FloatSum => Some(from_float(words.map(float).fold(0.0, |sum, next| sum + next))),
            Fold::Min => words.min(),
            Fold::Max => words.max(),
        }
    }
}

impl View {
    /// The view of a negation or an aggregate.
    pub fn guarded(self) -> Self {
        if let View::Local = self { View::All } else { self }
    }
}
