//! Why a rewrite or an edit did not fire.

use egg::Id;
use itertools::Itertools;

use super::changes::subjects;
use super::matcher::{Bindings, View};
use super::misses::{Descent, Miss};
use super::{Scene, Tree};
use crate::facts::Id as _;
use crate::ir::ValueId;
use crate::lang::{Action, Input, OperationId, Pattern, Rewrite, RewriteId, Term, Trigger, Word};
use crate::rewrite::{Application, Attempt, Firing, FiringId, as_class, subject};

/// How many of the places where a rule was tried are looked into.
const MAX_ATTEMPTS: usize = 50;
/// How many terms deep the cause of one that cannot be built is followed.
const MAX_TERMS: usize = 10;

/// What came of a rule, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Nothing in the input is anything like what it is for.
    Unrelated,
    /// It defines a term, and what would use that was a near miss.
    Unused,
    NearMiss,
    Fired,
}

/// Where in a function a rule is asked about.
#[derive(Clone, Copy)]
pub enum Focus<'f> {
    Anywhere,
    Value(ValueId),
    /// A use of a `.term` or a PHI, as it is printed.
    Term(&'f str),
}

impl<'s> Scene<'s, '_> {
    /// Whether some rule was tried on what is printed so.
    pub fn has_term(&self, text: &str) -> bool {
        self.events
            .trace
            .attempts
            .iter()
            .any(|attempt| self.left_side(attempt).as_deref() == Some(text))
    }

    pub fn why_not(&mut self, id: RewriteId, focus: Focus, depth: usize) -> (Verdict, Tree) {
        let (rule, trace) = (&self.program.rewrites[id], &self.events.trace);
        // A term's rewrite is at no instruction, though the rules that use the term are.
        let at = if let Focus::Value(value) = focus { Some(value) } else { None };
        let here = at.filter(|_| self.defined(id).is_none());
        let lineage = here.map(|value| self.lineage(value));
        let is_here = |attempt: &Attempt| {
            attempt.rewrite == id
                && match (focus, &lineage) {
                    (Focus::Term(text), _) => self.left_side(attempt).as_deref() == Some(text),
                    (_, Some(lineage)) if attempt.matched.is_some() => {
                        self.is_tried_on(attempt, lineage)
                    }
                    _ => true,
                }
        };
        let mut own = match &lineage {
            Some(lineage) => lineage.firings.iter().map(|&(firing, _)| firing).collect_vec(),
            None => trace.firings.indices().collect(),
        };
        own.retain(|&firing| is_here(&trace.firings[firing].attempt));
        let attempts =
            trace.attempts.iter().filter(|it| is_here(it)).take(MAX_ATTEMPTS).collect_vec();
        let whole = own.iter().find(|&&other| trace.firings[other].is_whole);
        let (verdict, children) = match (whole, own.first(), focus) {
            (Some(&whole), ..) => (Verdict::Fired, self.success(whole, here)),
            (_, Some(&broken), _) => {
                let mut trees = self.firings(&[broken], 0);
                trees.push(self.unbuilt(&trace.firings[broken], depth, MAX_TERMS));
                (Verdict::NearMiss, trees)
            }
            _ if !attempts.is_empty() => {
                let tried = attempts.into_iter().map(|attempt| self.attempt(attempt, depth));
                let furthest = tried.min_by_key(|&(progress, _)| std::cmp::Reverse(progress));
                (Verdict::NearMiss, Vec::from_iter(furthest.map(|(_, tree)| tree)))
            }
            (.., Focus::Term(text)) => {
                (Verdict::Unrelated, vec![Tree::leaf(format!("it is no rule for {text}"))])
            }
            _ => self.untried(id, at, depth),
        };
        let outcome = if verdict == Verdict::Fired { "fires" } else { "does not fire" };
        let site = here.map_or(String::new(), |value| format!(" at {}", self.value(value)));
        let tree = Tree::new(format!("{} {outcome}{site}", rule.name), children);
        (verdict, tree.remark(self.place(rule.span)))
    }

    /// A rule that fires may still not be chosen.
    fn success(&mut self, firing: FiringId, at: Option<ValueId>) -> Vec<Tree> {
        let (rule, mut trees) = (self.rule(firing), self.firings(&[firing], 0));
        if rule.stage.is_some() && !rule.is_required() {
            let offer =
                self.events.account.offers.iter().find(|offer| self.roots(offer).contains(&firing));
            let values = offer.map_or(Vec::from_iter(at), |offer| subjects(offer).collect());
            trees.push(self.alternatives(&values, offer));
        }
        trees
    }

    /// No pattern or term has led to the rule's guard.
    fn untried(
        &mut self,
        id: RewriteId,
        at: Option<ValueId>,
        depth: usize,
    ) -> (Verdict, Vec<Tree>) {
        let rule = &self.program.rewrites[id];
        match (&rule.trigger, self.defined(id)) {
            (Trigger::Match(pattern), _) => self.mismatch(pattern, at, depth),
            (_, Some(operation)) => self.disuse(operation, at, depth),
            _ => match self.guard_miss(rule, at, depth) {
                Some(miss) if miss.is_near => (Verdict::NearMiss, miss.trees),
                Some(miss) => (Verdict::Unrelated, miss.trees),
                None => {
                    let frozen = self.names.unit.functions[self.function].frozen;
                    let cause = frozen.unwrap_or("the stage did not get to it");
                    (Verdict::Unrelated, vec![Tree::leaf(format!("its guard holds, but {cause}"))])
                }
            },
        }
    }

    /// For a rule that needs no match.
    fn guard_miss(&mut self, rule: &Rewrite, at: Option<ValueId>, depth: usize) -> Option<Miss> {
        let guard = &self.program.queries[rule.guard];
        let misses = rule.actions.iter().filter_map(subject).filter_map(|column| {
            let given =
                Bindings::new(guard).with(at.map(|value| (guard.outputs[column], value.word())))?;
            self.miss(guard, None, &given, View::Local, &mut Descent::new(depth))
        });
        misses.min_by_key(|miss| std::cmp::Reverse((miss.is_near, miss.progress)))
    }

    /// Why the guard refused one match or use, and how far it got.
    fn attempt(&mut self, attempt: &Attempt, depth: usize) -> (usize, Tree) {
        let rule = &self.program.rewrites[attempt.rewrite];
        let guard = &self.program.queries[rule.guard];
        let lead =
            if attempt.matched.is_some() { "the pattern matches " } else { "it is tried for " };
        let heading = lead.to_owned() + &self.left_side(attempt).unwrap_or_default();
        let given = attempt
            .inputs
            .as_ref()
            .and_then(|inputs| Bindings::new(guard).with_all(&guard.inputs, inputs));
        let Some(given) = given else {
            let cause = "fails: the guard asks about a term that is no value of the input";
            return (0, Tree::new(heading, vec![Tree::leaf(cause)]));
        };
        match self.miss(guard, None, &given, View::All, &mut Descent::new(depth)) {
            Some(miss) => (1 + miss.progress, Tree::new(heading, miss.trees)),
            None => (0, Tree::leaf(heading)),
        }
    }

    /// Why the right side of a firing could not be built.
    fn unbuilt(&mut self, firing: &Firing, depth: usize, terms: usize) -> Tree {
        let failed = firing.terms.iter().find(|term| term.class.is_none());
        let Some(Application { operation, arguments, .. }) = failed else {
            return Tree::leaf("fails: only an instruction that is no terminator can be replaced");
        };
        let (trace, declared) = (&self.events.trace, &self.program.operations[*operation]);
        let mut tree =
            Tree::leaf(format!("fails: {} cannot be built", self.applied(*operation, arguments)));
        if let Some(definition) = &declared.definition {
            let word = |input: &Input| match *input {
                Input::Type(slot) => self.events.graph[as_class(arguments[slot])].data.ty.word(),
                Input::Word(slot) | Input::Value(slot) => arguments[slot],
            };
            let (guard, inputs) = (
                &self.program.queries[definition.query],
                definition.inputs.iter().map(word).collect_vec(),
            );
            let given = Bindings::new(guard).with_all(&guard.inputs, &inputs);
            let miss = given.and_then(|given| {
                self.miss(guard, None, &given, View::All, &mut Descent::new(depth))
            });
            tree.children.extend(miss.into_iter().flat_map(|miss| miss.trees));
        }
        let is_asked = |attempt: &&Attempt| {
            declared.clauses.contains(&attempt.rewrite) && attempt.bound == *arguments
        };
        for attempt in trace.attempts.iter().filter(is_asked).filter(|_| terms > 0) {
            let is_its = |other: &&Firing| {
                other.attempt.rewrite == attempt.rewrite && other.attempt.bound == *arguments
            };
            let children = match trace.firings.iter().find(is_its) {
                Some(inner) => {
                    vec![self.unbuilt(inner, depth, terms / declared.clauses.len().max(2))]
                }
                None => self.attempt(attempt, 0).1.children,
            };
            let rule = &self.program.rewrites[attempt.rewrite];
            tree.children.push(
                Tree::new(format!("not by {}", rule.name), children).remark(self.place(rule.span)),
            );
        }
        tree.children.extend(self.events.is_budget_spent.then(|| Tree::leaf("the budget ran out")));
        tree.remark(self.place(declared.span))
    }

    /// Why nothing asked for a `.term` or a PHI: what came of the rule nearest to doing so, whether
    /// by itself or through other terms that were never asked for.
    fn disuse(
        &mut self,
        operation: OperationId,
        at: Option<ValueId>,
        depth: usize,
    ) -> (Verdict, Vec<Tree>) {
        let (mut unused, mut users, mut next) = (vec![operation], Vec::new(), 0);
        while let Some(&wanted) = unused.get(next) {
            next += 1;
            for (id, rule) in self.program.rewrites.iter_enumerated() {
                let is_tried = || self.events.trace.attempts.iter().any(|it| it.rewrite == id);
                match self.defined(id) {
                    _ if !rule.actions.iter().any(|action| builds(action, wanted)) => {}
                    Some(outer) if !is_tried() => {
                        unused.extend((!unused.contains(&outer)).then_some(outer))
                    }
                    _ => users
                        .extend(rule.stage.is_none_or(|stage| stage == self.stage).then_some(id)),
                }
            }
        }
        let judged = users
            .into_iter()
            .unique()
            .map(|id| self.why_not(id, at.map_or(Focus::Anywhere, Focus::Value), depth));
        let (verdict, cause) =
            judged.min_by_key(|&(verdict, _)| std::cmp::Reverse(verdict)).unzip();
        let text = format!("nothing asks for `{}`", self.program.operations[operation].name);
        (
            verdict.unwrap_or(Verdict::Unrelated).min(Verdict::Unused),
            vec![Tree::new(text, Vec::from_iter(cause))],
        )
    }

    /// Which part of a pattern has no match.
    fn mismatch(
        &mut self,
        pattern: &Pattern,
        at: Option<ValueId>,
        depth: usize,
    ) -> (Verdict, Vec<Tree>) {
        let classes = match at {
            Some(value) => Vec::from_iter(self.history().classes.get(&value).copied()),
            None => self.events.graph.classes().map(|class| class.id).sorted().collect(),
        };
        let fits = classes.into_iter().map(|class| (self.fit(pattern, class), class));
        let best = fits.min_by_key(|&((matched, _), _)| std::cmp::Reverse(matched));
        let (operation, value, heading) = match best {
            Some(((_, None), class)) => {
                let cause = match self.events.is_budget_spent {
                    true => "the budget ran out",
                    false => {
                        "the parts that share a name differ, or a named one is no value of the input"
                    }
                };
                let text = format!(
                    "fails: {} has the shape of the pattern, but {cause}",
                    self.term(class)
                );
                return (Verdict::NearMiss, vec![Tree::leaf(text)]);
            }
            Some(((1.., Some((operation, part))), class)) => {
                let heading = format!("holds: {} matches in part", self.term(class));
                (
                    operation,
                    self.events.graph[part].data.value.ok_or(part),
                    Some(Tree::leaf(heading)),
                )
            }
            _ => match (root(pattern), at) {
                (Some(operation), Some(value)) => (operation, Ok(value), None),
                (operation, _) => {
                    let name = operation.map_or("", |id| &self.program.operations[id].name);
                    return (
                        Verdict::Unrelated,
                        vec![Tree::leaf(format!("fails: nothing is a `{name}`"))],
                    );
                }
            },
        };
        let part = value.map_or_else(|class| self.term(class), |value| self.value(value));
        let mut failure = Tree::leaf(format!(
            "fails: {part} is no `{}`",
            self.program.operations[operation].name
        ));
        for reading in self.program.rewrites.iter().filter(|_| value.is_ok() && depth > 0) {
            if matches!(reading.actions[0], Action::Read(..))
                && builds(&reading.actions[0], operation)
                && let Some(miss) = self.guard_miss(reading, value.ok(), depth - 1)
            {
                failure
                    .children
                    .push(Tree::new(format!("not by {}", self.place(reading.span)), miss.trees));
            }
        }
        let verdict = if heading.is_some() { Verdict::NearMiss } else { Verdict::Unrelated };
        (verdict, heading.into_iter().chain([failure]).collect())
    }

    /// How many of a pattern's operations a class has at best, and the first that it lacks.
    fn fit(&self, pattern: &Pattern, class: Id) -> (usize, Option<(OperationId, Id)>) {
        let (operation, parts) = match pattern {
            Pattern::Operation(operation, parts) => (*operation, parts),
            Pattern::Named(_, inner) => return self.fit(inner, class),
            _ => return (0, None),
        };
        let fit = |(_, words): (_, Vec<Word>)| {
            let fits = parts.iter().zip(words).map(|(part, word)| self.fit(part, as_class(word)));
            fits.take_while_inclusive(|fit| fit.1.is_none())
                .fold((1, None), |sum, fit| (sum.0 + fit.0, fit.1))
        };
        let applications = self.nodes(class).filter_map(|node| self.application(node));
        let fits = applications.filter(|application| application.0 == operation).map(fit);
        fits.max_by_key(|&(matched, lack)| (lack.is_none(), matched))
            .unwrap_or((0, Some((operation, class))))
    }
}

fn builds(action: &Action, wanted: OperationId) -> bool {
    fn has(term: &Term, wanted: OperationId) -> bool {
        matches!(term, Term::Operation(operation, arguments)
            if *operation == wanted || arguments.iter().any(|inner| has(inner, wanted)))
    }
    match action {
        Action::Read(_, term)
        | Action::Replace(_, term)
        | Action::Become(term)
        | Action::Insert(_, term)
        | Action::Rewire(.., term) => has(term, wanted),
        _ => false,
    }
}

/// A pattern's outermost operation.
fn root(pattern: &Pattern) -> Option<OperationId> {
    match pattern {
        Pattern::Operation(operation, _) => Some(*operation),
        Pattern::Named(_, inner) => root(inner),
        _ => None,
    }
}
