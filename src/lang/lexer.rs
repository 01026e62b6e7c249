//! The tokens of a rule file.

use logos::Logos;

use crate::diagnostic::{Fault, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0b\x0c\u{feff}]+")]
#[logos(skip r"\\(\r\n?|\n)")]
#[logos(skip("//", rest_of_line))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Token {
    #[regex("[a-zA-Z_?][a-zA-Z_?0-9]*")]
    Name,
    #[regex("([0-9]+|0x[0-9a-fA-F]+|0b[01]+)u?")]
    #[regex(r"[0-9]+\.[0-9]+(\.[0-9]+\.[0-9]+)?")]
    Number,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"[-+*/%^(){}\[\],.:;=<>!|$@&~]|:-|=>|<=|>=|!=|<:|==|&&|\|\||<<|>>|##")]
    Mark,
    #[token("#")]
    Hash,
    /// It takes the rest, or each further `/*` would be followed to the end again.
    #[token("/*", |lexer| lexer.bump(lexer.remainder().len()))]
    OpenComment,
    Unknown,
    /// Of a file.
    End,
}

fn rest_of_line(lexer: &mut logos::Lexer<Token>) {
    let rest = lexer.remainder().as_bytes();
    lexer.bump(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
}

/// The tokens of `text`, which starts at `base` among the sources, and a last `End`.
pub fn tokens(text: &str, base: usize) -> Vec<(Token, Span)> {
    let end = (Token::End, Span::new(base + text.len(), base + text.len()));
    let lexer = Token::lexer(text).spanned();
    let place = |range: std::ops::Range<usize>| Span::new(base + range.start, base + range.end);
    let mut tokens = Vec::with_capacity(text.len() / 3);
    tokens.extend(lexer.map(|(token, range)| (token.unwrap_or(Token::Unknown), place(range))));
    tokens.push(end);
    tokens
}

/// How many tokens a name or a string counts as, where a limit is on copies of it.
pub fn weight(spelling: &str) -> usize {
    1 + spelling.len() / 32
}

/// Appends what the string at `span` says.
pub fn unquote(text: &str, span: Span, plain: &mut String) -> Result<(), Fault> {
    let quoted = span.of(text);
    if quoted.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Fault::new(span, "this string is not UTF-8 text"));
    }
    let mut characters = quoted[1..quoted.len() - 1].chars();
    while let Some(character) = characters.next() {
        plain.push(match (character == '\\').then(|| characters.next()).flatten() {
            None => character,
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('a') => '\x07',
            Some('b') => '\x08',
            Some('v') => '\x0b',
            Some('f') => '\x0c',
            Some(escaped @ ('"' | '\'' | '\\')) => escaped,
            Some(other) => return Err(Fault::new(span, format!("`\\{other}` is not an escape"))),
        });
    }
    Ok(())
}
