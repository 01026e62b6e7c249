//! Mutations of a text. Many keep its shape, so that they get past the parser.

use fastrand::Rng;
use itertools::Itertools;

const NUMBERS: &str = "0 1 2 3 7 8 31 32 33 63 64 65 127 128 255 256 1023 1024 1025 32768 65536 \
    1073741823 1073741824 2147483647 2147483648 4294967294 4294967295 4294967296 \
    9223372036854775807 9223372036854775808 18446744073709551615 99999999999999999999999999999999999999999 \
    -1 -128 -2147483648 -9223372036854775808";
const STRAYS: &str =
    "\" ' é \u{feff} \u{2028} \0 \r \n \t \\ { } ( ) [ ] < > /* // ; # : , . - = %";

/// One to three mutations. What is spliced in comes from the text itself or from `other`.
pub fn damage(text: &str, other: &str, random: &mut Rng) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.choice([1, 1, 1, 2, 2, 3]).unwrap() {
        let own = bytes.clone();
        let donor = if random.u8(..4) == 0 { other.as_bytes() } else { &own };
        match random.u8(..16) {
            _ if own.is_empty() || donor.is_empty() => {}
            0 | 1 => damage_bytes(&mut bytes, random),
            2..=5 => bytes = rearrange(lines(&own), &lines(donor), random),
            6 | 7 => bytes = rearrange(tokens(&own), &tokens(donor), random),
            8..=12 => bytes = substitute(tokens(&own), &tokens(donor), random),
            _ => {
                let numbers = NUMBERS.split(' ').map(str::as_bytes).collect_vec();
                let runs = own.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
                bytes = substitute(runs.collect(), &numbers, random);
            }
        }
    }
    bytes
}

fn damage_bytes(bytes: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..bytes.len());
    let stray = random.choice(STRAYS.split(' ').collect_vec()).unwrap();
    let noise = (0..random.usize(1..40)).map(|_| random.u8(..)).collect_vec();
    match random.u8(..8) {
        0 | 1 => bytes.truncate(at),
        2 => drop(bytes.drain(..at)),
        3 => bytes[at] = noise[0],
        4 => drop(bytes.splice(at..at, noise)),
        _ => drop(bytes.splice(at..at, stray.bytes())),
    }
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let is_inner = |byte: &u8| byte.is_ascii_alphanumeric() || b"_%@$!\"".contains(byte);
    text.chunk_by(|a, b| is_inner(a) && (is_inner(b) || *b == b'.') || *a == b'.' && is_inner(b))
        .collect()
}

fn rearrange<'t>(mut parts: Vec<&'t [u8]>, donor: &[&'t [u8]], random: &mut Rng) -> Vec<u8> {
    let (at, from) = (random.usize(..parts.len()), random.usize(..donor.len()));
    let near = parts.len().min(at + random.usize(2..6));
    match random.u8(..8) {
        0 | 1 => drop(parts.remove(at)),
        2 => drop(parts.drain(at..near)),
        3 => parts.swap(at, near - 1),
        4 => parts.insert(at, parts[at]),
        5 => parts[at] = donor[from],
        6 => drop(parts.splice(at..at, donor[from..].iter().copied().take(near - at))),
        _ => drop(parts.splice(at.., donor[from..].iter().copied())),
    }
    parts.concat()
}

/// Replaces a word by one of its kind: in one place, or wherever it is.
fn substitute<'t>(mut parts: Vec<&'t [u8]>, donor: &[&'t [u8]], random: &mut Rng) -> Vec<u8> {
    let kind = |word: &[u8]| match word {
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => Some(b'0'),
        [b'i', b'0'..=b'9', ..] => Some(b'i'),
        [b'a'..=b'z' | b'_', ..] => Some(b'a'),
        [b'A'..=b'Z', ..] => Some(b'A'),
        [sigil, _, ..] => Some(*sigil),
        _ => None,
    };
    let words = donor.iter().copied().filter(|word| kind(word).is_some()).collect_vec();
    if let Some(new) = random.choice(words)
        && let Some(at) =
            random.choice(parts.iter().positions(|old| kind(old) == kind(new)).collect_vec())
    {
        let (old, is_everywhere) = (parts[at], random.u8(..3) == 0);
        parts[at] = new;
        parts.iter_mut().filter(|part| is_everywhere && **part == old).for_each(|part| *part = new);
    }
    parts.concat()
}
