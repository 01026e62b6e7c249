//! Reads a large `.facts` file on several threads, to the same rows and symbols as one would.
//!
//! Any thread reads a piece, with a table of symbols of its own. The calling thread takes the pieces
//! in order and numbers their symbols, and reads pieces itself only while it has none to take.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, mpsc};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::notation::Store;
use super::read::Reader;
use crate::lang::{Kind, Word};
use crate::symbols::Symbols;

/// Less is not worth a thread, and the symbols of so much stay in cache.
const PIECE_BYTES: u64 = 1 << 19;

/// Where a piece starts and ends.
type Piece = (u64, u64);

impl Reader<'_, '_> {
    /// `None` if the file is not one to be cut, or has a fault. Reading it whole then tells where.
    pub fn read_in_pieces(&mut self, path: &Path, size: u64, threads: usize) -> Option<()> {
        let most = size / PIECE_BYTES;
        let threads = most.min(threads as u64);
        // A quoted field can span lines, and a record's number depends on all those before it.
        let is_flat = |kind: &Kind| matches!(kind, Kind::Number(_) | Kind::Symbol);
        if threads < 2 || self.format.is_quoted || !self.columns.iter().all(is_flat) {
            return None;
        }
        let count = if self.columns.contains(&Kind::Symbol) { most } else { threads };
        let pieces = cut(path, size, count)?;
        let unclaimed = Mutex::new(pieces.iter().copied());
        let claim = &|| unclaimed.lock().ok()?.next();

        let (file, format, columns, program) =
            (self.file, self.format, self.columns, self.store.program);
        let read_apart = move |piece: Piece| {
            let mut store =
                Store { program, symbols: Default::default(), records: Default::default() };
            let mut rows = Vec::new();
            let mut reader = Reader { file, format, columns, store: &mut store, rows: &mut rows };
            let read = reader.read_piece(path, piece, piece.1 - piece.0);
            (piece, read.map(|()| (store.symbols, rows)))
        };
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, threads as usize - 1) {
                let send = move |piece| sender.send(read_apart(piece));
                let work = move || std::iter::from_fn(claim).try_for_each(send);
                // Without it, the others read more.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            let mut ready = FxHashMap::default();
            for &piece in &pieces {
                loop {
                    ready.extend(receiver.try_iter());
                    if let Some(read) = ready.remove(&piece) {
                        break self.adopt(read?);
                    }
                    match claim() {
                        Some(next) if next == piece => {
                            break self.read_piece(path, piece, size - piece.0)?;
                        }
                        Some(later) => ready.extend([read_apart(later)]),
                        None => ready.extend([receiver.recv().ok()?]),
                    }
                }
            }
            Some(())
        })
    }

    /// Makes room for the rows of so many `expected` bytes.
    fn read_piece(&mut self, path: &Path, (start, end): Piece, expected: u64) -> Option<()> {
        let line = if start == 0 { 1 } else { 2 };
        self.read_from(line, open(path, start)?.take(end - start), expected as usize).ok()
    }

    /// Appends rows that have symbols of their own.
    fn adopt(&mut self, (symbols, mut rows): (Symbols, Vec<Word>)) {
        let mut words = Vec::new();
        self.store.symbols.intern_all(&symbols.iter().collect_vec(), |it| words.push(it.word()));
        for column in self.columns.iter().positions(|&kind| kind == Kind::Symbol) {
            let cells = rows.iter_mut().skip(column).step_by(self.columns.len());
            cells.for_each(|word| *word = words[*word as usize]);
        }
        self.rows.append(&mut rows);
    }
}

/// At most so many pieces of whole lines, of which none is empty.
fn cut(path: &Path, size: u64, count: u64) -> Option<Vec<Piece>> {
    let mut cuts = vec![0];
    for at in (1..count).map(|piece| size / count * piece) {
        // A long line is gone through only once.
        if at >= cuts[cuts.len() - 1] {
            cuts.push(at + BufReader::new(open(path, at)?).skip_until(b'\n').ok()? as u64);
        }
    }
    cuts.retain(|&at| at < size);
    Some(cuts.into_iter().chain([size]).tuple_windows().collect())
}

fn open(path: &Path, at: u64) -> Option<File> {
    File::open(path).ok().filter(|mut file| file.seek(SeekFrom::Start(at)).is_ok())
}
