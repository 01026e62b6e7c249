//! The types of columns. They are called sorts here, to keep them apart from the IR's types.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

id!(SortId);

pub const NUMBER: SortId = SortId::from_raw_unchecked(0);
pub const SYMBOL: SortId = SortId::from_raw_unchecked(1);

pub struct Sorts<'t> {
    /// Each sort's name, and the sort that it is a subtype of.
    sorts: IndexVec<SortId, (&'t str, Option<SortId>)>,
    by_name: FxHashMap<&'t str, SortId>,
}

impl<'t> Sorts<'t> {
    pub fn new() -> Self {
        let mut sorts = Self { sorts: IndexVec::new(), by_name: FxHashMap::default() };
        sorts.declare("number");
        sorts.declare("symbol");
        sorts
    }

    /// `None` if the name is taken.
    pub fn declare(&mut self, name: &'t str) -> Option<SortId> {
        if self.by_name.contains_key(name) {
            return None;
        }
        let sort = self.sorts.push((name, None));
        self.by_name.insert(name, sort);
        Some(sort)
    }

    /// Fails if that would make a cycle.
    pub fn set_parent(&mut self, sort: SortId, parent: SortId) -> bool {
        let acyclic = !self.is_within(parent, sort);
        self.sorts[sort].1 = Some(parent).filter(|_| acyclic);
        acyclic
    }

    pub fn find(&self, name: &str) -> Option<SortId> {
        self.by_name.get(name).copied()
    }

    pub fn name(&self, sort: SortId) -> &'t str {
        self.sorts[sort].0
    }

    pub fn is_within(&self, sort: SortId, outer: SortId) -> bool {
        std::iter::successors(Some(sort), |&sort| self.sorts[sort].1).any(|sort| sort == outer)
    }

    /// The narrower of two sorts, if one lies within the other.
    pub fn meet(&self, a: SortId, b: SortId) -> Option<SortId> {
        [(a, b), (b, a)]
            .into_iter()
            .find(|&(inner, outer)| self.is_within(inner, outer))
            .map(|(inner, _)| inner)
    }
}
