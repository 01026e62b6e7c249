//! A function under construction, and its text. Knows nothing of tiles.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use fastrand::Rng;
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register(usize);

impl Display for Register {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "%{}", self.0)
    }
}

#[derive(Clone, Copy)]
pub enum Condition {
    Equal = 4,
    Above = 7,
    Parity = 10,
    LessOrEqual = 14,
    Greater = 15,
}

/// A way out of a block, which `link` gives a target.
#[derive(Clone, Copy)]
pub struct Exit {
    pub block: usize,
    /// `None` is the way taken when no branch is.
    pub condition: Option<Condition>,
}

struct Phi {
    result: Register,
    class: &'static str,
    inputs: Vec<(Register, usize)>,
}

#[derive(Default)]
struct Block {
    phis: Vec<Phi>,
    code: Vec<String>,
    branch: Option<(Condition, usize)>,
    next: Option<usize>,
}

impl Block {
    fn successors(&self) -> impl Iterator<Item = usize> {
        self.branch.map(|(_, target)| target).into_iter().chain(self.next)
    }
}

#[derive(Default)]
pub struct Function {
    blocks: Vec<Block>,
    registers: usize,
}

impl Function {
    /// Starts a block, which takes what is emitted from now on.
    pub fn open(&mut self) -> usize {
        self.blocks.push(Block::default());
        self.current()
    }

    pub fn current(&self) -> usize {
        self.blocks.len() - 1
    }

    pub fn link(&mut self, exit: Exit, target: usize) {
        match exit.condition {
            Some(condition) => self.blocks[exit.block].branch = Some((condition, target)),
            None => self.blocks[exit.block].next = Some(target),
        }
    }

    pub fn emit(&mut self, text: impl Display) {
        self.blocks.last_mut().unwrap().code.push(text.to_string());
    }

    pub fn define(&mut self, class: &str, text: impl Display) -> Register {
        self.define_in(self.current(), class, text)
    }

    /// Adds an instruction just before the block's branches.
    pub fn define_in(&mut self, block: usize, class: &str, text: impl Display) -> Register {
        let result = self.fresh();
        self.blocks[block].code.push(format!("{result}:{class} = {text}"));
        result
    }

    pub fn phi(&mut self, class: &'static str, inputs: Vec<(Register, usize)>) -> Register {
        let result = self.fresh();
        self.blocks.last_mut().unwrap().phis.push(Phi { result, class, inputs });
        result
    }

    pub fn add_input(&mut self, phi: Register, input: Register, from: usize) {
        let mut phis = self.blocks.iter_mut().flat_map(|block| &mut block.phis);
        phis.find(|other| other.result == phi).unwrap().inputs.push((input, from));
    }

    fn fresh(&mut self) -> Register {
        self.registers += 1;
        Register(self.registers - 1)
    }

    /// Puts `killed` on every last use.
    pub fn mark_kills(&mut self) {
        let mut live_in = vec![BTreeSet::new(); self.blocks.len()];
        loop {
            let before = live_in.clone();
            let mut marked = Vec::new();
            for (index, block) in self.blocks.iter().enumerate().rev() {
                let mut live = BTreeSet::new();
                for successor in block.successors() {
                    let inputs = self.blocks[successor].phis.iter().flat_map(|phi| &phi.inputs);
                    live.extend(inputs.filter(|input| input.1 == index).map(|input| input.0));
                    live.extend(&live_in[successor]);
                }
                let code = block.code.iter().rev().map(|line| step_back(line, &mut live));
                marked.push(code.collect_vec());
                block.phis.iter().for_each(|phi| _ = live.remove(&phi.result));
                live_in[index] = live;
            }
            if live_in == before {
                for (block, code) in self.blocks.iter_mut().rev().zip(marked) {
                    block.code = code.into_iter().rev().collect();
                }
                return;
            }
        }
    }

    /// The text under `body:`. Shuffled blocks put uses above their definitions.
    pub fn body(&self, liveins: &str, is_shuffled: bool, random: &mut Rng) -> String {
        let mut order = (0..self.blocks.len()).collect_vec();
        if is_shuffled {
            random.shuffle(&mut order[1..]);
        }
        let label = |block| format!("%bb.{}", order.iter().position(|&at| at == block).unwrap());
        let mut blocks = order.iter().enumerate().map(|(place, &index)| {
            let (block, mut lines) = (&self.blocks[index], Vec::new());
            if block.next.is_some() {
                lines.push(format!("successors: {}", block.successors().map(label).join(", ")));
            }
            if index == 0 {
                lines.push(format!("liveins: {liveins}"));
            }
            for Phi { result, class, inputs } in &block.phis {
                let mut inputs =
                    inputs.iter().map(|&(input, from)| format!("{input}, {}", label(from)));
                lines.push(format!("{result}:{class} = PHI {}", inputs.join(", ")));
            }
            lines.extend(block.code.iter().cloned());
            if let Some((condition, target)) = block.branch {
                let (target, code) = (label(target), condition as u8);
                lines.push(format!("JCC_1 {target}, {code}, implicit $eflags"));
            }
            match block.next {
                None => lines.push("RET64".to_owned()),
                Some(next) if order.get(place + 1) == Some(&next) && random.u8(..4) > 0 => {}
                Some(next) => lines.push(format!("JMP_1 {}", label(next))),
            }
            format!("  bb.{place}:\n    {}\n", lines.join("\n    "))
        });
        blocks.join("\n")
    }
}

/// Turns what is live after the line into what is live before it, and marks the line's last uses.
fn step_back(line: &str, live: &mut BTreeSet<Register>) -> String {
    let mut words = line.split(' ').map(str::to_owned).collect_vec();
    let register = |word: &str| {
        word.strip_prefix('%')?.split([':', '.', ',']).next()?.parse().ok().map(Register)
    };
    if let Some(result) = register(&words[0]) {
        live.remove(&result);
    }
    for word in words[1..].iter_mut().rev() {
        if register(word).is_some_and(|used| live.insert(used)) {
            word.insert_str(0, "killed ");
        }
    }
    words.join(" ")
}
