//! The text of an operation: `{name}` is a hole, and `{{` and `}}` are braces.

use super::ast::Text;
use super::body::Body;
use super::program::Fragment;
use super::sorts::{NUMBER, SYMBOL};
use crate::diagnostic::Fault;

/// Each hole that is not a term becomes an output of `body`.
pub fn fragments(template: &Text, is_mir: bool, body: &mut Body) -> Result<Vec<Fragment>, Fault> {
    let fault = |message: String| Fault::new(template.span, message);
    if template.text.contains('\n') {
        return Err(fault("an operation is one line of IR".into()));
    }
    let mut fragments = Vec::new();
    let mut rest = template.text.as_str();
    while let Some(brace) = rest.find(['{', '}']) {
        let (before, from_brace) = rest.split_at(brace);
        let doubled = from_brace.starts_with("{{") || from_brace.starts_with("}}");
        fragments.push(Fragment::Text(rest[..before.len() + usize::from(doubled)].to_owned()));
        if doubled {
            rest = &from_brace[2..];
            continue;
        }
        let Some((hole, after)) =
            from_brace.strip_prefix('{').and_then(|open| open.split_once('}'))
        else {
            return Err(fault("a brace has no partner; write `{{` or `}}` for a plain one".into()));
        };
        fragments.extend(fill(hole, is_mir, body).map_err(fault)?);
        rest = after;
    }
    fragments.push(Fragment::Text(rest.to_owned()));
    Ok(fragments)
}

fn fill(hole: &str, is_mir: bool, body: &mut Body) -> Result<Vec<Fragment>, String> {
    let (name, part) = hole.split_once('.').unwrap_or((hole, ""));
    if let Some(&term) = body.terms.get(name) {
        return match part {
            "" if is_mir => Ok(vec![Fragment::TermName(term)]),
            "" => Ok(vec![
                Fragment::TermType(term),
                Fragment::Text(" ".into()),
                Fragment::TermName(term),
            ]),
            "type" => Ok(vec![Fragment::TermType(term)]),
            "name" => Ok(vec![Fragment::TermName(term)]),
            _ => Err(format!(
                "`{{{hole}}}` should be `{{{name}}}`, `{{{name}.type}}` or `{{{name}.name}}`"
            )),
        };
    }
    let Some(var) = body.lookup(hole) else {
        return Err(format!("`{{{hole}}}` names no parameter, and no variable of the guard"));
    };
    match body.sort(var) {
        Some(sort) if body.declared.sorts.is_within(sort, SYMBOL) => {
            Ok(vec![Fragment::Symbol(body.output(var))])
        }
        Some(sort)
            if body.declared.sorts.is_within(sort, NUMBER)
                && !body.declared.sorts.is_within(sort, body.declared.builtin("point")) =>
        {
            Ok(vec![Fragment::Number(body.output(var))])
        }
        _ => Err(format!(
            "`{{{hole}}}` must be a term, a number or a symbol; a parameter without a type is a term"
        )),
    }
}
