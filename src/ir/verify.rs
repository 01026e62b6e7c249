//! Checks that a function is in SSA form. Every input and every stage's output goes through here.

use std::iter::repeat_n;

use itertools::Itertools;

use super::{Function, Kind, Point, Unit, ValueId};
use crate::diagnostic::Fault;

pub fn verify(unit: &Unit, function: &Function) -> Result<(), Fault> {
    let flow = &function.flow;
    if let Some((_, edge)) = flow.incoming(function.blocks.first()).next() {
        let branch = &unit.values[unit.terminator(edge.from)];
        return Err(Fault::new(branch.span, "nothing may branch to the entry block"));
    }
    for block in function.blocks.iter().filter(|&block| flow.is_reachable(flow.node(block))) {
        let mut past_phis = false;
        for instruction in unit.blocks[block].instructions.iter() {
            let fault = |message| Err(Fault::new(unit.values[instruction].span, message));
            let operands = unit.operands(instruction);
            if unit.values[instruction].kind != Kind::Phi {
                past_phis = true;
                let at = Point::before(flow.node(block), instruction);
                operands
                    .iter()
                    .try_for_each(|&used| check_use(unit, function, instruction, used, at))?;
                continue;
            }
            if past_phis {
                return fault("a PHI must come before the other instructions of its block");
            }
            let sources =
                flow.incoming(block).flat_map(|(_, edge)| repeat_n(edge.from, edge.times as usize));
            let labels = unit.labels(instruction).iter().copied().sorted_unstable();
            // MIR has each edge once, but may list its input several times.
            if !labels.dedup_by(|a, b| a == b && function.frame.is_some()).eq(sources) {
                return fault("a PHI needs one input for each edge into its block");
            }
            for (&used, &from) in operands.iter().zip(unit.labels(instruction)) {
                let edge = flow.edge_between(from, block).expect("it is one of the sources");
                if flow.is_reachable(edge) {
                    check_use(unit, function, instruction, used, Point::top(edge))?;
                }
            }
        }
    }
    Ok(())
}

fn check_use(
    unit: &Unit,
    function: &Function,
    user: ValueId,
    used: ValueId,
    at: Point,
) -> Result<(), Fault> {
    if function.flow.precedes(function.flow.defined(unit, used), at) {
        return Ok(());
    }
    let used = unit.whole(used);
    let message = format!("`{}` is not defined on every path to this use", unit.name(used));
    Err(Fault::new(unit.values[user].span, message).and(unit.values[used].span, "defined here"))
}
