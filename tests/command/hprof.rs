//! Writes small heap dumps.

/// Classes that every dump here has. `Node` is `Base { long; Object }` and then `{ Object; int }`.
pub const BASE: u64 = 0x10;
pub const NODE: u64 = 0x18;
pub const ARRAY: u64 = 0x20;

const REFERENCE: u8 = 2;
const BYTE: u8 = 8;
const INT: u8 = 10;
const LONG: u8 = 11;

pub struct Hprof {
    id_size: usize,
    names: Vec<u8>,
    /// Each class, object and root.
    pub records: Vec<Vec<u8>>,
}

impl Hprof {
    pub fn new(id_size: usize) -> Self {
        let mut dump = Self { id_size, names: Vec::new(), records: Vec::new() };
        dump.class(NODE, "shop/Node", BASE, &[], &[REFERENCE, INT]);
        dump.class(BASE, "shop/Base", 0, &[], &[LONG, REFERENCE]);
        dump.class(ARRAY, "[Lshop/Node;", 0, &[], &[]);
        dump
    }

    /// Gives the dump the class that tells a VM's layout.
    pub fn with_layout(mut self, reference: u64, int_base: u64, object_base: u64) -> Self {
        let statics = [
            ("ARRAY_OBJECT_INDEX_SCALE", INT, reference),
            ("ARRAY_INT_BASE_OFFSET", LONG, int_base),
            ("ARRAY_OBJECT_BASE_OFFSET", LONG, object_base),
        ];
        self.class(0x28, "jdk/internal/misc/Unsafe", 0, &statics, &[]);
        self
    }

    pub fn statics(&mut self, mirror: u64, name: &str, value: u64) {
        self.class(mirror, "shop/Main", 0, &[(name, REFERENCE, value)], &[]);
    }

    pub fn node(&mut self, address: u64, inherited: u64, own: u64) {
        let fields =
            [self.id(own), b"SECR".into(), b"ETSECRET".into(), self.id(inherited)].concat();
        self.object(0x21, address, &[&self.id(NODE), &count(fields.len()), &fields]);
    }

    pub fn array(&mut self, address: u64, elements: &[u64]) {
        let ids: Vec<u8> = elements.iter().flat_map(|&element| self.id(element)).collect();
        self.object(0x22, address, &[&count(elements.len()), &self.id(ARRAY), &ids]);
    }

    pub fn bytes(&mut self, address: u64, bytes: &[u8]) {
        self.object(0x23, address, &[&count(bytes.len()), &[BYTE], bytes]);
        self.records.push([vec![0x01], self.id(address), self.id(1)].concat());
    }

    /// The file, with so many records in each segment, or with one old-style record for the heap.
    pub fn file(&self, per_segment: Option<usize>) -> Vec<u8> {
        let heap = match per_segment {
            Some(most) => {
                let segments = self.records.chunks(most).map(|it| record(0x1C, &it.concat()));
                segments.chain([record(0x2C, &[])]).flatten().collect()
            }
            None => record(0x0C, &self.records.concat()),
        };
        [b"JAVA PROFILE 1.0.2\0", &count(self.id_size)[..], &[0; 8], &self.names, &heap].concat()
    }

    fn id(&self, id: u64) -> Vec<u8> {
        id.to_be_bytes()[8 - self.id_size..].into()
    }

    fn string(&mut self, text: &str) -> Vec<u8> {
        let id = self.id(self.names.len() as u64 + 1);
        self.names.extend(record(0x01, &[&id, text.as_bytes()].concat()));
        id
    }

    fn object(&mut self, tag: u8, address: u64, rest: &[&[u8]]) {
        self.records.push([vec![tag], self.id(address), vec![0; 4], rest.concat()].concat());
    }

    fn class(
        &mut self,
        id: u64,
        name: &str,
        parent: u64,
        statics: &[(&str, u8, u64)],
        fields: &[u8],
    ) {
        let name = self.string(name);
        self.names.extend(record(0x02, &[vec![0; 4], self.id(id), vec![0; 4], name].concat()));
        let mut rest = [self.id(parent), vec![0; 5 * self.id_size + 4 + 2]].concat();
        rest.extend((statics.len() as u16).to_be_bytes());
        for &(name, kind, value) in statics {
            let size = [(INT, 4), (LONG, 8)].iter().find(|it| it.0 == kind).map(|it| it.1);
            rest.extend(self.string(name).into_iter().chain([kind]));
            rest.extend(&value.to_be_bytes()[8 - size.unwrap_or(self.id_size)..]);
        }
        rest.extend((fields.len() as u16).to_be_bytes());
        for &kind in fields {
            rest.extend(self.string("SECRET_FIELD").into_iter().chain([kind]));
        }
        self.object(0x20, id, &[&rest]);
    }
}

fn count(count: usize) -> [u8; 4] {
    (count as u32).to_be_bytes()
}

fn record(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag, 0, 0, 0, 0], &count(body.len())[..], body].concat()
}

/// `each` nodes in every one of `regions` regions of 1 MiB, `stride` bytes apart. A node has a card
/// to itself and points to the next region and to the one after, so it calls for two entries.
pub fn ring(regions: u64, stride: u64, each: u64) -> Hprof {
    let mut dump = Hprof::new(8);
    let start = |region| (1 << 32) + region % regions * stride;
    for (region, node) in (0..regions).flat_map(|region| (0..each).map(move |it| (region, it))) {
        dump.node(start(region) + node * 512, start(region + 1), start(region + 2));
    }
    dump
}
