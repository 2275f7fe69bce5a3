//! `chordal build`: compiles a module to a file, and prints what the user wants to see of the work.

use crate::arguments::{Build, Product};
use crate::bug::Saboteur;
use crate::input::Input;
use crate::{explain, output, reports};
use anyhow::Result;
use chordal::{Compiler, DebugInfo, Emit, Options, Sparse, inspect};
use chordal_explain::{Recorder, find_function, give_input_lines};
use std::io::Write;
use std::sync::Arc;

pub fn run(arguments: &Build) -> Result<u8> {
    let input = Input::open(&arguments.source)?;
    let path = arguments.output_path()?;
    let mut options = arguments.effort.options();
    (options.time_passes, options.remarks) = (arguments.time_passes.is_some(), arguments.remarks);
    (options.disabled_passes, options.rewrite_limit) = (arguments.disable.clone(), arguments.rewrite_limit);
    let emit = match arguments.emit {
        Product::Obj => Some(Emit::Object),
        Product::Asm => Some(Emit::Assembly),
        Product::Ir => Some(Emit::Ir),
        Product::Mir => Some(Emit::MachineIr),
        Product::Dot => None,
    };
    let (compiler, product) = compile(arguments, input, options, emit)?;
    output::write_sparse(&path, &product)?;
    reports::print(compiler.report(), arguments.stats, arguments.time_passes);
    Ok(0)
}

/// Without `emit`, the product is a graph.
fn compile(arguments: &Build, input: Input, options: Options, emit: Option<Emit>) -> Result<(Compiler, Sparse)> {
    // Such lines are only for the remarks, and must not get into the output.
    let wants_lines = options.remarks && options.debug_info != DebugInfo::Always && emit != Some(Emit::Ir);
    let mut compiler = input.compiler(options)?;
    let mut module = input.read_with(&mut compiler)?;
    if wants_lines {
        give_input_lines(&mut module, &input.name, (*input.text).as_ref(), input.format).map_err(explain::plain)?;
    }
    drop(input);
    let graphs = inspect::graphs(&mut module);
    let function = arguments.function.as_deref().map(|name| find_function(graphs, name)).transpose()?;
    let recorder = (!arguments.print_after.is_empty()).then(|| {
        let passes = (!arguments.print_after.iter().any(|pass| pass == "all")).then(|| arguments.print_after.clone());
        Arc::new(Recorder::new(graphs, function, passes))
    });
    if let Some(recorder) = &recorder {
        inspect::observe(&mut compiler, recorder.clone());
    } else if let Some(pass) = arguments.fail_in.clone() {
        inspect::observe(&mut compiler, Arc::new(Saboteur { pass, function }));
    }

    let product = match emit {
        Some(emit) => compiler.compile_sparse(module, emit).map_err(Into::into),
        None => chordal_explain::dot(&mut compiler, module, function).map(Into::into).map_err(explain::plain),
    };
    // What led up to a failure is what the user most wants to see.
    if let Some(recorder) = recorder {
        let _ = std::io::stderr().write_all(recorder.take().text().as_bytes());
    }
    Ok((compiler, product?))
}
