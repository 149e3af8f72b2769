//! An object is a forwarding word, a count of slots, a label, and then its slots.
//!
//! The heap lies below 4 GiB, so a slot is 32 bits, as cardmark's are, and needs no decoding.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference};
use mmtk::vm::{
    ObjectModel, VMGlobalLogBitSpec, VMLocalForwardingBitsSpec, VMLocalForwardingPointerSpec,
    VMLocalLOSMarkNurserySpec, VMLocalMarkBitSpec,
};
use mmtk::{AllocationSemantics, Mutator, memory_manager};

use crate::binding::Vm;

pub const ALIGNMENT: usize = 8;
const COUNT: usize = 8;
const LABEL: usize = 12;
const HEADER: usize = 16;
const SLOT: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Slot(Address);

impl Slot {
    pub fn of(word: &'static AtomicU32) -> Self {
        Self(Address::from_ref(word))
    }

    #[inline(always)]
    fn word(self) -> &'static AtomicU32 {
        // SAFETY: slots are made only for a static, or within an object. MMTk never unmaps those.
        unsafe { self.0.as_ref() }
    }

    pub fn get(self) -> u32 {
        self.word().load(Relaxed)
    }

    #[inline(always)]
    pub fn set(self, value: u32) {
        self.word().store(value, Relaxed);
    }
}

impl mmtk::vm::slot::Slot for Slot {
    fn load(&self) -> Option<ObjectReference> {
        expand(self.get())
    }

    fn store(&self, object: ObjectReference) {
        self.set(compress(object));
    }
}

pub fn compress(object: ObjectReference) -> u32 {
    object.to_raw_address().as_usize() as u32
}

#[inline(always)]
pub fn expand(value: u32) -> Option<ObjectReference> {
    ObjectReference::from_raw_address(Address::ZERO + value as usize)
}

#[inline(always)]
fn field(object: ObjectReference, offset: usize) -> Slot {
    Slot(object.to_raw_address() + offset)
}

/// # Safety
/// The object must have more than `index` slots.
#[inline(always)]
pub unsafe fn slot(object: ObjectReference, index: u32) -> Slot {
    field(object, HEADER + index as usize * SLOT)
}

pub fn slots(object: ObjectReference) -> impl Iterator<Item = Slot> {
    // SAFETY: each index is below the count.
    (0..field(object, COUNT).get()).map(move |index| unsafe { slot(object, index) })
}

pub fn label(object: ObjectReference) -> u32 {
    field(object, LABEL).get()
}

fn size(slots: u32) -> usize {
    (HEADER + slots as usize * SLOT).next_multiple_of(ALIGNMENT)
}

/// The only objects with slots are tables, which are large.
pub fn allocate(mutator: &mut Mutator<Vm>, slots: u32, label: u32) -> ObjectReference {
    let space = if slots > 0 { AllocationSemantics::Los } else { AllocationSemantics::Default };
    let start = memory_manager::alloc(mutator, size(slots), ALIGNMENT, 0, space);
    let object = ObjectReference::from_raw_address(start).expect("the heap has room");
    field(object, COUNT).set(slots);
    field(object, LABEL).set(label);
    memory_manager::post_alloc(mutator, object, size(slots), space);
    object
}

impl ObjectModel<Self> for Vm {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec =
        VMLocalForwardingPointerSpec::in_header(0);
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec =
        VMLocalForwardingBitsSpec::in_header(0);
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());
    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Self>,
    ) -> ObjectReference {
        let bytes = Self::get_current_size(from);
        let to = context.alloc_copy(from, bytes, ALIGNMENT, 0, semantics);
        // SAFETY: both are `bytes` long, and the copy's room is new.
        unsafe { to.to_mut_ptr::<u8>().copy_from(from.to_raw_address().to_ptr(), bytes) };
        let copy = ObjectReference::from_raw_address(to).expect("the heap has room");
        context.post_copy(copy, bytes, semantics);
        copy
    }

    fn copy_to(_: ObjectReference, _: ObjectReference, _: Address) -> Address {
        unreachable!("only compacting plans call this")
    }

    fn get_reference_when_copied_to(_: ObjectReference, _: Address) -> ObjectReference {
        unreachable!("only compacting plans call this")
    }

    fn get_current_size(object: ObjectReference) -> usize {
        size(field(object, COUNT).get())
    }

    fn get_size_when_copied(object: ObjectReference) -> usize {
        Self::get_current_size(object)
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        ALIGNMENT
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        0
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        &[]
    }

    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn dump_object(object: ObjectReference) {
        eprintln!("{object}");
    }
}
