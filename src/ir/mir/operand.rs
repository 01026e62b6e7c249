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
    /// Only register allocation marks a register so.
    pub is_renamable: bool,
}

/// `%5`, `%5.sub_8bit` or `%5:gr32`.
pub struct Virtual<'t> {
    /// Up to any `(tied-def 0)` or `(s32)`.
    pub spelled: &'t str,
    pub name: &'t str,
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

const NOT_REGISTERS: [&str; 8] =
    ["bb", "subreg", "stack", "fixed-stack", "const", "jump-table", "ir", "ir-block"];

#[inline]
fn word(text: &str) -> (&str, &str) {
    let belongs = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    text.split_at(text.bytes().position(|byte| !belongs(byte)).unwrap_or(text.len()))
}

fn is_instruction_flag(word: &str) -> bool {
    // The opcodes that start with a small letter, as `t2ADDri` does, go on with a capital.
    word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
}

impl<'t> Operand<'t> {
    #[inline]
    fn new(whole: &'t str, access: Access) -> Self {
        let mut operand = Self { text: whole, whole, access, is_renamable: false };
        while operand.text.starts_with(|first: char| first.is_ascii_lowercase()) {
            let (flag, rest) = word(operand.text);
            match flag {
                "implicit-def" | "def" => operand.access = Access::Write,
                "undef" if operand.access == Access::Read => operand.access = Access::Ignore,
                "renamable" => operand.is_renamable = true,
                "killed" | "implicit" | "dead" | "undef" | "internal" | "early-clobber"
                | "debug-use" => {}
                _ => break,
            }
            operand.text = rest.trim_ascii_start();
        }
        operand
    }

    #[inline]
    pub fn as_virtual(&self) -> Option<Virtual<'t>> {
        let (name, mut rest) = word(self.text.strip_prefix('%')?);
        let mut suffix = |mark| {
            let found;
            (found, rest) = word(rest.strip_prefix(mark)?);
            Some(found)
        };
        let (subregister, class) = (suffix('.'), suffix(':'));
        let spelled = &self.text[..self.text.len() - rest.len()];
        let is_other = subregister.is_some() && NOT_REGISTERS.contains(&name);
        (!is_other).then_some(Virtual { spelled, name, subregister, class })
    }

    /// The name with its `$`.
    #[inline]
    pub fn as_physical(&self) -> Option<&'t str> {
        let (name, _) = word(self.text.strip_prefix('$')?);
        (name != "noreg").then(|| &self.text[..=name.len()])
    }

    pub fn is_mask(&self) -> bool {
        let (name, rest) = word(self.text);
        name.starts_with(char::is_alphabetic) && (rest.is_empty() || name == "CustomRegMask")
    }
}

impl<'t> Parts<'t> {
    pub fn split(&mut self, line: &'t str) -> Result<(), Mistake<'t>> {
        self.operands.clear();
        self.flags.clear();
        (self.location, self.memory, self.opens_bundle) = (None, None, false);
        let mut rest = line;
        if Operand::new(line, Access::Write).text.starts_with(['%', '$']) {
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
            while let (_, after) = item(rest.trim_start_matches([':', ',']))?
                && {
                    rest = after;
                    after.starts_with(',')
                }
            {}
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
            let (text, after) = item(rest)?;
            match text.as_bytes() {
                [] if is_first && !after.starts_with(',') => {}
                [] => return Err(("expected an operand", after)),
                [b'd' | b'p' | b'h' | b'c' | b'm', ..] if self.trailer(text) => {}
                _ => self.operands.push(Operand::new(text, access)),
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

/// One operand, without white space or a comment after it, and the rest from the mark that ends it.
#[inline]
fn item(text: &str) -> Result<(&str, &str), Mistake<'_>> {
    const MARKS: [bool; 256] = {
        let (mut table, marks, mut index) = ([false; 256], b",=;:(){}\"/", 0);
        while index < marks.len() {
            table[marks[index] as usize] = true;
            index += 1;
        }
        table
    };
    let text = text.trim_ascii_start();
    let bytes = text.as_bytes();
    let (mut at, mut depth, mut comment) = (0, 0u32, None);
    while at < bytes.len() {
        if MARKS[bytes[at] as usize] {
            match bytes[at] {
                b'"' => {
                    at += 1 + text[at + 1..]
                        .find('"')
                        .ok_or(("this quote is never closed", &text[at..]))?
                }
                b'/' if bytes.get(at + 1) == Some(&b'*') => {
                    comment.get_or_insert(at);
                    at += 1 + text[at..]
                        .find("*/")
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
    Ok((text[..comment.unwrap_or(at)].trim_ascii_end(), &text[at..]))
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
