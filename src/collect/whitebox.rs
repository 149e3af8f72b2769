//! Looking into a collected heap and steering its collector, as JEP 278 describes for G1.
//!
//! Every call is safe while mutators run. Those that stop the world or wait for marking return
//! [`Error::Reentered`] from inside a scope, unless they are wrapped in
//! [`Scope::blocking`](crate::collect::Scope::blocking). [`Collector::collect`] starts each kind
//! of collection, and [`Collector::verify`] checks the heap.
//!
//! ```
//! use cardmark::barrier::Fenceless;
//! use cardmark::collect::{Collection, Collector, Config, Shape};
//! use cardmark::heap::RegionKind;
//! use cardmark::whitebox::Path;
//!
//! let collector = Collector::<Fenceless>::new(&Config::default())?;
//! let whitebox = collector.whitebox();
//! let region = collector.mutator().enter(|scope| {
//!     let (array, _) = scope.allocate(Shape::byte_array(1 << 20))?;
//!     Ok(whitebox.region_of(array))
//! })?;
//!
//! whitebox.block(Path::EagerReclaim);
//! collector.collect(Collection::Young)?;
//! assert_eq!(whitebox.region_at(region.start)?.kind, RegionKind::Humongous);
//! collector.collect(Collection::Marking)?;
//! assert_eq!(whitebox.region_at(region.start)?.kind, RegionKind::Free);
//! # Ok::<(), cardmark::Error>(())
//! ```

pub use crate::collect::engine::Path;
pub use crate::collect::mark::Phase;

use crate::barrier::Barrier;
use crate::collect::{Collector, Engine, Object, Shape, Space};
use crate::heap::{Region, RegionKind, WORD};
use crate::sync::Ordering::Relaxed;
use crate::{Error, Pause, Result};

/// A view of one collector, from [`Collector::whitebox`].
#[derive(Clone, Copy)]
pub struct WhiteBox<'a>(&'a Engine);

impl<B: Barrier> Collector<B> {
    /// The view that tests take of this collector.
    pub fn whitebox(&self) -> WhiteBox<'_> {
        WhiteBox(self.engine())
    }
}

/// A region, at one moment.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct RegionInfo {
    /// Its number.
    pub region: Region,
    /// Its first address.
    pub start: u64,
    /// What it is used for.
    pub kind: RegionKind,
    /// Whether it is young, and its objects have survived a collection.
    pub is_survivor: bool,
    /// Whether it has a remembered set. In [`Phase::Rebuilding`] a candidate's may be incomplete.
    pub is_tracked: bool,
    /// The bytes from its start that objects and TLABs take.
    pub used: u64,
}

/// An object that a walk of the heap met.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct ObjectInfo {
    /// The address of its header.
    pub address: u64,
    /// What it holds.
    pub shape: Shape,
}

/// Steering.
impl<'a> WhiteBox<'a> {
    /// Keeps `path` from reclaiming anything.
    ///
    /// Marking then does not begin, and one that is under way ends without effect. A full
    /// collection runs only to rescue an evacuation, and spares every humongous object.
    pub fn block(self, path: Path) {
        self.0.set_blocked(path, true);
    }

    /// Undoes [`WhiteBox::block`].
    pub fn unblock(self, path: Path) {
        self.0.set_blocked(path, false);
    }

    /// Runs a mixed collection of the young regions and `old`. It abandons any marking.
    ///
    /// # Errors
    /// If one of `old` is not an old region once the world has stopped.
    pub fn collect_regions(self, old: &[Region]) -> Result<()> {
        self.0.pause(|world| world.evacuate_chosen(old))
    }

    /// Brings marking to `phase`, beginning one if need be, and holds this and later ones there.
    /// [`Phase::Idle`] ends the hold, and finishes any marking that is under way.
    ///
    /// # Errors
    /// [`Error::Blocked`] if marking would have to begin and is blocked. The hold is then as it was.
    pub fn run_marking_to(self, phase: Phase) -> Result<()> {
        self.0.run_marking_to(phase)
    }

    /// Stops the world and completes the sets, without collecting. After [`Pause::clear`], the
    /// next collection may free live objects.
    ///
    /// # Errors
    /// [`Error::Reentered`] from inside a scope or a pause, or if refinement has panicked.
    pub fn drain(self) -> Result<Pause<'a>> {
        let mut pause = Pause::begin(self.0.refinery())?;
        pause.drain()?;
        Ok(pause)
    }

    /// Writes `value` at `address`, past every barrier and bound: a wild write, for testing checks.
    ///
    /// # Errors
    /// If the address is unaligned, outside the heap or in a free region.
    pub fn overwrite(self, address: u64, value: u32) -> Result<()> {
        let heap = self.0.heap();
        heap.check(address)?;
        heap.words()[heap.geometry().word_at(address) as usize].store(value, Relaxed);
        Ok(())
    }
}

/// Looking.
impl WhiteBox<'_> {
    /// How far marking has come.
    pub fn marking_phase(self) -> Phase {
        self.0.marking.lock().phase
    }

    /// The bytes in a region.
    pub fn region_size(self) -> u64 {
        self.0.heap().geometry().region_size()
    }

    /// The number of free regions.
    pub fn free_regions(self) -> usize {
        self.0.space.lock().free.regions()
    }

    /// The bytes that nothing takes. A humongous object takes its regions whole.
    pub fn free_memory(self) -> u64 {
        let free_bytes = |info: RegionInfo| match info.kind {
            RegionKind::Humongous | RegionKind::Continuation => 0,
            _ => self.region_size() - info.used,
        };
        self.regions().into_iter().map(free_bytes).sum()
    }

    /// Every region, in order, as they all were at one moment.
    pub fn regions(self) -> Vec<RegionInfo> {
        let space = self.0.space.lock();
        let regions = self.0.heap().geometry().all_regions();
        regions.map(|region| self.describe(&space, region)).collect()
    }

    /// The region that holds `address`.
    ///
    /// # Errors
    /// If the address is outside the heap.
    pub fn region_at(self, address: u64) -> Result<RegionInfo> {
        if address >= self.0.heap().geometry().heap_size() {
            return Err(Error::Address { address, problem: "is outside the heap" });
        }
        Ok(self.describe(&self.0.space.lock(), Region((address / self.region_size()) as u32)))
    }

    /// The region in which `object` starts.
    pub fn region_of(self, object: Object<'_>) -> RegionInfo {
        self.describe(&self.0.space.lock(), self.0.heap().geometry().region_at(object.word()))
    }

    /// Where `object` is now.
    pub fn address_of(self, object: Object<'_>) -> u64 {
        self.0.heap().geometry().address_of(object.word())
    }

    /// Stops the world, and lists every object that has not been reclaimed, in address order.
    ///
    /// # Errors
    /// [`Error::Corrupt`] if the heap cannot be parsed.
    pub fn walk(self) -> Result<Vec<ObjectInfo>> {
        let (geometry, mut objects) = (self.0.heap().geometry(), Vec::new());
        self.0.stop()?.walk(|object, shape| {
            objects.push(ObjectInfo { address: geometry.address_of(object as u32), shape });
            Ok(())
        })?;
        Ok(objects)
    }

    fn describe(self, space: &Space, region: Region) -> RegionInfo {
        let (heap, kind) = (self.0.heap(), self.0.heap().kind(region));
        RegionInfo {
            region,
            start: u64::from(region.0) * self.region_size(),
            kind,
            is_survivor: kind == RegionKind::Young && space.survivors.contains(&region),
            is_tracked: !matches!(kind, RegionKind::Free | RegionKind::Continuation)
                && heap.is_tracked(region),
            used: space.used(region).len() as u64 * WORD,
        }
    }
}
