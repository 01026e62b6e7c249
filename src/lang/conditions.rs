//! `#if` and its kin, as in C.

use super::functors::digits;
use super::lexer::Token;
use super::macros::{Macros, Piece, pieces};
use crate::diagnostic::{Fault, Span};

const MAX_TOKENS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    /// No branch has been taken yet.
    Waiting,
    Done,
}

/// The conditions of one file that are open.
#[derive(Default)]
pub struct Conditions(Vec<(Span, Branch)>);

impl Conditions {
    pub fn is_active(&self) -> bool {
        self.0.last().is_none_or(|open| open.1 == Branch::Taken)
    }

    /// Returns whether the directive is one of these.
    pub fn follow(
        &mut self,
        name: Span,
        rest: &[(Token, Span)],
        text: &str,
        macros: &mut Macros,
    ) -> Result<bool, Fault> {
        let directive = name.of(text);
        match directive {
            "if" | "ifdef" | "ifndef" => {
                self.0.push((name, if self.is_active() { Branch::Waiting } else { Branch::Done }));
            }
            "elif" | "else" | "endif" => {}
            _ => return Ok(false),
        }
        let Some((_, branch)) = self.0.last_mut() else {
            return Err(Fault::new(name, format!("this `#{directive}` follows no `#if`")));
        };
        match (directive, rest) {
            ("endif", _) => drop(self.0.pop()),
            _ if *branch != Branch::Waiting => *branch = Branch::Done,
            ("else", _) => *branch = Branch::Taken,
            ("ifdef" | "ifndef", [(Token::Name, asked), ..]) => {
                let holds = macros.is_defined(asked.of(text)) == (directive == "ifdef");
                *branch = if holds { Branch::Taken } else { Branch::Waiting };
            }
            ("ifdef" | "ifndef", _) => return Err(Fault::new(name, "expected a macro's name")),
            _ if holds(name, pieces(rest, text), macros)? => *branch = Branch::Taken,
            _ => {}
        }
        Ok(true)
    }

    pub fn finish(self) -> Result<(), Fault> {
        self.0.last().map_or(Ok(()), |open| Err(Fault::new(open.0, "this has no `#endif`")))
    }
}

fn holds(name: Span, mut condition: Vec<Piece>, macros: &mut Macros) -> Result<bool, Fault> {
    // The operand of `defined` is not expanded, so it gives way to the answer first.
    for at in 0..condition.len() {
        let is = |at: usize, text| condition.get(at).is_some_and(|piece| &*piece.text == text);
        let asked = at + 1 + usize::from(is(at + 1, "("));
        if is(at, "defined")
            && let Some(asked) = condition.get_mut(asked)
        {
            asked.text = if macros.is_defined(&asked.text) { "1" } else { "0" }.into();
            (asked.token, condition[at].text) = (Token::Number, "+".into());
        }
    }
    let condition = macros.expanded(condition)?;
    if condition.len() > MAX_TOKENS {
        let message = format!("this is longer than {MAX_TOKENS} tokens, which is the limit");
        return Err(Fault::new(name, message));
    }
    let mut rest = &condition[..];
    match value(&mut rest, 0) {
        Some(value) if rest.is_empty() => Ok(value != 0),
        _ => Err(Fault::new(name, "this condition is not a sum, comparison or test of integers")),
    }
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

fn value(rest: &mut &[Piece], weakest: usize) -> Option<i64> {
    let first = rest.split_off_first()?;
    let mut a = match (first.token, &*first.text) {
        (_, "(") => value(rest, 0)
            .filter(|_| rest.split_off_first().is_some_and(|close| &*close.text == ")"))?,
        (_, "!") => i64::from(value(rest, OPERATORS.len())? == 0),
        (_, "~") => !value(rest, OPERATORS.len())?,
        (_, "-") => value(rest, OPERATORS.len())?.wrapping_neg(),
        (_, "+") => value(rest, OPERATORS.len())?,
        (Token::Name, _) => 0,
        (Token::Number, number) => {
            let (digits, base) = digits(number.trim_end_matches('u'));
            let is_octal = base == 10 && digits.starts_with('0');
            i64::from_str_radix(digits, if is_octal { 8 } else { base }).ok()?
        }
        _ => return None,
    };
    while let Some(operator) = rest.first().map(|piece| &*piece.text)
        && let Some(strength) = OPERATORS.iter().position(|level| level.contains(&operator))
        && strength >= weakest
    {
        rest.split_off_first();
        let b = value(rest, strength + 1)?;
        a = match operator {
            "||" => (a != 0 || b != 0).into(),
            "&&" => (a != 0 && b != 0).into(),
            "|" => a | b,
            "^" => a ^ b,
            "&" => a & b,
            "==" => (a == b).into(),
            "!=" => (a != b).into(),
            "<" => (a < b).into(),
            "<=" => (a <= b).into(),
            ">" => (a > b).into(),
            ">=" => (a >= b).into(),
            "<<" => a.checked_shl(b.try_into().ok()?)?,
            ">>" => a.checked_shr(b.try_into().ok()?)?,
            "+" => a.wrapping_add(b),
            "-" => a.wrapping_sub(b),
            "*" => a.wrapping_mul(b),
            "/" => a.checked_div(b)?,
            _ => a.checked_rem(b)?,
        };
    }
    Some(a)
}
