//! Matches patterns in the e-graph, round after round, until nothing new turns up.
//!
//! egg's own patterns cannot bind an operation's words or see through routes, so the search is ours.

use egg::Id;
use rustc_hash::FxHashSet;

use super::Rewriter;
use super::build::{Bindings, Builder};
use super::graph::{Graph, Head, Node, reachable};
use super::instances::Instances;
use crate::diagnostic::Fault;
use crate::lang::{Parameter, Pattern, Program};

impl Builder<'_, '_> {
    pub fn saturate(&mut self) -> Result<(), Fault> {
        let patterns: Vec<_> = self.rewriter.patterns().collect();
        let mut applied = FxHashSet::default();
        self.graph.rebuild();
        if patterns.is_empty() {
            return Ok(());
        }
        for _ in 0..self.rewriter.budget.rounds {
            let mut classes: Vec<Id> = self.graph.classes().map(|class| class.id).collect();
            classes.sort_unstable();
            let mut matches = Vec::new();
            for &(rewrite, pattern) in &patterns {
                let Rewriter { program, instances, .. } = &*self.rewriter;
                let mut matcher =
                    Matcher { graph: &self.graph, program, instances, steps_left: self.steps_left };
                for &class in &classes {
                    matcher.search(pattern, class, &mut |bound| {
                        if applied.insert((rewrite, class, bound.clone())) {
                            matches.push((rewrite, class, bound.clone()));
                        }
                    });
                }
                self.steps_left = matcher.steps_left;
            }
            if matches.is_empty() && self.steps_left > 0 {
                return Ok(());
            }
            matches.iter().try_for_each(|(rewrite, class, bound)| {
                self.apply_match(*rewrite, bound, *class)
            })?;
            self.graph.rebuild();
            if !self.spend() {
                break;
            }
        }
        self.is_spent = true;
        Ok(())
    }
}

struct Matcher<'a> {
    graph: &'a Graph,
    program: &'a Program,
    instances: &'a Instances,
    steps_left: usize,
}

/// The parts of the pattern that are still to be matched, the next one last.
type Goals<'p> = Vec<(&'p Pattern, Goal)>;

#[derive(Clone, Copy)]
enum Goal {
    Class(Id),
    Word(crate::lang::Word),
}

impl<'a> Matcher<'a> {
    fn search(&mut self, pattern: &Pattern, class: Id, found: &mut dyn FnMut(&Bindings)) {
        let (mut goals, mut bound) = (Goals::new(), Bindings::default());
        match pattern {
            // A name at the root is for the guard, which can only ask about a value of the input.
            Pattern::Named(..) if self.graph[class].data.value.is_none() => {}
            Pattern::Named(..) => {
                self.goal(pattern, Goal::Class(class), &mut goals, &mut bound, found)
            }
            // Whatever is routed here gains from a match too, so routes need not be followed.
            _ => self.nodes(pattern, class, &mut goals, &mut bound, found),
        }
    }

    fn rest(&mut self, goals: &mut Goals, bound: &mut Bindings, found: &mut dyn FnMut(&Bindings)) {
        let Some((pattern, goal)) = goals.pop() else { return found(bound) };
        self.goal(pattern, goal, goals, bound, found);
        goals.push((pattern, goal));
    }

    fn goal<'p>(
        &mut self,
        pattern: &'p Pattern,
        goal: Goal,
        goals: &mut Goals<'p>,
        bound: &mut Bindings,
        found: &mut dyn FnMut(&Bindings),
    ) {
        let (words, terms) = (bound.words.len(), bound.terms.len());
        match (pattern, goal) {
            (_, Goal::Word(word)) => {
                bound.words.push(word);
                self.rest(goals, bound, found);
            }
            (&Pattern::Term(term) | &Pattern::Named(term, _), Goal::Class(class)) => {
                if term == terms {
                    bound.terms.push(class);
                }
                match pattern {
                    _ if bound.terms[term] != class => {}
                    Pattern::Named(_, inner) => self.goal(inner, goal, goals, bound, found),
                    _ => self.rest(goals, bound, found),
                }
            }
            (Pattern::Operation(..), Goal::Class(class)) => {
                for class in reachable(self.graph, class, |_| true) {
                    self.nodes(pattern, class, goals, bound, found);
                }
            }
            _ => self.rest(goals, bound, found),
        }
        bound.words.truncate(words);
        bound.terms.truncate(terms);
    }

    fn nodes<'p>(
        &mut self,
        pattern: &'p Pattern,
        class: Id,
        goals: &mut Goals<'p>,
        bound: &mut Bindings,
        found: &mut dyn FnMut(&Bindings),
    ) {
        let Pattern::Operation(operation, arguments) = pattern else {
            unreachable!("the callers checked")
        };
        for Node { head, children, .. } in self.graph[class].iter() {
            let Head::Instance(instance, point) = *head else { continue };
            let instance = &self.instances.all[instance];
            if instance.operation != *operation || self.steps_left == 0 {
                continue;
            }
            self.steps_left -= 1;
            let (mut words, mut children) =
                (instance.words.iter().copied(), children.iter().copied());
            let parts = self.program.operations[*operation].parameters.iter().rev().filter_map(
                |parameter| match parameter {
                    Parameter::Term => children.next_back().map(Goal::Class),
                    Parameter::Word => words.next_back().map(Goal::Word),
                    Parameter::Point => point.map(Goal::Word),
                },
            );
            let waiting = goals.len();
            goals.extend(arguments.iter().rev().zip(parts));
            self.rest(goals, bound, found);
            goals.truncate(waiting);
        }
    }
}
