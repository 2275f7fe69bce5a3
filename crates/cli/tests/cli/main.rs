//! Tests of the command, and of the programs that it makes.

mod bitcode;
mod branch_padding;
mod cargo;
mod cc;
mod command;
mod debug;
mod demands;
mod explain;
mod limits;
mod programs;
mod project;
mod qbe;
mod reduce;
mod unfinished;
