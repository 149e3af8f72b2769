//! The whole command, with a barrier that has a protocol of its own.
//!
//! `cargo run --release --example custom_protocol -- run --barrier slot-set,cond-card`

mod slot_set;

use cardmark::cli::{self, Registry};

fn main() -> std::process::ExitCode {
    cli::main(&Registry::builtin().with_barrier::<slot_set::SlotSet>())
}

#[test]
fn conforms() {
    let registry = Registry::empty().with_remset(cardmark::remset::ADAPTIVE);
    cardmark::conformance::check(&registry.with_barrier::<slot_set::SlotSet>()).unwrap();
}
