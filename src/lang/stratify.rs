//! Orders relations so that each is complete before it is negated or aggregated over.

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::program::{Atom, Literal, Program, RelationId};
use super::sources::MAX_FAULTS;
use crate::diagnostic::Fault;

/// A rule is planned once for each of its recursive atoms. These limit how many one rule has, and
/// how many literals all such plans have.
const MAX_RECURSIVE: usize = 100;
const MAX_PLANNED: usize = 1_000_000;

pub fn stratify(program: &mut Program) -> Vec<Fault> {
    let node = |relation: RelationId| NodeIndex::new(relation.index());
    let mut graph = DiGraph::<(), ()>::new();
    program.relations.iter().for_each(|_| _ = graph.add_node(()));
    for (head, atom, _) in dependencies(program) {
        graph.add_edge(node(head), node(atom.relation), ());
    }
    for order in &program.orders {
        for (&a, &b) in order.relations.iter().circular_tuple_windows() {
            graph.extend_with_edges([(node(a), node(b)), (node(a), node(order.keys))]);
        }
    }
    for component in kosaraju_scc(&graph) {
        let mut stratum: Vec<_> =
            component.iter().map(|node| RelationId::new(node.index())).collect();
        stratum.sort_unstable();
        stratum
            .iter()
            .for_each(|&relation| program.relations[relation].stratum = program.strata.len());
        program.strata.push(stratum);
    }

    let relations = &program.relations;
    let mut cyclic = dependencies(program);
    cyclic.retain(|&(head, atom, _)| {
        relations[head].stratum == relations[atom.relation].stratum
            && relations[head].order.is_none()
    });
    let strays = program.orders.iter().filter_map(|order| {
        let stratum = &program.strata[relations[order.relations[0]].stratum];
        let stray =
            stratum.iter().find(|&&id| id == order.keys || !order.relations.contains(&id))?;
        let message = format!(
            "these ordered relations need `{}`, which depends on them in turn",
            relations[*stray].name
        );
        Some(Fault::new(order.span, message))
    });
    let report = |&(head, atom, _): &(RelationId, &Atom, bool)| {
        let (name, read) = (&relations[head].name, &relations[atom.relation].name);
        let fault = Fault::new(
            atom.span,
            format!("`{name}` negates or aggregates over `{read}`, which depends on it in turn"),
        );
        match cyclic.iter().find(|(_, other, _)| other.relation == head && other.span != atom.span)
        {
            Some((user, other, _)) if head != atom.relation => {
                fault.and(other.span, format!("`{}` needs `{name}` here", relations[*user].name))
            }
            _ => fault,
        }
    };
    let guarded = cyclic.iter().filter(|(_, _, guarded)| *guarded);
    guarded.take(10 * MAX_FAULTS).map(report).chain(strays).collect()
}

pub fn check_recursion(program: &Program) -> Result<(), Fault> {
    let mut planned = 0;
    for relation in &program.relations {
        let recurs = |literal: &&Literal| match literal {
            Literal::Atom(atom) => program.relations[atom.relation].stratum == relation.stratum,
            _ => false,
        };
        for rule in relation.rules.iter().chain(&relation.subsumptions) {
            let recursive = rule.literals.iter().filter(recurs).count();
            planned += recursive * rule.literals.len();
            let excess = if recursive > MAX_RECURSIVE {
                format!("this rule has more than {MAX_RECURSIVE} recursive atoms")
            } else if planned > MAX_PLANNED {
                format!(
                    "with a copy of each rule for each of its recursive atoms, there are more than {MAX_PLANNED} literals"
                )
            } else {
                continue;
            };
            return Err(Fault::new(rule.span, excess + ", which is the limit"));
        }
    }
    Ok(())
}

/// Each atom of each rule, with the rule's head, and whether the atom must be complete first.
fn dependencies(program: &Program) -> Vec<(RelationId, &Atom, bool)> {
    let mut found = Vec::new();
    for (head, relation) in program.relations.iter_enumerated() {
        for literal in
            relation.rules.iter().chain(&relation.subsumptions).flat_map(|rule| &rule.literals)
        {
            literal.atoms(false, &mut |atom, guarded| found.push((head, atom, guarded)));
        }
    }
    found
}
