//! The grammar of types.

use std::collections::hash_map::Entry;

use super::cursor::{Cursor, Name, Token, canonical};
use super::reader::Reader;
use crate::diagnostic::Fault;
use crate::ir::{Shape, Type};

/// The types that are one word, apart from the opaque ones.
fn simple(word: &str) -> Option<Shape> {
    let (name, bits) = match word {
        "void" => return Some(Shape::Void),
        "ptr" => return Some(Shape::Pointer { space: 0, to: None }),
        "half" => ("half", 16),
        "bfloat" => ("bfloat", 16),
        "float" => ("float", 32),
        "double" => ("double", 64),
        "x86_fp80" => ("x86_fp80", 80),
        "fp128" => ("fp128", 128),
        "ppc_fp128" => ("ppc_fp128", 128),
        _ => {
            return word
                .strip_prefix('i')?
                .parse()
                .ok()
                .filter(|&bits| bits > 0)
                .map(Shape::Integer);
        }
    };
    Some(Shape::Float { name, bits })
}

fn is_opaque(word: &str) -> bool {
    matches!(word, "label" | "metadata" | "token" | "opaque" | "target" | "x86_amx" | "x86_mmx")
}

pub fn starts_type(word: &str) -> bool {
    simple(word).is_some() || is_opaque(word)
}

impl<'t> Reader<'_, 't> {
    pub fn ty(&mut self) -> Result<Type, Fault> {
        let ty = self.type_with_suffixes()?;
        if !self.unresolved.is_empty() {
            self.resolve_named_types()?;
        }
        Ok(ty)
    }

    /// Types are a third of the text, and mostly the same few, so those are known on sight.
    fn type_with_suffixes(&mut self) -> Result<Type, Fault> {
        let start = self.cursor.span.start as usize;
        let spelling = self.short_spelling();
        let ty = match spelling
            .and_then(|spelling| self.spellings.get(spelling).zip(Some(spelling.len())))
        {
            Some((&ty, length)) => {
                self.cursor.seek(start + length);
                ty
            }
            None => {
                let shape = self.nested(Self::shape)?;
                let ty = self.intern(shape);
                let whole = spelling
                    .filter(|spelling| start + spelling.len() == self.cursor.taken as usize);
                self.spellings.extend(whole.zip(Some(ty)));
                ty
            }
        };
        if self.cursor.token == Token::Local { Ok(ty) } else { self.suffixes(ty) }
    }

    /// The word under the cursor, or what looks like a vector type.
    fn short_spelling(&self) -> Option<&'t str> {
        let (source, start) = (self.cursor.source(), self.cursor.span.start as usize);
        match self.cursor.token {
            Token::Word => Some(self.cursor.text),
            _ if self.cursor.at("<") => source.as_bytes()[start..]
                .iter()
                .take(32)
                .position(|&byte| byte == b'>')
                .map(|end| &source[start..=start + end]),
            _ => None,
        }
    }

    fn suffixes(&mut self, ty: Type) -> Result<Type, Fault> {
        let shape = if self.cursor.at("*") || self.cursor.at("addrspace") {
            let space = self.address_space()?;
            let to = Some(ty).filter(|&ty| ty != self.pointer);
            if to.is_some() {
                self.cursor.expect("*")?;
            } else if self.cursor.at("*") {
                return Err(self.cursor.unexpected("no `*` after `ptr`"));
            }
            Shape::Pointer { space, to }
        } else if self.cursor.eat("(") {
            let (mut parameters, mut variadic) = (Vec::new(), false);
            self.list(")", |reader| {
                variadic = reader.cursor.eat("...");
                if !variadic {
                    parameters.push(reader.nested(Self::type_with_suffixes)?);
                }
                Ok(())
            })?;
            Shape::Function { result: ty, parameters, variadic }
        } else {
            return Ok(ty);
        };
        let ty = self.intern(shape);
        self.nested(|reader| reader.suffixes(ty))
    }

    fn shape(&mut self) -> Result<Shape, Fault> {
        let start = self.cursor.span;
        match self.cursor.token {
            Token::Word if let Some(shape) = simple(self.cursor.text) => {
                self.cursor.take();
                Ok(shape)
            }
            Token::Word if is_opaque(self.cursor.text) => {
                if self.cursor.take() == "target" {
                    self.cursor.skip()?;
                }
                Ok(Shape::Opaque(
                    self.symbols.intern(self.cursor.since(start).of(self.cursor.source())),
                ))
            }
            Token::Local => {
                let name =
                    self.symbols.intern(&format!("%{}", canonical(&self.cursor.take()[1..])));
                if let Entry::Vacant(body) = self.unit.types.bodies.entry(name) {
                    body.insert(name); // A type stands for itself until it is looked up.
                    self.unresolved.push((name, start));
                }
                Ok(Shape::Named(name))
            }
            Token::Open if !self.cursor.at("(") => self.aggregate(),
            _ => Err(self.cursor.unexpected("a type")),
        }
    }

    fn aggregate(&mut self) -> Result<Shape, Fault> {
        match self.cursor.take() {
            "{" => self.fields(false),
            "[" => Ok(Shape::Array { count: self.cursor.integer()?, element: self.element("]")? }),
            _ if self.cursor.eat("{") => {
                let shape = self.fields(true)?;
                self.cursor.expect(">").map(|()| shape)
            }
            _ => {
                let scalable = self.cursor.eat("vscale") && self.cursor.eat("x");
                let lanes = self.cursor.integer()?;
                Ok(Shape::Vector { lanes, scalable, element: self.element(">")? })
            }
        }
    }

    fn element(&mut self, close: &str) -> Result<Type, Fault> {
        self.cursor.expect("x")?;
        let element = self.type_with_suffixes()?;
        self.cursor.expect(close).map(|()| element)
    }

    fn fields(&mut self, packed: bool) -> Result<Shape, Fault> {
        let mut fields = Vec::new();
        self.list("}", |reader| reader.type_with_suffixes().map(|field| fields.push(field)))?;
        Ok(Shape::Struct { fields, packed })
    }

    /// An optional `addrspace(N)`.
    pub fn address_space(&mut self) -> Result<u32, Fault> {
        if !self.cursor.eat("addrspace") {
            return Ok(0);
        }
        self.cursor.expect("(")?;
        let space = self.cursor.integer()?;
        self.cursor.expect(")").map(|()| space)
    }

    /// Reads the definitions of the named types just met, and of those that they name.
    fn resolve_named_types(&mut self) -> Result<(), Fault> {
        let Some(module) = self.module else { return Ok(()) };
        while let Some((named, span)) = self.unresolved.pop() {
            let text = self.symbols[named].to_owned();
            let Some(&start) = module.types.get(&Name::new(&text[1..])) else {
                return Err(Fault::new(span, format!("the type `{text}` is not defined")));
            };
            let cursor = std::mem::replace(&mut self.cursor, Cursor::new(module.text, start));
            let body = self.type_with_suffixes();
            self.cursor = cursor;
            self.unit.types.bodies.insert(named, body?);
        }
        Ok(())
    }
}
