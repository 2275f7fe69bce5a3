//! The library as a front end uses it, and its output as the system's tools see it.

mod bugs;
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
mod misuse;
mod objects;
mod probes;
mod signatures;
mod support;
mod translating;
mod tutorial;
mod unwinding;
