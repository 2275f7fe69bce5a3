//! What a function may use of its processor, and what its code is tuned for. Neither changes what it means.

mod features;
mod models;
mod tuning;

pub use features::{FeatureChanges, Features};
pub use models::Model;
pub use tuning::Tuning;
