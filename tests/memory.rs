//! The bytes that each strategy reports, against a counting allocator and the kernel's resident
//! pages. It is the only test in its process, so that nothing else allocates.
#![cfg(target_os = "linux")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cardmark::Options;
use cardmark::heap::{Card, Geometry, Region};
use cardmark::remset::{self, Entry};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

struct Counting(AtomicUsize);

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the system allocator's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the system allocator's.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The resident bytes of the library's own mappings, which alone are given huge-page advice
/// without being a stack.
fn mapped_bytes() -> usize {
    let (mut total, mut resident) = (0, 0);
    for line in fs::read_to_string("/proc/self/smaps").unwrap().lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        let has = |flag| words.contains(&flag);
        match words[0] {
            "Rss:" => resident = words[1].parse::<usize>().unwrap() << 10,
            "VmFlags:" if has("nr") && (has("nh") || has("hg")) => total += resident,
            _ => {}
        }
    }
    total
}

#[test]
fn reported_bytes_are_the_real_ones() {
    for (regions, count) in [(64, 400_000), (256, 400_000), (4096, 20_000)] {
        let geometry = Geometry::new(1 << 20, 512, regions).unwrap();
        let mut random = SplitMix64::seed_from_u64(1);
        let entry = |_| Entry {
            card: Card(random.next_u32() % geometry.cards() as u32),
            target: Region(random.next_u32() % regions as u32),
        };
        let entries: Vec<Entry> = (0..count).map(entry).collect();
        for &strategy in remset::ALL {
            let in_use = || mapped_bytes() + ALLOCATOR.0.load(Relaxed);
            let before = in_use();
            let mut options = Options::default();
            options.remset = strategy;
            let mut sets = options.build_sets(geometry).unwrap();
            entries.chunks(256).for_each(|batch| _ = sets.insert(batch));
            sets.settle();
            let (reported, real) = (sets.bytes(), in_use() - before);
            // papaya does not tell its table's size, which may be one doubling past our figure.
            let slack = if strategy.name() == "lock-free" { real / 10 } else { real / 50 };
            assert!(
                reported.abs_diff(real) <= slack,
                "{strategy:?} on {regions} regions: {reported} for {real}"
            );
        }
    }
}
