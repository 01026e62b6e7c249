//! Reads the first function of a MIR file. Shares no code with passlog's reader.

use std::collections::BTreeMap;

pub struct Function<'a> {
    /// The size of each stack object, by its id.
    pub stack: BTreeMap<u64, usize>,
    pub blocks: Vec<Block<'a>>,
}

pub struct Block<'a> {
    /// As an operand names it, less the `%`.
    pub label: &'a str,
    pub successors: Vec<&'a str>,
    pub liveins: Vec<&'a str>,
    pub code: Vec<Instruction<'a>>,
}

pub struct Instruction<'a> {
    pub text: &'a str,
    pub opcode: &'a str,
    /// `MOV64mi32` is the operation `MOV`, 64 bits wide, in the form `mi32`.
    pub parts: (&'a str, u32, &'a str),
    pub result: Option<Register<'a>>,
    pub operands: Vec<Operand<'a>>,
    pub implicit_uses: Vec<Register<'a>>,
    pub implicit_results: Vec<Register<'a>>,
}

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Register(Register<'a>),
    Number(i64),
    Block(&'a str),
    Stack(u64),
    Other,
}

#[derive(Clone, Copy)]
pub struct Register<'a> {
    pub name: &'a str,
    pub part: Option<&'a str>,
    /// Marked `killed` or `dead`.
    pub ends: bool,
    pub is_undef: bool,
}

impl<'a> Instruction<'a> {
    pub fn uses(&self) -> impl Iterator<Item = Register<'a>> {
        let explicit = self.operands.iter().filter_map(|operand| match operand {
            Operand::Register(register) => Some(register),
            _ => None,
        });
        explicit.chain(&self.implicit_uses).copied()
    }

    pub fn results(&self) -> impl Iterator<Item = Register<'a>> {
        self.result.iter().chain(&self.implicit_results).copied()
    }
}

pub fn parse(module: &str) -> Function<'_> {
    let (head, body) = module.split_once("\nbody:").expect("a function has a body");
    let objects = head.split_once("\nstack:").map_or("", |(_, rest)| rest).lines().skip(1);
    let objects = objects.take_while(|line| line.starts_with(' '));
    let stack = objects.map(|line| (field(line, "id: "), field(line, "size: ") as usize)).collect();

    let mut blocks = Vec::<Block>::new();
    let lines = body.lines().skip(1).take_while(|&line| line != "...");
    for line in lines.map(|line| line.split(';').next().unwrap().trim()) {
        if line.starts_with("bb.") {
            let label = line.split([' ', ':']).next().unwrap();
            blocks.push(Block { label, successors: vec![], liveins: vec![], code: vec![] });
        } else if let Some(list) = line.strip_prefix("successors:") {
            let labels = list.split('%').skip(1).filter_map(|item| item.split([',', '(']).next());
            blocks.last_mut().unwrap().successors.extend(labels);
        } else if let Some(list) = line.strip_prefix("liveins:") {
            blocks.last_mut().unwrap().liveins.extend(list.split(',').map(str::trim));
        } else if !line.is_empty() {
            blocks.last_mut().unwrap().code.push(instruction(line));
        }
    }
    Function { stack, blocks }
}

fn field(line: &str, key: &str) -> u64 {
    let value = line.split_once(key).and_then(|(_, rest)| rest.split([',', ' ']).next());
    value.and_then(|value| value.parse().ok()).unwrap_or_else(|| panic!("no `{key}` in {line}"))
}

fn instruction(text: &str) -> Instruction<'_> {
    let line = text.split(" :: ").next().unwrap();
    let (result, line) = line.split_once(" = ").map_or((None, line), |(l, r)| (Some(l), r));
    let (opcode, list) = line.split_once(' ').unwrap_or((line, ""));
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (operation, rest) = opcode.split_at(opcode.find(is_digit).unwrap_or(opcode.len()));
    let form = rest.trim_start_matches(is_digit);
    let bits = rest[..rest.len() - form.len()].parse().unwrap_or(64);

    let (mut operands, mut implicit_uses, mut implicit_results) = (vec![], vec![], vec![]);
    for item in list.split(", ").filter(|item| !item.is_empty()) {
        match item.split(' ').next() {
            Some("implicit") => implicit_uses.push(register(item)),
            Some("implicit-def") => implicit_results.push(register(item)),
            _ => operands.push(operand(item)),
        }
    }
    let (parts, result) = ((operation, bits, form), result.map(register));
    Instruction { text, opcode, parts, result, operands, implicit_uses, implicit_results }
}

fn operand(item: &str) -> Operand<'_> {
    match item.rsplit(' ').next().unwrap() {
        "$noreg" => Operand::Number(0),
        word if word.starts_with("%bb.") => Operand::Block(&word[1..]),
        word if word.starts_with("%stack.") => Operand::Stack(field(word, "%stack.")),
        word if word.starts_with("%subreg.") => Operand::Other,
        word if word.starts_with(['%', '$']) => Operand::Register(register(item)),
        word => word.parse().map_or(Operand::Other, Operand::Number),
    }
}

fn register(item: &str) -> Register<'_> {
    let (flags, word) = item.rsplit_once(' ').unwrap_or(("", item));
    let word = word.split([':', '(']).next().unwrap();
    let (name, part) = word.split_once('.').map_or((word, None), |(name, part)| (name, Some(part)));
    let ends = flags.contains("killed") || flags.contains("dead");
    Register { name, part, ends, is_undef: flags.contains("undef") }
}
