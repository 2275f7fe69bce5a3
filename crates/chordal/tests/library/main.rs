//! The library as a front end uses it, and its output as the system's tools see it.

mod bugs;
mod columns;
mod control;
mod debugging;
mod gc;
mod helpers;
mod jit;
mod jit_lazy;
mod jit_lifetimes;
mod jit_memory;
mod jit_names;
mod jit_sections;
mod jit_versions;
mod merging;
mod misuse;
mod misuse_of_ir;
mod objects;
mod probes;
mod promises;
mod rebuilding;
mod signatures;
mod support;
mod threads;
mod translating;
mod tutorial;
mod unwinding;
