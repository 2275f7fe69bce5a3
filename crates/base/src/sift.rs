//! Filtering without a branch, for sweeps in which no processor can predict which items pass.

/// Makes `kept` the items that come with `true`, in their order.
#[inline]
pub fn sift<T: Copy + Default>(kept: &mut Vec<T>, items: impl ExactSizeIterator<Item = (bool, T)>) {
    kept.resize(items.len(), T::default());
    let (places, mut count) = (&mut kept[..], 0);
    for (passes, item) in items {
        places[count] = item;
        count += usize::from(passes);
    }
    kept.truncate(count);
}

#[test]
fn only_what_passes_is_kept() {
    let mut kept = vec![9; 10];
    sift(&mut kept, (0..7).map(|number| (number % 3 == 0, number)));
    assert_eq!(kept, [0, 3, 6]);
}
