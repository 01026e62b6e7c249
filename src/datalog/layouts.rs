//! Which tables a relation is stored in, and with which indexes.

use index_vec::IndexVec;
use itertools::Itertools;

use super::order::Placed;
use super::plan::{Layout, TableId};
use super::table::index::Columns;
use crate::lang::{Atom, Literal, Program, Query, RelationId, Var};

pub type Layouts = IndexVec<TableId, Layout>;

pub fn primary(relation: RelationId) -> TableId {
    TableId::new(relation.index())
}

/// For each column of each relation, how much speaks for making it the set column.
pub struct Votes {
    columns: IndexVec<RelationId, Vec<usize>>,
    /// Columns that a recursive rule hands to or from a column of another relation, or the same.
    handed: IndexVec<RelationId, Vec<(usize, RelationId, usize)>>,
}

/// Moving whole sets round a recursion is worth more than a mirror costs.
const HANDED_ON: usize = 2;

impl Votes {
    pub fn new(program: &Program) -> Self {
        Self {
            columns: program.relations.iter().map(|relation| vec![0; relation.arity]).collect(),
            handed: program.relations.iter().map(|_| Vec::new()).collect(),
        }
    }

    /// A vote for each column that spares one of these atoms a mirror.
    pub fn count_served(&mut self, order: &[Placed]) {
        for placed in order {
            self.count_served(&placed.inner);
            if let Literal::Atom(atom) | Literal::Not(atom) = placed.literal {
                for (column, votes) in self.columns[atom.relation].iter_mut().enumerate() {
                    *votes += usize::from(serves(atom, placed, column));
                }
            }
        }
    }

    /// Notes each column that a rule hands from its `new` rows to its head.
    pub fn count_handed_on(&mut self, head: RelationId, rule: &Query, new: &Atom) {
        for (from, &var) in new.arguments.iter().enumerate() {
            if let Some(column) = var.and_then(|var| handed_to(rule, var)) {
                self.handed[head].push((column, new.relation, from));
                self.handed[new.relation].push((from, head, column));
            }
        }
    }

    /// Votes for the one of two columns that has far fewer values, since its sets will be dense.
    pub fn count_narrowest(&mut self, relation: RelationId, values: &[usize]) {
        if let &[a, b] = values
            && a.max(b) > 16 * a.min(b)
        {
            self.columns[relation][usize::from(b < a)] += HANDED_ON + 1;
        }
    }

    /// Full blocks save more than handing on sets of one element would.
    pub fn count_runs(&mut self, relation: RelationId, column: usize) {
        self.columns[relation][column] += 2 * HANDED_ON + 1;
    }

    pub fn favour(&mut self, relation: RelationId, column: usize) {
        self.columns[relation][column] = usize::MAX / 2;
    }

    /// With `has_small_sets`, a pair's column that is handed on is better kept in the key.
    pub fn layouts(self, has_small_sets: bool) -> Layouts {
        let mut layouts = Layouts::new();
        for (relation, mut votes) in self.columns.into_iter_enumerated() {
            for &(column, other, theirs) in &self.handed[relation] {
                // Sets move whole only if they are sets at both ends.
                if has_small_sets && votes.len() == 2 {
                    votes[1 - column] += HANDED_ON;
                } else if layouts.get(primary(other)).is_none_or(|other| other.set_column == theirs)
                {
                    votes[column] += HANDED_ON;
                }
            }
            layouts.push(Layout {
                relation,
                arity: votes.len(),
                set_column: votes.iter().position_max().expect("a relation has a column"),
                dropped: Columns::new(),
                indexes: Vec::new(),
            });
        }
        layouts
    }
}

/// The head's column that a variable of one atom goes to, if the rest of the rule at most takes
/// some of its values away, which can be done to whole sets.
fn handed_to(rule: &Query, var: Var) -> Option<usize> {
    let column = rule.outputs.iter().positions(|&output| output == var).exactly_one().ok()?;
    let is_constant = rule.constants.iter().any(|&(constant, _)| constant == var);
    let needs_value = |literal: &&Literal| {
        use crate::lang::Comparison::Different;
        !matches!(literal, Literal::Not(_) | Literal::Compare(Different, ..))
            && literal.variables().contains(&var)
    };
    (!is_constant && rule.literals.iter().filter(needs_value).count() == 1).then_some(column)
}

/// Whether a table with this set column can serve the atom at `placed` by key.
fn serves(atom: &Atom, placed: &Placed, set_column: usize) -> bool {
    let is_bound =
        |column: usize| atom.arguments[column].is_some_and(|var| placed.bound[var.index()]);
    match placed.ranged {
        Some(column) => column == set_column,
        None => !is_bound(set_column) || (0..atom.arguments.len()).all(is_bound),
    }
}

/// A table that serves the atom, which may be a new mirror. With `is_exact`, it keeps all columns.
pub fn table_for(layouts: &mut Layouts, atom: &Atom, placed: &Placed, is_exact: bool) -> TableId {
    // A search in order is quick only within one set.
    let wildcards = atom.arguments.iter().positions(Option::is_none).map(|column| column as u8);
    let dropped: Columns = wildcards.filter(|_| placed.ranged.is_some() && !is_exact).collect();
    let fits = |layout: &Layout| {
        layout.relation == atom.relation
            && layout.dropped == dropped
            && serves(atom, placed, layout.set_column)
    };
    if fits(&layouts[primary(atom.relation)]) {
        return primary(atom.relation);
    }
    layouts.rposition(fits).unwrap_or_else(|| {
        let arity = atom.arguments.len();
        let set_column = (0..arity).rfind(|&column| serves(atom, placed, column));
        layouts.push(Layout {
            relation: atom.relation,
            arity,
            set_column: set_column.expect("a free column serves"),
            dropped: dropped.clone(),
            indexes: Vec::new(),
        })
    })
}

pub fn index_for(layout: &mut Layout, columns: Columns) -> usize {
    layout.indexes.iter().position(|known| *known == columns).unwrap_or_else(|| {
        layout.indexes.push(columns);
        layout.indexes.len() - 1
    })
}
