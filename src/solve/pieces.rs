//! Reads a large `.facts` file on several threads, to the same rows and symbols as one would.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use itertools::Itertools;

use super::notation::Store;
use super::read::Reader;
use crate::lang::{Kind, Word};
use crate::symbols::Symbols;

/// Less is not worth a thread.
const PIECE_BYTES: u64 = 1 << 20;

impl Reader<'_, '_> {
    /// `None` if the file is not one to be cut, or has a fault. Reading it whole then tells where.
    pub fn read_in_pieces(&mut self, path: &Path, size: u64, threads: usize) -> Option<()> {
        let threads = (size / PIECE_BYTES).min(threads as u64);
        // A quoted field can span lines, and a record's number depends on all those before it.
        let is_flat = |kind: &Kind| matches!(kind, Kind::Number(_) | Kind::Symbol);
        if threads < 2 || self.format.is_quoted || !self.columns.iter().all(is_flat) {
            return None;
        }
        // Only one thread can number new symbols, so the sooner that all know them the better.
        let count = match self.columns.contains(&Kind::Symbol) {
            true => size / PIECE_BYTES / threads * threads,
            false => threads,
        };
        let next_line =
            |at: u64| Some(at + BufReader::new(open(path, at)?).skip_until(b'\n').ok()? as u64);
        let cuts = (1..count).map(|piece| next_line(size / count * piece));
        let cuts: Vec<u64> = cuts.chain([Some(size)]).collect::<Option<_>>()?;
        let pieces = [0].into_iter().chain(cuts).tuple_windows().collect_vec();
        pieces.chunks(threads as usize).try_for_each(|round| self.read_together(path, size, round))
    }

    /// Reads each piece on a thread of its own.
    fn read_together(&mut self, path: &Path, size: u64, pieces: &[(u64, u64)]) -> Option<()> {
        let (file, format, columns) = (self.file, self.format, self.columns);
        let (program, known) = (self.store.program, Some(&self.store.symbols));
        let read = |(start, end): (u64, u64), rows: &mut Vec<Word>| {
            let mut store =
                Store { program, symbols: Default::default(), records: Default::default() };
            let length = end.checked_sub(start)?;
            let (line, expected) = if start == 0 { (1, size) } else { (2, length) };
            let mut reader = Reader { file, format, columns, known, store: &mut store, rows };
            reader.read_from(line, open(path, start)?.take(length), expected as usize).ok()?;
            Some(store.symbols)
        };
        let mut start = self.rows.len();
        let read = std::thread::scope(|scope| {
            let spawn = |&piece| {
                let mut rows = Vec::new();
                let work = move || Some((read(piece, &mut rows)?, rows));
                std::thread::Builder::new().spawn_scoped(scope, work)
            };
            let others = pieces[1..].iter().map(spawn).collect_vec();
            let first = read(pieces[0], self.rows).map(|new| (new, Vec::new()));
            let others = others.into_iter().map(|other| other.ok()?.join().ok()?);
            [first].into_iter().chain(others).collect::<Option<Vec<_>>>()
        })?;
        for (new, mut rows) in read {
            self.rows.append(&mut rows);
            self.adopt(&new, std::mem::replace(&mut start, self.rows.len()));
        }
        Some(())
    }

    /// Gives their final numbers to the symbols of the piece whose rows are the last, from `start` on.
    fn adopt(&mut self, new: &Symbols, start: usize) {
        let mut words = Vec::new();
        self.store.symbols.intern_all(&new.iter().collect_vec(), |it| words.push(it.word()));
        for column in self.columns.iter().positions(|&kind| kind == Kind::Symbol) {
            for word in self.rows[start..].iter_mut().skip(column).step_by(self.columns.len()) {
                *word = if *word < 0 { !*word } else { words[*word as usize] };
            }
        }
    }
}

fn open(path: &Path, at: u64) -> Option<File> {
    File::open(path).ok().filter(|mut file| file.seek(SeekFrom::Start(at)).is_ok())
}
