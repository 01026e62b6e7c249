//! The root of a generated program. Its other modules are passlog's own files, at their own paths,
//! and these few stand in for the rest of passlog.

#![allow(warnings)]

mod decimal;
mod digest;
mod program;
mod runtime;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    print!("{}", program::run(std::env::args_os().nth(1).expect("a folder of facts").as_ref()));
}

mod datalog {
    pub mod crepe {
        pub mod calls;
    }
    pub mod functors;
}

mod lang {
    mod functors;
    pub use functors::*;
    pub type Word = i32;
}

mod symbols {
    use std::rc::Rc;

    pub struct Symbol(i32);

    impl Symbol {
        pub fn from_word(word: i32) -> Self {
            Self(word)
        }

        pub fn word(self) -> i32 {
            self.0
        }
    }

    #[derive(Default)]
    pub struct Symbols(Vec<Rc<str>>, rustc_hash::FxHashMap<Rc<str>, i32>);

    impl Symbols {
        pub fn intern(&mut self, text: &str) -> Symbol {
            Symbol(self.1.get(text).copied().unwrap_or_else(|| {
                let (text, word) = (Rc::<str>::from(text), self.0.len() as i32);
                self.0.push(text.clone());
                self.1.insert(text, word);
                word
            }))
        }

        pub fn contains(&self, text: &str) -> bool {
            self.1.contains_key(text)
        }
    }

    impl std::ops::Index<Symbol> for Symbols {
        type Output = str;

        fn index(&self, symbol: Symbol) -> &str {
            &self.0[symbol.0 as usize]
        }
    }
}

mod tuples {
    use std::rc::Rc;

    #[derive(Default)]
    pub struct Tuples {
        all: Vec<Rc<[i32]>>,
        numbers: rustc_hash::FxHashMap<Rc<[i32]>, usize>,
        scratch: Vec<i32>,
    }

    impl Tuples {
        pub fn intern(&mut self, tag: u32, fields: impl Iterator<Item = i32>) -> usize {
            self.scratch.clear();
            self.scratch.extend([tag as i32].into_iter().chain(fields));
            self.numbers.get(&self.scratch[..]).copied().unwrap_or_else(|| {
                self.all.push(self.scratch[..].into());
                self.numbers.insert(self.all[self.all.len() - 1].clone(), self.all.len() - 1);
                self.all.len() - 1
            })
        }

        pub fn get(&self, tuple: usize) -> (u32, &[i32]) {
            (self.all[tuple][0] as u32, &self.all[tuple][1..])
        }
    }
}
