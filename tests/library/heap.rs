//! What a heap accepts and refuses.

use cardmark::heap::RegionKind::*;
use cardmark::heap::{Geometry, Heap, Ref};

fn five_kinds() -> Heap {
    let kinds = [Old, Young, Free, Humongous, Continuation, Continuation];
    Heap::new(Geometry::new(1024, 128, kinds.len()).unwrap(), &kinds).unwrap()
}

#[test]
fn address_zero_is_not_null() {
    let heap = five_kinds();
    assert_eq!(heap.address(heap.reference(0).unwrap()), Some(0));
    assert_eq!(heap.address(Ref::NULL), None);
}

#[test]
fn a_reference_into_a_continuation_names_its_object() {
    let heap = five_kinds();
    assert_eq!(heap.reference(5 * 1024 + 8).unwrap(), heap.reference(3 * 1024).unwrap());
}

#[test]
fn slots_are_aligned_and_in_used_regions() {
    let heap = five_kinds();
    let refusal = |address, count| heap.slots(address, count).unwrap_err().to_string();
    assert_eq!(refusal(2, 1), "address 2 is unaligned: not a multiple of 4");
    assert_eq!(refusal(2048, 1), "address 2048 is in a free region");
    assert_eq!(refusal(1024, 600), "address 2048 is in a free region");
    assert_eq!(refusal(6140, 2), "address 6144 is outside the heap");
    assert!(refusal(0, usize::MAX).ends_with("is outside the heap"));
    assert_eq!(heap.slots(3072, 768).unwrap().len(), 768);
}

#[test]
fn the_limits_are_exact() {
    assert!(Geometry::new(1 << 18, 512, 65_535).is_ok());
    assert!(Geometry::new(1 << 18, 512, 65_536).is_err(), "16 GiB");
    assert!(Geometry::new(4, 4, 65_536).is_ok());
    assert!(Geometry::new(4, 4, 65_537).is_err());
    assert!(Geometry::new(1 << 20, 4, 128).is_ok());
    assert!(Geometry::new(1 << 20, 4, 129).is_err(), "2^25 cards");
    assert!(Geometry::new(1 << 63, 1 << 63, 2).is_err());
}
