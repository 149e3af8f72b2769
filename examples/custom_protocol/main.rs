//! The whole command, with a barrier that has a protocol of its own.
//!
//! `cargo run --release --example custom_protocol -- run --barrier region-card,cond-card`

// The crate's own `region-card` is this same file, which here sees only the public API.
#[path = "../../src/protocol/region_card/mod.rs"]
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
