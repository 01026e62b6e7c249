//! The shipped rule files are embedded, so a change to one must rebuild the library.

fn main() {
    println!("cargo::rerun-if-changed=rules");
}
