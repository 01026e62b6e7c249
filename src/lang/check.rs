//! From items to a [`Program`], with a fault for every item that is wrong.

use super::ast::{self, Call, Item};
use super::body::Body;
use super::declarations::Declarations;
use super::loader::Sources;
use super::program::*;
use super::sorts::NUMBER;
use super::stratify::stratify;
use crate::diagnostic::Fault;

pub struct Checker<'a, 't> {
    pub declared: &'a Declarations<'t>,
    pub program: Program,
}

pub fn check(items: &[Item], sources: &Sources) -> Result<Program, Vec<Fault>> {
    let mut program = Program::default();
    let declared = Declarations::collect(items, sources, &mut program)?;
    let mut checker = Checker { declared: &declared, program };
    // Rewrites are checked against the forms of operations, so those come first.
    let (operations, rest): (Vec<_>, Vec<_>) =
        items.iter().partition(|item| matches!(item, Item::Operation(_)));
    let mut faults: Vec<_> =
        operations.into_iter().filter_map(|item| checker.item(item).err()).collect();
    faults.extend(rest.into_iter().filter_map(|item| checker.item(item).err()));
    let mut program = checker.program;
    faults.extend(stratify(&mut program));
    if faults.is_empty() { Ok(program) } else { Err(faults) }
}

impl Checker<'_, '_> {
    fn item(&mut self, item: &Item) -> Result<(), Fault> {
        match item {
            Item::Rule { head, body } => self.rule(head, body)?,
            Item::Operation(operation) => self.operation(operation)?,
            Item::Read { value, node, guard } => self.reading(*value, node, guard)?,
            Item::Rewrite(rewrite) => self.rewrite(rewrite)?,
            Item::Edit { label, actions, guard } => self.edit(label, actions, guard)?,
            Item::Stage(name) => self.program.stages.push(name.of(self.declared.text).to_owned()),
            Item::Layout(layout) => {
                if let Some((_, first)) =
                    self.program.layout.replace((layout.text.clone(), layout.span))
                {
                    return Err(Fault::new(layout.span, "a pass can assume only one data layout")
                        .and(first, "the other is here"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn rule(&mut self, head: &Call, literals: &[ast::Literal]) -> Result<(), Fault> {
        let (relation, sorts) =
            self.declared.relations.find(self.declared.text, head.name, head.arguments.len())?;
        let relation = &mut self.program.relations[relation];
        if relation.is_input {
            return Err(Fault::new(
                head.name,
                format!("`{}` comes from the IR, so rules cannot add to it", relation.name),
            ));
        }
        let mut body = Body::new(self.declared, &mut self.program.symbols);
        head.variables(&mut |name| body.reserve(name));
        body.literals(literals)?;
        for (argument, &sort) in head.arguments.iter().zip(sorts.iter().flatten()) {
            let var = body.typed(argument, sort)?;
            body.output(var);
        }
        if head.arguments.is_empty() {
            let zero = body.constant(0, NUMBER, head.span);
            body.output(zero);
        }
        let (query, _) = body.finish()?;
        if query.literals.is_empty() {
            relation.facts.extend(query.constants.iter().map(|&(_, word)| word));
        } else {
            relation.rules.push(query);
        }
        Ok(())
    }
}
