//! `llc`, stopped where a pass belongs and started again.

use std::process::Command;

use itertools::Itertools;
use regex_lite::Regex;

use super::llvm::{Llvm, Source, flag_name};
use super::plan::{Place, Plan};
use crate::diagnostic::Error;
use crate::pass::Pass;

/// What `llc` makes in the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// An object file.
    Object,
    /// Assembly text, with LLVM's comments.
    Assembly,
}

/// The two halves of `llc` round one pass, for one target.
///
/// ```no_run
/// use passlog::lab::{llvm::Llvm, pipeline::{Pipeline, Product}};
///
/// let (llvm, mut pass) = (Llvm::find(None, vec![])?, passlog::Pass::shipped("reg-sequence")?);
/// let source = llvm.read("kernel.bc", std::fs::read("kernel.bc")?)?;
/// let pipeline = Pipeline::new(&llvm, &mut pass, &source)?;
/// let before = pipeline.stop(&source)?;
/// let after = passlog::Engine::new(None)?.run(&[pass], &before.name, &before.text)?.text;
/// std::fs::write("kernel.o", pipeline.resume(&source.name, &after, Product::Object)?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pipeline<'l> {
    llvm: &'l Llvm,
    pub(super) plan: Plan,
}

impl<'l> Pipeline<'l> {
    /// Asks the pass's facts of `lib/pipeline.dl` about the target of `source`, and leaves the pass
    /// as it was. It is an error if they refuse, or name a place that `llc` lacks.
    pub fn new(llvm: &'l Llvm, pass: &mut Pass, source: &Source) -> Result<Self, Error> {
        let pipeline = Self { llvm, plan: Plan::new(pass, llvm, source)? };
        // `llc` runs all of its passes, or none, round a place that is not there.
        if let Some(Place { pass: place, .. }) = &pipeline.plan.place {
            let mut probe = pipeline.llc();
            probe.arg(format!("-mtriple={}", source.triple));
            let passes = llvm.run(probe.args(["-debug-pass=Arguments", "-o", "-"]), "", b"")?;
            let passes = String::from_utf8_lossy(&passes.stderr);
            if !passes.split_whitespace().any(|word| flag_name(word) == place) {
                return Err(Error::plain(format!(
                    "the place of `{}` is at `{place}`, which `llc` {} does not run for {} with \
                     the flags `{}`",
                    pass.name,
                    llvm.version,
                    source.triple,
                    pipeline.flags().join(" ")
                )));
            }
        }
        Ok(pipeline)
    }

    /// Whether the rules take MIR, and not LLVM IR.
    pub fn reads_mir(&self) -> bool {
        self.plan.reads_mir
    }

    /// What the rules are to be given. MIR is taken to be from their place already.
    pub fn stop(&self, source: &Source) -> Result<Source, Error> {
        let Source { name, text, is_mir, triple } = source;
        let (name, mut text) = match &self.plan.place {
            _ if *is_mir && !self.plan.reads_mir => {
                return Err(Error::plain(format!("`{name}` is MIR, but the rules need LLVM IR")));
            }
            Some(Place { pass, stop, .. }) if !is_mir => {
                let mut llc = self.llc();
                let mir = self.llvm.output(llc.args([stop, "-o", "-"]), name, text.as_bytes())?;
                let mir = String::from_utf8_lossy(&mir).into_owned();
                let text = if self.plan.reads_mir { mir } else { embedded_ir(&mir, pass)? };
                (format!("<{name} at {pass}>"), text)
            }
            _ => (name.clone(), text.clone()),
        };
        if self.plan.reads_mir {
            self.check_losses(&source.name, &text)?;
            for (replacement, pattern) in &self.plan.mends {
                text = pattern.replace_all(&text, replacement).into_owned();
            }
        }
        let text = self.plan.stripped.iter().fold(text, |text, kind| strip(&text, kind));
        Ok(Source { name, text, is_mir: self.plan.reads_mir, triple: triple.clone() })
    }

    /// Finishes what the rules or their peer made of the module called `name`.
    pub fn resume(&self, name: &str, text: &str, product: Product) -> Result<Vec<u8>, Error> {
        let mut llc = self.llc();
        llc.args(self.language()).args(self.plan.place.iter().map(|place| &place.start));
        // MIR does not say which `alloca` a nameless stack object is, and merging two then crashes.
        llc.args(self.plan.reads_mir.then_some("-no-stack-coloring"));
        llc.arg(if product == Product::Object { "-filetype=obj" } else { "-filetype=asm" });
        self.llvm.output(
            llc.args(["-o", "-"]),
            &format!("<{name} after the pass>"),
            text.as_bytes(),
        )
    }

    /// Asks LLVM's verifier about the same.
    pub(super) fn verify(&self, name: &str, text: &str) -> Result<(), Error> {
        let mut command = match self.plan.reads_mir {
            true => self.tool("llc", ["-run-pass=machineverifier", "-o", "/dev/null"]),
            false => self.tool("opt", ["-passes=verify", "-disable-output"]),
        };
        self.llvm.run(&mut command, &format!("<{name} after the pass>"), text.as_bytes()).map(drop)
    }

    /// LLVM's command for the same job, without its files.
    pub fn peer(&self) -> Option<Command> {
        let (tool, arguments) = self.plan.peer.split_first()?;
        Some(self.tool(tool, arguments.iter().map(String::as_str)))
    }

    /// Of the flags for `llc`, other tools take only those that choose the target.
    fn tool<'a>(&self, name: &str, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = self.llvm.tool(name);
        if name == "llc" {
            command.args(self.flags()).args(self.language());
        } else {
            command.args(self.llvm.target_flags());
        }
        command.args(arguments);
        command
    }

    fn llc(&self) -> Command {
        let mut command = self.llvm.tool("llc");
        command.args(self.flags());
        command
    }

    /// The user's come last, so that they win.
    fn flags(&self) -> impl Iterator<Item = &String> {
        self.plan.flags.iter().chain(&self.llvm.flags)
    }

    fn language(&self) -> Option<&str> {
        self.plan.reads_mir.then_some("-x=mir")
    }

    fn check_losses(&self, name: &str, mir: &str) -> Result<(), Error> {
        let documents = mir.split("\n---");
        for (document, (what, pattern)) in documents.cartesian_product(&self.plan.losses) {
            let Some(found) = pattern.find(document) else { continue };
            let function = document.lines().find_map(|line| line.strip_prefix("name:"));
            return Err(Error::plain(format!(
                "`llc` cannot stop and restart on `{}` in `{name}`, because MIR loses {what}; \
                 move that function to a file that `llc` compiles alone",
                function.unwrap_or(found.as_str()).trim()
            )));
        }
        Ok(())
    }
}

/// The LLVM IR in what `llc` prints when it stops before instruction selection.
fn embedded_ir(mir: &str, place: &str) -> Result<String, Error> {
    if mir.lines().any(|line| line.starts_with("  bb.")) {
        return Err(Error::plain(format!(
            "`{place}` comes after instruction selection, so rules there must say `.reads mir`"
        )));
    }
    let lines = mir.lines().skip(1).take_while(|&line| line != "...");
    Ok(lines.flat_map(|line| [line.strip_prefix("  ").unwrap_or(line), "\n"]).collect())
}

/// Removes one kind of metadata from instructions.
fn strip(module: &str, kind: &str) -> String {
    let attachment = format!(r#", !{} !(?:\d+|\{{\}})([^"]*)$"#, regex_lite::escape(kind));
    let attachment = Regex::new(&attachment).expect("the kind is escaped");
    let lines = module.split_inclusive('\n');
    lines
        .map(|line| if line.contains(kind) { attachment.replace(line, "$1") } else { line.into() })
        .collect()
}
