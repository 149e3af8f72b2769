//! What `inspect` knows of a run's programs, as a result file keeps it for the page.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{recording, sites};
use crate::instrument::measure::plan::{Load, Trial};
use crate::programs::dump::Dump;
use crate::programs::dump::summary::Summary;
use crate::programs::recording::Recording;
use crate::programs::recording::survey::Interval;
use crate::programs::region_map::RegionMap;
use crate::workload::stream::Block;

/// The sites or classes that are kept, and the rows and columns of the map.
const CAUSES: usize = 15;
const MAP_SIDE: usize = 48;

/// One for each recording, heap dump and write log.
pub fn all(trials: &[Trial]) -> Result<Vec<Value>> {
    let loads = trials.iter().map(|trial| &*trial.load).unique_by(|load| &load.name);
    let portrait = |load: &Load| {
        let mut portrait = match (load.workload.recorded(), load.workload.dumped()) {
            (Some(playback), _) => of_recording(playback.recording())?,
            (_, Some(dump)) => of_dump(dump)?,
            _ if load.workload.is_logged() => of_log(load),
            _ => return Ok(None),
        };
        portrait["workload"] = json!(load.name);
        Ok(Some(portrait))
    };
    loads.map(portrait).flatten_ok().collect()
}

fn of_recording(recording: &Recording) -> Result<Value> {
    let survey = &recording.survey;
    let mut sites = sites::ranked(survey, &recording.roots()?);
    sites.iter_mut().for_each(|site| site.callers.truncate(CAUSES));
    let sites = sites.into_iter().filter(|site| site.counts.cards > 0);
    let interval = |it: &Interval| json!({"stores": it.counts.stores, "cards": it.counts.cards, "vm_pause": it.vm_pause});
    Ok(json!({
        "source": survey.header.source,
        "jvm": survey.closing.jvm,
        "description": recording::outline(survey),
        "sites": sites.take(CAUSES).collect_vec(),
        "intervals": survey.intervals.iter().map(interval).collect_vec(),
        "map_counts": "stores",
        "map": survey.map(MAP_SIDE),
    }))
}

fn of_dump(dump: &Dump) -> Result<Value> {
    let summary = Summary::with_map(dump, MAP_SIDE)?;
    let classes = summary.classes.iter().filter(|class| class.entries > 0);
    Ok(json!({
        "g1_sets": summary.g1_sets,
        "description": super::dump::outline(&summary),
        "entries": summary.entries,
        "classes": classes.take(CAUSES).collect_vec(),
        "map_counts": "entries",
        "map": summary.map,
    }))
}

fn of_log(load: &Load) -> Value {
    let region = |word| load.workload.geometry.region_at(word).index();
    let mut crossings = Vec::new();
    load.workload.for_each_block(load.stores, |block| {
        let Block::Stores(writes) = block else { return };
        let stored = writes.iter().filter(|write| !write.value.is_null());
        let pairs = stored.map(|write| (region(write.slot.0), region(write.value.0), 1));
        crossings.extend(pairs.filter(|(source, target, _)| source != target));
    });
    json!({
        "description": "A write log, played in a loop. It has no sites and no collections.",
        "map_counts": "stores",
        "map": RegionMap::of_pairs(MAP_SIDE, crossings.iter().copied()),
    })
}
