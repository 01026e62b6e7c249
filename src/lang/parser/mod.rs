//! The grammar of a rule file. This part moves over the tokens, and the others say what they mean.

mod bodies;
mod declarations;
mod expressions;
mod items;

use super::Dialect;
use super::ast::*;
use super::lexer::{Token, unquote, weight};
use crate::diagnostic::{Fault, Span};

/// How deeply an expression may nest, counting each operator of a chain.
const MAX_NESTING: u32 = 100;
/// How many tokens one rule or directive may have.
const MAX_TOKENS: usize = 10_000;

/// Returns the items that parse, and adds a fault for each one that does not.
pub fn parse(
    text: &str,
    tokens: &[(Token, Span)],
    dialect: Dialect,
    faults: &mut Vec<Fault>,
) -> Vec<Item> {
    let mut parser = Parser {
        text,
        tokens,
        dialect,
        faults,
        items: Vec::with_capacity(tokens.len() / 16),
        next: 0,
        start: 0,
        nesting: 0,
        components: 0,
        copied: 0,
        is_in_target: false,
    };
    parser.items();
    parser.items
}

struct Parser<'t> {
    text: &'t str,
    tokens: &'t [(Token, Span)],
    dialect: Dialect,
    faults: &'t mut Vec<Fault>,
    items: Vec<Item>,
    next: usize,
    /// The first token of the item being read.
    start: usize,
    nesting: u32,
    /// How many components are open.
    components: u32,
    /// How many tokens' worth of rules disjunctions and heads have been multiplied out to.
    copied: usize,
    /// Between an aggregate's name and its colon.
    is_in_target: bool,
}

impl<'t> Parser<'t> {
    /// Reads up to the last token, or to the brace that closes a component.
    fn items(&mut self) {
        while self.next + 1 < self.tokens.len() && !self.at_end_of_component() {
            if self.token() == Token::End {
                self.next += 1;
                continue;
            }
            (self.start, self.nesting, self.is_in_target) = (self.next, 0, false);
            if let Err(fault) = self.item() {
                self.faults.push(fault);
                self.recover();
            }
        }
    }

    fn at_end_of_component(&self) -> bool {
        self.components > 0 && self.current() == "}"
    }

    #[inline]
    fn descend(&mut self) -> Result<(), Fault> {
        self.nesting += 1;
        let excess = match self.next - self.start {
            _ if self.nesting > MAX_NESTING => format!("nested more than {MAX_NESTING} deep"),
            tokens if tokens > MAX_TOKENS => {
                format!("this rule is longer than {MAX_TOKENS} tokens")
            }
            _ => return Ok(()),
        };
        Err(Fault::new(self.span(), excess + ", which is the limit"))
    }

    /// Of the item so far, in tokens.
    fn size(&self) -> usize {
        self.tokens[self.start..self.next].iter().map(|(_, span)| weight(span.of(self.text))).sum()
    }

    fn commas<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.separated(",", item)
    }

    #[inline(always)]
    fn separated<T>(
        &mut self,
        mark: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let mut items = Vec::with_capacity(3);
        items.push(item(self)?);
        while self.eat(mark) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    #[inline(always)]
    fn bracketed<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.expect(open)?;
        let items = if self.current() == close { Vec::new() } else { self.commas(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.unexpected(&format!("`,` or `{close}`"))) }
    }

    /// Neighbouring strings are joined, so that a long one can take several lines.
    fn string(&mut self) -> Result<Text, Fault> {
        if self.token() != Token::String {
            return Err(self.unexpected("a string"));
        }
        let (start, mut text) = (self.span(), String::new());
        while self.token() == Token::String {
            unquote(self.text, self.take(), &mut text)?;
        }
        Ok(Text { text, span: self.since(start) })
    }

    /// How many tokens the name here has, with the instances before it, as in `outer.inner.name`.
    fn qualified_length(&self) -> usize {
        let mut length = 1;
        while let [(_, last), (Token::Mark, dot), (Token::Name, next), ..] =
            self.tokens[self.next + length - 1..]
            && (last.end, dot.end) == (dot.start, next.start)
            && dot.of(self.text) == "."
            && length < 2 * MAX_NESTING as usize
        {
            length += 2;
        }
        length
    }

    fn qualified(&mut self, what: &str) -> Result<Name, Fault> {
        let (length, first) = (self.qualified_length(), self.name(what)?);
        self.next += length - 1;
        Ok(self.since(first))
    }

    fn name(&mut self, what: &str) -> Result<Name, Fault> {
        if self.token() == Token::Name { Ok(self.take()) } else { Err(self.unexpected(what)) }
    }

    /// Moves to where the next item probably starts.
    fn recover(&mut self) {
        let passed = &self.tokens[self.start..self.next];
        let count = |mark| passed.iter().filter(|token| self.spelled(token.1) == mark).count();
        let mut braces = count("{").saturating_sub(count("}"));
        if let [(_, dot), (_, directive), (Token::Name, name), ..] = self.tokens[self.start..]
            && self.spelled(dot) == "."
            && matches!(self.spelled(directive), "decl" | "type" | "op" | "term" | "comp" | "init")
        {
            self.items.push(Item::Broken(name));
        }
        if self.next == self.start {
            self.take();
        }
        let is_directive = self.spelled(self.tokens[self.start].1) == ".";
        while self.token() != Token::End && !self.at_directive() {
            let starts_line = self.text[..self.span().start as usize].ends_with('\n');
            match self.current() {
                // Most directives have no full stop.
                _ if is_directive && starts_line && self.token() == Token::Name => break,
                _ if braces == 0 && self.at_end_of_component() => break,
                "{" => braces += 1,
                "}" => braces = braces.saturating_sub(1),
                "." => {
                    self.take();
                    break;
                }
                _ if self.token() == Token::Name => self.next += self.qualified_length() - 1,
                _ => {}
            }
            self.take();
        }
    }

    /// A full stop that follows a space and touches a name starts a directive.
    fn at_directive(&self) -> bool {
        let span = self.span();
        let touches_name = self
            .tokens
            .get(self.next + 1)
            .is_some_and(|&(token, next)| token == Token::Name && next.start == span.end);
        self.current() == "."
            && touches_name
            && self.next > 0
            && self.tokens[self.next - 1].1.end != span.start
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        let found = match self.token() {
            Token::End => "the end of the file".to_owned(),
            Token::OpenComment => "a comment that is never closed".to_owned(),
            Token::Unknown if self.current().starts_with('"') => {
                "a string that is never closed".to_owned()
            }
            _ if self.at_directive() => format!("`.{}`", self.ahead(1)),
            _ => format!("`{:.40}`", self.current()),
        };
        Fault::new(self.span(), format!("expected {wanted}, found {found}"))
    }

    fn token(&self) -> Token {
        self.tokens[self.next].0
    }

    fn span(&self) -> Span {
        self.tokens[self.next].1
    }

    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next - 1].1)
    }

    fn spelled(&self, span: Span) -> &'t str {
        span.of(self.text)
    }

    fn ahead(&self, distance: usize) -> &'t str {
        self.tokens.get(self.next + distance).map_or("", |(_, span)| span.of(self.text))
    }

    fn current(&self) -> &'t str {
        self.ahead(0)
    }

    fn take(&mut self) -> Span {
        let span = self.span();
        self.next += usize::from(self.token() != Token::End);
        span
    }

    #[inline(always)]
    fn eat(&mut self, text: &str) -> bool {
        let found = self.current() == text;
        if found {
            self.take();
        }
        found
    }

    #[inline(always)]
    fn expect(&mut self, text: &str) -> Result<(), Fault> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }
}

/// A part of Soufflé's language that is left out.
fn unsupported(span: Span, what: &str) -> Fault {
    Fault::new(span, format!("passlog does not support {what}"))
}
