//! Reads the events that `Feed.java` sends, and tells a sink of intervals and stores.

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;
use rustix::process::Pid;

use super::Notes;
use super::gc_log::{GcLog, Pauses};
use super::ring::{MemoryFile, Ring, Word};
use super::vm::Vm;
use crate::heap::RegionKind::{self, Continuation, Free, Humongous, Old, Young};

/// As `G1Heap.java` numbers them.
const KINDS: [RegionKind; 5] = [Free, Young, Old, Humongous, Continuation];
const NULL: u64 = u64::MAX;
/// The agent gets its room back after this many events.
const BATCH: u64 = 1 << 13;

// The low bits of an event's first word. A store's site is in the high half.
const STORE: u8 = 0;
const THREAD: u8 = 1;
const KIND: u8 = 2;
const CLOSE: u8 = 3;
const OPEN: u8 = 4;
const SITE_START: u8 = 5;
const SITE_LETTER: u8 = 6;
const SITE_END: u8 = 7;
const CALLER: u8 = 8;
const ELIDED: u64 = 1 << 8;
const COPY: u64 = 1 << 9;
const CONTINUES: u64 = 1 << 10;

/// Addresses count from the start of the heap.
#[derive(Clone, Copy)]
pub(crate) struct Store {
    /// Java's identifier for the thread.
    pub thread: u64,
    pub site: u32,
    pub holder: u64,
    pub slot: u64,
    pub value: Option<u64>,
    /// Whether a JIT would drop the barrier, if the value is null or the object still young.
    pub is_elidable: bool,
    pub is_copied: bool,
    /// Whether it is the next element of the same copy.
    pub continues: bool,
}

/// What becomes of the stores. A collection moves objects, so each lies in an open interval.
pub(crate) trait Sink {
    /// It follows `pauses`. The program's stores wait until this returns.
    fn open(&mut self, pauses: Pauses, feed: &Feed) -> Result<()>;

    fn store(&mut self, store: Store, feed: &Feed) -> Result<()>;

    /// A sample of a site's stack, which stands for so many cards.
    fn caller(&mut self, site: u32, caller: Option<&str>, weight: u32);

    /// A collection has ended the interval, whose kinds the feed still has.
    fn close(&mut self, feed: &Feed) -> Result<()>;

    fn has_enough(&self) -> bool;
}

/// What the agent has said so far.
pub(crate) struct Feed {
    pub vm: Vm,
    pub(super) ring: Ring,
    pub(super) gc_log: GcLog,
    pub(super) notes: MemoryFile,
    pub(super) kinds: Vec<RegionKind>,
    pub(super) sites: FxHashMap<u32, String>,
    /// Whether code outside the JDK has made any of the stores.
    has_own_stores: bool,
    thread: u64,
    letters: Vec<u16>,
}

impl Feed {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            vm: Vm::default(),
            ring: Ring::new()?,
            gc_log: GcLog::new()?,
            notes: MemoryFile::new("cardmark-notes")?,
            kinds: Vec::new(),
            sites: FxHashMap::default(),
            has_own_stores: false,
            thread: 0,
            letters: Vec::new(),
        })
    }

    pub fn has_started(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// Whether there have been stores, and the JDK's own code made them all.
    pub fn has_only_jdk_stores(&self) -> bool {
        !self.sites.is_empty() && !self.has_own_stores
    }

    /// The program's stores in the chosen packages, skipped ones included.
    pub fn seen(&self) -> u64 {
        self.ring.get(Word::Seen)
    }

    pub fn is_skipping(&self) -> bool {
        self.seen() < self.ring.get(Word::Skip)
    }

    pub fn notes(&self) -> Result<Notes> {
        Notes::read(&self.notes)
    }

    /// The JVM that is recorded, once one has come.
    pub fn jvm(&self) -> Option<Pid> {
        Pid::from_raw(self.ring.get(Word::Pid) as i32)
    }

    /// Whether HotSpot's log has stopped telling of collections.
    pub fn has_lost_log(&self) -> bool {
        self.gc_log.is_lost
    }

    /// Passes on a batch of events. Returns whether there were any that the sink wanted.
    pub(super) fn pass_on(&mut self, sink: &mut impl Sink) -> Result<bool> {
        if !self.has_started() {
            if self.ring.get(Word::Started) == 0 {
                return Ok(false);
            }
            self.vm = serde_json::from_str(&self.ring.description()?)
                .context("cannot read the agent's description of the JVM")?;
            self.kinds = vec![Free; self.vm.regions];
        }
        let first = self.ring.get(Word::Consumed);
        let end = self.ring.get(Word::Written).min(first + BATCH);
        for number in first..end {
            if sink.has_enough() {
                return Ok(false);
            }
            self.handle(self.ring.event(number), sink)?;
        }
        self.ring.set(Word::Consumed, end);
        Ok(end > first)
    }

    /// The method that has just been spelt out, with its line unless that is 0.
    fn spelt(&self, line: u64) -> String {
        let method = String::from_utf16_lossy(&self.letters);
        if line == 0 { method } else { format!("{method}:{line}") }
    }

    #[inline]
    fn handle(&mut self, event: [u64; 4], sink: &mut impl Sink) -> Result<()> {
        let [head, first, second, third] = event;
        match head as u8 {
            STORE => {
                let store = Store {
                    thread: self.thread,
                    site: (head >> 32) as u32,
                    holder: first,
                    slot: second,
                    value: (third != NULL).then_some(third),
                    is_elidable: head & ELIDED != 0,
                    is_copied: head & COPY != 0,
                    continues: head & CONTINUES != 0,
                };
                sink.store(store, self)?;
            }
            THREAD => self.thread = first,
            KIND => self.kinds[first as usize] = KINDS[second as usize],
            CLOSE => sink.close(self)?,
            OPEN => sink.open(self.gc_log.read(first)?, self)?,
            SITE_START => self.letters.clear(),
            SITE_LETTER => self.letters.push(first as u16),
            SITE_END => {
                self.sites.insert(first as u32, self.spelt(second));
                self.has_own_stores |= third != 0;
            }
            CALLER => {
                let name = (!self.letters.is_empty()).then(|| self.spelt(second));
                sink.caller(first as u32, name.as_deref(), third as u32);
            }
            unknown => bail!("the agent sent an event of the unknown kind {unknown}"),
        }
        Ok(())
    }
}
