//! How the sets' inserts would scale on cores that this machine lacks. `docs/scaling.md` has the
//! method.
//!
//! `tap` keeps the batches that a round inserts, and `replay` times them on this machine's cores.
//! `script` lists the locks and lines that they touch, which gives the ceiling. `model` plays that
//! list on any number of workers at the `costs` measured here, which gives the forecast.

mod costs;
mod model;
mod replay;
mod script;
mod tap;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};

pub(super) use tap::Tap;

use super::placement::Placement;
use super::plan::Trial;
use super::results::Outcome;
use super::{dumped, machine};
use costs::Costs;
use replay::Replays;
use script::Script;
use tap::Batches;

const MOST_WORKERS: usize = 256;

/// A forecast is given only if it is within this share of every measurement.
const TOLERANCE: f64 = 0.25;

/// Inserts that take less, in nanoseconds, are swamped by the start of their threads.
const SHORTEST: f64 = 2e6;

/// The settings that choose among sets. The others decide the batches.
const SET_SETTINGS: [&str; 3] = ["remset", "shards", "remset_budget"];

/// The `scaling` field of a result file, or `None` if `should_stop` said so. A set that fails a
/// check here has no points, and its outcome fails.
pub(crate) fn study(
    outcomes: &mut [Outcome],
    rounds: usize,
    mut should_stop: impl FnMut() -> bool,
) -> Result<Option<Value>> {
    let is_sound =
        |it: &&mut Outcome| it.failure.is_none() && it.trial.barrier.properties.remembers;
    let mut loads = IndexMap::<String, IndexMap<String, &mut Outcome>>::new();
    for outcome in outcomes.iter_mut().filter(is_sound) {
        let sets = loads.entry(key(&outcome.trial, &SET_SETTINGS)).or_default();
        sets.entry(key(&outcome.trial, &[])).or_insert(outcome);
    }
    // A replay may be over before the scheduler has spread its threads.
    let spread = "spread".parse::<Placement>().map(|it| it.cpus).unwrap_or_default();
    let (costs, mut points) = (Costs::measure(&spread), Vec::new());
    for mut sets in loads.into_values() {
        let (batches, check) = Tap::batches_of(&sets[0].trial)?;
        sets[0].add_check(check);
        for outcome in
            sets.into_values().filter(|it| it.failure.is_none() && !batches.list.is_empty())
        {
            if should_stop() {
                return Ok(None);
            }
            let trial = &outcome.trial;
            let cpus = trial.load.placement.as_ref().map_or(&spread, |it| &it.cpus);
            let pinned = (!cpus.is_empty()).then(|| cpus.iter().unique().count());
            let cores = machine::cores().min(pinned.unwrap_or(usize::MAX));
            let counts = worker_counts(cores);
            let replays = Replays::run(trial, &batches.list, &counts, cores, cpus, rounds);
            match replays.with_context(|| trial.options.remset.name())? {
                Replays { failed_check: Some(check), .. } => outcome.add_check(check),
                replays => points.extend(points_of(trial, &batches, &counts, &replays, costs)),
            }
        }
    }
    Ok(Some(json!({"costs": costs, "points": points})))
}

/// A trial's settings, but for its threads.
fn settings(trial: &Trial) -> Map<String, Value> {
    let mut settings = trial.settings();
    settings.shift_remove("mutators");
    settings
}

fn key(trial: &Trial, overlooked: &[&str]) -> String {
    let mut settings = settings(trial);
    settings.retain(|name, _| !overlooked.contains(&name.as_str()));
    Value::Object(settings).to_string()
}

/// Powers of two, and the machine's own count.
fn worker_counts(cores: usize) -> Vec<usize> {
    let powers = (0..=MOST_WORKERS.ilog2()).map(|power| 1 << power);
    powers.chain([cores]).sorted().dedup().collect()
}

/// One point for each count of workers.
fn points_of(
    trial: &Trial,
    batches: &Batches,
    counts: &[usize],
    replays: &Replays,
    costs: Costs,
) -> Vec<Value> {
    let work: f64 = replays.batch_times.iter().sum();
    let speed_up =
        |index: usize, time: f64| (work + replays.settles[0]) / (time + replays.settles[index]);

    let sharing = trial.options.sharing(trial.load.workload.geometry);
    let script = sharing.map(|sharing| Script::new(sharing, &batches.list, &replays.batch_times));
    let lock_share = script.as_ref().map(|it| it.busiest_lock / work).or(replays.shard_share);
    let line_share = script.as_ref().map(|it| it.most_writes as f64 * costs.atomic_ns / work);
    let serial_share = [lock_share, line_share].into_iter().flatten().fold(0.0, f64::max).min(1.0);

    let forecasts = script.as_ref().zip(costs.shared).map(|(script, shared)| {
        let forecast = |(index, &workers)| {
            let runs =
                dumped::runs(&batches.list, workers).iter().map(|run| run.len()).collect_vec();
            speed_up(index, model::play(script, &runs, workers, shared))
        };
        counts.iter().enumerate().map(forecast).collect_vec()
    });
    let withheld = match &forecasts {
        _ if script.is_none() => Some("it does not say which locks and lines it touches".into()),
        _ if work < SHORTEST => Some("its inserts are too few to check one against".into()),
        Some(forecasts) if replays.speed_ups.len() > 1 => {
            disagreement(counts, forecasts, &replays.speed_ups)
        }
        _ => Some("no second core was free to check one on".into()),
    };

    let point = |(index, &workers): (usize, &usize)| {
        let mut point = settings(trial);
        let forecast = forecasts.as_ref().filter(|_| withheld.is_none()).map(|all| all[index]);
        let figures = json!({
            "workers": workers,
            "measured_speed_up": replays.speed_ups.get(index),
            "ceiling_speed_up": speed_up(index, work * serial_share.max(1.0 / workers as f64)),
            "forecast_speed_up": forecast,
            "forecast_withheld": withheld,
            "busiest_lock_share": lock_share,
            "busiest_line_share": line_share,
            "settle_ms": replays.settles[index] / 1e6,
            "one_worker_ms": (work + replays.settles[0]) / 1e6,
            "replayed_inserts": batches.list.iter().map(Vec::len).sum::<usize>(),
            "replayed_share": 1.0 / batches.stride as f64,
        });
        point.extend(figures.as_object().cloned().unwrap_or_default());
        Value::Object(point)
    };
    counts.iter().enumerate().map(point).collect()
}

fn disagreement(counts: &[usize], forecasts: &[f64], measured: &[f64]) -> Option<String> {
    let mut all = itertools::izip!(counts, forecasts, measured);
    let (workers, forecast, measured) =
        all.find(|&(_, forecast, measured)| (forecast / measured - 1.0).abs() > TOLERANCE)?;
    Some(format!(
        "the model gave {forecast:.2} for {workers} workers, where {measured:.2} was measured"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forecast_must_agree_at_every_count_that_was_measured() {
        let counts = worker_counts(6);
        assert_eq!(counts, [1, 2, 4, 6, 8, 16, 32, 64, 128, 256]);
        let forecasts = [1.0, 2.0, 3.9, 5.5, 7.0];
        assert_eq!(disagreement(&counts, &forecasts, &[1.0, 1.7, 3.2, 7.0]), None);
        let reason = disagreement(&counts, &forecasts, &[1.0, 1.7, 3.1, 5.5]).unwrap();
        assert_eq!(reason, "the model gave 3.90 for 4 workers, where 3.10 was measured");
    }
}
