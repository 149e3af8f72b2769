//! The whole command, with two more workloads.
//!
//! `cargo run --release --example custom_workload -- run --workload ring,window`

mod ring;
mod window;

use cardmark::cli::{self, Registry};

fn main() -> std::process::ExitCode {
    cli::main(&Registry::builtin().with_stream::<ring::Ring>().with_allocating::<window::Window>())
}

#[cfg(test)]
mod tests {
    use cardmark::barrier::{CardMark, Fenceless};
    use cardmark::{conformance, remset};

    use super::*;

    #[test]
    fn both_pass_the_checks_and_a_barrier_that_is_not_paired_is_named() {
        let registry = Registry::empty()
            .with_remset(remset::BITMAP)
            .with_stream::<ring::Ring>()
            .with_allocating_behind::<window::Window, Fenceless>();
        conformance::check(&registry).unwrap();
        let refusal = conformance::check(&registry.with_barrier::<CardMark>()).unwrap_err();
        assert!(refusal.contains("not compiled for barrier card"), "{refusal}");
    }
}
