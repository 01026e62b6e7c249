//! Checks `.report` and `.note`.

use super::ast::{self, Expr};
use super::body::Body;
use super::check::Checker;
use super::program::*;
use super::sorts::{NUMBER, SYMBOL};
use crate::diagnostic::Fault;

impl Checker<'_, '_> {
    pub fn report(&mut self, report: &ast::Report) -> Result<(), Fault> {
        let mut body = Body::new(self.declared, &mut self.program.symbols);
        body.literals(&report.guard)?;
        let subject =
            report.subject.as_ref().map(|subject| column(&mut body, subject)).transpose()?;
        if let (Some(Column(_, Meaning::Number | Meaning::Symbol)), Some(expr)) =
            (subject, &report.subject)
        {
            return Err(Fault::new(
                expr.span,
                "a note stands beside a value, a block or a function",
            ));
        }
        let mut path = Vec::new();
        for segment in &report.path {
            path.push(match segment {
                ast::Segment::Field(name) => Segment::Field(body.spelled(*name).to_owned()),
                ast::Segment::Keyed(Container::Map, keys) if keys.len() != 1 => {
                    return Err(Fault::new(report.span, "a member of an object has one key"));
                }
                ast::Segment::Keyed(container, keys) => {
                    let keys = keys.iter().map(|key| column(&mut body, key));
                    Segment::Keyed(*container, keys.collect::<Result<_, _>>()?)
                }
            });
        }
        let leaf = match report.leaf {
            Leaf::Column(ref expr) => Leaf::Column(column(&mut body, expr)?),
            Leaf::Empty(container) => Leaf::Empty(container),
            Leaf::Truth(truth) => Leaf::Truth(truth),
            Leaf::Null => Leaf::Null,
        };
        let (query, _) = body.finish()?;
        let query = self.program.queries.push(Query { span: report.span, ..query });
        self.program.reports.push(Report { span: report.span, query, subject, path, leaf });
        Ok(())
    }
}

fn column(body: &mut Body, expr: &Expr) -> Result<Column, Fault> {
    let var = body.expr(expr)?;
    body.settle_sorts()?;
    let declared = body.declared;
    let meanings = [
        (declared.builtin("value"), Meaning::Value),
        (declared.builtin("block"), Meaning::Block),
        (declared.builtin("function"), Meaning::Function),
        (SYMBOL, Meaning::Symbol),
        (NUMBER, Meaning::Number),
    ];
    // A variable without a sort has no value either, which `finish` reports.
    let sort = body.sort(var).unwrap_or(NUMBER);
    match meanings.into_iter().find(|&(outer, _)| declared.sorts.is_within(sort, outer)) {
        Some((_, meaning)) => Ok(Column(body.output(var), meaning)),
        None if matches!(declared.sorts.kind(sort), Kind::Number(_)) => {
            Err(Fault::new(expr.span, "a report shows an `unsigned` or a `float` with `to_string`"))
        }
        None => Err(Fault::new(expr.span, "a report cannot show a constructor, only its fields")),
    }
}
