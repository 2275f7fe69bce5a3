//! What the two vectorisers share.
//!
//! Both describe the work of one lane as a [`Kernel`], a scalar graph whose leaves stand for loads, counters and
//! whatever else differs from lane to lane. The loop vectoriser makes it of a trip, and the one for straight-line code
//! by [packing](pack) like operations. From there on they go one way:
//!
//! | Step | File |
//! |---|---|
//! | Each operation gets the narrowest lanes that its values allow | `narrow.rs`, with `idioms.rs` |
//! | Sums of narrow values and of products are done in groups | `sums.rs` |
//! | The target says what a number of lanes would cost | `costs.rs` |
//! | The kernel is built with that many | `widen.rs` |
//!
//! The vectors may be of any length. The legaliser splits them into registers, which is all that interleaving takes.

mod costs;
mod idioms;
mod kernel;
mod narrow;
pub(crate) mod pack;
mod sums;
mod widen;

pub(crate) use costs::{Costs, scalar_cost};
pub(crate) use kernel::{Kernel, Kind, Variation, is_lane_wise, lane_type};
pub(crate) use narrow::Narrower;
pub(crate) use sums::{Partial, identity};
pub(crate) use widen::{Leaves, Widener, extract, shuffle, vector_of};
