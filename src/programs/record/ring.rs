//! The memory that cardmark shares with the agent, whose side of it is `Ring.java`.
//!
//! It is a page of 64-bit [`Word`]s, a page for the JVM's description, and a ring of events of four words each.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use anyhow::Result;
use memmap2::MmapRaw;
use rustix::fs::{MemfdFlags, memfd_create};

const TEXT_BYTES: usize = 4096;
const FIRST_EVENT: usize = 2 * TEXT_BYTES / 8;
const CAPACITY: usize = 1 << 17;
const WORDS: usize = FIRST_EVENT + 4 * CAPACITY;

/// The agent writes the first six, and cardmark the rest, on a cache line of their own.
#[derive(Clone, Copy)]
pub(super) enum Word {
    Pid = 0,
    Started = 1,
    /// Classes loaded since the agent started.
    Classes = 2,
    /// The hooks do nothing any more.
    Unhooked = 3,
    /// Stores made, skipped ones included.
    Seen = 16,
    Written = 17,
    Consumed = 32,
    Skip = 33,
    Stop = 34,
    /// HotSpot's log is not wanted any more either.
    Leave = 35,
}

/// A file in memory, which no full disk can fail.
pub(super) struct MemoryFile(pub File);

impl MemoryFile {
    pub fn new(name: &str) -> Result<Self> {
        Ok(Self(memfd_create(name, MemfdFlags::CLOEXEC)?.into()))
    }

    /// Where another of the user's processes can open it, for as long as this one has it.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd())
    }
}

pub(super) struct Ring {
    pub file: MemoryFile,
    map: MmapRaw,
}

impl Ring {
    pub fn new() -> Result<Self> {
        let file = MemoryFile::new("cardmark-ring")?;
        file.0.set_len(8 * WORDS as u64)?;
        Ok(Self { map: MmapRaw::map_raw(&file.0)?, file })
    }

    /// Acquire, for the release in the agent's `Ring.set`: what it wrote before is there. That
    /// is another process, so loom cannot see it.
    pub fn get(&self, word: Word) -> u64 {
        self.words()[word as usize].load(Acquire)
    }

    /// Release, for the acquire in the agent's `Ring.get`: consumed events have been read. That
    /// is another process, so loom cannot see it.
    pub fn set(&self, word: Word, value: u64) {
        self.words()[word as usize].store(value, Release);
    }

    /// An event that has been written, and not yet consumed.
    #[inline]
    pub fn event(&self, number: u64) -> [u64; 4] {
        let event = &self.words()[FIRST_EVENT + 4 * (number as usize % CAPACITY)..][..4];
        std::array::from_fn(|index| event[index].load(Relaxed))
    }

    pub fn description(&self) -> Result<String> {
        let mut page = [0; TEXT_BYTES];
        self.file.0.read_exact_at(&mut page, TEXT_BYTES as u64)?;
        let bytes = page.split(|byte| *byte == 0).next().unwrap_or_default();
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }

    #[inline]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, holds `WORDS` words and lives as long as `self`.
        // This process touches it only through these atomics.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), WORDS) }
    }
}
