//! What HotSpot's own log says of the collections that end an interval.

use std::io::Read;
use std::str::FromStr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ring::MemoryFile;
use crate::programs::recording::VmPause;

/// Under `-Xlog:async` a thread of the JVM's writes each line some time later.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(1);

/// The pauses that raise G1's count of collections.
const COUNTED: [&str; 3] = ["Young", "Full", "Cleanup"];

pub(super) struct GcLog {
    pub file: MemoryFile,
    /// Whether a collection has gone unlogged, so that it is no use to wait for more.
    pub is_lost: bool,
    /// The collections so far, and what has been logged after the last.
    collections: u64,
    rest: String,
}

/// The collections in a stretch of the log.
#[derive(Default, PartialEq, Debug)]
pub(crate) struct Pauses {
    pub any: bool,
    pub any_full: bool,
    /// Whether marking ended. G1 counts that pause as a collection, though it moves nothing.
    pub any_cleanup: bool,
    /// The cards that the barrier dirtied before the first. A full collection does not say.
    pub dirtied: Option<u64>,
    /// The roots that the first found, if it collected only young regions.
    pub roots: Option<u64>,
    /// The cards that it scanned, and how long it took, likewise.
    pub scanned: Option<u64>,
    pub times: Option<VmPause>,
    /// The regions of eden that they all emptied.
    pub eden: u64,
}

impl GcLog {
    pub fn new() -> Result<Self> {
        let file = MemoryFile::new("cardmark-gc-log")?;
        Ok(Self { file, is_lost: false, collections: 0, rest: String::new() })
    }

    /// The collections since the last call, once the log has had as many as `awaited` in all.
    pub fn read(&mut self, awaited: u64) -> Result<Pauses> {
        let (start, mut whole) = (Instant::now(), String::new());
        loop {
            (&self.file.0).read_to_string(&mut self.rest)?;
            let mut taken = 0;
            for (at, pause) in self.rest.match_indices("Pause ") {
                let line = self.rest[at + pause.len()..].split_once('\n').map(|(line, _)| line);
                if let Some(line) =
                    line.filter(|line| COUNTED.iter().any(|kind| line.starts_with(kind)))
                {
                    self.collections += 1;
                    taken = at + pause.len() + line.len() + 1;
                }
            }
            whole.extend(self.rest.drain(..taken));
            if self.collections >= awaited || self.is_lost {
                return Ok(Pauses::parse(&whole));
            }
            self.is_lost = start.elapsed() > PATIENCE;
            thread::sleep(POLL);
        }
    }
}

impl Pauses {
    fn parse(text: &str) -> Self {
        let mut pauses = Self::default();
        let (mut merge, mut scan) = (None::<f64>, None::<(f64, u32)>);
        for line in text.lines() {
            pauses.eden += number(line, &["Eden regions:"]).unwrap_or(0);
            // A pause's own line comes after its counts.
            if !pauses.any {
                pauses.dirtied = dirtied(line).or(pauses.dirtied);
                pauses.roots = pauses
                    .roots
                    .or(number(line, &["Found Roots:", "Sum:"]))
                    .filter(|_| !line.contains("(Mixed)"));
                let scanned = pauses.scanned.or(number(line, &["Scanned Cards:", "Sum:"]));
                pauses.scanned = scanned.filter(|_| !line.contains("(Mixed)"));
                let phase = |label| number(line, &["Scan Heap Roots (ms):", label]);
                scan = scan.or(phase("Avg:").zip(phase("Workers:").map(|it: f64| it as u32)));
                merge = merge.or(number(line, &["Merge Heap Roots:"]));
                let ms =
                    number(line, &["Pause Young", "->", ")"]).filter(|_| pauses.roots.is_some());
                pauses.times = ms.zip(merge).zip(scan).map(|((ms, merge), (scan, threads))| {
                    VmPause { ms, root_scan_ms: merge + scan, threads }
                });
            }
            pauses.any_cleanup |= line.contains("Pause Cleanup");
            pauses.any_full |= line.contains("Pause Full");
            pauses.any |= pauses.any_full || line.contains("Pause Young");
        }
        pauses
    }
}

fn dirtied(line: &str) -> Option<u64> {
    let up_to_25 = number(line, &["Total refinement:", "dirtied:"]);
    up_to_25.or_else(|| number(line, &["Generate dirty cards rate:", "dirtied "]))
}

/// The one that follows the `labels`, which come in their order.
fn number<T: FromStr>(line: &str, labels: &[&str]) -> Option<T> {
    let rest = labels.iter().try_fold(line, |rest, label| Some(rest.split_once(label)?.1))?;
    rest.trim_start().split(|it: char| !it.is_ascii_digit() && it != '.').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const JDK_25: &str = "\
        GC(4) Total refinement: 0.00ms, refined: 0, precleaned: 0, dirtied: 39136\n\
        GC(4)   Found Roots:   Min: 20, Avg: 35.0, Max: 50, Diff: 30, Sum: 70, Workers: 2\n\
        GC(4) Pause Young (Normal) (G1 Evacuation Pause) 36M->33M(256M) 26.761ms\n";
    const JDK_26: &str = "\
        GC(5) Refinement: sweep: 0.00ms, yield: 0.00ms refined: 0, dirtied: 0\n\
        GC(5) Generate dirty cards rate: 554.46 cards/ms dirtying time 67.00 (start 466.66 end \
        533.66 yield 0.00) dirtied 37149 (pending 37150 during_gc 1)\n\
        GC(5)   Found Roots:   Min: 9, Avg: 9.0, Max: 9, Diff: 0, Sum: 9, Workers: 1\n\
        GC(5) Pause Young (Mixed) (G1 Evacuation Pause) 32M->29M(78M) 26.172ms\n";
    const FULL: &str = "GC(6) Pause Full (System.gc()) 40M->30M(256M) 90.1ms\n";

    fn pauses(any_full: bool, dirtied: Option<u64>, roots: Option<u64>) -> Pauses {
        Pauses { any: true, any_full, dirtied, roots, ..Pauses::default() }
    }

    #[test]
    fn the_counts_are_those_of_the_first_collection() {
        assert_eq!(Pauses::parse(&[JDK_25, JDK_26].concat()), pauses(false, Some(39136), Some(70)));
        assert_eq!(Pauses::parse(&[JDK_26, FULL].concat()), pauses(true, Some(37149), None));
        assert_eq!(Pauses::parse(&[FULL, JDK_25].concat()), pauses(true, None, None));
        assert_eq!(Pauses::parse("GC(7) Pause Remark 40M->40M(256M) 1.2ms\n"), Pauses::default());
    }

    #[test]
    fn times_are_those_of_a_young_collection_and_eden_is_summed() {
        let phases = "\
            GC(4)   Merge Heap Roots: 0.25ms\n\
            GC(4)     Prepare Merge Heap Roots: 0.01ms\n\
            GC(4)     Scan Heap Roots (ms):  Min: 7.42, Avg: 8.50, Max: 9.58, Sum: 17.00, Workers: 2\n\
            GC(4)       Scanned Cards:  Min: 40, Avg: 45.0, Max: 50, Sum: 90, Workers: 2\n\
            GC(4) Eden regions: 7->0(9)\n";
        let young = Pauses::parse(&[phases, JDK_25, phases, JDK_26].concat());
        let times = VmPause { ms: 26.761, root_scan_ms: 8.75, threads: 2 };
        assert_eq!((young.times, young.scanned, young.eden), (Some(times), Some(90), 14));
        assert_eq!(Pauses::parse(&[phases, JDK_26].concat()).times, None);
    }

    #[test]
    fn the_end_of_marking_is_counted_but_is_no_collection() {
        let mut log = GcLog::new().unwrap();
        let marking = "GC(7) Pause Remark 4M->4M(9M) 1.2ms\nGC(7) Pause Cleanup 4M->4M(9M) 0.1ms\n";
        std::fs::write(log.file.path(), marking).unwrap();
        assert_eq!(log.read(1).unwrap(), Pauses { any_cleanup: true, ..Pauses::default() });
        assert!(!log.is_lost);
    }

    #[test]
    fn a_collection_that_is_logged_late_and_in_pieces_is_awaited() {
        let mut log = GcLog::new().unwrap();
        let mut jvm = std::fs::File::options().append(true).open(log.file.path()).unwrap();
        let (early, late) = JDK_25.split_at(JDK_25.len() - 20);
        jvm.write_all(early.as_bytes()).unwrap();
        assert_eq!(log.read(0).unwrap(), Pauses::default());
        thread::spawn(move || {
            thread::sleep(20 * POLL);
            jvm.write_all([late, FULL].concat().as_bytes()).unwrap();
        });
        assert_eq!(log.read(2).unwrap(), pauses(true, Some(39136), Some(70)));
    }
}
