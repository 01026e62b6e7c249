//! `#define`, as in C.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lexer::{Token, tokens};
use super::sources::Sources;
use crate::diagnostic::{Fault, Span};

/// How many bytes of tokens all uses of macros may make, counting those that are expanded again.
const MAX_MADE: usize = 4 << 20;
const MAX_DEPTH: usize = 100;
const MAX_PARAMETERS: usize = 1000;

#[derive(Clone)]
pub struct Piece {
    pub token: Token,
    pub text: Rc<str>,
    /// Where a mistake in it is shown.
    pub origin: Span,
    is_spaced: bool,
    /// It named a macro within that macro's own expansion, so it stays as it is.
    is_final: bool,
}

pub fn pieces(tokens: &[(Token, Span)], text: &str) -> Vec<Piece> {
    let mut end = u32::MAX;
    let piece = |&(token, origin): &(Token, Span)| {
        let is_spaced = std::mem::replace(&mut end, origin.end) != origin.start;
        Piece { token, text: origin.of(text).into(), origin, is_spaced, is_final: false }
    };
    tokens.iter().map(piece).collect()
}

struct Macro {
    parameters: Option<Vec<Rc<str>>>,
    body: Vec<Piece>,
}

const REST: &str = "__VA_ARGS__";

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Rc<str>, Rc<Macro>>,
    is_predefined: bool,
    /// Those being expanded.
    active: Vec<Rc<str>>,
    made: usize,
    depth: usize,
}

impl Macros {
    /// Defines what Soufflé does. Only files with directives pay for that.
    pub fn predefine(&mut self) {
        if !std::mem::replace(&mut self.is_predefined, true) {
            let body = pieces(&[(Token::Number, Span::new(0, 2))], "32");
            self.defined.insert("RAM_DOMAIN_SIZE".into(), Macro { parameters: None, body }.into());
        }
    }

    pub fn define(&mut self, name: Span, rest: &[(Token, Span)], text: &str) -> Result<(), Fault> {
        let (mut body, mut parameters) = (pieces(rest, text), None);
        if body.first().is_some_and(|open| &*open.text == "(" && open.origin.start == name.end) {
            let fault = || Fault::new(name, "expected names between commas, and then `)`");
            let close = body.iter().position(|piece| &*piece.text == ")").ok_or_else(fault)?;
            let parameter = |pieces: &[Piece]| match pieces {
                [only] if only.token == Token::Name => Ok(only.text.clone()),
                [_, _, _] if pieces.iter().all(|dot| &*dot.text == ".") => Ok(REST.into()),
                _ => Err(fault()),
            };
            let listed = body[1..close].split(|piece| &*piece.text == ",").filter(|_| close > 1);
            if listed.clone().count() > MAX_PARAMETERS {
                let message = format!("more than {MAX_PARAMETERS} parameters, which is the limit");
                return Err(Fault::new(name, message));
            }
            parameters = Some(listed.map(parameter).try_collect()?);
            body.drain(..=close);
        }
        self.defined.insert(name.of(text).into(), Macro { parameters, body }.into());
        Ok(())
    }

    pub fn forget(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// Appends the tokens with their macros expanded. If there are any, all the tokens are written
    /// out afresh, because the parser reads names from the text and asks which tokens touch.
    pub fn expand(
        &mut self,
        tokens: &[(Token, Span)],
        sources: &mut Sources,
        output: &mut Vec<(Token, Span)>,
    ) -> Result<(), Fault> {
        let is_use = |&(token, span): &(Token, Span)| {
            token == Token::Name && self.is_defined(span.of(&sources.text))
        };
        if self.defined.is_empty() || !tokens.iter().any(is_use) {
            output.extend(tokens);
            return Ok(());
        }
        for piece in self.expanded(pieces(tokens, &sources.text))? {
            let span = match piece.token {
                Token::End => piece.origin,
                _ => sources.add_token(&piece.text, piece.is_spaced, piece.origin),
            };
            output.push((piece.token, span));
        }
        Ok(())
    }

    pub fn expanded(&mut self, input: Vec<Piece>) -> Result<Vec<Piece>, Fault> {
        // The next piece is the last. `None` is the end of the innermost active macro.
        let mut input: Vec<_> = input.into_iter().rev().map(Some).collect();
        let mut output = Vec::new();
        while let Some(piece) = self.next(&mut input) {
            let found = self.defined.get(&piece.text).filter(|_| !piece.is_final).cloned();
            let is_call = || input.iter().flatten().next_back().is_some_and(|at| &*at.text == "(");
            let Some(found) = found.filter(|found| found.parameters.is_none() || is_call()) else {
                output.push(piece);
                continue;
            };
            let arguments = match &found.parameters {
                Some(parameters) => self.arguments(&piece, parameters, &mut input)?,
                None => Vec::new(),
            };
            self.depth += 1;
            if self.depth + self.active.len() > MAX_DEPTH {
                let message =
                    format!("macros are nested more than {MAX_DEPTH} deep, which is the limit");
                return Err(Fault::new(piece.origin, message));
            }
            let body = self.substitute(&piece, &found, &arguments)?;
            self.depth -= 1;
            self.active.push(piece.text);
            input.push(None);
            input.extend(body.into_iter().rev().map(Some));
        }
        Ok(output)
    }

    fn next(&mut self, input: &mut Vec<Option<Piece>>) -> Option<Piece> {
        loop {
            match input.pop()? {
                None => drop(self.active.pop()),
                Some(piece) => {
                    let is_final = piece.is_final || self.active.contains(&piece.text);
                    return Some(Piece { is_final, ..piece });
                }
            }
        }
    }

    fn arguments(
        &mut self,
        name: &Piece,
        parameters: &[Rc<str>],
        input: &mut Vec<Option<Piece>>,
    ) -> Result<Vec<Vec<Piece>>, Fault> {
        let fault =
            |cause: String| Fault::new(name.origin, format!("the macro `{}` {cause}", name.text));
        let is_rest = |index: usize| parameters.get(index).is_some_and(|name| &**name == REST);
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next(input);
        loop {
            let piece = self.next(input).ok_or_else(|| fault("has no closing bracket".into()))?;
            match &*piece.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !is_rest(arguments.len()) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            argument.push(piece);
        }
        if !(parameters.is_empty() && argument.is_empty()) {
            arguments.push(argument);
        }
        if is_rest(arguments.len()) {
            arguments.push(Vec::new());
        }
        match (parameters.len(), arguments.len()) {
            (wanted, given) if wanted == given => Ok(arguments),
            (wanted, given) => Err(fault(format!("takes {wanted} argument(s), not {given}"))),
        }
    }

    fn substitute(
        &mut self,
        name: &Piece,
        found: &Macro,
        arguments: &[Vec<Piece>],
    ) -> Result<Vec<Piece>, Fault> {
        let argument = |piece: &Piece| {
            Some(
                &arguments
                    [found.parameters.as_ref()?.iter().position(|name| *name == piece.text)?],
            )
        };
        let (mut output, mut body) = (Vec::<Piece>::new(), found.body.iter().peekable());
        // Whether `##` came last, and how many pieces the operand before it has.
        let (mut pastes, mut before) = (false, 0);
        while let Some(piece) = body.next() {
            let own = Piece { origin: name.origin, ..piece.clone() };
            let mut made = match (&*piece.text, argument(piece)) {
                ("##", _) => {
                    pastes = true;
                    continue;
                }
                ("#", _) if let Some(given) = body.peek().and_then(|next| argument(next)) => {
                    body.next();
                    vec![Piece { token: Token::String, text: quoted(given).into(), ..own }]
                }
                (_, Some(given)) => {
                    self.spend(given, name)?;
                    match pastes || body.peek().is_some_and(|next| &*next.text == "##") {
                        true => given.clone(),
                        false => self.expanded(given.clone())?,
                    }
                }
                (_, None) => vec![own],
            };
            self.spend(&made, name)?;
            let count = made.len() + if pastes { before } else { 0 };
            if let Some(first) = made.first_mut() {
                first.is_spaced = if output.is_empty() { name.is_spaced } else { piece.is_spaced };
                if let Some(left) = output.pop_if(|_| pastes && before > 0) {
                    let pasted = paste(&left, first);
                    self.spend(&pasted, name)?;
                    made.splice(..1, pasted);
                }
            }
            output.extend(made);
            (pastes, before) = (false, count);
        }
        Ok(output)
    }

    fn spend(&mut self, pieces: &[Piece], name: &Piece) -> Result<(), Fault> {
        self.made += 1 + pieces.iter().map(|piece| piece.text.len()).sum::<usize>();
        if self.made <= MAX_MADE {
            return Ok(());
        }
        Err(Fault::new(name.origin, "macros expand to more than 4 MiB, which is the limit"))
    }
}

fn paste(left: &Piece, right: &Piece) -> Vec<Piece> {
    let text = format!("{}{}", left.text, right.text);
    let mut pasted = pieces(&tokens(&text, 0), &text);
    pasted.pop();
    for (index, piece) in pasted.iter_mut().enumerate() {
        (piece.origin, piece.is_spaced) = (left.origin, left.is_spaced && index == 0);
    }
    pasted
}

fn quoted(pieces: &[Piece]) -> String {
    let spaced =
        |piece: &Piece| format!("{}{}", if piece.is_spaced { " " } else { "" }, piece.text);
    let text: String = pieces.iter().map(spaced).collect();
    format!("\"{}\"", text.trim_start().replace('\\', "\\\\").replace('"', "\\\""))
}
