//! `pointer-class` and `store-reach` as plain worklist algorithms, and kernels to run them on.
//!
//! They read only what [`module`] writes: no images, counters, variables or opaque pointers, and no
//! slot whose address is taken. A set of bases is a mask of the kernel's arguments.

use std::collections::hash_map::Entry;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

#[path = "pointers/ir.rs"]
mod ir;
#[path = "pointers/kernels.rs"]
mod kernels;

use ir::{Module, Op};
pub use kernels::module;

pub fn pointer_class(text: &str) -> Json {
    report(text, |kernel| {
        let loads = kernel.loads().filter(|&load| kernel.reasons(load).is_empty());
        let loads = loads.map(|load| {
            let module = kernel.module;
            json!({"function": module.function_of(load).name, "value": module.values[load].name})
        });
        let (bases, loads) = (kernel.bases(), loads.collect_vec());
        json!({"name": kernel.name, "errors": [], "bases": bases, "cacheable_loads": loads})
    })
}

pub fn store_reach(text: &str) -> Json {
    report(text, |kernel| {
        let module = kernel.module;
        let blocks = kernel.blocks().map(|index| {
            let block = &module.blocks[index];
            let top = kernel.before(block.values.start).is_some();
            let exit = kernel.before(block.values.end - 1).is_some();
            let function = module.functions[block.function].name;
            let name = format!("%{}", block.name);
            json!({"function": function, "name": name, "top": top, "exit": exit})
        });
        let loads = kernel.loads().map(|load| {
            let reasons = kernel.reasons(load);
            let mut entry = json!({
                "function": module.function_of(load).name,
                "value": module.values[load].name,
                "cacheable": reasons.is_empty(),
            });
            if !reasons.is_empty() {
                entry["reasons"] = reasons.into();
                if let Some(write) = kernel.before(load) {
                    entry["write"] = json!({
                        "function": module.function_of(write).name,
                        "block": format!("%{}", module.blocks[module.values[write].block].name),
                        "instruction": module.values[write].name,
                    });
                }
            }
            entry
        });
        json!({"name": kernel.name, "blocks": blocks.collect_vec(), "loads": loads.collect_vec()})
    })
}

fn report(text: &str, entry: impl Fn(&Kernel) -> Json) -> Json {
    let module = Module::read(text);
    let kernels = module.functions.iter().positions(|function| function.is_kernel);
    let mut report = json!({});
    report["kernels"] = kernels.map(|index| entry(&Kernel::solve(&module, index))).collect();
    report
}

#[derive(Default)]
struct Classes {
    byte: u32,
    raw: u32,
    cacheable: u32,
    conflict: u32,
    noalias: u32,
}

struct Kernel<'m> {
    module: &'m Module<'m>,
    name: &'m str,
    arguments: Range<usize>,
    /// Those that it reaches, in the order of the text.
    functions: Vec<usize>,
    masks: FxHashMap<usize, u32>,
    /// The arguments in address space 1.
    buffers: u32,
    classes: Classes,
    /// For an instruction, the first write of its function that can run before it.
    own: FxHashMap<usize, usize>,
    /// For a function, a write that can run before it is called.
    inherited: FxHashMap<usize, usize>,
}

impl<'m> Kernel<'m> {
    fn solve(module: &'m Module, index: usize) -> Self {
        let function = &module.functions[index];
        let (mut functions, mut work) = (Vec::new(), vec![index]);
        while let Some(next) = work.pop() {
            if !functions.contains(&next) {
                functions.push(next);
                work.extend(module.calls(next).map(|(_, callee)| callee));
            }
        }
        functions.sort_unstable();
        let mut kernel = Self {
            module,
            name: function.name,
            arguments: function.arguments.clone(),
            functions,
            masks: FxHashMap::default(),
            buffers: 0,
            classes: Classes::default(),
            own: FxHashMap::default(),
            inherited: FxHashMap::default(),
        };
        kernel.spread_bases();
        kernel.classify();
        kernel.spread_writes();
        kernel
    }

    fn blocks(&self) -> impl Iterator<Item = usize> {
        self.functions.iter().flat_map(|&index| self.module.functions[index].blocks.clone())
    }

    fn instructions(&self) -> impl Iterator<Item = usize> {
        self.blocks().flat_map(|block| self.module.blocks[block].values.clone())
    }

    fn calls(&self) -> impl Iterator<Item = (usize, usize)> {
        self.functions.iter().flat_map(|&function| self.module.calls(function))
    }

    fn loads(&self) -> impl Iterator<Item = usize> {
        self.instructions().filter(|&i| matches!(self.module.values[i].op, Op::Load { .. }))
    }

    fn mask(&self, value: usize) -> u32 {
        self.masks.get(&value).map_or(0, |mask| mask & self.buffers)
    }

    /// The buffers that an access may touch.
    fn touched(&self, access: usize) -> u32 {
        self.mask(self.module.values[access].address)
    }

    fn spread_bases(&mut self) {
        let values = &self.module.values;
        let mut work = Vec::new();
        for (index, argument) in self.arguments.clone().enumerate() {
            if let Op::Argument { space: Some(space), noalias } = values[argument].op {
                self.buffers |= u32::from(space == 1) << index;
                self.classes.noalias |= u32::from(noalias) << index;
                work.push((argument, 1 << index));
            }
        }
        let returns = self.calls().map(|(call, callee)| (self.module.functions[callee].last, call));
        let returns = returns.into_group_map();
        while let Some((value, mask)) = work.pop() {
            let known = self.masks.entry(value).or_default();
            if mask & !*known != 0 {
                *known |= mask;
                let next =
                    values[value].feeds.iter().chain(returns.get(&value).into_iter().flatten());
                work.extend(next.map(|&next| (next, mask)));
            }
        }
    }

    fn classify(&mut self) {
        let values = &self.module.values;
        let (mut used, mut changed, mut byte) = (0, 0, 0);
        for i in self.instructions() {
            let (changes, narrow) = match values[i].op {
                Op::Load { volatile } => (volatile, false),
                Op::Write { narrow } => (true, narrow),
                _ => continue,
            };
            let mask = self.touched(i);
            used |= mask;
            changed |= if changes { mask } else { 0 };
            byte |= if narrow { mask } else { 0 };
        }
        let holders = self.masks.keys().filter(|&&value| !matches!(values[value].op, Op::Slot));
        let shared = holders.map(|&value| self.mask(value)).filter(|mask| mask.count_ones() > 1);
        let shared = shared.unique().collect_vec();
        let conflict = shared.iter().fold(0, |all, mask| all | mask);
        let (used, noalias) = (used | conflict, self.classes.noalias);
        byte |= if byte == 0 { 0 } else { used & !noalias };
        while let Some(mask) = shared.iter().find(|&mask| mask & byte != 0 && mask & !byte != 0) {
            byte |= mask;
        }
        let raw = used & !byte;
        let cacheable = raw & noalias & !conflict & !changed;
        self.classes = Classes { byte, raw, cacheable, conflict, noalias };
    }

    fn writes(&self) -> Vec<usize> {
        let values = &self.module.values;
        let is_write =
            |&i: &usize| matches!(values[i].op, Op::Write { .. }) && self.touched(i) != 0;
        let mut writes = self.instructions().filter(is_write).collect_vec();
        let mut callers = self.calls().map(|(call, callee)| (callee, call)).into_group_map();
        let mut done = 0;
        while let Some(&write) = writes.get(done) {
            let function = self.module.blocks[values[write].block].function;
            writes.extend(callers.remove(&function).into_iter().flatten());
            done += 1;
        }
        writes.sort_unstable();
        writes
    }

    /// Each write in turn claims what it reaches and no earlier one has.
    fn spread_writes(&mut self) {
        let Module { values, blocks, .. } = self.module;
        for write in self.writes() {
            let mut work = vec![(values[write].block, write + 1)];
            while let Some((block, start)) = work.pop() {
                let is_new = !self.own.contains_key(&start);
                if is_new && self.claim(start..blocks[block].values.end, write) {
                    let successors = blocks[block].successors.iter();
                    work.extend(successors.map(|&next| (next, blocks[next].values.start)));
                }
            }
        }
        let reached =
            self.calls().filter_map(|(call, callee)| Some((*self.own.get(&call)?, callee)));
        for (write, callee) in reached.sorted() {
            let mut work = vec![callee];
            while let Some(function) = work.pop() {
                if let Entry::Vacant(entry) = self.inherited.entry(function) {
                    entry.insert(write);
                    let calls = self.module.calls(function);
                    let early = calls.filter(|(call, _)| !self.own.contains_key(call));
                    work.extend(early.map(|(_, callee)| callee));
                }
            }
        }
    }

    /// Returns whether all of them were free.
    fn claim(&mut self, mut instructions: Range<usize>, write: usize) -> bool {
        instructions.all(|i| *self.own.entry(i).or_insert(write) == write)
    }

    fn before(&self, i: usize) -> Option<usize> {
        let function = self.module.blocks[self.module.values[i].block].function;
        self.own.get(&i).or(self.inherited.get(&function)).copied()
    }

    fn reasons(&self, load: usize) -> Vec<&'static str> {
        let mask = self.touched(load);
        let reasons = [
            ("byte", mask & self.classes.byte != 0),
            ("volatile", matches!(self.module.values[load].op, Op::Load { volatile: true })),
            ("write", mask & !self.classes.cacheable != 0 && self.before(load).is_some()),
        ];
        reasons.into_iter().filter_map(|(reason, holds)| holds.then_some(reason)).collect()
    }

    fn bases(&self) -> Vec<Json> {
        let Classes { byte, raw, cacheable, conflict, noalias } = self.classes;
        let (arenas, uavs) = (byte & noalias & !conflict, raw & !cacheable & !conflict);
        let (mut bases, mut constant) = (Vec::new(), 1);
        for (index, argument) in self.module.values[self.arguments.clone()].iter().enumerate() {
            let Op::Argument { space: Some(space), .. } = argument.op else { continue };
            let is = |class: u32| class >> index & 1 == 1;
            let earlier = |class: u32| (class & ((1 << index) - 1)).count_ones();
            let uav = if is(conflict) { uavs.count_ones() } else { earlier(uavs) };
            constant += u32::from(space == 4);
            let ids = match space {
                3 => Some([1; 3]),
                4 => Some([constant; 3]),
                _ if is(arenas) => Some([0, 13 + earlier(arenas), 13 + earlier(arenas)]),
                _ if is(byte) => Some([0, 8, 8]),
                _ if is(raw) => Some([0, 11, if is(cacheable) || uav > 7 { 11 } else { uav }]),
                _ => None,
            };
            let classes =
                [("byte", byte), ("cacheable", cacheable), ("conflict", conflict), ("raw", raw)];
            let classes = classes.iter().filter(|(_, class)| is(*class)).map(|(name, _)| name);
            bases.push(json!({
                "name": argument.name,
                "classes": classes.collect_vec(),
                "resource": ids.map(|[a, b, c]| json!({"default": a, "evergreen": b, "multi": c})),
            }));
        }
        bases
    }
}
