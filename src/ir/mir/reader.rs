//! The reader's state, and one function from start to end.

use super::blocks::Outline;
use super::document::{Frame, lines, span_of};
use super::operand::Parts;
use super::registers::Scope;
use crate::diagnostic::{Fault, Span};
use crate::ir::verify::verify;
use crate::ir::{Definition, Flow, Function, Landing, Run, Type, Unit};
use crate::symbols::{Symbol, Symbols};

pub struct Reader<'a, 't> {
    pub unit: Unit<'t>,
    pub symbols: &'a mut Symbols,
    pub barriers: &'a [Symbol],
    pub void: Type,
    /// The type of whatever has no register class.
    pub classless: Type,
    pub frame: Frame,
    pub scope: Scope<'t>,
    pub outlines: Vec<Outline<'t>>,
    pub frozen: Option<&'static str>,
    pub wrong_stage: Option<(Span, &'static str)>,
}

pub fn read<'t>(
    text: &'t str,
    definitions: &[Definition],
    barriers: &[Symbol],
    symbols: &mut Symbols,
) -> Result<Unit<'t>, Fault> {
    // A line has about this many bytes, and a few operands.
    let lines = definitions.iter().map(|document| document.range().len()).sum::<usize>() / 24;
    let mut unit = Unit { text, ..Unit::default() };
    unit.values.reserve(lines);
    unit.operands.reserve(2 * lines);
    unit.mentions.reserve(2 * lines);
    let mut reader = Reader {
        unit,
        void: symbols.intern("void"),
        classless: symbols.intern(""),
        symbols,
        barriers,
        frame: Frame::default(),
        scope: Scope::default(),
        outlines: Vec::new(),
        frozen: None,
        wrong_stage: None,
    };
    let mut parts = Parts::default();
    definitions.iter().try_for_each(|&document| reader.function(document, &mut parts))?;
    Ok(reader.unit)
}

impl<'t> Reader<'_, 't> {
    pub fn span(&self, part: &str) -> Span {
        span_of(self.unit.text, part)
    }

    pub fn past_ssa(&mut self, span: Span) {
        self.wrong_stage.get_or_insert((span, "it is no longer in SSA form"));
    }

    fn function(&mut self, document: Span, parts: &mut Parts<'t>) -> Result<(), Fault> {
        let text = self.unit.text;
        let (values, blocks) = (self.unit.values.len(), self.unit.blocks.len());
        let mentions = self.unit.mentions.len();
        self.frame = Frame::new(text, document)?;
        self.start_scope()?;
        self.frozen =
            self.frame.has_funclets.then_some("new code would have to be tied to its funclets");
        if let Some(span) = self.frame.is_ssa.filter(|span| span.of(text) == "false") {
            self.past_ssa(span);
        }
        for line in lines(text, self.frame.body) {
            if !line.is_blank() && !line.text.starts_with(';') && !self.heading(line)? {
                self.instruction(line, parts)?;
            }
        }
        self.finish_blocks()?;
        self.resolve_registers()?;

        let blocks = Run::new(blocks, self.unit.blocks.len());
        let wrong_stage = self.wrong_stage.take();
        let function = Function {
            name: self.symbols.intern(self.frame.name.of(text)),
            span: document,
            attributes: Vec::new(),
            flags: Vec::new(),
            metadata: Vec::new(),
            values: Run::new(values, self.unit.values.len()),
            arguments: Run::new(values, values),
            blocks,
            // A new block would need a jump, which only a target has.
            flow: Flow::new(&self.unit, blocks, Landing::Nowhere),
            frozen: wrong_stage.map(|(_, reason)| reason).or(self.frozen),
            wrong_stage,
            mentions: Run::new(mentions, self.unit.mentions.len()),
            frame: Some(Box::new(std::mem::take(&mut self.frame))),
        };
        if function.frozen.is_none() {
            verify(&self.unit, &function)?;
        }
        self.unit.functions.push(function);
        Ok(())
    }
}
