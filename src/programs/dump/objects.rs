//! From objects to references: the address of each slot, and the address in it.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::borders::Borders;
use super::bytes::{big_endian, place};
use super::classes::{ClassDump, Classes, Field, STATICS};
use super::stacks::Stacks;
use super::{Census, ClassShare, Dump, Grid, Layout, RegionSize, entries, witness};

/// Every VM aligns its objects to this at least.
const ALIGNMENT: u64 = 8;

/// No processor gives a program more bits of address.
const ADDRESS_BITS: u32 = 57;

/// ZGC spreads a heap over up to 16 TiB of addresses.
const WIDEST_SPAN: u64 = 64 << 40;

/// HotSpot cuts an array short to fit a record of 4 GiB.
const LONGEST_WHOLE_ARRAY: u64 = (4 << 30) - 64;

/// About where the static fields of a `java.lang.Class` start.
const STATICS_OFFSET: u64 = 112;

/// What may have to wait for the end of the file.
const MOST_WAITING_BYTES: usize = 256 << 20;

/// An instance whose class had not been dumped yet, or a class's static references.
struct Waiting {
    address: u64,
    /// `None` for the latter.
    class: Option<u64>,
    fields: Vec<u8>,
    byte: u64,
}

pub(super) struct Walk {
    pub classes: Classes,
    pub stacks: Stacks,
    borders: Borders,
    layout: Layout,
    derivations: Vec<(Grid, entries::Builder, witness::Builder)>,
    objects: u64,
    cut_arrays: u64,
    /// By the number of the class that holds them.
    references: FxHashMap<usize, u64>,
    lowest: u64,
    highest: u64,
    /// The start and the end of the last object.
    previous: (u64, u64),
    /// Objects that overlap the one before, and the first one's place in the file.
    overlaps: (u64, Option<u64>),
    waiting: Vec<Waiting>,
    waiting_bytes: usize,
}

impl Walk {
    pub const LARGEST_INSTANCE: u64 = 16 << 20;

    pub fn new(grids: &[Grid]) -> Result<Self> {
        let builders = |&grid: &Grid| {
            // Regions are joined at the end, if the addresses show that they are larger.
            let region = grid.region.unwrap_or(Grid::LEAST_REGION);
            Ok((
                grid,
                entries::Builder::new(region, grid.card)?,
                witness::Builder::new(region, grid.card),
            ))
        };
        Ok(Self {
            classes: Classes::default(),
            stacks: Stacks::default(),
            borders: Borders::default(),
            layout: Layout::DEFAULT,
            derivations: grids.iter().map(builders).collect::<Result<_>>()?,
            objects: 0,
            cut_arrays: 0,
            references: FxHashMap::default(),
            lowest: u64::MAX,
            highest: 0,
            previous: (0, 0),
            overlaps: (0, None),
            waiting: Vec::new(),
            waiting_bytes: 0,
        })
    }

    /// HotSpot writes all classes before any object, so the layout is known in time.
    pub fn class(&mut self, class: ClassDump, byte: u64) -> Result<()> {
        if self.objects == 0 {
            self.layout = self.classes.layout_from(&class).unwrap_or(self.layout);
        }
        // Names in angle brackets are handles that HotSpot keeps outside the heap.
        let is_slot = |&&(name, field, _): &&(u64, Field, u64)| {
            field == Field::Reference && !self.classes.string(name).starts_with(b"<")
        };
        let values = class.statics.iter().filter(is_slot).flat_map(|it| it.2.to_be_bytes());
        let fields = values.collect_vec();
        if fields.iter().any(|&byte| byte != 0) {
            self.put_off(Waiting { address: class.id, class: None, fields, byte })?;
        }
        self.classes.declare(class)
    }

    pub fn instance(&mut self, address: u64, class: u64, fields: &[u8], byte: u64) -> Result<()> {
        if self.visit_instance(address, class, fields, byte)? {
            return Ok(());
        }
        self.put_off(Waiting { address, class: Some(class), fields: fields.to_vec(), byte })
    }

    pub fn array(&mut self, address: u64, length: u64, element: Field, byte: u64) -> Result<()> {
        let in_dump = length * element.size(self.classes.id_size) as u64;
        self.cut_arrays += u64::from(in_dump > LONGEST_WHOLE_ARRAY);
        let size = length * element.size(self.layout.reference as usize) as u64;
        self.object(address, self.layout.header + size, byte)
    }

    /// Some of an array's, from index `first`.
    pub fn elements(
        &mut self,
        array: u64,
        class: u64,
        first: u64,
        values: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let Layout { reference, array_header, .. } = self.layout;
        let slots = (first..).map(|index| array + array_header + index * reference);
        let class = self.classes.number(class)?;
        self.visit_slots(class, slots.zip(values))
    }

    pub fn finish(mut self) -> Result<Vec<Dump>> {
        for waiting in std::mem::take(&mut self.waiting) {
            self.visit_late(&waiting).with_context(|| place(waiting.byte))?;
        }
        let (frame_slots, unknown_chunks) = std::mem::take(&mut self.stacks).finish();
        for &(class, slot, value) in &frame_slots {
            self.visit_slots(class, [(slot, value)].into_iter()).context("in a thread's frames")?;
        }
        ensure!(self.objects > 0, "the heap dump holds no objects");
        // A few are no reason to refuse: an object may have moved while it was dumped.
        if let (count, Some(first)) = self.overlaps
            && count > self.objects / 100
        {
            bail!("{}: its ids are not addresses: {count} objects overlap", place(first));
        }
        let Self { classes, borders, layout, derivations, objects, cut_arrays, references, .. } =
            self;
        let census = Census {
            objects,
            references: references.values().sum(),
            frame_references: frame_slots.len() as u64,
            unknown_chunks,
            cut_arrays,
            layout,
        };
        let dump = |(grid, entries, witness): (Grid, entries::Builder, witness::Builder)| {
            let region_size = RegionSize { given: grid.region, shown: borders.region_size() };
            let entries::Built { geometry, numbers, by_source, by_class } =
                entries.finish(region_size.bytes())?;
            Ok(Dump {
                geometry,
                places: numbers.iter().map(|number| number - numbers[0]).collect(),
                region_size,
                census,
                classes: shares(&classes, &references, &by_class),
                by_source,
                witness: witness.finish(region_size.bytes(), &numbers),
            })
        };
        derivations.into_iter().map(dump).collect()
    }

    fn put_off(&mut self, waiting: Waiting) -> Result<()> {
        self.waiting_bytes += size_of::<Waiting>() + waiting.fields.len();
        ensure!(
            self.waiting_bytes <= MOST_WAITING_BYTES,
            "it is damaged, or over 256 MiB of instances come before their classes"
        );
        self.waiting.push(waiting);
        Ok(())
    }

    fn visit_late(
        &mut self,
        &Waiting { address, class, ref fields, byte }: &Waiting,
    ) -> Result<()> {
        if let Some(class) = class {
            let is_known = self.visit_instance(address, class, fields, byte)?;
            ensure!(is_known, "it is damaged: an instance's class or an ancestor of it is missing");
            return Ok(());
        }
        self.check(address)?;
        let slots = (address + STATICS_OFFSET..).step_by(self.layout.reference as usize);
        self.visit_slots(STATICS, slots.zip(fields.chunks(size_of::<u64>()).map(big_endian)))
    }

    /// Says whether the class is known.
    fn visit_instance(&mut self, address: u64, class: u64, data: &[u8], byte: u64) -> Result<bool> {
        let (class, id_size) = (self.classes.number(class)?, self.classes.id_size);
        let Some(fields) = self.classes.fields(class, self.layout)? else { return Ok(false) };
        ensure!(
            data.len() == fields.bytes_in_dump,
            "it is damaged: an instance's size is not that of its class's fields"
        );
        self.object(address, fields.bytes_in_heap, byte)?;
        if let Some((part, places)) = &fields.part {
            let values = places.iter().map(|place| big_endian(&data[place.clone()])).collect_vec();
            self.stacks.instance(*part, class, address, address + fields.bytes_in_heap, &values);
        }
        let slot = |&(in_dump, in_heap): &(usize, u64)| {
            (address + in_heap, big_endian(&data[in_dump..][..id_size]))
        };
        self.visit_slots(class, fields.references.iter().map(slot))?;
        Ok(true)
    }

    fn object(&mut self, address: u64, size: u64, byte: u64) -> Result<()> {
        self.check(address)?;
        self.objects += 1;
        // Only HotSpot's own layout is certain enough to accuse a dump with.
        let doubt = if self.layout.is_from_dump { 0 } else { self.layout.header - ALIGNMENT };
        let end = address + size - doubt;
        if address < self.previous.1 && self.previous.0 < end {
            self.overlaps = (self.overlaps.0 + 1, self.overlaps.1.or(Some(byte)));
        }
        self.previous = (address, end);
        self.borders.add(address, end);
        self.derivations.iter_mut().try_for_each(|(_, entries, _)| entries.occupy_all(address..end))
    }

    #[inline]
    fn visit_slots(&mut self, class: usize, slots: impl Iterator<Item = (u64, u64)>) -> Result<()> {
        let mut count = 0;
        for (slot, value) in slots.filter(|&(_, value)| value != 0) {
            self.check(value)?;
            count += 1;
            for (_, entries, witness) in &mut self.derivations {
                entries.add(slot, value, class)?;
                witness.add(slot, value);
            }
        }
        if count > 0 {
            *self.references.entry(class).or_default() += count;
        }
        Ok(())
    }

    /// No message shows the id, which in a damaged file could be the heap's data.
    #[inline]
    fn check(&mut self, id: u64) -> Result<()> {
        ensure!(
            id.is_multiple_of(ALIGNMENT) && (1..1 << ADDRESS_BITS).contains(&id),
            "its ids are not addresses: no object could start at this one"
        );
        (self.lowest, self.highest) = (self.lowest.min(id), self.highest.max(id));
        ensure!(
            self.highest - self.lowest <= WIDEST_SPAN,
            "its ids are not addresses, or they span more than the limit of 64 TiB"
        );
        Ok(())
    }
}

/// Classes of one name, from several loaders, are one.
fn shares(
    classes: &Classes,
    references: &FxHashMap<usize, u64>,
    entries: &FxHashMap<usize, u64>,
) -> Vec<ClassShare> {
    let by_name = references.keys().into_group_map_by(|&&number| classes.show(number));
    let share = |(class, numbers): (String, Vec<&usize>)| {
        let sum =
            |counts: &FxHashMap<usize, u64>| numbers.iter().flat_map(|it| counts.get(it)).sum();
        ClassShare { class, references: sum(references), entries: sum(entries) }
    };
    let most_first = |a: &ClassShare, b: &ClassShare| {
        (b.entries, b.references, &a.class).cmp(&(a.entries, a.references, &b.class))
    };
    by_name.into_iter().map(share).sorted_by(most_first).collect()
}

#[test]
fn an_array_that_fills_its_record_counts_as_cut() {
    let mut walk = Walk::new(&[Grid { region: None, card: 512 }]).unwrap();
    walk.array(1 << 32, 1 << 28, Field::Primitive(8), 0).unwrap();
    walk.array(2 << 32, (u64::from(u32::MAX) - 18) / 8, Field::Primitive(8), 0).unwrap();
    let assumed = walk.finish().unwrap()[0].assumed().concat();
    assert!(assumed.contains("1 array of 4 GiB"), "{assumed}");
}
