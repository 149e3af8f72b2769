//! The conformance suite passes on all that is registered, and fails on what is broken.

use cardmark::barrier::{Barrier, Exit, Fenceless, Marker, Protocol};
use cardmark::cli::Registry;
use cardmark::heap::{Ref, Slot, Slots};
use cardmark::remset::{self, Entry, RegionSet, RemSet, Strategy, Tally};
use cardmark::{Options, conformance};

#[test]
fn every_barrier_and_set_conforms() {
    conformance::check(&Registry::builtin()).unwrap();
}

fn failure(registry: &Registry) -> String {
    conformance::check(registry).unwrap_err()
}

/// `fenceless`, but for a range barrier that marks and does not enqueue.
struct MarksCopiesOnly;

impl Barrier for MarksCopiesOnly {
    const NAME: &'static str = "marks-copies-only";
    const DESCRIPTION: &'static str = "";
    const PROTOCOL: Protocol = Protocol::Handshaken;

    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        Fenceless::after_store(marker, slot, value)
    }

    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        marker.cards_of(slots).for_each(|slot| marker.mark(slot));
    }
}

#[test]
fn a_barrier_that_strands_cards_fails() {
    let failure =
        failure(&Registry::empty().with_barrier::<MarksCopiesOnly>().with_remset(remset::BITMAP));
    assert!(
        failure.contains("workload bulk") && failure.contains("is marked but in no queue"),
        "{failure}"
    );
}

/// The default sets, with each batch passed through a function first.
struct Tampered(Box<dyn RemSet>, fn(&mut Vec<Entry>));

impl Tampered {
    fn build(
        config: &remset::Config,
        tamper: fn(&mut Vec<Entry>),
    ) -> cardmark::Result<Box<dyn RemSet>> {
        Ok(Box::new(Self(Options::default().build_sets(config.geometry)?, tamper)))
    }
}

impl RemSet for Tampered {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut entries = entries.to_vec();
        self.1(&mut entries);
        self.0.insert(&entries)
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        self.0.read(targets, visit);
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.0.clear(targets);
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

fn with_fenceless(strategy: Strategy) -> Registry {
    Registry::empty().with_barrier::<Fenceless>().with_remset(strategy)
}

#[test]
fn a_set_that_drops_entries_fails() {
    let forgetful = Strategy::new("forgetful", "", |config| {
        Tampered::build(config, |batch| batch.truncate(99))
    });
    let failure = failure(&with_fenceless(forgetful));
    assert!(failure.starts_with("remset forgetful") && failure.ends_with("is lost"), "{failure}");
}

#[test]
fn a_set_that_invents_entries_fails_the_upper_bound() {
    // Only the traces' heaps have 1,024 regions, so this gets as far as a round's checks.
    let inventive = Strategy::new("inventive", "", |config| match config.geometry.regions() {
        1024 => Tampered::build(config, |batch| {
            batch.push(Entry { card: cardmark::heap::Card(0), ..batch[0] })
        }),
        _ => Tampered::build(config, |_| ()),
    });
    let failure = failure(&with_fenceless(inventive));
    assert!(failure.contains("entries that no store called for, such as card 0"), "{failure}");
}

#[test]
fn a_set_that_fails_only_under_the_collector_fails() {
    // Only a collection clears the sets and then goes on.
    struct DeafOnceCleared(Box<dyn RemSet>, bool);

    impl RemSet for DeafOnceCleared {
        fn insert(&self, entries: &[Entry]) -> Tally {
            self.0.insert(if self.1 { &[] } else { entries })
        }

        fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
            self.0.read(targets, visit);
        }

        fn clear(&mut self, targets: &RegionSet) {
            self.0.clear(targets);
            self.1 = true;
        }

        fn bytes(&self) -> usize {
            self.0.bytes()
        }
    }

    let deaf = Strategy::new("deaf", "", |config| {
        let sets = Options::default().build_sets(config.geometry)?;
        // Those of the collected heaps, and not of the model's.
        let is_large = config.geometry.regions() >= 4096;
        Ok(if is_large { Box::new(DeafOnceCleared(sets, false)) } else { sets })
    });
    let failure = failure(&with_fenceless(deaf));
    assert!(failure.contains("with remset deaf: workload churn"), "{failure}");
}

#[test]
fn checking_nothing_is_no_pass() {
    assert_eq!(failure(&Registry::empty()), "there is no barrier and set to check");
}
