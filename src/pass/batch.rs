//! A pass over a batch of functions, in rounds.
//!
//! A round reads some functions, and takes each through the stages until one changes it. Those that
//! changed go on in the next round, so a stage with nothing to do costs no reading and no solving.

use std::sync::Mutex;
use std::time::Instant;

use super::batches::batches;
use super::feed::Inputs;
use super::profile::Efforts;
use super::report::Tally;
use super::round::{Round, Stopwatch};
use super::{Engine, Pass, Profile};
use crate::datalog::{Database, Effort};
use crate::diagnostic::{Error, Fault, Span};
use crate::explain::{Lines, Names, Scene};
use crate::facts::{Lowering, Points};
use crate::ir::{Definition, Module, Unit};
use crate::rewrite::{Meter, Work};
use crate::symbols::{Symbol, Symbols};

/// Recursive rules may make this many rows, and so many more for each value, before they are
/// taken to be running away.
const ROWS: usize = 20_000_000;
const ROWS_PER_VALUE: usize = 1000;

/// The module's lines, and what is shown each function at the end of each stage.
pub type Watch<'w> = (&'w Lines, &'w dyn Fn(&mut Scene));

pub struct Job<'a> {
    pub engine: &'a Engine,
    pub pass: &'a Pass,
    pub module: &'a Module<'a>,
    /// The module's name in errors.
    pub name: &'a str,
    /// For a profile.
    pub efforts: Option<Mutex<Efforts>>,
}

#[derive(Default)]
pub struct Changed {
    /// The last versions of the functions that changed.
    pub text: String,
    /// Each one's span in the module, and in `text`.
    pub changes: Vec<(Definition, Span)>,
    pub declarations: Vec<String>,
    /// For each stage.
    pub tallies: Vec<Tally>,
    /// Those in `text` that have not been read since they were written.
    pub(super) unread: Vec<Span>,
}

/// A function on its way through the stages.
#[derive(Clone, Copy)]
pub struct Progress {
    pub original: Definition,
    /// Where it is in the round's text.
    pub span: Span,
    pub stage: usize,
    /// How often that stage has changed it.
    pub changes: usize,
}

/// The functions that the next round reads.
#[derive(Default)]
pub struct Pending {
    pub text: String,
    pub functions: Vec<Progress>,
}

impl Job<'_> {
    pub fn run(&self, definitions: &[Definition], watch: Option<Watch>) -> Result<Changed, Error> {
        let mut changed = Changed::default();
        changed.tallies.resize_with(self.pass.stages(), Tally::default);
        changed.tallies.iter_mut().for_each(|tally| tally.functions = definitions.len());
        let start = |&span| Progress { original: span, span, stage: 0, changes: 0 };
        let mut pending =
            self.round(None, definitions.iter().map(start).collect(), watch, &mut changed)?;
        while !pending.functions.is_empty() {
            pending = self.round(Some(&pending.text), pending.functions, watch, &mut changed)?;
        }

        // Reading the new text checks its syntax, types and dominance.
        let (start, mut symbols) = (Instant::now(), self.pass.program.symbols.clone());
        let unit = self.read(Some(&changed.text), &changed.unread, &mut symbols)?;
        changed.declarations.extend(self.module.missing_declarations(&unit, &symbols));
        changed.tallies[self.pass.stages() - 1].times.verify += start.elapsed();
        Ok(changed)
    }

    /// `output` is the text of the last round, if there has been one.
    fn round(
        &self,
        output: Option<&str>,
        functions: Vec<Progress>,
        watch: Option<Watch>,
        changed: &mut Changed,
    ) -> Result<Pending, Error> {
        let (mut clock, mut symbols) = (Stopwatch::new(), self.pass.program.symbols.clone());
        let spans: Vec<_> = functions.iter().map(|function| function.span).collect();
        let unit = self.read(output, &spans, &mut symbols)?;
        if output.is_some() {
            changed.declarations.extend(self.module.missing_declarations(&unit, &symbols));
        }
        clock.lap(&mut changed.tallies[functions[0].stage].times.read);
        Round {
            job: self,
            unit: &unit,
            output,
            functions: functions.into_iter().map(Some).collect(),
            watch,
            events: None,
            store: Default::default(),
            clock,
            changed,
            next: Pending::default(),
            annotations: Default::default(),
        }
        .run(symbols)
    }

    pub fn read<'u>(
        &'u self,
        output: Option<&'u str>,
        spans: &[Span],
        symbols: &mut Symbols,
    ) -> Result<Unit<'u>, Error> {
        let program = &self.pass.program;
        let rows = program.relation("barrier").map(|barrier| &program.relations[barrier].facts);
        let barriers: Vec<_> = rows.into_iter().flatten().copied().map(Symbol::from_word).collect();
        let unit = self.module.read(output.unwrap_or(self.module.text), spans, &barriers, symbols);
        unit.map_err(|fault| {
            let mut error = self.in_text(output, fault);
            if let (Some(_), [diagnostic]) = (output, &mut error.diagnostics[..]) {
                let (pass, cause) = (&self.pass.name, &diagnostic.message);
                diagnostic.message = format!("`{pass}` wrote invalid IR: {cause}");
            }
            error
        })
    }

    /// There is always one, since a relation may need no function.
    pub fn batches(&self) -> Vec<Vec<Definition>> {
        let mut batches = batches(self.module, self.pass.program.follows_calls);
        batches.resize(batches.len().max(1), Vec::new());
        batches
    }

    /// Reads some functions of the module, for `work` to ask about.
    pub fn solve<T>(
        &self,
        definitions: &[Definition],
        work: impl FnOnce(&Unit, &Points, &mut Database) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut symbols = self.pass.program.symbols.clone();
        let unit = &self.read(None, definitions, &mut symbols)?;
        let points = &Points::new(unit);
        let mut inputs = self.inputs(unit, points);
        let mut database = self.database(unit, symbols, &mut inputs);
        let result = work(unit, points, &mut database);
        self.check_growth(&database)?;
        self.conclude(&database, None)?;
        result
    }

    pub fn inputs<'i>(&'i self, unit: &'i Unit, points: &'i Points) -> Inputs<'i> {
        let lowering = Lowering::new(self.module, unit, &self.pass.layout, points);
        Inputs { lowering, pass: self.pass, feeds: &self.engine.feeds }
    }

    pub fn database<'d>(
        &'d self,
        unit: &Unit,
        symbols: Symbols,
        inputs: &'d mut Inputs,
    ) -> Database<'d> {
        let mut database = Database::new(&self.pass.program, &self.pass.schedule, symbols, inputs);
        database.limit = ROWS + ROWS_PER_VALUE * unit.values.len() + self.module.text.len();
        if self.efforts.is_some() {
            database.start_profile();
        }
        database.translation =
            self.pass.translation.as_ref().filter(|_| self.engine.solver == super::Solver::Crepe);
        database
    }

    /// `output` is the unit's text, unless that is the module's own.
    pub fn names<'n>(
        &'n self,
        unit: &'n Unit,
        points: &'n Points,
        lines: &'n Lines,
        output: Option<&str>,
    ) -> Names<'n> {
        let (program, signatures) = (&self.pass.program, self.pass.signatures());
        Names {
            program,
            signatures,
            unit,
            points,
            lines,
            file: output.is_none().then_some(self.name),
        }
    }

    /// To be called once, when the database has given its last answer.
    pub fn conclude(&self, database: &Database, meter: Option<&Meter>) -> Result<(), Error> {
        self.note_efforts(database, meter);
        database.misfire().map_or(Ok(()), |misfire| Err(misfire.error(&self.pass.program)))
    }

    fn note_efforts(&self, database: &Database, meter: Option<&Meter>) {
        let Some(Ok(mut efforts)) = self.efforts.as_ref().map(Mutex::lock) else { return };
        for (&span, &Effort { time, rows }) in database.profile() {
            efforts.add(span, Work { time, rows, nodes: 0 });
        }
        for (rewrite, &work) in
            self.pass.program.rewrites.iter().zip(meter.iter().flat_map(|it| &it.work))
        {
            efforts.add(rewrite.span, work);
        }
    }

    pub fn profile(&self) -> Profile {
        let efforts = self.efforts.as_ref().and_then(|efforts| efforts.lock().ok());
        efforts.map_or_else(Profile::default, |efforts| efforts.profile(self.pass))
    }

    pub fn check_growth(&self, database: &Database) -> Result<(), Error> {
        database.overrun().map_or(Ok(()), |fault| Err(self.in_rules(fault)))
    }

    pub fn in_text(&self, output: Option<&str>, fault: Fault) -> Error {
        match output {
            Some(text) => fault.in_file(&format!("<output of {}>", self.pass.name), text).into(),
            None => fault.in_file(self.name, self.module.text).into(),
        }
    }

    pub fn in_rules(&self, fault: Fault) -> Error {
        self.pass.program.sources.error(vec![fault])
    }
}
