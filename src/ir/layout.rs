//! The data layout: how large types are and where fields lie.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Shape, Type, Types};

/// Named types nested deeper than this, or within themselves, have no size.
const MAX_DEPTH: usize = 256;

/// Sizes are in bits and alignments in bytes.
#[derive(Clone, Debug)]
pub struct DataLayout {
    integers: BTreeMap<u64, u64>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    pointers: BTreeMap<u64, Pointer>,
    aggregate: u64,
}

#[derive(Clone, Copy, Debug)]
struct Pointer {
    bits: u64,
    align: u64,
    index_bits: u64,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            integers: [(8, 1), (16, 2), (32, 4), (64, 4)].into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            pointers: [(0, Pointer { bits: 64, align: 8, index_bits: 64 })].into(),
            aggregate: 1,
        }
    }
}

impl DataLayout {
    /// Reads the string of `target datalayout`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut layout = Self::default();
        for part in text.split('-') {
            layout
                .read_part(part)
                .ok_or_else(|| format!("`{part}` is not a valid data layout entry"))?;
        }
        Ok(layout)
    }

    fn read_part(&mut self, part: &str) -> Option<()> {
        let Some(kind @ ('i' | 'f' | 'v' | 'p' | 'a')) = part.chars().next() else {
            return Some(()); // Byte order, mangling and the like do not bear on sizes.
        };
        let fields = part.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let number = |field: &str| match field.split('(').next()? {
            "" => Some(0),
            digits => digits.parse::<u32>().ok().map(u64::from),
        };
        let numbers: Vec<u64> = fields.split(':').map(number).collect::<Option<_>>()?;
        let align = |index: usize| Some((numbers.get(index)? / 8).max(1));
        match kind {
            'i' => _ = self.integers.insert(numbers[0], align(1)?),
            'f' => _ = self.floats.insert(numbers[0], align(1)?),
            'v' => _ = self.vectors.insert(numbers[0], align(1)?),
            'a' => self.aggregate = align(1)?,
            _ => {
                let bits = *numbers.get(1)?;
                let index_bits = numbers.get(4).copied().unwrap_or(bits);
                self.pointers.insert(numbers[0], Pointer { bits, align: align(2)?, index_bits });
            }
        }
        Some(())
    }

    fn pointer(&self, space: u32) -> Pointer {
        *self.pointers.get(&space.into()).unwrap_or(&self.pointers[&0])
    }

    /// The width in which addresses of this space are computed.
    pub fn index_bits(&self, space: u32) -> u64 {
        self.pointer(space).index_bits
    }
}

#[derive(Clone)]
struct Measure {
    bits: u64,
    align: u64,
    offsets: Option<Rc<[u64]>>,
}

impl Measure {
    fn stride(&self) -> Option<u64> {
        self.bits.div_ceil(8).checked_next_multiple_of(self.align)
    }
}

/// Measures types, remembering each. Opaque, scalable and absurdly large types give `None`.
pub struct Sizes<'a> {
    layout: &'a DataLayout,
    types: &'a Types,
    known: FxHashMap<Type, Option<Measure>>,
}

impl<'a> Sizes<'a> {
    pub fn new(layout: &'a DataLayout, types: &'a Types) -> Self {
        Self { layout, types, known: FxHashMap::default() }
    }

    /// The bytes that a load or store touches.
    pub fn size(&mut self, ty: Type) -> Option<u64> {
        Some(self.measure(ty, 0)?.bits.div_ceil(8))
    }

    /// The bytes between neighbours in an array.
    pub fn stride(&mut self, ty: Type) -> Option<u64> {
        self.measure(ty, 0)?.stride()
    }

    pub fn field_offset(&mut self, ty: Type, field: i64) -> Option<u64> {
        self.measure(ty, 0)?.offsets?.get(usize::try_from(field).ok()?).copied()
    }

    fn measure(&mut self, ty: Type, depth: usize) -> Option<Measure> {
        if let Some(known) = self.known.get(&ty) {
            return known.clone();
        }
        let measure = if depth < MAX_DEPTH { self.compute(ty, depth + 1) } else { None };
        self.known.insert(ty, measure.clone());
        measure
    }

    fn compute(&mut self, ty: Type, depth: usize) -> Option<Measure> {
        let layout = self.layout;
        let plain = |bits, align| Some(Measure { bits, align, offsets: None });
        let listed = |table: &BTreeMap<u64, u64>, bits: u64| {
            plain(bits, table.get(&bits).copied().unwrap_or(bits.div_ceil(8).next_power_of_two()))
        };
        match *self.types.shape(ty) {
            Shape::Integer(bits) => {
                let wider = layout.integers.range(u64::from(bits)..).next();
                plain(bits.into(), *wider.or(layout.integers.last_key_value())?.1)
            }
            Shape::Float { bits, .. } => listed(&layout.floats, bits.into()),
            Shape::Pointer { space, .. } => {
                plain(layout.pointer(space).bits, layout.pointer(space).align)
            }
            Shape::Vector { lanes, scalable: false, element } => listed(
                &layout.vectors,
                self.measure(element, depth)?.bits.checked_mul(lanes.into())?,
            ),
            Shape::Array { count, element } => {
                let element = self.measure(element, depth)?;
                plain(element.stride()?.checked_mul(count)?.checked_mul(8)?, element.align)
            }
            Shape::Struct { ref fields, packed } => {
                let (mut offsets, mut end, mut widest) = (Vec::new(), 0u64, 1);
                for &field in fields {
                    let field = self.measure(field, depth)?;
                    let align = if packed { 1 } else { field.align };
                    let offset = end.checked_next_multiple_of(align)?;
                    offsets.push(offset);
                    end = offset.checked_add(field.stride()?)?;
                    widest = widest.max(align);
                }
                Some(Measure {
                    bits: end.checked_next_multiple_of(widest)?.checked_mul(8)?,
                    align: if packed { 1 } else { widest.max(layout.aggregate) },
                    offsets: Some(offsets.into()),
                })
            }
            _ => None,
        }
    }
}
