//! Bodies. One with disjunctions is multiplied out, and its rule is repeated for each result.

use itertools::Itertools;

use super::expressions::precedence;
use super::*;
use crate::lang::program::Comparison;

/// How many tokens' worth of rules all the disjunctions and heads may be multiplied out to.
const MAX_COPIED: usize = 4_000_000;

/// It holds if any one of the bodies does.
type Bodies = Vec<Vec<Literal>>;

fn comparison(operator: &str) -> Option<Comparison> {
    Some(match operator {
        "=" => Comparison::Equal,
        "!=" => Comparison::Different,
        "<" | ">" => Comparison::Less,
        "<=" | ">=" => Comparison::AtMost,
        _ => return None,
    })
}

/// Two records differ if any two fields do, and that needs no type for them.
fn by_fields(literal: Literal) -> Bodies {
    use ExprKind::Record;
    match literal {
        Literal::Compare(
            Comparison::Different,
            Expr { kind: Record(a), span },
            Expr { kind: Record(b), .. },
        ) => {
            if a.is_empty() || a.len() != b.len() {
                return vec![vec![Literal::Truth(a.len() != b.len(), span)]];
            }
            let differs = |(a, b)| by_fields(Literal::Compare(Comparison::Different, a, b));
            a.into_iter().zip(b).flat_map(differs).collect()
        }
        other => vec![vec![other]],
    }
}

impl Parser<'_> {
    /// An optional body, and the full stop.
    pub(super) fn guards(&mut self) -> Result<Bodies, Fault> {
        let (bodies, wanted) = if self.eat(":-") {
            (self.disjunction()?, "`,` or `.`")
        } else {
            (vec![Vec::new()], "`:-` or `.`")
        };
        if self.at_directive() || !self.eat(".") {
            Err(self.unexpected(wanted))
        } else {
            Ok(bodies)
        }
    }

    /// The same, for an item that would mean something else if it were repeated.
    pub(super) fn guard(&mut self) -> Result<Vec<Literal>, Fault> {
        let (start, bodies) = (self.span(), self.guards()?);
        self.only(bodies, start, "the guard of an `.op` or `.edit`")
    }

    pub(super) fn only(
        &self,
        bodies: Bodies,
        span: Span,
        what: &str,
    ) -> Result<Vec<Literal>, Fault> {
        let fault = |_| {
            Fault::new(
                span,
                format!("{what} cannot have a disjunction; give that a relation of its own"),
            )
        };
        bodies.into_iter().exactly_one().map_err(fault)
    }

    /// Adds an item for each body.
    pub(super) fn each<T: Clone>(
        &mut self,
        rest: T,
        bodies: Bodies,
        item: impl Fn(T, Vec<Literal>) -> Item,
    ) -> Result<(), Fault> {
        self.copied += self.copies(bodies.len() - 1)?;
        let copies = std::iter::repeat_n(rest, bodies.len());
        self.items.extend(copies.zip(bodies).map(|(rest, body)| item(rest, body)));
        Ok(())
    }

    /// The size of so many copies of the item so far, if there is room for them.
    pub(super) fn copies(&self, count: usize) -> Result<usize, Fault> {
        let size = if count == 0 { 0 } else { count.saturating_mul(self.size()) };
        if size <= MAX_COPIED - self.copied {
            return Ok(size);
        }
        let message = format!(
            "disjunctions and heads multiply out to more than {MAX_COPIED} tokens, which is the limit"
        );
        Err(Fault::new(self.tokens[self.start].1, message))
    }

    pub(super) fn disjunction(&mut self) -> Result<Bodies, Fault> {
        let mut bodies = self.conjunction()?;
        while self.eat(";") {
            bodies.extend(self.conjunction()?);
            self.copies(bodies.len())?;
        }
        Ok(bodies)
    }

    fn conjunction(&mut self) -> Result<Bodies, Fault> {
        let mut bodies = vec![Vec::new()];
        loop {
            self.conjoin(&mut bodies, false)?;
            if !self.eat(",") {
                return Ok(bodies);
            }
        }
    }

    /// Reads one literal or group, and adds it to each of the bodies.
    fn conjoin(&mut self, bodies: &mut Bodies, is_negated: bool) -> Result<(), Fault> {
        self.descend()?;
        if self.eat("!") {
            self.conjoin(bodies, !is_negated)?;
        } else if self.at_group() {
            self.take();
            let group = self.disjunction()?;
            self.expect(")")?;
            if is_negated {
                for body in group {
                    let failures = body.into_iter().map(|literal| vec![literal.negated()]);
                    self.multiply(bodies, failures.collect())?;
                }
            } else {
                self.multiply(bodies, group)?;
            }
        } else {
            let literal = self.literal()?;
            let literal = if is_negated { literal.negated() } else { literal };
            match &mut bodies[..] {
                [body] if !matches!(literal, Literal::Compare(Comparison::Different, ..)) => {
                    body.push(literal)
                }
                _ => self.multiply(bodies, by_fields(literal))?,
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    fn multiply(&self, bodies: &mut Bodies, by: Bodies) -> Result<(), Fault> {
        self.copies(bodies.len() * by.len())?;
        let each = |body| std::iter::repeat_n(body, by.len()).zip(&by);
        let extended = |(mut body, more): (Vec<_>, &Vec<_>)| {
            body.extend_from_slice(more);
            body
        };
        *bodies = std::mem::take(bodies).into_iter().flat_map(each).map(extended).collect();
        Ok(())
    }

    /// Whether a bracket here holds literals, and not the start of an expression.
    fn at_group(&self) -> bool {
        let mut depth = 0;
        let closes = |&distance: &usize| {
            depth +=
                i32::from(self.ahead(distance) == "(") - i32::from(self.ahead(distance) == ")");
            depth == 0
        };
        self.current() == "("
            && (0..MAX_TOKENS).find(closes).is_none_or(|close| {
                let after = self.ahead(close + 1);
                precedence(after).is_none() && comparison(after).is_none()
            })
    }

    fn literal(&mut self) -> Result<Literal, Fault> {
        let is_name = self.token() == Token::Name;
        match (self.current(), self.ahead(1)) {
            (truth @ ("true" | "false"), "," | ";" | "." | ")" | "}") => {
                return Ok(Literal::Truth(truth == "true", self.take()));
            }
            (_, ".") if is_name && self.qualified_length() > 1 => {
                return self.atom("a relation").map(Literal::Atom);
            }
            _ => {}
        }
        let (start, left) = (self.span(), self.expr()?);
        let Some(comparison) = comparison(self.current()) else {
            return match left.kind {
                ExprKind::Call(call) if is_name && call.name == start => Ok(Literal::Atom(call)),
                _ => Err(self.unexpected("a comparison")),
            };
        };
        let mirrored = self.current().starts_with('>');
        self.take();
        let right = self.expr()?;
        Ok(if mirrored {
            Literal::Compare(comparison, right, left)
        } else {
            Literal::Compare(comparison, left, right)
        })
    }
}
