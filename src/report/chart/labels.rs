//! Finds room for a label beside its point.

use super::canvas::Place;

const HALF_HEIGHT: f64 = 5.0;
const MARKER_RADIUS: f64 = 4.0;

/// Right and down from the point, best first.
const DIRECTIONS: [(f64, f64); 8] = [
    (1.0, -1.0),
    (-1.0, -1.0),
    (1.0, 1.0),
    (-1.0, 1.0),
    (0.0, -1.3),
    (0.0, 1.3),
    (1.0, 0.0),
    (-1.0, 0.0),
];

pub(super) struct FreeSpace {
    top_left: Place,
    bottom_right: Place,
    /// The centre, half width and half height of everything drawn.
    taken: Vec<(Place, f64, f64)>,
}

impl FreeSpace {
    pub fn within(top_left: Place, bottom_right: Place) -> Self {
        Self { top_left, bottom_right, taken: Vec::new() }
    }

    /// Keeps labels off these markers, and off the line that joins them if there is one.
    pub fn avoid(&mut self, markers: &[Place], joined: bool) {
        self.taken.extend(markers.iter().map(|&place| (place, MARKER_RADIUS, MARKER_RADIUS)));
        for pair in markers.windows(2).filter(|_| joined) {
            let ((x, y), (across, down)) =
                (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
            let steps = (across.hypot(down) / 3.0) as u32;
            let shares = (1..steps).map(|step| f64::from(step) / f64::from(steps));
            self.taken
                .extend(shares.map(|share| ((x + share * across, y + share * down), 1.0, 1.0)));
        }
    }

    /// The centre of a free spot beside the point, if there is one.
    pub fn take(&mut self, (x, y): Place, width: f64) -> Option<Place> {
        let half_width = width / 2.0;
        let spots =
            DIRECTIONS.map(|(right, down)| (x + right * (half_width + 6.0), y + down * 10.0));
        let spot = spots.into_iter().find(|&spot| self.is_free(spot, half_width))?;
        self.taken.push((spot, half_width, HALF_HEIGHT + 1.0));
        Some(spot)
    }

    fn is_free(&self, (x, y): Place, half_width: f64) -> bool {
        let fits_across = self.top_left.0 < x - half_width && x + half_width < self.bottom_right.0;
        let fits_down = self.top_left.1 < y && y + HALF_HEIGHT < self.bottom_right.1;
        let misses = |&((other_x, other_y), across, down): &(Place, f64, f64)| {
            (x - other_x).abs() > half_width + across || (y - other_y).abs() > HALF_HEIGHT + down
        };
        fits_across && fits_down && self.taken.iter().all(misses)
    }
}
