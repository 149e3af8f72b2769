//! The conformance suite passes on all that is registered, and fails on what is broken.

use std::ops::Range;

use cardmark::barrier::{Barrier, ExactSlots, Exit, Fenceless, Marker};
use cardmark::cli::Registry;
use cardmark::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use cardmark::protocol::{CardTable, Reader, Refinement, Schedule, Unit};
use cardmark::remset::{self, Entry, RegionSet, RemSet, Strategy, Tally};
use cardmark::{Options, conformance};

#[test]
fn every_barrier_and_set_conforms() {
    conformance::check(&Registry::builtin()).unwrap();
}

fn failure(registry: &Registry) -> String {
    conformance::check(registry).unwrap_err()
}

/// `fenceless`, but its range barrier marks a long copy's cards and does not enqueue them.
struct MarksCopiesOnly;

impl Barrier for MarksCopiesOnly {
    const NAME: &'static str = "marks-copies-only";
    const DESCRIPTION: &'static str = "";
    type Protocol = ExactSlots;

    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        Fenceless::after_store(marker, slot, value)
    }

    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        // No script's copy is so long, so this gets as far as a round's checks.
        if slots.len() <= 48 {
            return Fenceless::after_copy(marker, slots);
        }
        marker.cards_of(slots).for_each(|slot| marker.mark(slot));
    }
}

#[test]
fn a_barrier_that_strands_cards_fails() {
    let failure =
        failure(&Registry::empty().with_barrier::<MarksCopiesOnly>().with_remset(remset::BITMAP));
    assert!(failure.contains("workload bulk") && failure.contains("root scan missed"), "{failure}");
}

/// `fenceless` before the store. No handshake comes between the two, so that is correct.
struct MarksFirst;

impl Barrier for MarksFirst {
    type Protocol = ExactSlots;

    const NAME: &'static str = "marks-first";
    const DESCRIPTION: &'static str = "";
    const READS_OLD_VALUE: bool = true;

    fn before_store(
        marker: &mut Marker<'_, Self::Protocol>,
        slot: Slot,
        value: Ref,
    ) -> Option<Exit> {
        Some(Fenceless::after_store(marker, slot, value))
    }

    fn after_store(_: &mut Marker<'_, Self::Protocol>, _: Slot, _: Ref) -> Exit {
        Exit::Null
    }

    fn after_copy(_: &mut Marker<'_, Self::Protocol>, _: Slots) {}
}

#[test]
fn a_barrier_that_works_before_the_store_is_shown_every_store() {
    let registry = Registry::empty().with_barrier::<MarksFirst>().with_remset(remset::BITMAP);
    conformance::check(&registry).unwrap();
}

/// `.ci/faults` runs this.
#[test]
#[cfg(cardmark_faults)]
fn a_swap_that_hides_the_old_value_fails() {
    let _fault = cardmark::faults::Fault::SwapHidesOldValue.plant();
    let failure =
        failure(&Registry::empty().with_barrier::<MarksFirst>().with_remset(remset::BITMAP));
    assert!(failure.contains("a script") && failure.contains("is not in the set"), "{failure}");
}

/// Card marks whose drain is right, and whose root scan leaves out each region's last marked card.
struct DropsARoot(CardTable);

impl Barrier for DropsARoot {
    type Protocol = Self;

    const NAME: &'static str = "drops-a-root";
    const DESCRIPTION: &'static str = "";

    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, _: Ref) -> Exit {
        marker.mark(slot);
        Exit::Marked
    }

    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        marker.cards_of(slots).for_each(|slot| marker.mark(slot));
    }
}

impl Refinement for DropsARoot {
    const SCHEDULE: Schedule = Schedule::AtDrain;
    const CARDS: Option<fn(&Self, usize) -> &CardTable> = Some(|this, _| &this.0);
    type Local = ();

    fn new(heap: &Heap) -> cardmark::Result<Self> {
        CardTable::new(heap).map(Self)
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        self.0.reset(kind, words, in_use);
    }

    fn sweep(&self, _: usize, words: Range<usize>, cards: &mut Vec<Unit>) {
        self.0.sweep(words, cards);
    }

    fn scan_roots(&self, reader: &mut Reader<'_>, _: usize, words: Range<usize>) {
        let mut cards = Vec::new();
        self.0.sweep(words, &mut cards);
        // The mark stays, so no set is the worse for it.
        cards.pop().inspect(|&card| self.0.set(card, CardState::DIRTY));
        reader.scan_cards(&cards, None);
    }

    fn state(&self, words: Range<usize>) -> CardState {
        self.0.state(words)
    }
}

#[test]
fn a_protocol_whose_scan_drops_a_root_fails() {
    let failure =
        failure(&Registry::empty().with_barrier::<DropsARoot>().with_remset(remset::BITMAP));
    assert!(failure.contains("a root scan missed") && failure.contains(" 0 lost"), "{failure}");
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
    // Only some streams' heaps have 64 regions, so this gets as far as a round's checks.
    let inventive = Strategy::new("inventive", "", |config| match config.geometry.regions() {
        64 => Tampered::build(config, |batch| {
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
        let is_large =
            config.geometry.region_size() == 1 << 16 && config.geometry.regions() == 1024;
        Ok(if is_large { Box::new(DeafOnceCleared(sets, false)) } else { sets })
    });
    let failure = failure(&with_fenceless(deaf));
    assert!(failure.contains("with remset deaf: workload churn"), "{failure}");
}

#[test]
fn checking_nothing_is_no_pass() {
    assert_eq!(failure(&Registry::empty()), "there is no barrier and set to check");
}
