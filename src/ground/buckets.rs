//! One pass of a counting sort: enough order for locality, at a fraction of a full sort's cost.

/// Returns `items` ordered by `bucket_of`, whose results are below `buckets`. The order is stable.
pub(crate) fn sorted<T: Copy>(
    items: &[T],
    buckets: usize,
    bucket_of: impl Fn(T) -> usize,
) -> Vec<T> {
    let mut next = vec![0usize; buckets];
    for &item in items {
        next[bucket_of(item)] += 1;
    }
    let mut start = 0;
    for place in &mut next {
        start += std::mem::replace(place, start);
    }
    let mut ordered = items.to_vec();
    for &item in items {
        let place = &mut next[bucket_of(item)];
        ordered[*place] = item;
        *place += 1;
    }
    ordered
}

#[cfg(test)]
mod tests {
    #[test]
    fn items_are_grouped_and_keep_their_order() {
        assert_eq!(super::sorted(&[31, 12, 35, 4, 10], 4, |item| item / 10), [4, 12, 10, 31, 35]);
    }
}
