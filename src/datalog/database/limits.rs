//! Keeps a pass's rules within their limits, and says which one met them.

use super::{Database, Halt};
use crate::datalog::functors::failure;
use crate::datalog::plan::Plan;
use crate::diagnostic::{Error, Fault, Span};
use crate::lang::Program;

/// What is no recursion is sure to end, so it may make this many times the rows.
pub(super) const LENIENCE: usize = 10;
/// For each row of the limit, joins may go through this many.
const TRIES_PER_ROW: usize = 25;

/// A functor could not do its job, so rows may be missing.
pub struct Misfire {
    cause: String,
    /// `None` if crepe ran it.
    rule: Option<Span>,
}

impl Misfire {
    pub fn error(self, program: &Program) -> Error {
        match self.rule {
            Some(span) => program.sources.error(vec![Fault::new(span, self.cause)]),
            None => Error::plain(self.cause),
        }
    }
}

impl Database<'_> {
    /// Lets `work` make so many `times` the rows of the limit.
    #[inline]
    pub(super) fn limited(&mut self, times: usize, work: impl FnOnce(&mut Self)) {
        let (watch, limit) = (&mut self.watch, self.limit);
        let outer = (watch.max_rows, watch.max_tries);
        let after = |done: usize, times| done.saturating_add(limit.saturating_mul(times));
        watch.max_rows = outer.0.min(after(watch.made(), times));
        watch.max_tries = outer.1.min(after(watch.tried(), TRIES_PER_ROW));
        work(self);
        (self.watch.max_rows, self.watch.max_tries) = outer;
    }

    /// The limit that was met, if one was. Every answer since is incomplete.
    pub fn overrun(&self) -> Option<Fault> {
        let (limit, tries) = (self.limit, self.limit.saturating_mul(TRIES_PER_ROW));
        let toil = format_args!("joins had gone through {tries} rows, which is the limit here");
        let (span, message) = match (self.flood, self.halt) {
            (Some((span, results)), _) if results > limit => {
                (span, format!("this has more than {limit} results, which is the limit here"))
            }
            (Some((span, _)), _) => (span, format!("this was unfinished when {toil}")),
            (None, Some(Halt::Limit(id, rule))) => {
                let relation = &self.program.relations[id];
                let name = &relation.name;
                let unit = if self.symbols.bytes() > limit { "bytes of text" } else { "rows" };
                match self.watch.is_late() {
                    true => (rule, format!("`{name}` was unfinished when {toil}")),
                    false => (
                        relation.span,
                        format!(
                            "`{name}` was still growing at more than {limit} {unit}, and met the limit"
                        ),
                    ),
                }
            }
            (None, _) => return None,
        };
        Some(Fault::new(span, message))
    }

    #[inline]
    pub(super) fn check_functors(&mut self, plan: &Plan) {
        if plan.interns && self.failed.is_none() && failure(&self.symbols).is_some() {
            self.failed = Some(plan.span);
        }
    }

    pub fn misfire(&self) -> Option<Misfire> {
        failure(&self.symbols).map(|cause| Misfire { cause, rule: self.failed })
    }
}
