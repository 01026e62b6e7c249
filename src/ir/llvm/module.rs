//! What is known of a module from outside its function bodies.

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::attributes::GROUP;
use super::call::declaration;
use super::cursor::{Cursor, Name};
use super::reader::Reader;
use crate::diagnostic::{Fault, Span};
use crate::ir::{Attribute, DataLayout, Definition, Detail, Unit};
use crate::symbols::Symbols;

#[derive(Default)]
pub struct Module<'t> {
    pub text: &'t str,
    pub layout: Option<DataLayout>,
    pub definitions: Vec<Definition>,
    pub(super) globals: FxHashMap<Name<'t>, Global<'t>>,
    /// Where the body of each named type starts.
    pub(super) types: FxHashMap<Name<'t>, usize>,
    /// Functions with a block that is referred to from outside by its number.
    pub(super) address_taken: FxHashSet<Name<'t>>,
    pub(super) orders_uses: bool,
    pub(super) groups: FxHashMap<&'t str, Vec<Attribute<'t>>>,
    /// In the order of their numbers.
    pub(super) nodes: Vec<Node>,
}

#[derive(Default)]
pub(super) struct Global<'t> {
    pub attributes: Vec<Attribute<'t>>,
    /// The attributes of a function's parameters by index, and at -1 of its result.
    pub signature: Vec<(i32, &'t str)>,
    pub variable: bool,
    /// Its place among the definitions.
    pub definition: Option<usize>,
    pub align: Option<u32>,
    /// Its place among all globals.
    pub place: usize,
}

/// A numbered metadata node.
pub(super) struct Node {
    pub number: u32,
    /// Where its name and its body start.
    pub name: u32,
    pub body: u32,
}

impl<'t> Module<'t> {
    /// Reads some functions of `text`: the module's own, or new versions.
    pub fn read<'u>(
        &'u self,
        text: &'u str,
        definitions: &[Definition],
        symbols: &mut Symbols,
    ) -> Result<Unit<'u>, Fault> {
        let mut reader = Reader::new(text, symbols, Some(self));
        for definition in definitions {
            reader.scope.clear(definition.range().len());
            reader.cursor.seek(definition.start as usize);
            reader.function()?;
        }
        self.check_references(text, &reader.cursor.references)?;
        Ok(reader.unit)
    }

    /// An `@` within a string or a comment may add a pair too many, which does no harm.
    pub fn references(&self) -> Vec<(usize, usize)> {
        let named = |(user, span): (usize, &Span)| {
            let marks = memchr::memchr_iter(b'@', span.of(self.text).as_bytes());
            let starts = marks.map(|mark| span.start as usize + mark).collect_vec();
            starts.into_iter().filter_map(move |start| {
                let name = Cursor::new(self.text, start).text.strip_prefix('@')?;
                Some((user, self.globals.get(&Name::new(name))?.definition?))
            })
        };
        self.definitions.iter().enumerate().flat_map(named).collect()
    }

    /// A `declare` line for each intrinsic that `unit` calls and the module does not declare.
    pub fn missing_declarations(&self, unit: &Unit, symbols: &Symbols) -> Vec<String> {
        let calls = unit.values.indices().flat_map(|call| {
            unit.details(call).iter().filter_map(move |detail| match *detail {
                Detail::Callee(name) => Some((name, call)),
                _ => None,
            })
        });
        let missing = calls
            .unique_by_with_hasher(|&(name, _)| name, FxBuildHasher)
            .filter(|&(name, _)| !self.globals.contains_key(&Name::new(&symbols[name])));
        missing.map(|(name, call)| declaration(unit, call, &symbols[name], symbols)).collect()
    }

    /// The text of each operand of `!{!4, i64 0}`, or of a number that stands for such a node.
    pub fn node_operands(&self, node: &'t str) -> Vec<&'t str> {
        let text = self.node(node).map_or(node, |node| &self.text[node.body as usize..]);
        let mut cursor = Cursor::new(text, 0);
        let mut operands = Vec::new();
        if cursor.eat("!") && cursor.eat("{") {
            while !cursor.at("}") {
                let start = cursor.span;
                while !cursor.at(",") && !cursor.at("}") && cursor.skip().is_ok() {}
                operands.push(text.get(cursor.since(start).range()).unwrap_or_default());
                cursor.eat(",");
            }
        }
        operands
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        Some(self.globals.get(&Name::new(name))?.place)
    }

    /// The attributes of the function called `name`, with groups expanded.
    pub fn attributes(&self, name: &'t str) -> Vec<Attribute<'t>> {
        self.globals.get(&Name::new(name)).map_or(Vec::new(), |own| self.expanded(&own.attributes))
    }

    pub(super) fn expanded(&self, attributes: &[Attribute<'t>]) -> Vec<Attribute<'t>> {
        let own = attributes.iter().filter(|attribute| attribute.key != GROUP);
        own.chain(self.grouped(attributes)).copied().collect()
    }

    /// The contents of the groups that `attributes` refer to.
    pub(super) fn grouped<'a>(
        &'a self,
        attributes: &'a [Attribute],
    ) -> impl Iterator<Item = &'a Attribute<'t>> {
        let references = attributes.iter().filter(|attribute| attribute.key == GROUP);
        references.filter_map(|reference| self.groups.get(reference.value)).flatten()
    }

    /// LLVM numbers them from zero with no gaps, and then none needs a search.
    fn node(&self, name: &str) -> Option<&Node> {
        let number: u32 = name.strip_prefix('!')?.parse().ok()?;
        self.nodes.get(number as usize).filter(|node| node.number == number).or_else(|| {
            Some(&self.nodes[self.nodes.binary_search_by_key(&number, |node| node.number).ok()?])
        })
    }

    pub(super) fn check_references(&self, source: &str, references: &[Span]) -> Result<(), Fault> {
        for &span in references {
            let text = span.of(source);
            let defined = match text.strip_prefix('@') {
                // Recent releases need no declaration of an intrinsic.
                Some(name) => {
                    name.starts_with("llvm.") || self.globals.contains_key(&Name::new(name))
                }
                None => self.node(text).is_some(),
            };
            if !defined {
                return Err(Fault::new(span, format!("`{text}` is not defined")));
            }
        }
        Ok(())
    }
}
