//! The input relations as files, for Soufflé or `passlog run`.

use std::fmt::Write;

use itertools::Itertools;

use super::{Engine, Pass};
use crate::diagnostic::Error;
use crate::explain::{Lines, Sort, declaration};
use crate::facts::SCHEMA;
use crate::ir::Module;
use crate::lang::Word;
use crate::symbols::Symbol;

const NAMES: [(&str, &str, Sort); 2] = [
    ("value_name", "(v: value, name: symbol)", Sort::Point),
    ("block_name", "(b: block, name: symbol)", Sort::Block),
];

impl Engine {
    /// The name and the text of a `.facts` file for each input relation of a module, and of
    /// `schema.dl`, which declares them. `value_name` and `block_name` say what the numbers are.
    pub fn facts(&self, name: &str, text: &str) -> Result<Vec<(String, String)>, Error> {
        let pass = Pass::from_text(
            "facts",
            if Module::is_mir_text(text) { r#".reads mir """# } else { "" },
        )?;
        let mut types = SCHEMA.lines().filter(|line| line.starts_with(".type"));
        let (mut schema, mut files) = (types.join("\n") + "\n", Vec::new());
        let mut add = |name: &str, columns: &str, rows: String| {
            let _ = write!(schema, "\n.decl {name}{columns}\n.input {name}\n");
            files.push((format!("{name}.facts"), rows));
        };
        self.with_job(&pass, name, text, |job| {
            // One batch, so that no two functions share a number.
            job.solve(job.module.definitions(), |unit, points, database| {
                let relations = pass.program.relations.iter_enumerated();
                for (id, relation) in relations.filter(|(_, relation)| relation.is_input) {
                    let (mut words, mut out) = (Vec::new(), String::new());
                    database.for_each_row(id, |row| words.extend_from_slice(row));
                    for row in words.chunks(relation.arity).sorted() {
                        for (&sort, &word) in pass.signatures().relations[id].iter().zip(row) {
                            match sort {
                                Sort::Symbol => {
                                    escape(&database.symbols[Symbol::from_word(word)], &mut out)
                                }
                                _ => out.push_str(itoa::Buffer::new().format(word)),
                            }
                            out.push('\t');
                        }
                        out.pop();
                        out.push('\n');
                    }
                    add(&relation.name, declaration(&SCHEMA[relation.span.end as usize..]), out);
                }
                let lines = Lines::of_all(text);
                let names = job.names(unit, points, &lines, None);
                for ((name, columns, sort), count) in
                    NAMES.into_iter().zip([unit.values.len(), unit.blocks.len()])
                {
                    let mut out = String::new();
                    for id in 0..count as Word {
                        out.extend([itoa::Buffer::new().format(id), "\t"]);
                        escape(&names.word(database, sort, id), &mut out);
                        out.push('\n');
                    }
                    add(name, columns, out);
                }
                Ok(())
            })
        })?;
        files.push(("schema.dl".into(), schema));
        Ok(files)
    }
}

/// A `.facts` file has no escapes, so what would end a column is spelled as LLVM spells it.
fn escape(text: &str, out: &mut String) {
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' => _ = write!(out, "\\{:02X}", character as u8),
            _ => out.push(character),
        }
    }
}
