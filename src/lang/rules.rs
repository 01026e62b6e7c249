//! Checks rules and subsumptions, and lowers equivalence relations.

use super::ast::{self, Call};
use super::body::Body;
use super::check::Checker;
use super::components::Scope;
use super::draft::{Draft, Role};
use super::inline::Inliner;
use super::program::*;
use super::sorts::NUMBER;
use crate::diagnostic::Fault;

impl<'t> Checker<'_, 't> {
    pub fn rule(
        &mut self,
        scope: &Scope<'t>,
        head: &Call,
        literals: &[ast::Literal],
    ) -> Result<(), Fault> {
        let found = self.declared.relations.find(scope, head.name, head.arguments.len());
        let found = found.and_then(|found| self.check_writable(found.0, head).map(|()| found));
        let mut body = Body::new(self.declared, &mut self.program.symbols).within(scope);
        let (relation, sorts) = match found {
            Ok(found) => found,
            Err(fault) => return Fault::gather([Err(fault), body.literals(literals)]),
        };
        if let (Some(_), Some(key), Some(&Some(sort))) =
            (self.program.relations[relation].order, head.arguments.first(), sorts.first())
        {
            let given = body.input(Input::Word(0), sort, key.span);
            if !matches!(key.kind, ast::ExprKind::Variable) {
                return Err(Fault::new(key.span, "the key of an ordered relation is a variable"));
            }
            body.bind(key.span, given);
        }
        head.variables(&mut |name| body.reserve(name));
        let checked = body.literals(literals);
        let outputs =
            head.arguments.iter().zip(sorts.iter().flatten()).map(|(argument, &sort)| {
                body.typed(argument, sort).map(|var| _ = body.output(var))
            });
        Fault::gather([checked].into_iter().chain(outputs))?;
        if head.arguments.is_empty() {
            let zero = body.constant(0, NUMBER, head.span);
            body.output(zero);
        }
        let (mut draft, _) = body.draft()?;
        draft.query.span = head.span;
        match &mut self.drafts {
            Some(drafts) => drafts[relation].push(draft),
            None => self.add_rule(relation, draft)?,
        }
        Ok(())
    }

    fn check_writable(&self, relation: RelationId, head: &Call) -> Result<(), Fault> {
        match &self.program.relations[relation] {
            Relation { is_input: true, span, name, .. } if span.start < self.prelude => {
                Err(Fault::new(
                    head.name,
                    format!("`{name}` comes from the IR, so rules cannot add to it"),
                ))
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self, mut draft: Draft) -> Result<Query, Fault> {
        Draft::check_size(&draft.variables)?;
        draft.project(self.declared.dialect, &mut self.program);
        draft.finish(self.declared.text)
    }

    fn add_rule(&mut self, relation: RelationId, draft: Draft) -> Result<(), Fault> {
        let (query, relation) = (self.finish(draft)?, self.program.receiver(relation));
        let relation = &mut self.program.relations[relation];
        if query.literals.is_empty() && query.inputs.is_empty() {
            let word = |var: &Var| query.constants.iter().find(|constant| constant.0 == *var);
            relation.facts.extend(query.outputs.iter().filter_map(word).map(|constant| constant.1));
        } else if relation.name == "barrier" && relation.span.start < self.prelude {
            let message = "the reader needs `barrier`, so it takes only plain facts";
            return Err(Fault::new(query.span, message));
        } else {
            relation.rules.push(query);
        }
        Ok(())
    }

    /// Adds the rules that have waited for inlining.
    pub fn inline(&mut self, faults: &mut Vec<Fault>) {
        let Some(drafts) = self.drafts.take() else { return };
        let is_inline = |id: RelationId| {
            let relation = &self.program.relations[id];
            relation.is_inline
                && !relation.is_input
                && (relation.link, relation.order) == (None, None)
                && relation.choices.is_empty()
                && relation.subsumptions.is_empty()
        };
        let mut inliner = Inliner::run(drafts, is_inline, faults);
        for id in inliner.drafts.indices().filter(|&id| !inliner.is_gone(id)).collect::<Vec<_>>() {
            let rules = std::mem::take(&mut inliner.drafts[id]);
            faults.extend(rules.into_iter().filter_map(|rule| self.add_rule(id, rule).err()));
        }
        let program = &self.program;
        let mut uses: Vec<_> =
            program.transfers.iter().map(|transfer| (transfer.relation, transfer.span)).collect();
        uses.extend(program.orders.iter().map(|order| (order.keys, order.span)));
        let others = program
            .relations
            .iter()
            .flat_map(|relation| &relation.subsumptions)
            .chain(&program.queries);
        let projections =
            program.relations.iter().skip(inliner.drafts.len()).flat_map(|hidden| &hidden.rules);
        for literal in others.chain(projections).flat_map(|query| &query.literals) {
            literal.atoms(false, &mut |atom, _| uses.push((atom.relation, atom.span)));
        }
        for (id, span) in uses.into_iter().filter(|&(id, _)| inliner.is_gone(id)) {
            let message = format!(
                "`{}` gets values from where it is inlined, so only a rule's body can use it",
                program.relations[id].name
            );
            faults.push(Fault::new(span, message));
        }
    }

    pub fn subsumption(
        &mut self,
        scope: &Scope<'t>,
        [lesser, greater]: [&Call; 2],
        literals: &[ast::Literal],
    ) -> Result<(), Fault> {
        let relation = self.declared.relations.named(scope, lesser.name)?;
        self.check_writable(relation, lesser)?;
        let Relation { link, order, .. } = self.program.relations[relation];
        if link.is_some() || order.is_some() || lesser.arguments.is_empty() {
            let message =
                "a relation that is `eqrel`, ordered or without columns has no subsumption";
            return Err(Fault::new(lesser.name, message));
        }
        let mut body = Body::new(self.declared, &mut self.program.symbols).within(scope);
        [lesser, greater].iter().for_each(|call| call.variables(&mut |name| body.reserve(name)));
        literals.iter().for_each(|literal| literal.variables(&mut |name| body.reserve(name)));
        let mut atoms = [body.atom(lesser, false)?, body.atom(greater, false)?];
        if atoms[1].relation != relation {
            return Err(Fault::new(
                greater.name,
                "a row can be subsumed only by one of its own relation",
            ));
        }
        for argument in atoms.iter_mut().flat_map(|atom| &mut atom.arguments) {
            argument.get_or_insert_with(|| body.fresh(lesser.span, Role::Wildcard));
        }
        body.query.outputs.extend(atoms[0].arguments.iter().flatten());
        body.query.literals.splice(..0, atoms.map(Literal::Atom));
        body.query.span = lesser.span;
        body.literals(literals)?;
        let (draft, _) = body.draft()?;
        let query = self.finish(draft)?;
        self.program.relations[relation].subsumptions.push(query);
        Ok(())
    }

    /// Its rules fill a symmetric relation of links, whose closure then takes a linear rule.
    pub fn equivalence(&mut self, id: RelationId) -> Result<(), Fault> {
        let relations = &mut self.program.relations;
        let Relation { span, ref name, ref columns, ref choices, .. } = relations[id];
        if !matches!(columns[..], [a, b] if a == b) || !choices.is_empty() {
            return Err(Fault::new(
                span,
                "an `eqrel` has two columns of one type, and no `choice-domain`",
            ));
        }
        let link = relations.push(Relation::new(format!("{name} (links)"), span, columns.clone()));
        let [x, y, z] = [0, 1, 2].map(Var::new);
        let rule = |outputs: [Var; 2], atoms: &[(RelationId, Var, Option<Var>)]| {
            let atom = |&(relation, a, b)| {
                Literal::Atom(Atom { relation, arguments: vec![Some(a), b], span })
            };
            let literals = atoms.iter().map(atom).collect();
            Query { span, variables: 3, literals, outputs: outputs.into(), ..Query::default() }
        };
        relations[link].rules.push(rule([y, x], &[(link, x, Some(y))]));
        relations[id].rules.push(rule([x, x], &[(link, x, None)]));
        relations[id].rules.push(rule([x, z], &[(link, x, Some(y)), (id, y, Some(z))]));
        relations[id].link = Some(link);
        Ok(())
    }
}
