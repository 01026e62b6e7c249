//! The grammar of functions: a header, then blocks.

use super::cursor::{Name, Token};
use super::reader::Reader;
use super::scan::starts_entity;
use super::typing::check_types;
use crate::diagnostic::{Fault, Span};
use crate::ir::verify::verify;
use crate::ir::{
    Attribute, Block, BlockId, Detail, Flow, Function, Kind, Landing, Local, Run, Type, Value,
};

pub struct Header<'t> {
    /// With its `@`.
    pub name: Span,
    pub result: Type,
    pub attributes: Vec<Attribute<'t>>,
    metadata: Vec<(&'t str, &'t str)>,
    /// Each argument's attributes by its index, and at -1 the words before the result's type.
    pub signature: Vec<(i32, &'t str)>,
}

impl<'t> Reader<'_, 't> {
    /// Reads from `define` or `declare` up to the body. The arguments join the unit.
    pub fn header(&mut self) -> Result<Header<'t>, Fault> {
        let has_body = self.cursor.take() == "define";
        while self.cursor.token == Token::MetadataName {
            self.attachment()?;
        }
        let (mut metadata, mut signature, mut index) = (Vec::new(), Vec::new(), -1);
        while let Some(attribute) = self.attribute()? {
            signature.push((index, attribute.key));
        }
        let result = self.ty()?;
        let name = self.cursor.span;
        self.cursor.expect_token(Token::Global, "the function's name")?;
        self.cursor.expect("(")?;
        self.list(")", |reader| {
            index += 1;
            reader.argument(|key| signature.push((index, key)))
        })?;
        let mut attributes = Vec::new();
        while has_body || !starts_entity(&self.cursor) {
            if ["personality", "prefix", "prologue"].iter().any(|word| self.cursor.eat(word)) {
                let ty = self.ty()?;
                self.constant(ty)?;
            } else if self.cursor.token == Token::MetadataName {
                if let Detail::Metadata { kind, node } = self.attachment()? {
                    metadata.push((kind.of(self.unit.text), node.of(self.unit.text)));
                }
            } else if let Some(attribute) = self.attribute()? {
                attributes.push(attribute);
            } else {
                break;
            }
        }
        Ok(Header { name, result, attributes, metadata, signature })
    }

    fn argument(&mut self, mut note: impl FnMut(&'t str)) -> Result<(), Fault> {
        if self.cursor.eat("...") {
            return Ok(());
        }
        let (start, details) = (self.cursor.span, self.unit.details.len());
        let ty = self.ty()?;
        while let Some(attribute) = self.attribute()? {
            note(attribute.key);
            self.keep(attribute);
        }
        let name = self.local_definition();
        let name = self.define(name, Local::Value(self.unit.values.next_idx()))?;
        let details = Run::new(details, self.unit.details.len());
        self.unit.values.push(Value {
            name,
            details,
            ..Value::new(Kind::Argument, ty, self.cursor.since(start))
        });
        Ok(())
    }

    /// Takes a `%name` if one is next, and returns its span without the `%`.
    pub fn local_definition(&mut self) -> Option<Span> {
        let span = Span { start: self.cursor.span.start + 1, ..self.cursor.span };
        (self.cursor.token == Token::Local).then(|| self.cursor.take()).map(|_| span)
    }

    pub fn function(&mut self) -> Result<(), Fault> {
        let module = self.module.expect("bodies are read after the scan");
        let start = self.cursor.span;
        let (values, blocks, mentions) =
            (self.unit.values.len(), self.unit.blocks.len(), self.unit.mentions.len());
        let header = self.header()?;
        let arguments = Run::new(values, self.unit.values.len());
        self.cursor.expect("{")?;
        self.block()?;
        while !self.cursor.at("}") && !self.cursor.at("uselistorder") {
            self.block()?;
        }
        let ordered_uses = module.orders_uses || self.cursor.at("uselistorder");
        while !self.cursor.eat("}") {
            self.cursor.skip()?;
        }
        self.resolve_names()?;

        let name = &header.name.of(self.unit.text)[1..];
        let values = Run::new(values, self.unit.values.len());
        let blocks = Run::new(blocks, self.unit.blocks.len());
        let frozen = if ordered_uses {
            Some("`uselistorder` fixes the number of uses")
        } else if module.address_taken.contains(&Name::new(name)) {
            Some("a `blockaddress` refers to one of its blocks by number")
        } else if self.scope.has_funclets {
            Some("new code would have to be tied to its funclets")
        } else {
            None
        };
        let function = Function {
            name: self.symbols.intern(name),
            span: self.cursor.since(start),
            attributes: module.expanded(&header.attributes),
            flags: header
                .signature
                .iter()
                .map_while(|&(at, word)| (at < 0).then_some(word))
                .collect(),
            metadata: header.metadata,
            values,
            arguments,
            blocks,
            flow: Flow::new(&self.unit, blocks, Landing::NewBlock),
            frozen,
            wrong_stage: None,
            frame: None,
            mentions: Run::new(mentions, self.unit.mentions.len()),
        };
        check_types(&self.unit, &function, header.result, self.symbols)?;
        verify(&self.unit, &function)?;
        self.unit.functions.push(function);
        Ok(())
    }

    fn block(&mut self) -> Result<(), Fault> {
        let block: BlockId = self.unit.blocks.next_idx();
        let label = (self.cursor.token == Token::Label).then(|| {
            let span = Span { end: self.cursor.span.end - 1, ..self.cursor.span };
            self.cursor.take();
            span
        });
        let name = self.define(label, Local::Block(block))?;
        let (first, body) = (self.unit.values.len(), self.cursor.span.start);
        loop {
            if self.cursor.token == Token::DebugRecord {
                self.cursor.take();
                self.cursor.expect("(")?;
                self.list(")", |reader| reader.metadata().map(drop))?;
            } else if self.cursor.token == Token::Label || self.cursor.at("}") {
                return Err(self
                    .cursor
                    .unexpected("a terminator such as `br` or `ret` to end the block"));
            } else if self.instruction(block)?.is_terminator() {
                break;
            }
        }
        self.unit.blocks.push(Block {
            instructions: Run::new(first, self.unit.values.len()),
            terminator: self.unit.values.last_idx(),
            name,
            body,
        });
        Ok(())
    }
}
