//! The whole command, with a barrier that has a protocol of its own.
//!
//! `cargo run --release --example custom_protocol -- run --barrier region-card,cond-card`

mod region_card;

use cardmark::cli::{self, Registry};

fn main() -> std::process::ExitCode {
    cli::main(&Registry::builtin().with_barrier::<region_card::RegionCard>())
}

#[test]
fn conforms() {
    let registry = Registry::empty().with_remset(cardmark::remset::ADAPTIVE);
    cardmark::conformance::check(&registry.with_barrier::<region_card::RegionCard>()).unwrap();
}
