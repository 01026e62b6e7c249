//! Runs the function `@f` of a generated program, with poison as LLVM defines it.

use std::collections::HashMap;

use itertools::{Itertools, izip};

/// A value's lanes in order, with the fields of a struct end to end. `None` is poison.
type Lanes = Vec<Option<u64>>;

/// The numbers that the program shows, or the instruction whose behaviour is undefined.
pub fn run(module: &str) -> Result<Vec<u64>, String> {
    let body = module.split_once("define void @f() {\n").unwrap().1;
    let lines = body.lines().map(str::trim).collect_vec();
    let mut machine = Machine::default();
    let (mut from, mut block) = ("", "entry");
    loop {
        let start = lines.iter().position(|line| line.strip_suffix(':') == Some(block)).unwrap();
        let phis = lines[start + 1..].iter().map_while(|line| line.split_once(" = phi "));
        let inputs = phis.map(|(name, rest)| (name, machine.input(rest, from))).collect_vec();
        let rest = &lines[start + 1 + inputs.len()..];
        machine.values.extend(inputs);
        for &line in rest {
            let (name, text) = line.split_once(" = ").unwrap_or(("", line));
            let (opcode, text) = text.split_once(' ').unwrap();
            let undefined = || line.to_owned();
            match (opcode, &items(text)[..]) {
                ("ret", _) => return Ok(machine.shown),
                ("br", targets) => {
                    let taken = match targets {
                        [only] => only,
                        _ => {
                            &targets
                                [2 - machine.typed(targets[0])[0].ok_or_else(undefined)? as usize]
                        }
                    };
                    (from, block) = (block, taken.strip_prefix("label %").unwrap());
                    break;
                }
                _ => {
                    let result = machine.execute(opcode, text).ok_or_else(undefined)?;
                    machine.values.insert(name, result);
                }
            }
        }
    }
}

/// Splits at the separators that no bracket encloses.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from("<[{(".contains(c)) - i32::from(">]})".contains(c));
        c == separator && depth == 0
    });
    parts.map(str::trim).collect()
}

fn items(text: &str) -> Vec<&str> {
    split(text, ',')
}

/// Parts `TYPE rest`.
fn take_type(text: &str) -> (&str, &str) {
    let (ty, rest) = text.split_at(split(text, ' ')[0].len());
    (ty, rest.trim_start().trim_start_matches("noundef "))
}

fn inside(text: &str) -> &str {
    text[1..text.len() - 1].trim()
}

/// The bits of each lane of a type.
fn widths(ty: &str) -> Vec<u32> {
    match ty.as_bytes()[0] {
        b'{' => items(inside(ty)).into_iter().flat_map(widths).collect(),
        b'<' | b'[' => {
            let (count, element) = inside(ty).split_once(" x ").unwrap();
            widths(element).repeat(count.parse().unwrap())
        }
        b'p' => vec![64],
        _ => vec![ty[1..].parse().unwrap()],
    }
}

/// The lanes of the member that `path` leads to.
fn member(mut ty: &str, path: &[&str]) -> std::ops::Range<usize> {
    let mut first = 0;
    for index in path.iter().map(|index| index.parse::<usize>().unwrap()) {
        let members = match inside(ty).split_once(" x ") {
            Some((_, element)) if ty.starts_with('[') => vec![element; index + 1],
            _ => items(inside(ty)),
        };
        first += members[..index].iter().map(|ty| widths(ty).len()).sum::<usize>();
        ty = members[index];
    }
    first..first + widths(ty).len()
}

fn wrap(number: i128, bits: u32) -> u64 {
    number as u64 & u64::MAX >> (64 - bits)
}

fn signed(number: u64, bits: u32) -> i128 {
    ((number << (64 - bits)) as i64 >> (64 - bits)).into()
}

/// One lane of a binary operation. The outer `None` is undefined behaviour.
fn binary(operation: &str, a: Option<u64>, b: Option<u64>, bits: u32) -> Option<Option<u64>> {
    let is_signed = matches!(operation, "sdiv" | "srem");
    if is_signed || matches!(operation, "udiv" | "urem") {
        let may_be_least = a.is_none_or(|a| a == 1 << (bits - 1));
        if b? == 0 || is_signed && signed(b?, bits) == -1 && may_be_least {
            return None;
        }
    }
    let Some((a, b)) = a.zip(b) else { return Some(None) };
    let (x, y) = (signed(a, bits), signed(b, bits));
    let result = match operation {
        "add" => x + y,
        "mul" => x * y,
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "udiv" => (a / b).into(),
        "urem" => (a % b).into(),
        "sdiv" => x / y,
        "srem" => x % y,
        "icmp" => (a < b).into(),
        "umax" => a.max(b).into(),
        "carry" => (wrap(x + y, bits) < a).into(),
        _ => panic!("unknown operation `{operation}`"),
    };
    Some(Some(wrap(result, bits)))
}

fn lane_wise(operation: &str, a: &Lanes, b: &Lanes, bits: u32) -> Option<Lanes> {
    izip!(a, b).map(|(&a, &b)| binary(operation, a, b, bits)).collect()
}

#[derive(Default)]
struct Machine<'t> {
    values: HashMap<&'t str, Lanes>,
    shown: Vec<u64>,
}

impl Machine<'_> {
    fn typed(&self, text: &str) -> Lanes {
        let (ty, value) = take_type(text);
        self.value(ty, value)
    }

    fn value(&self, ty: &str, text: &str) -> Lanes {
        let every = |lane| vec![lane; widths(ty).len()];
        match text {
            "poison" => every(None),
            "zeroinitializer" | "false" | "@buffer" => every(Some(0)),
            "true" => every(Some(1)),
            _ if text.starts_with('%') => self.values[text].clone(),
            _ if let Some(lane) = text.strip_prefix("splat ") => every(self.typed(inside(lane))[0]),
            _ if let Ok(number) = text.parse() => every(Some(wrap(number, widths(ty)[0]))),
            _ => items(inside(text)).into_iter().flat_map(|member| self.typed(member)).collect(),
        }
    }

    fn input(&self, phi: &str, from: &str) -> Lanes {
        let (ty, inputs) = take_type(phi);
        let mut inputs = items(inputs).into_iter().map(|input| items(inside(input)));
        self.value(ty, inputs.find(|input| &input[1][1..] == from).unwrap()[0])
    }

    /// `None` is undefined behaviour.
    fn execute(&mut self, opcode: &str, text: &str) -> Option<Lanes> {
        if opcode == "call" {
            return self.call(text);
        }
        let (text, target) = text.split_once(" to ").unwrap_or((text, ""));
        let parts = items(text.trim_start_matches("ult "));
        let (ty, mut first) = (take_type(parts[0]).0, self.typed(parts[0]));
        let (bits, operand) = (widths(ty)[0], |k: usize| self.typed(parts[k]));
        let pick = |lanes: &Lanes, index: Option<u64>| *lanes.get(index? as usize)?;
        Some(match opcode {
            "freeze" => first.iter().map(|lane| lane.or(Some(0))).collect(),
            "zext" | "trunc" => {
                first.iter().map(|&lane| Some(wrap(lane?.into(), widths(target)[0]))).collect()
            }
            "bitcast" => {
                let spread = |&lane: &Option<u64>| (0..bits).map(move |bit| Some(lane? >> bit & 1));
                let all = first.iter().flat_map(spread).collect_vec();
                let gather = |lane: &[Option<u64>]| {
                    lane.iter().rev().try_fold(0, |number, &bit| Some(number << 1 | bit?))
                };
                all.chunks(widths(target)[0] as usize).map(gather).collect()
            }
            "select" => izip!(first.into_iter().cycle(), operand(1), operand(2))
                .map(|(condition, a, b)| if condition? == 1 { a } else { b })
                .collect(),
            "shufflevector" => {
                first.extend(operand(1));
                operand(2).into_iter().map(|index| pick(&first, index)).collect()
            }
            "extractelement" => vec![pick(&first, operand(1)[0])],
            "insertelement" => {
                match operand(2)[0].and_then(|index| first.get_mut(index as usize)) {
                    Some(lane) => *lane = operand(1)[0],
                    None => first.fill(None),
                }
                first
            }
            "extractvalue" => first[member(ty, &parts[1..])].to_vec(),
            "insertvalue" => {
                first[member(ty, &parts[2..])].copy_from_slice(&operand(1));
                first
            }
            _ => lane_wise(opcode, &first, &self.value(ty, parts[1]), bits)?,
        })
    }

    fn call(&mut self, text: &str) -> Option<Lanes> {
        let (result, rest) = take_type(text.trim_start_matches("noundef "));
        let (callee, arguments) = rest.split_at(rest.find('(').unwrap());
        let texts = items(inside(arguments));
        let arguments = texts.iter().map(|text| self.typed(text)).collect_vec();
        if izip!(&texts, &arguments).any(|(text, v)| text.contains("noundef") && v.contains(&None))
        {
            return None;
        }
        let positions = |k: usize, count: usize| {
            let [vstride, width, stride, offset] =
                [0, 1, 2, 3].map(|n| arguments[k + n][0].map(|number| number as usize));
            let at = |i| Some(offset? / 4 + i / width? * vstride? + i % width? * stride?);
            (0..count).map(at).collect::<Option<Vec<_>>>()
        };
        let (a, b) = (&arguments[0], &arguments[arguments.len().min(2) - 1]);
        let lanes = match callee.trim_start_matches("@llvm.").trim_start_matches("genx.") {
            "@show" => {
                self.shown.push(a[0]?);
                Vec::new()
            }
            name if name.starts_with("masked.store") => {
                for (&lane, &enabled) in izip!(a, &arguments[2]) {
                    self.shown.extend(if enabled? == 1 { Some(lane?) } else { None });
                }
                Vec::new()
            }
            name if name.starts_with("umax") => lane_wise("umax", a, b, 32)?,
            name if name.starts_with("addc") => {
                [lane_wise("carry", a, b, 32)?, lane_wise("add", a, b, 32)?].concat()
            }
            name if name.starts_with("rdregion") => {
                positions(1, widths(result).len())?.into_iter().map(|at| a[at]).collect()
            }
            _ => {
                let (mut whole, enabled) = (a.clone(), arguments[7].iter().cycle());
                for (at, &new, enabled) in izip!(positions(2, b.len())?, b, enabled) {
                    whole[at] = enabled.and_then(|on| if on == 1 { new } else { whole[at] });
                }
                whole
            }
        };
        (!text.starts_with("noundef") || !lanes.contains(&None)).then_some(lanes)
    }
}
