//! The tree that reports fill, and its two spellings.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Serialize, Serializer};
use smallvec::SmallVec;

use crate::lang::{Container, Word};

/// What orders a child among its siblings: a number, a place in the file, or else the text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub order: i64,
    pub text: Option<Arc<str>>,
}

pub type Keys = SmallVec<[Key; 1]>;

#[derive(PartialEq)]
pub enum Tree {
    Number(Word),
    Text(Arc<str>),
    Truth(bool),
    Null,
    /// The children are in the order of their keys.
    Node(Container, Vec<(Keys, Tree)>),
}

impl Default for Tree {
    fn default() -> Self {
        Tree::Node(Container::Map, Vec::new())
    }
}

impl Tree {
    /// `None` if the trees disagree somewhere.
    pub fn merge(mut trees: Vec<Tree>) -> Option<Tree> {
        let last = trees.pop().unwrap_or_default();
        let (container, mut children) = match last {
            Tree::Node(container, children) if !trees.is_empty() => (container, children),
            _ => return trees.iter().all(|tree| *tree == last).then_some(last),
        };
        for tree in trees {
            match tree {
                Tree::Node(same, more) if same == container => children.extend(more),
                _ => return None,
            }
        }
        children.sort_by(|a, b| a.0.cmp(&b.0));
        let groups = children.into_iter().chunk_by(|(keys, _)| keys.clone());
        let merged = groups
            .into_iter()
            .map(|(keys, group)| Some((keys, Tree::merge(group.map(|(_, tree)| tree).collect())?)));
        Some(Tree::Node(container, merged.collect::<Option<_>>()?))
    }

    /// A name that two members of one object have. Values of two functions can, for one.
    pub fn repeated_name(&self) -> Option<&str> {
        let Tree::Node(container, children) = self else { return None };
        let members = if *container == Container::Map { &children[..] } else { &[] };
        let mut names = members.iter().map(|(keys, _)| name(keys)).collect::<SmallVec<[_; 8]>>();
        names.sort_unstable();
        let own = names.array_windows().find(|[a, b]| a == b).map(|&[name, _]| name);
        own.or_else(|| children.iter().find_map(|(_, child)| child.repeated_name()))
    }

    /// As in `live: 1100 0001, cacheable`. A member that is `true` shows only its name.
    pub fn plain(&self) -> String {
        let mut out = String::new();
        self.write(&mut out);
        out
    }

    pub fn write(&self, out: &mut String) {
        let (container, children) = match self {
            &Tree::Number(number) => return out.push_str(itoa::Buffer::new().format(number)),
            Tree::Text(text) => return out.push_str(text),
            Tree::Truth(truth) => return out.push_str(&truth.to_string()),
            Tree::Null => return out.push_str("null"),
            Tree::Node(Container::List, children) if children.is_empty() => {
                return out.push_str("none");
            }
            Tree::Node(container, children) => (container, children),
        };
        for (index, (keys, child)) in children.iter().enumerate() {
            let between = |separator| if index == 0 { "" } else { separator };
            match (container, child) {
                (Container::Text, _) => {}
                (Container::List, _) => out.push_str(between(" ")),
                (_, Tree::Truth(true)) => {
                    out.extend([between(", "), name(keys)]);
                    continue;
                }
                (_, Tree::Node(Container::Map, _)) => {
                    out.extend([between(", "), name(keys), " ("]);
                    child.write(out);
                    out.push(')');
                    continue;
                }
                _ => out.extend([between(", "), name(keys), ": "]),
            }
            child.write(out);
        }
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            &Tree::Number(number) => to.serialize_i32(number),
            &Tree::Truth(truth) => to.serialize_bool(truth),
            Tree::Null => to.serialize_unit(),
            Tree::Text(text) => to.serialize_str(text),
            Tree::Node(Container::Text, _) => to.serialize_str(&self.plain()),
            Tree::Node(Container::List, children) => {
                to.collect_seq(children.iter().map(|it| &it.1))
            }
            Tree::Node(Container::Map, children) => {
                to.collect_map(children.iter().map(|(keys, child)| (name(keys), child)))
            }
        }
    }
}

fn name(keys: &Keys) -> &str {
    keys[0].text.as_deref().unwrap_or_default()
}
