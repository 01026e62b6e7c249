//! Tokens, and a cursor over them.

use std::borrow::Cow;

use logos::Logos;
use smallvec::SmallVec;

use crate::diagnostic::{Fault, Span};

/// Each metadata node within another is read again by the rules that ask for its operands.
const MAX_BRACKETS: usize = 1024;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
// LLVM takes a NUL for a space.
#[logos(skip r"[ \t\r\n\x00\u{feff}]+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
#[logos(subpattern name = r#"[-a-zA-Z$._0-9]+|"[^"]*""#)]
pub enum Token {
    #[regex("%(?&name)")]
    Local,
    #[regex("@(?&name)")]
    Global,
    #[regex(r"\$(?&name)")]
    Comdat,
    #[regex("(?&name):")]
    Label,
    #[regex(r"![-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*")]
    MetadataName,
    #[regex("![0-9]+")]
    MetadataId,
    #[regex("#[0-9]+")]
    AttributeGroup,
    #[regex("#dbg_[a-z_]+")]
    DebugRecord,
    #[regex(r"\^[0-9]+")]
    Summary,
    #[regex("[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex("-?[0-9]+")]
    Integer,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex("[us]?0x[KLMHR]?[0-9a-fA-F]+", priority = 9)]
    Number,
    #[regex(r#""[^"]*""#)]
    String,
    #[token("(")]
    #[token("[")]
    #[token("{")]
    #[token("<")]
    Open,
    #[token(")")]
    #[token("]")]
    #[token("}")]
    #[token(">")]
    Close,
    #[regex(r"[=,*!|:]|\.\.\.")]
    Mark,
    Unknown,
    End,
}

/// A value's, block's or type's name, the same however it was quoted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'t> {
    Number(u32),
    /// Up to seven bytes and their count. Most names are, and then comparing reads no text.
    Short(u64),
    Text(Cow<'t, [u8]>),
}

impl<'t> Name<'t> {
    /// `text` has no sigil.
    #[inline]
    pub fn new(text: &'t str) -> Self {
        match Self::unpacked(text) {
            Name::Text(bytes) if bytes.len() < 8 => Name::Short(
                bytes
                    .iter()
                    .fold(bytes.len() as u64, |packed, &byte| packed << 8 | u64::from(byte)),
            ),
            name => name,
        }
    }

    #[inline]
    fn unpacked(text: &'t str) -> Self {
        match text.as_bytes() {
            [b'"', inner @ .., b'"'] if inner.contains(&b'\\') => {
                Name::Text(unescape(inner).into())
            }
            [b'"', inner @ .., b'"'] => Name::Text(inner.into()),
            [b'0'..=b'9', ..] if let Ok(number) = text.parse() => Name::Number(number),
            plain => Name::Text(plain.into()),
        }
    }
}

/// A name without its sigil, spelled as LLVM would print it: in quotes only if it needs them.
pub fn canonical(text: &str) -> Cow<'_, str> {
    let (true, Name::Text(bytes)) = (text.starts_with('"'), Name::unpacked(text)) else {
        return text.into();
    };
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._".contains(byte);
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    let spelled: String = bytes.iter().map(spell).collect();
    let bare =
        bytes.iter().all(is_plain) && bytes.first().is_some_and(|first| !first.is_ascii_digit());
    if bare { spelled } else { format!("\"{spelled}\"") }.into()
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', a, b, rest @ ..] if let Some((a, b)) = digit(a).zip(digit(b)) => {
                ((a * 16 + b) as u8, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
        text = rest;
    }
}

pub struct Cursor<'t> {
    lexer: logos::Lexer<'t, Token>,
    pub token: Token,
    pub text: &'t str,
    pub span: Span,
    /// Where the last token taken ends.
    pub taken: u32,
    /// The globals and metadata nodes named so far, which must be defined somewhere.
    pub references: Vec<Span>,
}

impl<'t> Cursor<'t> {
    pub fn new(source: &'t str, start: usize) -> Self {
        let lexer = Token::lexer(source);
        let (span, references) = (Span::default(), Vec::new());
        let mut cursor = Self { lexer, token: Token::End, text: "", span, taken: 0, references };
        cursor.seek(start);
        cursor
    }

    pub fn source(&self) -> &'t str {
        self.lexer.source()
    }

    pub fn seek(&mut self, offset: usize) {
        self.lexer = Token::lexer(self.source());
        self.lexer.bump(offset);
        self.span = Span::new(offset, offset);
        self.take();
    }

    /// Moves on, and returns the text of the token left behind.
    pub fn take(&mut self) -> &'t str {
        self.taken = self.span.end;
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Unknown));
        let range = self.lexer.span();
        self.span = Span::new(range.start, range.end);
        std::mem::replace(&mut self.text, self.lexer.slice())
    }

    /// Like [`Self::take`], for a token that may be a use of a global or a metadata node.
    pub fn take_reference(&mut self) -> &'t str {
        if matches!(self.token, Token::Global | Token::MetadataId) {
            self.references.push(self.span);
        }
        self.take()
    }

    pub fn peek(&self) -> Option<Token> {
        self.lexer.clone().next()?.ok()
    }

    pub fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.taken }
    }

    #[inline]
    pub fn at(&self, text: &str) -> bool {
        self.text == text
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.take();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<(), Fault> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn expect_token(&mut self, token: Token, what: &str) -> Result<&'t str, Fault> {
        if self.token == token { Ok(self.take()) } else { Err(self.unexpected(what)) }
    }

    pub fn integer<T: std::str::FromStr>(&mut self) -> Result<T, Fault> {
        let span = self.span;
        let digits = self.expect_token(Token::Integer, "a number")?;
        digits.parse().map_err(|_| Fault::new(span, "this number is out of range"))
    }

    pub fn string(&mut self) -> Result<&'t str, Fault> {
        Ok(self.expect_token(Token::String, "a string")?.trim_matches('"'))
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Fault {
        let found = match self.token {
            Token::End => "the end of the file".to_owned(),
            Token::Unknown if self.text.contains('"') => "a string that is never closed".to_owned(),
            _ => format!("`{:.40}`", self.text.escape_debug().to_string().replace("\\\"", "\"")),
        };
        Fault::new(self.span, format!("expected {wanted}, found {found}"))
    }

    #[cold]
    pub fn too_deep(&self, limit: usize) -> Fault {
        Fault::new(self.span, format!("nested more than {limit} deep, which is the limit"))
    }

    /// Passes one token, or a bracket with all that it holds, and returns what was inside.
    pub fn skip(&mut self) -> Result<&'t str, Fault> {
        let start = self.span.end as usize;
        let mut closers = SmallVec::<[&str; 8]>::new();
        loop {
            match self.token {
                Token::Open if closers.len() == MAX_BRACKETS => {
                    return Err(self.too_deep(MAX_BRACKETS));
                }
                Token::Open => closers.push(match self.text {
                    "(" => ")",
                    "[" => "]",
                    "{" => "}",
                    _ => ">",
                }),
                Token::Close if closers.last() == Some(&self.text) => _ = closers.pop(),
                Token::Close | Token::End | Token::Unknown => {
                    let wanted =
                        closers.last().map_or("more".into(), |closer| format!("`{closer}`"));
                    return Err(self.unexpected(&wanted));
                }
                _ => {}
            }
            let end = (self.span.start as usize).max(start);
            self.take_reference();
            if closers.is_empty() {
                return Ok(&self.source()[start..end]);
            }
        }
    }
}
