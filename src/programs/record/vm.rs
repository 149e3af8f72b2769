//! The JVM as `Description.java` describes it, and a view of its memory from outside.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::Deserialize;

/// Sizes are in bytes.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Vm {
    pub release: u32,
    pub regions: usize,
    pub region_size: u64,
    pub card_size: u64,
    pub reference_size: u64,
    pub pending_goal_ms: Option<f64>,
    #[serde(default)]
    pub never_refines: bool,
    pub(super) internals: Internals,
}

impl Vm {
    pub fn refines(&self) -> bool {
        self.internals.refines
    }

    #[inline]
    pub(super) fn region_of(&self, address: u64) -> usize {
        (address >> self.region_size.trailing_zeros()) as usize
    }

    #[inline]
    pub(super) fn card_of(&self, address: u64) -> u64 {
        address >> self.card_size.trailing_zeros()
    }
}

/// Where HotSpot keeps what a walk of its heap needs: addresses in the JVM, and fields' offsets.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Internals {
    /// Whether concurrent refinement is on.
    pub refines: bool,
    pub heap_start: u64,
    pub narrow_base: u64,
    pub narrow_shift: u32,
    /// An array of pointers to regions, and the offset of a region's top.
    pub region_table: u64,
    pub region_top: u64,
    /// A pointer to the card table, and the offset in that of the pointer to its bytes.
    pub card_table: u64,
    pub card_bytes: u64,
    pub clean_card: u8,

    pub header: ObjectHeader,
    pub mark_klass_shift: u32,
    pub klass_base: u64,
    pub klass_shift: u32,
    pub alignment: u64,

    // In a `Klass`, whose oop maps follow its vtable and its itable:
    pub layout_helper: u64,
    pub vtable_length: u64,
    pub itable_length: u64,
    pub oop_map_length: u64,
    pub vtable: u64,

    /// A `java.lang.Class` holds its class's static fields, and so gives its own size.
    pub mirror_klass: u64,
    pub mirror_words: u64,
    pub static_count: u64,
    pub first_static: u64,

    /// A piece of a virtual thread's stack gives its own size too.
    pub stack_chunk_klass: u64,
    pub stack_words: u64,
}

/// How an object names its class.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ObjectHeader {
    /// In the top of its mark word.
    Compact,
    /// In four bytes after that word.
    #[default]
    Narrow,
    /// In eight.
    Wide,
}

/// Another process's memory. A bad address is an error here, and nothing to that process.
pub(super) struct Memory(File);

impl Memory {
    pub fn of(pid: u64) -> io::Result<Self> {
        File::open(format!("/proc/{pid}/mem")).map(Self)
    }

    pub fn fill(&self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(bytes, address)
    }

    pub fn word(&self, address: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.fill(address, &mut bytes).map(|()| u64::from_ne_bytes(bytes))
    }

    pub fn int(&self, address: u64) -> io::Result<i32> {
        let mut bytes = [0; 4];
        self.fill(address, &mut bytes).map(|()| i32::from_ne_bytes(bytes))
    }
}
