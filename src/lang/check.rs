//! From items to a [`Program`], with a fault for every item that is wrong.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Dialect;
use super::ast::{Item, Name};
use super::components::{Placed, Scope, instantiate};
use super::declarations::Declarations;
use super::draft::Draft;
use super::program::*;
use super::sorts::NUMBER;
use super::sources::{MAX_FAULTS, Sources};
use super::stratify::{check_recursion, stratify};
use crate::diagnostic::Fault;

const MAX_STAGES: usize = 1000;

pub struct Checker<'a, 't> {
    pub declared: &'a Declarations<'t>,
    pub program: Program,
    /// Where the prelude ends.
    pub prelude: u32,
    /// If some relation is `inline`, rules wait here until all are known.
    pub drafts: Option<IndexVec<RelationId, Vec<Draft>>>,
}

/// The program is fit to run only if no fault is added.
pub fn check(
    items: &[Item],
    sources: &Sources,
    dialect: Dialect,
    faults: &mut Vec<Fault>,
) -> Program {
    let (mut program, items) = (Program::default(), instantiate(items, &sources.text, faults));
    let declared = Declarations::collect(&items, sources, dialect, &mut program, faults);
    let written = &declared.written;
    let drafts = written
        .iter()
        .any(|relation| relation.is_inline)
        .then(|| written.iter().map(|_| Vec::new()).collect());
    let mut checker = Checker { declared: &declared, program, prelude: sources.prelude, drafts };
    let equivalences = written.indices().filter(|&id| written[id].is_equivalence);
    faults.extend(equivalences.filter_map(|id| checker.equivalence(id).err()));
    // Each item is checked against those of the kinds before it.
    let turn = |(_, item): &&Placed| match item {
        Item::ReadsMir(_) | Item::Ordered { .. } => 0,
        Item::Operation(_) => 1,
        _ => 2,
    };
    let found = items
        .iter()
        .sorted_by_key(turn)
        .filter_map(|(scope, item)| checker.item(scope, item).err());
    faults.extend(found.flat_map(Fault::each).take(10 * MAX_FAULTS));
    checker.inline(faults);
    let mut program = checker.program;
    faults.extend(stratify(&mut program));
    faults.extend(check_recursion(&program).err());
    drop_echoes(faults, &items, &sources.text);
    program
}

/// A name is not missing if its declaration only failed to parse.
fn drop_echoes(faults: &mut Vec<Fault>, items: &[Placed], text: &str) {
    let broken = items.iter().filter_map(|(_, item)| match item {
        Item::Broken(name) => Some(name.of(text)),
        _ => None,
    });
    let broken: FxHashSet<_> = broken.collect();
    let is_echo = |fault: &Fault| {
        fault.message().starts_with("there is no")
            && fault.span().of(text).split('.').any(|name| broken.contains(name))
    };
    *faults = faults.drain(..).flat_map(Fault::each).filter(|fault| !is_echo(fault)).collect();
}

impl<'t> Checker<'_, 't> {
    fn item(&mut self, scope: &Scope<'t>, item: &Item) -> Result<(), Fault> {
        match item {
            Item::Rule { head, body } => self.rule(scope, head, body)?,
            Item::Subsumption { lesser, greater, body } => {
                self.subsumption(scope, [lesser, greater], body)?
            }
            Item::Transfer(transfer) => self.transfer(scope, transfer)?,
            &Item::Override(name) => _ = self.declared.relations.named(scope, name)?,
            Item::Operation(operation) => self.operation(operation)?,
            Item::Read { value, node, guard } => self.reading(*value, node, guard)?,
            Item::Rewrite(rewrite) => self.rewrite(rewrite)?,
            Item::Edit { label, actions, guard } => self.edit(label, actions, guard)?,
            Item::Stage { name, .. } if self.program.stages.len() == MAX_STAGES => {
                let message = format!("more than {MAX_STAGES} stages, which is the limit");
                return Err(Fault::new(*name, message));
            }
            &Item::Stage { name: span, repeats } => {
                let name = span.of(self.declared.text).to_owned();
                self.program.stages.push(Stage { name, span, repeats });
            }
            Item::Ordered { relations, keys } => self.order(relations, *keys)?,
            Item::Report(report) => self.report(report)?,
            Item::FollowsCalls => self.program.follows_calls = true,
            Item::ReadsMir(command) => {
                self.program.mir_command.get_or_insert_with(|| command.text.clone());
            }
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

    fn order(&mut self, names: &[Name], keys: Name) -> Result<(), Fault> {
        let declared = self.declared;
        let keyed = |name: Name| {
            let id = declared.relations.named(&declared.root, name)?;
            match declared.relations.signatures[id].1[..] {
                [Some(first), ..] if declared.sorts.is_within(first, NUMBER) => Ok(id),
                _ => Err(Fault::new(name, "the first column of this must be a number, the key")),
            }
        };
        let relations: Vec<_> = names.iter().copied().map(keyed).try_collect()?;
        let order = Order { relations, keys: keyed(keys)?, span: keys };
        for (&name, &id) in names.iter().zip(&order.relations) {
            let relation = &self.program.relations[id];
            let is_repeated = order.relations.iter().filter(|&&other| other == id).count() > 1;
            if relation.link.is_some() || !relation.choices.is_empty() {
                return Err(Fault::new(name, "an `eqrel` or a `choice-domain` cannot be ordered"));
            }
            if relation.is_input || relation.order.is_some() || is_repeated {
                return Err(Fault::new(name, "only what rules fill can be ordered, and only once"));
            }
        }
        let place = Some(self.program.orders.len());
        order.relations.iter().for_each(|&id| self.program.relations[id].order = place);
        self.program.orders.push(order);
        Ok(())
    }
}
