//! What a call tells a collector or a deoptimiser about its caller's frame.

/// The stack map of one call. `P` is a place in the frame: a slot, and in the end an offset.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StackMap<P> {
    /// The words that hold the live references.
    pub roots: Vec<P>,
    pub values: Vec<DeoptValue<P>>,
}

/// Where a value for deoptimisation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeoptValue<P> {
    Constant(u64),
    /// In eight bytes, zero-extended.
    Bits(P),
    /// In a word, which is also one of the roots.
    Reference(P),
}

impl<P: Copy> StackMap<P> {
    /// The same map with other names for its places.
    pub fn with_places<Q>(&self, mut rename: impl FnMut(P) -> Q) -> StackMap<Q> {
        let roots = self.roots.iter().map(|&root| rename(root)).collect();
        let values = self.values.iter().map(|&value| match value {
            DeoptValue::Constant(bits) => DeoptValue::Constant(bits),
            DeoptValue::Bits(place) => DeoptValue::Bits(rename(place)),
            DeoptValue::Reference(place) => DeoptValue::Reference(rename(place)),
        });
        StackMap { roots, values: values.collect() }
    }

    /// Every place that the runtime may read.
    pub fn places(&self) -> impl Iterator<Item = P> {
        let bits = |value: &DeoptValue<P>| if let DeoptValue::Bits(place) = *value { Some(place) } else { None };
        self.roots.iter().copied().chain(self.values.iter().filter_map(bits))
    }

    pub fn is_empty(&self) -> bool {
        self.roots.is_empty() && self.values.is_empty()
    }
}
