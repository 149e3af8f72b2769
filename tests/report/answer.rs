//! What a page advises, and when it must not.

use serde_json::{Value, json};

use crate::{Folder, assert_has, file, report};

const STEADY: [f64; 5] = [1.0, 0.98, 1.02, 0.99, 1.01];
const WILD: [f64; 5] = [1.0, 0.3, 3.0, 0.5, 2.0];

/// A row of ten collections of a million stores each, so that a nanosecond a store is a millisecond
/// a collection. Its rounds stray from `cpu` and `scan` by the factors in `noise`.
fn noisy(barrier: &str, cpu: f64, scan: f64, noise: [[f64; 5]; 2], changes: Value) -> Value {
    let figures = |cpu: f64, scan: f64| {
        json!({
            "wall_ns_per_store": cpu, "cpu_ns_per_store": cpu, "cpu_ms_per_collection": cpu,
            "root_scan_ms": scan,
        })
    };
    let samples = (0..5).map(|round| figures(cpu * noise[0][round], scan * noise[1][round]));
    let settings = json!({
        "workload": "w", "barrier": barrier, "remset": "s", "mutators": 1, "stores": 10_000_000,
        "root_scans": 10, "core_share": 0.99, "lost": 0, "samples": Vec::from_iter(samples),
    });
    let parts = [settings, figures(cpu, scan), changes];
    parts.into_iter().flat_map(|part| part.as_object().unwrap().clone()).collect()
}

pub fn steady(barrier: &str, cpu: f64, scan: f64, changes: Value) -> Value {
    noisy(barrier, cpu, scan, [STEADY; 2], changes)
}

fn plain(barrier: &str, cpu: f64, scan: f64) -> Value {
    steady(barrier, cpu, scan, json!({}))
}

fn goal(milliseconds: f64) -> Value {
    json!({"pause_goal_ms": milliseconds, "refiners": 1})
}

fn page(rows: &[Value]) -> String {
    report(&file(rows), "o.html", "")
}

pub fn headline(page: &str) -> &str {
    page.split("<h2 class=\"headline\">").nth(1).unwrap().split('<').next().unwrap()
}

#[test]
fn cpu_time_is_weighed_against_the_root_scan_in_ms_for_each_collection() {
    let rows =
        [plain("none", 9.0, 0.7), plain("cards", 30.0, 8.0), steady("slots", 60.0, 1.5, goal(2.0))];
    let page = page(&rows);
    assert_eq!(
        headline(&page),
        "Choose cards if you can afford a root scan of 8.00 ms, and slots for a shorter one."
    );
    let parts = [
        "at 60.0 ms of CPU time for each collection (60.0 ns a store), which is 2.00×",
        "no barrier, is 9.00 ms of CPU time for each collection (9.00 ns a store), with a root \
         scan of 0.700 ms.",
    ];
    assert_has(&page, &parts);
    let figure = report(&file(&rows), "o.svg", "--trade-off pause");
    assert_has(&figure, &["each collection", "Longest root scan", ">frontier<", ", at 700 µs<"]);
    assert_has(&report(&file(&rows), "o.md", ""), &["Longest root scan (ms)", "| 8.00 |"]);
}

#[test]
fn each_of_several_loads_has_its_figures_beside_its_headline() {
    let of = |workload| {
        [(1500.0, "a"), (3000.0, "b")]
            .map(|(cpu, barrier)| steady(barrier, cpu, 8.0, json!({"workload": workload})))
    };
    let brief = "Choose a. Each collection costs 1500 ms of CPU time and a root scan of 8.00 ms";
    assert_eq!(page(&[of("u"), of("v")].concat()).matches(brief).count(), 2);
}

#[test]
fn where_objects_move_the_whole_pause_is_weighed() {
    let moving = |barrier, cpu, scan, pause: f64| {
        steady(barrier, cpu, scan, json!({"pause_ms": pause / 2.0, "longest_pause_ms": pause}))
    };
    let rivals = |pause| page(&[moving("a", 30.0, 8.0, 100.0), moving("b", 60.0, 2.0, pause)]);
    assert_eq!(headline(&rivals(94.0)), "Choose a.");
    assert_has(&rivals(50.0), &["a if you can afford a pause of 100 ms", "Longest pause (ms)"]);
}

#[test]
fn bars_are_ranked_by_the_figure_that_the_answer_weighs() {
    let page = page(&[
        steady("helped", 20.0, 5.0, json!({"wall_ns_per_store": 5.0})),
        plain("alone", 10.0, 5.0),
    ]);
    assert_eq!(headline(&page), "Choose alone.");
    let bars = page.split("<h2>Time per store").nth(1).unwrap();
    assert!(bars.find(">alone<").unwrap() < bars.find(">helped<").unwrap());
    assert_has(bars, &["CPU time (ns per store)", ">cheapest<", ">2.00× (2.00 to 2.00)<"]);
}

#[test]
fn refinement_that_buys_nothing_is_named_only_on_evidence() {
    let with = |scan, noise| {
        let slots =
            steady("slots", 20.0, 3.0, json!({"root_scan_cards": 0, "backlog": "unbounded"}));
        let refined = noisy("refined", 60.0, scan, [STEADY, noise], goal(2.0));
        page(&[plain("cards", 30.0, 29.0), refined, slots])
    };
    let futile = with(28.0, STEADY);
    assert_eq!(headline(&futile), "Refinement buys nothing. Choose slots.");
    assert_has(&futile, &["at best a root scan of 28.0 ms", "where cards leaves 29.0 ms"]);
    for page in [with(20.0, STEADY), with(28.0, WILD)] {
        assert!(!page.contains("Refinement buys"), "{}", headline(&page));
    }
    let short = page(&[plain("cards", 3.0, 0.9), steady("refined", 6.0, 0.1, goal(0.1))]);
    assert_eq!(headline(&short), "Refinement buys under 1 ms. Choose cards.");
}

#[test]
fn a_row_is_placed_by_its_pause_and_not_by_its_goal() {
    let missed = json!({
        "pause_goal_ms": 20, "pause_goal_missed": true, "root_scans_timed": 10,
        "root_scans_within_goal": 8,
    });
    let page = page(&[plain("swept", 12.0, 20.8), steady("late", 9.0, 18.8, missed)]);
    assert_eq!(headline(&page), "Choose late.");
    assert_has(
        &page,
        &["missed its goal in 2 of 10 root scans", "not met nine times in ten in 1 result"],
    );
    assert!(!page.contains("Ruled out"));
}

#[test]
fn a_headline_has_the_longest_scan_that_it_offers_and_the_goal_that_shortens_it() {
    let rows = [("a", 9.0, 10.0, 5.0), ("b", 9.0, 10.0, 6.0), ("b", 1.0, 20.0, 0.5)];
    let rows = rows.map(|(name, within, cpu, scan)| steady(name, cpu, scan, goal(within)));
    let headline = "a or b if you can afford a root scan of 6.00 ms, and b (pause goal 1 ms) for";
    assert_has(&page(&rows), &[headline]);

    let folder = Folder::with(&[("in.json", &file(&rows))]);
    let relative = |to| folder.run(&format!("report in.json --out o.svg --relative-to {to}"));
    assert_has(&relative("b").stderr, &["--relative-to b has several results in one panel"]);
    assert_eq!([relative("a").status, relative("b").status], [0, 2]);
}

#[test]
fn want_of_evidence_is_no_tie() {
    // The three rounds behind a page that called 19.7 ns "not clearly more" than 9.04.
    let of_rounds = |barrier, [first, median, last]: [f64; 3], scan: f64| {
        let samples = [first, median, last].map(|cpu| json!({"cpu_ns_per_store": cpu}));
        steady(barrier, median, scan, json!({"samples": samples}))
    };
    let rivals = |scan| {
        let cheap = of_rounds("cheap", [9.23, 9.04, 8.95], 27.7);
        page(&[cheap, of_rounds("dear", [19.04, 19.68, 48.82], scan)])
    };
    let (trade, level) = (rivals(1.06), rivals(27.7));
    assert_has(headline(&trade), &["The rounds cannot tell how much more that costs"]);
    assert_has(&trade, &["which looks like 2.18× (", "but the rounds cannot tell."]);
    assert_eq!(
        headline(&level),
        "No winner. The rounds cannot tell cheap and dear apart; run more --rounds."
    );
    assert_has(&level, &[">cannot tell<"]);
}

#[test]
fn a_tie_needs_a_narrow_interval() {
    let with = |noise| {
        let close = noisy("close", 2.01, 5.0, [noise, STEADY], json!({}));
        page(&[plain("slow", 6.0, 5.0), plain("quick", 2.0, 5.0), close])
    };
    let narrow = with([1.01, 0.99, 1.02, 0.98, 1.0]);
    assert_eq!(headline(&narrow), "Choose quick or close: they tie, within 10%.");
    assert_has(&narrow, &["It ties with close.", ">tie<", "slow, takes 3.00×"]);
    assert_eq!(
        headline(&with(WILD)),
        "Choose quick or close. The rounds cannot tell which is best; run more --rounds."
    );
    let alike = page(&[plain("x", 2.0, 5.0), plain("y", 2.05, 5.0)]);
    assert_has(&alike, &["It does not matter for this workload: all are within 3% of the best."]);
}

#[test]
fn loads_with_no_answer_are_not_summed_up_as_ties() {
    let load = |workload, cpu, core_share| {
        let changes = json!({"workload": workload, "core_share": core_share});
        [steady("a", 2.0, 5.0, changes.clone()), steady("b", cpu, 5.0, changes)]
    };
    let (won, tied) = (load("won", 4.0, 1.0), load("tied", 2.0, 1.0));
    let [starved, also_starved] = ["u", "v"].map(|workload| load(workload, 2.0, 0.5));
    let overall = |loads: &[[Value; 2]]| headline(&page(&loads.concat())).to_owned();
    assert_eq!(
        overall(&[won, tied.clone(), starved.clone()]),
        "a is among the choices in 1 of 3 comparisons. In 1 it does not matter. 1 gave no answer."
    );
    assert_eq!(
        overall(&[tied, starved.clone()]),
        "The choice does not matter in 1 of 2 comparisons. 1 gave no answer."
    );
    assert_eq!(overall(&[starved, also_starved]), "None of the 2 comparisons gives an answer.");
}

#[test]
fn a_pause_that_may_be_shorter_is_not_passed_over() {
    let page = page(&[plain("a", 3.0, 9.0), noisy("b", 6.0, 4.0, [STEADY, WILD], json!({}))]);
    assert_has(headline(&page), &["Choose a. The rounds cannot tell whether b has a shorter root"]);
}

#[test]
fn a_shorter_pause_at_the_same_cost_wins_outright() {
    let close = noisy("b", 3.01, 2.0, [[1.01, 0.99, 1.02, 0.98, 1.0], STEADY], json!({}));
    assert_eq!(headline(&page(&[plain("a", 3.0, 9.0), close])), "Choose b.");
}

#[test]
fn spoilt_times_bear_no_advice() {
    let cases = [
        (json!({"core_share": 0.52}), "a thread had a core for only 52% of its time"),
        (json!({"root_scans": 20_000}), "an interval of 500 stores in 30.0 µs is too short"),
        (json!({"root_scans": 5_000}), "an interval of 2000 stores in 120 µs is too short"),
        (json!({"root_scans": 20_000, "wall_ns_per_store": 9e3}), "500 stores in 4.50 ms"),
    ];
    for (spoilt, cause) in cases {
        let rows = [plain("a", 30.0, 8.0), steady("b", 60.0, 2.0, spoilt)];
        let page = page(&rows);
        assert_has(headline(&page), &["No advice: ", cause]);
        assert!(!page.contains("Choose") && !page.to_lowercase().contains("cheapest"), "{cause}");
        let figure = report(&file(&rows), "o.svg", "--trade-off pause");
        assert!(figure.contains("No advice") && !figure.contains("frontier"), "{cause}");
    }
}

#[test]
fn only_the_exits_say_that_only_the_fast_path_matters() {
    let with = |marked: f64| {
        let exits = |marked: f64| json!({"exits": {"marked": marked, "dirty": 1.0 - marked}});
        let mut filtering = steady("g1", 6.0, 0.2, exits(marked));
        (filtering["cards_refined"], filtering["refiners"]) = (json!(0), json!(1));
        page(&[steady("card", 3.0, 0.2, exits(1.0)), filtering])
    };
    assert_eq!(headline(&with(1e-4)), "Only the fast path matters for this workload. Choose card.");
    for marked in [0.1, 1.0] {
        assert!(!with(marked).to_lowercase().contains("fast path"), "{marked}");
    }
}

#[test]
fn sets_are_chosen_only_where_they_had_work() {
    let with = |inserts: u64| {
        let set = |name, cpu| steady("b", cpu, 5.0, json!({"remset": name, "inserts": inserts}));
        page(&[set("x", 1.0), set("y", 2.0)])
    };
    assert_has(&with(1_000), &["Choose x.", "Its root scan takes 5.00 ms."]);
    assert_eq!(headline(&with(0)), "These results cannot decide: they gave the sets no work.");
}
