//! One rule file over one module. Nothing here prints.

mod analysis;
mod batch;
mod batches;
mod cases;
mod catalog;
mod coverage;
mod export;
mod feed;
mod grower;
mod profile;
mod questions;
mod relations;
mod report;
mod round;
mod shipped;
mod tree;

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use itertools::Itertools;
use rayon::prelude::*;

pub use analysis::{Findings, Solver};
pub use cases::{Case, Suite};
pub use catalog::{Entry, EntryKind, catalog};
pub use coverage::{Coverage, RuleName};
pub use profile::{Profile, RuleCost};
pub use questions::{Question, Topic};
pub use relations::{Cell, Relations, Row};
pub use report::{Report, Times};

use self::batch::Job;
use self::batches::batches;
use crate::Allocator;
use crate::datalog::{STACK_BYTES, Schedule, Translation};
use crate::diagnostic::{Error, Fault};
use crate::explain::Signatures;
use crate::facts::SCHEMA;
use crate::ir::{DataLayout, Definition, Module, line_ending};
use crate::lang::{Origin, Program, RelationId, compile, read};
use crate::rewrite::Budget;
use crate::symbols::Symbols;

const ANALYSES: &str = "analyses";

/// A compiled rule file, which can be run on any number of modules.
pub struct Pass {
    pub(crate) name: String,
    pub(crate) program: Program,
    pub(crate) schedule: Schedule,
    /// Only the shipped analyses have one.
    translation: Option<Translation>,
    /// For a module that states none.
    layout: DataLayout,
    signatures: OnceLock<Signatures>,
    /// The relations that the caller gives rows to.
    fed: Vec<RelationId>,
}

impl Pass {
    /// The names that [`Pass::shipped`] takes.
    pub fn shipped_names() -> Vec<&'static str> {
        shipped::names("")
    }

    /// The names that [`Pass::shipped_analysis`] takes.
    pub fn shipped_analysis_names() -> Vec<&'static str> {
        shipped::names(ANALYSES)
    }

    /// One of the passes in `rules/`.
    pub fn shipped(name: &str) -> Result<Self, Error> {
        Self::from_library("pass", "", name)
    }

    /// One of the files in `rules/analyses/`, for [`Engine::analyze`].
    pub fn shipped_analysis(name: &str) -> Result<Self, Error> {
        let rules = Self::from_library("analysis", ANALYSES, name)?;
        Ok(Self { translation: Translation::shipped(name, &rules.program), ..rules })
    }

    fn from_library(kind: &str, folder: &str, name: &str) -> Result<Self, Error> {
        let (path, names) = (Path::new(folder).join(format!("{name}.dl")), shipped::names(folder));
        match shipped::text(&path).filter(|_| names.contains(&name)) {
            Some(text) => Self::new(name, Origin::Library(path), text.to_owned()),
            None => Err(Error::plain(format!(
                "there is no {kind} `{name}`; the shipped ones are: {}",
                names.join(", ")
            ))),
        }
    }

    /// A rule file on disk. It can include files beside it, and the shipped ones.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = read(path)
            .map_err(|error| Error::plain(format!("cannot read `{}`: {error}", path.display())))?;
        Self::new(&path.display().to_string(), Origin::Disk(path.into()), text)
    }

    /// Rules in memory, called `name` in errors. They can include the shipped files.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Error> {
        Self::new(name, Origin::Named(name.to_owned()), text.to_owned())
    }

    fn new(name: &str, origin: Origin, text: String) -> Result<Self, Error> {
        let program = compile(origin, text, Some(SCHEMA), shipped::text)?;
        let layout = match &program.layout {
            Some((text, span)) => DataLayout::parse(text)
                .map_err(|cause| program.sources.error(vec![Fault::new(*span, cause)]))?,
            None => DataLayout::default(),
        };
        Ok(Self {
            name: name.to_owned(),
            schedule: Schedule::new(&program),
            translation: None,
            program,
            layout,
            signatures: OnceLock::new(),
            fed: Vec::new(),
        })
    }

    fn signatures(&self) -> &Signatures {
        self.signatures.get_or_init(|| Signatures::new(&self.program))
    }

    /// Rules that change nothing still have one, in which their errors are found.
    fn stages(&self) -> usize {
        self.program.stages.len().max(1)
    }

    fn check_format(&self, name: &str, module: &Module) -> Result<(), Error> {
        let pass = &self.name;
        Err(Error::plain(match (&self.program.mir_command, module.is_mir()) {
            (Some(_), false) if module.text.is_empty() => {
                format!("`{name}` is empty, but {}", self.needs())
            }
            (Some(_), false) => format!("`{name}` is LLVM IR, but {}", self.needs()),
            (None, true) => format!(
                "`{name}` is MIR, but `{pass}` needs LLVM IR, as `clang -S -emit-llvm` writes it; \
                 rules for MIR say `.reads mir`"
            ),
            _ => return Ok(()),
        }))
    }

    fn needs(&self) -> String {
        let command = self.program.mir_command.as_deref().unwrap_or_default();
        format!("`{}` needs the MIR of `{command}`", self.name)
    }
}

/// The text that the passes made, and an account of each stage.
#[derive(Debug)]
pub struct Outcome {
    /// The whole module.
    pub text: String,
    /// One for each stage of each pass, in order.
    pub reports: Vec<Report>,
    /// What the rules cost.
    pub profile: Profile,
}

/// The threads that passes run on, and the settings of a run. Clones share the threads.
#[derive(Clone)]
pub struct Engine {
    pool: Arc<rayon::ThreadPool>,
    budget: Budget,
    solver: Solver,
    notes: bool,
    profiles: bool,
    feeds: Vec<feed::Feed>,
}

impl Engine {
    /// `None` takes a thread for each core, or under [a cap](Allocator::cap) as many as have their
    /// stacks in a quarter of it. The output is the same for any number.
    pub fn new(threads: Option<NonZeroUsize>) -> Result<Self, Error> {
        let threads = threads.or_else(|| {
            let room = Allocator::cap()? / 4 / STACK_BYTES;
            NonZeroUsize::new(std::thread::available_parallelism().ok()?.get().min(room).max(1))
        });
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.map_or(0, NonZeroUsize::get))
            .stack_size(STACK_BYTES);
        let pool = builder
            .build()
            .map_err(|error| Error::plain(format!("cannot start threads: {error}")))?;
        Ok(Self {
            pool: pool.into(),
            budget: Budget::default(),
            solver: Solver::Native,
            notes: true,
            profiles: false,
            feeds: Vec::new(),
        })
    }

    /// Changes how much searching each function may take.
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Changes what [`Engine::analyze`] solves with.
    pub fn with_solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// Whether to fill in each result's [`Profile`], which slows a run.
    pub fn with_profile(self, profiles: bool) -> Self {
        Self { profiles, ..self }
    }

    /// Runs `passes` in order on the LLVM IR or MIR in `text`, which errors call `name`.
    /// With no pass, the module is only checked.
    pub fn run(&self, passes: &[Pass], name: &str, text: &str) -> Result<Outcome, Error> {
        self.run_on(passes, name, text.into())
    }

    /// The same, but text that does not change is handed back and not copied.
    pub fn run_owned(&self, passes: &[Pass], name: &str, text: String) -> Result<Outcome, Error> {
        self.run_on(passes, name, text.into())
    }

    fn run_on(&self, passes: &[Pass], name: &str, mut text: Cow<str>) -> Result<Outcome, Error> {
        let (mut name, mut reports, mut profile) =
            (name.to_owned(), Vec::new(), Profile::default());
        for pass in passes {
            let start = Instant::now();
            let changed = self.with_job(pass, &name, &text, |job| {
                let changed = run_pass(job, start, &mut reports)?;
                profile.rules.extend(job.profile().rules);
                Ok(changed)
            })?;
            if let Some(changed) = changed {
                (text, name) = (changed.into(), format!("<output of {}>", pass.name));
            }
        }
        if passes.is_empty() {
            self.pool.install(|| check(&text)).map_err(|fault| fault.in_file(&name, &text))?;
        }
        Ok(Outcome { text: text.into_owned(), reports, profile })
    }

    /// Scans a module that `pass` is to run on, and does `work` on the engine's threads.
    fn with_job<T: Send>(
        &self,
        pass: &Pass,
        name: &str,
        text: &str,
        work: impl FnOnce(&Job) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        self.pool.install(|| {
            let module = &Module::scan(text).map_err(|fault| fault.in_file(name, text))?;
            pass.check_format(name, module)?;
            self.check_feeds(pass)?;
            work(&Job {
                engine: self,
                pass,
                module,
                name,
                efforts: self.profiles.then(Default::default),
            })
        })
    }
}

/// The new text is `None` if nothing changed. `start` is when the module's scan began.
fn run_pass(job: &Job, start: Instant, reports: &mut Vec<Report>) -> Result<Option<String>, Error> {
    let pass = job.pass;
    let mut own = (0..pass.stages()).map(|stage| Report::new(pass, stage)).collect_vec();
    own[0].times.read = start.elapsed();

    let results: Vec<_> = batches(job.module, pass.program.follows_calls)
        .par_iter()
        .map(|definitions| job.run(definitions, None))
        .collect();
    let results: Vec<_> = results.into_iter().collect::<Result<_, _>>()?;

    let start = Instant::now();
    let changed = results
        .iter()
        .any(|result| !result.changes.is_empty())
        .then(|| assemble(job.module.text, &results));
    own[pass.stages() - 1].times.write = start.elapsed();
    for result in results {
        own.iter_mut().zip(result.tallies).for_each(|(report, tally)| report.add(tally));
    }
    reports.extend(own);
    Ok(changed)
}

/// That `pass` has no `kind` of this name, with the nearest one that it has.
fn unknown<'k>(pass: &Pass, kind: &str, name: &str, known: impl Iterator<Item = &'k str>) -> Error {
    let fault =
        Fault::new(Default::default(), format!("`{}` has no {kind} named `{name}`", pass.name));
    Error::plain(fault.suggest(name, known).message().into())
}

fn check(text: &str) -> Result<(), Fault> {
    let module = Module::scan(text)?;
    let read = |definitions: &[Definition]| {
        module.read(text, definitions, &[], &mut Symbols::default()).err()
    };
    batches(&module, false).par_iter().find_map_first(|batch| read(batch)).map_or(Ok(()), Err)
}

/// The module with its changed functions in place, and the intrinsics that they need declared.
fn assemble(text: &str, results: &[batch::Changed]) -> String {
    let newline = line_ending(text);
    let mut out = String::with_capacity(
        text.len() + results.iter().map(|result| result.text.len()).sum::<usize>(),
    );
    let mut copied = 0;
    let changes = results
        .iter()
        .flat_map(|result| result.changes.iter().map(|(old, new)| (old, new.of(&result.text))));
    for (old, new) in changes.sorted_by_key(|(old, _)| old.start) {
        out.extend([&text[copied..old.start as usize], new]);
        copied = old.end as usize;
    }
    out.push_str(&text[copied..]);
    for (index, declaration) in
        results.iter().flat_map(|result| &result.declarations).sorted().dedup().enumerate()
    {
        let separators = if index > 0 { 0 } else { 1 + usize::from(!out.ends_with(newline)) };
        out.extend(std::iter::repeat_n(newline, separators).chain([declaration.as_str(), newline]));
    }
    out
}
