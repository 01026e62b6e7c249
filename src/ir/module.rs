//! A file of either format, behind one interface.

use super::{Attribute, DataLayout, Function, Patch, Spelled, Unit, llvm, mir};
use crate::diagnostic::{Fault, Span};
use crate::symbols::{Symbol, Symbols};

/// Spans are 32 bits wide, and a pass may double the text.
const MAX_BYTES: usize = 1 << 30;

/// The text of one function: from `define` to its closing brace, or one YAML document.
pub type Definition = Span;

/// All but the function bodies, which [`Module::read`] takes in batches so that threads share them.
pub struct Module<'t> {
    pub text: &'t str,
    format: Format<'t>,
}

enum Format<'t> {
    Llvm(Box<llvm::Module<'t>>),
    Mir(mir::Module<'t>),
}

impl<'t> Module<'t> {
    pub fn scan(text: &'t str) -> Result<Self, Fault> {
        let format = match text.len() {
            ..=MAX_BYTES if mir::is_mir(text) => Format::Mir(mir::Module::scan(text)?),
            ..=MAX_BYTES => Format::Llvm(Box::new(llvm::Module::scan_together(text)?)),
            _ => {
                let message = "the module is larger than 1 GiB, which is the limit";
                return Err(Fault::new(Span::default(), message));
            }
        };
        Ok(Self { text, format })
    }

    pub fn is_mir_text(text: &str) -> bool {
        mir::is_mir(text)
    }

    pub fn is_mir(&self) -> bool {
        matches!(self.format, Format::Mir(_))
    }

    pub fn definitions(&self) -> &[Definition] {
        match &self.format {
            Format::Llvm(module) => &module.definitions,
            Format::Mir(module) => &module.definitions,
        }
    }

    /// Pairs of definitions, by their indices, of which the first names the second.
    pub fn references(&self) -> Vec<(usize, usize)> {
        match &self.format {
            Format::Llvm(module) => module.references(),
            Format::Mir(_) => (1..self.definitions().len()).map(|index| (0, index)).collect(),
        }
    }

    /// Reads some functions of `text`: the module's own, or new versions. `barriers` are the MIR
    /// opcodes that control never passes.
    pub fn read<'u>(
        &'u self,
        text: &'u str,
        definitions: &[Definition],
        barriers: &[Symbol],
        symbols: &mut Symbols,
    ) -> Result<Unit<'u>, Fault> {
        match &self.format {
            Format::Llvm(module) => module.read(text, definitions, symbols),
            Format::Mir(_) => mir::read(text, definitions, barriers, symbols),
        }
    }

    /// Appends the whole of `function`, with `patch` applied.
    pub fn write(
        &self,
        unit: &Unit,
        function: &Function,
        patch: &Patch,
        symbols: &Symbols,
        out: &mut String,
    ) {
        let write = if self.is_mir() { mir::write_function } else { llvm::write_function };
        write(unit, function, patch, symbols, out);
    }

    /// How [`Module::write`] has each new instruction of `patch`.
    pub fn spell(
        &self,
        unit: &Unit,
        function: &Function,
        patch: &Patch,
        symbols: &Symbols,
    ) -> Vec<Spelled> {
        let spell = if self.is_mir() { mir::spell } else { llvm::spell };
        spell(unit, function, patch, symbols)
    }

    /// A `declare` line for each intrinsic that `unit` calls and the module does not declare.
    pub fn missing_declarations(&self, unit: &Unit, symbols: &Symbols) -> Vec<String> {
        match &self.format {
            Format::Llvm(module) => module.missing_declarations(unit, symbols),
            Format::Mir(_) => Vec::new(),
        }
    }

    /// The LLVM IR: the file itself, or the module that is embedded in MIR.
    fn ir(&self) -> Option<&llvm::Module<'_>> {
        match &self.format {
            Format::Llvm(module) => Some(module),
            Format::Mir(module) => module.embedded.get(),
        }
    }

    pub fn layout(&self) -> Option<&DataLayout> {
        self.ir()?.layout.as_ref()
    }

    /// How many globals the module has before the one called `name`.
    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.ir()?.place_of(name)
    }

    /// The text of each operand of a metadata tuple.
    pub fn node_operands<'a>(&'a self, node: &'a str) -> Vec<&'a str> {
        self.ir().map_or(Vec::new(), |module| module.node_operands(node))
    }

    pub fn attributes<'a>(
        &'a self,
        unit: &Unit<'a>,
        function: &Function<'a>,
    ) -> Vec<Attribute<'a>> {
        match (&function.frame, self.ir()) {
            (Some(frame), Some(module)) => module.attributes(frame.name.of(unit.text)),
            _ => function.attributes.clone(),
        }
    }
}

impl<'t> Function<'t> {
    /// The plain fields of a MIR function's document, and of the maps directly within it.
    pub fn properties(&self, unit: &Unit<'t>) -> impl Iterator<Item = Attribute<'t>> {
        self.frame.iter().flat_map(|frame| mir::properties(unit.text, frame.heading))
    }
}
