//! What HotSpot's own log says of the collections that end an interval.

use std::io::Read;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ring::MemoryFile;

/// Under `-Xlog:async` a thread of the JVM's writes each line some time later.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(1);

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
    /// The cards that the barrier dirtied before the first. A full collection does not say.
    pub dirtied: Option<u64>,
    /// The roots that the first found, if it collected only young regions.
    pub roots: Option<u64>,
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
                    line.filter(|it| it.starts_with("Young") || it.starts_with("Full"))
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
        for line in text.lines() {
            // A pause's own line comes after its counts.
            if !pauses.any {
                pauses.dirtied = dirtied(line).or(pauses.dirtied);
                pauses.roots = pauses.roots.or(roots(line)).filter(|_| !line.contains("(Mixed)"));
            }
            pauses.any_full |= line.contains("Pause Full");
            pauses.any |= pauses.any_full || line.contains("Pause Young");
        }
        pauses
    }
}

fn dirtied(line: &str) -> Option<u64> {
    let after = |first, second| Some(line.split_once(first)?.1.split_once(second)?.1);
    let up_to_25 = after("Total refinement:", "dirtied: ");
    let from_26 = || after("Generate dirty cards rate:", "dirtied ");
    up_to_25.or_else(from_26)?.split_whitespace().next()?.parse().ok()
}

fn roots(line: &str) -> Option<u64> {
    line.split_once("Found Roots:")?.1.split_once("Sum:")?.1.split(',').next()?.trim().parse().ok()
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
        Pauses { any: true, any_full, dirtied, roots }
    }

    #[test]
    fn the_counts_are_those_of_the_first_collection() {
        assert_eq!(Pauses::parse(&[JDK_25, JDK_26].concat()), pauses(false, Some(39136), Some(70)));
        assert_eq!(Pauses::parse(&[JDK_26, FULL].concat()), pauses(true, Some(37149), None));
        assert_eq!(Pauses::parse(&[FULL, JDK_25].concat()), pauses(true, None, None));
        assert_eq!(Pauses::parse("GC(7) Pause Remark 40M->40M(256M) 1.2ms\n"), Pauses::default());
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
