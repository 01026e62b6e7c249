//! Asks Datalog where a stage has work.

use super::Rewriter;
use crate::diagnostic::{Fault, Span};
use crate::ir::FunctionId;
use crate::lang::{Action, OperationId, Pattern, Rewrite, RewriteId, Term, Trigger, Word};

/// One row of the guard of a rule that needs no match.
#[derive(Clone, Copy)]
pub struct Seed {
    pub function: FunctionId,
    pub rewrite: RewriteId,
    row: Span,
}

#[derive(Default)]
pub struct Seeds {
    /// By function, then in the order of the rules.
    seeds: Vec<Seed>,
    words: Vec<Word>,
}

impl Seeds {
    pub fn by_function(&self) -> impl Iterator<Item = &[Seed]> {
        self.seeds.chunk_by(|a, b| a.function == b.function)
    }

    pub fn row(&self, seed: &Seed) -> &[Word] {
        &self.words[seed.row.range()]
    }
}

/// The output of the guard that says which value or point an action is done to.
pub fn subject(action: &Action) -> Option<usize> {
    match *action {
        Action::Read(subject, _)
        | Action::Replace(subject, _)
        | Action::Insert(subject, _)
        | Action::Rewire(subject, ..)
        | Action::Delete(subject)
        | Action::Direct(subject, _)
        | Action::Annotate([subject, ..]) => Some(subject),
        Action::Become(_) => None,
    }
}

impl<'a> Rewriter<'a> {
    /// Starts a stage.
    pub fn seeds(&mut self, stage: usize) -> Result<Seeds, Fault> {
        self.stage = stage;
        let (mut seeds, mut words) = (Vec::new(), Vec::new());
        for (id, rewrite) in self.program.rewrites.iter_enumerated() {
            if !matches!(rewrite.trigger, Trigger::Rows) || !self.is_wanted(rewrite) {
                continue;
            }
            let (first, width) = (words.len(), self.program.queries[rewrite.guard].outputs.len());
            self.attend(Some(id));
            let count = self.database.query(rewrite.guard, &[], &mut words);
            self.charge(id, count, 0);
            self.attend(None);
            let subject =
                subject(&rewrite.actions[0]).expect("only a match or a use becomes something");
            for start in (first..words.len()).step_by(width) {
                let function = self.points.function(self.unit, words[start + subject]);
                let function = function.ok_or_else(|| {
                    Fault::new(
                        rewrite.span,
                        "this rule's guard gave a number that is no part of the IR",
                    )
                })?;
                seeds.push(Seed { function, rewrite: id, row: Span::new(start, start + width) });
            }
        }
        let key = |seed: &Seed| (seed.function, seed.rewrite, &words[seed.row.range()]);
        seeds.sort_by(|a, b| key(a).cmp(&key(b)));
        seeds.dedup_by(|a, b| key(a) == key(b));
        if !seeds.is_empty() && self.costs.is_empty() {
            self.read_costs();
        }
        self.illegal = self.reasons("illegal");
        Ok(Seeds { seeds, words })
    }

    /// A reading is of use only if some pattern of this stage can match it.
    fn is_wanted(&self, rewrite: &Rewrite) -> bool {
        fn mentions(pattern: &Pattern, wanted: OperationId) -> bool {
            match pattern {
                Pattern::Operation(operation, arguments) => {
                    *operation == wanted || arguments.iter().any(|inner| mentions(inner, wanted))
                }
                Pattern::Named(_, inner) => mentions(inner, wanted),
                _ => false,
            }
        }
        match rewrite.actions[..] {
            [Action::Read(_, Term::Operation(read, _))] => {
                self.patterns().any(|(_, pattern)| mentions(pattern, read))
            }
            _ => rewrite.stage == Some(self.stage),
        }
    }

    /// This stage's rewrites that search the e-graph.
    pub(super) fn patterns(&self) -> impl Iterator<Item = (RewriteId, &'a Pattern)> + use<'a> {
        let stage = Some(self.stage);
        self.program.rewrites.iter_enumerated().filter_map(move |(id, rewrite)| {
            match &rewrite.trigger {
                Trigger::Match(pattern) if rewrite.stage == stage => Some((id, pattern)),
                _ => None,
            }
        })
    }
}
