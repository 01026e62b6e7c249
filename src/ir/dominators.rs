//! Immediate dominators by the Semi-NCA algorithm, without recursion.

/// A depth-first search from node 0.
pub struct Search {
    /// The reachable nodes, each before its descendants.
    pub preorder: Vec<u32>,
    pub postorder: Vec<u32>,
    /// For each place in `preorder`, the place of the node that it was reached from.
    parent: Vec<u32>,
    place: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;

impl Search {
    pub fn new<I: Iterator<Item = u32>>(nodes: usize, successors: impl Fn(u32) -> I) -> Self {
        let mut place = vec![UNSEEN; nodes];
        place[0] = 0;
        let [preorder, postorder, parent] = [(); 3].map(|()| Vec::with_capacity(nodes));
        let mut search = Self { preorder, postorder, parent, place };
        search.preorder.push(0);
        search.parent.push(0);
        let mut stack = vec![(0, successors(0))];
        while let Some((node, rest)) = stack.last_mut() {
            match rest.find(|&next| search.place[next as usize] == UNSEEN) {
                Some(next) => {
                    search.place[next as usize] = search.preorder.len() as u32;
                    search.preorder.push(next);
                    search.parent.push(search.place[*node as usize]);
                    stack.push((next, successors(next)));
                }
                None => {
                    search.postorder.push(*node);
                    stack.pop();
                }
            }
        }
        search
    }

    /// The immediate dominator of each node of `preorder`; the root is its own.
    pub fn dominators<I: Iterator<Item = u32>>(&self, predecessors: impl Fn(u32) -> I) -> Vec<u32> {
        let count = self.preorder.len() as u32;
        let mut semi: Vec<u32> = (0..count).collect();
        // The least semidominator on the path from each place up to, but without, its `ancestor`.
        let mut least = semi.clone();
        let mut ancestor = self.parent.clone();
        let mut path = Vec::new();
        for w in (1..count as usize).rev() {
            for from in predecessors(self.preorder[w]).map(|node| self.place[node as usize]) {
                if from == UNSEEN {
                    continue;
                }
                let mut top = from as usize;
                while top > w && ancestor[top] as usize > w {
                    path.push(top);
                    top = ancestor[top] as usize;
                }
                while let Some(below) = path.pop() {
                    least[below] = least[below].min(least[top]);
                    ancestor[below] = ancestor[top];
                    top = below;
                }
                semi[w] = semi[w].min(least[from as usize]);
            }
            least[w] = semi[w];
        }
        let mut dominator = self.parent.clone();
        for w in 1..count as usize {
            while dominator[w] > semi[w] {
                dominator[w] = dominator[dominator[w] as usize];
            }
        }
        dominator.iter().map(|&place| self.preorder[place as usize]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a` dominates `b` when `b` cannot be reached without it.
    #[test]
    fn agrees_with_removing_each_node() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let nodes = random.u32(1..12);
            let edges: Vec<_> =
                (0..nodes * 2).map(|_| (random.u32(..nodes), random.u32(..nodes))).collect();
            let without = |gone: u32| {
                let after =
                    |node| edges.iter().filter(move |e| e.0 == node && e.1 != gone).map(|e| e.1);
                Search::new(nodes as usize, after)
            };
            let search = without(UNSEEN);
            let found =
                search.dominators(|node| edges.iter().filter(move |e| e.1 == node).map(|e| e.0));
            for (place, &node) in search.preorder.iter().enumerate().skip(1) {
                let dominates = |&&a: &&u32| a == 0 || !without(a).preorder.contains(&node);
                let nearest = search.preorder[..place].iter().rfind(dominates);
                assert_eq!(Some(&found[place]), nearest, "seed {seed}");
            }
        }
    }
}
