//! Plans a whole program: each relation's layout, and each rule's pipeline.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layouts::{Layouts, Votes, primary};
use super::order::{Estimate, Placed, order, order_by};
use super::plan::{Layout, Plan, TableId};
use super::planner::{Target, plan};
use crate::lang::{Atom, Comparison, Literal, Program, Query, QueryId, RelationId, Var};

pub struct Schedule {
    pub(super) has_small_sets: bool,
    pub(super) layouts: Layouts,
    pub(super) strata: Vec<Stratum>,
    pub(super) queries: IndexVec<QueryId, Plan>,
}

#[derive(Default)]
pub(super) struct Stratum {
    pub method: Method,
    /// The rules that read only earlier strata, and so run once; or all, if it is ordered.
    pub base: Vec<Rule>,
    /// Each other rule, once for each of its atoms that can have new rows.
    pub recursive: Vec<Rule>,
    /// The same for the subsumptions. Their outputs are the row that goes, and perhaps the other.
    pub subsumptions: Vec<Rule>,
    /// For each mirror, the rule that copies new rows to it.
    pub mirrors: Vec<Rule>,
    /// Those that run once, after the recursion.
    pub closing: Vec<Rule>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Method {
    /// New rows go in at once, and are followed up in whatever order is quickest.
    #[default]
    Eager,
    /// Key by key, in this order of the program.
    Ordered(usize),
    /// Rounds are kept apart, since what is chosen or subsumed depends on them.
    Rounds,
    /// The same, and every round reads every row.
    Naive,
}

pub(super) struct Rule {
    pub head: TableId,
    /// The relation whose new rows it starts from.
    pub delta: Option<RelationId>,
    /// An earlier one is the same rule, so this adds nothing while all rows are new.
    pub is_repeat: bool,
    /// Its rows are in another table too, and have been counted there.
    pub is_copy: bool,
    pub plan: Plan,
}

/// What a rule is for, if it only copies rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Copy,
    /// Its recursion has no need of the rows.
    Closing,
}

/// By a rule's head and its place there.
pub type Roles = FxHashMap<(RelationId, usize), Role>;

/// Departures from the best schedule, for baselines and tests.
#[derive(Clone, Default)]
pub struct Tuning {
    /// Moving whole sets would gain nothing, so rows had better stay under the key that they came from.
    pub has_small_sets: bool,
    pub is_naive: bool,
    /// About how many values each column of each relation has, if that is known.
    pub values: IndexVec<RelationId, Vec<usize>>,
    /// Columns whose sets are known to fill their blocks.
    pub runs: Vec<(RelationId, usize)>,
    pub roles: Roles,
    pub set_columns: Vec<(RelationId, usize)>,
    /// The least work that is shared among threads.
    pub grain: Option<usize>,
    /// The first recursion is given up, for the input to be renumbered.
    pub is_impatient: bool,
}

/// A body in the order in which it will run.
struct Ordered<'p> {
    head: RelationId,
    query: &'p Query,
    order: Vec<Placed<'p>>,
    delta: Option<&'p Atom>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Rule(Option<Role>),
    Subsumption,
}

impl Schedule {
    pub fn new(program: &Program) -> Self {
        Self::tuned(program, &Tuning::default(), None)
    }

    pub(super) fn is_mirror(&self, table: TableId) -> bool {
        table != primary(self.layouts[table].relation)
    }

    pub fn tuned(program: &Program, tuning: &Tuning, estimate: Option<Estimate>) -> Self {
        let stratum =
            |ids: &Vec<_>| Stratum { method: method(program, ids, tuning), ..Stratum::default() };
        let mut strata = program.strata.iter().map(stratum).collect_vec();
        let relations = program.relations.iter_enumerated();
        let subsumptions = relations
            .clone()
            .flat_map(|(id, relation)| {
                relation.subsumptions.iter().map(move |rule| (id, without_self(rule)))
            })
            .collect_vec();
        let rules = relations.flat_map(|(id, relation)| {
            let kind = move |place| Kind::Rule(tuning.roles.get(&(id, place)).copied());
            relation.rules.iter().enumerate().map(move |(place, rule)| (id, rule, kind(place)))
        });
        let rules =
            rules.chain(subsumptions.iter().map(|(id, rule)| (*id, rule, Kind::Subsumption)));
        let method = |id: RelationId| strata[program.relations[id].stratum].method;
        let bodies = rules
            .flat_map(|(head, rule, kind)| {
                variants((program, estimate), head, rule, kind, method(head))
            })
            .collect_vec();
        let guards = program.queries.iter().map(|query| order(program, query, None)).collect_vec();

        let mut votes = Votes::new(program);
        guards.iter().for_each(|order| votes.count_served(order));
        for Ordered { head, query, order, delta, kind } in &bodies {
            votes.count_served(&order[usize::from(delta.is_some())..]);
            if let (Some(new), Kind::Rule(_)) = (delta, kind) {
                votes.count_handed_on(*head, query, new);
            }
        }
        for (id, values) in tuning
            .values
            .iter_enumerated()
            .filter(|(id, _)| !program.relations[*id].rules.is_empty())
        {
            votes.count_narrowest(id, values);
        }
        tuning.runs.iter().for_each(|&(relation, column)| votes.count_runs(relation, column));
        tuning.set_columns.iter().for_each(|&(relation, column)| votes.favour(relation, column));

        let mut layouts = votes.layouts(tuning.has_small_sets);
        let queries = (program.queries.iter().zip(&guards))
            .map(|(query, order)| plan(program, &mut layouts, query, order, false, Target::Rows))
            .collect();
        let mut last = std::ptr::null();
        for Ordered { head, query, order, delta, kind } in bodies {
            let is_repeat = std::ptr::eq(std::mem::replace(&mut last, query), query);
            let (stratum, head) = (&mut strata[program.relations[head].stratum], primary(head));
            let target = match stratum.method {
                Method::Eager => Target::Table { head, is_recursive: delta.is_some() },
                _ => Target::Rows,
            };
            let plan = plan(program, &mut layouts, query, &order, delta.is_some(), target);
            let recurs = |&id: &RelationId| {
                program.relations[id].stratum == program.relations[layouts[head].relation].stratum
            };
            let rules = match stratum.method {
                _ if kind == Kind::Subsumption => &mut stratum.subsumptions,
                _ if kind == Kind::Rule(Some(Role::Closing)) => &mut stratum.closing,
                Method::Ordered(_) => &mut stratum.base,
                _ if plan.joined.iter().any(recurs) => &mut stratum.recursive,
                _ => &mut stratum.base,
            };
            let (delta, is_copy) =
                (delta.map(|atom| atom.relation), matches!(kind, Kind::Rule(Some(_))));
            rules.push(Rule { head, delta, is_repeat, is_copy, plan });
        }
        for head in layouts.indices().skip(program.relations.len()) {
            let relation = layouts[head].relation;
            let copy = copy_into(&layouts[head], program);
            let order = order(program, &copy, None);
            let plan = plan(
                program,
                &mut layouts,
                &copy,
                &order,
                true,
                Target::Table { head, is_recursive: false },
            );
            let rule = Rule { head, delta: Some(relation), is_repeat: false, is_copy: true, plan };
            strata[program.relations[relation].stratum].mirrors.push(rule);
        }
        Self { has_small_sets: tuning.has_small_sets, layouts, strata, queries }
    }
}

fn method(program: &Program, stratum: &[RelationId], tuning: &Tuning) -> Method {
    let mut relations = stratum.iter().map(|&id| &program.relations[id]);
    match program.relations[stratum[0]].order {
        Some(order) => Method::Ordered(order),
        None if tuning.is_naive => Method::Naive,
        None if relations.any(|one| one.choices.len() + one.subsumptions.len() > 0) => {
            Method::Rounds
        }
        None => Method::Eager,
    }
}

/// A rule once for each atom that can have new rows, or else just once.
fn variants<'p>(
    (program, estimate): (&Program, Option<Estimate>),
    head: RelationId,
    query: &'p Query,
    kind: Kind,
    method: Method,
) -> Vec<Ordered<'p>> {
    let variant = |first: Option<(usize, &'p Atom)>| {
        let order = order_by(estimate, program, query, first.map(|(index, _)| index));
        Ordered { head, query, order, delta: first.map(|(_, atom)| atom), kind }
    };
    let stratum = |id: RelationId| program.relations[id].stratum;
    let recursive =
        query.literals.iter().enumerate().filter_map(|(index, literal)| match literal {
            _ if matches!(method, Method::Ordered(_) | Method::Naive) => None,
            _ if kind == Kind::Rule(Some(Role::Closing)) => None,
            Literal::Atom(atom) if stratum(atom.relation) == stratum(head) => Some((index, atom)),
            _ => None,
        });
    let variants = recursive.map(Some).map(variant).collect_vec();
    if variants.is_empty() { vec![variant(None)] } else { variants }
}

/// No row subsumes itself. Where the body cannot see to that, it also gives the row that subsumes.
fn without_self(subsumption: &Query) -> Query {
    let mut query = subsumption.clone();
    let Literal::Atom(other) = &query.literals[1] else { unreachable!("the checker made it") };
    let pairs = query.outputs.iter().copied().zip(other.arguments.iter().copied());
    let differing = pairs.filter(|&(own, other)| Some(own) != other).collect_vec();
    let is_strict = |literal: &Literal| match *literal {
        Literal::Compare(Comparison::Less | Comparison::Different, a, b) => {
            differing.contains(&(a, Some(b))) || differing.contains(&(b, Some(a)))
        }
        _ => false,
    };
    if query.literals.iter().any(is_strict) {
        return query;
    }
    if let [(own, Some(other))] = differing[..] {
        query.literals.push(Literal::Compare(Comparison::Different, own, other));
        return query;
    }
    let Literal::Atom(other) = &mut query.literals[1] else { unreachable!("the checker made it") };
    for argument in &mut other.arguments {
        query.outputs.push(*argument.get_or_insert_with(|| {
            query.variables += 1;
            Var::new(query.variables - 1)
        }));
    }
    query
}

/// The rule that gives a mirror its rows.
fn copy_into(mirror: &Layout, program: &Program) -> Query {
    let (span, zero) = (program.relations[mirror.relation].span, Var::new(mirror.arity));
    let kept =
        |column: usize| (!mirror.dropped.contains(&(column as u8))).then(|| Var::new(column));
    let arguments = (0..mirror.arity).map(kept).collect_vec();
    Query {
        span,
        variables: mirror.arity + 1,
        constants: vec![(zero, 0)],
        outputs: arguments.iter().map(|var| var.unwrap_or(zero)).collect(),
        literals: vec![Literal::Atom(Atom { relation: mirror.relation, arguments, span })],
        ..Query::default()
    }
}
