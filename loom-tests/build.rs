//! Puts this copy of the library on loom, and compiles its planted faults in.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg=cardmark_loom");
    println!("cargo::rustc-cfg=cardmark_faults");
}
