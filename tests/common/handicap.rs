//! A pass under random costs and tiny budgets, which may change its output but not the meaning.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use passlog::{Budget, Pass};
use regex_lite::{Captures, Regex};

use super::ENGINE;

/// Neighbouring seeds share their costs, since rules take longer to load than to run.
const SEEDS_PER_PASS: u64 = 10;

pub struct Handicap {
    name: String,
    loaded: Option<(u64, Pass)>,
}

impl Handicap {
    /// For a shipped pass or an example.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), loaded: None }
    }

    /// The seed alone decides the costs and the budget.
    pub fn apply(&mut self, seed: u64, module: &str) -> String {
        let costs = seed / SEEDS_PER_PASS;
        self.loaded.take_if(|(loaded, _)| *loaded != costs);
        let (_, pass) = self.loaded.get_or_insert_with(|| (costs, mispriced(&self.name, costs)));
        let mut random = Rng::with_seed(seed).fork();
        let budget = Budget {
            steps_per_value: random.choice([0, 1, 2, 3, 5, 10, 500, 500]).unwrap(),
            rounds: random.choice([0, 1, 2, 32]).unwrap(),
        };
        let outcome =
            ENGINE.clone().with_budget(budget).run(std::slice::from_ref(pass), "test", module);
        outcome.unwrap_or_else(|error| panic!("{module}\n{error}\nseed {seed}, {budget:?}")).text
    }

    /// Gives each function of this MIR a seed of its own.
    pub fn apply_to_each(&mut self, first_seed: u64, mir: &str) -> String {
        let mut documents = mir.split_inclusive("\n...\n");
        let header = documents.next().unwrap();
        let functions = documents.zip(first_seed..).map(|(function, seed)| {
            self.apply(seed, &[header, function].concat()).split_off(header.len())
        });
        header.to_owned() + &functions.collect::<String>()
    }
}

/// The pass with a random cost for each operation, and for most instructions of the input.
fn mispriced(name: &str, seed: u64) -> Pass {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed).fork());
    let dearest = random.choice([1, 4, 40, 1000]).unwrap();
    let prices = Regex::new(r#"(\bcost |price\("[^"]+", *)\d+"#).unwrap();
    let mut reprice = |rules: &str| {
        let price = |found: &Captures| format!("{}{}", &found[1], random.u32(..dearest));
        prices.replace_all(rules, price).into_owned()
    };
    for source in ["rules", "examples"] {
        copy_rules(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join(source),
            folder.path(),
            &mut reprice,
        );
    }
    let [a, b, c] = [(); 3].map(|()| random.u32(1 << 20..1 << 30) | 1);
    let dearest = random.choice([4, 200, 5000, i32::MAX]).unwrap();
    let rules = format!(
        ".include \"{name}.dl\"
         cost(i, hash % {dearest} - 1) :-
             opcode(i, _), hash = ((i * {a} + {b}) * (i + {c})) bshru 1, hash bshr 29 != 0."
    );
    let path = folder.path().join("mispriced.dl");
    fs::write(&path, rules).unwrap();
    Pass::from_file(path).unwrap_or_else(|error| panic!("{error}"))
}

fn copy_rules(from: &Path, to: &Path, change: &mut impl FnMut(&str) -> String) {
    fs::create_dir_all(to).unwrap();
    let mut paths: Vec<_> = fs::read_dir(from).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        let copy = to.join(path.file_name().unwrap());
        if path.extension().is_some_and(|it| it == "dl") {
            fs::write(copy, change(&fs::read_to_string(path).unwrap())).unwrap();
        } else if path.is_dir() && !path.ends_with("tests") {
            copy_rules(&path, &copy, change);
        }
    }
}
