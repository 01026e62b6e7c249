//! A value as a row of lanes: its vectors, arrays and structs flattened in order.
//!
//! Every type has at least one lane, so that "no lane" can always mean "no part of it".

use std::collections::hash_map::Entry;
use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Shape, Type, Types};
use crate::symbols::Symbols;

/// A type that would have more lanes, or nest deeper, is not split and counts as one lane.
const MAX_LANES: u64 = 1024;
const MAX_DEPTH: u32 = 64;
/// A longer splat is not worth spelling out for the sake of some lanes.
const MAX_SPLAT: usize = 64;

#[derive(Clone, Copy, PartialEq)]
struct Split {
    count: u32,
    depth: u32,
}

pub struct Lanes<'a> {
    types: &'a Types,
    known: FxHashMap<Type, Option<Split>>,
}

/// A stretch of a constant's text that lists no members: a scalar, `undef`, a splat and so on.
pub struct Part<'t> {
    pub text: &'t str,
    pub ty: Type,
    pub lanes: Range<u32>,
}

impl<'t> Part<'t> {
    /// The text of each of its lanes.
    pub fn lane(&self) -> &'t str {
        self.splatted()
            .and_then(|typed| typed.split_once(' '))
            .map_or(self.text, |(_, value)| value)
    }

    /// The `i32 1` of `splat (i32 1)`.
    fn splatted(&self) -> Option<&'t str> {
        self.text.strip_prefix("splat (")?.strip_suffix(')')
    }
}

impl<'a> Lanes<'a> {
    pub fn new(types: &'a Types) -> Self {
        let mut lanes = Self { types, known: FxHashMap::default() };
        // Named types can nest deeper than the call stack.
        let mut work: Vec<_> = types.iter().map(|(ty, _)| (ty, false)).collect();
        while let Some((ty, has_members)) = work.pop() {
            if has_members {
                lanes.known.insert(ty, lanes.measure(ty));
            } else if let Entry::Vacant(unmeasured) = lanes.known.entry(ty) {
                unmeasured.insert(None);
                work.push((ty, true));
                match types.shape(ty) {
                    Shape::Struct { fields, .. } => work.extend(fields.iter().map(|&f| (f, false))),
                    &Shape::Array { element, .. } => work.push((element, false)),
                    _ => {}
                }
            }
        }
        // Only a type that contains itself, which LLVM refuses, measures differently a second time.
        if types.iter().any(|(ty, _)| lanes.measure(ty) != lanes.known[&ty]) {
            lanes.known.values_mut().for_each(|split| *split = None);
        }
        lanes
    }

    fn measure(&self, ty: Type) -> Option<Split> {
        let depth = |ty| self.known[&ty].map_or(0, |split| split.depth) + 1;
        let (count, depth) = match *self.types.shape(ty) {
            Shape::Vector { scalable: true, .. } => return None,
            Shape::Vector { lanes, .. } => (lanes.into(), 0),
            Shape::Array { count, element } => {
                (count.saturating_mul(self.count(element).into()), depth(element))
            }
            Shape::Struct { ref fields, .. } => (
                fields.iter().map(|&field| u64::from(self.count(field))).sum(),
                fields.iter().map(|&field| depth(field)).max().unwrap_or(0),
            ),
            _ => (1, 0),
        };
        (count <= MAX_LANES && depth <= MAX_DEPTH)
            .then_some(Split { count: count.max(1) as u32, depth })
    }

    pub fn count(&self, ty: Type) -> u32 {
        self.known[&ty].map_or(1, |split| split.count)
    }

    pub fn is_split(&self, ty: Type) -> bool {
        self.known[&ty].is_some()
    }

    /// The type of a struct's or array's member, and the lane at which it starts.
    pub fn member(&self, ty: Type, index: u32) -> Option<(Type, u32)> {
        match *self.types.shape(ty) {
            _ if !self.is_split(ty) => None,
            Shape::Array { count, element } if u64::from(index) < count => {
                Some((element, index * self.count(element)))
            }
            Shape::Struct { ref fields, .. } => {
                let (before, rest) = fields.split_at_checked(index as usize)?;
                Some((*rest.first()?, before.iter().map(|&field| self.count(field)).sum()))
            }
            _ => None,
        }
    }

    /// Visits the lanes of each scalar, vector and unsplit type within `ty`, counted from `first`.
    pub fn for_each_leaf(&self, ty: Type, first: u32, visit: &mut impl FnMut(Range<u32>)) {
        match self.types.shape(ty) {
            Shape::Void => {}
            Shape::Struct { .. } | Shape::Array { .. } if self.is_split(ty) => (0..)
                .map_while(|index| self.member(ty, index))
                .for_each(|(member, start)| self.for_each_leaf(member, first + start, visit)),
            _ => visit(first..first + self.count(ty)),
        }
    }

    /// Whether the text of a constant gives its lanes, in a list or as a splat.
    pub fn is_literal(&self, text: &str, ty: Type) -> bool {
        (text.starts_with(['<', '[', '{']) || text.starts_with("splat")) && self.is_split(ty)
    }

    /// Visits the parts of a constant in order. They cover each lane once.
    pub fn for_each_part<'t>(
        &self,
        Part { text, ty, lanes }: Part<'t>,
        symbols: &Symbols,
        visit: &mut impl FnMut(Part<'t>),
    ) {
        let shape = self.types.shape(ty);
        let brackets = if matches!(shape, Shape::Struct { packed: true, .. }) { 2 } else { 1 };
        let list = (text.starts_with(['<', '[', '{']) && self.is_split(ty))
            .then(|| text.get(brackets..text.len().checked_sub(brackets)?))
            .flatten();
        let (mut list, mut next) = (list.unwrap_or(""), lanes.start);
        for index in 0.. {
            let member = match *shape {
                Shape::Vector { element, .. } => (next < lanes.end).then_some((element, 1)),
                _ => self.member(ty, index).map(|(member, _)| (member, self.count(member))),
            };
            let Some((ty, count)) = member else { break };
            let Some((text, rest)) = first_value(list, &symbols[ty]) else { break };
            let part = Part { text, ty, lanes: next..next + count };
            match shape {
                Shape::Vector { .. } => visit(part),
                _ => self.for_each_part(part, symbols, visit),
            }
            (list, next) = (rest, next + count);
        }
        if next < lanes.end {
            // A list that cannot be followed, as through a comment, has no text to go by.
            let text = if next == lanes.start { text } else { "" };
            visit(Part { text, ty, lanes: next..lanes.end });
        }
    }

    /// Appends a constant with `poison` in each lane that is `wanted` and that its text gives.
    pub fn write_poisoned(
        &self,
        (text, ty): (&str, Type),
        wanted: impl Fn(u32) -> bool,
        symbols: &Symbols,
        out: &mut String,
    ) {
        let mut copied = 0;
        self.for_each_part(Part { text, ty, lanes: 0..self.count(ty) }, symbols, &mut |part| {
            let is_whole = part.lanes.clone().all(&wanted);
            let splat = part
                .splatted()
                .filter(|_| part.lanes.len() <= MAX_SPLAT && part.lanes.clone().any(&wanted));
            if part.text.is_empty() || !is_whole && splat.is_none() {
                return;
            }
            let start = part.text.as_ptr().addr() - text.as_ptr().addr();
            out.push_str(&text[copied..start]);
            copied = start + part.text.len();
            let Some(typed) = splat.filter(|_| !is_whole) else { return out.push_str("poison") };
            for lane in part.lanes.clone() {
                out.push_str(if lane == part.lanes.start { "<" } else { ", " });
                if wanted(lane) {
                    let _ = write!(out, "{} poison", &symbols[self.types.scalar(part.ty)]);
                } else {
                    out.push_str(typed);
                }
            }
            out.push('>');
        });
        out.push_str(&text[copied..]);
    }
}

/// Takes `TYPE VALUE,` from a list, and returns the value and the rest.
#[inline]
fn first_value<'t>(list: &'t str, ty: &str) -> Option<(&'t str, &'t str)> {
    let rest = list.trim_ascii_start().strip_prefix(ty)?.strip_prefix(' ')?;
    let (mut depth, mut is_quoted) = (0, false);
    for (at, byte) in rest.bytes().enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b',' if depth == 0 => return Some((rest[..at].trim_ascii(), &rest[at + 1..])),
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            b';' | b'/' => return None,
            _ => {}
        }
    }
    Some((rest.trim_ascii(), ""))
}
