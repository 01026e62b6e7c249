//! Branches, and the PHIs where their edges meet.

use itertools::Itertools;

use super::function::{Condition, Exit, Register};
use super::{Feature, Generator, Size, State};

/// An edge whose target is yet to be made, and the values that travel along it.
pub(super) struct Edge {
    pub exit: Exit,
    state: State,
}

impl Generator {
    pub(super) fn compare(&mut self, left: Register, right: u8) {
        self.function.emit(format!("CMP16ri {left}, {right}, implicit-def $eflags"));
    }

    pub(super) fn maybe_use_tiles(&mut self) {
        if self.tries(Feature::LiveFlags, 2) {
            self.tile_statement();
        }
    }

    /// Branches on the data. The first edge is taken at least half of the time.
    pub(super) fn toss(&mut self) -> [Edge; 2] {
        let noise = self.noise();
        if !self.tries(Feature::LateShapes, 3) {
            self.compare(noise, 90);
            return self.branch(Condition::Above);
        }
        self.add_size(noise);
        if self.has(Feature::LiveFlags) {
            let shape = self.shape_with(*self.state.sizes.last().unwrap());
            self.pass_through(shape);
        }
        self.branch(Condition::Parity)
    }

    /// Ends the block. The first edge is taken if the condition holds.
    pub(super) fn branch(&mut self, condition: Condition) -> [Edge; 2] {
        self.maybe_use_tiles();
        let mut edges = [self.leave(), self.leave()];
        edges[0].exit.condition = Some(condition);
        edges
    }

    pub(super) fn leave(&self) -> Edge {
        let exit = Exit { block: self.function.current(), condition: None };
        Edge { exit, state: self.state.clone() }
    }

    pub(super) fn arm(&mut self, edge: Edge, fill: impl FnOnce(&mut Self)) -> Edge {
        self.join(&[edge]);
        self.scope(fill);
        self.leave()
    }

    /// Starts the block that the edges lead to, with a PHI for each value that they differ in.
    pub(super) fn join(&mut self, edges: &[Edge]) {
        fn each<T>(edges: &[Edge], part: impl Fn(&State) -> T) -> Vec<(T, usize)> {
            edges.iter().map(|edge| (part(&edge.state), edge.exit.block)).collect()
        }
        fn differ<T: PartialEq>(inputs: &[(T, usize)]) -> bool {
            !inputs.iter().map(|input| &input.0).all_equal()
        }
        let block = self.function.open();
        edges.iter().for_each(|edge| self.function.link(edge.exit, block));
        self.state = edges[0].state.clone();
        self.state.sizes.retain(|size| edges.iter().all(|edge| edge.state.sizes.contains(size)));
        let cursors = each(edges, |state| state.cursor);
        if differ(&cursors) {
            self.state.cursor = self.function.phi("gr64", cursors);
        }
        for index in 0..self.state.tiles.len() {
            let registers = each(edges, |state| state.tiles[index].register);
            if differ(&registers) {
                self.state.tiles[index].register = self.function.phi("tile", registers);
            }
            for axis in 0..2 {
                let sizes = each(edges, |state| state.tiles[index].shape[axis]);
                if differ(&sizes) {
                    self.state.tiles[index].shape[axis] = self.size_phi(&sizes);
                }
            }
        }
    }

    pub(super) fn size_phi(&mut self, inputs: &[(Size, usize)]) -> Size {
        Size::Narrow([0, 1].map(|axis| {
            let inputs = inputs.iter().map(|&(size, from)| (self.size_in(from, size, axis), from));
            let inputs = inputs.collect();
            self.function.phi("gr16", inputs)
        }))
    }
}
