//! The whole command, with one more barrier.
//!
//! `cargo run --release --example custom_barrier -- run --barrier unfiltered,fenceless`

mod strategy;

use cardmark::cli::{self, Registry};

fn main() -> std::process::ExitCode {
    cli::main(&Registry::builtin().with_barrier::<strategy::Unfiltered>())
}

#[test]
fn conforms() {
    let registry = Registry::empty().with_remset(cardmark::remset::ADAPTIVE);
    cardmark::conformance::check(&registry.with_barrier::<strategy::Unfiltered>()).unwrap();
}
