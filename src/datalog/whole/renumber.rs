//! Gives related values neighbouring numbers, so that sets of them fill their blocks.
//!
//! Values are related if they share a row of the input. They are numbered in the order of a search
//! that goes on from the value with the fewest relatives that it can. It thus finishes a cluster
//! before it crosses a hub to the next.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::domains::{DomainId, Domains};
use crate::lang::{Program, RelationId, Word};

/// A value of some domain, numbered in the order in which they are met.
type Node = u32;
const UNSEEN: Node = Node::MAX;
/// Both ends of each are counted in 32 bits. Any order is right, so the rest can be ignored.
const MAX_LINKS: usize = 1 << 30;

pub struct Numbering {
    columns: IndexVec<RelationId, Vec<Option<DomainId>>>,
    /// For each new number, the old one.
    old: IndexVec<DomainId, Vec<Word>>,
}

impl Numbering {
    pub fn restore(&self, relation: RelationId, row: &[Word], old: &mut Vec<Word>) {
        let word = |(&word, domain): (&Word, &Option<DomainId>)| {
            domain.map_or(word, |domain| self.old[domain][word as usize])
        };
        old.clear();
        old.extend(row.iter().zip(&self.columns[relation]).map(word));
    }
}

type Rows = IndexVec<RelationId, Vec<Word>>;

impl Domains {
    /// Whether following most rows of the input from one value to another would miss the cache.
    pub fn are_far_apart(&self, rows: &Rows) -> bool {
        const FAR: u32 = 1 << 16;
        const SAMPLE: usize = 1024;
        // The lowest numbers are few enough to stay in it.
        let is_far = |a: Word, b: Word| a.abs_diff(b) > FAR && a.min(b).unsigned_abs() > FAR / 16;
        let (mut far, mut all) = (0, 0);
        for (words, columns) in rows.iter().zip(&self.columns) {
            let mut pairs = (0..columns.len()).array_combinations();
            let pair = pairs.find(|&[a, b]| columns[a].is_some() && columns[a] == columns[b]);
            for row in words.chunks_exact(columns.len()).step_by(SAMPLE) {
                far += usize::from(pair.is_some_and(|[a, b]| is_far(row[a], row[b])));
                all += 1;
            }
        }
        all > 64 && 2 * far > all
    }

    pub fn renumber(self, program: &mut Program, rows: &mut Rows) -> Numbering {
        let mut nodes = Nodes::new(&self, rows);
        self.for_each_word(program, rows, |domain, word| {
            *word = nodes.intern(domain, *word).cast_signed()
        });
        let graph = Graph::new(nodes.values.len(), &self.links(program, rows));

        let (mut old, mut new) = (index_vec![Vec::new(); self.count], vec![0; nodes.values.len()]);
        graph.search(|node| {
            let (domain, word) = nodes.values[node as usize];
            let old: &mut Vec<Word> = &mut old[domain];
            new[node as usize] = old.len() as Word;
            old.push(word);
        });
        self.for_each_word(program, rows, |_, word| *word = new[*word as usize]);
        Numbering { columns: self.columns, old }
    }

    fn for_each_word(
        &self,
        program: &mut Program,
        rows: &mut Rows,
        mut visit: impl FnMut(DomainId, &mut Word),
    ) {
        let mut constants = self.constants.iter();
        for (id, relation) in program.relations.iter_mut_enumerated() {
            for words in rows.get_mut(id).into_iter().chain([&mut relation.facts]) {
                for row in words.chunks_exact_mut(relation.arity) {
                    for (word, domain) in row.iter_mut().zip(&self.columns[id]) {
                        domain.iter().for_each(|&domain| visit(domain, word));
                    }
                }
            }
            let rules = relation.rules.iter_mut().chain(&mut relation.subsumptions);
            for ((_, word), domain) in
                rules.flat_map(|rule| &mut rule.constants).zip(&mut constants)
            {
                domain.iter().for_each(|&domain| visit(domain, word));
            }
        }
    }

    /// Links each row's first value that is being renumbered to its others.
    fn links(&self, program: &Program, rows: &Rows) -> Vec<[Node; 2]> {
        let mut links = Vec::new();
        for (id, relation) in program.relations.iter_enumerated() {
            let columns: Vec<_> =
                (0..relation.arity).filter(|&column| self.columns[id][column].is_some()).collect();
            let [first, ref others @ ..] = columns[..] else { continue };
            for row in rows
                .get(id)
                .into_iter()
                .chain([&relation.facts])
                .flat_map(|words| words.chunks_exact(relation.arity))
            {
                others.iter().for_each(|&other| {
                    links.push([row[first], row[other]].map(Word::cast_unsigned))
                });
            }
        }
        links.truncate(MAX_LINKS);
        links
    }
}

struct Nodes {
    /// For each domain, the node of each small value.
    small: IndexVec<DomainId, Vec<Node>>,
    /// How many more entries those may take.
    room: usize,
    large: FxHashMap<(DomainId, Word), Node>,
    values: Vec<(DomainId, Word)>,
}

impl Nodes {
    fn new(domains: &Domains, rows: &Rows) -> Self {
        let room = 4 * rows.iter().map(Vec::len).sum::<usize>();
        Self {
            small: index_vec![Vec::new(); domains.count],
            room,
            large: FxHashMap::default(),
            values: Vec::new(),
        }
    }

    #[inline]
    fn intern(&mut self, domain: DomainId, word: Word) -> Node {
        let (small, index) = (&mut self.small[domain], word.cast_unsigned() as usize);
        // Room only shrinks by what an array grows, so a value that did not fit never will.
        if index >= small.len() && index - small.len() < self.room {
            self.room -= index + 1 - small.len();
            small.resize(index + 1, UNSEEN);
        }
        let node = small
            .get_mut(index)
            .unwrap_or_else(|| self.large.entry((domain, word)).or_insert(UNSEEN));
        if *node == UNSEEN {
            *node = self.values.len() as Node;
            self.values.push((domain, word));
        }
        *node
    }
}

struct Graph {
    /// For each node, where the nodes that it links to start, and then those that link to it.
    starts: Vec<u32>,
    neighbours: Vec<Node>,
}

impl Graph {
    fn new(nodes: usize, links: &[[Node; 2]]) -> Self {
        let ends = |&[from, to]: &[Node; 2]| [(2 * from as usize, to), (2 * to as usize + 1, from)];
        let mut starts = vec![0; 2 * nodes + 1];
        links.iter().flat_map(ends).for_each(|(list, _)| starts[list] += 1);
        (1..starts.len()).for_each(|list| starts[list] += starts[list - 1]);
        let mut neighbours = vec![0; 2 * links.len()];
        links.iter().rev().flat_map(ends).for_each(|(list, node)| {
            starts[list] -= 1;
            neighbours[starts[list] as usize] = node;
        });
        Self { starts, neighbours }
    }

    fn nodes(&self) -> usize {
        self.starts.len() / 2
    }

    /// One list or both.
    fn around(&self, node: Node, lists: usize) -> &[Node] {
        let first = 2 * node as usize;
        &self.neighbours[self.starts[first] as usize..self.starts[first + lists] as usize]
    }

    /// Brings the lists of a few nodes into cache, with waits for memory that overlap.
    fn fetch(&self, nodes: &[Node]) {
        let first = |&node: &Node| self.neighbours.get(self.starts[2 * node as usize] as usize);
        std::hint::black_box(
            nodes.iter().take(8).filter_map(first).fold(0, |seen, node| seen ^ node),
        );
    }

    /// Visits the nodes cluster by cluster.
    fn clusters(&self, mut visit: impl FnMut(Node)) {
        let mut seen = Seen::new(self.nodes());
        // The neighbours still to be tried, in a stack for each logarithm of their number.
        let (mut stacks, mut busy) = (vec![Vec::<&[Node]>::new(); 32], 0u32);
        for root in 0..self.nodes() as Node {
            let mut next = seen.first_new(&mut &[root][..]);
            while next.is_some() || busy != 0 {
                if let Some(node) = next {
                    self.fetch(self.around(node, 2));
                    visit(node);
                    let rank = (self.around(node, 2).len() | 1).ilog2();
                    stacks[rank as usize].push(self.around(node, 2));
                    busy |= 1 << rank;
                }
                let rank = busy.trailing_zeros();
                let stack = &mut stacks[rank as usize];
                next = seen.first_new(stack.last_mut().expect("it is busy"));
                if next.is_none() {
                    stack.pop();
                    busy ^= u32::from(stack.is_empty()) << rank;
                }
            }
        }
    }

    /// The same, but each node comes after those that it links to, unless they form a cycle.
    fn search(&self, mut visit: impl FnMut(Node)) {
        let (mut seen, mut path) = (Seen::new(self.nodes()), Vec::new());
        self.clusters(|root| {
            path.extend(seen.first_new(&mut &[root][..]).map(|root| (root, self.around(root, 1))));
            while let Some((node, rest)) = path.last_mut() {
                match seen.first_new(rest) {
                    Some(next) => path.push((next, self.around(next, 1))),
                    None => {
                        visit(*node);
                        path.pop();
                    }
                }
            }
        });
    }
}

struct Seen(Vec<bool>);

impl Seen {
    fn new(nodes: usize) -> Self {
        Self(vec![false; nodes])
    }

    /// Takes nodes from the front until one has not been seen, which it then has.
    #[inline]
    fn first_new(&mut self, nodes: &mut &[Node]) -> Option<Node> {
        let mut taken = std::iter::from_fn(|| nodes.split_off_first().copied());
        taken.find(|&node| !std::mem::replace(&mut self.0[node as usize], true))
    }
}
