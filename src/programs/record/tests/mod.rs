//! Records the programs in `tests/record`, and reads back every record. `.ci/record` runs these.

mod addresses;
mod shapes;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, iter};

use super::{Goal, Intervals, Launch, Program, Signals, Start};
use crate::programs::recording::{Ending, Header, Layout, Listener, Object, Origin, Reader};

const EXPORT: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = env::current_exe().unwrap().with_file_name("record classes");
    let app = ["Addresses.java", "Generated.java", "Shapes.java"];
    for (sources, folder) in [(&["WhiteBox.java"][..], "boot"), (&app, "app")] {
        let mut javac = Command::new(tool("javac"));
        javac.args([EXPORT, "-cp"]).arg(classes.join("boot"));
        javac.arg("-d").arg(classes.join(folder)).args(sources);
        javac.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record"));
        assert!(javac.status().unwrap().success());
    }
    classes
});

fn tool(name: &str) -> PathBuf {
    let jdk = env::var_os("CARDMARK_JDK").expect("CARDMARK_JDK should name a JDK's folder");
    Path::new(&jdk).join("bin").join(name)
}

fn has_compact_headers() -> bool {
    env::var_os("CARDMARK_COMPACT_HEADERS").is_some()
}

#[derive(Default)]
struct Heard {
    held: HashMap<u64, u64>,
    records: Vec<Record>,
    objects: Vec<Object>,
}

struct Record {
    origin: Origin,
    slot: u64,
    values: Vec<Option<u64>>,
    is_copy: bool,
}

impl Listener for Heard {
    fn held(&mut self, slot: u64, value: u64) {
        assert_eq!(self.held.insert(slot, value), None);
    }

    fn object(&mut self, object: Object) {
        self.objects.push(object);
    }

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        self.records.push(Record { origin, slot, values: vec![value], is_copy: false });
    }

    fn copy(&mut self, origin: Origin, slot: u64, values: &[Option<u64>]) {
        self.records.push(Record { origin, slot, values: values.to_vec(), is_copy: true });
    }
}

struct Recorded {
    header: Header,
    sites: Vec<String>,
    layouts: Vec<Layout>,
    /// From the program's first collection on.
    intervals: Vec<(Heard, Ending)>,
}

impl Recorded {
    /// The young generation holds all that is allocated before the program's own collections.
    fn of(packages: &str, words: impl IntoIterator<Item = String>) -> Self {
        let sign = if has_compact_headers() { '+' } else { '-' };
        let usual = [
            format!("-XX:{sign}UseCompactObjectHeaders"),
            format!("-Xbootclasspath/a:{}", CLASSES.join("boot").display()),
            format!("--class-path={}", CLASSES.join("app").display()),
        ];
        let sizes = [EXPORT, "-Xms512m", "-Xmx512m", "-Xmn300m"].map(String::from);
        let words = usual.into_iter().chain(sizes).chain(words).map(OsString::from);
        let launch = Launch {
            words: iter::once(tool("java").into()).chain(words).collect(),
            jvm: None,
            packages: vec![packages.to_owned()],
            own: Vec::new(),
        };
        let no_signals = signal_hook::iterator::Signals::new([0; 0]).unwrap();
        let signals = Signals::new(no_signals).unwrap();
        let goal = Goal { collections: 2, most_stores: u64::MAX, skips_start_up: false };

        let mut intervals = Intervals::new(goal, signals.clone());
        let started = Program::start(&launch.jdk().unwrap(), &launch, Start::AtStore(0), signals);
        let mut program = started.unwrap().unwrap();
        program.record(&mut intervals, |_, _| {}).unwrap();
        program.wait().unwrap();
        assert!(program.status().unwrap().success());
        let take = intervals.finish(&mut program.feed).unwrap().unwrap();
        assert_eq!(take.gap, None, "every object should be walked, by {:?}", launch.words);

        let mut reader = Reader::new(take.finish(None).unwrap().0).unwrap();
        let next = || {
            let mut heard = Heard::default();
            reader.next_interval(&mut heard).unwrap().map(|ending| (heard, ending))
        };
        let intervals = iter::from_fn(next).collect();
        Self { header: reader.header, sites: reader.sites, layouts: reader.layouts.all, intervals }
    }

    /// The first interval's records from methods whose names start so.
    fn by<'a>(&'a self, methods: &'a [&str]) -> impl Iterator<Item = &'a Record> {
        self.intervals[0].0.records.iter().filter(move |record| {
            let site = &self.sites[record.origin.site as usize];
            methods.iter().any(|method| site.starts_with(method))
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(String::from)
}
