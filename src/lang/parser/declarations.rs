//! The declarations of types, relations, files and components.

use super::*;
use crate::lang::program::Direction;

impl Parser<'_> {
    pub(super) fn type_declaration(&mut self) -> Result<Item, Fault> {
        let name = self.name("the type's name")?;
        let definition = if self.eat("<:") {
            Type::Subtype(self.qualified("a type")?)
        } else if !self.eat("=") {
            Type::Plain { is_number: false }
        } else if self.current() == "[" {
            Type::Record(self.parameters(name, "[", "]")?)
        } else if self.ahead(1) == "{" {
            Type::Variants(self.separated("|", |parser| parser.signature("{", "}"))?)
        } else {
            Type::Union(self.separated("|", |parser| parser.qualified("a type"))?)
        };
        Ok(Item::Type { name, definition })
    }

    pub(super) fn signature(&mut self, open: &str, close: &str) -> Result<Signature, Fault> {
        let name = self.name("a name")?;
        self.parameters(name, open, close)
    }

    fn parameters(&mut self, name: Name, open: &str, close: &str) -> Result<Signature, Fault> {
        let parameters = self.bracketed(open, close, |parser| {
            let name = parser.name("a name")?;
            let sort = parser.eat(":").then(|| parser.qualified("a type")).transpose()?;
            match parser.current() {
                "<" => Err(unsupported(parser.span(), "lattices (`<>`)")),
                _ => Ok((name, sort)),
            }
        })?;
        Ok(Signature { name, parameters })
    }

    pub(super) fn relations(&mut self) -> Result<(), Fault> {
        let names = self.commas(|parser| parser.name("a name"))?;
        if self.ahead(1) == "debug_delta" && self.current() == "=" {
            return Err(unsupported(self.tokens[self.next + 1].1, "`debug_delta`"));
        }
        let signature = self.parameters(names[0], "(", ")")?;
        let mut relation = Relation { signature, ..Relation::default() };
        let mut directions = Vec::new();
        // The next rule may be for a relation that is named like a qualifier.
        while self.token() == Token::Name && self.ahead(self.qualified_length()) != "(" {
            match self.current() {
                "inline" => relation.is_inline = true,
                "eqrel" => relation.is_equivalence = true,
                "input" => directions.push(Direction::Input),
                "output" => directions.push(Direction::Output),
                "printsize" => directions.push(Direction::Size),
                "overridable" | "no_inline" | "magic" | "no_magic" | "brie" | "btree"
                | "btree_delete" => {}
                _ => break,
            }
            self.take();
        }
        if self.ahead(1) == "-" && self.eat("choice") {
            self.take();
            self.expect("domain")?;
            let column = |parser: &mut Self| parser.name("a column");
            relation.choices = self.commas(|parser| match parser.current() {
                "(" => parser.bracketed("(", ")", column),
                _ => Ok(vec![column(parser)?]),
            })?;
        }
        self.copied += self.copies(names.len() - 1)?;
        for (mut relation, name) in std::iter::repeat_n(relation, names.len()).zip(names) {
            relation.signature.name = name;
            self.items.push(Item::Relation(relation));
            self.items.extend(directions.iter().map(|&direction| {
                Item::Transfer(Transfer { direction, relation: name, options: Vec::new() })
            }));
        }
        Ok(())
    }

    pub(super) fn transfers(&mut self, direction: Direction) -> Result<(), Fault> {
        let relations = self.commas(|parser| parser.qualified("a relation"))?;
        let options = match self.current() {
            "(" => self.bracketed("(", ")", Self::option)?,
            _ => Vec::new(),
        };
        self.copied += self.copies(if options.is_empty() { 0 } else { relations.len() - 1 })?;
        self.items.extend(relations.into_iter().map(|relation| {
            Item::Transfer(Transfer { direction, relation, options: options.clone() })
        }));
        Ok(())
    }

    fn option(&mut self) -> Result<(Name, Text), Fault> {
        let key = self.name("an option")?;
        self.expect("=")?;
        let value = match self.token() {
            Token::Name | Token::Number => Text { text: self.current().into(), span: self.take() },
            _ => self.string()?,
        };
        Ok((key, value))
    }

    pub(super) fn component(&mut self) -> Result<Component, Fault> {
        let (start, header, mut bases) = (self.start, self.generic()?, Vec::new());
        while self.eat(":") || self.eat(",") {
            bases.push(self.generic()?);
        }
        self.nesting = self.components;
        self.descend()?;
        self.expect("{")?;
        let (outside, copied) = (std::mem::take(&mut self.items), self.copied);
        self.components += 1;
        self.items();
        self.components -= 1;
        self.start = start;
        let items = std::mem::replace(&mut self.items, outside);
        let size = self.size() + self.copied - copied;
        self.expect("}").map(|()| Component { header, bases, items, size })
    }

    pub(super) fn generic(&mut self) -> Result<Generic, Fault> {
        let name = self.name("a component")?;
        let parameters = match self.current() {
            "<" => self.bracketed("<", ">", |parser| parser.qualified("a type or a component"))?,
            _ => Vec::new(),
        };
        Ok(Generic { name, parameters })
    }
}
