//! Loops, and the PHIs of their headers.

use super::edges::Edge;
use super::function::{Condition, Exit, Register};
use super::{Feature, Generator, Size, State, Tile};

#[derive(Clone, Copy, PartialEq)]
enum Loop {
    /// Runs at least once.
    Plain,
    /// Tested before the first turn and after each.
    Rotated,
    TestedAtTop,
    /// Can also be entered in the middle.
    Irreducible,
}

/// What a loop's header makes of a tile.
#[derive(Clone, Copy, PartialEq)]
enum Carry {
    Nothing,
    Contents,
    ContentsAndShape,
}

impl Generator {
    pub(super) fn cycle(&mut self) {
        let kinds = [Loop::Plain, Loop::Rotated, Loop::Rotated, Loop::TestedAtTop];
        let kind = self.random.choice(kinds).unwrap();
        self.cycle_of(kind);
    }

    pub(super) fn irreducible_cycle(&mut self) {
        self.cycle_of(Loop::Irreducible);
    }

    /// A loop of up to three turns.
    fn cycle_of(&mut self, kind: Loop) {
        if self.loop_depth == 3 {
            return self.choice();
        }
        let noise = self.noise();
        let turns = self.compute("AND", noise, 3);
        let (mut exits, mut side_entry) = (Vec::new(), None);
        let mut entry = match kind {
            Loop::Plain | Loop::TestedAtTop => self.leave(),
            Loop::Rotated => {
                let [skip, enter] = self.branch(Condition::Equal);
                exits.push(skip);
                enter
            }
            Loop::Irreducible => {
                let [side, enter] = self.toss();
                side_entry = Some(side);
                enter
            }
        };
        if self.one_in(3) {
            entry = self.arm(entry, |_| {});
        }

        let before = entry.exit.block;
        let (header, carries) = self.open_header(entry);
        let start = self.state.clone();
        let counter = self.function.phi("gr16", vec![(turns, before)]);
        let previous = (kind != Loop::Irreducible && self.tries(Feature::UndefinedInputs, 2))
            .then(|| self.undefined_at_first(before));
        self.loop_depth += 1;
        if kind == Loop::TestedAtTop {
            self.compare(counter, 0);
            let [done, enter] = self.branch(Condition::Equal);
            exits.push(done);
            self.join(&[enter]);
        }
        if matches!(kind, Loop::Rotated | Loop::TestedAtTop) && self.tries(Feature::LateShapes, 2) {
            let bytes = self.compute("SHL", counter, 2);
            self.state.sizes.push(Size::Narrow([counter, bytes]));
        }
        self.body();
        if let Some((is_defined, tile)) = previous {
            self.use_if(is_defined, tile);
        }
        let mut left = counter;
        if let Some(side) = side_entry {
            let done = self.leave();
            let inputs = vec![(turns, side.exit.block), (counter, done.exit.block)];
            self.join(&[side, done]);
            left = self.function.phi("gr16", inputs);
            self.body();
        } else if self.tries(Feature::EarlyExits, 2) {
            let [stay, leave] = self.toss();
            exits.push(leave);
            self.join(&[stay]);
            self.body();
        }

        self.advance(4);
        let left = self.compute("SUB", left, 1);
        self.maybe_use_tiles();
        self.close_turn(&start, &carries);
        let latch = self.function.current();
        self.function.add_input(counter, left, latch);
        if let Some((is_defined, tile)) = previous {
            let (next, yes) = (self.load(tile.shape), self.function.define("gr16", "MOV16ri 1"));
            self.function.add_input(tile.register, next.register, latch);
            self.function.add_input(is_defined, yes, latch);
        }
        let condition = (kind != Loop::TestedAtTop).then_some(Condition::Greater);
        self.function.link(Exit { block: latch, condition }, header);
        self.loop_depth -= 1;
        if kind != Loop::TestedAtTop {
            // A PHI that is used after the loop outlives the definition of its next value.
            if kind != Loop::Irreducible && !carries.is_empty() && self.tries(Feature::Sharing, 2) {
                let index = self.random.usize(..carries.len());
                self.state.tiles[index] = start.tiles[index];
            }
            exits.push(self.leave());
        }
        self.join(&exits);
        self.state.sizes.truncate(start.sizes.len());
    }

    /// Starts a header, whose PHIs wait for `close_turn` to give them their second input.
    fn open_header(&mut self, entry: Edge) -> (usize, Vec<Carry>) {
        let before = entry.exit.block;
        self.join(&[entry]);
        self.state.cursor = self.function.phi("gr64", vec![(self.state.cursor, before)]);
        let carries = (0..self.state.tiles.len()).map(|index| {
            if self.one_in(4) {
                return Carry::Nothing;
            }
            let Tile { register, shape } = self.state.tiles[index];
            self.state.tiles[index].register = self.function.phi("tile", vec![(register, before)]);
            if !self.tries(Feature::MixedShapes, 2) {
                return Carry::Contents;
            }
            self.state.tiles[index].shape = shape.map(|size| self.size_phi(&[(size, before)]));
            Carry::ContentsAndShape
        });
        let carries = carries.collect();
        (self.function.current(), carries)
    }

    /// Returns whether there was a turn before this one, and a tile from that turn.
    fn undefined_at_first(&mut self, before: usize) -> (Register, Tile) {
        let [is_defined, register] =
            [("gr16", "MOV16ri 0"), ("tile", "IMPLICIT_DEF")].map(|(class, text)| {
                let first = self.function.define_in(before, class, text);
                self.function.phi(class, vec![(first, before)])
            });
        (is_defined, Tile { register, shape: self.shape() })
    }

    fn close_turn(&mut self, start: &State, carries: &[Carry]) {
        let latch = self.function.current();
        for (index, (&first, &carry)) in start.tiles.iter().zip(carries).enumerate() {
            if carry == Carry::Nothing {
                self.assign(index, first);
                continue;
            }
            if carry == Carry::Contents && self.state.tiles[index].shape != first.shape {
                let fresh = self.fresh_tile(first.shape);
                self.assign(index, fresh);
            }
            let last = self.state.tiles[index];
            self.function.add_input(first.register, last.register, latch);
            for (phis, size) in first.shape.into_iter().zip(last.shape) {
                let (Carry::ContentsAndShape, Size::Narrow(phis)) = (carry, phis) else { continue };
                for (axis, phi) in phis.into_iter().enumerate() {
                    let input = self.size_in(latch, size, axis);
                    self.function.add_input(phi, input, latch);
                }
            }
        }
        self.function.add_input(start.cursor, self.state.cursor, latch);
    }
}
