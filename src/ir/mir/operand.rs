//! Splits one line of a body into its parts. The engine's own templates are read by this too.

use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// It is marked `undef`, so the value does not matter.
    Ignore,
    Write,
}

#[derive(Clone, Copy)]
pub struct Operand<'t> {
    /// Without flags or a comment.
    pub text: &'t str,
    /// With its flags.
    pub whole: &'t str,
    pub access: Access,
    pub register: Option<Virtual<'t>>,
    /// Only register allocation marks a register so.
    pub is_renamable: bool,
}

/// `%5`, `%5.sub_8bit` or `%5:gr32`.
#[derive(Clone, Copy)]
pub struct Virtual<'t> {
    /// Up to any `(tied-def 0)` or `(s32)`.
    pub spelled: &'t str,
    pub name: &'t str,
    /// `None` for a name such as `%row`. One too large to be right is `u32::MAX`.
    pub number: Option<u32>,
    pub subregister: Option<&'t str>,
    pub class: Option<&'t str>,
}

#[derive(Default)]
pub struct Parts<'t> {
    /// Those before the `=`, and then those after the opcode.
    pub operands: Vec<Operand<'t>>,
    pub defined: usize,
    pub flags: SmallVec<[&'t str; 4]>,
    pub opcode: &'t str,
    pub location: Option<&'t str>,
    /// From their ` :: `.
    pub memory: Option<&'t str>,
    pub opens_bundle: bool,
}

/// What is wrong, and the rest of the line from there.
pub type Mistake<'t> = (&'static str, &'t str);

/// What the bytes of a line are to the reader.
const WORD: u8 = 1;
const MARK: u8 = 2;
static CLASSES: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' => WORD,
            b',' | b'=' | b';' | b':' | b'(' | b')' | b'{' | b'}' | b'"' | b'/' => MARK,
            _ => 0,
        };
        byte += 1;
    }
    table
};

#[inline(always)]
fn word_end(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && CLASSES[bytes[at] as usize] == WORD {
        at += 1;
    }
    at
}

#[inline(always)]
fn word(text: &str) -> (&str, &str) {
    text.split_at(word_end(text.as_bytes(), 0))
}

fn is_instruction_flag(word: &str) -> bool {
    // The opcodes that start with a small letter, as `t2ADDri` does, go on with a capital.
    word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
}

impl<'t> Operand<'t> {
    /// Reads the operand that `text` starts with, and returns the rest from the mark that ends it.
    #[inline(always)]
    fn read(text: &'t str, mut access: Access) -> Result<(Self, &'t str), Mistake<'t>> {
        let (mut rest, mut is_renamable) = (text, false);
        while rest.as_bytes().first().is_some_and(u8::is_ascii_lowercase) {
            let (flag, after) = word(rest);
            match flag {
                "implicit-def" | "def" => access = Access::Write,
                "undef" if access == Access::Read => access = Access::Ignore,
                "renamable" => is_renamable = true,
                "killed" | "implicit" | "dead" | "undef" | "internal" | "early-clobber"
                | "debug-use" => {}
                _ => break,
            }
            rest = after.trim_ascii_start();
        }
        let register = Virtual::read(rest);
        let known = register.map_or(0, |register| register.spelled.len());
        let (length, end) = match rest.as_bytes().get(known) {
            None | Some(b',') => (known, known),
            _ => item(rest, known)?,
        };
        let whole = &text[..text.len() - rest.len() + length];
        Ok((Self { text: &rest[..length], whole, access, register, is_renamable }, &rest[end..]))
    }

    /// The name with its `$`.
    #[inline]
    pub fn as_physical(&self) -> Option<&'t str> {
        let (name, _) = word(self.text.strip_prefix('$')?);
        (name != "noreg").then(|| &self.text[..=name.len()])
    }

    pub fn is_mask(&self) -> bool {
        let is_name = self.text.as_bytes().first().is_some_and(u8::is_ascii_alphabetic);
        is_name && matches!(word(self.text), (_, "") | ("CustomRegMask", _))
    }
}

impl<'t> Virtual<'t> {
    #[inline(always)]
    fn read(text: &'t str) -> Option<Self> {
        let bytes = text.as_bytes();
        if bytes.first() != Some(&b'%') {
            return None;
        }
        let (mut at, mut number) = (1, 0u32);
        while let Some(&digit @ b'0'..=b'9') = bytes.get(at) {
            number = number.saturating_mul(10).saturating_add(u32::from(digit - b'0'));
            at += 1;
        }
        let number = (at > 1).then_some(number);
        if number.is_none() {
            at = word_end(bytes, at);
        }
        let name = &text[1..at];
        let mut suffix = |mark| {
            let start = (bytes.get(at) == Some(&mark)).then_some(at + 1)?;
            at = word_end(bytes, start);
            Some(&text[start..at])
        };
        let (subregister, class) = (suffix(b'.'), suffix(b':'));
        let is_other = || {
            matches!(
                name,
                "bb" | "subreg"
                    | "stack"
                    | "fixed-stack"
                    | "const"
                    | "jump-table"
                    | "ir"
                    | "ir-block"
            )
        };
        let register = Self { spelled: &text[..at], name, number, subregister, class };
        (number.is_some() || subregister.is_none() || !is_other()).then_some(register)
    }
}

impl<'t> Parts<'t> {
    pub fn split(&mut self, line: &'t str) -> Result<(), Mistake<'t>> {
        self.operands.clear();
        self.flags.clear();
        (self.location, self.memory, self.opens_bundle) = (None, None, false);
        let mut rest = line;
        let defines = match line.as_bytes() {
            [b'%' | b'$', ..] => true,
            [b'a'..=b'z', ..] => Operand::read(line, Access::Write)?.0.text.starts_with(['%', '$']),
            _ => false,
        };
        if defines {
            rest = self.list(line, Access::Write)?;
            rest = rest.strip_prefix('=').ok_or(("expected `=`", rest))?.trim_ascii_start();
        }
        self.defined = self.operands.len();
        loop {
            let (found, after) = word(rest);
            if !found.starts_with(char::is_alphabetic) {
                return Err(("expected an opcode", rest));
            }
            (self.opcode, rest) = (found, after.trim_ascii_start());
            if !is_instruction_flag(found) || !rest.starts_with(char::is_alphabetic) {
                break;
            }
            self.flags.push(found);
        }
        rest = self.list(rest, Access::Read)?;
        if rest.starts_with("::") {
            let start = line[..line.len() - rest.len()].trim_ascii_end().len();
            while rest.starts_with([':', ',']) {
                rest = rest.trim_start_matches([':', ',']);
                rest = &rest[item(rest, 0)?.1..];
            }
            self.memory = Some(line[start..line.len() - rest.len()].trim_ascii_end());
        }
        self.opens_bundle = rest.starts_with('{');
        if rest.is_empty() || rest.starts_with([';', '{']) {
            Ok(())
        } else {
            Err(("expected `,` or the end of the line", rest))
        }
    }

    /// Returns what follows the operands.
    fn list(&mut self, mut rest: &'t str, access: Access) -> Result<&'t str, Mistake<'t>> {
        let mut is_first = true;
        loop {
            let (operand, after) = Operand::read(rest.trim_ascii_start(), access)?;
            match operand.text.as_bytes() {
                [] if is_first && !after.starts_with(',') => {}
                [] => return Err(("expected an operand", after)),
                [b'd' | b'p' | b'h' | b'c' | b'm', ..] if self.trailer(operand.text) => {}
                _ => self.operands.push(operand),
            }
            let Some(more) = after.strip_prefix(',') else { return Ok(after) };
            (rest, is_first) = (more, false);
        }
    }

    /// Takes what only looks like an operand.
    fn trailer(&mut self, text: &'t str) -> bool {
        match word(text) {
            ("debug-location", node) => self.location = Some(node.trim_ascii_start()),
            (
                "debug-instr-number"
                | "deactivation-symbol"
                | "pre-instr-symbol"
                | "post-instr-symbol"
                | "pcsections"
                | "heap-alloc-marker"
                | "cfi-type"
                | "mmra",
                _,
            ) => {}
            _ => return false,
        }
        true
    }
}

/// Goes on from `at` in an operand. Returns its length without white space or a comment after it,
/// and where the mark is that ends it.
fn item(text: &str, mut at: usize) -> Result<(usize, usize), Mistake<'_>> {
    let (bytes, mut depth, mut comment) = (text.as_bytes(), 0u32, None);
    while at < bytes.len() {
        if CLASSES[bytes[at] as usize] == MARK {
            match bytes[at] {
                b'"' => {
                    at += 1 + text[at + 1..]
                        .find('"')
                        .ok_or(("this quote is never closed", &text[at..]))?
                }
                b'/' if bytes.get(at + 1) == Some(&b'*') => {
                    comment.get_or_insert(at);
                    at += 1 + bytes[at..]
                        .windows(2)
                        .position(|pair| pair == b"*/")
                        .ok_or(("this comment is never closed", &text[at..]))?;
                }
                b'(' => depth += 1,
                b'{' if text[..at].ends_with('!') || depth > 0 => depth += 1,
                b')' | b'}' if depth > 0 => depth -= 1,
                b')' | b'}' => return Err(("this bracket was never opened", &text[at..])),
                b',' | b'=' | b';' | b'{' if depth == 0 => break,
                b':' if depth == 0 && bytes.get(at + 1) == Some(&b':') => break,
                _ => {}
            }
        }
        at += 1;
    }
    if depth > 0 {
        return Err(("a bracket here is never closed", text));
    }
    Ok((bytes[..comment.unwrap_or(at)].trim_ascii_end().len(), at))
}

/// The physical registers that one instruction names. A call's mask is `None`, which may be any.
pub fn physical_registers(line: &str) -> Vec<(Option<&str>, Access)> {
    let mut parts = Parts::default();
    // A mistake is reported when the output is read again.
    let _ = parts.split(line);
    let register = |operand: &Operand<'_>| operand.as_physical().is_some() || operand.is_mask();
    let access = |operand: &Operand| if operand.is_mask() { Access::Write } else { operand.access };
    let named = parts.operands.iter().filter(|operand| register(operand));
    named.map(|operand| (operand.as_physical(), access(operand))).collect()
}
