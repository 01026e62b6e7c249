//! The values of constructors. Equal fields give the same word.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::lang::Word;

pub struct Records {
    /// Each record's constructor and then its fields.
    words: Vec<Word>,
    /// Where each record starts, and where the last one ends.
    starts: Vec<u32>,
    table: HashTable<Word>,
}

impl Default for Records {
    fn default() -> Self {
        Self { words: Vec::new(), starts: vec![0], table: HashTable::new() }
    }
}

fn contents<'a>(words: &'a [Word], starts: &[u32], record: Word) -> &'a [Word] {
    &words[starts[record as usize] as usize..starts[record as usize + 1] as usize]
}

impl Records {
    pub fn pack(&mut self, record: impl Iterator<Item = Word>) -> Word {
        let Self { words, starts, table } = self;
        let start = words.len();
        words.extend(record);
        let hash = FxBuildHasher.hash_one(&words[start..]);
        if let Some(&known) =
            table.find(hash, |&known| contents(words, starts, known) == &words[start..])
        {
            words.truncate(start);
            return known;
        }
        let new = starts.len() as Word - 1;
        starts.push(words.len() as u32);
        table.insert_unique(hash, new, |&old| FxBuildHasher.hash_one(contents(words, starts, old)));
        new
    }

    pub fn unpack(&self, record: Word) -> &[Word] {
        contents(&self.words, &self.starts, record)
    }
}
