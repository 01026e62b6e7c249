//! Plans a whole program: each relation's layout, and each rule's loops.

use index_vec::IndexVec;

use super::order::{Placed, order};
use super::plan::{Layout, Plan, Planner, TableId, handed_on, serves};
use crate::lang::{Literal, Program, Query, QueryId, RelationId};

pub struct Schedule {
    pub(super) layouts: IndexVec<TableId, Layout>,
    pub(super) strata: Vec<Stratum>,
    pub(super) queries: IndexVec<QueryId, Plan>,
}

#[derive(Default)]
pub(super) struct Stratum {
    /// The rules that read only earlier strata, and so run once; or all, if it is ordered.
    pub base: Vec<Rule>,
    /// Each other rule, once for each of its atoms that can have new rows.
    pub recursive: Vec<Rule>,
}

pub(super) struct Rule {
    pub head: RelationId,
    /// Its outputs are the head's key, and then its set column.
    pub plan: Plan,
}

/// A body in the order in which it will run.
struct Ordered<'p> {
    head: Option<RelationId>,
    query: &'p Query,
    order: Vec<Placed<'p>>,
    delta: bool,
}

impl Schedule {
    pub fn new(program: &Program) -> Self {
        let bodies = order_bodies(program);
        let mut layouts = choose_layouts(program, &bodies);
        let mut strata: Vec<_> = program.strata.iter().map(|_| Stratum::default()).collect();
        let mut queries = IndexVec::new();
        for Ordered { head, query, order, delta } in bodies {
            let Some(head) = head else {
                queries.push(Planner::plan(&mut layouts, query, &order, false, None));
                continue;
            };
            let set_column = layouts[head.index()].set_column;
            let carried = handed_on(query, set_column).filter(|_| query.inputs.is_empty());
            let mut plan = Planner::plan(&mut layouts, query, &order, delta, carried);
            plan.outputs[set_column..].rotate_left(1);
            let stratum = &mut strata[program.relations[head].stratum];
            if delta { &mut stratum.recursive } else { &mut stratum.base }
                .push(Rule { head, plan });
        }
        Self { layouts, strata, queries }
    }
}

fn order_bodies(program: &Program) -> Vec<Ordered<'_>> {
    let ordered = |head, query, first: Option<usize>| Ordered {
        head,
        query,
        order: order(program, query, first),
        delta: first.is_some(),
    };
    let mut bodies: Vec<_> =
        program.queries.iter().map(|query| ordered(None, query, None)).collect();
    for (head, relation) in program.relations.iter_enumerated() {
        for rule in &relation.rules {
            let recurs = |&index: &usize| match &rule.literals[index] {
                _ if relation.order.is_some() => false,
                Literal::Atom(atom) => program.relations[atom.relation].stratum == relation.stratum,
                _ => false,
            };
            let before = bodies.len();
            bodies.extend(
                (0..rule.literals.len())
                    .filter(recurs)
                    .map(|index| ordered(Some(head), rule, Some(index))),
            );
            if bodies.len() == before {
                bodies.push(ordered(Some(head), rule, None));
            }
        }
    }
    bodies
}

/// A relation's set column is the one that spares the most mirrors, or that recursion hands on.
fn choose_layouts(program: &Program, bodies: &[Ordered]) -> IndexVec<TableId, Layout> {
    /// Moving whole sets round a recursion is worth more than a mirror costs.
    const HANDED_ON: usize = 2;
    fn count_served(order: &[Placed], votes: &mut IndexVec<RelationId, Vec<usize>>) {
        for placed in order {
            count_served(&placed.inner, votes);
            if let Literal::Atom(atom) | Literal::Not(atom) = placed.literal {
                for (column, votes) in votes[atom.relation].iter_mut().enumerate() {
                    *votes += usize::from(serves(atom, placed, column));
                }
            }
        }
    }

    let mut votes: IndexVec<RelationId, _> =
        program.relations.iter().map(|relation| vec![0; relation.arity]).collect();
    for body in bodies {
        count_served(&body.order[usize::from(body.delta)..], &mut votes);
        if let (Some(head), true, Some(Literal::Atom(new))) =
            (body.head, body.delta, body.order.first().map(|placed| placed.literal))
        {
            for column in 0..body.query.outputs.len() {
                let handed = handed_on(body.query, column);
                if let Some(from) =
                    new.arguments.iter().position(|&var| handed.is_some() && var == handed)
                {
                    votes[head][column] += HANDED_ON;
                    votes[new.relation][from] += HANDED_ON;
                }
            }
        }
    }
    let layout = |(relation, votes): (RelationId, &Vec<usize>)| {
        let set_column =
            (0..votes.len()).max_by_key(|&column| votes[column]).expect("a relation has a column");
        Layout { relation, set_column, dropped: Default::default(), indexes: Vec::new() }
    };
    votes.iter_enumerated().map(layout).collect()
}
