//! Where a value must be ready, and how two such points combine.

use crate::ir::{Flow, Kind, Landing, NodeId, Point, Unit, ValueId};

/// Where an instruction's operand must be ready.
pub fn use_point(unit: &Unit, flow: &Flow, user: ValueId, index: usize) -> Point {
    let block = unit.values[user].block.expect("it is an instruction");
    let from = (unit.values[user].kind == Kind::Phi).then(|| unit.labels(user)[index]);
    match from.and_then(|from| flow.edge_between(from, block)) {
        Some(edge) => input_point(unit, flow, edge),
        None => flow.before(unit, user).unwrap_or_else(|| flow.end(unit, flow.node(block))),
    }
}

/// Where a PHI's input on `edge` must be ready.
pub fn input_point(unit: &Unit, flow: &Flow, edge: NodeId) -> Point {
    match flow.edge(edge) {
        Some(edge) if matches!(edge.landing, Landing::Nowhere | Landing::StartOfTarget) => {
            flow.end(unit, flow.node(edge.from))
        }
        _ => Point::top(edge),
    }
}

/// The later of two points, one of which precedes the other.
pub fn later(flow: &Flow, a: Point, b: Point) -> Point {
    if flow.precedes(a, b) { b } else { a }
}

/// The last point that precedes `a` and `b`.
pub fn before_both(unit: &Unit, flow: &Flow, a: Point, b: Point) -> Point {
    if flow.precedes(b, a) {
        return b;
    }
    let mut at = a;
    while !flow.precedes(at, b) {
        at = flow.end(unit, flow.nodes[at.node].dominator.expect("the entry precedes everything"));
    }
    at
}
