//! The whole command, with one more remembered set.
//!
//! `cargo run --release --example custom_remset -- run --remset ordered,adaptive`

mod strategy;

use cardmark::cli::{self, Registry};

fn main() -> std::process::ExitCode {
    cli::main(&Registry::builtin().with_remset(strategy::ORDERED))
}

#[test]
fn conforms() {
    let registry = Registry::empty().with_barrier::<cardmark::barrier::Fenceless>();
    cardmark::conformance::check(&registry.with_remset(strategy::ORDERED)).unwrap();
}
