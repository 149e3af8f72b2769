//! The least of a VM that lets MMTk collect: one kind of object, one root, and no safepoints.
//!
//! Only the main thread allocates or asks for a collection, and only while no mutator runs.

use std::sync::atomic::AtomicU32;
use std::sync::{Condvar, Mutex, OnceLock};
use std::thread;

use mmtk::util::opaque_pointer::{OpaquePointer, VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::util::{Address, ObjectReference};
use mmtk::vm::slot::UnimplementedMemorySlice;
use mmtk::vm::{
    ActivePlan, Collection, GCThreadContext, ReferenceGlue, RootsWorkFactory, Scanning,
    SlotVisitor, VMBinding,
};
use mmtk::{MMTK, Mutator, memory_manager};

use crate::object::{self, Slot};

#[derive(Default)]
pub struct Vm;

// MMTk's callbacks take no receiver, so what they need is global.
pub static INSTANCE: OnceLock<Box<MMTK<Vm>>> = OnceLock::new();
pub static ROOT: AtomicU32 = AtomicU32::new(0);
static MUTATORS: Mutex<Vec<Address>> = Mutex::new(Vec::new());
static HAS_COLLECTED: Mutex<bool> = Mutex::new(false);
static COLLECTED: Condvar = Condvar::new();

pub const MAIN_THREAD: VMMutatorThread = VMMutatorThread(VMThread::UNINITIALIZED);

pub fn instance() -> &'static MMTK<Vm> {
    INSTANCE.get().expect("MMTk was started")
}

pub fn bind_mutator() {
    let mutator = Box::into_raw(memory_manager::bind_mutator(instance(), MAIN_THREAD));
    MUTATORS.lock().unwrap().push(Address::from_mut_ptr(mutator));
}

/// # Safety
/// The caller must be done with them before a collection starts, and before this is called again.
pub unsafe fn mutators() -> Vec<&'static mut Mutator<Vm>> {
    // SAFETY: each is a leaked box, and the caller keeps the borrows apart.
    MUTATORS.lock().unwrap().iter().map(|mutator| unsafe { mutator.as_mut_ref() }).collect()
}

impl VMBinding for Vm {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = Slot;
    type VMMemorySlice = UnimplementedMemorySlice<Slot>;

    const MIN_ALIGNMENT: usize = object::ALIGNMENT;
}

impl ActivePlan<Self> for Vm {
    fn is_mutator(thread: VMThread) -> bool {
        thread == MAIN_THREAD.0
    }

    fn mutator(_: VMMutatorThread) -> &'static mut Mutator<Self> {
        unreachable!("GenImmix never looks a mutator up by its thread")
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Self>> + 'a> {
        // SAFETY: MMTk asks only during a collection, and gives each mutator to one worker.
        Box::new(unsafe { mutators() }.into_iter().map(|mutator| &mut *mutator))
    }

    fn number_of_mutators() -> usize {
        MUTATORS.lock().unwrap().len()
    }
}

impl Collection<Self> for Vm {
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Self>)>(_: VMWorkerThread, visit: F) {
        <Self as ActivePlan<Self>>::mutators().for_each(visit);
    }

    fn resume_mutators(_: VMWorkerThread) {
        *HAS_COLLECTED.lock().unwrap() = true;
        COLLECTED.notify_one();
    }

    fn block_for_gc(_: VMMutatorThread) {
        *COLLECTED.wait_while(HAS_COLLECTED.lock().unwrap(), |done| !*done).unwrap() = false;
    }

    fn spawn_gc_thread(_: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Self>) {
        thread::spawn(move || {
            let name = VMThread(OpaquePointer::from_address(Address::from_ref(&*worker)));
            memory_manager::start_worker(instance(), VMWorkerThread(name), worker);
        });
    }
}

impl Scanning<Self> for Vm {
    fn scan_object<V: SlotVisitor<Slot>>(_: VMWorkerThread, object: ObjectReference, to: &mut V) {
        object::slots(object).filter(|slot| slot.get() != 0).for_each(|slot| to.visit_slot(slot));
    }

    fn scan_vm_specific_roots(_: VMWorkerThread, mut factory: impl RootsWorkFactory<Slot>) {
        factory.create_process_roots_work(vec![Slot::of(&ROOT)]);
    }

    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        _: &'static mut Mutator<Self>,
        _: impl RootsWorkFactory<Slot>,
    ) {
    }

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {}
}

impl ReferenceGlue<Self> for Vm {
    type FinalizableType = ObjectReference;

    fn clear_referent(_: ObjectReference) {
        unreachable!("there are no weak references")
    }

    fn get_referent(_: ObjectReference) -> Option<ObjectReference> {
        unreachable!("there are no weak references")
    }

    fn set_referent(_: ObjectReference, _: ObjectReference) {
        unreachable!("there are no weak references")
    }

    fn enqueue_references(_: &[ObjectReference], _: VMWorkerThread) {}
}
