//! Attributes, and what those of a call promise.

use super::constant::starts_constant;
use super::cursor::Token;
use super::reader::Reader;
use super::types::starts_type;
use crate::diagnostic::Fault;
use crate::ir::{Attribute, Detail, Effects};

/// The key under which a reference to an attribute group is kept.
pub const GROUP: &str = "#";

impl<'t> Reader<'_, 't> {
    /// Reads one attribute, or a keyword of the same look such as `dso_local`, if one is next.
    pub fn attribute(&mut self) -> Result<Option<Attribute<'t>>, Fault> {
        let cursor = &mut self.cursor;
        let (key, value) = match cursor.token {
            Token::AttributeGroup => (GROUP, cursor.take()),
            Token::String => {
                (cursor.string()?, if cursor.eat("=") { cursor.string()? } else { "" })
            }
            Token::Word if !starts_type(cursor.text) && !starts_constant(cursor.text) => {
                let key = cursor.take();
                let value = match key {
                    _ if cursor.at("(") => cursor.skip()?,
                    _ if cursor.eat("=") => cursor.take(),
                    "align" | "cc" => cursor.expect_token(Token::Integer, "a number")?,
                    "section" | "partition" | "gc" => cursor.string()?,
                    _ => "",
                };
                (key, value)
            }
            _ => return Ok(None),
        };
        Ok(Some(Attribute { key, value }))
    }

    /// Keeps an attribute as a detail of the value being read.
    pub fn keep(&mut self, attribute: Attribute) {
        match attribute.key {
            "align" => self.unit.details.extend(attribute.value.parse().map(Detail::Align)),
            key => self.flag(key),
        }
    }
}

/// What a call is known not to do. The call and its callee may each promise a part.
#[derive(Clone, Copy, Default)]
pub struct Promises {
    no_read: bool,
    no_write: bool,
    /// It does not even write memory that the module cannot address.
    no_hidden_write: bool,
    no_unwind: bool,
    returns: bool,
}

impl Promises {
    pub fn add(&mut self, Attribute { key, value }: Attribute) {
        match key {
            "nounwind" => self.no_unwind = true,
            "willreturn" => self.returns = true,
            "readnone" => self.add_memory("none"),
            "readonly" => self.add_memory("read"),
            "writeonly" => self.add_memory("write"),
            "inaccessiblememonly" => self.add_memory("inaccessiblemem: readwrite"),
            "memory" => self.add_memory(value),
            _ => {}
        }
    }

    fn add_memory(&mut self, places: &str) {
        let visible = || places.split(',').filter(|place| !place.contains("inaccessiblemem"));
        self.no_read |= !visible().any(|place| place.contains("read"));
        self.no_write |= !visible().any(|place| place.contains("write"));
        self.no_hidden_write |= !places.contains("write");
    }

    pub fn effects(self, is_intrinsic: bool) -> Effects {
        // Older releases leave `willreturn` off their targets' arithmetic intrinsics.
        let returns = self.returns || is_intrinsic && self.no_read && self.no_hidden_write;
        let stops = !(returns && self.no_unwind);
        let stays = !(self.returns && self.no_unwind && self.no_hidden_write);
        Effects { reads: !self.no_read, writes: !self.no_write, stops, stays }
    }
}
