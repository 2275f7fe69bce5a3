//! Tests of the command, and of the programs that it makes.

mod bitcode;
mod branch_padding;
mod builtins;
mod cargo;
mod cc;
mod command;
mod coroutines;
mod debug;
mod demands;
mod explain;
mod float_environment;
mod hardening;
mod limits;
mod linking;
mod programs;
mod project;
mod qbe;
mod reduce;
mod remarks;
mod unfinished;
