//! What a picture of an e-graph shows. A box is a class, and each of its lines a node.
//!
//! Values of the input and constants are written where they are used, which spares most edges.

use egg::Id;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Scene, Sort};
use crate::ir::ValueId;
use crate::lang::Word;
use crate::rewrite::{Head, Offer, Pick, Route, as_class};

/// More would not be readable.
const MAX_CLASSES: usize = 1000;
/// In characters: a longer argument is cut, and is whole in the line's tooltip.
const MAX_ARGUMENT: usize = 20;

pub struct Picture {
    pub title: String,
    pub boxes: Vec<Vec<Line>>,
}

pub struct Line {
    pub text: String,
    pub tooltip: String,
    pub is_input: bool,
    pub is_chosen: bool,
    /// The boxes of its operands.
    pub targets: Vec<usize>,
}

impl Scene<'_, '_> {
    /// All that the function's values may become, or only those of the values that are `wanted`.
    /// `None` if there is nothing; the error says that there is too much.
    pub fn picture(&self, wanted: Option<ValueId>) -> Option<Result<Picture, String>> {
        let (graph, offers) = (&self.events.graph, &self.events.account.offers);
        let is_root = |value: ValueId| match wanted {
            Some(wanted) => value == wanted,
            None => offers.iter().any(|offer| offer.replaced.iter().any(|other| other.0 == value)),
        };
        let roots = graph.classes().filter(|class| class.len() > 1);
        let roots = roots.filter_map(|class| {
            Some((class.data.value.filter(|&value| is_root(value))?, class.id))
        });
        let mut painter =
            Painter { scene: self, classes: Vec::new(), places: FxHashMap::default() };
        roots.sorted().for_each(|(_, class)| _ = painter.place(class));
        let mut boxes = Vec::new();
        let edits = painter.edits(wanted);
        while let Some(&class) = painter.classes.get(boxes.len()) {
            boxes.push(
                (0..graph[class].len()).flat_map(|node| painter.lines((class, node))).collect(),
            );
        }
        boxes.extend(edits);
        match boxes.len() {
            0 => None,
            1..=MAX_CLASSES => Some(Ok(Picture { title: self.title(), boxes })),
            count => Some(Err(format!(
                "the e-graph of {} has {count} classes, and {MAX_CLASSES} is the limit of a picture; ask about one instruction",
                self.title()
            ))),
        }
    }
}

struct Painter<'x, 's, 'a> {
    scene: &'x Scene<'s, 'a>,
    /// The class of each box.
    classes: Vec<Id>,
    places: FxHashMap<Id, usize>,
}

impl Painter<'_, '_, '_> {
    fn place(&mut self, class: Id) -> usize {
        let class = self.scene.events.graph.find(class);
        *self.places.entry(class).or_insert_with(|| {
            self.classes.push(class);
            self.classes.len() - 1
        })
    }

    /// How a line names an operand.
    fn operand(&mut self, class: Id, line: &mut Line) -> String {
        self.scene.atom(class).unwrap_or_else(|| {
            line.targets.push(self.place(class));
            format!("#{}", self.place(class) + 1)
        })
    }

    /// A box for each edit that builds a term.
    fn edits(&mut self, wanted: Option<ValueId>) -> Vec<Vec<Line>> {
        let (scene, firings, mut boxes) =
            (self.scene, &self.scene.events.trace.firings, Vec::new());
        for id in wanted.map_or_else(|| firings.indices().collect(), |value| scene.tried(value)) {
            let (firing, rule, proposal) =
                (&firings[id], scene.rule(id), scene.proposal(&firings[id]));
            if rule.stage.is_some()
                && firing.is_whole
                && firing.equated.is_none()
                && let Some(class) = firing.terms.last().and_then(|term| term.class)
            {
                let mut line = Line::new(proposal.is_none_or(|key| self.is_taken(key)));
                let key = self.within(proposal);
                line.text = format!("{} {}{key}", rule.name, self.operand(class, &mut line));
                boxes.push(vec![line]);
            }
        }
        boxes
    }

    /// As in ` in $Merge(%low)`, or nothing.
    fn within(&self, proposal: Option<Word>) -> String {
        proposal.map_or(String::new(), |key| format!(" in {}", self.scene.name(Sort::Record, key)))
    }

    fn is_taken(&self, key: Word) -> bool {
        self.scene
            .events
            .account
            .offers
            .iter()
            .any(|offer| offer.is_taken && offer.proposal == Some(key))
    }

    /// Whether some node that the class leads to is chosen.
    fn is_chosen(&self, class: Id) -> bool {
        let nodes =
            |class| (0..self.scene.events.graph[class].len()).map(move |node| (class, node));
        self.scene
            .onward(class)
            .flat_map(nodes)
            .any(|pick| self.scene.history().chosen.contains(&pick))
    }

    /// A node's line, and for a PHI one for each of its inputs.
    fn lines(&mut self, pick @ (class, node): Pick) -> Vec<Line> {
        let (scene, graph) = (self.scene, &self.scene.events.graph);
        let (node, mut line) =
            (&graph[class].nodes[node], Line::new(self.scene.history().chosen.contains(&pick)));
        let mut inputs = Vec::new();
        match (node.head, scene.application(node)) {
            (Head::Value(value), _) => {
                let unit = scene.names.unit;
                line.tooltip = unit.values[value].span.of(unit.text).into();
                let is_result = unit.definer(value) != value;
                line.text = if is_result { scene.value(value) + " of " } else { String::new() }
                    + &line.tooltip;
                (line.is_input, line.is_chosen) = (true, false);
            }
            (Head::Route { route: Route::Read, .. }, _) => return Vec::new(),
            (Head::Route { route, .. }, _) => {
                let (value, target) = (graph[class].data.value, node.children[0]);
                let mut taken = scene.events.account.offers.iter().filter(|offer| offer.is_taken);
                let key = if let Route::Proposal(key) = route { Some(key) } else { None };
                let is_its = |offer: &Offer| {
                    offer.proposal == key
                        && offer.replaced.iter().any(|other| Some(other.0) == value)
                };
                line.is_chosen = self.is_chosen(target) && (value.is_none() || taken.any(is_its));
                let key = self.within(key);
                line.text = format!("=> {}{key}", self.operand(target, &mut line));
            }
            (_, application) => {
                let (operation, words) = application.expect("it is neither a value nor a route");
                let sorts = &scene.names.signatures.operations[operation];
                let arguments = sorts.iter().zip(&words).map(|(&sort, &word)| match sort {
                    Sort::Term => self.operand(as_class(word), &mut line),
                    _ => scene.name(sort, word),
                });
                let arguments = arguments.map(|text| cut(&text, MAX_ARGUMENT)).join(", ");
                line.text = format!("{}({arguments})", scene.program.operations[operation].name);
                line.tooltip = scene.applied(operation, &words);
                let clauses = &scene.program.operations[operation].clauses;
                for firing in scene
                    .events
                    .trace
                    .firings
                    .iter()
                    .filter(|firing| clauses.contains(&firing.attempt.rewrite))
                {
                    if let ([block], Some(input)) = (
                        firing.attempt.bound.strip_prefix(&words[..]).unwrap_or_default(),
                        firing.given,
                    ) {
                        let mut own = Line::new(line.is_chosen && self.is_chosen(input));
                        own.text = format!(
                            "  {} from {}",
                            self.operand(input, &mut own),
                            scene.name(Sort::Block, *block)
                        );
                        inputs.push(own);
                    }
                }
            }
        }
        [line].into_iter().chain(inputs).collect()
    }
}

impl Line {
    fn new(is_chosen: bool) -> Self {
        Self {
            text: String::new(),
            tooltip: String::new(),
            is_input: false,
            is_chosen,
            targets: Vec::new(),
        }
    }
}

pub fn cut(text: &str, length: usize) -> String {
    let text = text.replace(char::is_control, " ");
    match text.chars().count() > length {
        true => text.chars().take(length - 1).chain(['…']).collect(),
        false => text,
    }
}
