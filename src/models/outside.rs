//! A runtime's own heap, of tagged 8-byte values, with threads that make their own stores.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::scene::{join, options, refine_until_idle};
use super::{Model, Verdict};
use crate::barrier::{AnyBarrier, Barrier, Design};
use crate::embed::{Layout, Pipeline, Runtime, Thread};
use crate::heap::RegionKind::{self, Humongous, Old, Young};
use crate::heap::{Heap, Region};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicUsize, Condvar, Mutex, thread};
use crate::{Options, Result};

const BASE: usize = 1 << 40;
const REGION: usize = 32;
const POINTER_TAG: usize = 1;

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    if B::READS_OLD_VALUE {
        return Vec::new();
    }
    let model = |name, play: fn(Design) -> Result<Verdict>| {
        let play = move || play(Design::of::<B>()).map_err(|error| error.to_string())?;
        Model::new(name, 2, play).bounded(2)
    };
    vec![
        model("outside_store_races_refinement", store_races_refinement),
        model("outside_thread_parks_and_copies", thread_parks_and_copies),
        model("outside_object_is_half_built", |design| object_is_half_built(design, Humongous)),
        model("outside_half_built_object_points_to_young", |design| {
            object_is_half_built(design, Young)
        }),
        model("outside_scan_meets_a_worker", scan_meets_a_worker),
        model("outside_thread_polls_on_request", thread_polls_on_request),
    ]
}

/// The four slots of region 0, in two cards, under one object.
#[derive(Default)]
struct Memory {
    slots: [AtomicUsize; 4],
    lacks_header: AtomicBool,
    /// Present if the runtime's threads poll only on request.
    safepoint: Option<(Mutex<Wanted>, Condvar)>,
}

#[derive(Default)]
struct Wanted {
    poll: bool,
    exit: bool,
}

impl Memory {
    fn want(&self, change: fn(&mut Wanted)) {
        if let Some((wanted, changed)) = &self.safepoint {
            change(&mut wanted.lock());
            changed.notify_one();
        }
    }
}

impl Runtime for Arc<Memory> {
    fn walk(&self, card: Range<usize>, slots: &mut Vec<usize>) -> bool {
        slots.extend(card.step_by(8).filter(|&slot| slot < BASE + REGION));
        !self.lacks_header.load(Relaxed)
    }

    fn load(&self, slot: usize) -> usize {
        self.slots[(slot - BASE) / 8].load(Relaxed).saturating_sub(POINTER_TAG)
    }

    fn request_polls(&self) {
        self.want(|wanted| wanted.poll = true);
    }
}

/// Region 0 is old, and regions 1 and 2 each hold an object.
struct Stage {
    pipeline: Pipeline<AnyBarrier>,
    memory: Arc<Memory>,
    design: Design,
}

impl Stage {
    fn new(
        design: Design,
        kind: RegionKind,
        memory: Memory,
        options: &Options,
    ) -> Result<Arc<Self>> {
        let (memory, mut layout) = (Arc::new(memory), Layout::new(BASE..BASE + 3 * REGION));
        (layout.region_size, layout.card_size) = (REGION, 16);
        let heap = Heap::of_runtime(&layout, Arc::clone(&memory))?;
        let pipeline = Pipeline::start(design, heap, options)?;
        pipeline.allocate(0..1, Old)?;
        pipeline.allocate(1..2, kind)?;
        pipeline.allocate(2..3, kind)?;
        Ok(Arc::new(Self { pipeline, memory, design }))
    }

    /// Writes a reference, and returns the addresses of its slot and its object.
    fn write(&self, slot: usize, region: usize) -> (usize, usize) {
        let object = BASE + region * REGION;
        self.memory.slots[slot].store(object + POINTER_TAG, Relaxed);
        (BASE + 8 * slot, object)
    }

    fn store(&self, thread: &mut Thread<AnyBarrier>, slot: usize, region: usize) -> Result<()> {
        let (slot, object) = self.write(slot, region);
        thread.after_store(slot, object)
    }

    /// Runs `work` on a thread that has just queued the first card, against a refiner.
    fn race(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Thread<AnyBarrier>) -> Result<()>,
    ) -> Result<Verdict> {
        let (slot, _) = self.write(0, 1);
        self.pipeline.attach()?.after_copy(slot..slot + 8)?;
        let mut thread = self.pipeline.attach()?;
        let stage = Arc::clone(self);
        let refiner = thread::spawn(move || stage.refine());
        work(&mut thread)?;
        drop(thread);
        join(refiner);
        self.verify()
    }

    fn refine(&self) {
        if self.design.properties.is_concurrent {
            refine_until_idle(&self.pipeline.inner.core.shared.refinery);
        }
    }

    /// Scans for the roots of both objects, which must be these slots, and remembers them.
    fn expect_roots(&self, slots: &[usize]) -> Result<Verdict> {
        let (mut pause, mut found) = (self.pipeline.pause()?, BTreeSet::new());
        pause.share_roots(&[Region(1), Region(2)], |scan| {
            _ = scan.work(|roots| found.extend(roots.iter().map(|root| (root - BASE) / 8)));
        })?;
        self.pipeline.remember(&Vec::from_iter(found.iter().map(|slot| BASE + 8 * slot)))?;
        pause.resume()?;
        let problem = format!("a root is lost or false: the scan found {found:?} of {slots:?}");
        Ok(found.iter().eq(slots).then_some(()).ok_or(problem))
    }

    fn verify(&self) -> Result<Verdict> {
        let report = self.pipeline.pause()?.verify()?;
        Ok(report.is_clean().then_some(()).ok_or(format!("an entry is lost or stranded: {report}")))
    }
}

/// A second store finds its card dirty just as a refiner cleans it, and walks it.
fn store_races_refinement(design: Design) -> Result<Verdict> {
    let stage = Stage::new(design, Humongous, Memory::default(), &options())?;
    stage.race(|thread| {
        thread.poll()?;
        stage.store(thread, 0, 2)?;
        thread.poll()
    })
}

/// The handshake may pass while the thread is parked. It then copies over the end of that card.
fn thread_parks_and_copies(design: Design) -> Result<Verdict> {
    let stage = Stage::new(design, Humongous, Memory::default(), &options())?;
    stage.race(|thread| {
        thread.park()?;
        thread.unpark()?;
        let [first, _, last] = [0, 1, 2].map(|slot| stage.write(slot, 2).0);
        thread.after_copy(first..last + 8)
    })
}

/// The object has a field before it has a header. No later store marks its card again.
fn object_is_half_built(design: Design, target: RegionKind) -> Result<Verdict> {
    let memory = Memory { lacks_header: AtomicBool::new(true), ..Memory::default() };
    let stage = Stage::new(design, target, memory, &options())?;
    stage.race(|thread| {
        thread.poll()?;
        stage.memory.lacks_header.store(false, Relaxed);
        thread.poll()
    })
}

/// The scan can come at any point of a real worker's batch. The next must find its roots again.
fn scan_meets_a_worker(design: Design) -> Result<Verdict> {
    let stage = Stage::new(design, Young, Memory::default(), &options())?;
    let mut stage = Arc::into_inner(stage).expect("it is not shared yet");
    let mut thread = stage.pipeline.attach()?;
    stage.store(&mut thread, 0, 1)?;
    stage.store(&mut thread, 3, 2)?;
    drop(thread);
    stage.pipeline.inner.add_worker()?;
    let first = stage.expect_roots(&[0, 3])?;
    stage.pipeline.inner.core.stop_workers();
    Ok(first.and(stage.expect_roots(&[0, 3])?))
}

/// A thread that never polls unasked must let a handshake pass, and then a pause.
fn thread_polls_on_request(design: Design) -> Result<Verdict> {
    let memory = Memory { safepoint: Some(Default::default()), ..Memory::default() };
    let stage = Stage::new(design, Humongous, memory, &options())?;
    stage.store(&mut stage.pipeline.attach()?, 0, 1)?;
    let (mut thread, other) = (stage.pipeline.attach()?, Arc::clone(&stage));
    let collector = thread::spawn(move || {
        other.refine();
        let verdict = other.expect_roots(&[0]);
        other.memory.want(|wanted| wanted.exit = true);
        verdict
    });
    let (wanted, changed) = stage.memory.safepoint.as_ref().expect("it has one");
    loop {
        let mut wanted = wanted.lock();
        while !wanted.poll && !wanted.exit {
            changed.wait(&mut wanted);
        }
        if !std::mem::take(&mut wanted.poll) {
            break;
        }
        drop(wanted);
        thread.poll()?;
    }
    join(collector)
}
