//! Everything outside function bodies.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::GROUP;
use super::call::declaration;
use super::cursor::{Cursor, Name, Token};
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
    groups: FxHashMap<&'t str, Vec<Attribute<'t>>>,
    /// Where the body of each numbered metadata node starts.
    nodes: FxHashMap<&'t str, u32>,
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
    place: usize,
}

pub(super) fn starts_entity(cursor: &Cursor) -> bool {
    match cursor.token {
        Token::Word => matches!(
            cursor.text,
            "define"
                | "declare"
                | "attributes"
                | "target"
                | "source_filename"
                | "module"
                | "uselistorder"
                | "uselistorder_bb"
        ),
        Token::Local
        | Token::Global
        | Token::Comdat
        | Token::MetadataName
        | Token::MetadataId
        | Token::Summary => {
            cursor.source()[cursor.span.end as usize..].trim_start().starts_with('=')
        }
        Token::End => true,
        _ => false,
    }
}

impl<'t> Module<'t> {
    pub fn scan(text: &'t str) -> Result<Self, Fault> {
        let mut module = Self { text, ..Self::default() };
        let mut symbols = Symbols::default();
        let mut reader = Reader::new(text, &mut symbols, None);
        while reader.cursor.token != Token::End {
            if let Err(fault) = module.entity(&mut reader) {
                // A body with a stray brace or quote derails the scan, and reading it says where.
                return Err(module.first_fault_in_bodies().unwrap_or(fault));
            }
            reader.scope.clear(0);
            reader.unit.values.clear();
            reader.unit.details.clear();
            reader.unit.mentions.clear();
        }
        if let Err(fault) = module.check_references(&reader.cursor) {
            return Err(module.first_fault_in_bodies().unwrap_or(fault));
        }
        for (_, span) in reader.unresolved {
            if !module.types.contains_key(&Name::new(&span.of(text)[1..])) {
                return Err(Fault::new(
                    span,
                    format!("the type `{}` is not defined", span.of(text)),
                ));
            }
        }
        module.find_block_addresses();
        Ok(module)
    }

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
        self.check_references(&reader.cursor)?;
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
            .unique_by(|&(name, _)| name)
            .filter(|&(name, _)| !self.globals.contains_key(&Name::new(&symbols[name])));
        missing.map(|(name, call)| declaration(unit, call, &symbols[name], symbols)).collect()
    }

    /// The text of each operand of `!{!4, i64 0}`, or of a number that stands for such a node.
    pub fn node_operands(&self, node: &'t str) -> Vec<&'t str> {
        let text = self.nodes.get(node).map_or(node, |&start| &self.text[start as usize..]);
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

    fn entity(&mut self, reader: &mut Reader<'_, 't>) -> Result<(), Fault> {
        let cursor = &mut reader.cursor;
        let start = cursor.span;
        match (cursor.token, cursor.text) {
            (Token::Word, word @ ("define" | "declare")) => {
                let header = reader.header()?;
                self.add_global(
                    header.name,
                    Global {
                        attributes: header.attributes,
                        signature: header.signature,
                        definition: (word == "define").then_some(self.definitions.len()),
                        ..Global::default()
                    },
                )?;
                if word == "define" {
                    self.skip_body(&mut reader.cursor, start)?;
                }
            }
            (Token::Word, "attributes") => {
                cursor.take();
                let group = cursor.expect_token(Token::AttributeGroup, "a group such as `#0`")?;
                cursor.expect("=")?;
                cursor.expect("{")?;
                let attributes = self.groups.entry(group).or_default();
                while let Some(attribute) = reader.attribute()? {
                    attributes.push(attribute);
                }
                reader.cursor.expect("}")?;
            }
            (Token::Word, "target" | "source_filename" | "module") => {
                let is_layout = cursor.take() != "source_filename" && cursor.take() == "datalayout";
                cursor.eat("=");
                let (span, text) = (cursor.span, cursor.string()?);
                if is_layout && !text.is_empty() {
                    self.layout =
                        Some(DataLayout::parse(text).map_err(|cause| Fault::new(span, cause))?);
                }
            }
            (Token::Word, "uselistorder" | "uselistorder_bb") => {
                self.orders_uses = true;
                cursor.take();
                skip_entity(cursor)?;
            }
            (
                Token::Local
                | Token::Global
                | Token::Comdat
                | Token::MetadataName
                | Token::MetadataId
                | Token::Summary,
                _,
            ) => {
                let token = cursor.token;
                cursor.take();
                cursor.expect("=")?;
                self.definition(reader, token, start)?;
            }
            _ => return Err(cursor.unexpected("a definition or declaration of LLVM IR")),
        }
        Ok(())
    }

    /// What follows `name =`.
    fn definition(
        &mut self,
        reader: &mut Reader<'_, 't>,
        token: Token,
        name: Span,
    ) -> Result<(), Fault> {
        let is_new = match token {
            Token::Local => {
                reader.cursor.expect("type")?;
                let start = reader.cursor.span.start as usize;
                reader.ty()?;
                self.types.insert(Name::new(&name.of(self.text)[1..]), start).is_none()
            }
            Token::Global => return self.variable(reader, name),
            Token::MetadataId | Token::MetadataName => {
                reader.cursor.eat("distinct");
                let start = reader.metadata()?.start;
                token == Token::MetadataName
                    || self.nodes.insert(name.of(self.text), start).is_none()
            }
            _ => skip_entity(&mut reader.cursor).map(|()| true)?,
        };
        if is_new { Ok(()) } else { Err(self.defined_twice(name)) }
    }

    fn variable(&mut self, reader: &mut Reader<'_, 't>, name: Span) -> Result<(), Fault> {
        let mut global = Global::default();
        let mut initialized = true;
        while let Some(attribute) = reader.attribute()? {
            global.variable |= matches!(attribute.key, "global" | "constant");
            initialized &= !matches!(attribute.key, "external" | "extern_weak");
        }
        let ty = reader.ty()?;
        if !global.variable {
            reader.cursor.expect(",")?;
            skip_entity(&mut reader.cursor)?;
        } else if initialized {
            reader.constant(ty)?;
        }
        while !starts_entity(&reader.cursor) {
            if !matches!(reader.cursor.token, Token::AttributeGroup | Token::String) {
                reader.cursor.expect(",")?;
            }
            if reader.cursor.token == Token::MetadataName {
                reader.attachment()?;
                continue;
            }
            match reader.attribute()? {
                Some(Attribute { key: "align", value }) => global.align = value.parse().ok(),
                Some(Attribute { key: "code_model", .. }) => _ = reader.cursor.string()?,
                Some(_) => {}
                None => return Err(reader.cursor.unexpected("a property of the variable")),
            }
        }
        self.add_global(name, global)
    }

    fn add_global(&mut self, name: Span, global: Global<'t>) -> Result<(), Fault> {
        let global = Global { place: self.globals.len(), ..global };
        match self.globals.insert(Name::new(&name.of(self.text)[1..]), global) {
            None => Ok(()),
            Some(_) => Err(self.defined_twice(name)),
        }
    }

    fn defined_twice(&self, name: Span) -> Fault {
        Fault::new(name, format!("`{}` is defined twice", name.of(self.text)))
    }

    /// Finds the closing brace without making tokens, since this is the part that no thread shares.
    fn skip_body(&mut self, cursor: &mut Cursor<'t>, start: Span) -> Result<(), Fault> {
        if !cursor.at("{") {
            return Err(cursor.unexpected("`{`"));
        }
        let bytes = self.text.as_bytes();
        let (mut at, mut depth) = (cursor.span.end as usize, 1);
        let matters = |&byte: &u8| matches!(byte, b'{' | b'}' | b'"' | b';' | b'/');
        while depth > 0
            && let Some(found) = bytes[at..].iter().position(matters)
        {
            at += found + 1;
            let rest = &bytes[at..];
            depth += i32::from(bytes[at - 1] == b'{') - i32::from(bytes[at - 1] == b'}');
            let end = match bytes[at - 1] {
                b';' => memchr::memchr2(b'\r', b'\n', rest),
                b'"' => memchr::memchr(b'"', rest),
                b'/' => memchr::memmem::find(rest, b"*/").map(|end| end + 1),
                _ => continue,
            };
            at = end.map_or(bytes.len(), |end| at + end + 1);
        }
        self.definitions.push(Span::new(start.start as usize, at));
        if depth > 0 {
            return Err(Fault::new(cursor.span, "this brace is never closed"));
        }
        cursor.seek(at);
        Ok(())
    }

    /// The first mistake of grammar in a body. Undefined names may lie past where the scan stopped.
    fn first_fault_in_bodies(&self) -> Option<Fault> {
        self.definitions.iter().find_map(|definition| {
            let fault = self.read(self.text, &[*definition], &mut Symbols::default()).err();
            fault.filter(|fault| fault.message().starts_with("expected"))
        })
    }

    fn check_references(&self, cursor: &Cursor) -> Result<(), Fault> {
        for &span in &cursor.references {
            let text = span.of(cursor.source());
            let defined = match text.strip_prefix('@') {
                // Recent releases need no declaration of an intrinsic.
                Some(name) => {
                    name.starts_with("llvm.") || self.globals.contains_key(&Name::new(name))
                }
                None => self.nodes.contains_key(text),
            };
            if !defined {
                return Err(Fault::new(span, format!("`{text}` is not defined")));
            }
        }
        Ok(())
    }

    fn find_block_addresses(&mut self) {
        for start in memchr::memmem::find_iter(self.text.as_bytes(), "blockaddress") {
            let mut cursor = Cursor::new(self.text, start);
            let [_, _, function, _, block] = std::array::from_fn(|_| cursor.take());
            if let (Some(function), Some(block)) =
                (function.strip_prefix('@'), block.strip_prefix('%'))
                && matches!(Name::new(block), Name::Number(_))
            {
                self.address_taken.insert(Name::new(function));
            }
        }
    }
}

fn skip_entity(cursor: &mut Cursor) -> Result<(), Fault> {
    while !starts_entity(cursor) {
        cursor.skip()?;
    }
    Ok(())
}
