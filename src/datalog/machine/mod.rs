//! Runs one plan, a batch of rows at a time.
//!
//! A step's loop over a batch is short and has no interpreting in it, and its waits for memory
//! overlap. Steps that keep or drop rows work in place; a fan fills the next batch.

mod columns;
mod fan;
mod meet;
mod reader;
mod search;

use smallvec::SmallVec;

pub use self::columns::Batch;
use self::columns::{ROWS, Row, Values, room};
pub use self::fan::Share;
use self::meet::Sieve;
pub use self::reader::Lender;
use self::reader::Reader;
use super::functors::{apply_to_text, arithmetic};
use super::plan::{Action, Body, Folding, Held, Operand, Plan, Slot, Source, Step, TableId};
use super::table::Table;
use super::table::sets::block_of;
use super::watch::Watch;
use crate::lang::{Arithmetic, Comparison, Fold, Functor, RelationId, Word};
use crate::symbols::Symbols;
use crate::tuples::Tuples;

pub type Tables = index_vec::IndexSlice<TableId, [Table]>;

/// The new rows that a plan starts from: these groups of a table.
#[derive(Clone, Copy)]
pub struct Delta<'a> {
    pub table: &'a Table,
    pub first: u32,
    pub last: u32,
}

/// What a plan may do beyond reading the tables of its scene.
pub enum Access<'a> {
    Own(&'a mut Symbols, &'a mut Tuples),
    /// Among threads, perhaps with some shards lent.
    Shared(&'a Tuples, Option<&'a dyn Lender>),
}

impl<'a> Delta<'a> {
    pub fn all(table: &'a Table) -> Self {
        Self { table, first: 1, last: u32::MAX }
    }
}

/// What a plan runs on.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub tables: &'a Tables,
    pub delta: Option<Delta<'a>>,
    pub watch: &'a Watch<'a>,
    /// With this, other threads run the same plan.
    pub share: Option<Share<'a>>,
    pub head: Option<RelationId>,
    pub prunes: bool,
}

/// The memory that plans run in.
#[derive(Default)]
pub struct Space {
    columns: Vec<Word>,
    sieves: Vec<Sieve>,
    batches: u8,
}

impl Space {
    #[inline]
    pub fn run(
        &mut self,
        plan: &Plan,
        inputs: &[Word],
        scene: Scene,
        access: Access,
        sink: &mut dyn FnMut(Batch),
    ) {
        if self.columns.len() < room(plan) {
            self.columns = vec![0; room(plan)];
        }
        let batch = Batch::first(&mut self.columns, plan, inputs);
        Machine {
            scene,
            access,
            sieves: &mut self.sieves,
            batches: &mut self.batches,
            slots: plan.slots,
        }
        .run(&plan.body, batch, sink);
    }
}

struct Machine<'a> {
    scene: Scene<'a>,
    access: Access<'a>,
    sieves: &'a mut Vec<Sieve>,
    /// Progress is told each time that this goes round.
    batches: &'a mut u8,
    slots: usize,
}

/// Where a body's results go.
struct Goal<'a, 'g> {
    sink: &'g mut dyn FnMut(Batch<'a>),
    mark: Option<Slot>,
    /// A bit for each marked row that has had a result.
    done: [u64; ROWS / 64],
}

type List<T> = SmallVec<[T; 6]>;

impl<'a> Machine<'a> {
    #[inline]
    fn run(&mut self, body: &Body, batch: Batch<'a>, sink: &mut dyn FnMut(Batch<'a>)) {
        self.steps(&body.steps, batch, &mut Goal { sink, mark: body.mark, done: [0; ROWS / 64] });
    }

    fn steps(&mut self, mut steps: &[Step], mut batch: Batch<'a>, goal: &mut Goal<'a, '_>) {
        while let [step, rest @ ..] = steps {
            let live = [&step.kept[..], &step.filled[..]];
            batch = match step.action {
                Action::Probe { ref search, set, need } => {
                    self.probe(search, set, need, batch, live)
                }
                Action::Prune(set) if !self.scene.prunes || batch.has_only_blocks(set) => {
                    steps = &rest[2..];
                    continue;
                }
                Action::Prune(_) => batch,
                Action::Member { set, element } => {
                    let (table, element) = (self.home(set), batch.values(element));
                    let set = batch.pair(set.slots);
                    batch.keep(live, |row| table.view(set.at(row)).contains(element.at(row)))
                }
                Action::Size { set, result } => {
                    let (table, sets) = (self.home(set), batch.pair(set.slots));
                    compute(batch, result, live, |row| Some(table.view(sets.at(row)).len() as Word))
                }
                Action::Single { element, set } => {
                    let (element, set) = (batch.values(element), batch.pair(set));
                    batch.rows().for_each(|row| set.put(row, block_of(element.at(row))));
                    batch
                }
                Action::Test(comparison, a, b) => {
                    let (a, b) = (batch.values(a), batch.values(b));
                    match comparison {
                        Comparison::Equal => batch.keep(live, |row| a.at(row) == b.at(row)),
                        Comparison::Different => batch.keep(live, |row| a.at(row) != b.at(row)),
                        Comparison::Less => batch.keep(live, |row| a.at(row) < b.at(row)),
                        Comparison::AtMost => batch.keep(live, |row| a.at(row) <= b.at(row)),
                    }
                }
                Action::Apply { functor, ref arguments, result } => {
                    self.apply(functor, arguments, result, batch, live)
                }
                Action::Pack { constructor, ref fields, record } => {
                    let (fields, records) = (all(batch, fields), self.own().1);
                    compute(batch, record, live, |row| {
                        let fields = fields.iter().map(|field| field.at(row));
                        Some(records.intern(constructor.raw(), fields) as Word)
                    })
                }
                Action::Unpack { constructor, ref fields, record } => {
                    let (Access::Own(_, &mut ref records) | Access::Shared(&ref records, _)) =
                        self.access;
                    let record = batch.values(record);
                    batch.keep(live, |row| {
                        let (tag, words) = records.get(record.at(row) as usize);
                        for (&field, &word) in fields.iter().zip(words) {
                            batch.column(field)[usize::from(row)].set(word);
                        }
                        tag == constructor.raw()
                    })
                }
                Action::Fold(ref folding) => self.fold(folding, batch, live),
                Action::Fan { ref fan, stop, .. } => match self.in_place(fan, batch, live) {
                    Some(batch) => goal.start_marks(stop, batch),
                    None => return self.fan(steps, batch, goal),
                },
            };
            if batch.len == 0 {
                return;
            }
            steps = rest;
        }
        goal.accept(batch);
    }

    fn apply(
        &mut self,
        functor: Functor,
        arguments: &[Operand],
        result: Slot,
        batch: Batch<'a>,
        live: [&[Slot]; 2],
    ) -> Batch<'a> {
        let Functor::Arithmetic(operator) = functor else {
            let (arguments, symbols) = (all(batch, arguments), self.own().0);
            return compute(batch, result, live, |row| {
                let words: List<_> = arguments.iter().map(|argument| argument.at(row)).collect();
                apply_to_text(functor, &words, symbols)
            });
        };
        let (a, b) = (batch.values(arguments[0]), batch.values(arguments[1]));
        let by = |operator, row| arithmetic(operator, a.at(row), b.at(row));
        match operator {
            Arithmetic::Add => compute(batch, result, live, |row| by(Arithmetic::Add, row)),
            _ => compute(batch, result, live, |row| by(operator, row)),
        }
    }

    #[inline(never)]
    fn fold(&mut self, folding: &Folding, batch: Batch<'a>, live: [&[Slot]; 2]) -> Batch<'a> {
        let &Folding { fold, ref shared, origin, ref body, target, result } = folding;
        // A row that shares the same values as the one before it has the same result.
        let is_repeat = |row: Row| {
            let same = |&slot| {
                batch.column(slot)[usize::from(row) - 1..]
                    .first_chunk()
                    .is_some_and(|[a, b]| a == b)
            };
            row > 0 && shared.iter().all(same)
        };
        let (mut inner, totals, has_total) =
            (batch.next(self.slots), batch.column(result), batch.column(origin));
        for row in batch.rows().filter(|&row| !is_repeat(row)) {
            inner.scratch()[inner.len].set(row.into());
            inner.column(origin)[inner.len].set(row.into());
            inner.len += 1;
            totals[usize::from(row)].set(0);
            has_total[usize::from(row)].set((!matches!(fold, Fold::Min | Fold::Max)).into());
        }
        inner.gather(batch, shared);
        let (mut terms, share) = (Vec::new(), self.scene.share.take());
        self.run(body, inner, &mut |found| {
            let (origins, targets) = (found.column(origin), found.values(target));
            for row in found.rows() {
                let (at, next) = (origins[usize::from(row)].get() as Row, targets.at(row));
                let (total, had) =
                    (&totals[usize::from(at)], has_total[usize::from(at)].replace(1));
                match fold {
                    _ if had == 0 => total.set(next),
                    Fold::Count | Fold::Sum => total.set(total.get().wrapping_add(next)),
                    Fold::Min => total.set(total.get().min(next)),
                    Fold::Max => total.set(total.get().max(next)),
                    Fold::FloatSum => terms.push((at, next)),
                }
            }
        });
        self.scene.share = share;
        // In one order, so that the rounding does not depend on the layout or the threads.
        terms.sort_unstable();
        for (at, term) in terms {
            let float = |word: Word| f32::from_bits(word.cast_unsigned());
            let total = &totals[usize::from(at)];
            total.set((float(total.get()) + float(term)).to_bits().cast_signed());
        }
        batch.keep(live, |row| {
            let at = usize::from(row);
            if is_repeat(row) {
                [totals, has_total].iter().for_each(|column| column[at].set(column[at - 1].get()));
            }
            has_total[at].get() != 0
        })
    }

    #[inline(always)]
    fn table(&self, source: Source) -> Reader<'a> {
        let lender = if let Access::Shared(_, lender) = self.access { lender } else { None };
        match (source, self.scene.delta) {
            (Source::Table(id), _) => Reader::new(&self.scene.tables[id], lender.zip(Some(id))),
            (Source::Delta, delta) => {
                Reader::new(delta.expect("a plan that reads one has one").table, None)
            }
        }
    }

    /// The table that can show a set. Any will do for a block.
    #[inline(always)]
    fn home(&self, set: Held) -> Reader<'a> {
        set.source.map_or(Reader::new(&self.scene.tables[TableId::new(0)], None), |source| {
            self.table(source)
        })
    }

    /// Asked after each batch of so many rows.
    #[inline]
    fn is_halted(&mut self, rows: usize) -> bool {
        *self.batches = self.batches.wrapping_add(1);
        self.scene.watch.tick(rows, self.scene.head.filter(|_| *self.batches == 0));
        self.scene.watch.is_halted()
    }

    fn own(&mut self) -> (&mut Symbols, &mut Tuples) {
        match &mut self.access {
            Access::Own(symbols, records) => (symbols, records),
            Access::Shared(..) => unreachable!("a plan that interns runs on one thread"),
        }
    }
}

#[inline(always)]
fn all<'a>(batch: Batch<'a>, operands: &[Operand]) -> List<Values<'a>> {
    operands.iter().map(|&operand| batch.values(operand)).collect()
}

/// Fills a slot, and keeps the rows that get a value.
#[inline(always)]
fn compute<'a>(
    batch: Batch<'a>,
    result: Slot,
    live: [&[Slot]; 2],
    mut value: impl FnMut(Row) -> Option<Word>,
) -> Batch<'a> {
    let result = batch.column(result);
    batch.keep(live, |row| value(row).map(|word| result[usize::from(row)].set(word)).is_some())
}
