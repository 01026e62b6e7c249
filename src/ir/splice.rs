//! What the writers share: they change a function by splicing its text, so all else keeps its bytes.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Detail, Function, Local, Operand, Patch, Role, Unit};
use crate::diagnostic::Span;

pub const BREAKS: [char; 2] = ['\r', '\n'];

/// New lines end as the first line of `text` does.
pub fn line_ending(text: &str) -> &'static str {
    let rest = text.find(BREAKS).map_or("", |end| &text[end..]);
    ["\r\n", "\r"].into_iter().find(|ending| rest.starts_with(ending)).unwrap_or("\n")
}

#[derive(Default)]
pub struct Splices {
    /// Ranges of the input, each with the range of `text` that takes its place.
    ranges: Vec<(Span, Span)>,
    text: String,
}

impl Splices {
    pub fn for_patch(patch: &Patch) -> Self {
        Self {
            ranges: Vec::with_capacity(
                patch.added.len() + patch.removed.len() + patch.respelled.len(),
            ),
            text: String::with_capacity(100 * patch.added.len() + patch.spellings.len()),
        }
    }

    /// Insertions at one offset keep their order.
    pub fn replace(&mut self, old: Range<usize>, write: impl FnOnce(&mut String)) {
        let start = self.text.len();
        write(&mut self.text);
        self.ranges.push((Span::new(old.start, old.end), Span::new(start, self.text.len())));
    }

    /// Appends the `whole` stretch of `input`, as changed.
    pub fn apply(mut self, input: &str, whole: Span, out: &mut String) {
        self.ranges.sort_by_key(|(old, _)| (old.start, old.start != old.end, Reverse(old.end)));
        let mut copied = whole.start;
        for (old, new) in self.ranges {
            // A name within a removed instruction needs no renaming.
            if old.start >= copied || old.start == old.end {
                out.push_str(Span { start: copied, end: old.start.max(copied) }.of(input));
                out.push_str(new.of(&self.text));
                copied = copied.max(old.end);
            }
        }
        out.push_str(Span { start: copied, ..whole }.of(input));
    }
}

/// Where each rewired operand is in the text, and what it now reads.
pub fn rewired_mentions<'a>(
    unit: &Unit,
    function: &Function,
    patch: &Patch<'a>,
) -> FxHashMap<Span, Operand<'a>> {
    let mut spans: FxHashMap<_, SmallVec<[Span; 2]>> = FxHashMap::default();
    for &(user, index, _) in &patch.rewired {
        spans.entry((user, unit.operands(user)[index])).or_default();
    }
    for mention in
        unit.mentions[function.mentions.range()].iter().take_while(|_| !patch.rewired.is_empty())
    {
        if let (Role::Use(user), Local::Value(used)) = (mention.role, mention.target) {
            spans.entry((user, used)).and_modify(|spans| spans.push(mention.span));
        }
    }
    let place = |&(user, index, new): &(_, usize, _)| {
        let operands = unit.operands(user);
        let spans = &spans[&(user, operands[index])];
        let earlier = operands[..index].iter().filter(|&&other| other == operands[index]).count();
        // A callee is the last operand, but the first in the text.
        let is_callee = unit.details(user).iter().any(|detail| matches!(detail, Detail::Indirect))
            && operands.last() == Some(&operands[index]);
        (spans[(earlier + usize::from(is_callee)) % spans.len()], new)
    };
    patch.rewired.iter().map(place).collect()
}
