//! What a rule file says in the relations of `lib/pipeline.dl`.

use itertools::Itertools;
use regex_lite::Regex;

use super::llvm::{Llvm, Source};
use crate::datalog::whole::{self, Input, Options};
use crate::diagnostic::{Error, Fault};
use crate::lang::Program;
use crate::pass::Pass;
use crate::symbols::Symbol;

/// Each relation for a place, with the flags of `llc` that stop there and that resume.
const PLACES: [(&str, &str, &str); 3] = [
    ("llc_after", "-stop-after", "-start-after"),
    ("llc_before", "-stop-before", "-start-before"),
    ("llc_instead_of", "-stop-before", "-start-after"),
];
const RELATIONS: [&str; 12] = [
    "llc_after",
    "llc_before",
    "llc_instead_of",
    "llc_flags",
    "llc_strip",
    "llc_refuse",
    "llc_needs_pass",
    "llc_count",
    "llc_loses",
    "llc_mends",
    "llvm_peer",
    "llvm_peer_timer",
];
const MAX_ROWS: usize = 100_000;
/// The first release whose MIR the reader knows.
const FIRST_MIR: u32 = 19;

/// A point among the passes of `llc`.
pub struct Place {
    pub pass: String,
    pub stop: String,
    pub start: String,
}

/// One pass's answers for one target and one LLVM.
pub struct Plan {
    pub reads_mir: bool,
    /// `None` is before `llc`.
    pub place: Option<Place>,
    pub flags: Vec<String>,
    pub stripped: Vec<String>,
    pub needs_pass: bool,
    /// A tool and its arguments, or nothing.
    pub peer: Vec<String>,
    pub peer_timers: Vec<String>,
    pub counts: Vec<(String, Regex)>,
    pub losses: Vec<(String, Regex)>,
    /// Each replacement, and what it replaces.
    pub mends: Vec<(String, Regex)>,
}

impl Plan {
    /// The pass is left as it was.
    pub fn new(pass: &mut Pass, llvm: &Llvm, source: &Source) -> Result<Self, Error> {
        let answers = Answers::solve(pass, llvm.major, &source.triple)?;
        let reads_mir = pass.program.mir_command.is_some();
        let refusal = answers.column("llc_refuse").next().cloned().or_else(|| {
            (reads_mir && llvm.major < FIRST_MIR)
                .then(|| format!("MIR is read from LLVM {FIRST_MIR} on"))
        });
        if let Some(reason) = refusal {
            return Err(Error::plain(format!(
                "`{}` cannot compile for {} with LLVM {}: {reason}",
                pass.name, source.triple, llvm.version
            )));
        }
        let places = PLACES.into_iter().flat_map(|(relation, stop, start)| {
            answers.column(relation).map(move |pass| Place {
                pass: pass.split(',').next().unwrap_or_default().to_owned(),
                stop: format!("{stop}={pass}"),
                start: format!("{start}={pass}"),
            })
        });
        let place = places.at_most_one().map_err(|_| answers.fault("more than one place"))?;
        if reads_mir && place.is_none() {
            return Err(answers.fault(
                "no place in `llc`, which rules for MIR need; add `.include \"lib/pipeline.dl\"` \
                 and a fact such as `llc_after(\"finalize-isel\").`",
            ));
        }
        if answers.column("llvm_peer").count() > 1 {
            return Err(answers.fault("more than one `llvm_peer`"));
        }
        let counts = answers.pairs("llc_count").into_group_map().into_iter().sorted();
        let patterns = |relation| {
            answers
                .pairs(relation)
                .map(|(pattern, text)| answers.any(text, &[pattern]))
                .try_collect()
        };
        Ok(Self {
            reads_mir,
            place,
            flags: answers.words("llc_flags")?,
            stripped: answers.column("llc_strip").cloned().collect(),
            needs_pass: answers.column("llc_needs_pass").next().is_some(),
            peer: answers.words("llvm_peer")?,
            peer_timers: answers.column("llvm_peer_timer").cloned().collect(),
            counts: counts.map(|(name, patterns)| answers.any(name, &patterns)).try_collect()?,
            losses: patterns("llc_loses")?,
            mends: patterns("llc_mends")?,
        })
    }
}

struct Answers {
    pass: String,
    /// Each row with its relation, in order.
    rows: Vec<(&'static str, Vec<String>)>,
}

impl Answers {
    fn solve(pass: &mut Pass, version: u32, triple: &str) -> Result<Self, Error> {
        let (program, mut rows) = (&mut pass.program, Vec::new());
        let wanted = RELATIONS.map(|name| program.relation(name));
        let given = ["llvm_version", "llvm_triple", "llvm_architecture"];
        let given = given.map(|name| program.relation(name));
        if wanted.iter().chain(&given).any(Option::is_none) {
            return Ok(Self { pass: pass.name.clone(), rows }); // It lacks the include.
        }

        let mut input = empty_input(program);
        let architecture = triple.split('-').next().unwrap_or_default();
        let [triple, architecture] = [triple, architecture].map(|text| input.symbols.intern(text));
        let words = [version.cast_signed(), triple.word(), architecture.word()];
        let (wanted, given) = (wanted.into_iter().flatten().collect_vec(), given.iter().flatten());
        given.clone().zip(words).for_each(|(&id, word)| program.relations[id].facts.push(word));
        let options = Options {
            threads: 1,
            is_naive: false,
            max_rows: MAX_ROWS,
            deadline: None,
            progress: None,
        };
        let solution = whole::solve(program, input, &wanted, options);
        given.for_each(|&id| _ = program.relations[id].facts.pop());
        let solution = solution.map_err(|stopped| {
            let cause = format!("the facts about LLVM's pipeline take more than {MAX_ROWS} rows");
            program.sources.error(vec![Fault::new(stopped.rule, cause)])
        })?;

        for (name, id) in RELATIONS.into_iter().zip(wanted) {
            let text = |word| solution.symbols[Symbol::from_word(word)].to_owned();
            solution
                .for_each_row(id, |row| rows.push((name, row.iter().copied().map(text).collect())));
        }
        rows.sort();
        Ok(Self { pass: pass.name.clone(), rows })
    }

    fn of(&self, relation: &str) -> impl Iterator<Item = &Vec<String>> {
        self.rows.iter().filter(move |(name, _)| *name == relation).map(|(_, row)| row)
    }

    fn column(&self, relation: &str) -> impl Iterator<Item = &String> {
        self.of(relation).map(|row| &row[0])
    }

    fn pairs(&self, relation: &str) -> impl Iterator<Item = (&String, &String)> {
        self.of(relation).filter_map(|row| row.iter().collect_tuple())
    }

    /// All rows, split as a shell would, though none is run.
    fn words(&self, relation: &str) -> Result<Vec<String>, Error> {
        let split = |text: &String| {
            shlex::split(text).ok_or_else(|| self.fault(&format!("an open quote in `{text}`")))
        };
        self.column(relation).map(split).flatten_ok().collect()
    }

    fn any(&self, name: &str, patterns: &[&String]) -> Result<(String, Regex), Error> {
        let compile = |pattern: &str| {
            Regex::new(pattern)
                .map_err(|cause| self.fault(&format!("the bad pattern `{pattern}`: {cause}")))
        };
        patterns.iter().try_for_each(|pattern| compile(pattern).map(drop))?;
        let union = patterns.iter().map(|pattern| format!("(?:{pattern})")).join("|");
        Ok((name.to_owned(), compile(&union)?))
    }

    fn fault(&self, what: &str) -> Error {
        Error::plain(format!("`{}` states {what}", self.pass))
    }
}

/// No module is read, so the relations of the IR are empty.
fn empty_input(program: &Program) -> Input {
    Input {
        symbols: program.symbols.clone(),
        records: Default::default(),
        rows: program.relations.iter().map(|_| Vec::new()).collect(),
    }
}
