//! Chordal's optimiser.
