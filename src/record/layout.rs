//! Fits a JVM's heap within a write log's limits.

use anyhow::{Result, ensure};

use crate::heap::{Geometry, RegionKind};

/// The regions that the log lists, and where each of the JVM's lies among them.
pub(super) struct Layout {
    pub(super) kinds: Vec<RegionKind>,
    /// Whether regions were left out, so that the others moved down.
    pub(super) packed: bool,
    region_size: u64,
    places: Vec<u64>,
}

impl Layout {
    /// Keeps the whole heap if it fits, and otherwise the regions that are `touched`.
    pub(super) fn new(
        kinds: &[RegionKind],
        touched: &[bool],
        region_size: u64,
        card_size: u64,
    ) -> Result<Self> {
        let most_bytes = (Geometry::HEAP_LIMIT - 1).min(Geometry::MAX_CARDS * card_size);
        let room = (most_bytes / region_size).min(Geometry::MAX_REGIONS as u64);
        let packed = kinds.len() as u64 > room;
        let mut layout = Self { kinds: Vec::new(), packed, region_size, places: Vec::new() };
        // A humongous object's regions stay or go together.
        for run in kinds.chunk_by(|_, next| *next == RegionKind::Continuation) {
            let (from, to) = (layout.places.len(), layout.kinds.len() as u64);
            layout.places.extend((to..).take(run.len()));
            if !packed || touched[from..][..run.len()].contains(&true) {
                layout.kinds.extend(run);
            }
        }
        ensure!(
            layout.kinds.len() as u64 <= room,
            "the window touches {} regions, and a write log holds {room} of that size; \
             lower --count or -XX:G1HeapRegionSize",
            layout.kinds.len()
        );
        Ok(layout)
    }

    /// The log's address for one of the JVM's, which must be in a touched region.
    pub(super) fn place(&self, address: u64) -> u64 {
        let region = self.places[(address / self.region_size) as usize];
        region * self.region_size + address % self.region_size
    }
}

#[cfg(test)]
mod tests {
    use super::Layout;
    use crate::heap::RegionKind::{Continuation as Hcont, Free, Humongous, Old, Young};

    const GIB: u64 = 1 << 30;

    #[test]
    fn a_heap_under_the_limit_keeps_its_addresses() {
        let layout = Layout::new(&[Old; 15], &[false; 15], GIB, 512).unwrap();
        assert!(!layout.packed);
        assert_eq!(layout.kinds, [Old; 15]);
        assert_eq!(layout.place(14 * GIB + 8), 14 * GIB + 8);
    }

    #[test]
    fn a_larger_heap_keeps_touched_regions_and_whole_humongous_objects() {
        let (mut kinds, mut touched) = ([Free; 16], [false; 16]);
        kinds[..7].copy_from_slice(&[Old, Humongous, Hcont, Humongous, Hcont, Hcont, Old]);
        kinds[15] = Young;
        (touched[4], touched[15]) = (true, true);
        let layout = Layout::new(&kinds, &touched, GIB, 512).unwrap();
        assert!(layout.packed);
        assert_eq!(layout.kinds, [Humongous, Hcont, Hcont, Young]);
        assert_eq!(layout.place(4 * GIB + 12), GIB + 12);
        assert_eq!(layout.place(15 * GIB), 3 * GIB);
    }

    #[test]
    fn small_cards_lower_the_limit() {
        assert!(Layout::new(&[Old; 4], &[true; 4], GIB, 128).is_ok());
        let refusal = Layout::new(&[Old; 5], &[true; 5], GIB, 128).err().unwrap().to_string();
        assert!(refusal.contains("touches 5 regions, and a write log holds 4"), "{refusal}");
    }
}
