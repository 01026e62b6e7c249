//! Reads everything outside function bodies.
//!
//! A large module is cut at lines that look like the start of an entity, and the stretches are
//! scanned side by side. A cut within an entity leaves the stretch before it unfinished, which is a
//! fault; and after any fault the module is scanned whole, so the result never depends on the cuts.

use itertools::Itertools;
use rayon::prelude::*;

use super::cursor::{Cursor, Name, Token};
use super::module::{Global, Module, Node};
use super::reader::Reader;
use crate::diagnostic::{Fault, Span};
use crate::ir::{Attribute, DataLayout};
use crate::symbols::Symbols;

const STRETCH_BYTES: usize = 256 << 10;

/// The names that a stretch uses, which some stretch must define.
struct Uses {
    references: Vec<Span>,
    types: Vec<Span>,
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
    /// On this thread alone.
    pub fn scan(text: &'t str) -> Result<Self, Fault> {
        let mut module = Self { text, ..Self::default() };
        let uses = module.stretch(0, text.len());
        let checked = uses.and_then(|uses| module.sort_nodes().and_then(|()| module.check(&uses)));
        // A body with a stray brace or quote derails the scan, and reading it says where.
        checked.map_err(|fault| module.first_fault_in_bodies().unwrap_or(fault))?;
        Ok(module)
    }

    /// The same, on the threads of the current pool.
    pub fn scan_together(text: &'t str) -> Result<Self, Fault> {
        let is_worth = text.len() > 2 * STRETCH_BYTES && rayon::current_num_threads() > 1;
        let scanned = is_worth.then(|| Self::in_stretches(text, STRETCH_BYTES)).flatten();
        scanned.map_or_else(|| Self::scan(text), Ok)
    }

    fn in_stretches(text: &'t str, length: usize) -> Option<Self> {
        let cuts = (length..text.len()).step_by(length).filter_map(|at| cut(text, at, length));
        let cuts = [0].into_iter().chain(cuts).chain([text.len()]).collect_vec();
        let parts = cuts.par_windows(2).map(|ends| {
            let mut part = Self { text, ..Self::default() };
            part.stretch(ends[0], ends[1]).ok().map(|uses| (part, uses))
        });
        let (parts, uses): (Vec<_>, Vec<_>) = parts.collect::<Option<_>>()?;
        let mut module = Self { text, ..Self::default() };
        module.globals.reserve(parts.iter().map(|part| part.globals.len()).sum());
        parts.into_iter().try_for_each(|part| module.append(part))?;
        module.sort_nodes().ok()?;
        uses.par_iter().all(|uses| module.check(uses).is_ok()).then_some(module)
    }

    fn stretch(&mut self, start: usize, end: usize) -> Result<Uses, Fault> {
        let mut symbols = Symbols::default();
        let mut reader = Reader::new(&self.text[..end], &mut symbols, None);
        reader.cursor.seek(start);
        while reader.cursor.token != Token::End {
            self.entity(&mut reader)?;
            reader.scope.clear(0);
            reader.unit.values.clear();
            reader.unit.details.clear();
            reader.unit.mentions.clear();
        }
        self.find_block_addresses(start, end);
        let types = reader.unresolved.iter().map(|&(_, span)| span).collect();
        Ok(Uses { references: reader.cursor.references, types })
    }

    /// Adds the next stretch. `None` if that defines a name again.
    fn append(&mut self, part: Self) -> Option<()> {
        let Self {
            text: _,
            layout,
            definitions,
            globals,
            types,
            address_taken,
            orders_uses,
            groups,
            nodes,
        } = part;
        let places = self.globals.len();
        for (name, global) in globals {
            let definition = global.definition.map(|own| own + self.definitions.len());
            let global = Global { place: places + global.place, definition, ..global };
            self.globals.insert(name, global).is_none().then_some(())?;
        }
        for (name, start) in types {
            self.types.insert(name, start).is_none().then_some(())?;
        }
        groups
            .into_iter()
            .for_each(|(name, more)| self.groups.entry(name).or_default().extend(more));
        self.layout = layout.or(self.layout.take());
        self.definitions.extend(definitions);
        self.address_taken.extend(address_taken);
        self.orders_uses |= orders_uses;
        self.nodes.extend(nodes);
        Some(())
    }

    fn sort_nodes(&mut self) -> Result<(), Fault> {
        self.nodes.sort_unstable_by_key(|node| (node.number, node.name));
        match self.nodes.array_windows().find(|[a, b]| a.number == b.number) {
            Some([_, again]) => {
                Err(self.defined_twice(Cursor::new(self.text, again.name as usize).span))
            }
            None => Ok(()),
        }
    }

    fn check(&self, uses: &Uses) -> Result<(), Fault> {
        self.check_references(self.text, &uses.references)?;
        let is_missing =
            |span: &&Span| !self.types.contains_key(&Name::new(&span.of(self.text)[1..]));
        let missing = uses.types.iter().find(is_missing);
        missing.map_or(Ok(()), |&span| {
            Err(Fault::new(span, format!("the type `{}` is not defined", span.of(self.text))))
        })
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
                let body = reader.metadata()?.start;
                if token == Token::MetadataId {
                    let number = name.of(self.text)[1..].parse();
                    let number =
                        number.map_err(|_| Fault::new(name, "this number is out of range"))?;
                    self.nodes.push(Node { number, name: name.start, body });
                }
                true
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

    /// Finds the closing brace without making tokens.
    fn skip_body(&mut self, cursor: &mut Cursor<'t>, start: Span) -> Result<(), Fault> {
        if !cursor.at("{") {
            return Err(cursor.unexpected("`{`"));
        }
        let bytes = cursor.source().as_bytes();
        let (mut at, mut depth) = (cursor.span.end as usize, 1);
        while depth > 0
            && let Some(found) = next_mark(&bytes[at..])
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

    fn find_block_addresses(&mut self, from: usize, to: usize) {
        if memchr::memmem::find(&self.text.as_bytes()[from..to], b"blockaddress").is_none() {
            return;
        }
        let mut cursor = Cursor::new(&self.text[..to], from);
        while !matches!(cursor.token, Token::End | Token::Unknown) {
            if cursor.take() != "blockaddress" {
                continue;
            }
            let [_, function, _, block] = std::array::from_fn(|_| cursor.take());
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

/// The first line within so many bytes that starts as only an entity does in printed modules.
fn cut(text: &str, from: usize, length: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut starts = memchr::memchr_iter(b'\n', &bytes[from..text.len().min(from + length)])
        .map(|end| from + end + 1);
    starts.find(|&at| match bytes[at..] {
        [b'!' | b'@', ..] | [b'd', b'e', ..] => starts_entity(&Cursor::new(text, at)),
        _ => false,
    })
}

/// The next byte that opens or closes a body, a string or a comment.
fn next_mark(bytes: &[u8]) -> Option<usize> {
    let is_mark = |byte: &u8| {
        (*byte == b'{') | (*byte == b'}') | (*byte == b'"') | (*byte == b';') | (*byte == b'/')
    };
    // With no way out of the fold, it becomes vector instructions.
    let is_clear = |chunk: &&[u8; 16]| !chunk.iter().fold(false, |any, byte| any | is_mark(byte));
    let clear = 16 * bytes.as_chunks().0.iter().take_while(is_clear).count();
    Some(clear + bytes[clear..].iter().position(is_mark)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(module: &Module) -> String {
        let globals =
            module.globals.iter().map(|(name, it)| (it.place, it.definition, format!("{name:?}")));
        let nodes = module.nodes.iter().map(|node| [node.number, node.name, node.body]);
        let groups = module.groups.iter().map(|group| format!("{group:?}"));
        let counts = (module.types.len(), module.address_taken.len(), module.layout.is_some());
        let lists =
            (globals.sorted().collect_vec(), nodes.collect_vec(), groups.sorted().collect_vec());
        format!("{:?} {lists:?} {counts:?}", module.definitions)
    }

    #[test]
    fn stretches_agree_with_the_whole_or_give_up() {
        let lines = include_str!("../../../tests/data/syntax.ll").lines().collect_vec();
        let (mut agreed, mut refused) = (0, 0);
        for seed in 0..600 {
            let (mut lines, mut random) = (lines.clone(), fastrand::Rng::with_seed(seed));
            let (here, there) = (random.usize(..lines.len()), random.usize(..lines.len()));
            match seed % 4 {
                0 => {}
                1 => lines.insert(here, lines[there]),
                2 => _ = lines.remove(here),
                _ => lines.insert(here, "/*\n@hidden = global i8 0\n!9999 = !{}\n*/"),
            }
            let text = lines.join("\n");
            let whole = Module::scan(&text).ok().map(|module| summary(&module));
            match Module::in_stretches(&text, random.usize(1..600)) {
                Some(module) => {
                    assert_eq!(Some(summary(&module)), whole, "seed {seed}");
                    agreed += 1;
                }
                None => refused += 1,
            }
        }
        assert!(agreed > 200 && refused > 20, "{agreed} agreed, and {refused} gave up");
    }
}
