//! Turns one body into a [`Query`]: flattens its expressions, and checks sorts and groundedness.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::ast::{self, Call, Expr, ExprKind, Name};
use super::declarations::Declarations;
use super::program::*;
use super::sorts::{NUMBER, SYMBOL, SortId};
use crate::diagnostic::{Fault, Span};
use crate::symbols::Symbols;

struct Variable {
    /// Its first appearance, or the expression that it stands for.
    span: Span,
    /// With the place that fixed it.
    sort: Option<(SortId, Span)>,
    named: bool,
}

pub struct Body<'a, 't> {
    pub declared: &'a Declarations<'t>,
    symbols: &'a mut Symbols,
    pub query: Query,
    /// What each of the query's inputs is.
    pub inputs: Vec<Input>,
    /// The names that stand for terms, with their slots.
    pub terms: FxHashMap<&'t str, usize>,
    variables: IndexVec<Var, Variable>,
    names: FxHashMap<&'t str, Var>,
    /// The named variables used so far, from which an aggregate learns what it shares.
    used: Vec<Var>,
    /// Pairs that must have one sort.
    compared: Vec<(Var, Var)>,
}

impl<'a, 't> Body<'a, 't> {
    pub fn new(declared: &'a Declarations<'t>, symbols: &'a mut Symbols) -> Self {
        Self {
            declared,
            symbols,
            query: Query::default(),
            inputs: Vec::new(),
            terms: FxHashMap::default(),
            variables: IndexVec::new(),
            names: FxHashMap::default(),
            used: Vec::new(),
            compared: Vec::new(),
        }
    }

    pub fn spelled(&self, name: Name) -> &'t str {
        name.of(self.declared.text)
    }

    fn fresh(&mut self, span: Span) -> Var {
        self.variables.push(Variable { span, sort: None, named: false })
    }

    pub fn constant(&mut self, word: Word, sort: SortId, span: Span) -> Var {
        let var = self.variables.push(Variable { span, sort: Some((sort, span)), named: false });
        self.query.constants.push((var, word));
        var
    }

    pub fn input(&mut self, input: Input, sort: SortId, span: Span) -> Var {
        let var = self.variables.push(Variable { span, sort: Some((sort, span)), named: false });
        self.query.inputs.push(var);
        self.inputs.push(input);
        var
    }

    /// Makes `var` an output, and returns its column.
    pub fn output(&mut self, var: Var) -> usize {
        self.query.outputs.push(var);
        self.query.outputs.len() - 1
    }

    pub fn lookup(&self, name: &str) -> Option<Var> {
        self.names.get(name).copied()
    }

    pub fn bind(&mut self, name: Name, var: Var) {
        self.names.insert(self.spelled(name), var);
    }

    /// The variable called `name`. A term's name stands for the IR value that the term is.
    pub fn variable(&mut self, name: Name) -> Var {
        let spelled = self.spelled(name);
        let var = self.lookup(spelled).unwrap_or_else(|| match self.terms.get(spelled) {
            Some(&term) => self.input(Input::Value(term), self.declared.builtin("value"), name),
            None => self.variables.push(Variable { span: name, sort: None, named: true }),
        });
        self.names.insert(spelled, var);
        self.used.push(var);
        var
    }

    /// Puts a name in the present scope, so that an aggregate which uses it shares it.
    pub fn reserve(&mut self, name: Name) {
        if !self.terms.contains_key(self.spelled(name)) {
            self.variable(name);
        }
    }

    pub fn sort(&self, var: Var) -> Option<SortId> {
        self.variables[var].sort.map(|(sort, _)| sort)
    }

    fn constrain(&mut self, var: Var, sort: SortId, span: Span) -> Result<(), Fault> {
        let sorts = &self.declared.sorts;
        let Some((known, reason)) = self.variables[var].sort else {
            self.variables[var].sort = Some((sort, span));
            return Ok(());
        };
        match sorts.meet(known, sort) {
            Some(met) if met != known => self.variables[var].sort = Some((met, span)),
            Some(_) => {}
            None => {
                let (wanted, found) = (sorts.name(sort), sorts.name(known));
                let fault = Fault::new(
                    span,
                    format!("expected a `{wanted}` here, but this is a `{found}`"),
                );
                return Err(if reason == span {
                    fault
                } else {
                    fault.and(reason, format!("this makes it a `{found}`"))
                });
            }
        }
        Ok(())
    }

    pub fn typed(&mut self, expr: &Expr, sort: SortId) -> Result<Var, Fault> {
        let var = self.expr(expr)?;
        self.constrain(var, sort, expr.span).map(|()| var)
    }

    pub fn equate(&mut self, a: Var, b: Var) {
        self.compared.push((a, b));
        self.query.literals.push(Literal::Compare(Comparison::Equal, a, b));
    }

    pub fn literals(&mut self, literals: &[ast::Literal]) -> Result<(), Fault> {
        literals.iter().for_each(|literal| literal.variables(&mut |name| self.reserve(name)));
        for literal in literals {
            let literal = match literal {
                ast::Literal::Atom(call) => Literal::Atom(self.atom(call)?),
                ast::Literal::Not(call) => Literal::Not(self.atom(call)?),
                ast::Literal::Compare(
                    comparison @ (Comparison::Equal | Comparison::Different),
                    a,
                    b,
                ) => {
                    let (a, b) = (self.expr(a)?, self.expr(b)?);
                    self.compared.push((a, b));
                    Literal::Compare(*comparison, a, b)
                }
                ast::Literal::Compare(comparison, a, b) => {
                    Literal::Compare(*comparison, self.typed(a, NUMBER)?, self.typed(b, NUMBER)?)
                }
            };
            self.query.literals.push(literal);
        }
        Ok(())
    }

    fn atom(&mut self, call: &Call) -> Result<Atom, Fault> {
        let (relation, sorts) =
            self.declared.relations.find(self.declared.text, call.name, call.arguments.len())?;
        let mut arguments = Vec::new();
        for (argument, &sort) in call.arguments.iter().zip(sorts.iter().flatten()) {
            let var = match argument.kind {
                ExprKind::Wildcard => None,
                _ => Some(self.typed(argument, sort)?),
            };
            arguments.push(var.map(|var| self.unrepeated(var, arguments.contains(&Some(var)))));
        }
        arguments.resize(arguments.len().max(1), None);
        Ok(Atom { relation, arguments, span: call.span })
    }

    /// `e(x, x)` becomes `e(x, y), y = x`.
    fn unrepeated(&mut self, var: Var, repeated: bool) -> Var {
        if !repeated {
            return var;
        }
        let copy = self.fresh(self.variables[var].span);
        self.equate(copy, var);
        copy
    }

    pub fn expr(&mut self, expr: &Expr) -> Result<Var, Fault> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Wildcard => {
                Ok(self.variables.push(Variable { span, sort: None, named: true }))
            }
            ExprKind::Variable => Ok(self.variable(span)),
            ExprKind::Number(number) => Ok(self.constant(*number, NUMBER, span)),
            ExprKind::String(text) => {
                let word = self.symbols.intern(text).word();
                Ok(self.constant(word, SYMBOL, span))
            }
            ExprKind::Call(call) => self.functor(call),
            ExprKind::Construct(call) => {
                let (constructor, sorts) = self.declared.constructors.find(
                    self.declared.text,
                    call.name,
                    call.arguments.len(),
                )?;
                let mut fields = Vec::new();
                for (field, &sort) in call.arguments.iter().zip(sorts.iter().flatten()) {
                    let var = self.typed(field, sort)?;
                    fields.push(self.unrepeated(var, fields.contains(&var)));
                }
                let record = self.result(self.declared.constructed[constructor], span);
                self.query.literals.push(Literal::Record { constructor, fields, record });
                Ok(record)
            }
            ExprKind::Aggregate { fold, target, body } => {
                self.aggregate(*fold, target.as_deref(), body, span)
            }
            ExprKind::Named(..) => {
                Err(Fault::new(span, "`@` can only name a part of a rewrite's left side"))
            }
        }
    }

    fn result(&mut self, sort: SortId, span: Span) -> Var {
        self.variables.push(Variable { span, sort: Some((sort, span)), named: false })
    }

    fn functor(&mut self, call: &Call) -> Result<Var, Fault> {
        use Arithmetic::*;
        let (name, span) = (self.spelled(call.name), call.span);
        let arithmetic = |operator| (Functor::Arithmetic(operator), NUMBER, NUMBER);
        let mut arguments = Vec::new();
        let (functor, takes, gives) = match (name, &call.arguments[..]) {
            ("type_of", [Expr { kind: ExprKind::Variable, span: name }])
                if let Some(&term) = self.terms.get(self.spelled(*name)) =>
            {
                let var = self.input(Input::Type(term), SYMBOL, span);
                return Ok(var);
            }
            ("type_of", _) => {
                return Err(Fault::new(
                    span,
                    "`type_of` takes the name of a term; for a value, use the relation `type`",
                ));
            }
            ("-" | "bnot", [_]) => {
                arguments.push(self.constant(if name == "-" { 0 } else { -1 }, NUMBER, span));
                arithmetic(Subtract)
            }
            ("+", _) => arithmetic(Add),
            ("-", _) => arithmetic(Subtract),
            ("*", _) => arithmetic(Multiply),
            ("/", _) => arithmetic(Divide),
            ("%", _) => arithmetic(Remainder),
            ("^", _) => arithmetic(Power),
            ("band", [_, _]) => arithmetic(And),
            ("bor", [_, _]) => arithmetic(Or),
            ("bxor", [_, _]) => arithmetic(Xor),
            ("bshl", [_, _]) => arithmetic(ShiftLeft),
            ("bshr", [_, _]) => arithmetic(ShiftRight),
            ("bshru", [_, _]) => arithmetic(ShiftRightUnsigned),
            ("min", [_, _, ..]) => arithmetic(Min),
            ("max", [_, _, ..]) => arithmetic(Max),
            ("cat", [_, _, ..]) => (Functor::Cat, SYMBOL, SYMBOL),
            ("to_string", [_]) => (Functor::ToString, NUMBER, SYMBOL),
            ("strlen", [_]) => (Functor::Strlen, SYMBOL, NUMBER),
            ("substr", [text, ..]) if call.arguments.len() == 3 => {
                arguments.push(self.typed(text, SYMBOL)?);
                (Functor::Substr, NUMBER, SYMBOL)
            }
            (_, given) => {
                return Err(Fault::new(
                    call.name,
                    format!("there is no functor `{name}` that takes {} argument(s)", given.len()),
                ));
            }
        };
        for argument in &call.arguments[usize::from(functor == Functor::Substr)..] {
            arguments.push(self.typed(argument, takes)?);
        }
        // Arithmetic is binary, so `min(a, b, c)` is folded from the right.
        loop {
            let keep =
                if matches!(functor, Functor::Arithmetic(_)) { arguments.len() - 2 } else { 0 };
            let result = self.result(gives, span);
            self.query.literals.push(Literal::Apply {
                functor,
                arguments: arguments.split_off(keep),
                result,
            });
            if arguments.is_empty() {
                return Ok(result);
            }
            arguments.push(result);
        }
    }

    fn aggregate(
        &mut self,
        fold: Fold,
        target: Option<&Expr>,
        body: &[ast::Literal],
        span: Span,
    ) -> Result<Var, Fault> {
        let (first_local, first_use) = (self.variables.next_idx(), self.used.len());
        let (names, outer) = (self.names.clone(), std::mem::take(&mut self.query.literals));
        target.iter().for_each(|target| target.variables(&mut |name| self.reserve(name)));
        self.literals(body)?;
        let target = match target {
            Some(target) => self.typed(target, NUMBER)?,
            None => self.constant(1, NUMBER, span),
        };
        let body = std::mem::replace(&mut self.query.literals, outer);
        self.names = names;
        let mut shared: Vec<_> =
            self.used[first_use..].iter().copied().filter(|&var| var < first_local).collect();
        shared.sort_unstable();
        shared.dedup();
        let result = self.result(NUMBER, span);
        if matches!(fold, Fold::Min | Fold::Max) {
            self.compared.push((result, target));
        }
        self.query.literals.push(Literal::Aggregate(Aggregate {
            fold,
            target,
            body,
            shared,
            result,
        }));
        Ok(result)
    }

    /// Gives both sides of each `=` and `!=` their common sort.
    pub fn settle_sorts(&mut self) -> Result<(), Fault> {
        loop {
            let mut changed = false;
            for (a, b) in self.compared.clone().into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
                if let Some(sort) = self.sort(a).filter(|&sort| Some(sort) != self.sort(b)) {
                    let before = self.sort(b);
                    self.constrain(b, sort, self.variables[b].span)?;
                    changed |= self.sort(b) != before;
                }
            }
            if !changed {
                return Ok(());
            }
        }
    }

    pub fn finish(mut self) -> Result<(Query, Vec<Input>), Fault> {
        if let Some(excess) = self.variables.get(MAX_VARIABLES) {
            let message = format!(
                "this rule has more than {MAX_VARIABLES} variables and expressions, which is the limit"
            );
            return Err(Fault::new(excess.span, message));
        }
        self.settle_sorts()?;
        self.query.variables = self.variables.len();
        let mut bound = vec![false; self.variables.len()];
        for var in self.query.constants.iter().map(|(var, _)| var).chain(&self.query.inputs) {
            bound[var.index()] = true;
        }
        self.ground(&self.query.literals, &self.query.outputs, &mut bound)?;
        Ok((self.query, self.inputs))
    }

    /// Checks that the literals can run in some order, and that they then bind `wanted`.
    fn ground(
        &self,
        literals: &[Literal],
        wanted: &[Var],
        bound: &mut [bool],
    ) -> Result<(), Fault> {
        let mut waiting: Vec<_> = literals.iter().collect();
        while let Some(next) = waiting.iter().position(|literal| literal.is_ready(bound)) {
            let literal = waiting.remove(next);
            if let Literal::Aggregate(aggregate) = literal {
                self.ground(&aggregate.body, &[aggregate.target], bound)?;
            }
            literal.variables().iter().for_each(|var| bound[var.index()] = true);
        }
        let needed =
            waiting.iter().flat_map(|literal| literal.variables()).chain(wanted.iter().copied());
        let unbound = needed.filter(|var| !bound[var.index()]).map(|var| &self.variables[var]);
        match unbound.min_by_key(|variable| !variable.named) {
            None => Ok(()),
            Some(variable) => {
                let message = format!(
                    "nothing gives `{}` a value: it must be in a positive atom, or equal something that has one",
                    self.spelled(variable.span)
                );
                Err(Fault::new(variable.span, message))
            }
        }
    }
}
