//! Statements that hold others.

use itertools::Itertools;

use super::function::{Condition, Register};
use super::{Feature, Generator, Size, Tile};

impl Generator {
    /// The whole function: stretches that share no tile.
    pub(super) fn phases(&mut self) {
        loop {
            let tiles = if self.has(Feature::ManyTiles) { 6..=11 } else { 0..=4 };
            (0..self.random.u8(tiles)).for_each(|_| self.add_tile());
            self.compound_statement();
            self.body();
            std::mem::take(&mut self.state.tiles).into_iter().for_each(|tile| self.store(tile));
            if self.fuel == 0 || !self.one_in(3) {
                return;
            }
        }
    }

    pub(super) fn body(&mut self) {
        self.scope(|this| (0..this.random.u8(1..=4)).for_each(|_| this.statement()));
    }

    /// Ends the lives of the tiles and sizes that `fill` adds.
    pub(super) fn scope(&mut self, fill: impl FnOnce(&mut Self)) {
        let (tiles, sizes) = (self.state.tiles.len(), self.state.sizes.len());
        fill(self);
        self.state.tiles.split_off(tiles).into_iter().for_each(|tile| self.store(tile));
        self.state.sizes.truncate(sizes);
    }

    fn statement(&mut self) {
        match self.random.u8(..12) {
            0..4 if self.fuel > 0 => self.compound_statement(),
            4 | 5 if self.has(Feature::Calls) => {
                (0..self.random.choice([1, 1, 2]).unwrap()).for_each(|_| self.call());
            }
            6 | 7 if self.has(Feature::LateShapes) => {
                let noise = self.noise();
                self.add_size(noise);
                self.add_tile_of_newest_size();
            }
            8 => self.add_tile(),
            _ => self.tile_statement(),
        }
    }

    fn compound_statement(&mut self) {
        type Statement = fn(&mut Generator);
        let statements: [(Feature, Statement); 7] = [
            (Feature::Loops, Self::cycle),
            (Feature::Loops, Self::cycle),
            (Feature::Branches, Self::choice),
            (Feature::EarlyExits, Self::early_return),
            (Feature::GuardedShapes, Self::guarded_shape),
            (Feature::UndefinedInputs, Self::partly_defined),
            (Feature::IrreducibleCycles, Self::irreducible_cycle),
        ];
        let allowed = statements.iter().filter(|(feature, _)| self.has(*feature)).collect_vec();
        self.fuel = self.fuel.saturating_sub(1);
        match self.random.choice(allowed) {
            Some((_, statement)) => statement(self),
            None => self.tile_statement(),
        }
    }

    fn add_tile_of_newest_size(&mut self) {
        let shape = self.shape_with(*self.state.sizes.last().unwrap());
        let tile = self.fresh_tile(shape);
        self.state.tiles.push(tile);
    }

    /// A diamond or a triangle.
    pub(super) fn choice(&mut self) {
        let mut edges = self.toss();
        self.random.shuffle(&mut edges);
        let [first, second] = edges;
        let first = self.arm(first, Self::body);
        let second = if self.random.bool() { self.arm(second, Self::body) } else { second };
        self.join(&[first, second]);
    }

    fn early_return(&mut self) {
        let [stay, leave] = self.toss();
        self.join(&[leave]);
        self.state.tiles.clone().into_iter().take(3).for_each(|tile| self.store(tile));
        self.join(&[stay]);
    }

    /// Uses a size only where a test has shown it to be legal.
    fn guarded_shape(&mut self) {
        let noise = self.noise();
        let (forms, is_illegal) = match self.random.u8(..3) {
            0 => {
                let scaled = self.compute("SHL", noise, 2);
                let bytes = self.compute("AND", scaled, 12);
                ([self.compute("AND", noise, 3), bytes], Condition::Equal)
            }
            1 => {
                let small = self.compute("AND", noise, 15);
                let scaled = self.compute("SHL", small, 2);
                let bytes = self.compute("SUB", scaled, 24);
                ([self.compute("SUB", small, 6), bytes], Condition::LessOrEqual)
            }
            _ => {
                let small = self.compute("AND", noise, 31);
                let rows = self.compute("ADD", small, 1);
                let bytes = self.compute("SHL", rows, 2);
                self.compare(rows, 16);
                ([rows, bytes], Condition::Above)
            }
        };
        let [skip, enter] = self.branch(is_illegal);
        let done = self.arm(enter, |this| {
            this.state.sizes.push(Size::Narrow(forms));
            this.add_tile_of_newest_size();
            this.body();
        });
        self.join(&[skip, done]);
    }

    /// A tile that only one path defines, and that a later test keeps the other from using.
    fn partly_defined(&mut self) {
        let noise = self.noise();
        let is_defined = self.compute("AND", noise, 1);
        let [skip, enter] = self.branch(Condition::Equal);
        self.join(&[enter]);
        let outer_sizes = self.state.sizes.len();
        if self.tries(Feature::LateShapes, 2) {
            self.add_size(noise);
        }
        let shape = self.shape();
        let tile = self.load(shape);
        let local = self.state.sizes.split_off(outer_sizes);
        let done = self.leave();
        let (with, without) = (done.exit.block, skip.exit.block);
        self.join(&[skip, done]);
        let mut merge = |class, input| {
            let undefined = self.function.define_in(without, class, "IMPLICIT_DEF");
            self.function.phi(class, vec![(undefined, without), (input, with)])
        };
        let shape = shape.map(|size| match size {
            Size::Narrow(forms) if local.contains(&size) => {
                Size::Narrow(forms.map(|form| merge("gr16", form)))
            }
            _ => size,
        });
        let register = merge("tile", tile.register);
        self.body();
        self.use_if(is_defined, Tile { register, shape });
    }

    pub(super) fn use_if(&mut self, is_defined: Register, tile: Tile) {
        self.compare(is_defined, 0);
        let [skip, enter] = self.branch(Condition::Equal);
        let done = self.arm(enter, |this| {
            this.state.tiles.push(tile);
            this.tile_statement();
        });
        self.join(&[skip, done]);
    }
}
