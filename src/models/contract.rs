//! The contract's corners, on one thread.

use super::scene::{drain, enter, options, tracking_for};
use super::{Model, Verdict};
use crate::Pipeline;
use crate::barrier::Barrier;
use crate::heap::RegionKind::{Continuation, Humongous, Old, Young};
use crate::heap::{Card, Geometry, Heap, Region};
use crate::remset::Entry;

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![Model::new("contract", 1, || contract::<B>().and(addresses_above_4_gib()))]
}

/// A slot's address, the address stored in it, and the card and target that the contract records.
type Write = (u64, u64, Option<(u32, u32)>);

/// For regions of 16 bytes that are old, young, humongous and a continuation, and cards of 8.
const WRITES: [Write; 7] = [
    (0, 16, Some((0, 1))),  // The heap's first slot, to a young object.
    (4, 8, None),           // Within a region.
    (12, 56, Some((1, 2))), // The last slot of a card and of a region, into a continuation.
    (16, 0, None),          // From a young region.
    (32, 48, None),         // From the start of an object into the rest of it.
    (48, 52, Some((6, 2))), // From a continuation into its own object.
    (60, 0, Some((7, 0))),  // The heap's last slot, to address 0.
];

fn contract<B: Barrier>() -> Verdict {
    let pipeline = write_all::<B>().expect("the writes are valid");
    drain(&pipeline)?;
    let held = pipeline.drain().map_err(|error| error.to_string())?.sorted_entries();
    // Region 0 is the old one.
    let has_set = |&(_, target): &(u32, u32)| !B::YOUNG_ONLY || target != 0;
    let expected = WRITES.iter().filter_map(|write| write.2).filter(has_set);
    let expected =
        expected.map(|(card, target)| Entry { card: Card(card), target: Region(target) });
    if !expected.eq(held.iter().copied()) {
        return Err(format!("the sets differ from the contract's: {held:?}"));
    }
    Ok(())
}

fn write_all<B: Barrier>() -> crate::Result<Pipeline<B>> {
    let heap = Heap::new(Geometry::new(16, 8, 4)?, &[Old, Young, Humongous, Continuation])?;
    let pipeline = Pipeline::new(tracking_for::<B>(heap), &options())?;
    for (slot, value, _) in WRITES {
        let (slot, value) = (pipeline.heap().slot(slot)?, pipeline.heap().reference(value)?);
        enter(&mut pipeline.mutator(), |running| running.store(slot, value));
    }
    Ok(pipeline)
}

/// loom cannot hold a heap this large, so this checks the arithmetic alone.
fn addresses_above_4_gib() -> Verdict {
    let geometry = Geometry::new(1 << 30, 512, 15).expect("the geometry is valid");
    for address in [4 << 30, (15 << 30) - 4] {
        let card = geometry.card_at(geometry.word_at(address));
        if u64::from(card.0) != address / 512 {
            return Err(format!("an address is in the wrong card: {address} in {card}"));
        }
    }
    Ok(())
}
