//! The tree that reports fill, and its two spellings.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value as Json;
use smallvec::SmallVec;

use crate::lang::Container;

/// What orders a child among its siblings: a number, a place in the file, or else the text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub order: i64,
    pub text: Option<Box<str>>,
}

pub type Keys = SmallVec<[Key; 1]>;

#[derive(Default)]
pub enum Tree {
    #[default]
    Unset,
    Leaf(Json),
    Node(Container, BTreeMap<Keys, Tree>),
}

impl Tree {
    /// `None` if the tree is something else.
    pub fn children(&mut self, wanted: Container) -> Option<&mut BTreeMap<Keys, Tree>> {
        if matches!(self, Tree::Unset) {
            *self = Tree::Node(wanted, BTreeMap::new());
        }
        match self {
            Tree::Node(container, children) if *container == wanted => Some(children),
            _ => None,
        }
    }

    /// `None` if the two disagree somewhere.
    pub fn merge(&mut self, other: Tree) -> Option<()> {
        match (self, other) {
            (_, Tree::Unset) => {}
            (unset @ Tree::Unset, other) => *unset = other,
            (Tree::Leaf(ours), Tree::Leaf(theirs)) if *ours == theirs => {}
            (ours, Tree::Node(container, theirs)) => {
                let children = ours.children(container)?;
                for (key, child) in theirs {
                    children.entry(key).or_default().merge(child)?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    pub fn json(&self) -> Json {
        match self {
            Tree::Unset => Json::Object(Default::default()),
            Tree::Leaf(leaf) => leaf.clone(),
            Tree::Node(Container::List, children) => children.values().map(Tree::json).collect(),
            Tree::Node(Container::Text, _) => self.plain().into(),
            Tree::Node(Container::Map, children) => {
                children.iter().map(|(keys, child)| (name(keys), child.json())).collect()
            }
        }
    }

    /// As in `live: 1100 0001, cacheable`. A member that is `true` shows only its name.
    pub fn plain(&self) -> String {
        let member = |(keys, child): (&Keys, &Tree)| match child {
            Tree::Leaf(Json::Bool(true)) => name(keys).to_owned(),
            Tree::Node(Container::Map, _) => format!("{} ({})", name(keys), child.plain()),
            _ => format!("{}: {}", name(keys), child.plain()),
        };
        match self {
            Tree::Unset => String::new(),
            Tree::Leaf(Json::String(text)) => text.clone(),
            Tree::Leaf(leaf) => leaf.to_string(),
            Tree::Node(Container::List, children) if children.is_empty() => "none".into(),
            Tree::Node(Container::List, children) => children.values().map(Tree::plain).join(" "),
            Tree::Node(Container::Text, children) => children.values().map(Tree::plain).collect(),
            Tree::Node(Container::Map, children) => children.iter().map(member).join(", "),
        }
    }
}

fn name(keys: &Keys) -> &str {
    keys[0].text.as_deref().unwrap_or_default()
}
