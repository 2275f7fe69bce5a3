//! The commands that each side runs in each contest.

use crate::modules::Stage;
use chordal_testkit::{Toolchain, llvm_tool};
use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Contest {
    /// chordal -O1 against llc -O2, on modules that LLVM has optimised
    BackEnd,
    /// chordal -O2 against opt -O2 and llc -O2, on the front end's modules
    Whole,
    /// chordal -O0 against llc -O0, on the front end's modules
    O0,
}

impl Contest {
    pub fn title(self) -> &'static str {
        match self {
            Contest::BackEnd => "Back end: chordal -O1 against llc -O2",
            Contest::Whole => "Whole: chordal -O2 against opt -O2 and llc -O2",
            Contest::O0 => "Unoptimised: chordal -O0 against llc -O0",
        }
    }

    pub fn stage(self) -> Stage {
        if self == Contest::BackEnd { Stage::Optimised } else { Stage::Raw }
    }

    pub fn level(self) -> &'static str {
        match self {
            Contest::O0 => "-O0",
            Contest::BackEnd => "-O1",
            Contest::Whole => "-O2",
        }
    }

    pub fn chordal(self, chordal: &Path, module: &Path, object: &Path) -> Command {
        let mut command = Command::new(chordal);
        command.args(["build", self.level(), "-j1"]).arg(module).arg("-o").arg(object);
        command
    }

    /// LLVM's commands, in order. They verify nothing, which favours LLVM.
    /// An `output` that ends in `.s` is assembly, and any other an object.
    pub fn llvm(self, tools: Toolchain, module: &Path, output: &Path, scratch: &Path) -> Vec<Command> {
        let mut bitcode = module.to_owned();
        let mut commands = Vec::new();
        if self == Contest::Whole {
            let optimised = scratch.join("optimised.bc");
            let mut opt = llvm_tool("opt");
            opt.args(["-O2", "-disable-verify"]).arg(&bitcode).arg("-o").arg(&optimised);
            commands.push(opt);
            bitcode = optimised;
        }
        let mut llc = tools.llc();
        llc.arg(if self == Contest::O0 { "-O0" } else { "-O2" });
        llc.arg(if output.extension() == Some("s".as_ref()) { "-filetype=asm" } else { "-filetype=obj" });
        llc.arg("-disable-verify").arg(bitcode).arg("-o").arg(output);
        commands.push(llc);
        commands
    }
}
