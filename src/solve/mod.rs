//! Whole Datalog programs, in Soufflé's language and with its files.
//!
//! A [`Program`] is compiled once, and can then be solved on any number of [`Facts`]:
//!
//! ```
//! use passlog::solve::{Options, Program, Value};
//!
//! let program = Program::from_text("paths.dl", "
//!     .decl edge, path(from: symbol, to: symbol)
//!     .input edge
//!     .output path
//!     path(x, y) :- edge(x, y).
//!     path(x, z) :- path(x, y), edge(y, z).
//! ")?;
//! let mut facts = program.facts();
//! facts.insert("edge", &["a".into(), "b".into()])?;
//! facts.insert("edge", &["b".into(), "c".into()])?;
//!
//! let solution = facts.solve(&Options::default())?;
//! assert_eq!(solution.size("path")?, 3);
//! assert_eq!(solution.rows("path")?[1], [Value::from("a"), Value::from("c")]);
//! # Ok::<(), passlog::solve::Error>(())
//! ```

mod check;
mod decimal;
mod naturals;
mod notation;
mod pieces;
mod read;
mod values;
mod write;

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use index_vec::IndexVec;
use itertools::Itertools;

pub use self::check::{Checked, Language, check};
use self::notation::Store;
use self::read::Reader;
pub use self::values::{Error, Value};
pub use self::write::Output;
use self::write::Sorted;
use crate::datalog::{STACK_BYTES, functors, whole};
use crate::diagnostic::{self, Fault};
use crate::lang::{self, Direction, Kind, Numeric, Origin, RelationId, Transfer, Word};

/// A checked program.
pub struct Program(pub(crate) lang::Program);

impl Program {
    /// Reads a program, and the files that it includes.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::compile_file(path.as_ref()).map_err(Error::Program)
    }

    /// `name` is shown in errors. Such a program can include nothing.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Error> {
        Self::compile(Origin::Named(name.to_owned()), text.to_owned()).map_err(Error::Program)
    }

    fn compile_file(path: &Path) -> Result<Self, diagnostic::Error> {
        let text = lang::read(path).map_err(|error| unreadable(path, error))?;
        Self::compile(Origin::Disk(path.to_owned()), text)
    }

    fn compile(origin: Origin, text: String) -> Result<Self, diagnostic::Error> {
        lang::compile(origin, text, None, |_| None).map(Self)
    }

    /// No facts yet, but those that the program itself states.
    pub fn facts(&self) -> Facts<'_> {
        let program = &self.0;
        let store =
            Store { program, symbols: program.symbols.clone(), records: Default::default() };
        let rows = program.relations.iter().map(|_| Vec::new()).collect();
        Facts { store, rows, threads: NonZeroUsize::MIN }
    }
}

fn unreadable(path: &Path, error: std::io::Error) -> diagnostic::Error {
    diagnostic::Error::plain(format!("cannot read `{}`: {error}", path.display()))
}

/// The relation of that name, if an `.input` names it, or else if another directive does.
fn transferred(program: &lang::Program, name: &str, is_input: bool) -> Result<RelationId, Error> {
    let mut all =
        program.transfers.iter().filter(|it| (it.direction == Direction::Input) == is_input);
    let found = all.find(|transfer| program.relations[transfer.relation].name == name);
    found.map(|transfer| transfer.relation).ok_or_else(|| match is_input {
        true => Error::NoSuchInput(name.to_owned()),
        false => Error::NoSuchOutput(name.to_owned()),
    })
}

/// The rows of a program's `.input` relations.
#[derive(Clone)]
pub struct Facts<'p> {
    pub(crate) store: Store<'p>,
    pub(crate) rows: IndexVec<RelationId, Vec<Word>>,
    threads: NonZeroUsize,
}

/// How to solve. The default is one thread and no limits.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// How many threads to use.
    pub threads: Option<NonZeroUsize>,
    /// How many rows the rules may make in all.
    pub max_rows: Option<usize>,
    /// How long solving may take.
    pub timeout: Option<Duration>,
    /// Applies every rule to every row in each round, which is a baseline and no faster.
    pub is_naive: bool,
    /// Is called now and then.
    pub progress: Option<&'a Progress<'a>>,
}

/// Is told which relation is growing, and how many rows the rules have made in all.
pub type Progress<'a> = dyn Fn(&str, usize) + Sync + 'a;

impl<'p> Facts<'p> {
    /// Has [`Self::load`] read each large file on this many threads. The default is one.
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Adds a row to an `.input` relation.
    pub fn insert(&mut self, relation: &str, row: &[Value]) -> Result<(), Error> {
        let program = self.store.program;
        let id = transferred(program, relation, true)?;
        let columns = &program.relations[id].columns;
        let mismatch = |cause: String| Error::Row { relation: relation.to_owned(), cause };
        if row.len() != columns.len() {
            return Err(mismatch(format!("it has {} column(s), not {}", columns.len(), row.len())));
        }
        let word = |(value, &kind): (&Value, &Kind)| match (value, kind) {
            (&Value::Number(number), Kind::Number(Numeric::Signed)) => Ok(number),
            (Value::Unsigned(number), Kind::Number(Numeric::Unsigned)) => Ok(number.cast_signed()),
            (&Value::Float(number), Kind::Number(Numeric::Float)) => {
                Ok(functors::from_float(number))
            }
            (Value::Symbol(text), Kind::Symbol)
            | (Value::Record(text), Kind::Record(_) | Kind::Variant(_)) => self
                .store
                .parse(text, kind)
                .map_err(|wanted| mismatch(format!("expected {wanted} in `{text}`"))),
            _ => Err(mismatch(format!("{value:?} does not have the type of its column"))),
        };
        let mut words: Vec<_> = row.iter().zip(columns).map(word).try_collect()?;
        words.resize(program.relations[id].arity, 0);
        self.rows[program.receiver(id)].extend(words);
        Ok(())
    }

    /// Reads what each `.input` asks for: a file in the folder, or standard input.
    pub fn load(&mut self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let (program, mut diagnostics) = (self.store.program, Vec::new());
        for format in program.transfers.iter().filter(|it| it.direction == Direction::Input) {
            let read = match format.input_file(program).map(|file| folder.as_ref().join(file)) {
                None => self.read(format, "<stdin>", |reader| {
                    reader.read_from(1, std::io::stdin().lock(), 0)
                }),
                Some(path) => self.read_file(format, &path),
            };
            diagnostics.extend(read.err().into_iter().flat_map(|error| error.diagnostics));
        }
        if diagnostics.is_empty() {
            Ok(())
        } else {
            Err(Error::Facts(diagnostic::Error { diagnostics }))
        }
    }

    pub(crate) fn read_file(
        &mut self,
        format: &Transfer,
        path: &Path,
    ) -> Result<(), diagnostic::Error> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|error| unreadable(path, error))?;
        let threads = self.threads.get();
        self.read(format, &path.display().to_string(), |reader| {
            let before = reader.rows.len();
            reader.read_in_pieces(path, size, threads).map(Ok).unwrap_or_else(|| {
                reader.rows.truncate(before);
                reader.read_from(1, file, size as usize)
            })
        })
    }

    /// Adds no row unless all can be read.
    fn read(
        &mut self,
        format: &Transfer,
        file: &str,
        read: impl FnOnce(&mut Reader) -> Result<(), diagnostic::Error>,
    ) -> Result<(), diagnostic::Error> {
        let relation = &self.store.program.relations[format.relation];
        let rows = &mut self.rows[self.store.program.receiver(format.relation)];
        let (before, columns) = (rows.len(), &relation.columns);
        read(&mut Reader { file, format, columns, store: &mut self.store, rows })
            .inspect_err(|_| rows.truncate(before))
    }

    /// Computes the relations that `.output` and `.printsize` name.
    pub fn solve(self, options: &Options) -> Result<Solution<'p>, Error> {
        let Store { program, symbols, records } = self.store;
        let outputs = program.transfers.iter().filter(|it| it.direction != Direction::Input);
        let wanted = outputs.map(|transfer| transfer.relation).unique().collect_vec();
        let tell = options
            .progress
            .map(|tell| move |id: RelationId, rows| tell(&program.relations[id].name, rows));
        let limits = whole::Options {
            threads: options.threads.map_or(1, NonZeroUsize::get),
            is_naive: options.is_naive,
            max_rows: options.max_rows.unwrap_or(usize::MAX),
            deadline: options.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            progress: tell.as_ref().map(|tell| tell as _),
        };
        let input = whole::Input { symbols, records, rows: self.rows };
        let solved = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let solver =
                thread.spawn_scoped(scope, || whole::solve(program, input, &wanted, limits));
            solver.map(|solver| {
                solver.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        });
        let mut solved =
            solved.map_err(Error::Thread)?.map_err(|stopped| stop(program, stopped, options))?;
        if let Some(misfire) = solved.misfire.take() {
            return Err(Error::Facts(misfire.error(program)));
        }
        Ok(Solution { program, solved })
    }
}

fn stop(program: &lang::Program, stopped: whole::Stopped, options: &Options) -> Error {
    let (error, limit): (fn(_) -> _, _) = match stopped.limit {
        whole::Limit::Text => (Error::TooManyRows, "1 GiB of symbols".to_owned()),
        whole::Limit::Time => {
            (Error::Timeout, format!("{} s", options.timeout.unwrap_or_default().as_secs_f64()))
        }
        whole::Limit::Rows => {
            (Error::TooManyRows, format!("{} rows", options.max_rows.unwrap_or(usize::MAX)))
        }
    };
    let name = &program.relations[stopped.relation].name;
    let message =
        format!("this rule for `{name}` was still running after {limit}, which is the limit");
    error(program.sources.error(vec![Fault::new(stopped.rule, message)]))
}

/// The rows of the relations that `.output` and `.printsize` name.
pub struct Solution<'p> {
    pub(crate) program: &'p lang::Program,
    pub(crate) solved: whole::Solution,
}

impl Solution<'_> {
    /// How many rows the relation has.
    pub fn size(&self, relation: &str) -> Result<usize, Error> {
        transferred(self.program, relation, false).map(|id| self.solved.size(id))
    }

    /// Its rows, sorted by value: numbers by size, and the rest by their text.
    pub fn rows(&self, relation: &str) -> Result<Vec<Vec<Value>>, Error> {
        transferred(self.program, relation, false).map(|id| Sorted::new(self, id, false).values())
    }

    /// One for each `.output` and `.printsize`, in the order of the program.
    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        let outputs = self.program.transfers.iter().filter(|it| it.direction != Direction::Input);
        outputs.map(|format| Output { solution: self, format })
    }
}
