//! Which rules a folder of cases leaves untested.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Pass, Profile, Report};
use crate::diagnostic::Span;
use crate::lang::{Action, RewriteId};

/// What no case tests. Its `Display` is the end of the output of `passlog test`.
#[derive(Debug, Default)]
pub struct Coverage {
    /// How many rewrites and edits there are.
    pub rewrites: usize,
    /// Those that never fired.
    pub unfired: Vec<RuleName>,
    /// Those that no case `REFUSES`.
    pub unrefused: Vec<RuleName>,
    /// The Datalog rules that never gave a new row.
    pub idle: Vec<RuleName>,
    /// The rule files that no case runs or includes.
    pub unused_files: Vec<PathBuf>,
}

/// A rule, and where it is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleName {
    /// As it was found in the folder.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// That of a rewrite or an edit, or of the relation in a rule's head.
    pub name: String,
}

/// What the cases have done so far. Several passes may include one rule, each by another path.
#[derive(Default)]
pub struct Ledger {
    rewrites: BTreeSet<RuleName>,
    rules: BTreeSet<RuleName>,
    fired: BTreeSet<RuleName>,
    refused: BTreeSet<RuleName>,
    derived: BTreeSet<RuleName>,
    /// The canonical path of each file that has been loaded, by its name.
    files: BTreeMap<String, PathBuf>,
}

impl Ledger {
    pub fn enter(&mut self, pass: &Pass) {
        let program = &pass.program;
        self.files
            .extend(program.sources.names().map(|file| (file.into(), canonical(file.as_ref()))));
        for relation in &program.relations {
            for rule in &relation.rules {
                self.rules.insert(self.rule(pass, rule.span, &relation.name));
            }
        }
        for id in program.rewrites.indices() {
            if !matches!(program.rewrites[id].actions[0], Action::Read(..)) {
                self.rewrites.insert(self.rewrite(pass, id));
            }
        }
    }

    pub fn fire(&mut self, pass: &Pass, report: &Report) {
        for id in report.firings.iter().positions(|&(_, count)| count > 0) {
            self.fired.insert(self.rewrite(pass, id.into()));
        }
    }

    pub fn refuse(&mut self, pass: &Pass, rewrites: &[RewriteId]) {
        for &id in rewrites {
            self.refused.insert(self.rewrite(pass, id));
        }
    }

    pub fn derive(&mut self, profile: &Profile) {
        for rule in profile.rules.iter().filter(|rule| rule.rows > 0) {
            let file = self.files[&rule.file].clone();
            self.derived.insert(RuleName { file, line: rule.line, name: rule.name.clone() });
        }
    }

    fn rewrite(&self, pass: &Pass, id: RewriteId) -> RuleName {
        self.rule(pass, pass.program.rewrites[id].span, &pass.program.rewrites[id].name)
    }

    fn rule(&self, pass: &Pass, span: Span, name: &str) -> RuleName {
        let (file, line) = pass.signatures().place(&pass.program, span);
        RuleName { file: self.files[file].clone(), line, name: name.into() }
    }

    /// Only the rules in `files` count.
    pub fn coverage<'p>(&self, files: impl Iterator<Item = &'p PathBuf>) -> Coverage {
        let files: BTreeMap<_, _> = files.map(|file| (canonical(file), file)).collect();
        let lacking = |all: &BTreeSet<RuleName>, done| {
            let own = |rule: &RuleName| {
                Some(RuleName { file: files.get(&rule.file)?.into(), ..rule.clone() })
            };
            all.difference(done).filter_map(own).collect_vec()
        };
        let unused = files.iter().filter(|(file, _)| !self.files.values().contains(file));
        Coverage {
            rewrites: self.rewrites.iter().filter(|rule| files.contains_key(&rule.file)).count(),
            unfired: lacking(&self.rewrites, &self.fired),
            unrefused: lacking(&self.rewrites, &self.refused),
            idle: lacking(&self.rules, &self.derived),
            unused_files: unused.map(|(_, &file)| file.clone()).collect(),
        }
    }
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("Datalog rules that gave no row, by line", &self.idle, false),
            ("Rewrites and edits that no case fired", &self.unfired, true),
            ("Rewrites and edits that no case refuses", &self.unrefused, true),
        ];
        for (title, rules, by_name) in lists.into_iter().filter(|list| !list.1.is_empty()) {
            writeln!(f, "{title}:")?;
            for rules in rules.chunk_by(|a, b| a.file == b.file) {
                let label = |rule: &RuleName| {
                    if by_name { rule.name.clone() } else { rule.line.to_string() }
                };
                writeln!(
                    f,
                    "  {}: {}",
                    rules[0].file.display(),
                    rules.iter().map(label).dedup().format(", ")
                )?;
            }
        }
        if !self.unused_files.is_empty() {
            writeln!(f, "Rule files that no case uses:")?;
            self.unused_files.iter().try_for_each(|file| writeln!(f, "  {}", file.display()))?;
        }
        let [fired, refused] =
            [&self.unfired, &self.unrefused].map(|left| self.rewrites - left.len());
        writeln!(
            f,
            "Rewrites and edits: {} in all, {fired} fired, {refused} refused.",
            self.rewrites
        )
    }
}
