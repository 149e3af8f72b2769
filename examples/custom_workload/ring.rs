//! A stream of stores: each mutator fills an old ring buffer with young objects, round and round.

use cardmark::Result;
use cardmark::heap::{Ref, RegionKind, Slot};
use cardmark::workload::{HeapPlan, Regions, Settings, StreamWorkload};

pub struct Ring {
    rings: Vec<Regions>,
    young: Regions,
}

impl StreamWorkload for Ring {
    const NAME: &'static str = "ring";
    const DESCRIPTION: &'static str = "Young objects into an old ring buffer for each mutator";
    const OBJECT_BYTES: u64 = 1 << 20;

    fn new(heap: &mut HeapPlan, settings: &Settings) -> Result<Self> {
        let rings = (0..settings.mutators).map(|_| heap.add(RegionKind::Humongous, 4));
        Ok(Self { rings: rings.collect::<Result<_>>()?, young: heap.add(RegionKind::Young, 2)? })
    }

    fn stores(&self, mutator: usize) -> impl Iterator<Item = (Slot, Ref)> + Send + use<> {
        let (slots, young) = (self.rings[mutator].slots(), self.young);
        let objects = (0..young.slots().len()).step_by(8).map(move |word| young.object(word));
        slots.iter().zip(objects.cycle())
    }
}
