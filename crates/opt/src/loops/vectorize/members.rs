//! The other way to do a loop over structs: if a trip does the same to each member, the members stay side by side.
//!
//! ```text
//! p[i].re = p[i].re * k           lanes: re0 im0 re1 im1
//! p[i].im = p[i].im * k    =>     one load, one product and one store, and no shuffle
//! ```

use super::flatten::Input;
use crate::vector::pack::{Packer, pack};
use crate::vector::{Kernel, Kind, Variation};
use chordal_ir::{Function, Value, Values};
use hashbrown::HashMap;

/// How many times operands may be looked at.
const BUDGET: u32 = 256;

struct Members<'k, 'a> {
    kernel: &'k mut Kernel<'a, Input>,
    known: HashMap<Values, Value>,
    opened: u32,
}

/// For the values of the members of each window that is stored, one value that has them all in turn.
pub(super) fn side_by_side(kernel: &mut Kernel<Input>, stored: &[Values]) -> Option<Vec<Value>> {
    kernel.update();
    let mut members = Members { kernel, known: HashMap::new(), opened: 0 };
    stored.iter().map(|lanes| pack(&mut members, lanes)).collect()
}

impl Members<'_, '_> {
    /// The window and the member that a value is loaded from.
    fn member(&self, value: Value) -> Option<(usize, u8)> {
        let Input::Members { window, order } = self.kernel.own(value)? else { return None };
        self.kernel.leaf(value)?.inputs.is_empty().then(|| (*window, order[0]))
    }
}

impl<'a> Packer<'a> for Members<'_, 'a> {
    type Leaf = Input;

    fn source(&self) -> &Function {
        self.kernel.graph()
    }

    fn kernel(&mut self) -> &mut Kernel<'a, Input> {
        self.kernel
    }

    fn find(&mut self, lanes: &[Value]) -> Option<Value> {
        if let Some(&known) = self.known.get(lanes) {
            return Some(known);
        } else if lanes.iter().all(|&lane| self.kernel.is_uniform(lane)) {
            return Some(self.kernel.lanes(lanes));
        }
        let (window, _) = self.member(lanes[0])?;
        let order = lanes.iter().map(|&lane| self.member(lane).filter(|it| it.0 == window).map(|it| it.1));
        let own = Kind::Own(Input::Members { window, order: order.collect::<Option<_>>()? });
        let leaf = self.kernel.add_leaf(self.kernel.ty(lanes[0]), Variation::Varying, own, &[]);
        self.note(lanes, leaf);
        Some(leaf)
    }

    /// A value that all members share would be computed once for each, which the costs then show.
    fn may_open(&mut self, _: &[Value]) -> bool {
        self.opened += 1;
        self.opened < BUDGET
    }

    fn gather(&mut self, _: &[Value]) -> Option<Value> {
        None
    }

    fn note(&mut self, lanes: &[Value], packed: Value) {
        self.known.insert(lanes.into(), packed);
    }

    fn distance(&self, a: Value, b: Value) -> Option<i64> {
        let (a, b) = (self.member(a)?, self.member(b)?);
        (a.0 == b.0).then(|| i64::from(b.1) - i64::from(a.1))
    }
}
