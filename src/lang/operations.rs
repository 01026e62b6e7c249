//! Checks `.op`.

use itertools::izip;

use super::ast;
use super::body::Body;
use super::check::Checker;
use super::program::*;
use super::sorts::{NUMBER, SYMBOL};
use super::template::fragments;
use crate::diagnostic::Fault;

impl Checker<'_, '_> {
    pub fn operation(&mut self, operation: &ast::Operation) -> Result<(), Fault> {
        let (declared, signature) = (self.declared, &operation.signature);
        let (id, sorts) =
            declared.operations.find(&declared.root, signature.name, signature.parameters.len())?;
        let kinds = self.program.operations[id].parameters.clone();
        let count = |kind| kinds.iter().filter(|&&other| other == kind).count();
        let (terms, points) = (count(Parameter::Term), count(Parameter::Point));
        let fault = |message| Err(Fault::new(signature.name, message));
        let is_mir = self.program.mir_command.is_some();
        match operation.form {
            _ if points > 1 => return fault("an operation can run at only one point"),
            ast::Form::Constant(_) | ast::Form::Phi(_) if terms + points > 0 => {
                return fault("a constant or a PHI takes no terms and no point");
            }
            ast::Form::Operand(_)
            | ast::Form::Register
            | ast::Form::Stack(_)
            | ast::Form::Result(_)
                if !is_mir =>
            {
                return fault("only rules with `.reads mir` can have this form");
            }
            ast::Form::Register | ast::Form::Stack(_) if terms + points > 0 => {
                return fault("a register or a stack object takes no terms and no point");
            }
            ast::Form::Result(_) if (terms, points) != (1, 0) => {
                return fault("a result takes one term and no point");
            }
            ast::Form::Instruction(_) | ast::Form::Phi(_) if operation.cost.is_none() => {
                return fault("this operation needs a `cost`");
            }
            _ => {}
        }

        let mut body = Body::new(declared, &mut self.program.symbols);
        for (slot, (&(name, _), sort, kind)) in
            izip!(&signature.parameters, sorts, kinds).enumerate()
        {
            if body.terms.contains_key(body.spelled(name))
                || body.lookup(body.spelled(name)).is_some()
            {
                return Err(Fault::new(name, "two parameters have this name"));
            }
            match (kind, *sort) {
                (Parameter::Word, Some(sort)) => {
                    let var = body.input(Input::Word(slot), sort, name);
                    body.bind(name, var);
                }
                (Parameter::Term, _) => _ = body.terms.insert(body.spelled(name), slot),
                _ => {}
            }
        }
        body.literals(&operation.guard)?;
        let result = body.typed(&operation.result, SYMBOL)?;
        let cost = match &operation.cost {
            Some(cost) => body.typed(cost, NUMBER)?,
            None => body.constant(0, NUMBER, signature.name),
        };
        body.query.outputs.extend([result, cost]);
        body.settle_sorts()?;
        let form = match &operation.form {
            ast::Form::Unwritten => Form::Unwritten,
            ast::Form::Instruction(template) => {
                Form::Instruction(fragments(template, is_mir, &mut body)?)
            }
            ast::Form::Constant(template) => {
                Form::Constant(fragments(template, is_mir, &mut body)?)
            }
            ast::Form::Operand(template) => Form::Operand(fragments(template, is_mir, &mut body)?),
            ast::Form::Register => Form::Register,
            ast::Form::Stack(template) => Form::Stack(fragments(template, is_mir, &mut body)?),
            ast::Form::Result(index) => {
                let index = body.typed(index, NUMBER)?;
                Form::Result(body.output(index))
            }
            ast::Form::Phi(block) => {
                let block = body.typed(block, declared.builtin("block"))?;
                Form::Phi(body.output(block))
            }
        };
        let (query, inputs) = body.finish()?;
        if inputs.iter().any(|input| matches!(input, Input::Value(_))) {
            return fault("an operation's guard can ask only for the `type_of` a term");
        }
        let span = self.program.operations[id].span;
        let query = self.program.queries.push(Query { span, ..query });
        self.program.operations[id].definition = Some(Definition { query, inputs, form });
        Ok(())
    }
}
