//! The language of the e-graph.
//!
//! A value of the input is a leaf, and never shares a class with another. A rewrite may remove
//! poison, or hold only within a proposal, so what a value may become hangs from its class by a
//! one-way [`Head::Route`]. Equalities between new terms are plain unions.

use egg::{Analysis, DidMerge, Id, Language};
use smallvec::SmallVec;

use super::instances::InstanceId;
use crate::ir::{Type, ValueId};
use crate::lang::Word;

pub type Graph = egg::EGraph<Node, Describe>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub head: Head,
    pub ty: Type,
    pub children: SmallVec<[Id; 4]>,
}

/// egg clones each node twice, and the derived way copies the children one by one.
impl Clone for Node {
    fn clone(&self) -> Self {
        Self { children: SmallVec::from_slice(&self.children), ..*self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Head {
    Value(ValueId),
    /// With the point where it runs, if it names one.
    Instance(InstanceId, Option<Word>),
    /// To its one child. `owner` keeps two routes to one place from being merged.
    Route {
        owner: u32,
        route: Route,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Route {
    /// To what the value is as it stands.
    Read,
    Rewrite,
    Proposal(Word),
}

impl Language for Node {
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Self) -> bool {
        (self.head, self.ty) == (other.head, other.ty)
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub ty: Type,
    /// The value of the input that the class is.
    pub value: Option<ValueId>,
}

#[derive(Default)]
pub struct Describe;

impl Analysis<Node> for Describe {
    type Data = Description;

    fn make(_: &mut Graph, node: &Node, _: Id) -> Description {
        Description {
            ty: node.ty,
            value: if let Head::Value(value) = node.head { Some(value) } else { None },
        }
    }

    fn merge(&mut self, kept: &mut Description, merged: Description) -> DidMerge {
        kept.value = kept.value.or(merged.value);
        DidMerge(false, false) // No description depends on a child's.
    }
}

/// A class among the words that a rule has bound.
pub fn as_word(class: Id) -> Word {
    usize::from(class) as Word
}

pub fn as_class(word: Word) -> Id {
    Id::from(word as usize)
}

/// `start`, and each class that its unconditional routes lead to. `onward` says which to leave.
pub fn reachable(graph: &Graph, start: Id, onward: impl Fn(Id) -> bool) -> SmallVec<[Id; 4]> {
    let mut classes = smallvec::smallvec![graph.find(start)];
    let mut next = 0;
    while let Some(&class) = SmallVec::as_slice(&classes).get(next) {
        next += 1;
        for node in graph[class].iter().filter(|_| onward(class)) {
            if let Head::Route { route: Route::Read | Route::Rewrite, .. } = node.head {
                let target = graph.find(node.children[0]);
                if !classes.contains(&target) {
                    classes.push(target);
                }
            }
        }
    }
    classes
}
