//! Compares a program with its lowered form on several inputs.

use fastrand::Rng;

use crate::interpreter::{self, Fault, Function, Outcome};
use crate::programs::{Program, module};

const TRIALS_PER_PROGRAM: usize = 5;

pub struct Trial {
    /// Chooses the memory's contents, and with them the path taken.
    pub salt: u64,
    pub sizes: [u64; 2],
    pub bytes: usize,
}

impl Trial {
    pub fn run(&self, function: &Function) -> Result<Outcome, Fault> {
        // `runtime/trials.c` fills its memory in the same way.
        let (mut memory, mut state) = (vec![0; self.bytes], self.salt);
        for word in memory.as_chunks_mut().0 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            *word = (state ^ state >> 32).to_le_bytes();
        }
        interpreter::run(function, memory, self.sizes)
    }
}

/// A program's trials, and the memory that each must leave.
pub fn expectations(program: &Program) -> Vec<(Trial, Vec<u8>)> {
    let text = module(std::slice::from_ref(program));
    let (source, mut random) = (interpreter::parse(&text), Rng::with_seed(!program.seed));
    let trials = (0..TRIALS_PER_PROGRAM).map(|_| {
        let sizes = [random.u64(1..=16), random.u64(1..=16)];
        let trial = Trial { salt: random.u64(..), sizes, bytes: program.bytes.next_multiple_of(8) };
        match trial.run(&source) {
            Ok(outcome) => (trial, outcome.memory),
            Err(fault) => panic!("the source of seed {} faults: {fault}\n{text}", program.seed),
        }
    });
    trials.collect()
}

/// Returns what the lowered form costs over all trials.
pub fn check(program: &Program, after: &str) -> Result<u64, Fault> {
    let lowered = interpreter::parse(after);
    interpreter::check_lowered(&lowered)?;
    let costs = expectations(program).into_iter().map(|(trial, wanted)| {
        let Outcome { memory, cost } = trial.run(&lowered)?;
        if memory == wanted {
            return Ok(cost);
        }
        let place = memory.iter().zip(&wanted).take_while(|(got, wanted)| got == wanted).count();
        Err(format!("memory differs at byte {place}, given sizes {:?}", trial.sizes))
    });
    costs.sum()
}
