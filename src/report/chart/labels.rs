//! Finds room for a label beside its point.

use super::style::Place;

const HALF_HEIGHT: f64 = 5.0;
const MARKER_RADIUS: f64 = 4.0;

/// Right and down from the point, best first.
const DIRECTIONS: [(f64, f64); 8] = [
    (1.0, 0.0),
    (-1.0, 0.0),
    (0.0, -1.2),
    (0.0, 1.2),
    (0.9, -1.0),
    (-0.9, -1.0),
    (0.9, 1.0),
    (-0.9, 1.0),
];

pub(super) struct FreeSpace {
    top_left: Place,
    bottom_right: Place,
    markers: Vec<Place>,
    /// The centre, half width and half height of every line's steps and every label.
    taken: Vec<(Place, f64, f64)>,
}

impl FreeSpace {
    pub fn within(top_left: Place, bottom_right: Place) -> Self {
        Self { top_left, bottom_right, markers: Vec::new(), taken: Vec::new() }
    }

    pub fn avoid_markers(&mut self, markers: &[Place]) {
        self.markers.extend(markers);
    }

    pub fn avoid_line(&mut self, places: &[Place]) {
        for pair in places.windows(2) {
            let ((x, y), (across, down)) =
                (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
            let steps = (across.hypot(down) / 5.0) as u32 + 1;
            let shares = (0..=steps).map(|step| f64::from(step) / f64::from(steps));
            self.taken
                .extend(shares.map(|share| ((x + share * across, y + share * down), 1.0, 1.0)));
        }
    }

    /// The centre of a free spot beside the point, if there is one. Only the markers that the label
    /// `names` may be near it.
    pub fn take(&mut self, (x, y): Place, width: f64, names: &[Place]) -> Option<Place> {
        let half_width = width / 2.0;
        let spot = |(right, down): (f64, f64)| (x + right * (half_width + 7.0), y + down * 10.0);
        let spot =
            DIRECTIONS.map(spot).into_iter().find(|&it| self.is_free(it, half_width, names))?;
        self.taken.push((spot, half_width + 3.0, HALF_HEIGHT + 1.0));
        Some(spot)
    }

    fn is_free(&self, (x, y): Place, half_width: f64, names: &[Place]) -> bool {
        let fits_across = self.top_left.0 < x - half_width && x + half_width < self.bottom_right.0;
        let fits_down = self.top_left.1 < y && y + HALF_HEIGHT < self.bottom_right.1;
        let misses = |((other_x, other_y), across, down): (Place, f64, f64)| {
            (x - other_x).abs() > half_width + across || (y - other_y).abs() > HALF_HEIGHT + down
        };
        let is_clear_of = |marker: &Place| {
            let radius = if names.contains(marker) { MARKER_RADIUS } else { 2.0 * MARKER_RADIUS };
            misses((*marker, radius, radius))
        };
        fits_across
            && fits_down
            && self.markers.iter().all(is_clear_of)
            && self.taken.iter().copied().all(misses)
    }
}
