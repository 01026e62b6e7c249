//! A function's control flow, dominator tree and natural loops.
//!
//! Every edge is a node of its own between its two blocks. Code can therefore be planned "on an
//! edge" like anywhere else, and only the writer cares whether that takes a new block.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::dominators::Search;
use super::{BlockId, Kind, Run, Unit, ValueId};

id!(NodeId);

/// A place where code can go: just before or after an instruction, or on an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub node: NodeId,
    /// Twice the instruction's id, and one more for after it. Zero on an edge, and for the very top
    /// of a block.
    pub slot: u32,
}

impl Point {
    pub const ENTRY: Self = Self { node: NodeId::from_raw_unchecked(0), slot: 0 };

    pub fn top(node: NodeId) -> Self {
        Self { node, slot: 0 }
    }

    pub fn before(node: NodeId, instruction: ValueId) -> Self {
        Self { node, slot: 2 * instruction.raw() }
    }

    pub fn after(node: NodeId, instruction: ValueId) -> Self {
        Self { node, slot: 2 * instruction.raw() + 1 }
    }

    /// The instruction that runs next, for a point in `block`.
    pub fn next(self, unit: &Unit, block: BlockId) -> ValueId {
        unit.blocks[block].instructions.first().max(ValueId::from_raw(self.slot.div_ceil(2)))
    }
}

/// Where the code of an edge is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landing {
    EndOfSource,
    StartOfTarget,
    NewBlock,
    Nowhere,
}

pub struct Edge {
    pub from: BlockId,
    pub to: BlockId,
    /// A `switch` may name one target several times, and PHIs then list it as often.
    pub times: u32,
    pub landing: Landing,
}

#[derive(Default)]
pub struct Node {
    /// The place in reverse postorder; `None` if unreachable.
    pub rank: Option<u32>,
    pub dominator: Option<NodeId>,
    /// The nodes that this one dominates are those whose `enter` lies in `enter..leave`.
    pub enter: u32,
    pub leave: u32,
    /// The header of the innermost loop around the node; a header's is itself.
    pub header: Option<NodeId>,
    /// For a header, that of the next loop out.
    pub outer: Option<NodeId>,
    pub depth: u32,
    incoming: SmallVec<[NodeId; 2]>,
    outgoing: (u32, u32),
}

pub struct Flow {
    blocks: Run<BlockId>,
    /// The blocks in order, then the edges.
    pub nodes: IndexVec<NodeId, Node>,
    edges: Vec<Edge>,
}

impl Flow {
    /// `critical` is the landing of an edge that only a new block could serve.
    pub fn new(unit: &Unit, blocks: Run<BlockId>, critical: Landing) -> Self {
        let edges = blocks.iter().map(|block| unit.labels(unit.terminator(block)).len()).sum();
        let mut nodes = IndexVec::with_capacity(blocks.count() + edges);
        nodes.raw.resize_with(blocks.count(), Node::default);
        let mut flow = Self { blocks, nodes, edges: Vec::with_capacity(edges) };
        flow.link(unit, critical);
        if flow.edges.is_empty() {
            flow.nodes[0] = Node { rank: Some(0), leave: 1, ..Node::default() };
        } else {
            let order = flow.find_dominators();
            flow.find_loops(&order);
        }
        flow
    }

    pub fn node(&self, block: BlockId) -> NodeId {
        self.blocks.offset(block).into()
    }

    pub fn block(&self, node: NodeId) -> Option<BlockId> {
        (node < self.blocks.count()).then(|| self.blocks.first() + node.index())
    }

    pub fn edge(&self, node: NodeId) -> Option<&Edge> {
        self.edges.get(node.index().checked_sub(self.blocks.count())?)
    }

    pub fn edges(&self) -> impl Iterator<Item = (NodeId, &Edge)> {
        (self.blocks.count()..).map(NodeId::new).zip(&self.edges)
    }

    /// The edges into `block`, in the order of their sources.
    pub fn incoming(&self, block: BlockId) -> impl Iterator<Item = (NodeId, &Edge)> {
        let nodes = self.nodes[self.node(block)].incoming.iter();
        nodes.map(|&node| (node, &self.edges[node.index() - self.blocks.count()]))
    }

    pub fn edge_between(&self, from: BlockId, to: BlockId) -> Option<NodeId> {
        let incoming = &self.nodes[self.node(to)].incoming;
        let found =
            incoming.binary_search_by_key(&Some(from), |&node| self.edge(node).map(|e| e.from));
        Some(incoming[found.ok()?])
    }

    pub fn is_reachable(&self, node: NodeId) -> bool {
        self.nodes[node].rank.is_some()
    }

    pub fn dominates(&self, a: NodeId, b: NodeId) -> bool {
        self.is_reachable(b)
            && (self.nodes[a].enter..self.nodes[a].leave).contains(&self.nodes[b].enter)
    }

    /// Whether every path to `b` has come through `a`, which includes their being equal.
    pub fn precedes(&self, a: Point, b: Point) -> bool {
        if a.node == b.node { a.slot <= b.slot } else { self.dominates(a.node, b.node) }
    }

    pub fn before(&self, unit: &Unit, value: ValueId) -> Option<Point> {
        let instruction = unit.definer(value);
        let block = unit.values[instruction].block?;
        (instruction <= unit.terminator(block))
            .then(|| Point::before(self.node(block), instruction))
    }

    pub fn after(&self, unit: &Unit, value: ValueId) -> Option<Point> {
        let instruction = unit.definer(value);
        let block = unit.values[instruction].block?;
        (instruction < unit.terminator(block)).then(|| Point::after(self.node(block), instruction))
    }

    /// The last point of `node`.
    pub fn end(&self, unit: &Unit, node: NodeId) -> Point {
        self.block(node).map_or(Point::top(node), |b| Point::before(node, unit.terminator(b)))
    }

    /// The first point at which `value` can be used.
    pub fn defined(&self, unit: &Unit, value: ValueId) -> Point {
        let value = unit.definer(unit.whole(value));
        let Some(block) = unit.values[value].block else { return Point::ENTRY };
        // The result of an `invoke` exists only once it has returned.
        let returns =
            unit.labels(value).first().filter(|_| unit.values[value].kind == Kind::Invoke);
        match returns.and_then(|&to| self.edge_between(block, to)) {
            Some(edge) => Point::top(edge),
            None => Point::after(self.node(block), value),
        }
    }

    fn link(&mut self, unit: &Unit, critical: Landing) {
        for from in self.blocks.iter() {
            let first = self.nodes.len() as u32;
            for &to in unit.labels(unit.terminator(from)) {
                let target = self.node(to);
                match self.nodes[target].incoming.last().filter(|node| node.raw() >= first) {
                    Some(again) => self.edges[again.index() - self.blocks.count()].times += 1,
                    None => {
                        let incoming = smallvec::smallvec![self.node(from)];
                        let outgoing = (target.raw(), target.raw() + 1);
                        let node = self.nodes.push(Node { incoming, outgoing, ..Node::default() });
                        self.nodes[target].incoming.push(node);
                        self.edges.push(Edge { from, to, times: 1, landing: Landing::Nowhere });
                    }
                }
            }
            let (source, end) = (self.node(from), self.nodes.len() as u32);
            self.nodes[source].outgoing = (first, end);
        }
        for edge in &mut self.edges {
            let (first, end) = self.nodes[self.blocks.offset(edge.from)].outgoing;
            let branches = unit.values[unit.terminator(edge.from)].kind == Kind::Branch;
            edge.landing = if branches && end - first == 1 {
                Landing::EndOfSource
            } else if self.nodes[self.blocks.offset(edge.to)].incoming.len() == 1 {
                Landing::StartOfTarget
            } else if branches && edge.times == 1 {
                critical
            } else {
                Landing::Nowhere
            };
        }
    }

    /// Returns the reachable nodes in reverse postorder.
    fn find_dominators(&mut self) -> Vec<NodeId> {
        let nodes = &mut self.nodes;
        let search = Search::new(nodes.len(), |node| {
            let (first, end) = nodes[node as usize].outgoing;
            (first..end).rev()
        });
        let dominators =
            search.dominators(|node| nodes[node as usize].incoming.iter().map(|n| n.raw()));
        for (&node, dominator) in search.preorder.iter().zip(dominators).skip(1) {
            nodes[node as usize].dominator = Some(NodeId::from_raw(dominator));
        }
        let order: Vec<_> = search.postorder.into_iter().rev().map(NodeId::from_raw).collect();
        let mut size = vec![1; nodes.len()];
        for &node in order.iter().rev() {
            if let Some(dominator) = nodes[node].dominator {
                size[dominator.index()] += size[node.index()];
            }
        }
        for (rank, &node) in order.iter().enumerate() {
            // A node's `leave` grows as its children take their intervals.
            let enter = nodes[node].dominator.map_or(0, |dominator| {
                nodes[dominator].leave += size[node.index()];
                nodes[dominator].leave - size[node.index()]
            });
            let node = &mut nodes[node];
            (node.rank, node.enter, node.leave) = (Some(rank as u32), enter, enter + 1);
        }
        order
    }

    fn find_loops(&mut self, order: &[NodeId]) {
        // For each node, the outermost header found around it so far, with paths compressed.
        let mut outermost: IndexVec<NodeId, NodeId> = self.nodes.indices().collect();
        let mut work = Vec::new();
        for &header in order.iter().rev() {
            let sources = self.nodes[header].incoming.iter().copied();
            work.extend(sources.filter(|&source| self.dominates(header, source)));
            if !work.is_empty() {
                self.nodes[header].header = Some(header);
            }
            while let Some(mut node) = work.pop() {
                while outermost[node] != node {
                    outermost[node] = outermost[outermost[node]];
                    node = outermost[node];
                }
                if node != header && self.is_reachable(node) {
                    outermost[node] = header;
                    let inside = &mut self.nodes[node];
                    *if inside.header.is_some() { &mut inside.outer } else { &mut inside.header } =
                        Some(header);
                    work.extend(&inside.incoming);
                }
            }
        }
        for &node in order {
            let depth =
                |header: Option<NodeId>| header.map_or(0, |header| self.nodes[header].depth);
            let Node { header, outer, .. } = self.nodes[node];
            self.nodes[node].depth =
                if header == Some(node) { depth(outer) + 1 } else { depth(header) };
        }
    }
}
