//! Writes a whole program in Rust, for crepe or for ascent.
//!
//! Relation N is the variable `tN`: some collection of rows whose columns are `.0`, `.1` and so on.

use std::fmt::Write;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::report::{letters, wanted};
use crate::datalog::crepe::translate::{Syntax, Writer, parts};
use crate::lang::*;
use crate::symbols::Symbol;

/// Rust hashes no longer tuple.
const MAX_ASCENT_COLUMNS: usize = 12;

/// The aggregates must be [simple](super::simplify). The error says what cannot be expressed.
pub fn source(program: &Program, syntax: Syntax) -> Result<String, String> {
    let mut is_needed = index_vec![false; program.relations.len()];
    wanted(program).for_each(|id| is_needed[id] = true);
    for stratum in program.strata.iter().rev() {
        if stratum.iter().any(|&id| is_needed[id]) {
            let read = stratum.iter().flat_map(|&id| reads(program, id)).map(|read| read.0);
            read.chain(stratum.iter().copied()).for_each(|id| is_needed[id] = true);
        }
    }
    let needed = program.relations.indices().filter(|&id| is_needed[id]).collect_vec();
    for relation in needed.iter().map(|&id| &program.relations[id]) {
        match () {
            _ if !relation.subsumptions.is_empty() => return Err("subsumption".into()),
            _ if !relation.choices.is_empty() => return Err("`choice-domain`".into()),
            _ if syntax == Syntax::Ascent && relation.arity > MAX_ASCENT_COLUMNS => {
                return Err(format!("more than {MAX_ASCENT_COLUMNS} columns"));
            }
            _ => {}
        }
    }
    let mut source = Source { program, needed, lines: Vec::new() };
    source.load()?;
    source.lines.push("let loading = start.elapsed();".into());
    match syntax {
        Syntax::Crepe => source.crepe(),
        Syntax::Ascent => source.ascent(),
    }
    source.report();
    Ok(format!(
        "use crate::datalog::{{crepe::calls::*, functors::range}};\n\
         use crate::{{digest::time_line, lang::Numeric, runtime::*}};\n\
         pub fn run(folder: &std::path::Path) -> String {{\nlet start = std::time::Instant::now();\n{}\n}}\n",
        source.lines.join("\n")
    ))
}

/// Each relation that its rules read, and whether that is within an aggregate.
fn reads(program: &Program, id: RelationId) -> Vec<(RelationId, bool)> {
    let mut found = Vec::new();
    for literal in program.relations[id].rules.iter().flat_map(|rule| &rule.literals) {
        let is_folded = matches!(literal, Literal::Aggregate(_));
        literal.atoms(false, &mut |atom, _| found.push((atom.relation, is_folded)));
    }
    found
}

fn name(id: RelationId) -> String {
    format!("R{}", id.index())
}

struct Source<'p> {
    program: &'p Program,
    needed: Vec<RelationId>,
    lines: Vec<String>,
}

impl Source<'_> {
    /// `each` with every column's number in place of `#`, and a comma after it.
    fn columns(&self, id: RelationId, each: &str) -> String {
        (0..self.program.relations[id].arity)
            .map(|column| each.replace('#', &column.to_string()) + ", ")
            .collect()
    }

    fn load(&mut self) -> Result<(), String> {
        let program = self.program;
        let mut symbols = program.symbols.clone();
        let count = symbols.intern("\0no program has this symbol").word();
        let constants = (0..count).map(|word| &symbols[Symbol::from_word(word)]).collect_vec();
        self.lines.push(format!(
            "let constants: &[&str] = &{constants:?};\n\
             SYMBOLS.with_borrow_mut(|all| constants.iter().for_each(|text| _ = all.intern(text)));"
        ));
        let folded = self.needed.iter().flat_map(|&id| reads(program, id)).filter(|read| read.1);
        let counted = folded.map(|read| read.0).chain(wanted(program)).collect_vec();
        for &id in &self.needed {
            let (relation, table) = (&program.relations[id], format!("t{}", id.index()));
            let facts = relation
                .facts
                .chunks(relation.arity)
                .map(|row| format!("({},)", row.iter().join(", ")));
            let mut line = format!(
                "let mut {table}: Vec<({})> = vec![{}];",
                self.columns(id, "i32"),
                facts.format(", ")
            );
            let fills = |it: &&Transfer| {
                it.direction == Direction::Input && program.receiver(it.relation) == id
            };
            for transfer in program.transfers.iter().filter(fills) {
                let (arguments, row) = (loading(program, transfer)?, self.columns(id, "row[#]"));
                let _ = write!(line, "\nload({arguments}, |row| {table}.push(({row})));");
            }
            // Neither solver drops the repeats among rows that it is given.
            if counted.contains(&id) {
                let _ = write!(line, "\n{table}.sort_unstable();\n{table}.dedup();");
            }
            self.lines.push(line);
        }
        Ok(())
    }

    fn ascent(&mut self) {
        let writer =
            Writer { program: self.program, syntax: Syntax::Ascent, name: &name, folds: &[] };
        let mut lines = vec!["ascent::ascent! {\nstruct Program;".to_owned()];
        for &id in &self.needed {
            lines.push(format!("relation {}({});", name(id), self.columns(id, "i32")));
            lines.extend(writer.rules(id));
        }
        lines.push("}\nlet program = Box::leak(Box::new(Program::default()));".into());
        let numbers = || self.needed.iter().map(|id| id.index());
        lines.extend(numbers().map(|id| format!("program.R{id} = t{id};")));
        lines.push("program.run();".into());
        lines.extend(numbers().map(|id| format!("let t{id} = &program.R{id};")));
        self.lines.extend(lines);
    }

    /// crepe has no aggregates, so a relation that is folded ends one program and starts the next.
    fn crepe(&mut self) {
        let program = self.program;
        let mut levels: IndexVec<RelationId, Option<usize>> =
            index_vec![None; program.relations.len()];
        for stratum in
            program.strata.iter().filter(|stratum| self.needed.binary_search(&stratum[0]).is_ok())
        {
            let after = |(id, is_folded): (RelationId, bool)| {
                levels[id].map_or(0, |level| level + usize::from(is_folded))
            };
            let level =
                stratum.iter().flat_map(|&id| reads(program, id)).map(after).max().unwrap_or(0);
            stratum.iter().for_each(|&id| {
                levels[id] = (!program.relations[id].rules.is_empty()).then_some(level)
            });
        }
        for level in levels.iter().flatten().sorted().dedup() {
            let (own, others): (Vec<_>, Vec<_>) =
                self.needed.iter().partition(|&&id| levels[id] == Some(*level));
            let later = others.iter().filter(|&&id| levels[id] > Some(*level));
            let kept =
                later.flat_map(|&id| reads(program, id)).map(|read| read.0).chain(wanted(program));
            self.crepe_program(&own, &kept.collect_vec());
        }
    }

    fn crepe_program(&mut self, own: &[RelationId], kept: &[RelationId]) {
        let program = self.program;
        let literals =
            own.iter().flat_map(|&id| &program.relations[id].rules).flat_map(|rule| &rule.literals);
        let folds = literals.filter_map(|literal| match literal {
            Literal::Aggregate(aggregate) => Some(aggregate),
            _ => None,
        });
        let folds = folds.collect_vec();
        let (mut rules, mut setup) = (Vec::new(), Vec::new());
        for (index, &aggregate) in folds.iter().enumerate() {
            let (atom, keys, target) = parts(aggregate);
            let key = keys.iter().map(|column| format!("row.{column}")).join(", ");
            let value = target.map_or("1".into(), |column| format!("row.{column}"));
            setup.push(format!(
                "static F{index}: std::sync::OnceLock<Groups<{}>> = std::sync::OnceLock::new();\n\
                 F{index}.set(Fold::{:?}.groups(t{}.iter().map(|row| ([{key}], {value}))));",
                keys.len(),
                aggregate.fold,
                atom.relation.index()
            ));
        }
        let mut feed = |id: RelationId, name: &str, rules: &mut Vec<String>, is_last: bool| {
            rules.push(format!("@input struct {name}({});", self.columns(id, "i32")));
            let rows = if is_last { "into_iter" } else { "iter" };
            setup.push(format!(
                "runtime.extend(t{}.{rows}().map(|row| {name}({})));",
                id.index(),
                self.columns(id, "row.#")
            ));
        };
        let read = own
            .iter()
            .flat_map(|&id| reads(program, id))
            .filter(|read| !read.1 && !own.contains(&read.0));
        read.map(|read| read.0)
            .unique()
            .for_each(|id| feed(id, &name(id), &mut rules, !kept.contains(&id)));
        let writer = Writer { program, syntax: Syntax::Crepe, name: &name, folds: &folds };
        for &id in own {
            let mark = if kept.contains(&id) { "@output " } else { "" };
            rules.push(format!("{mark}struct {}({});", name(id), self.columns(id, "i32")));
            if program.relations[id].is_input || !program.relations[id].facts.is_empty() {
                feed(id, &format!("Given{}", id.index()), &mut rules, true);
                rules.push(format!(
                    "R{0}({1}) <- Given{0}({1});",
                    id.index(),
                    self.columns(id, "v#")
                ));
            }
            rules.extend(writer.rules(id));
        }
        let outputs: String = own
            .iter()
            .filter(|id| kept.contains(id))
            .map(|id| format!("t{}, ", id.index()))
            .collect();
        self.lines.push(format!(
            "let ({outputs}) = {{\ncrepe::crepe! {{\n{}\n}}\nlet mut runtime = Crepe::new();\n{}\n\
             runtime.run_with_hasher::<rustc_hash::FxBuildHasher>()\n}};",
            rules.join("\n"),
            setup.join("\n")
        ));
    }

    fn report(&mut self) {
        let program = self.program;
        let fields = program
            .constructors
            .iter()
            .map(|constructor| letters(&constructor.fields))
            .collect_vec();
        self.lines.push(format!(
            "let mut text = time_line(\"load\", loading) + &time_line(\"solve\", start.elapsed() - loading);\n\
             let fields = {fields:?};"
        ));
        for id in wanted(program) {
            let Relation { name, columns, .. } = &program.relations[id];
            let (letters, row) = (letters(columns), self.columns(id, "row.#"));
            self.lines.push(format!(
                "text += &report({name:?}, {letters:?}, &fields, t{}.iter().map(|row| [{row}]));",
                id.index()
            ));
        }
        self.lines.push("text".into());
    }
}

/// The arguments of `load`.
fn loading(program: &Program, transfer: &Transfer) -> Result<String, String> {
    let Relation { name, columns, .. } = &program.relations[transfer.relation];
    let letter = |kind: &Kind| match kind {
        Kind::Number(Numeric::Float) => Some('f'),
        Kind::Number(_) => Some('i'),
        Kind::Symbol => Some('s'),
        _ => None,
    };
    let letters: Option<String> = columns.iter().map(letter).collect();
    match (letters, transfer.delimiter.as_bytes(), transfer.input_file(program)) {
        (Some(letters), [delimiter], Some(file))
            if !letters.is_empty() && !transfer.is_quoted && transfer.fields.is_none() =>
        {
            Ok(format!(
                "&folder.join({file:?}), b{letters:?}, {delimiter}, {}",
                usize::from(transfer.has_header)
            ))
        }
        _ => Err(format!("the file of `{name}`, which is not plain numbers and symbols")),
    }
}
