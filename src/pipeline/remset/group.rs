//! Regions that share one set, as in G1 since JDK 24: a layer over any strategy.
//!
//! A region joins its group's set with its first entry, by the kind that it has then, and leaves
//! when it is cleared. The set is emptied as its last member leaves, so clearing part of a group
//! loses nothing. The strategy sees a shared set as that of one region.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use super::{Entry, RegionSet, RemSet, Tally};
use crate::heap::{Geometry, Region, RegionKind};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU32, Mutex};
use crate::{Error, Result};

/// Which regions share a remembered set. A humongous object always has its own.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Group {
    /// Each region has its own.
    #[default]
    None,
    /// All young regions share one.
    Young,
    /// All young regions share one, and so do the old ones among each this many adjacent regions.
    Old(NonZeroU32),
}

/// A group that regions can join.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Young,
    Old(u32),
}

impl Group {
    /// The group of a region of `kind`, if it shares its set.
    fn key(self, region: Region, kind: RegionKind) -> Option<Key> {
        match (self, kind) {
            (Self::Young | Self::Old(_), RegionKind::Young) => Some(Key::Young),
            (Self::Old(regions), RegionKind::Old) => Some(Key::Old(region.0 / regions)),
            _ => None,
        }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => formatter.pad("none"),
            Self::Young => formatter.pad("young"),
            Self::Old(regions) => regions.fmt(formatter),
        }
    }
}

impl FromStr for Group {
    type Err = Error;

    /// Reads `none` or `young` in any letter case, or a count of old regions.
    fn from_str(text: &str) -> Result<Self> {
        let named = |group: &Self| group.to_string().eq_ignore_ascii_case(text.trim());
        let counted = || text.trim().parse().ok().map(Self::Old);
        [Self::None, Self::Young].into_iter().find(named).or_else(counted).ok_or_else(|| {
            Error::Invalid(format!(
                "cannot group by {text:?}; the choices are none, young, or a count of old regions from 1"
            ))
        })
    }
}

const NO_SET: u32 = u32::MAX;

/// Which of a strategy's sets each region's entries are in.
pub(crate) struct Groups {
    pub(crate) group: Group,
    geometry: Geometry,
    kind_of: Box<dyn Fn(Region) -> RegionKind + Send + Sync>,
    /// Written under the lock. Between pauses it is set at most once, so Relaxed will do.
    set_of: Box<[AtomicU32]>,
    membership: Mutex<Membership>,
}

struct Membership {
    /// For each set, how many regions have joined it.
    members: Vec<u32>,
    /// The set that each group's next member joins.
    open: HashMap<Key, Region, FxBuildHasher>,
    /// For each set, the group that it is open to.
    keys: Vec<Option<Key>>,
}

impl Membership {
    fn close(&mut self, set: Region) {
        self.keys[set.index()].take().and_then(|key| self.open.remove(&key));
    }
}

impl Groups {
    /// Gives nothing for [`Group::None`], which needs no layer.
    pub(crate) fn new(
        group: Group,
        geometry: Geometry,
        kind_of: impl Fn(Region) -> RegionKind + Send + Sync + 'static,
    ) -> Option<Arc<Self>> {
        (group != Group::None).then(|| {
            Arc::new(Self {
                group,
                geometry,
                kind_of: Box::new(kind_of),
                set_of: geometry.all_regions().map(|_| AtomicU32::new(NO_SET)).collect(),
                membership: Mutex::new(Membership {
                    members: vec![0; geometry.regions()],
                    open: HashMap::default(),
                    keys: vec![None; geometry.regions()],
                }),
            })
        })
    }

    /// `sets`, shared as `groups` say. Reading names each set after the first target that has it.
    pub(crate) fn over(groups: Option<&Arc<Self>>, sets: Box<dyn RemSet>) -> Box<dyn RemSet> {
        let Some(groups) = groups.cloned() else { return sets };
        Box::new(Grouped { groups, sets })
    }

    /// Lets no more regions join the sets of `regions`, which are about to be evacuated. Their
    /// survivors then get a new set, which does not keep the old one's entries alive.
    pub(crate) fn close(&self, regions: &[Region]) {
        let mut membership = self.membership.lock();
        for &region in regions {
            self.set_for(region, &membership).inspect(|&set| membership.close(set));
        }
    }

    /// The regions whose old ones are in one group with `region`.
    pub(crate) fn old_group(&self, region: Region) -> impl Iterator<Item = Region> {
        let len = if let Group::Old(regions) = self.group { regions.get() } else { 1 };
        let first = region.0 / len * len;
        (first..self.geometry.regions() as u32).take(len as usize).map(Region)
    }

    /// For each region, the first that has the same set.
    pub(crate) fn names(&self) -> Vec<Region> {
        let membership = self.membership.lock();
        let mut names = vec![None; self.geometry.regions()];
        let name = |region| match self.set_for(region, &membership) {
            Some(set) => *names[set.index()].get_or_insert(region),
            None => region,
        };
        self.geometry.all_regions().map(name).collect()
    }

    #[inline]
    fn joined(&self, region: Region) -> Option<Region> {
        Some(Region(self.set_of[region.index()].load(Relaxed))).filter(|set| set.0 != NO_SET)
    }

    /// The set that `region` has joined, or would.
    fn set_for(&self, region: Region, membership: &Membership) -> Option<Region> {
        let key = || self.group.key(region, (self.kind_of)(region));
        self.joined(region).or_else(|| membership.open.get(&key()?).copied())
    }

    #[cold]
    fn join(&self, region: Region) -> Region {
        let Membership { members, open, keys } = &mut *self.membership.lock();
        if let Some(set) = self.joined(region) {
            return set;
        }
        let key = self.group.key(region, (self.kind_of)(region));
        let set = key.and_then(|key| open.get(&key).copied()).unwrap_or_else(|| {
            // Mostly the region's own. It is taken only if the region has left it to others.
            let mut sets = (region.index()..members.len()).chain(0..region.index());
            let index = sets.find(|&set| members[set] == 0).expect("no region is in two sets");
            keys[index] = key;
            open.extend(key.map(|key| (key, Region(index as u32))));
            Region(index as u32)
        });
        members[set.index()] += 1;
        self.set_of[region.index()].store(set.0, Relaxed);
        set
    }

    /// Returns the region's set, if it was the last member.
    fn leave(&self, region: Region, membership: &mut Membership) -> Option<Region> {
        let set = self.joined(region)?;
        self.set_of[region.index()].store(NO_SET, Relaxed);
        membership.members[set.index()] -= 1;
        (membership.members[set.index()] == 0).then_some(set).inspect(|&set| membership.close(set))
    }
}

struct Grouped {
    groups: Arc<Groups>,
    sets: Box<dyn RemSet>,
}

impl RemSet for Grouped {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let set_of =
            |region| self.groups.joined(region).unwrap_or_else(|| self.groups.join(region));
        let shared = entries.iter().map(|&entry| Entry { target: set_of(entry.target), ..entry });
        let mut shared = Vec::from_iter(shared);
        shared.dedup();
        let mut tally = self.sets.insert(&shared);
        tally.duplicates += entries.len() - shared.len();
        tally
    }

    fn settle(&mut self) {
        self.sets.settle();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        let mut names = HashMap::<Region, Region, FxBuildHasher>::default();
        let membership = self.groups.membership.lock();
        for target in targets.iter() {
            self.groups.set_for(target, &membership).map(|set| names.entry(set).or_insert(target));
        }
        drop(membership);
        // Entries come in runs of one set.
        let mut last = (Region(NO_SET), Region(NO_SET));
        let sets = RegionSet::new(self.groups.geometry, names.keys().copied());
        self.sets.read(&sets, &mut |entry| {
            if entry.target != last.0 {
                last = (entry.target, names.get(&entry.target).copied().unwrap_or(entry.target));
            }
            visit(Entry { target: last.1, ..entry });
        });
    }

    fn clear(&mut self, targets: &RegionSet) {
        let mut membership = self.groups.membership.lock();
        let emptied =
            targets.iter().filter_map(|target| self.groups.leave(target, &mut membership));
        self.sets.clear(&RegionSet::new(self.groups.geometry, emptied));
    }

    fn bytes(&self) -> usize {
        let Membership { members, open, keys } = &*self.groups.membership.lock();
        let lists =
            size_of_val(&*self.groups.set_of) + size_of_val(&**members) + size_of_val(&**keys);
        self.sets.bytes() + lists + open.allocation_size()
    }

    fn shard_loads(&self) -> Vec<u64> {
        self.sets.shard_loads()
    }
}
