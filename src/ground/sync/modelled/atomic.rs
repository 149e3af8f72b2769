//! loom's atomics, made to explore a race that loom 0.7 passes over.
//!
//! loom tries a write before an earlier access only if that was the last access to the cell. A
//! thread that loads a card and then cleans it thus hides every other thread's load, and the order
//! in which they see its write is never run. Here each load leaves a trace that the next write
//! runs into. A trace is a condition variable with no waiters: the scheduler counts two
//! notifications of it as a conflict, and they order no memory.

use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use loom::sync::Condvar;

/// The traces of the loads since a cell was last written.
#[derive(Default, Debug)]
struct Loads(Mutex<Vec<Condvar>>);

impl Loads {
    fn load<T>(&self, load: impl FnOnce() -> T) -> T {
        let trace = Condvar::new();
        trace.notify_one();
        let value = load();
        self.0.lock().expect("never poisoned").push(trace);
        value
    }

    fn write<T>(&self, write: impl FnOnce() -> T) -> T {
        let value = write();
        let mut traces = mem::take(&mut *self.0.lock().expect("never poisoned"));
        // loom has seen the conflict with the last load for itself.
        traces.pop();
        traces.iter().rev().for_each(Condvar::notify_one);
        value
    }
}

macro_rules! atomic {
    ($name:ident$(<$item:ident>)?($value:ty): $($update:ident),+) => {
        #[doc = concat!("loom's `", stringify!($name), "`, with the interface of `std`'s.")]
        #[derive(Debug)]
        pub struct $name$(<$item>)? {
            cell: loom::sync::atomic::$name$(<$item>)?,
            loads: Loads,
        }

        impl$(<$item>)? Default for $name$(<$item>)? {
            fn default() -> Self {
                Self { cell: Default::default(), loads: Loads::default() }
            }
        }

        #[allow(missing_docs, dead_code)]
        impl$(<$item>)? $name$(<$item>)? {
            pub fn new(value: $value) -> Self {
                Self { cell: loom::sync::atomic::$name::new(value), loads: Loads::default() }
            }

            pub fn load(&self, order: Ordering) -> $value {
                self.loads.load(|| self.cell.load(order))
            }

            pub fn store(&self, value: $value, order: Ordering) {
                self.loads.write(|| self.cell.store(value, order));
            }

            pub fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.loads.write(|| self.cell.compare_exchange(current, new, success, failure))
            }

            /// Never fails spuriously, and nor does loom's.
            pub fn compare_exchange_weak(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.compare_exchange(current, new, success, failure)
            }

            pub fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                mut update: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut current = self.load(failure);
                while let Some(new) = update(current) {
                    match self.compare_exchange(current, new, success, failure) {
                        Ok(previous) => return Ok(previous),
                        Err(found) => current = found,
                    }
                }
                Err(current)
            }

            $(pub fn $update(&self, value: $value, order: Ordering) -> $value {
                self.loads.write(|| self.cell.$update(value, order))
            })+
        }
    };
}

macro_rules! integers {
    ($($name:ident($value:ty)),+) => {$(
        atomic!($name($value): swap, fetch_and, fetch_or, fetch_xor, fetch_add, fetch_sub,
            fetch_min, fetch_max);
    )+};
}

atomic!(AtomicPtr<T>(*mut T): swap);
atomic!(AtomicBool(bool): swap, fetch_and, fetch_or, fetch_xor);
integers!(AtomicU8(u8), AtomicU32(u32), AtomicU64(u64), AtomicUsize(usize), AtomicIsize(isize));
