//! The rules that tie an interval's addresses to its regions' kinds, which come after them.

use anyhow::{Result, bail, ensure};

use super::{Ending, Header, MAX_ADDRESS, MAX_REFERENCES, MAX_REGIONS, Object, Origin};
use crate::heap::{RegionKind, WORD};

/// How an interval has used each region so far.
pub(super) struct Usage {
    header: Header,
    regions: Vec<Use>,
    pub stores: u64,
    pub held: u64,
    objects: u64,
    /// Where the last of those ends.
    pub objects_end: u64,
}

#[derive(Clone, Copy, Default)]
struct Use {
    /// One of the addresses in it.
    example: Option<u64>,
    /// A slot in it that got a reference with no barrier.
    unbarriered: Option<u64>,
    /// The lowest region in which the holder of one of its slots starts, if that is another.
    holder: Option<usize>,
}

impl Usage {
    pub fn new(header: &Header) -> Self {
        Self {
            header: header.clone(),
            regions: Vec::new(),
            stores: 0,
            held: 0,
            objects: 0,
            objects_end: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stores + self.held + self.objects == 0
    }

    #[inline]
    pub fn object(&mut self, Object { start, size, .. }: Object) -> Result<()> {
        self.objects += 1;
        ensure!(self.objects <= MAX_REFERENCES, "its objects are past the limit of 2^30");
        self.objects_end = start + size;
        self.reach(start, self.objects_end - WORD).map(drop)
    }

    #[inline]
    pub fn held(&mut self, slot: u64, value: u64) -> Result<()> {
        self.held += 1;
        ensure!(self.held <= MAX_REFERENCES, "its held references are past the limit of 2^30");
        self.touch(slot)?;
        self.touch(value).map(drop)
    }

    #[inline]
    pub fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) -> Result<()> {
        let Origin { holder, elided, .. } = origin;
        self.stores += 1;
        ensure!(self.stores <= MAX_REFERENCES, "its stores are past the limit of 2^30");
        ensure!(holder <= slot, "slot {slot:#x} lies before its object at {holder:#x}");
        let region = self.reach(holder, slot)?;
        if let Some(value) = value {
            self.touch(value)?;
            if elided {
                self.regions[region].unbarriered = Some(slot);
            }
        }
        Ok(())
    }

    /// Notes that an object reaches as far as `address`, and returns the region there.
    #[inline]
    fn reach(&mut self, object: u64, address: u64) -> Result<usize> {
        let (start, region) = (self.touch(object)?, self.touch(address)?);
        if start != region {
            let lowest = &mut self.regions[region].holder;
            *lowest = Some(lowest.map_or(start, |lowest| lowest.min(start)));
        }
        Ok(region)
    }

    #[inline]
    fn touch(&mut self, address: u64) -> Result<usize> {
        let region = self.header.region_of(address);
        ensure!(address.is_multiple_of(WORD), "address {address:#x} is not a multiple of 4");
        ensure!(
            address < MAX_ADDRESS && region < MAX_REGIONS,
            "address {address:#x} is past the limit of 2^48 bytes or 2^20 regions"
        );
        if region >= self.regions.len() {
            self.regions.resize(region + 1, Use::default());
        }
        self.regions[region].example = Some(address);
        Ok(region)
    }

    pub fn is_touched(&self, region: usize) -> bool {
        self.regions.get(region).is_some_and(|it| it.example.is_some())
    }

    pub fn check(&self, ending: &Ending) -> Result<()> {
        let count = ending.kinds.len();
        ensure!(count <= MAX_REGIONS, "{count} regions are past the limit of 2^20");
        if let Some(region) = ending.collected.iter().find(|&&region| region as usize >= count) {
            bail!("region {region} is collected, but there are only {count}");
        }
        let mut start = 0;
        for region in 0..count.max(self.regions.len()) {
            let kind = ending.kind(region);
            if kind != RegionKind::Continuation {
                start = region;
            }
            ensure!(
                kind != RegionKind::Continuation || ending.kind(start) == RegionKind::Humongous,
                "region {region} is hcont, but does not follow a humongous or hcont region"
            );
            match self.regions.get(region).copied().unwrap_or_default() {
                Use { example: Some(address), .. } if kind == RegionKind::Free => {
                    bail!("address {address:#x} is in a free region")
                }
                Use { unbarriered: Some(slot), .. } if kind != RegionKind::Young => {
                    bail!("slot {slot:#x} is {kind}, but gets a reference with no barrier")
                }
                Use { holder: Some(holder), .. } if holder < start => bail!(
                    "an object reaches from region {holder} into region {region}, which does not \
                     continue it"
                ),
                _ => {}
            }
        }
        Ok(())
    }
}
