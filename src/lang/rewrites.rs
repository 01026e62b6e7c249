//! Checks `.rewrite`, `.read` and `.edit`.

use super::ast::{self, Call, Expr, ExprKind, Label, Name};
use super::body::Body;
use super::check::Checker;
use super::program::*;
use super::sorts::{NUMBER, SYMBOL, SortId};
use crate::diagnostic::Fault;

/// One rule being checked.
struct Sides<'a, 't> {
    body: Body<'a, 't>,
    operations: &'a index_vec::IndexSlice<OperationId, [Operation]>,
    /// How many words and terms the left side has bound.
    slots: usize,
}

impl<'t> Checker<'_, 't> {
    pub fn rewrite(&mut self, rewrite: &ast::Rewrite) -> Result<(), Fault> {
        let mut clause_of = None;
        let id = self.rule_with(&rewrite.label, true, |sides| {
            let trigger = match &rewrite.left.kind {
                ExprKind::Call(call) if let Some(operation) = sides.clause(call, rewrite)? => {
                    clause_of = Some(operation);
                    Trigger::Use
                }
                _ if let Some(from) = &rewrite.from => {
                    return Err(Fault::new(from.span, "only a PHI has inputs `from` a block"));
                }
                ExprKind::Variable => Trigger::Rows,
                ExprKind::Call(_) | ExprKind::Named(..) => {
                    Trigger::Match(sides.pattern(&rewrite.left)?)
                }
                _ => {
                    return Err(Fault::new(
                        rewrite.left.span,
                        "the left side must be a variable or an operation",
                    ));
                }
            };
            sides.body.literals(&rewrite.guard)?;
            let right = sides.term(&rewrite.right)?;
            let action = match trigger {
                Trigger::Rows => Action::Replace(sides.column(&rewrite.left, "value")?, right),
                _ => Action::Become(right),
            };
            Ok((trigger, vec![action]))
        })?;
        clause_of
            .into_iter()
            .for_each(|operation| self.program.operations[operation].clauses.push(id));
        Ok(())
    }

    pub fn reading(
        &mut self,
        value: Name,
        node: &Call,
        guard: &[ast::Literal],
    ) -> Result<(), Fault> {
        let read = |sides: &mut Sides| {
            sides.body.literals(guard)?;
            let value = sides.column(&Expr { kind: ExprKind::Variable, span: value }, "value")?;
            Ok((Trigger::Rows, vec![Action::Read(value, sides.application(node)?)]))
        };
        self.rule_with(&Label { name: node.name, proposal: None }, false, read).map(drop)
    }

    pub fn edit(
        &mut self,
        label: &Label,
        actions: &[Call],
        guard: &[ast::Literal],
    ) -> Result<(), Fault> {
        let edit = |sides: &mut Sides| {
            sides.body.literals(guard)?;
            Ok((
                Trigger::Rows,
                actions.iter().map(|action| sides.action(action)).collect::<Result<_, _>>()?,
            ))
        };
        self.rule_with(label, true, edit).map(drop)
    }

    fn rule_with(
        &mut self,
        label: &Label,
        staged: bool,
        check: impl FnOnce(&mut Sides) -> Result<(Trigger, Vec<Action>), Fault>,
    ) -> Result<RewriteId, Fault> {
        let program = &mut self.program;
        let body = Body::new(self.declared, &mut program.symbols);
        let mut sides = Sides { body, operations: &program.operations, slots: 0 };
        let (trigger, actions) = check(&mut sides)?;
        let proposal = label.proposal.as_ref().map(|key| sides.proposal(key)).transpose()?;
        let (guard, inputs) = sides.body.finish()?;
        let staged = staged && !matches!(trigger, Trigger::Use);
        if staged && program.stages.is_empty() {
            program.stages.push(Stage { name: "main".into(), span: label.name, repeats: false });
        }
        let rewrite = Rewrite {
            name: label.name.of(self.declared.text).to_owned(),
            span: label.name,
            stage: staged.then(|| program.stages.len() - 1),
            trigger,
            guard: program.queries.push(Query { span: label.name, ..guard }),
            inputs,
            proposal,
            actions,
        };
        check_direct(program, &rewrite)?;
        Ok(program.rewrites.push(rewrite))
    }
}

/// Direct edits go round the e-graph, so nothing in their stage may need it.
fn check_direct(program: &Program, new: &Rewrite) -> Result<(), Fault> {
    const NAMES: &str = "`erase`, `bypass` and `poison`";
    let fault = |cause: &str| Fault::new(new.span, format!("{NAMES} {cause}"));
    let is_odd = |action: &Action| matches!(action, Action::Direct(..)) != new.is_direct();
    let other = program.rewrites.iter().rfind(|old| old.stage.is_some() && old.stage == new.stage);
    match other.filter(|old| old.is_direct() != new.is_direct()) {
        _ if new.actions.iter().any(is_odd) => Err(fault("cannot go with other actions")),
        Some(old) => Err(fault("need a `.stage` of their own").and(old.span, "this one shares it")),
        None if !new.is_direct() => Ok(()),
        None if new.proposal.is_some() => Err(fault("cannot be part of a proposal")),
        None if program.mir_command.is_some() => Err(fault("are for LLVM IR, not MIR")),
        None => Ok(()),
    }
}

impl<'a> Sides<'a, '_> {
    fn operation(&self, call: &Call) -> Result<(OperationId, &'a [Option<SortId>]), Fault> {
        let declared = self.body.declared;
        declared.operations.find(&declared.root, call.name, call.arguments.len())
    }

    /// If `call` is a `.term` or a PHI, binds its arguments and returns it.
    fn clause(
        &mut self,
        call: &Call,
        rewrite: &ast::Rewrite,
    ) -> Result<Option<OperationId>, Fault> {
        let (operation, sorts) = self.operation(call)?;
        match (&self.operations[operation].definition, &rewrite.from) {
            (Some(Definition { form: Form::Phi(_), .. }), Some(_)) => {}
            // An operation without a definition has a mistake in it, and may be a PHI.
            (None, from) if self.operations[operation].is_term == from.is_none() => {}
            _ => return Ok(None),
        }
        if let Some(key) = &rewrite.label.proposal {
            return Err(Fault::new(
                key.span,
                "this rewrite defines a term, so it belongs to whichever proposal uses that",
            ));
        }
        for (argument, sort) in call.arguments.iter().zip(sorts) {
            match (sort, &argument.kind) {
                (Some(sort), _) => self.word(argument, *sort)?,
                (None, ExprKind::Wildcard) => self.slots += 1,
                (None, ExprKind::Variable)
                    if !self.body.terms.contains_key(self.body.spelled(argument.span)) =>
                {
                    _ = self.bind(argument.span)?
                }
                (None, _) => {
                    return Err(Fault::new(
                        argument.span,
                        "a term that is being defined needs a fresh name or `_` here",
                    ));
                }
            }
        }
        if let Some(from) = &rewrite.from {
            self.word(from, self.body.declared.builtin("block"))?;
        }
        Ok(Some(operation))
    }

    fn word(&mut self, expr: &Expr, sort: SortId) -> Result<(), Fault> {
        let given = self.body.input(Input::Word(self.slots), sort, expr.span);
        self.slots += 1;
        match expr.kind {
            ExprKind::Wildcard => {}
            ExprKind::Variable if !self.is_known(expr.span) => self.body.bind(expr.span, given),
            _ => {
                let wanted = self.body.typed(expr, sort)?;
                self.body.equate(given, wanted);
            }
        }
        Ok(())
    }

    fn is_known(&self, name: Name) -> bool {
        let name = self.body.spelled(name);
        self.body.lookup(name).is_some() || self.body.terms.contains_key(name)
    }

    /// The slot of the term called `name`.
    fn bind(&mut self, name: Name) -> Result<usize, Fault> {
        let spelled = self.body.spelled(name);
        if let Some(&term) = self.body.terms.get(spelled) {
            return Ok(term);
        }
        if self.is_known(name) {
            return Err(Fault::new(
                name,
                format!("`{spelled}` is a term here, but not where it first appears"),
            ));
        }
        self.body.terms.insert(spelled, self.slots);
        self.slots += 1;
        Ok(self.slots - 1)
    }

    fn pattern(&mut self, expr: &Expr) -> Result<Pattern, Fault> {
        match &expr.kind {
            ExprKind::Wildcard => Ok(Pattern::Any),
            ExprKind::Variable => self.bind(expr.span).map(Pattern::Bind),
            ExprKind::Named(name, inner) => {
                Ok(Pattern::Named(self.bind(*name)?, Box::new(self.pattern(inner)?)))
            }
            ExprKind::Call(call) => {
                let (operation, sorts) = self.operation(call)?;
                if self.operations[operation].is_term {
                    return Err(Fault::new(
                        call.name,
                        "a `.term` is expanded at once, so a pattern never meets it",
                    ));
                }
                let argument = |(argument, sort): (&Expr, &Option<SortId>)| match *sort {
                    Some(sort) => self.word(argument, sort).map(|()| Pattern::Bind(self.slots - 1)),
                    None => self.pattern(argument),
                };
                Ok(Pattern::Operation(
                    operation,
                    call.arguments.iter().zip(sorts).map(argument).collect::<Result<_, _>>()?,
                ))
            }
            _ => Err(not_a_term(expr)),
        }
    }

    fn term(&mut self, expr: &Expr) -> Result<Term, Fault> {
        match &expr.kind {
            ExprKind::Variable => match self.body.terms.get(self.body.spelled(expr.span)) {
                Some(&term) => Ok(Term::Bound(term)),
                None => self.column(expr, "value").map(Term::Value),
            },
            ExprKind::Call(call) => self.application(call),
            _ => Err(not_a_term(expr)),
        }
    }

    fn application(&mut self, call: &Call) -> Result<Term, Fault> {
        let (operation, sorts) = self.operation(call)?;
        let argument = |(argument, sort): (&Expr, &Option<SortId>)| match *sort {
            Some(sort) => self.output(argument, sort).map(Term::Word),
            None => self.term(argument),
        };
        Ok(Term::Operation(
            operation,
            call.arguments.iter().zip(sorts).map(argument).collect::<Result<_, _>>()?,
        ))
    }

    fn action(&mut self, call: &Call) -> Result<Action, Fault> {
        Ok(match (self.body.spelled(call.name), &call.arguments[..]) {
            ("insert", [point, term]) => {
                Action::Insert(self.column(point, "point")?, self.term(term)?)
            }
            ("rewire", [user, index, term]) => Action::Rewire(
                self.column(user, "value")?,
                self.output(index, NUMBER)?,
                self.term(term)?,
            ),
            ("delete", [instruction]) => Action::Delete(self.column(instruction, "value")?),
            ("annotate", [instruction, kind, node]) => Action::Annotate([
                self.column(instruction, "value")?,
                self.output(kind, SYMBOL)?,
                self.output(node, SYMBOL)?,
            ]),
            ("erase", [instruction]) => {
                Action::Direct(self.column(instruction, "value")?, Direct::Erase)
            }
            ("bypass", [instruction, by]) => Action::Direct(
                self.column(instruction, "value")?,
                Direct::Bypass(self.column(by, "value")?),
            ),
            ("poison", [user, index, lane @ ..]) if lane.len() <= 1 => {
                let (user, index) = (self.column(user, "value")?, self.output(index, NUMBER)?);
                let lane = lane.first().map(|lane| self.output(lane, NUMBER)).transpose()?;
                Action::Direct(user, Direct::Poison(index, lane))
            }
            _ => {
                let known = "`insert(point, term)`, `rewire(user, index, term)`, `delete(instruction)`, `annotate(instruction, kind, node)`, `erase(instruction)`, `bypass(instruction, value)`, `poison(user, index)` or `poison(user, index, lane)`";
                return Err(Fault::new(call.span, format!("an edit's action is {known}")));
            }
        })
    }

    fn proposal(&mut self, key: &Expr) -> Result<usize, Fault> {
        let var = self.body.expr(key)?;
        self.body.settle_sorts()?;
        // Records of all types share one space of ids, so two proposals never collide.
        match self.body.sort(var) {
            Some(sort)
                if matches!(
                    self.body.declared.sorts.kind(sort),
                    Kind::Number(_) | Kind::Symbol
                ) =>
            {
                Err(Fault::new(
                    key.span,
                    "a proposal is named by a constructor, as in `$Group(first)`",
                ))
            }
            _ => Ok(self.body.output(var)),
        }
    }

    fn column(&mut self, expr: &Expr, sort: &str) -> Result<usize, Fault> {
        self.output(expr, self.body.declared.builtin(sort))
    }

    fn output(&mut self, expr: &Expr, sort: SortId) -> Result<usize, Fault> {
        let var = self.body.typed(expr, sort)?;
        Ok(self.body.output(var))
    }
}

fn not_a_term(expr: &Expr) -> Fault {
    Fault::new(expr.span, "expected a term: an operation, or a variable that holds a value")
}
