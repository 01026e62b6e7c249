//! Reads a large `.facts` file on several threads, to the same rows and symbols as one would.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use itertools::Itertools;

use super::notation::Store;
use super::read::Reader;
use crate::lang::{Kind, Word};

/// Less is not worth a thread.
const PIECE_BYTES: u64 = 1 << 20;

impl Reader<'_, '_> {
    /// `None` if the file is not one to be cut, or has a fault. Reading it whole then tells where.
    pub fn read_in_pieces(&mut self, path: &Path, size: u64, threads: usize) -> Option<()> {
        let count = (size / PIECE_BYTES).min(threads as u64);
        // A quoted field can span lines, and a record's number depends on all those before it.
        let is_flat = |kind: &Kind| matches!(kind, Kind::Number(_) | Kind::Symbol);
        if count < 2 || self.format.is_quoted || !self.columns.iter().all(is_flat) {
            return None;
        }
        let open = |at: u64| {
            File::open(path).ok().filter(|mut file| file.seek(SeekFrom::Start(at)).is_ok())
        };
        let next_line =
            |at: u64| Some(at + BufReader::new(open(at)?).skip_until(b'\n').ok()? as u64);
        let starts = (1..count).map(|piece| next_line(size / count * piece));
        let starts: Vec<u64> = starts.chain([Some(size)]).collect::<Option<_>>()?;

        let (file, format, columns, program) =
            (self.file, self.format, self.columns, self.store.program);
        let read = |(start, end): (u64, u64)| {
            let store =
                &mut Store { program, symbols: Default::default(), records: Default::default() };
            let (mut rows, length) = (Vec::new(), end.checked_sub(start)?);
            let mut reader = Reader { file, format, columns, store, rows: &mut rows };
            reader.read_from(2, open(start)?.take(length), length as usize).ok()?;
            Some((std::mem::take(&mut store.symbols), rows))
        };
        std::thread::scope(|scope| {
            let spawn =
                |range| std::thread::Builder::new().spawn_scoped(scope, move || read(range));
            let others = starts.iter().copied().tuple_windows().map(spawn).collect_vec();
            self.read_from(1, open(0)?.take(starts[0]), size as usize).ok()?;
            for other in others {
                let (symbols, mut rows) = other.ok()?.join().ok()??;
                let mut words: Vec<Word> = Vec::new();
                self.store
                    .symbols
                    .intern_all(&symbols.iter().collect_vec(), |symbol| words.push(symbol.word()));
                for column in columns.iter().positions(|&kind| kind == Kind::Symbol) {
                    let cells = rows.iter_mut().skip(column).step_by(columns.len());
                    cells.for_each(|word| *word = words[*word as usize]);
                }
                self.rows.append(&mut rows);
            }
            Some(())
        })
    }
}
