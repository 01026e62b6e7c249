//! The checks of types that facts and rules rely on. LLVM's verifier makes many more.

use crate::diagnostic::Fault;
use crate::ir::{Detail, Function, Kind, Shape, Type, Unit, ValueId};
use crate::symbols::Symbols;

/// `result` is the type that the function returns.
pub fn check_types(
    unit: &Unit,
    function: &Function,
    result: Type,
    symbols: &Symbols,
) -> Result<(), Fault> {
    for id in function.values.iter() {
        let value = &unit.values[id];
        let problem = match value.opcode {
            Some(_) if is_stranded(unit, id, symbols) => {
                Some("nothing may come between a `musttail` call and its `ret`".into())
            }
            Some(opcode) => misfit(unit, id, &symbols[opcode], result).map(str::to_owned),
            None if value.kind == Kind::Constant
                && !fits(value.span.of(unit.text), unit.types.shape(value.ty)) =>
            {
                Some(format!("this is not a constant of type `{}`", &symbols[value.ty]))
            }
            None => None,
        };
        if let Some(problem) = problem {
            return Err(Fault::new(value.span, problem));
        }
    }
    Ok(())
}

/// Whether this is a `musttail` call that is not followed by its return.
fn is_stranded(unit: &Unit, call: ValueId, symbols: &Symbols) -> bool {
    let opcode = |after: usize| unit.values[call + after].opcode.map(|opcode| &symbols[opcode]);
    matches!(unit.details(call), [Detail::Flag(word), ..] if &symbols[*word] == "musttail")
        && !unit.values[call].kind.is_terminator()
        && opcode(if opcode(1) == Some("bitcast") { 2 } else { 1 }) != Some("ret")
}

fn misfit(unit: &Unit, instruction: ValueId, opcode: &str, result: Type) -> Option<&'static str> {
    let types = &unit.types;
    let ty = |index: usize| {
        unit.operands(instruction).get(index).map(|&operand| unit.values[operand].ty)
    };
    let scalar = |index| ty(index).map(|ty| types.shape(types.scalar(ty)));
    let is_pointer = |index| matches!(scalar(index), Some(Shape::Pointer { .. }));
    let is_bit = |index| matches!(scalar(index), Some(Shape::Integer(1)));
    let bits = |ty: Option<Type>| {
        if let &Shape::Integer(bits) = types.shape(types.scalar(ty?)) { Some(bits) } else { None }
    };
    let widths = || bits(ty(0)).zip(bits(Some(unit.values[instruction].ty)));
    let (holds, problem) = match opcode {
        "load" | "getelementptr" | "cmpxchg" | "atomicrmw" => {
            (is_pointer(0), "the address must be a pointer")
        }
        "store" => (is_pointer(1), "the address must be a pointer"),
        "br" => (
            ty(0).is_none_or(|ty| *types.shape(ty) == Shape::Integer(1)),
            "the condition must be an `i1`",
        ),
        "icmp" => {
            (is_pointer(0) || bits(ty(0)).is_some(), "this operation takes integers or pointers")
        }
        "zext" | "sext" => {
            (widths().is_some_and(|(from, to)| from < to), "this must make an integer wider")
        }
        "trunc" => {
            (widths().is_some_and(|(from, to)| from > to), "this must make an integer narrower")
        }
        "select" => {
            (is_bit(0) && ty(1) == ty(2), "a `select` takes an `i1` and two values of one type")
        }
        "ret" => (
            ty(0).map_or(types.is_void(result), |ty| ty == result),
            "the function returns another type",
        ),
        "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr"
        | "and" | "or" | "xor" => {
            (matches!(scalar(0), Some(Shape::Integer(_))), "this operation takes integers")
        }
        "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fneg" | "fcmp" => (
            matches!(scalar(0), Some(Shape::Float { .. })),
            "this operation takes floating-point values",
        ),
        _ => return None,
    };
    (!holds).then_some(problem)
}

fn fits(constant: &str, shape: &Shape) -> bool {
    match (constant.as_bytes(), shape) {
        (_, Shape::Opaque(_)) => true, // Metadata can wrap any value.
        (b"true" | b"false", _) => *shape == Shape::Integer(1),
        (b"null" | [b'@', ..], _) => matches!(shape, Shape::Pointer { .. }),
        ([b'0', b'x', ..], _) => matches!(shape, Shape::Float { .. }),
        ([b'0'..=b'9' | b'-', ..], Shape::Integer(_)) => !constant.contains('.'),
        ([b'0'..=b'9' | b'-', ..], _) => {
            matches!(shape, Shape::Float { .. }) && constant.contains('.')
        }
        _ => true,
    }
}
