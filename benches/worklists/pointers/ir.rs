//! Reads the generator's IR, in which a helper comes before its callers and ends in its one `ret`.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Module<'t> {
    pub functions: Vec<Function<'t>>,
    pub blocks: Vec<Block<'t>>,
    pub values: Vec<Value<'t>>,
}

pub struct Function<'t> {
    pub name: &'t str,
    pub is_kernel: bool,
    pub arguments: Range<usize>,
    pub blocks: Range<usize>,
    /// Its `ret`.
    pub last: usize,
}

pub struct Block<'t> {
    pub name: &'t str,
    pub function: usize,
    pub values: Range<usize>,
    pub successors: Vec<usize>,
}

#[derive(Default)]
pub struct Value<'t> {
    /// All of its text, if it has no name.
    pub name: &'t str,
    pub op: Op,
    pub block: usize,
    pub address: usize,
    /// The values that have its bases too.
    pub feeds: Vec<usize>,
}

#[derive(Default)]
pub enum Op {
    Argument {
        space: Option<u32>,
        noalias: bool,
    },
    Slot,
    /// From address space 1.
    Load {
        volatile: bool,
    },
    Write {
        narrow: bool,
    },
    Call(usize),
    Compare,
    #[default]
    Other,
}

impl<'t> Module<'t> {
    pub fn read(text: &'t str) -> Self {
        let (mut module, mut functions) = (Self::default(), FxHashMap::default());
        let mut lines = text.lines();
        while let Some(header) = lines.find(|line| line.starts_with("define")) {
            let body = lines.by_ref().take_while(|&line| line != "}").collect_vec();
            module.function(header, &body, &functions);
            let index = module.functions.len() - 1;
            functions.insert(module.functions[index].name, index);
        }
        module
    }

    pub fn function_of(&self, value: usize) -> &Function<'t> {
        &self.functions[self.blocks[self.values[value].block].function]
    }

    /// Each call of a function with a body, and that function.
    pub fn calls(&self, function: usize) -> impl Iterator<Item = (usize, usize)> {
        let Function { arguments, last, .. } = &self.functions[function];
        (arguments.end..*last).filter_map(|i| match self.values[i].op {
            Op::Call(callee) => Some((i, callee)),
            _ => None,
        })
    }

    fn function(&mut self, header: &'t str, body: &[&'t str], known: &FxHashMap<&str, usize>) {
        let (name, parameters) = header.split_once('@').unwrap().1.split_once('(').unwrap();
        let (first, first_block) = (self.values.len(), self.blocks.len());
        let mut names = FxHashMap::default();
        for parameter in parameters.split(", ") {
            let name = locals(parameter).next().unwrap();
            let space = parameter.strip_prefix("ptr addrspace(").map(|s| s[..1].parse().unwrap());
            let op = Op::Argument { space, noalias: parameter.contains("noalias") };
            names.insert(&name[1..], self.values.len());
            self.values.push(Value { name, op, ..Value::default() });
        }
        let (arguments, mut texts) = (first..self.values.len(), Vec::new());
        for line in body.iter().map(|line| line.trim_start()) {
            let (next, function) = (self.values.len(), self.functions.len());
            if let Some(name) = line.strip_suffix(':') {
                names.insert(name, self.blocks.len());
                self.blocks.push(Block { name, function, values: next..next, successors: vec![] });
                continue;
            }
            let (name, text) = line.split_once(" = ").unwrap_or((line, line));
            names.extend(name.strip_prefix('%').map(|name| (name, next)));
            let block = self.blocks.len() - 1;
            self.blocks[block].values.end += 1;
            self.values.push(Value { name, block, ..Value::default() });
            texts.push(text);
        }
        for (i, text) in (arguments.end..).zip(texts) {
            let operands = locals(text).map(|name| names[&name[1..]]).collect_vec();
            self.values[i].op = self.instruction(i, text, &operands, known);
        }
        // A comparison is a place where bases meet, but it passes none on.
        for value in &mut self.values[first..] {
            if matches!(value.op, Op::Compare) {
                value.feeds.clear();
            }
        }
        let (blocks, last) = (first_block..self.blocks.len(), self.values.len() - 1);
        let is_kernel = header.contains("amdgpu_kernel");
        self.functions.push(Function { name, is_kernel, arguments, blocks, last });
    }

    fn instruction(
        &mut self,
        i: usize,
        text: &str,
        operands: &[usize],
        known: &FxHashMap<&str, usize>,
    ) -> Op {
        let (opcode, rest) = text.split_once(' ').unwrap();
        let values = &mut self.values;
        match (opcode, operands) {
            ("alloca", _) => return Op::Slot,
            ("load", &[slot]) if rest.contains("addrspace(5)") => values[slot].feeds.push(i),
            ("store", &[v, slot]) if rest.contains("addrspace(5)") => values[v].feeds.push(slot),
            ("load", &[address]) if rest.contains("addrspace(1)") => {
                values[i].address = address;
                return Op::Load { volatile: rest.starts_with("volatile") };
            }
            ("load", _) => {}
            ("store", &[.., address]) | ("atomicrmw", &[address, ..]) => {
                values[i].address = address;
                return Op::Write { narrow: opcode == "atomicrmw" || rest.starts_with("i8") };
            }
            ("br", _) => {
                let targets = &operands[usize::from(rest.starts_with("i1"))..];
                self.blocks[values[i].block].successors = targets.to_vec();
            }
            ("call", _) => {
                let name = rest.split_once('@').unwrap().1.split_once('(').unwrap().0;
                let Some(&callee) = known.get(name) else { return Op::Other };
                let pairs = operands.iter().zip(self.functions[callee].arguments.clone());
                pairs.for_each(|(&v, parameter)| values[v].feeds.push(parameter));
                return Op::Call(callee);
            }
            ("phi", _) => operands.iter().step_by(2).for_each(|&v| values[v].feeds.push(i)),
            _ => operands.iter().for_each(|&v| values[v].feeds.push(i)),
        }
        if opcode == "icmp" { Op::Compare } else { Op::Other }
    }
}

/// The names that start with `%`.
fn locals(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', ')']).filter(|word| word.starts_with('%'))
}
