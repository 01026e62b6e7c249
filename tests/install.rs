//! `cargo install` gives a command that needs nothing of the checkout.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::tool;
use itertools::Itertools;
use passlog::Pass;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// What is installed is only tried, so it is built as quickly as can be.
fn cargo(folder: &Path, arguments: &str) {
    let mut cargo = Command::new("cargo");
    cargo.args(arguments.split(' ')).current_dir(folder);
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("install"));
    cargo.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
    let output = cargo.env("CARGO_INCREMENTAL", "0").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// It must do all as the command that was built in the checkout does.
fn try_out(installed: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    tool(folder, &format!("cp -R {ROOT}/examples/. {ROOT}/rules/tests ."));
    let same = |arguments: &str| {
        let printed = tool(folder, &format!("{} {arguments}", installed.display()));
        let expected = tool(folder, &format!("{} {arguments}", env!("CARGO_BIN_EXE_passlog")));
        assert_eq!(printed, expected, "{arguments}");
        printed
    };
    for pass in Pass::shipped_names() {
        let cases = fs::read_dir(folder.join("tests").join(pass)).unwrap();
        let cases =
            cases.map(|case| case.unwrap().path()).filter(|it| it.extension().unwrap() != "out");
        let changes = |case: &Path| {
            same(&format!("opt -p {pass} {}", case.display())) != fs::read_to_string(case).unwrap()
        };
        assert!(cases.sorted().any(|case| changes(&case)), "{pass}");
    }
    for (analysis, solver) in
        Pass::shipped_analysis_names().into_iter().cartesian_product(["native", "crepe"])
    {
        if solver == "native" || cfg!(feature = "crepe") {
            same(&format!("analyze -a {analysis} --solver {solver} --format json kernel.ll"));
        }
    }
    assert!(same("opt --rules strength-reduce.dl quarters.ll").contains("lshr"));
    same("list");

    // `bench` writes out the sources that it embeds, and then looks for a `cargo` to build them.
    fs::write(folder.join("p.dl"), ".decl r(x: number) .output r r(1).").unwrap();
    let race =
        format!("env PATH=. {} bench p.dl --solver native,crepe --cache .", installed.display());
    assert!(tool(folder, &race).contains("no `cargo` on PATH"));
    let written = fs::read_dir(folder.join("src/bin")).unwrap().exactly_one().unwrap().unwrap();
    let embedded = fs::read(Path::new(ROOT).join("src/lab/bench/peer/main.rs")).unwrap();
    assert_eq!(fs::read(written.path().join("main.rs")).unwrap(), embedded);
}

#[test]
#[ignore = "needs git and the registry, and builds passlog twice"]
fn a_git_url_and_a_package_each_install() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, source) = (folder.path(), &folder.path().join("source"));
    // The files as they are now, whether or not they are committed or in a repository at all.
    tool(folder, "git init -q source");
    tool(source, &format!("git --work-tree={ROOT} add --all"));
    tool(source, "git -c user.name=Test -c user.email=test@example.invalid commit -qm Snapshot");
    tool(source, "git reset -q --hard");

    let install = "install --locked --debug --root";
    cargo(folder, &format!("{install} from-git --git file://{}", source.display()));
    cargo(source, "package --locked --no-verify");
    let name = concat!("passlog-", env!("CARGO_PKG_VERSION"));
    tool(folder, &format!("tar xzf {}/install/package/{name}.crate", env!("CARGO_TARGET_TMPDIR")));
    cargo(folder, &format!("{install} from-package --path {name}"));

    [source, &folder.join(name)].iter().for_each(|sources| fs::remove_dir_all(sources).unwrap());
    for root in ["from-git", "from-package"] {
        try_out(&folder.join(root).join("bin/passlog"));
    }
}
