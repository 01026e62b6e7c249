//! Statements that stay within a block.

use std::fmt::Display;

use itertools::Itertools;

use super::function::Register;
use super::{Feature, Generator, Shape, Size, Tile};

impl Generator {
    /// Works on the tiles at hand. Keeps their number, and the flags.
    pub(super) fn tile_statement(&mut self) {
        if self.state.tiles.is_empty() {
            let shape = self.shape();
            return self.pass_through(shape);
        }
        let index = self.random.usize(..self.state.tiles.len());
        let tile = self.state.tiles[index];
        match self.random.u8(..12) {
            0 => self.store(tile),
            1 => {
                let shape = if self.has(Feature::MixedShapes) { self.shape() } else { tile.shape };
                let fresh = self.fresh_tile(shape);
                self.assign(index, fresh);
            }
            2 | 3 if self.has(Feature::Permutations) => self.rotate(index),
            4 if self.has(Feature::Sharing) => {
                let other = self.partner(index);
                self.assign(other, tile);
            }
            5 if self.has(Feature::Copies) => {
                let register = self.function.define("tile", format!("COPY {}", tile.register));
                let other = self.partner(index);
                self.assign(other, Tile { register, ..tile });
            }
            6 if self.has(Feature::DeadTiles) => {
                let shape = self.shape();
                let _ = if self.random.bool() { self.fresh_tile(shape) } else { self.dot(tile) };
            }
            7 | 8 if self.has(Feature::ManyShapes) => {
                for _ in 0..self.random.u8(1..=6) {
                    let shape = self.shape();
                    self.pass_through(shape);
                }
            }
            _ => {
                let sum = self.dot(tile);
                let place =
                    if self.tries(Feature::Sharing, 3) { self.partner(index) } else { index };
                self.assign(place, sum);
            }
        }
    }

    pub(super) fn add_tile(&mut self) {
        let last = self.state.tiles.last().copied();
        let tile = match last {
            Some(last) if self.tries(Feature::Sharing, 3) => last,
            Some(last) if self.random.bool() => self.fresh_tile(last.shape),
            _ => {
                let shape = self.shape();
                self.fresh_tile(shape)
            }
        };
        self.state.tiles.push(tile);
    }

    /// Stores the old tile first, if nothing else would show it to be wrong.
    pub(super) fn assign(&mut self, index: usize, tile: Tile) {
        let old = std::mem::replace(&mut self.state.tiles[index], tile);
        let is_seen = self.observed.contains(&old.register) || self.state.tiles.contains(&old);
        if !is_seen && !self.tries(Feature::DeadTiles, 3) {
            self.store(old);
        }
    }

    /// The index of a tile that can trade places with this one.
    fn partner(&mut self, index: usize) -> usize {
        let (tiles, mixes) = (&self.state.tiles, self.has(Feature::MixedShapes));
        let fits = |&other: &usize| mixes || tiles[other].shape == tiles[index].shape;
        let others = (0..tiles.len()).filter(|&other| other != index).filter(fits).collect_vec();
        self.random.choice(others).unwrap_or(index)
    }

    fn rotate(&mut self, index: usize) {
        for _ in 0..self.random.u8(1..=2) {
            let other = self.partner(index);
            self.state.tiles.swap(index, other);
        }
    }

    fn dot(&mut self, sum: Tile) -> Tile {
        let [m, n] = sum.shape;
        let k = match self.random.choice(&self.state.tiles).map(|tile| tile.shape) {
            Some([rows, k]) if rows == m => k,
            Some([k, columns]) if columns == n => k,
            _ => self.size(),
        };
        let a = self.factor([m, k], &[sum]);
        let b = self.factor([k, n], &[sum, a]);
        let (shape, depth) = (self.shape_operands(sum.shape), self.size_operand(k, 1));
        let signs = self.random.choice(["SS", "SU", "US", "UU"]).unwrap();
        let operands = [sum, a, b].map(|tile| tile.register);
        self.observed.extend(operands);
        let text = format!("PTDPB{signs}DV {shape}, {depth}, {}", operands.iter().join(", "));
        Tile { register: self.function.define("tile", text), ..sum }
    }

    fn factor(&mut self, shape: Shape, taken: &[Tile]) -> Tile {
        let shares = self.has(Feature::Sharing);
        let fits = |tile: &&Tile| tile.shape == shape && (shares || !taken.contains(tile));
        let tiles = self.state.tiles.iter().chain(taken).filter(fits).copied().collect_vec();
        self.random.choice(tiles).filter(|_| self.random.bool()).unwrap_or_else(|| self.load(shape))
    }

    pub(super) fn pass_through(&mut self, shape: Shape) {
        let tile = self.fresh_tile(shape);
        self.store(tile);
    }

    pub(super) fn fresh_tile(&mut self, shape: Shape) -> Tile {
        if !self.one_in(3) {
            return self.load(shape);
        }
        let text = format!("PTILEZEROV {}", self.shape_operands(shape));
        Tile { register: self.function.define("tile", text), shape }
    }

    /// Later stores overwrite what it reads, so it cannot be repeated in place of a reload.
    pub(super) fn load(&mut self, shape: Shape) -> Tile {
        let opcode = if self.one_in(6) { "PTILELOADDT1V" } else { "PTILELOADDV" };
        let base = if self.one_in(8) { self.memory } else { self.state.cursor };
        let (stride, offset) = (self.random.choice([64, 64, 68, 128]), self.random.u32(..1024));
        let stride = self.function.define("gr64_nosp", format!("MOV32ri64 {}", stride.unwrap()));
        let size = self.shape_operands(shape);
        let text = format!("{opcode} {size}, {base}, 1, {stride}, {offset}, $noreg");
        Tile { register: self.function.define("tile", text), shape }
    }

    pub(super) fn store(&mut self, Tile { register, shape }: Tile) {
        let stride = self.function.define("gr64_nosp", "MOV32ri64 64");
        let (size, cursor) = (self.shape_operands(shape), self.state.cursor);
        self.function
            .emit(format!("PTILESTOREDV {size}, {cursor}, 1, {stride}, 0, $noreg, {register}"));
        self.observed.insert(register);
        self.advance(1024);
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        let text = format!("LEA64r {}, 1, $noreg, {bytes}, $noreg", self.state.cursor);
        self.state.cursor = self.function.define("gr64", text);
        // No block runs more than four times for each entry to its loop.
        self.travel += bytes * 4usize.pow(self.loop_depth);
    }

    pub(super) fn call(&mut self) {
        const EFFECTS: &str = "implicit-def $rsp, implicit-def $eflags, implicit-def $ssp, implicit $rsp, implicit $ssp";
        let argument = self.random_byte();
        self.function.emit(format!("ADJCALLSTACKDOWN64 0, 0, 0, {EFFECTS}"));
        self.function.emit(format!("$edi = COPY {argument}"));
        self.function.emit("CALL64pcrel32 target-flags(x86-plt) @clobber, csr_64, implicit $rsp, implicit $ssp, implicit $edi, implicit-def $eax");
        self.function.emit(format!("ADJCALLSTACKUP64 0, 0, {EFFECTS}"));
        if self.one_in(3) {
            return;
        }
        let result = self.function.define("gr32", "COPY $eax");
        if self.tries(Feature::LateShapes, 2) {
            let result = self.function.define("gr16", format!("COPY {result}.sub_16bit"));
            return self.add_size(result);
        }
        self.function
            .emit(format!("MOV32mr {}, 1, $noreg, 0, $noreg, {result}", self.state.cursor));
        self.advance(4);
    }

    fn random_byte(&mut self) -> Register {
        let (cursor, offset) = (self.state.cursor, self.random.u32(..1024));
        self.function.define("gr32", format!("MOVZX32rm8 {cursor}, 1, $noreg, {offset}, $noreg"))
    }

    /// A `gr16` that differs from run to run and from turn to turn.
    pub(super) fn noise(&mut self) -> Register {
        let byte = self.random_byte();
        self.function.define("gr16", format!("COPY {byte}.sub_16bit"))
    }

    pub(super) fn compute(
        &mut self,
        operation: &str,
        left: Register,
        right: impl Display,
    ) -> Register {
        let text = format!("{operation}16ri {left}, {right}, implicit-def $eflags");
        self.function.define("gr16", text)
    }

    /// Leaves the flags as the instruction that defines the rows sets them.
    pub(super) fn add_size(&mut self, noise: Register) {
        let mask = if self.one_in(3) { 15 } else { 7 };
        let less_one = self.compute("AND", noise, mask);
        let scaled = self.compute("SHL", less_one, 2);
        let bytes = self.compute("ADD", scaled, 4);
        let rows = self.compute("ADD", less_one, 1);
        self.state.sizes.push(Size::Narrow([rows, bytes]));
    }

    /// Favours the newest size, whose scope is the shortest.
    pub(super) fn size(&mut self) -> Size {
        let newest = self.one_in(4).then(|| self.state.sizes.last()).flatten();
        *newest.or_else(|| self.random.choice(&self.state.sizes)).unwrap()
    }

    pub(super) fn shape(&mut self) -> Shape {
        [self.size(), self.size()]
    }

    /// A shape with this size on one side or the other.
    pub(super) fn shape_with(&mut self, size: Size) -> Shape {
        let mut shape = [size, self.size()];
        self.random.shuffle(&mut shape);
        shape
    }

    fn shape_operands(&mut self, [rows, columns]: Shape) -> String {
        format!("{}, {}", self.size_operand(rows, 0), self.size_operand(columns, 1))
    }

    fn size_operand(&mut self, size: Size, axis: usize) -> Register {
        self.size_in(self.function.current(), size, axis)
    }

    /// The size in a `gr16` at the end of a block: in rows for axis 0, in bytes for axis 1.
    pub(super) fn size_in(&mut self, block: usize, size: Size, axis: usize) -> Register {
        let text = match size {
            Size::Narrow(forms) => return forms[axis],
            Size::Wide(forms) => format!("COPY {}.sub_16bit", forms[axis]),
            Size::Constant(rows) => format!("MOV16ri {}", [rows, 4 * rows][axis]),
        };
        self.function.define_in(block, "gr16", text)
    }
}
