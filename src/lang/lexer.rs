//! The tokens of a rule file.

use logos::Logos;

use crate::diagnostic::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Token {
    #[regex("[a-zA-Z_?][a-zA-Z_?0-9]*")]
    Name,
    #[regex("[0-9]+|0x[0-9a-fA-F]+|0b[01]+")]
    Number,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"[-+*/%^(){}\[\],.:=<>!|$@]|:-|=>|<=|>=|!=|<:")]
    Mark,
    #[token("/*")]
    OpenComment,
    Unknown,
    End,
}

/// The tokens of `text`, which starts at `base` among the sources, and a last `End`.
pub fn tokens(text: &str, base: usize) -> Vec<(Token, Span)> {
    let end = (Token::End, Span::new(base + text.len(), base + text.len()));
    let lexer = Token::lexer(text).spanned();
    let place = |range: std::ops::Range<usize>| Span::new(base + range.start, base + range.end);
    lexer
        .map(|(token, range)| (token.unwrap_or(Token::Unknown), place(range)))
        .chain([end])
        .collect()
}
