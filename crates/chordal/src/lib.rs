//! An optimising compiler back end with SSA register allocation.
