//! The root scan: finding the slots outside a collection set that point into it, in a pause.
//!
//! It *merges* the collection set's remembered sets with all that the protocol has pending, into
//! lists of cards, slots and runs of slots. The pause's threads then scan those a piece at a time.
//! No set is built. A pending reference into another tracked region is put off, as an entry.

mod finder;
mod outside;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use finder::Finder;
use finder::Search;

use super::pacing::{Drained, Phase, nanoseconds};
use super::{PIECE, Refiner, Refinery};
use crate::heap::{Heap, Region, RegionKind, Slot, Tracking};
use crate::pipeline::queue::Work;
use crate::pipeline::scan::Sieve;
use crate::protocol::{Places, Reader, Role, Taken, Young};
use crate::remset::{Entry, RegionSet};
use crate::sync::{Mutex, capacity};

/// The slots in a piece, which take about as long as a piece of cards.
const PIECE_SLOTS: usize = capacity(2048, 1);

/// Pieces for each thread that is woken. Fewer are done sooner than it wakes up.
pub(crate) const PIECES_PER_THREAD: usize = 8;

/// What a reference into a region is to the scan: a root, or an entry to put off.
const COLLECTED: u8 = 1;
const TRACKED: u8 = 2;

/// What a root scan did.
#[derive(Clone, Copy, Default, Debug)]
#[non_exhaustive]
pub struct Scanned {
    /// The roots that it handed over, with any repeats.
    pub roots: u64,
    /// The cards that it scanned, each once.
    pub cards: u64,
    /// From the request to stop the world until the last root was visited.
    pub time: Duration,
}

/// One scan, merged and ready for threads to share. Its tables are by a word's index shifted right,
/// so null has a place in them.
pub(crate) struct RootScan<'a> {
    heap: &'a Heap,
    targets: Vec<u8>,
    /// Where each region's slots ended as the scan began, or 0 or nothing if it holds no roots. A stale
    /// card then cannot lead one thread into what another is copying.
    ends: Vec<usize>,
    /// For cards that were pending, and for those that only a set names.
    sieves: [Sieve; 2],
    places: Places,
    /// Where each piece of the places' lists begins, and where the last one ends.
    list_pieces: Vec<usize>,
    /// How many of the places' pending items were pairs.
    pending_pairs: usize,
}

impl<'a> RootScan<'a> {
    /// Takes all that is pending. What stays in `put_off` is no concern of the collection set's.
    pub(crate) fn merge(
        refinery: &'a Refinery,
        collection_set: &RegionSet,
        put_off: &mut Vec<Entry>,
    ) -> Self {
        let (heap, (mut places, pending_pairs)) = (&refinery.heap, refinery.list_pending(put_off));
        put_off.append(&mut places.entries);
        fault!(ScanSkipsPutOff => put_off.retain(|it| !collection_set.contains(it.target)));
        let roots = put_off.extract_if(.., |entry| collection_set.contains(entry.target));
        let bias = heap.geometry().cards_per_region() as u32;
        roots.for_each(|entry| places.add_pending(&[entry.card.0 + bias]));
        if collection_set.iter().all(|region| heap.tracking(region) == Tracking::Complete) {
            refinery.sets.read().read(collection_set, &mut |entry| {
                fault!(ScanSkipsSets => return);
                places.add_remembered(heap.geometry(), entry.card);
            });
        } else {
            places.add_every_card(heap);
        }
        Self { pending_pairs, ..Self::of(heap, collection_set, places) }
    }

    /// A scan of `slots` alone, which leaves all that is pending as it is.
    pub(crate) fn listed(heap: &'a Heap, collection_set: &RegionSet, slots: Vec<Slot>) -> Self {
        let slots = slots.into_iter().map(Slot::index).collect();
        Self::of(heap, collection_set, Places { slots, ..Places::default() })
    }

    fn of(heap: &'a Heap, collection_set: &RegionSet, mut places: Places) -> Self {
        let geometry = heap.geometry();
        let target = |region: Region| match heap.kind(region) {
            _ if collection_set.contains(region) => COLLECTED,
            RegionKind::Free | RegionKind::Continuation => 0,
            _ if heap.is_tracked(region) => TRACKED,
            _ => 0,
        };
        let targets: Vec<u8> = [0].into_iter().chain(geometry.all_regions().map(target)).collect();
        let mut ends = Vec::new();
        for region in heap.sources(0..geometry.regions()) {
            if !collection_set.contains(region) {
                ends.resize(region.index() + 1, 0);
                ends.push(heap.used_words(region).end);
            }
        }
        places.put_cards_in_order(geometry, &ends);
        let sieve = |wanted| Sieve::new(geometry, &targets, wanted);
        let sieves = [sieve(COLLECTED | TRACKED), sieve(COLLECTED)];
        let (mut list_pieces, mut slots) = (vec![0], 0);
        for (end, list) in (1..).zip(&places.lists) {
            slots += list.len();
            if slots >= PIECE_SLOTS || end == places.lists.len() {
                list_pieces.push(end);
                slots = 0;
            }
        }
        Self { heap, targets, ends, sieves, places, list_pieces, pending_pairs: 0 }
    }

    /// The slots that were pending inside the collection set. They are no roots, but must be
    /// remembered again unless they move.
    pub(crate) fn slots_inside(&self) -> Vec<Slot> {
        let (heap, geometry) = (self.heap, self.heap.geometry());
        let is_collected = |region: Region| self.targets[region.index() + 1] == COLLECTED;
        if !heap.sources(0..geometry.regions()).any(is_collected) {
            return Vec::new();
        }
        let Places { passed_over, slots, lists, runs, .. } = &self.places;
        let cards =
            passed_over.iter().map(|card| (card << geometry.card_shift, 1 << geometry.card_shift));
        let others = slots.iter().chain(lists.iter().flatten()).map(|&slot| (slot, 1));
        let runs = cards.chain(others).chain(runs.iter().map(|run| (run.first(), run.second())));
        let words = runs
            .filter(|&(first, len)| len > 1 || is_collected(geometry.region_at(first)))
            .flat_map(|(first, len)| {
                heap.slots_among(first as usize..first as usize + len as usize)
            });
        let slots = words.map(|word| Slot(word as u32));
        slots.filter(|slot| is_collected(geometry.region_at(slot.0))).collect()
    }

    pub(crate) fn cards(&self) -> u64 {
        self.places.cards.len() as u64
    }

    /// The pieces of cards, then of slots, then of lists, then of runs.
    fn piece_counts(&self) -> [usize; 4] {
        let Places { cards, slots, runs, .. } = &self.places;
        let (cards, runs) = (cards.len().div_ceil(PIECE), runs.len().div_ceil(PIECE));
        [cards, slots.len().div_ceil(PIECE_SLOTS), self.list_pieces.len() - 1, runs]
    }

    pub(crate) fn pieces(&self) -> usize {
        self.piece_counts().iter().sum()
    }

    /// Hands `visit` the roots of one piece, in batches.
    pub(crate) fn scan(&self, piece: usize, finder: &mut Finder, visit: &mut dyn FnMut(&[Slot])) {
        self.search(piece, Search { finder, scan: self, visit, visit_addresses: None });
    }

    fn search<'b>(&'b self, piece: usize, search: Search<'b>) {
        fn part<T>(items: &[T], size: usize, index: usize) -> &[T] {
            let part = &items[index * size..items.len().min((index + 1) * size)];
            fault!(PieceDropsItsFirst => return &part[index.min(1)..]);
            part
        }
        let ([cards, slots, lists, _], places) = (self.piece_counts(), &self.places);
        if piece < cards {
            search.cards(part(&places.cards, PIECE, piece));
        } else if piece < cards + slots {
            search.slots(&[part(&places.slots, PIECE_SLOTS, piece - cards)]);
        } else if piece < cards + slots + lists {
            let bounds = &self.list_pieces[piece - cards - slots..];
            search.slots(&places.lists[bounds[0]..bounds[1]]);
        } else {
            search.runs(part(&places.runs, PIECE, piece - cards - slots - lists));
        }
    }

    /// Where the slots that may be roots end, in the region of `word`.
    #[inline(always)]
    fn end_of(&self, word: usize) -> usize {
        self.ends.get(word >> self.heap.geometry().region_shift).copied().unwrap_or(0)
    }

    /// Scans every piece on the pause's threads, and returns each thread's finder.
    pub(crate) fn scan_all(
        &self,
        refinery: &Refinery,
        visit: &(dyn Fn(usize, &[Slot]) + Sync),
    ) -> Vec<Finder> {
        let (pieces, next, finders) = (self.pieces(), AtomicUsize::new(0), Mutex::new(Vec::new()));
        refinery.pool.share(pieces / PIECES_PER_THREAD, &|thread| {
            let _in_pause = refinery.safepoint.join_pause();
            let mut finder = Finder::default();
            while let piece = next.fetch_add(1, Relaxed)
                && piece < pieces
            {
                self.scan(piece, &mut finder, &mut |roots| visit(thread, roots));
            }
            finders.lock().push(finder);
        });
        std::mem::take(&mut finders.lock())
    }

    /// Tells the pacer what the pending work took: its share of the scan, since a goal does not
    /// cover the cards that were in a set already.
    pub(crate) fn report(&self, refinery: &Refinery, stopping: Duration, time: Duration) {
        let Places { cards, slots, lists, runs, pending, .. } = &self.places;
        let listed: usize = lists.iter().map(Vec::len).sum();
        let all = (cards.len() + slots.len() + listed + runs.len()).max(*pending).max(1);
        let each = nanoseconds(time.saturating_sub(stopping)) / all as f64;
        let [units, pairs] = [pending.saturating_sub(self.pending_pairs), self.pending_pairs]
            .map(|count| Phase { count, wall: each * count as f64, busy: each * count as f64 });
        let own_time = stopping + Duration::from_secs_f64((units.wall + pairs.wall) / 1e9);
        refinery.learn(Drained { stopping, units, pairs, time: own_time }, time);
    }
}

impl Refinery {
    /// Clears every mark, and lists the places that the protocol would have read. Also counts the
    /// pairs that they came from.
    fn list_pending(&self, put_off: &mut Vec<Entry>) -> (Places, usize) {
        let list = |read: &dyn Fn(&mut Reader<'_>)| {
            let (mut places, mut refiner) = (Places::default(), Refiner::new(Role::Drain));
            let mut reader = refiner.reader(self);
            reader.places = Some(&mut places);
            read(&mut reader);
            drop(reader);
            places
        };
        let Work { units, pairs } = self.clean_all(put_off);
        let mut places = list(&|reader| {
            fault!(ScanSkipsPending => return);
            units.chunks(PIECE).for_each(|piece| self.protocol.refine(reader, piece));
            pairs.chunks(PIECE).for_each(|piece| self.protocol.refine_pairs(reader, piece));
        });
        let Taken { lists, cards } = self.young().map(Young::take).unwrap_or_default();
        places.add_pending(&cards);
        places.lists = lists;
        fault!(ScanSkipsLists => places.lists.clear());
        let swept = self.pool.map(&self.sweeps_in_pause(), |(side, regions)| {
            list(&|reader| {
                for words in self.words_to_sweep(regions.clone()) {
                    self.protocol.scan_roots(reader, *side, words);
                }
            })
        });
        for swept in swept {
            if self.is_watched() {
                self.backlog.enqueued.add(swept.pending);
            }
            places.append(swept);
        }
        (places, pairs.len())
    }
}
