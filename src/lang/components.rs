//! Instantiates components. Their items are not copied, but placed in a scope for each instance.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::ast::{Component, Generic, Item, Name};
use super::lexer::weight;
use crate::diagnostic::Fault;

const MAX_DEPTH: usize = 100;
/// How many items all instances may have, and how many tokens.
const MAX_ITEMS: usize = 200_000;
const MAX_SIZE: usize = 8_000_000;

/// What the names of an item mean.
#[derive(Clone, Default)]
pub struct Scope<'t> {
    pub text: &'t str,
    /// The instances around it, as in `outer.inner.`.
    prefix: String,
    /// Each parameter of the component, with what was given for it.
    bindings: Vec<(&'t str, &'t str)>,
}

impl<'t> Scope<'t> {
    pub fn root(text: &'t str) -> Self {
        Self { text, ..Self::default() }
    }

    /// The full name of what is declared here.
    pub fn qualify(&self, name: Name) -> Cow<'t, str> {
        self.prefixed(name.of(self.text))
    }

    /// The same for a type, which a parameter can name.
    pub fn qualify_type(&self, name: Name) -> Cow<'t, str> {
        self.prefixed(self.bound(name))
    }

    fn prefixed(&self, name: &'t str) -> Cow<'t, str> {
        if self.prefix.is_empty() { name.into() } else { format!("{}{name}", self.prefix).into() }
    }

    /// The name of a type or a component, which may be a parameter.
    pub fn bound(&self, name: Name) -> &'t str {
        let name = name.of(self.text);
        self.bindings.iter().rfind(|binding| binding.0 == name).map_or(name, |binding| binding.1)
    }

    /// The prefix of each instance, from the innermost, and then the empty one.
    fn prefixes(&self) -> impl Iterator<Item = &str> {
        self.prefix.rmatch_indices('.').map(|(dot, _)| &self.prefix[..=dot]).chain([""])
    }

    pub fn find<T>(&self, name: &str, get: impl Fn(&str) -> Option<T>) -> Option<T> {
        if self.prefix.is_empty() {
            return get(name);
        }
        self.prefixes().find_map(|prefix| match prefix {
            "" => get(name),
            _ => get(&format!("{prefix}{name}")),
        })
    }

    /// How a full name is written here.
    pub fn shorten<'n>(&self, full: &'n str) -> &'n str {
        self.prefixes().find_map(|prefix| full.strip_prefix(prefix)).unwrap_or(full)
    }
}

pub type Placed<'t> = (Rc<Scope<'t>>, &'t Item);

pub fn instantiate<'t>(
    items: &'t [Item],
    text: &'t str,
    faults: &mut Vec<Fault>,
) -> Vec<Placed<'t>> {
    let (declared, placed) = Default::default();
    let mut builder = Builder { text, declared, placed, made: 0, size: 0, faults };
    builder.declare(items, None);
    let outside =
        Context { scope: Rc::new(Scope::root(text)), within: Vec::new(), overridden: Vec::new() };
    if let Err(fault) = builder.place(items, &outside) {
        builder.faults.push(fault);
    }
    builder.placed
}

struct Builder<'t, 'f> {
    text: &'t str,
    /// By the name of the component that it is declared in, and its own.
    declared: FxHashMap<(Option<Name>, &'t str), &'t Component>,
    placed: Vec<Placed<'t>>,
    made: usize,
    /// The tokens of what has been made, and the names looked up on the way.
    size: usize,
    faults: &'f mut Vec<Fault>,
}

#[derive(Clone)]
struct Context<'t> {
    scope: Rc<Scope<'t>>,
    /// The components being instantiated or inherited from, the innermost last.
    within: Vec<&'t Component>,
    /// The relations whose rules an heir replaces.
    overridden: Vec<&'t str>,
}

impl<'t> Builder<'t, '_> {
    fn declare(&mut self, items: &'t [Item], owner: Option<Name>) {
        for item in items {
            let Item::Component(component) = item else { continue };
            let name = component.header.name;
            if let Some(first) = self.declared.insert((owner, name.of(self.text)), component) {
                let message = format!("the component `{}` is declared twice", name.of(self.text));
                self.faults
                    .push(Fault::new(name, message).and(first.header.name, "first declared here"));
            }
            self.declare(&component.items, Some(name));
        }
    }

    /// Fails only at a limit.
    fn place(&mut self, items: &'t [Item], context: &Context<'t>) -> Result<(), Fault> {
        let is_overridden = |name: Name| context.overridden.contains(&name.of(self.text));
        for item in items {
            match item {
                Item::Instance { name, of } => {
                    let prefix = format!("{}.", context.scope.qualify(*name));
                    self.include(
                        of,
                        prefix,
                        Context { overridden: Vec::new(), ..context.clone() },
                    )?;
                }
                Item::Rule { head, .. } | Item::Subsumption { lesser: head, .. }
                    if is_overridden(head.name) => {}
                _ => self.placed.push((context.scope.clone(), item)),
            }
        }
        Ok(())
    }

    /// Places what the component has and inherits.
    fn include(
        &mut self,
        of: &Generic,
        prefix: String,
        mut context: Context<'t>,
    ) -> Result<(), Fault> {
        let Some((component, is_nested)) = self.resolve(of, &context) else { return Ok(()) };
        self.made += 1 + component.items.len();
        self.size += component.size + weight(&prefix) * (1 + component.items.len());
        if context.within.len() == MAX_DEPTH || self.made > MAX_ITEMS || self.size > MAX_SIZE {
            let message = format!(
                "components are nested more than {MAX_DEPTH} deep, or have more than {MAX_ITEMS} items or {MAX_SIZE} tokens in all, which is the limit"
            );
            return Err(Fault::new(of.name, message));
        }
        let mut bindings = if is_nested { context.scope.bindings.clone() } else { Vec::new() };
        let given = component.header.parameters.iter().zip(&of.parameters);
        bindings.extend(
            given.map(|(formal, &given)| (formal.of(self.text), context.scope.bound(given))),
        );
        context.scope = Rc::new(Scope { text: self.text, prefix, bindings });
        context.within.push(component);

        let mut inherited = context.clone();
        inherited.overridden.extend(component.items.iter().filter_map(|item| match item {
            Item::Override(name) => Some(name.of(self.text)),
            _ => None,
        }));
        for base in &component.bases {
            self.include(base, context.scope.prefix.clone(), inherited.clone())?;
        }
        self.place(&component.items, &context)
    }

    /// The component that is meant, and whether it is declared within another.
    fn resolve(&mut self, of: &Generic, context: &Context<'t>) -> Option<(&'t Component, bool)> {
        let name = context.scope.bound(of.name);
        let nested = context.within.iter().rev().find_map(|owner| {
            let mut steps = 0;
            let found = self.member(owner, name, context, &mut steps);
            self.size += (steps - 1) * context.within.len();
            found
        });
        let fault = match nested.or_else(|| self.declared.get(&(None, name)).copied()) {
            Some(found) if found.header.parameters.len() == of.parameters.len() => {
                return Some((found, nested.is_some()));
            }
            Some(Component { header, .. }) => {
                let (wanted, given) = (header.parameters.len(), of.parameters.len());
                Fault::new(of.name, format!("`{name}` takes {wanted} parameter(s), not {given}"))
                    .and(header.name, "declared here")
            }
            None => Fault::new(of.name, format!("there is no component named `{name}`"))
                .suggest(name, self.declared.keys().map(|key| key.1)),
        };
        self.faults.push(fault);
        None
    }

    /// A component that is declared in `owner`, or in one of its bases.
    fn member(
        &self,
        owner: &Component,
        name: &'t str,
        context: &Context<'t>,
        steps: &mut usize,
    ) -> Option<&'t Component> {
        *steps += 1;
        self.declared.get(&(Some(owner.header.name), name)).copied().or_else(|| {
            owner.bases.iter().find_map(|base| {
                let owners = context.within.iter().rev().map(|owner| Some(owner.header.name));
                let base = context.scope.bound(base.name);
                let base =
                    owners.chain([None]).find_map(|owner| self.declared.get(&(owner, base)))?;
                (*steps < MAX_DEPTH).then(|| self.member(base, name, context, steps))?
            })
        })
    }
}
