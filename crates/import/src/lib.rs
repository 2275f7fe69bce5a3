//! Chordal's readers for other compilers' IR.
