//! The solver race's programs, on small inputs, against naive evaluation.

#[path = "../benches/solvers/facts.rs"]
mod facts;

use passlog::solve::{Options, Program};

/// Unlike generated programs, these reach sweeps, renumbering, long sets and rules that are split.
#[test]
fn every_way_of_solving_gives_the_same_rows() {
    for (seed, (name, _)) in (7..).zip(facts::GENERATORS) {
        let folder = tempfile::tempdir().unwrap();
        facts::write(name, seed, 0.1, folder.path());
        let path = format!("{}/benches/solvers/{name}.dl", env!("CARGO_MANIFEST_DIR"));
        let (program, text) =
            (Program::from_file(&path).unwrap(), std::fs::read_to_string(&path).unwrap());
        let results = text.rsplit_once(".printsize").unwrap().1.split(',').map(str::trim);
        let solve = |threads: usize, is_naive| {
            let threads = threads.try_into().unwrap();
            let mut facts = program.facts().with_threads(threads);
            facts.load(folder.path()).unwrap();
            let options = Options { threads: Some(threads), is_naive, ..Options::default() };
            let solution = facts.solve(&options).unwrap();
            results.clone().map(|relation| solution.rows(relation).unwrap()).collect::<Vec<_>>()
        };
        let expected = solve(1, true);
        assert!(expected.iter().map(Vec::len).sum::<usize>() > 1000, "{name} derives little");
        for threads in [1, 2, 3, 8] {
            assert!(solve(threads, false) == expected, "{name} on {threads} threads");
        }
    }
}
