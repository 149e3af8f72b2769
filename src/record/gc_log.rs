//! What HotSpot's own log says of the collections that end an interval.

use std::io::Read;

use anyhow::Result;

use super::ring::MemoryFile;

pub(super) struct GcLog(MemoryFile);

/// The collections in a stretch of the log.
#[derive(Default, PartialEq, Debug)]
pub(super) struct Pauses {
    pub any: bool,
    pub any_full: bool,
    /// The cards that the barrier dirtied before the first. A full collection does not say.
    pub dirtied: Option<u64>,
    /// The roots that the first found, if it collected only young regions.
    pub roots: Option<u64>,
}

impl GcLog {
    pub fn new() -> Result<Self> {
        MemoryFile::new("cardmark-gc-log").map(Self)
    }

    /// The flag that has a JVM write here.
    pub fn flag(&self) -> String {
        format!(
            "-Xlog:gc,gc+refine+stats=debug,gc+phases=debug:file={}:none:filecount=0",
            self.0.path()
        )
    }

    /// Reads what has been logged since the last call.
    pub fn read(&self) -> Result<Pauses> {
        let mut text = Vec::new();
        (&self.0.0).read_to_end(&mut text)?;
        Ok(Pauses::parse(&String::from_utf8_lossy(&text)))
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
    use super::Pauses;

    const JDK_25: &str = "\
        GC(4) Total refinement: 0.00ms, refined: 0, precleaned: 0, dirtied: 39136\n\
        GC(4) Generate dirty cards rate: 377.39 cards/ms\n\
        GC(4) Pause Young (Normal) (G1 Evacuation Pause) 36M->33M(256M) 26.761ms\n";
    const JDK_26: &str = "\
        GC(5) Refinement: sweep: 0.00ms, yield: 0.00ms refined: 0, dirtied: 0\n\
        GC(5) Generate dirty cards rate: 554.46 cards/ms dirtying time 67.00 (start 466.66 end \
        533.66 yield 0.00) dirtied 37149 (pending 37150 during_gc 1)\n\
        GC(5) Pause Young (Normal) (G1 Evacuation Pause) 32M->29M(78M) 26.172ms\n";
    const FULL: &str = "GC(6) Pause Full (System.gc()) 40M->30M(256M) 90.1ms\n";

    #[test]
    fn the_count_is_that_of_the_first_collection() {
        let pauses = |any_full, dirtied| Pauses { any: true, any_full, dirtied, roots: None };
        assert_eq!(Pauses::parse(&[JDK_25, JDK_26].concat()), pauses(false, Some(39136)));
        assert_eq!(Pauses::parse(&[JDK_26, FULL].concat()), pauses(true, Some(37149)));
        assert_eq!(Pauses::parse(&[FULL, JDK_25].concat()), pauses(true, None));
        assert_eq!(Pauses::parse("GC(7) Pause Remark 40M->40M(256M) 1.2ms\n"), Pauses::default());
    }
}
