//! Keeps the YAML fields of a patched function true.

use super::writer::{Writer, push_number};
use crate::diagnostic::Span;
use crate::ir::splice::{BREAKS, Splices};
use crate::ir::{Form, Kind, ValueId};

pub struct Fields<'w, 'a> {
    pub writer: &'w Writer<'a>,
    pub splices: &'w mut Splices,
}

impl Fields<'_, '_> {
    pub fn update(mut self, has_live_ins: bool) {
        let Writer { unit, function, frame, patch, ref numbers, .. } = *self.writer;
        let (mut registers, mut slots) = (Vec::new(), Vec::new());
        let (mut adds_phis, mut assigns) = (false, false);
        for (new, added) in patch.added.iter_enumerated() {
            adds_phis |= matches!(added.form, Form::Phi(_));
            assigns |= matches!(added.form, Form::Register);
            if let Form::Stack(fields) = added.form {
                slots.push((numbers[new], "", fields));
            } else if frame.registers.is_some() || matches!(added.form, Form::Register) {
                // Any other register also has its class written where it is defined.
                let classes = (numbers[new]..).zip(self.writer.classes(new));
                registers.extend(classes.map(|(number, class)| (number, "class: ", class)));
            }
        }
        self.append("registers:", frame.registers, &registers);
        self.append("stack:", frame.stack, &slots);

        let is_phi = |value: ValueId| unit.values[value].kind == Kind::Phi;
        let phis = || function.values.iter().filter(|&value| is_phi(value)).count();
        let removed_phis = || patch.removed.iter().filter(|&&value| is_phi(value)).count();
        // LLVM allows physical registers to cross blocks only once it is told that no PHI is left.
        if adds_phis || (has_live_ins || assigns) && phis() == removed_phis() {
            self.set(frame.no_phis, !adds_phis);
        }
        if assigns {
            self.set(frame.is_ssa, false);
        }
    }

    /// LLVM works out a property that is not stated.
    fn set(&mut self, property: Option<Span>, value: bool) {
        if let Some(span) = property {
            self.splices
                .replace(span.range(), |out| out.push_str(if value { "true" } else { "false" }));
        }
    }

    /// Adds maps to a list, each from its `id` and the text of its other fields.
    fn append(&mut self, key: &str, list: Option<Span>, maps: &[(u32, &str, &str)]) {
        if maps.is_empty() {
            return;
        }
        let Writer { unit, frame, newline, .. } = *self.writer;
        let write = |separator: [&str; 3], out: &mut String| {
            for &(id, key, value) in maps {
                out.extend(separator);
                push_number(out, "{ id: ", id);
                out.extend([", ", key, value, " }"]);
            }
        };
        let Some(list) = list else {
            let end = frame.heading.end as usize;
            return self.splices.replace(end..end, |out| {
                out.push_str(key);
                write([newline, "  ", "- "], out);
                out.push_str(newline);
            });
        };
        let (old, range) = (list.of(unit.text), list.range());
        let close = old.rfind(']').filter(|_| old.trim_start().starts_with('['));
        match close {
            _ if !old.contains(':') => {
                self.splices.replace(range, |out| write([newline, "  ", "- "], out))
            }
            Some(close) => {
                let end = range.start + old[..close].trim_end().trim_end_matches(',').len();
                self.splices.replace(end..end, |out| write([", ", "", ""], out));
            }
            None => {
                let item = old.split(BREAKS).find(|line| line.trim_start().starts_with('-'));
                let indent = item.map_or("", |item| &item[..item.len() - item.trim_start().len()]);
                self.splices
                    .replace(range.end..range.end, |out| write([newline, indent, "- "], out));
            }
        }
    }
}
