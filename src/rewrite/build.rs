//! Carries out the right sides of rules in one function's e-graph.

use egg::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Rewriter;
use super::graph::{Graph, Head, Node, Route};
use super::instances::{InstanceId, Text, Words};
use crate::diagnostic::Fault;
use crate::facts::Id as _;
use crate::ir::{BlockId, Function, FunctionId, Kind, NodeId, Point, Type, ValueId};
use crate::lang::{Action, Input, OperationId, Parameter, RewriteId, Term, Word};
use crate::symbols::Symbol;

/// How deeply one `.term` may expand into others.
const MAX_DEPTH: usize = 1000;

/// How much searching a function may take. When it is spent, what has been found is still right.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Terms built and matches tried, for each instruction, argument and constant.
    pub steps_per_value: usize,
    /// Rounds of matching.
    pub rounds: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps_per_value: 500, rounds: 32 }
    }
}

/// What a left side has bound.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Bindings {
    pub words: Words,
    pub terms: SmallVec<[Id; 4]>,
}

pub enum Edit {
    Insert(Point, Id),
    Delete(ValueId),
    Annotate(ValueId, Symbol, Symbol),
}

pub struct Builder<'r, 'a> {
    pub rewriter: &'r mut Rewriter<'a>,
    pub function: &'a Function<'a>,
    pub id: FunctionId,
    pub graph: Graph,
    /// Each with its rule and its proposal.
    pub edits: Vec<(RewriteId, Option<Word>, Edit)>,
    /// Proposals that lack a part.
    pub incomplete: FxHashSet<Word>,
    /// Each new PHI's input on each reachable edge, if all could be built.
    pub phi_inputs: FxHashMap<InstanceId, Option<Vec<(NodeId, Id)>>>,
    /// The node that each value was read as, by the id that egg gave it.
    pub readings: FxHashMap<ValueId, Id>,
    pub steps_left: usize,
    pub is_spent: bool,
    new_phis: Vec<InstanceId>,
    leaves: Vec<Option<Id>>,
    expanded: FxHashMap<(OperationId, Bindings), Option<Id>>,
    depth: usize,
    /// The guards' rows for the clauses being expanded, innermost last.
    rows: Vec<Word>,
}

impl<'r, 'a> Builder<'r, 'a> {
    pub fn new(rewriter: &'r mut Rewriter<'a>, id: FunctionId) -> Self {
        let function = &rewriter.unit.functions[id];
        Self {
            steps_left: rewriter.budget.steps_per_value.saturating_mul(function.values.count()),
            rewriter,
            function,
            id,
            graph: Graph::default(),
            edits: Vec::new(),
            incomplete: FxHashSet::default(),
            phi_inputs: FxHashMap::default(),
            readings: FxHashMap::default(),
            is_spent: false,
            new_phis: Vec::new(),
            leaves: vec![None; function.values.count()],
            expanded: FxHashMap::default(),
            depth: 0,
            rows: Vec::new(),
        }
    }

    /// Takes one step from the budget, if one is left.
    pub fn spend(&mut self) -> bool {
        self.is_spent |= self.steps_left == 0;
        self.steps_left = self.steps_left.saturating_sub(1);
        !self.is_spent
    }

    /// Carries out a rule for one row of its guard. `matched` is the class that its pattern found.
    pub fn apply(
        &mut self,
        id: RewriteId,
        row: &[Word],
        bound: &Bindings,
        matched: Option<Id>,
    ) -> Result<(), Fault> {
        let rewrite = &self.rewriter.program.rewrites[id];
        let proposal = rewrite.proposal.map(|column| row[column]);
        let mut whole = true;
        for action in &rewrite.actions {
            let edit = match *action {
                Action::Read(_, ref term)
                | Action::Replace(_, ref term)
                | Action::Become(ref term) => {
                    let (from, route) = match *action {
                        Action::Read(column, _) => (self.leaf(id, row[column])?, Route::Read),
                        Action::Replace(column, _) => (self.leaf(id, row[column])?, Route::Rewrite),
                        _ => (matched.expect("a pattern matched"), Route::Rewrite),
                    };
                    match self.term(id, term, row, bound)? {
                        Some(to) => {
                            self.equate(id, from, to, proposal.map_or(route, Route::Proposal))?
                        }
                        None => whole = false,
                    }
                    continue;
                }
                Action::Insert(column, ref term) => {
                    let point = self.point(id, row[column])?;
                    self.term(id, term, row, bound)?.map(|class| Edit::Insert(point, class))
                }
                Action::Delete(column) => {
                    Some(Edit::Delete(self.instruction(id, row[column], false)?))
                }
                Action::Annotate([column, kind, node]) => Some(Edit::Annotate(
                    self.instruction(id, row[column], true)?,
                    Symbol::from_word(row[kind]),
                    Symbol::from_word(row[node]),
                )),
            };
            match (edit, proposal) {
                (Some(edit), _) => self.edits.push((id, proposal, edit)),
                (None, Some(_)) => whole = false,
                (None, None) => {
                    return Err(self.fault(id, "must insert a term that cannot be built"));
                }
            }
        }
        self.incomplete.extend(proposal.filter(|_| !whole));
        self.rewriter.firings[id] += usize::from(whole);
        while let Some(phi) = self.new_phis.pop() {
            let inputs = self.inputs_of(phi)?;
            self.phi_inputs.insert(phi, inputs);
        }
        Ok(())
    }

    fn equate(&mut self, id: RewriteId, from: Id, to: Id, route: Route) -> Result<(), Fault> {
        let (left, right) = (self.graph[from].data, self.graph[to].data);
        self.check_type(id, left.ty, right.ty)?;
        if route != Route::Read && left.value.is_some() && self.rewriter.unit.types.is_void(left.ty)
        {
            return Err(self.fault(id, "rewrites an instruction that has no result; an `.edit` can delete it and insert another"));
        }
        self.readings.extend(left.value.filter(|_| route == Route::Read).map(|value| (value, to)));
        let joined = match (route, left.value.or(right.value)) {
            (Route::Rewrite, None) => to,
            _ => self.route(usize::from(self.graph.find(from)) as u32, route, to),
        };
        self.graph.union(from, joined);
        Ok(())
    }

    fn route(&mut self, owner: u32, route: Route, to: Id) -> Id {
        self.graph.add(Node {
            head: Head::Route { owner, route },
            ty: self.graph[to].data.ty,
            children: smallvec![to],
        })
    }

    /// `None` if some guard fails, or the budget is spent.
    fn term(
        &mut self,
        id: RewriteId,
        term: &Term,
        row: &[Word],
        bound: &Bindings,
    ) -> Result<Option<Id>, Fault> {
        let (operation, arguments) = match *term {
            Term::Bound(term) => return Ok(Some(bound.terms[term])),
            Term::Value(column) => return self.leaf(id, row[column]).map(Some),
            Term::Operation(operation, ref arguments) => (operation, arguments),
            Term::Word(_) => unreachable!("a word is only ever an argument"),
        };
        let declared = &self.rewriter.program.operations[operation];
        let (mut given, mut point) = (Bindings::default(), None);
        for (argument, parameter) in arguments.iter().zip(&declared.parameters) {
            match (argument, parameter) {
                (&Term::Word(column), Parameter::Point) => {
                    point = self.point(id, row[column]).map(|_| Some(row[column]))?
                }
                (&Term::Word(column), _) => given.words.push(row[column]),
                _ => match self.term(id, argument, row, bound)? {
                    Some(class) => given.terms.push(class),
                    None => return Ok(None),
                },
            }
        }
        if !self.spend() {
            return Ok(None);
        }
        let Some(definition) = &declared.definition else { return self.expand(operation, given) };
        let types: SmallVec<[Type; 4]> =
            given.terms.iter().map(|&class| self.graph[class].data.ty).collect();
        let Rewriter { instances, database, .. } = &mut *self.rewriter;
        let Some(instance) = instances.get(operation, definition, &given.words, &types, database)
        else {
            return Ok(None);
        };
        if matches!(instances.all[instance].text, Text::Phi { .. })
            && self.phi_inputs.get(&instance).is_none()
        {
            self.phi_inputs.insert(instance, None);
            self.new_phis.push(instance);
        }
        let ty = instances.all[instance].ty;
        Ok(Some(self.graph.add(Node {
            head: Head::Instance(instance, point),
            ty,
            children: given.terms,
        })))
    }

    /// A `.term` never enters the graph: it stands for what its rewrites give.
    fn expand(&mut self, operation: OperationId, given: Bindings) -> Result<Option<Id>, Fault> {
        let key = (operation, given);
        if let Some(&known) = self.expanded.get(&key) {
            return Ok(known);
        }
        self.is_spent |= self.depth == MAX_DEPTH;
        self.depth += 1;
        let class = self.clauses(operation, &key.1, None);
        self.depth -= 1;
        self.expanded.insert(key, *class.as_ref().unwrap_or(&None));
        class
    }

    /// A class of all that the operation's clauses give, which must have one type.
    fn clauses(
        &mut self,
        operation: OperationId,
        given: &Bindings,
        mut ty: Option<Type>,
    ) -> Result<Option<Id>, Fault> {
        let program = self.rewriter.program;
        let mut found = SmallVec::<[Id; 4]>::new();
        for &id in &program.operations[operation].clauses {
            let [Action::Become(term)] = &program.rewrites[id].actions[..] else {
                unreachable!("a clause has one right side")
            };
            let start = self.rows.len();
            let (count, width) = self.ask(id, given);
            for index in 0..count {
                let row = Words::from_slice(&self.rows[start + index * width..][..width]);
                if let Some(class) =
                    self.term(id, term, &row, given)?.filter(|class| !found.contains(class))
                {
                    let actual = self.graph[class].data.ty;
                    self.check_type(id, *ty.get_or_insert(actual), actual)?;
                    self.rewriter.firings[id] += 1;
                    found.push(class);
                }
            }
            self.rows.truncate(start);
        }
        if found.len() > 1 {
            let owner = self.graph.nodes().len() as u32;
            found =
                found.into_iter().map(|class| self.route(owner, Route::Rewrite, class)).collect();
            found.iter().for_each(|&class| _ = self.graph.union(found[0], class));
        }
        Ok(found.first().copied())
    }

    /// Pushes the rows of a rule's guard, and returns their number and width.
    fn ask(&mut self, id: RewriteId, bound: &Bindings) -> (usize, usize) {
        let rewrite = &self.rewriter.program.rewrites[id];
        let input = |input: &Input| match *input {
            Input::Word(word) => Some(bound.words[word]),
            Input::Value(term) => self.graph[bound.terms[term]].data.value.map(ValueId::word),
            Input::Type(term) => Some(self.graph[bound.terms[term]].data.ty.word()),
        };
        let inputs: Option<Words> = rewrite.inputs.iter().map(input).collect();
        let count = inputs.map_or(0, |inputs| {
            self.rewriter.database.query(rewrite.guard, &inputs, &mut self.rows)
        });
        (count, self.rewriter.program.queries[rewrite.guard].outputs.len())
    }

    /// Carries out a rule wherever its guard holds for a match.
    pub fn apply_match(
        &mut self,
        id: RewriteId,
        bound: &Bindings,
        matched: Id,
    ) -> Result<(), Fault> {
        let (count, width) = self.ask(id, bound);
        let rows = std::mem::take(&mut self.rows);
        (0..count).try_for_each(|index| {
            self.apply(id, &rows[index * width..][..width], bound, Some(matched))
        })
    }

    fn inputs_of(&mut self, phi: InstanceId) -> Result<Option<Vec<(NodeId, Id)>>, Fault> {
        let instance = &self.rewriter.instances.all[phi];
        let (operation, ty, flow) = (instance.operation, instance.ty, &self.function.flow);
        let Text::Phi { block } = instance.text else { unreachable!("only PHIs wait for inputs") };
        let block = BlockId::from_raw(block.cast_unsigned());
        if !self.function.blocks.contains(block) || flow.incoming(block).next().is_none() {
            let span = self.rewriter.program.operations[operation].span;
            return Err(Fault::new(
                span,
                "a PHI must be in a block of the function at hand, and not the first",
            ));
        }
        let mut given = Bindings { words: instance.words.clone(), terms: SmallVec::new() };
        let mut inputs = Vec::new();
        for (node, edge) in flow.incoming(block).filter(|&(node, _)| flow.is_reachable(node)) {
            given.words.push(edge.from.word());
            let Some(class) = self.clauses(operation, &given, Some(ty))? else { return Ok(None) };
            inputs.push((node, class));
            given.words.pop();
        }
        Ok(Some(inputs))
    }

    fn leaf(&mut self, id: RewriteId, word: Word) -> Result<Id, Fault> {
        let value = self.value(id, word)?;
        let node = || Node {
            head: Head::Value(value),
            ty: self.rewriter.unit.values[value].ty,
            children: SmallVec::new(),
        };
        Ok(*self.leaves[self.function.values.offset(value)]
            .get_or_insert_with(|| self.graph.add(node())))
    }

    fn value(&self, id: RewriteId, word: Word) -> Result<ValueId, Fault> {
        let value = Some(ValueId::from_raw(word.cast_unsigned()))
            .filter(|&value| self.function.values.contains(value));
        value.ok_or_else(|| self.fault(id, "uses a value from outside the function"))
    }

    fn instruction(&self, id: RewriteId, word: Word, any: bool) -> Result<ValueId, Fault> {
        let value = self.value(id, word)?;
        match self.rewriter.unit.values[value].kind {
            Kind::Argument | Kind::Constant => {
                Err(self.fault(id, "edits a value that is not an instruction"))
            }
            Kind::Ordinary | Kind::Phi => Ok(value),
            _ if any => Ok(value),
            _ => Err(self.fault(id, "deletes an instruction that control flow needs")),
        }
    }

    pub fn point(&self, id: RewriteId, word: Word) -> Result<Point, Fault> {
        let point = self.rewriter.points.point(self.rewriter.unit, self.id, word);
        point.ok_or_else(|| {
            self.fault(
                id,
                "names a point that is neither an instruction nor an edge of the function",
            )
        })
    }

    fn check_type(&self, id: RewriteId, wanted: Type, found: Type) -> Result<(), Fault> {
        let symbols = &self.rewriter.database.symbols;
        if wanted == found {
            Ok(())
        } else {
            Err(self.fault(
                id,
                &format!("gives a `{}` where a `{}` is needed", &symbols[found], &symbols[wanted]),
            ))
        }
    }

    fn fault(&self, id: RewriteId, deed: &str) -> Fault {
        let (rewrite, function) = (
            &self.rewriter.program.rewrites[id],
            &self.rewriter.database.symbols[self.function.name],
        );
        Fault::new(rewrite.span, format!("in `@{function}`, `{}` {deed}", rewrite.name))
    }
}
