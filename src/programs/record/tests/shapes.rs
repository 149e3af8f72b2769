//! What a recording of `Shapes.java` holds beside its stores.

use super::{Record, Recorded, words};
use crate::heap::RegionKind::{Old, Young};

impl Recorded {
    fn assert_held_references_are_the_heaps(&self) {
        let [(first, _), (second, ending)] = &self.intervals[..] else { panic!() };
        let restated: Vec<_> = self.by(&["Shapes.restate:"]).collect();
        assert_eq!(restated.len(), 8 * 20_000);
        for Record { slot, values, .. } in &restated {
            assert_eq!(first.held.get(slot), values[0].as_ref(), "slot {slot:#x}");
        }
        let (overwrite, first_node) =
            (self.by(&["Shapes.overwrite:"]).next().unwrap(), restated[1]);
        assert_eq!(overwrite.values, [Some(first_node.origin.holder)]);
        assert_eq!(Some(first.held[&overwrite.slot]), first_node.values[0]);

        // The second interval never stores there. Of that array, only the young reference matters.
        let aside = self.by(&["Shapes.pointAside:"]).next().unwrap();
        assert_eq!(
            ending.kind((second.held[&aside.slot] / self.header.region_size) as usize),
            Young
        );
        let element = (aside.slot - aside.origin.holder) / 1000;
        assert!(!second.held.contains_key(&(aside.slot + 500 * element)));
    }

    /// The agent finds holders and slots inside the JVM, with no use of what finds the objects.
    fn assert_objects_are_the_holders(&self) {
        let objects = &self.intervals[0].0.objects;
        let stride = self.header.reference_size;
        for Record { slot, origin, .. } in self.by(&["Shapes.restate:", "Shapes.pointAside:"]) {
            let place = objects.partition_point(|object| object.start + object.size <= *slot);
            let (object, layout) = (objects[place], &self.layouts[objects[place].layout as usize]);
            assert_eq!(object.start, origin.holder);
            let mut runs =
                layout.fields.iter().copied().chain(layout.run.map(|it| (it, object.length)));
            assert!(
                runs.any(|(at, count)| (at..at + count * stride).contains(&(slot - object.start)))
            );
        }
    }

    fn assert_barriers_are_dropped_by_the_rule(&self) {
        let mut found: Vec<_> = (self.by(&["Shapes.elide:", "Shapes$Node.<init>:"]))
            .map(|record| (record.is_copy, record.values.len(), record.origin.elided))
            .collect();
        found.retain(|(_, length, elided)| *length < 1000 || *elided);
        let store = |elided| (false, 1, elided);
        let expected = [
            store(true),  // A constructor's own object,
            store(false), // and another.
            store(true),  // A constant null,
            store(false), // one in a variable,
            store(false), // and a value that may be one.
            store(false), // A constructed object.
            store(true),  // An array's initializer.
            store(true),
            (true, 2, true), // A clone. The humongous copy after it keeps its barrier.
            (true, 2, false), // A copy into an old array.
        ];
        assert_eq!(found, expected);
    }

    fn assert_collections_take_their_regions(&self) {
        for ((_, ending), is_full) in self.intervals.iter().zip([false, true]) {
            assert!(ending.is_whole);
            assert_eq!(ending.vm_cards.is_none(), is_full);
            for (region, kind) in (0..).zip(&ending.kinds).filter(|it| [Old, Young].contains(it.1))
            {
                assert_eq!(ending.collected.contains(&region), is_full || *kind == Young);
            }
        }
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_recording_holds_what_the_heap_did_under_each_layout() {
    let layouts = [
        "-XX:-UseCompactObjectHeaders",
        "-XX:+UseCompactObjectHeaders -XX:ObjectAlignmentInBytes=16 -XX:HeapBaseMinAddress=65g",
        "-XX:-UseCompressedOops",
    ];
    for flags in layouts {
        let shapes = Recorded::of("@app", words(&format!("{flags} Shapes")));
        shapes.assert_held_references_are_the_heaps();
        shapes.assert_objects_are_the_holders();
        shapes.assert_barriers_are_dropped_by_the_rule();
        shapes.assert_collections_take_their_regions();
    }
}
