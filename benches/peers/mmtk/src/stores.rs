//! The twins of `hot` and `scatter`, with the two ways to run MMTk's barrier.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use mmtk::util::ObjectReference;
use mmtk::vm::ObjectModel;
use mmtk::{Mutator, MutatorContext, memory_manager};

use crate::binding::Vm;
use crate::object::{self, Slot};

pub const OBJECTS: usize = 1024;
const HOT_SLOTS: u32 = 4096;
const HOT_STRIDE: u32 = 16_384;
const SHARED_SLOTS: u32 = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Workload {
    Hot,
    Scatter,
}

impl Workload {
    pub fn slots(self, mutators: u32) -> u32 {
        match self {
            Self::Hot => mutators * HOT_STRIDE,
            Self::Scatter => SHARED_SLOTS,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Write {
    index: u32,
    value: u32,
}

/// One mutator's stores. `hot` fills its block once, and `scatter` before each pass.
pub struct Stream {
    workload: Workload,
    counter: u64,
    values: [u32; OBJECTS],
    block: Vec<Write>,
}

impl Stream {
    pub fn new(workload: Workload, seed: u64, mutator: u32, values: [u32; OBJECTS]) -> Self {
        let counter = mix(mix(seed).wrapping_add(mutator.into()));
        let len = if workload == Workload::Hot { 1 << 15 } else { 1 << 9 };
        let mut stream = Self { workload, counter, values, block: vec![Write::default(); len] };
        if workload == Workload::Hot {
            stream.fill(mutator * HOT_STRIDE, HOT_SLOTS);
        }
        stream
    }

    #[inline(always)]
    fn fill(&mut self, first_slot: u32, slots: u32) {
        let mut counter = self.counter;
        self.block.fill_with(|| {
            counter = counter.wrapping_add(0x9E37_79B9_7F4A_7C15);
            let random = mix(counter);
            let value = self.values[below(random, OBJECTS as u32) as usize];
            Write { index: first_slot + below(random >> 32, slots), value }
        });
        self.counter = counter;
    }

    /// `table` must have the workload's slots.
    #[inline(never)]
    unsafe fn play(
        &mut self,
        table: ObjectReference,
        stores: usize,
        mut after: impl FnMut(Slot, u32),
    ) {
        let mut store = |write: &Write| {
            // SAFETY: `fill` keeps to the workload's slots.
            let slot = unsafe { object::slot(table, write.index) };
            slot.set(write.value);
            after(slot, write.value);
        };
        for made in (0..stores).step_by(self.block.len()) {
            if self.workload == Workload::Scatter {
                self.fill(0, SHARED_SLOTS);
            }
            // Four stores to a body, as in cardmark's loop.
            let (bodies, rest) = self.block[..self.block.len().min(stores - made)].as_chunks();
            for [a, b, c, d] in bodies {
                store(a);
                store(b);
                store(c);
                store(d);
            }
            rest.iter().for_each(&mut store);
        }
    }

    /// # Safety
    /// `table` must have the workload's slots.
    pub unsafe fn play_through_api(
        &mut self,
        mutator: &mut Mutator<Vm>,
        table: ObjectReference,
        stores: usize,
    ) {
        let barrier = move |slot, value| {
            memory_manager::object_reference_write_post(
                mutator,
                table,
                slot,
                object::expand(value),
            );
        };
        // SAFETY: the caller's promise.
        unsafe { self.play(table, stores, barrier) }
    }

    /// Tests the table's unlogged bit in line. The bit's address is worked out once, as a JIT
    /// may do for an object that does not change in a loop.
    ///
    /// # Safety
    /// `table` must have the workload's slots.
    pub unsafe fn play_inlined(
        &mut self,
        mutator: &mut Mutator<Vm>,
        table: ObjectReference,
        stores: usize,
    ) {
        let spec = Vm::GLOBAL_LOG_BIT_SPEC.extract_side_spec().to_owned();
        let bit = table.to_raw_address() >> spec.log_bytes_in_region;
        // SAFETY: MMTk maps an object's side metadata with the object.
        let byte: &AtomicU8 = unsafe { (spec.get_starting_address() + bit / 8).as_ref() };
        let mask = 1 << (bit % 8);
        let barrier = move |slot, value| {
            if byte.load(Relaxed) & mask != 0 {
                log(mutator, table, slot, value);
            }
        };
        // SAFETY: the caller's promise.
        unsafe { self.play(table, stores, barrier) }
    }
}

#[cold]
#[inline(never)]
fn log(mutator: &mut Mutator<Vm>, table: ObjectReference, slot: Slot, value: u32) {
    mutator.barrier().object_reference_write_slow(table, slot, object::expand(value));
}

#[inline(always)]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

#[inline(always)]
fn below(random: u64, bound: u32) -> u32 {
    ((u64::from(random as u32) * u64::from(bound)) >> 32) as u32
}
