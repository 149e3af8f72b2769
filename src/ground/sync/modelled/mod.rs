//! loom's primitives, and small stand-ins for the crates that loom cannot see into.

mod atomic;

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, Range};
use std::sync::PoisonError;
pub(crate) use std::sync::RwLockReadGuard;

pub(crate) use atomic::AtomicIsize;
pub use atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};
pub use loom::sync::atomic::fence;
pub(crate) use loom::thread;

use crate::Result;

/// loom's mutex, with parking_lot's interface.
#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

/// Holds a [`Mutex`].
pub struct MutexGuard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    /// Waits for the lock.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard(Some(self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Takes the lock if it is free.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok().map(|guard| MutexGuard(Some(guard)))
    }

    /// The value, which exclusive access needs no lock for.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("empty only during a wait")
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("empty only during a wait")
    }
}

pub(crate) struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    pub(crate) fn timed_out(self) -> bool {
        self.0
    }
}

#[derive(Default)]
pub(crate) struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub(crate) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        let held = guard.0.take().expect("empty only during a wait");
        guard.0 = Some(self.0.wait(held).unwrap_or_else(PoisonError::into_inner));
    }

    pub(crate) fn wait_until<T>(
        &self,
        _guard: &mut MutexGuard<'_, T>,
        _due: std::time::Instant,
    ) -> WaitTimeoutResult {
        unreachable!("loom has no clock, so no worker watches a table")
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Writers hold this lock only in a pause, so it never blocks. Leaving it out of the model keeps
/// it from ordering inserts that would otherwise race.
pub(crate) struct RwLock<T>(std::sync::RwLock<T>);

impl<T> RwLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::sync::RwLock::new(value))
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, T> {
        self.0.try_read().expect("a pause excludes refinement")
    }

    pub(crate) fn write(&self) -> impl DerefMut<Target = T> {
        self.0.try_write().expect("a pause excludes refinement")
    }
}

/// Stands in for crossbeam's queue.
pub(crate) struct Queue<T>(Mutex<VecDeque<T>>);

impl<T> Queue<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    pub(crate) fn push(&self, item: T) {
        self.0.lock().push_back(item);
    }

    pub(crate) fn pop(&self) -> Option<T> {
        self.0.lock().pop_front()
    }
}

/// Stands in for rayon: a pause's work runs on the pausing thread.
pub(crate) struct Pool;

impl Pool {
    pub(crate) fn new(_threads: usize) -> Result<Self> {
        Ok(Self)
    }

    pub(crate) fn threads(&self) -> usize {
        1
    }

    pub(crate) fn map<T, R>(&self, items: &[T], job: impl Fn(&T) -> R) -> Vec<R> {
        items.iter().map(job).collect()
    }

    pub(crate) fn share(&self, _threads: usize, job: &dyn Fn(usize)) {
        job(0);
    }
}

pub(crate) fn page_size() -> usize {
    4096
}

/// Stands in for a mapping, which loom's atomics cannot live in.
pub(crate) struct Table<T>(Box<[T]>);

impl<T: Default> Table<T> {
    pub(crate) fn new(len: usize) -> Result<Self> {
        Ok(Self((0..len).map(|_| T::default()).collect()))
    }

    pub(crate) fn reaching(len: usize, _reach: usize) -> Result<Self> {
        Self::new(len)
    }

    pub(crate) fn prefer_huge_pages(&self, _cells: Range<usize>) {}

    pub(crate) fn view(&self) -> View<'_, T> {
        View(&self.0)
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

pub(crate) struct View<'a, T>(&'a [T]);

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> View<'a, T> {
    /// # Safety
    /// None needed: unlike the native view, this one checks its bounds.
    pub(crate) unsafe fn get(&self, index: usize) -> &'a T {
        &self.0[index]
    }

    /// # Safety
    /// None needed, as for `get`.
    pub(crate) unsafe fn slice(&self, index: usize, len: usize) -> &'a [T] {
        &self.0[index..index + len]
    }
}
