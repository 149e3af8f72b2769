//! The primitives of an ordinary build.

mod pool;
mod table;

pub(crate) use std::sync::atomic::AtomicIsize;
pub use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, fence,
};
pub(crate) use std::thread;

pub(crate) use crossbeam_queue::SegQueue as Queue;
pub(crate) use page_size::get as page_size;
pub(crate) use parking_lot::{Condvar, RwLock, RwLockReadGuard};
pub use parking_lot::{Mutex, MutexGuard};

pub(crate) use pool::Pool;
pub(crate) use table::{Table, View};
