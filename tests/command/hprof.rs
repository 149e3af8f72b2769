//! Writes small heap dumps.

/// Classes that every dump here has. `Node` is `Base { long; Object }` and then `{ Object; int }`.
pub const BASE: u64 = 0x10;
pub const NODE: u64 = 0x18;
pub const ARRAY: u64 = 0x20;

const REFERENCE: u8 = 2;
const BYTE: u8 = 8;
const INT: u8 = 10;
const LONG: u8 = 11;

const SECRET: &str = "SECRET_FIELD";

pub struct Hprof {
    id_size: usize,
    names: Vec<u8>,
    /// Each class, object and root.
    pub records: Vec<Vec<u8>>,
}

impl Hprof {
    pub fn new(id_size: usize) -> Self {
        let mut dump = Self { id_size, names: Vec::new(), records: Vec::new() };
        dump.class(NODE, "shop/Node", BASE, &[], &[(SECRET, REFERENCE), (SECRET, INT)]);
        dump.class(BASE, "shop/Base", 0, &[], &[(SECRET, LONG), (SECRET, REFERENCE)]);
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
        self.instance(address, NODE, &[&self.id(own), b"SECRETSECRET", &self.id(inherited)]);
    }

    pub fn array(&mut self, address: u64, elements: &[u64]) {
        let ids: Vec<u8> = elements.iter().flat_map(|&element| self.id(element)).collect();
        self.object(0x22, address, &[&count(elements.len()), &self.id(ARRAY), &ids]);
    }

    pub fn bytes(&mut self, address: u64, bytes: &[u8]) {
        self.object(0x23, address, &[&count(bytes.len()), &[BYTE], bytes]);
        self.records.push([vec![0x01], self.id(address), self.id(1)].concat());
    }

    /// An instance of a new class that has one reference.
    pub fn one_of(&mut self, name: &[u8], address: u64, value: u64) {
        self.class(address + 32, name, 0, &[], &[(SECRET, REFERENCE)]);
        self.instance(address, address + 32, &[&self.id(value)]);
    }

    /// A virtual thread, whose continuation follows it, and whose stack is in `chunks` with 1 KiB of
    /// frames each. If the dump has its roots, `frames` has one for each frame.
    pub fn virtual_thread(
        &mut self,
        address: u64,
        is_mounted: bool,
        chunks: &[u64],
        frames: &[u64],
    ) {
        let [thread, continuation, subclass, chunk] = [0x30, 0x38, 0x40, 0x48];
        self.class(thread, "java/lang/VirtualThread", 0, &[], &[("cont", REFERENCE)]);
        let fields = [("mounted", BYTE), ("tail", REFERENCE)];
        self.class(continuation, "jdk/internal/vm/Continuation", 0, &[], &fields);
        self.class(subclass, "VThreadContinuation", continuation, &[], &[(SECRET, INT)]);
        let fields = [("parent", REFERENCE), ("sp", INT), ("bottom", INT)];
        self.class(chunk, "jdk/internal/vm/StackChunk", 0, &[], &fields);

        self.instance(address, thread, &[&self.id(address + 32)]);
        self.instance(
            address + 32,
            subclass,
            &[b"SECR", &[is_mounted.into()], &self.id(chunks[0])],
        );
        for (index, &address) in chunks.iter().enumerate() {
            let parent = self.id(chunks.get(index + 1).map_or(0, |&next| next));
            self.instance(address, chunk, &[&parent, &count(61), &count(61 + 128)]);
        }
        let serial = count(self.records.len());
        let roots = frames.iter().enumerate().map(|(depth, &value)| (0x03, value, depth));
        for (tag, object, depth) in
            frames.first().map(|_| (0x08, address, 0)).into_iter().chain(roots)
        {
            self.records.push([&[tag], &self.id(object)[..], &serial, &count(depth)].concat());
        }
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

    fn string(&mut self, text: impl AsRef<[u8]>) -> Vec<u8> {
        let id = self.id(self.names.len() as u64 + 1);
        self.names.extend(record(0x01, &[&id, text.as_ref()].concat()));
        id
    }

    fn instance(&mut self, address: u64, class: u64, fields: &[&[u8]]) {
        let fields = fields.concat();
        self.object(0x21, address, &[&self.id(class), &count(fields.len()), &fields]);
    }

    fn object(&mut self, tag: u8, address: u64, rest: &[&[u8]]) {
        self.records.push([vec![tag], self.id(address), vec![0; 4], rest.concat()].concat());
    }

    fn class(
        &mut self,
        id: u64,
        name: impl AsRef<[u8]>,
        parent: u64,
        statics: &[(&str, u8, u64)],
        fields: &[(&str, u8)],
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
        for &(name, kind) in fields {
            rest.extend(self.string(name).into_iter().chain([kind]));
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
