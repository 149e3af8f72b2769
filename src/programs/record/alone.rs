//! Times the program once its hooks are empty, over whole intervals, by the kernel's accounts.

use std::fs;

use anyhow::Result;
use rustc_hash::FxHashMap;
use rustix::param::clock_ticks_per_second;

use super::feed::Feed;
use super::gc_log::Pauses;
use super::ring::Word;

/// A stretch is complete with this many seconds of CPU time, and will do at a pinch with so few.
const ENOUGH: f64 = 1.0;
const LEAST: f64 = 0.2;
/// The JIT has settled if it takes less of a stretch than this.
const MOST_COMPILING: f64 = 0.05;

/// A stretch from one collection to a later one.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(crate) struct Alone {
    /// Of every thread but the JIT's.
    pub cpu_seconds: f64,
    /// The regions that it filled.
    pub eden: u64,
    /// The cards that one of its collections scanned, and the eden of that one.
    pub cards: Option<(u64, u64)>,
}

#[derive(Default)]
pub(super) struct Stopwatch {
    /// The longest stretch in which the JIT had settled.
    pub best: Option<Alone>,
    start: Option<Clocks>,
    stretch: Alone,
}

impl Stopwatch {
    pub fn has_enough(&self) -> bool {
        self.best.is_some_and(|best| best.cpu_seconds >= ENOUGH)
    }

    pub fn watch(&mut self, feed: &mut Feed) -> Result<()> {
        let pauses = feed.gc_log.read(0)?;
        let is_due = pauses.any && feed.ring.get(Word::Unhooked) != 0;
        if let Some(now) = is_due.then(|| Clocks::of(feed.ring.get(Word::Pid))).flatten() {
            self.add(&pauses, now);
        }
        Ok(())
    }

    fn add(&mut self, pauses: &Pauses, now: Clocks) {
        let Some(start) = &self.start else { return self.start = Some(now) };
        let spent = |(thread, time)| time - start.compilers.get(thread).unwrap_or(&0.0);
        let (all, compiling) = (now.all - start.all, now.compilers.iter().map(spent).sum::<f64>());
        self.stretch = Alone {
            cpu_seconds: all - compiling,
            eden: self.stretch.eden + pauses.eden,
            cards: pauses.scanned.map(|cards| (cards, pauses.eden)).or(self.stretch.cards),
        };
        let least = self.best.map_or(LEAST, |best| best.cpu_seconds);
        if compiling > MOST_COMPILING * all.max(ENOUGH / 2.0) {
            (self.start, self.stretch) = (Some(now), Alone::default());
        } else if self.stretch.cpu_seconds >= least && self.stretch.eden > 0 {
            self.best = Some(self.stretch);
        }
    }
}

/// CPU time so far, in seconds.
struct Clocks {
    all: f64,
    /// By thread, since HotSpot ends those that are idle.
    compilers: FxHashMap<String, f64>,
}

impl Clocks {
    fn of(pid: u64) -> Option<Self> {
        let all = seconds(&fs::read_to_string(format!("/proc/{pid}/stat")).ok()?)?;
        let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
        let compilers = threads.filter_map(|thread| {
            let stat = fs::read_to_string(thread.path().join("stat")).ok()?;
            let (number, name) = stat.split_once(" (")?;
            let is_compiler =
                ["C1 Compiler", "C2 Compiler", "JVMCI"].iter().any(|it| name.starts_with(it));
            Some((is_compiler.then(|| number.to_owned())?, seconds(&stat)?))
        });
        Some(Self { all, compilers: compilers.collect() })
    }
}

/// The user and system time in a `stat` file, which are the 12th and 13th fields after the name.
fn seconds(stat: &str) -> Option<f64> {
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let ticks: u64 = times.map(|ticks| ticks.parse::<u64>().ok()).sum::<Option<_>>()?;
    Some(ticks as f64 / clock_ticks_per_second() as f64)
}

#[test]
fn a_stretch_in_which_the_jit_is_busy_is_passed_over() {
    let mut stopwatch = Stopwatch::default();
    let mut collect = |all, compiling| {
        let now = Clocks { all, compilers: [("7".to_owned(), compiling)].into_iter().collect() };
        stopwatch.add(&Pauses { any: true, eden: 4, ..Pauses::default() }, now);
        stopwatch.best.map(|best| (best.cpu_seconds, best.eden))
    };
    assert_eq!([collect(10.0, 2.0), collect(12.0, 3.0), collect(12.125, 3.0)], [None; 3]);
    assert_eq!(collect(13.0, 3.03125), Some((0.96875, 8)));
    assert_eq!(collect(15.0, 4.0), Some((0.96875, 8)));
}
