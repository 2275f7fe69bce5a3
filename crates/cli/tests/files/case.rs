//! One file test: what it asks for, and what Chordal makes of its input.

use anyhow::{Context, Result, anyhow, bail, ensure};
use chordal::{Arch, Compiler, Emit, Format, Level, Module, Options, inspect};
use chordal_explain::Recorder;
use chordal_ir::{self as ir, Interpreter};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const SEPARATOR: &str = "; ---- expected\n";

/// The interpreter calls each exported function of one integer with these.
const ARGUMENTS: [u128; 13] = [0, 1, 2, 3, 4, 5, 9, 10, 47, 48, 57, 58, 200];

/// The lines of assembly that say nothing of the instructions.
const BOOKKEEPING: [&str; 12] = [
    ".cfi_",
    ".file",
    ".text",
    ".section",
    ".globl",
    ".type",
    ".size",
    ".attribute",
    ".option",
    ".arch",
    ".Lstart",
    ".Lend",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Pass(&'static str),
    Assembly,
}

pub struct Case {
    pub path: PathBuf,
    pub text: String,
    pub subject: Subject,
    pub targets: Vec<Arch>,
    /// The optional passes that run, if the subject is one pass.
    passes: Vec<&'static str>,
    levels: Vec<Level>,
    format: Format,
}

impl Case {
    pub fn read(path: &Path) -> Result<Case> {
        let text = std::fs::read_to_string(path)?.replace("\r\n", "\n");
        let format = match path.extension().and_then(|it| it.to_str()) {
            Some("cir") => Format::Chordal,
            Some("ll") => Format::Llvm,
            _ => bail!("a file test ends in .cir or .ll"),
        };
        let (mut passes, mut targets, mut levels) = (Vec::new(), Vec::new(), Vec::new());
        for line in text.lines().filter_map(|line| line.strip_prefix(";! ")) {
            let (key, values) = line.split_once(": ").with_context(|| format!("`{line}` is no directive"))?;
            for value in values.split(", ") {
                match key {
                    "passes" => passes.push(find_pass(value)?),
                    "targets" => targets.push(value.parse()?),
                    "levels" => levels.push(find_level(value)?),
                    _ => bail!("unknown directive `{key}`"),
                }
            }
        }
        ensure!(!passes.is_empty() || !targets.is_empty(), "the file names neither passes nor targets");
        let subject = passes.first().map_or(Subject::Assembly, |&pass| Subject::Pass(pass));
        if targets.is_empty() {
            targets.push(Arch::X86_64);
        }
        if levels.is_empty() {
            levels.push(if subject.is_in_optimizer() { Level::O2 } else { Level::O1 });
        }
        Ok(Case { path: path.into(), text, subject, targets, passes, levels, format })
    }

    /// The file's text with another expectation.
    pub fn with_expectation(&self, output: &str) -> String {
        let lines: String = output.lines().map(|line| format!("; {line}").trim_end().to_owned() + "\n").collect();
        format!("{}\n\n{SEPARATOR}{lines}", self.input().trim_end())
    }

    /// The output for each target and level.
    pub fn run(&self) -> Result<String> {
        let mut outputs = Vec::new();
        for (&arch, &level) in self.targets.iter().flat_map(|arch| self.levels.iter().map(move |level| (arch, level))) {
            let output = self.output(arch, level).with_context(|| format!("{arch} at {level:?}"))?;
            let has_heading = self.targets.len() * self.levels.len() > 1;
            let heading = if has_heading { format!("-- {arch} at {level:?}\n") } else { String::new() };
            outputs.push(heading + output.trim_matches('\n'));
        }
        Ok(outputs.join("\n\n"))
    }

    fn input(&self) -> &str {
        self.text.split_once(SEPARATOR).map_or(&self.text, |(input, _)| input)
    }

    fn output(&self, arch: Arch, level: Level) -> Result<String> {
        let mut options = Options::default();
        options.level = level;
        options.verify = true;
        options.threads = Some(NonZeroUsize::MIN);
        let Subject::Pass(pass) = self.subject else { return self.product(arch, &options) };
        let optional = Options::optimiser_passes();
        options.disabled_passes = optional.iter().filter(|it| !self.passes.contains(it)).map(|&it| it.into()).collect();
        let product = self.product(arch, &options)?;
        if optional.contains(&pass) && (level >= Level::O2 || !self.subject.is_in_optimizer()) {
            self.check_effect(pass, arch, options.clone(), &product)?;
        }
        let (mut compiler, mut module) = self.start(arch, &options)?;
        if self.subject.is_in_optimizer() {
            let optimized = ir::text::parse(product.as_bytes(), Some(arch))?;
            check_results(inspect::graphs(&mut module), &optimized)?;
            return Ok(product);
        }
        let recorder = Arc::new(Recorder::new(inspect::graphs(&mut module), None, Some(vec![pass.into()])));
        inspect::observe(&mut compiler, recorder.clone());
        compiler.compile(module, Emit::Assembly)?;
        Ok(recorder.take().text())
    }

    /// Fails if the product does not depend on the pass, or if a limit on rewrites does not stop the pass.
    fn check_effect(&self, pass: &str, arch: Arch, mut with: Options, product: &str) -> Result<()> {
        let mut without = with.clone();
        without.disabled_passes.push(pass.into());
        ensure!(self.product(arch, &without)? != product, "the result is the same without `{pass}`");
        with.rewrite_limit = Some(0);
        without.rewrite_limit = Some(0);
        ensure!(self.product(arch, &with)? == self.product(arch, &without)?, "`{pass}` ignores the limit on rewrites");
        Ok(())
    }

    /// The module after the optimiser if the subject is one of its passes, and otherwise the assembly.
    fn product(&self, arch: Arch, options: &Options) -> Result<String> {
        let (mut compiler, module) = self.start(arch, options)?;
        let emit = if self.subject.is_in_optimizer() { Emit::Ir } else { Emit::Assembly };
        let text = String::from_utf8(compiler.compile(module, emit)?)?;
        let is_bookkeeping = |line: &str| match emit {
            Emit::Ir => line.starts_with("chordal ") || line.starts_with("target "),
            _ => BOOKKEEPING.iter().any(|start| line.trim_start().starts_with(start)),
        };
        let lines = text.lines().filter(|line| !is_bookkeeping(line));
        Ok(lines.map(|line| line.replacen('\t', "    ", 1).replace('\t', " ") + "\n").collect())
    }

    fn start(&self, arch: Arch, options: &Options) -> Result<(Compiler, Module)> {
        let mut compiler = Compiler::new(options.clone())?;
        let module = compiler.read(self.input().as_bytes(), self.format, Some(arch)).map_err(|error| match error {
            chordal::Error::Input(fault) => {
                anyhow!("line {}: {fault}", self.text[..fault.span.start].split('\n').count())
            }
            other => other.into(),
        })?;
        Ok((compiler, module))
    }
}

impl Subject {
    fn is_in_optimizer(self) -> bool {
        let mut back_end = inspect::pass_names().skip_while(|&pass| pass != "stack-maps");
        self != Subject::Assembly && !back_end.any(|pass| self == Subject::Pass(pass))
    }
}

fn find_pass(name: &str) -> Result<&'static str> {
    let mut names = inspect::pass_names().chain(Options::optimiser_passes());
    names.find(|&pass| pass == name).with_context(|| format!("unknown pass `{name}`"))
}

fn find_level(name: &str) -> Result<Level> {
    let mut levels = [Level::O0, Level::O1, Level::O2, Level::Os, Level::Oz].into_iter();
    levels.find(|level| format!("{level:?}") == name).with_context(|| format!("unknown level `{name}`"))
}

/// Fails unless each exported function of one integer returns and prints what it did.
fn check_results(before: &ir::Module, after: &ir::Module) -> Result<()> {
    for function in &before.functions {
        let info = &before.globals.symbols[function.symbol];
        if !info.is_exported() || !matches!(function.signature.params[..], [ref only] if only.ty.is_int()) {
            continue;
        }
        for argument in ARGUMENTS {
            let call = format!("`{}({argument})`", info.display_name());
            let outcome = |module: &ir::Module| -> Result<_> {
                let mut interpreter = Interpreter::new(module)?;
                let symbol = module.globals.symbols.find(info.name()).context("the function is gone")?;
                Ok((interpreter.call(symbol, &[argument])?, interpreter.output().to_vec()))
            };
            let (old, new) = (outcome(before).context(call.clone())?, outcome(after).context(call.clone())?);
            ensure!(old == new, "{call} gave {old:?}, and now gives {new:?}");
        }
    }
    Ok(())
}
