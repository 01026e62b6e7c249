//! Checks `.input`, `.output` and `.printsize`.

use super::ast::{self, Text};
use super::check::Checker;
use super::components::Scope;
use super::program::*;
use crate::diagnostic::{Fault, Span};

const OPTIONS: [&str; 6] = ["IO", "filename", "delimiter", "headers", "rfc4180", "columns"];

/// An `.input`, `.output` or `.printsize`.
pub struct Transfer {
    pub direction: Direction,
    pub relation: RelationId,
    pub span: Span,
    /// Standard input or output, and not a file.
    pub is_stream: bool,
    pub file: Option<String>,
    pub delimiter: String,
    pub has_header: bool,
    /// As in RFC 4180.
    pub is_quoted: bool,
    /// Which field of a line each column is read from.
    pub fields: Option<Vec<usize>>,
    /// Those of the columns.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
    Size,
}

impl Checker<'_, '_> {
    pub fn transfer(&mut self, scope: &Scope, written: &ast::Transfer) -> Result<(), Fault> {
        let (direction, span) = (written.direction, written.relation);
        let relation = self.declared.relations.named(scope, span)?;
        let names: Vec<_> = self.declared.column_names(relation).map(str::to_owned).collect();
        let mut transfer = Transfer {
            direction,
            relation,
            span,
            is_stream: false,
            file: None,
            delimiter: String::new(),
            has_header: false,
            is_quoted: false,
            fields: None,
            names,
        };
        let options = written.options.iter();
        Fault::gather(options.map(|(key, value)| transfer.set(*key, key.of(scope.text), value)))?;
        match (transfer.delimiter.as_str(), transfer.is_quoted) {
            ("", is_quoted) => transfer.delimiter = if is_quoted { "," } else { "\t" }.into(),
            (delimiter, true) if delimiter.contains('"') => {
                return Err(Fault::new(span, "with `rfc4180`, the delimiter cannot have a quote"));
            }
            _ => {}
        }
        if direction == Direction::Input {
            if self.prelude > 0 {
                return Err(Fault::new(
                    span,
                    "a pass gets its facts from the IR, and reads no files",
                ));
            }
            let filled = self.program.receiver(relation);
            self.program.relations[filled].is_input = true;
        }
        self.program.transfers.push(transfer);
        Ok(())
    }
}

impl Transfer {
    /// Within the folder of facts. `None` is standard input.
    pub fn input_file(&self, program: &Program) -> Option<String> {
        self.file_ending("facts", program)
    }

    /// Within the folder of results. `None` is standard output.
    pub fn output_file(&self, program: &Program) -> Option<String> {
        self.file_ending("csv", program).filter(|_| self.direction == Direction::Output)
    }

    fn file_ending(&self, extension: &str, program: &Program) -> Option<String> {
        let plain = || format!("{}.{extension}", program.relations[self.relation].name);
        (!self.is_stream).then(|| self.file.clone().unwrap_or_else(plain))
    }

    fn set(&mut self, span: ast::Name, key: &str, value: &Text) -> Result<(), Fault> {
        let (text, is_input) = (value.text.as_str(), self.direction == Direction::Input);
        let bad = |wanted: &str| Fault::new(value.span, format!("`{key}` must be {wanted}"));
        let truth = || text.parse().map_err(|_| bad("`true` or `false`"));
        match (key, text) {
            ("IO", "file") => self.is_stream = false,
            ("IO", "stdin") if is_input => self.is_stream = true,
            ("IO", "stdout") if !is_input => self.is_stream = true,
            ("IO", "stdoutprintsize") if !is_input => self.direction = Direction::Size,
            ("IO", _) => {
                return Err(Fault::new(
                    value.span,
                    format!("passlog does not support `IO={text}` here"),
                ));
            }
            ("filename" | "delimiter", "") => return Err(bad("at least one character")),
            ("filename", _) => self.file = Some(text.into()),
            ("delimiter", _) if text.contains(['\n', '\r']) => return Err(bad("within one line")),
            ("delimiter", _) => self.delimiter = text.replace("\\t", "\t"),
            ("headers", _) => self.has_header = truth()?,
            ("rfc4180", _) => self.is_quoted = truth()?,
            ("columns", _) if is_input => {
                let fields: Option<Vec<_>> =
                    text.split(':').map(|field| field.parse().ok()).collect();
                let fields = fields.filter(|fields| fields.len() == self.names.len());
                self.fields =
                    Some(fields.ok_or_else(|| bad("a number for each column, as in \"2:0\""))?);
            }
            _ => {
                let message = format!("passlog does not support the option `{key}` here");
                return Err(Fault::new(span, message).suggest(key, OPTIONS));
            }
        }
        Ok(())
    }
}
