//! What the functors compute, for either solver.

mod patterns;

use crate::lang::{Arithmetic, BACKTRACKING, Functor, Numeric, Word, digits};
use crate::symbols::{Symbol, Symbols};

/// Text that doubles would fill any memory within one rule.
const MAX_CAT: usize = 64 << 20;

/// Wraps at 32 bits. Division by zero and negative powers have no value.
#[inline]
pub fn arithmetic(operator: Arithmetic, a: Word, b: Word) -> Option<Word> {
    Some(match operator {
        Arithmetic::Add => a.wrapping_add(b),
        Arithmetic::Subtract => a.wrapping_sub(b),
        Arithmetic::Multiply => a.wrapping_mul(b),
        Arithmetic::Divide | Arithmetic::Remainder if b == 0 => return None,
        Arithmetic::Divide => a.wrapping_div(b),
        Arithmetic::Remainder => a.wrapping_rem(b),
        Arithmetic::Power => a.wrapping_pow(b.try_into().ok()?),
        Arithmetic::And => a & b,
        Arithmetic::Or => a | b,
        Arithmetic::Xor => a ^ b,
        Arithmetic::ShiftLeft => a.wrapping_shl(b.cast_unsigned()),
        Arithmetic::ShiftRight => a.wrapping_shr(b.cast_unsigned()),
        Arithmetic::ShiftRightUnsigned => {
            a.cast_unsigned().wrapping_shr(b.cast_unsigned()).cast_signed()
        }
        Arithmetic::Min => a.min(b),
        Arithmetic::Max => a.max(b),
        _ => return rare_arithmetic(operator, a, b),
    })
}

pub fn float(word: Word) -> f32 {
    f32::from_bits(word.cast_unsigned())
}

pub fn from_float(value: f32) -> Word {
    value.to_bits().cast_signed()
}

/// Kept apart, so that the common operators stay small enough to inline.
#[inline(never)]
fn rare_arithmetic(operator: Arithmetic, a: Word, b: Word) -> Option<Word> {
    use Arithmetic::*;
    let (m, n, x, y) = (a.cast_unsigned(), b.cast_unsigned(), float(a), float(b));
    Some(match operator {
        LogicalAnd => (a != 0 && b != 0).into(),
        LogicalOr => (a != 0 || b != 0).into(),
        LogicalXor => ((a != 0) != (b != 0)).into(),
        TruncatedPower if b < 0 => Word::checked_div(1, a)?.pow(2 - n % 2),
        TruncatedPower | UnsignedPower => a.wrapping_pow(n),
        UnsignedDivide => m.checked_div(n)?.cast_signed(),
        UnsignedRemainder => m.checked_rem(n)?.cast_signed(),
        UnsignedMin => m.min(n).cast_signed(),
        UnsignedMax => m.max(n).cast_signed(),
        FloatAdd => from_float(x + y),
        FloatSubtract => from_float(x - y),
        FloatMultiply => from_float(x * y),
        FloatDivide => from_float(x / y),
        FloatPower => from_float(x.powf(y)),
        FloatMin => from_float(if y < x { y } else { x }),
        FloatMax => from_float(if x < y { y } else { x }),
        UnsignedLess => (m < n).into(),
        FloatLess => (x < y).into(),
        FloatAtMost => (x <= y).into(),
        FloatEqual => (x == y).into(),
        SignedToFloat => from_float(a as f32),
        UnsignedToFloat => from_float(m as f32),
        FloatToSigned => x as Word,
        FloatToUnsigned => x as i64 as Word,
        UnsignedKey => a ^ Word::MIN,
        FloatKey => a ^ (a >> 31 & Word::MAX),
        _ => unreachable!("`arithmetic` has the others"),
    })
}

#[inline(never)]
pub fn apply_to_text(functor: Functor, arguments: &[Word], symbols: &mut Symbols) -> Option<Word> {
    let text = |index: usize| &symbols[Symbol::from_word(arguments[index])];
    let result: String = match functor {
        Functor::Strlen => return Some(text(0).len() as Word),
        Functor::ToNumber => return integer(text(0))?.try_into().ok(),
        Functor::ToUnsigned => return u32::try_from(integer(text(0))?).ok().map(u32::cast_signed),
        Functor::ToFloat => return leading_float(text(0)).map(from_float),
        Functor::Contains => return Some(text(1).contains(text(0)).into()),
        Functor::Precedes => return Some((text(0) < text(1)).into()),
        Functor::Earlier => return Some(arguments[usize::from(text(1) < text(0))]),
        Functor::Later => return Some(arguments[usize::from(text(0) < text(1))]),
        Functor::Matches => match patterns::matches(text(0), text(1)) {
            Ok(answer) => return answer.map(Word::from),
            Err(patterns::Unsupported) => {
                symbols.intern(UNSUPPORTED_PATTERN);
                return None;
            }
        },
        Functor::ToString => arguments[0].to_string(),
        Functor::UnsignedToString => arguments[0].cast_unsigned().to_string(),
        Functor::FloatToString => format!("{:.6}", float(arguments[0])).to_lowercase(),
        Functor::Substr => {
            let bytes = text(0).as_bytes().get(arguments[1] as usize..).unwrap_or_default();
            String::from_utf8_lossy(&bytes[..bytes.len().min(arguments[2] as usize)]).into_owned()
        }
        Functor::Cat if (0..arguments.len()).map(|at| text(at).len()).sum::<usize>() > MAX_CAT => {
            symbols.intern(TOO_LONG);
            return None;
        }
        Functor::Cat => (0..arguments.len()).map(text).collect(),
        Functor::Arithmetic(operator) => return arithmetic(operator, arguments[0], arguments[1]),
    };
    Some(symbols.intern(&result).word())
}

/// A functor cannot stop a run, so it leaves one of these symbols as a mark.
const UNSUPPORTED_PATTERN: &str = "\0an unsupported pattern\0";
const TOO_LONG: &str = "\0a symbol that is too long\0";

/// What a functor could not do, so that rows may be missing.
pub fn failure(symbols: &Symbols) -> Option<String> {
    if symbols.contains(UNSUPPORTED_PATTERN) {
        return Some(format!(
            "{BACKTRACKING}, and a rule was given such a pattern, or one that is too large"
        ));
    }
    symbols
        .contains(TOO_LONG)
        .then(|| "a rule gave `cat` more than 64 MiB, which is the limit".into())
}

/// The integer that the text starts with, as C reads it.
fn integer(text: &str) -> Option<i64> {
    let text = text.trim_ascii_start();
    let (digits, base) = digits(text.strip_prefix(['-', '+']).unwrap_or(text));
    let end = digits.find(|digit: char| !digit.is_digit(base)).unwrap_or(digits.len());
    let magnitude = i64::from_str_radix(&digits[..end], base).ok()?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn leading_float(text: &str) -> Option<f32> {
    let text = text.trim_ascii_start();
    let end =
        text.find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c)).unwrap_or(text.len());
    text.parse().ok().or_else(|| (1..=end.min(100)).rev().find_map(|end| text[..end].parse().ok()))
}

/// The values of a `range`. Without a step it counts up or down by one, and a step of zero gives
/// only the first value.
pub fn range(numeric: Numeric, arguments: &[Word]) -> impl Iterator<Item = Word> + use<> {
    // Every value of the three types is exact as an `f64`.
    let value = |word: Word| match numeric {
        Numeric::Signed => f64::from(word),
        Numeric::Unsigned => word.cast_unsigned().into(),
        Numeric::Float => float(word).into(),
    };
    let (from, to) = (value(arguments[0]), value(arguments[1]));
    let step = arguments.get(2).map_or(if from <= to { 1.0 } else { -1.0 }, |&step| value(step));
    let is_float = numeric == Numeric::Float;
    let next = move |&at: &f64| {
        Some(if is_float { (at as f32 + step as f32).into() } else { at + step })
            .filter(|&next| next != at)
    };
    std::iter::successors(Some(from), next)
        .take_while(move |&at| if step == 0.0 { at != to } else { (to - at) * step > 0.0 })
        .map(move |at| if is_float { from_float(at as f32) } else { at as i64 as Word })
}
