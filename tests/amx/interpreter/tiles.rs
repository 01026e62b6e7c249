//! Tile instructions. A pseudo takes its shapes from operands, a real one from the configuration.

use std::rc::Rc;

use super::syntax::{Instruction, Operand};
use super::{Fault, JUNK, Machine, Value, Writes, result};

const TILES: [&str; 8] = ["$tmm0", "$tmm1", "$tmm2", "$tmm3", "$tmm4", "$tmm5", "$tmm6", "$tmm7"];

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    rows: usize,
    bytes: usize,
}

#[derive(Clone)]
pub struct Tile {
    shape: Shape,
    rows: [[u8; 64]; 16],
}

impl<'a> Machine<'a> {
    pub(super) fn tile_instruction(
        &mut self,
        instruction: &Instruction<'a>,
    ) -> Result<Writes<'a>, Fault> {
        let tile = match (instruction.opcode, &instruction.operands[..]) {
            ("LDTILECFG", address) => return self.configure(address),
            ("TILEZERO", []) => Tile::filled(self.configured(result(instruction)?)?, 0),
            ("PTILEZEROV", &[rows, bytes]) => Tile::filled(self.stated(rows, bytes)?, 0),
            ("TILELOADD" | "TILELOADDT1", address) => {
                self.load(self.configured(result(instruction)?)?, address)?
            }
            ("PTILELOADDV" | "PTILELOADDT1V", [rows, bytes, address @ ..]) => {
                self.load(self.stated(*rows, *bytes)?, address)?
            }
            ("TILESTORED", [address @ .., tile]) => {
                return self.store(&*self.physical(*tile)?, address);
            }
            ("PTILESTOREDV", [rows, bytes, address @ .., tile]) => {
                return self.store(&*self.shaped(*tile, self.stated(*rows, *bytes)?)?, address);
            }
            ("TDPBSSD" | "TDPBSUD" | "TDPBUSD" | "TDPBUUD", &[sum, a, b]) => {
                let names = [name(sum)?, name(a)?, name(b)?];
                require(result(instruction)? == names[0], "the result is not the accumulator")?;
                let differ = names[0] != names[1] && names[0] != names[2] && names[1] != names[2];
                require(differ, "operands share a tile")?;
                let tiles = [self.physical(sum)?, self.physical(a)?, self.physical(b)?];
                dot(&instruction.opcode[4..6], tiles)?
            }
            ("PTDPBSSDV" | "PTDPBSUDV" | "PTDPBUSDV" | "PTDPBUUDV", &[m, n, k, sum, a, b]) => {
                let (outer, left) = (self.stated(m, n)?, self.stated(m, k)?);
                let right = Shape { rows: left.bytes / 4, ..outer };
                let tiles =
                    [self.shaped(sum, outer)?, self.shaped(a, left)?, self.shaped(b, right)?];
                dot(&instruction.opcode[5..7], tiles)?
            }
            _ => return Err("an unknown opcode".into()),
        };
        Ok(vec![(result(instruction)?, Value::Tile(Rc::new(tile)))])
    }

    fn configure(&mut self, address: &[Operand]) -> Result<Writes<'a>, Fault> {
        let block = self.bytes(self.address(address)?, 64)?;
        require(block[0] == 1, "ldtilecfg: the palette is not 1")?;
        let mut reserved = [1..16, 32..48, 56..64].into_iter().flatten();
        require(reserved.all(|index| block[index] == 0), "ldtilecfg: a reserved byte is set")?;
        let shapes: [Shape; 8] = std::array::from_fn(|index| Shape {
            rows: block[48 + index].into(),
            bytes: u16::from_le_bytes([block[16 + 2 * index], block[17 + 2 * index]]).into(),
        });
        let is_legal =
            |&Shape { rows, bytes }| rows <= 16 && bytes <= 64 && (rows == 0) == (bytes == 0);
        require(shapes.iter().all(is_legal), "ldtilecfg: an illegal shape")?;
        self.configuration = Some(shapes);
        self.cost += 1;
        let zeros = shapes.map(|shape| Value::Tile(Rc::new(Tile::filled(shape, 0))));
        Ok(TILES.into_iter().zip(zeros).collect())
    }

    fn configured(&self, name: &str) -> Result<Shape, Fault> {
        let index = TILES.iter().position(|&tile| tile == name).ok_or("not a physical tile")?;
        let shape = self.configuration.ok_or("no configuration is loaded")?[index];
        require(shape.rows > 0, "the tile is not configured")?;
        Ok(shape)
    }

    fn stated(&self, rows: Operand, bytes: Operand) -> Result<Shape, Fault> {
        let (rows, bytes) = (self.number(rows)? as usize, self.number(bytes)? as usize);
        require((1..=16).contains(&rows) && (1..=64).contains(&bytes), "an illegal shape")?;
        Ok(Shape { rows, bytes })
    }

    /// An undefined register may be spilled, whereas the source never uses an undefined tile.
    fn physical(&self, operand: Operand) -> Result<Rc<Tile>, Fault> {
        let shape = self.configured(name(operand)?)?;
        match self.value(operand)? {
            Value::Undefined => Ok(Rc::new(Tile::filled(shape, JUNK))),
            _ => self.shaped(operand, shape),
        }
    }

    fn shaped(&self, operand: Operand, shape: Shape) -> Result<Rc<Tile>, Fault> {
        match self.value(operand)? {
            Value::Tile(tile) if tile.shape == shape => Ok(tile),
            _ => Err("an operand is no tile of the stated shape".into()),
        }
    }

    fn load(&mut self, shape: Shape, address: &[Operand]) -> Result<Tile, Fault> {
        let mut tile = Tile::filled(shape, 0);
        self.each_row(shape, address, |row, bytes| {
            tile.rows[row][..bytes.len()].copy_from_slice(bytes);
        })?;
        Ok(tile)
    }

    fn store(&mut self, tile: &Tile, address: &[Operand]) -> Result<Writes<'a>, Fault> {
        self.each_row(tile.shape, address, |row, bytes| {
            bytes.copy_from_slice(&tile.rows[row][..bytes.len()]);
        })?;
        Ok(vec![])
    }

    fn each_row(
        &mut self,
        shape: Shape,
        address: &[Operand],
        mut visit: impl FnMut(usize, &mut [u8]),
    ) -> Result<(), Fault> {
        require(shape.bytes.is_multiple_of(4), "a row is no whole number of words")?;
        let (start, stride) = self.address_parts(address)?;
        for row in 0..shape.rows {
            visit(
                row,
                self.bytes(start.wrapping_add(stride.wrapping_mul(row as u64)), shape.bytes)?,
            );
        }
        self.cost += 1;
        Ok(())
    }
}

impl Tile {
    fn filled(shape: Shape, byte: u8) -> Self {
        Tile { shape, rows: [[byte; 64]; 16] }
    }
}

/// `signs` has an `S` or a `U` for each factor.
fn dot(signs: &str, [sum, a, b]: [Rc<Tile>; 3]) -> Result<Tile, Fault> {
    let Shape { rows, bytes } = sum.shape;
    let fits = a.shape == Shape { rows, bytes: 4 * b.shape.rows } && b.shape.bytes == bytes;
    require(fits && bytes.is_multiple_of(4), "the shapes of a dot product do not match")?;
    let widen = |tile: &Tile, is_signed| -> Vec<[i32; 64]> {
        let lane = |byte: u8| if is_signed { i32::from(byte as i8) } else { byte.into() };
        tile.rows[..tile.shape.rows].iter().map(|row| row.map(lane)).collect()
    };
    let (a, b) = (widen(&a, signs.starts_with('S')), widen(&b, signs.ends_with('S')));
    let mut sum = Rc::unwrap_or_clone(sum);
    for (row, left) in sum.rows.iter_mut().zip(&a) {
        for (column, cell) in row[..bytes].as_chunks_mut().0.iter_mut().enumerate() {
            let mut total = i32::from_le_bytes(*cell);
            for (x, right) in left.as_chunks::<4>().0.iter().zip(&b) {
                let y = &right[4 * column..][..4];
                total = total.wrapping_add(x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3]);
            }
            *cell = total.to_le_bytes();
        }
    }
    Ok(sum)
}

fn name(operand: Operand<'_>) -> Result<&str, Fault> {
    match operand {
        Operand::Register(register) => Ok(register.name),
        _ => Err("not a physical tile".into()),
    }
}

fn require(holds: bool, fault: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(fault.into()) }
}
