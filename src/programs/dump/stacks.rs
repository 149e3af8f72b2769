//! The frames of unmounted virtual threads, which lie in the heap and so call for entries.
//!
//! A dump gives a `StackChunk` without its frames. Some JDKs list what those refer to among the
//! thread's roots, from where it is put back here: a thread has a continuation, and that a list of
//! chunks.

use rustc_hash::FxHashMap;

const WORD: u64 = 8;

/// What an instance is to a stack.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Thread,
    Continuation,
    Chunk,
}

impl Part {
    /// The part that a class plays, and the fields that [`Stacks::instance`] needs of it.
    pub fn of(class: &[u8]) -> Option<(Self, &'static [&'static str])> {
        match class {
            b"java/lang/VirtualThread" => Some((Self::Thread, &["cont"])),
            b"jdk/internal/vm/Continuation" => Some((Self::Continuation, &["tail", "mounted"])),
            b"jdk/internal/vm/StackChunk" => Some((Self::Chunk, &["parent", "sp", "bottom"])),
            _ => None,
        }
    }
}

struct Chunk {
    class: usize,
    parent: u64,
    /// The address of its newest frame, and the bytes in all of them.
    frames: (u64, u64),
}

#[derive(Default)]
pub(super) struct Stacks {
    /// By a thread's serial number: its object, and each root's depth in frames and value.
    threads: FxHashMap<u32, (u64, Vec<(u32, u64)>)>,
    /// From a virtual thread to its continuation, and from that, if unmounted, to its newest chunk.
    links: FxHashMap<u64, u64>,
    chunks: FxHashMap<u64, Chunk>,
}

/// A reference in a frame: its chunk's class, its slot and its value.
pub(super) type FrameSlot = (usize, u64, u64);

impl Stacks {
    pub fn thread(&mut self, serial: u32, object: u64) {
        self.threads.entry(serial).or_default().0 = object;
    }

    pub fn root(&mut self, serial: u32, depth: u32, value: u64) {
        self.threads.entry(serial).or_default().1.push((depth, value));
    }

    /// An instance whose fields end at `end`, with the values of those that its part names.
    pub fn instance(&mut self, part: Part, class: usize, address: u64, end: u64, values: &[u64]) {
        match (part, values) {
            (Part::Thread, &[next]) | (Part::Continuation, &[next, 0]) => {
                self.links.insert(address, next);
            }
            (Part::Chunk, &[parent, top, bottom]) => {
                let [top, bottom] = [top, bottom].map(|words| u64::from(words as u32) * WORD);
                let frames = (end.next_multiple_of(WORD) + top, bottom.saturating_sub(top));
                self.chunks.insert(address, Chunk { class, parent, frames });
            }
            _ => {}
        }
    }

    /// The references that can be put back, and the number of chunks whose frames stay unknown.
    pub fn finish(mut self) -> (Vec<FrameSlot>, u64) {
        let mut slots = Vec::new();
        for (thread, roots) in self.threads.into_values() {
            let newest = self.links.get(&thread).and_then(|it| self.links.get(it));
            let (Some(&newest), Some(deepest)) = (newest, roots.iter().map(|it| it.0).max()) else {
                continue;
            };
            let mut chunks = Vec::from_iter(self.chunks.remove(&newest));
            while let Some(parent) = chunks.last().and_then(|it| self.chunks.remove(&it.parent)) {
                chunks.push(parent);
            }
            // A frame's size is not given, so all are taken to have the same.
            let bytes: u64 = chunks.iter().map(|chunk| chunk.frames.1).sum();
            for (depth, value) in roots {
                let middle = (f64::from(depth) + 0.5) / (f64::from(deepest) + 1.0);
                slots.extend(slot_at(&chunks, (bytes as f64 * middle) as u64, value));
            }
        }
        slots.sort_unstable();
        (slots, self.chunks.values().filter(|chunk| chunk.frames.1 > 0).count() as u64)
    }
}

/// The slot at `offset` in a stack that is spread over `chunks`.
fn slot_at(chunks: &[Chunk], mut offset: u64, value: u64) -> Option<FrameSlot> {
    for &Chunk { class, frames: (start, bytes), .. } in chunks {
        if offset < bytes {
            return Some((class, start + offset / WORD * WORD, value));
        }
        offset -= bytes;
    }
    None
}
