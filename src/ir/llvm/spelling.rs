//! What each value and block is called in a patched function.

use index_vec::IndexVec;

use crate::ir::{BlockId, Function, Kind, Label, Local, NewId, Operand, Patch, Unit, ValueId};

#[derive(Clone, Copy)]
enum Fate<'a> {
    Kept,
    Replaced(Operand<'a>),
    Gone,
}

#[derive(Clone, Copy)]
enum NewName<'a> {
    Fresh(&'a str, u64),
    /// That of the instruction in whose place it stands, so that the uses stay as they are.
    Inherited(ValueId),
}

pub struct Spelling<'a> {
    unit: &'a Unit<'a>,
    function: &'a Function<'a>,
    fates: Vec<Fate<'a>>,
    new: IndexVec<NewId, NewName<'a>>,
    /// The numbers of the values and then of the blocks; empty if none changes.
    numbers: Vec<u32>,
    /// A suffix above this one makes any name unique.
    suffix: u64,
}

impl<'a> Spelling<'a> {
    pub fn new(unit: &'a Unit, function: &'a Function, patch: &'a Patch) -> Self {
        let values = function.values.iter().map(|value| unit.values[value].name);
        let labels = values.chain(function.blocks.iter().map(|block| unit.blocks[block].name));
        let suffix = labels.filter_map(|label| numeric_suffix(label, unit.text)).max().unwrap_or(0);
        let mut fates = vec![Fate::Kept; function.values.count()];
        let mut new: IndexVec<NewId, _> = patch.added.iter().map(|_| None).collect();
        for &value in &patch.removed {
            fates[function.values.offset(value)] = Fate::Gone;
        }
        for &(value, by) in &patch.replaced {
            let fate = &mut fates[function.values.offset(value)];
            *fate = match (*fate, by) {
                (Fate::Gone, Operand::New(heir))
                    if new[heir].is_none()
                        && Some(patch.added[heir].at) == function.flow.before(unit, value)
                        && unit.values[value].kind == Kind::Ordinary =>
                {
                    new[heir] = Some(NewName::Inherited(value));
                    Fate::Kept
                }
                _ => Fate::Replaced(by),
            };
        }
        let mut spelling =
            Self { unit, function, fates, new: IndexVec::new(), numbers: Vec::new(), suffix };
        for (inherited, added) in new.into_iter().zip(&patch.added) {
            let name = inherited.unwrap_or_else(|| {
                NewName::Fresh(added.stem.unwrap_or(""), spelling.fresh_suffix())
            });
            spelling.new.push(name);
        }
        spelling.renumber(patch);
        spelling
    }

    pub fn fresh_suffix(&mut self) -> u64 {
        self.suffix += 1;
        self.suffix
    }

    /// Closes the gaps that removed instructions leave, since LLVM 15 to 17 allow none.
    fn renumber(&mut self, patch: &Patch) {
        let (unit, function) = (self.unit, self.function);
        let mut lost = vec![false; function.values.count()];
        for &value in &patch.removed {
            let offset = function.values.offset(value);
            lost[offset] = matches!(unit.values[value].name, Label::Number(_))
                && !matches!(self.fates[offset], Fate::Kept);
        }
        if !lost.contains(&true) {
            return;
        }
        let blocks = function.blocks.iter().flat_map(|block| {
            std::iter::once(Local::Block(block))
                .chain(unit.blocks[block].instructions.iter().map(Local::Value))
        });
        let order = function.arguments.iter().map(Local::Value).chain(blocks);
        let numbered = order.filter(|&local| matches!(self.label(local), Label::Number(_)));
        let mut numbers = vec![0; function.values.count() + function.blocks.count()];
        let slots =
            numbered.map(|local| self.slot(local)).filter(|&slot| lost.get(slot) != Some(&true));
        for (number, slot) in (0..).zip(slots) {
            numbers[slot] = number;
        }
        self.numbers = numbers;
    }

    fn slot(&self, local: Local) -> usize {
        match local {
            Local::Value(value) => self.function.values.offset(value),
            Local::Block(block) => {
                self.function.values.count() + self.function.blocks.offset(block)
            }
        }
    }

    fn label(&self, local: Local) -> Label {
        match local {
            Local::Value(value) => self.unit.values[value].name,
            Local::Block(block) => self.unit.blocks[block].name,
        }
    }

    pub fn is_renumbered(&self, local: Local) -> bool {
        let new = self.numbers.get(self.slot(local));
        matches!((self.label(local), new), (Label::Number(old), Some(&new)) if old != new)
    }

    /// What a use of `value` has to say instead of its name.
    pub fn substitute(&self, value: ValueId) -> Option<Operand<'a>> {
        match self.fates[self.function.values.offset(value)] {
            Fate::Kept => None,
            Fate::Replaced(by) => Some(by),
            Fate::Gone => Some(Operand::Constant("poison")), // For debug uses, or after `erase`.
        }
    }

    /// Writes the name without its `%`.
    pub fn bare(&self, local: Local, out: &mut String) {
        match self.label(local) {
            Label::Number(old) => out.push_str(
                itoa::Buffer::new().format(*self.numbers.get(self.slot(local)).unwrap_or(&old)),
            ),
            Label::Text(span) => out.push_str(span.of(self.unit.text)),
            Label::None => unreachable!("what has no name has no uses"),
        }
    }

    pub fn block(&self, block: BlockId, out: &mut String) {
        out.push('%');
        self.bare(Local::Block(block), out);
    }

    pub fn operand(&self, operand: Operand, out: &mut String) {
        match operand {
            Operand::Constant(text) => out.push_str(text),
            Operand::Value(value) if matches!(self.unit.values[value].name, Label::None) => {
                out.push_str(self.unit.values[value].span.of(self.unit.text));
            }
            Operand::Value(value) => {
                out.push('%');
                self.bare(Local::Value(value), out);
            }
            Operand::New(new) => match self.new[new] {
                NewName::Fresh(stem, suffix) => {
                    out.extend(["%", stem, ".", itoa::Buffer::new().format(suffix)])
                }
                NewName::Inherited(value) => self.operand(Operand::Value(value), out),
            },
        }
    }
}

/// The 12 of `%sum.12`.
fn numeric_suffix(label: Label, text: &str) -> Option<u64> {
    let Label::Text(span) = label else { return None };
    let (_, digits) = span.of(text).trim_end_matches('"').rsplit_once('.')?;
    digits.parse().ok().filter(|&suffix| suffix < u64::MAX / 2)
}
