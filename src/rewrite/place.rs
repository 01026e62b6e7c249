//! Gives each chosen term its place, and turns a selection into a patch.
//!
//! A pure term goes to the last point that precedes all of its users, and from there out of every
//! loop that its operands allow. Instructions that did not change stay where they were.

use index_vec::IndexVec;
use itertools::Itertools;

use super::Rewriter;
use super::choices::{ChoiceId, What};
use super::instances::Text;
use super::points::{before_both, input_point, use_point};
use super::selection::{Resolved, Selection};
use crate::ir::{Flow, Form, Landing, NewId, NewInstruction, Operand, Patch, Point, Unit};

pub fn place<'a>(rewriter: &'a Rewriter, selection: &Selection<'a>) -> (Patch<'a>, Vec<ChoiceId>) {
    let (unit, function, choices) =
        (selection.unit, selection.function, &selection.choices.choices);
    let flow = &function.flow;
    let replaced: Vec<_> = function
        .values
        .iter()
        .filter_map(|value| Some((value, selection.replacement(value)?)))
        .collect();
    // The sort is stable, so at one point the insertions come first, and in their own order.
    let mut uses = selection
        .inserted
        .iter()
        .sorted_by_key(|(rule, ..)| rule)
        .map(|&(_, at, choice)| (at, choice))
        .collect_vec();
    uses.extend(
        replaced.iter().filter_map(|&(value, choice)| Some((flow.before(unit, value)?, choice))),
    );
    let rewired = selection.rewired.iter().filter(|((user, _), _)| !selection.is_removed(*user));
    let rewired = rewired.map(|(&(user, index), &by)| (user, index, by)).sorted().collect_vec();
    uses.extend(rewired.iter().map(|&(user, index, by)| (use_point(unit, flow, user, index), by)));
    uses.sort_by_key(|(at, _)| (flow.nodes[at.node].rank, at.slot));
    let order = operands_first(selection, &mut uses);
    let points = points(selection, &order, &uses);

    let mut operands: IndexVec<ChoiceId, Option<Operand>> = choices.iter().map(|_| None).collect();
    let mut count = 0;
    for &id in &order {
        operands[id] = match choices[id].what {
            What::Value(value) => {
                selection.replacement(value).map_or(Some(Operand::Value(value)), |by| operands[by])
            }
            What::Constant(instance)
                if let Text::Constant(text) = &rewriter.instances.all[instance].text =>
            {
                Some(Operand::Constant(text))
            }
            _ => {
                count += 1;
                Some(Operand::New(NewId::new(count - 1)))
            }
        };
    }
    let operand =
        |id: ChoiceId| operands[id].expect("a value is replaced before anything new uses it");

    let mut patch = Patch::default();
    for &id in &order {
        let (What::Instruction(instance, _) | What::Phi(instance, ..)) = choices[id].what else {
            continue;
        };
        let (instance, children) = (
            &rewriter.instances.all[instance],
            resolved(selection, id).children.iter().copied().map(operand),
        );
        let form = match (&choices[id].what, &instance.text) {
            (What::Phi(_, _, edges), _) => Form::Phi(edges.iter().copied().zip(children).collect()),
            (_, Text::Instruction(pieces)) => {
                Form::Text { pieces, operands: children.collect(), registers: &instance.registers }
            }
            (_, Text::Operand(pieces)) => Form::Operand { pieces, operands: children.collect() },
            (_, Text::Register) => Form::Register,
            (_, Text::Stack(fields)) => Form::Stack(fields),
            (_, &Text::Result(index)) if let Some(Operand::New(of)) = children.clone().next() => {
                Form::Result(of, index as usize)
            }
            _ => unreachable!("a choice follows its instance's text"),
        };
        let name = rewriter.program.operations[instance.operation].name.as_str();
        let stem = (!rewriter.is_void(instance.ty)).then_some(name);
        patch.added.push(NewInstruction {
            at: points[id].expect("it has a user"),
            stem,
            ty: instance.ty,
            form,
        });
    }
    patch.replaced = replaced.into_iter().map(|(value, by)| (value, operand(by))).collect();
    patch.rewired =
        rewired.into_iter().map(|(user, index, by)| (user, index, operand(by))).collect();
    patch.removed = function.values.iter().filter(|&value| selection.is_removed(value)).collect();
    patch.annotated = selection
        .taken
        .iter()
        .flat_map(|&index| &selection.choices.moves[index].annotated)
        .copied()
        .collect();
    patch.annotated.retain(|&(value, ..)| !selection.is_removed(value));
    patch.annotated.sort_by_key(|&(value, kind, _)| (value, kind));
    patch.annotated.dedup_by_key(|&mut (value, kind, _)| (value, kind));
    (patch, order)
}

fn resolved<'s>(selection: &'s Selection, id: ChoiceId) -> &'s Resolved {
    selection.resolved[id].as_ref().expect("whatever is used was resolved")
}

/// The choices that `uses` need, each after its operands. PHIs add their inputs to `uses`.
fn operands_first(selection: &Selection, uses: &mut Vec<(Point, ChoiceId)>) -> Vec<ChoiceId> {
    let choices = &selection.choices.choices;
    let mut seen: IndexVec<ChoiceId, bool> = choices.iter().map(|_| false).collect();
    let (mut order, mut stack) = (Vec::new(), Vec::new());
    let mut next = 0;
    while let Some(&(_, root)) = uses.get(next) {
        next += 1;
        stack.push((root, false));
        while let Some((id, expanded)) = stack.pop() {
            if expanded {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id], true) {
                stack.push((id, true));
                let children = resolved(selection, id).children.iter().copied();
                match &choices[id].what {
                    What::Phi(_, _, edges) => {
                        uses.extend(
                            edges
                                .iter()
                                .map(|&edge| {
                                    input_point(selection.unit, &selection.function.flow, edge)
                                })
                                .zip(children),
                        );
                    }
                    _ => stack.extend(children.rev().map(|child| (child, false))),
                }
            }
        }
    }
    order
}

fn points(
    selection: &Selection,
    order: &[ChoiceId],
    uses: &[(Point, ChoiceId)],
) -> IndexVec<ChoiceId, Option<Point>> {
    let (unit, flow, choices) =
        (selection.unit, &selection.function.flow, &selection.choices.choices);
    let mut points: IndexVec<ChoiceId, Option<Point>> = choices.iter().map(|_| None).collect();
    let need = |known: &mut Option<Point>, at| {
        *known = Some(known.map_or(at, |other| before_both(unit, flow, other, at)))
    };
    uses.iter().for_each(|&(at, id)| need(&mut points[id], at));
    for &id in order.iter().rev() {
        let Resolved { children, earliest } = resolved(selection, id);
        let floating = || {
            let at = hoist(unit, flow, points[id].expect("it has a user"), *earliest);
            selection.hazards.last_safe(&choices[id], at, *earliest)
        };
        let at = choices[id].fixed_point(unit, flow).unwrap_or_else(floating);
        points[id] = Some(at);
        if !matches!(choices[id].what, What::Phi(..)) {
            let floats =
                |child: &&ChoiceId| matches!(choices[**child].what, What::Instruction(_, None));
            children.iter().filter(floats).for_each(|&child| need(&mut points[child], at));
        }
    }
    points
}

fn hoist(unit: &Unit, flow: &Flow, mut at: Point, earliest: Point) -> Point {
    let depth = |point: Point| flow.nodes[point.node].depth;
    loop {
        // A pure term is no reason to split an edge, unless that keeps it out of a loop.
        let source = flow.edge(at.node).filter(|edge| edge.landing == Landing::NewBlock);
        let off_edge = source
            .map(|edge| flow.end(unit, flow.node(edge.from)))
            .filter(|&up| depth(up) <= depth(at));
        let entry = flow.nodes[at.node].header.and_then(|header| flow.nodes[header].dominator);
        let off_loop = entry
            .map(|entry| input_point(unit, flow, entry))
            .map(|up| flow.end(unit, up.node))
            .filter(|&up| depth(up) < depth(at));
        match off_loop.into_iter().chain(off_edge).find(|&up| flow.precedes(earliest, up)) {
            Some(up) => at = up,
            None => return at,
        }
    }
}
