//! Compiles a module while watching one function, and gathers the views of the page from what was seen.

use crate::allocation::{Allocated, View};
use crate::input::{Input, Origins, readable};
use crate::listing::graph::{self, GraphLister};
use crate::listing::machine::Describer;
use crate::listing::{Line, assembly, spelling};
use crate::model::Page;
use crate::recorder::{Captured, Recording};
use crate::stages::Stages;
use crate::{Error, Recorder, find_function, graphs, html};
use chordal::{Compiler, Emit, Format, Level, Module, inspect};
use chordal_base::Table;
use chordal_ir::{self as ir, symbol::Linkage};
use chordal_mach::{self as mach, Code, FinishOptions, Finisher, Frame, SourcePos};
use std::ffi::OsStr;
use std::sync::Arc;

/// The page holds the function once for each pass, and a browser needs a few hundred bytes for each line of each.
const MOST_NODES: usize = 200_000;

/// What to explain.
pub struct Subject<'a> {
    /// What the page calls the input.
    pub name: &'a str,
    pub text: &'a [u8],
    pub format: Format,
    pub function: &'a OsStr,
    /// That of the compiler.
    pub level: Level,
}

/// The page for one function of `module`, which `compiler` has read from the subject's text. Bitcode has
/// no lines to show, so the module's `.cir` stands in for it.
pub fn page(compiler: &mut Compiler, mut module: Module, subject: &Subject) -> Result<String, Error> {
    let graphs = inspect::graphs(&mut module);
    if chordal::is_bitcode(subject.text) {
        let (name, text) = (format!("{} (as Chordal IR)", subject.name), ir::text::print(graphs));
        let module = compiler.read(&text, Format::Chordal, None).map_err(Error::Compile)?;
        return page(compiler, module, &Subject { name: &name, text: &text, format: Format::Chordal, ..*subject });
    }
    let symbol = find_function(graphs, subject.function)?;
    let with_offsets = read_with_offsets(subject.text, subject.format, graphs.target.arch())?;
    let plain = std::mem::replace(graphs, with_offsets);
    let original = graphs.functions.iter().find(|function| function.symbol == symbol);
    let original = original.expect("both readings define the same functions").clone();
    if original.nodes.len() > MOST_NODES {
        let name = spelling(&plain.globals.symbols, symbol);
        return Err(Error::TooLarge { name, nodes: original.nodes.len(), limit: MOST_NODES });
    }
    let mut recording = record(compiler, module.clone(), symbol)?;
    let is_forced = !matches!(recording.snapshots.last(), Some(last) if matches!(last.captured, Captured::Finished(_)));
    if is_forced {
        let info = inspect::graphs(&mut module).globals.symbols.info_mut(symbol);
        (info.linkage, info.unnamed_address) = (Linkage::External, false);
        recording = record(compiler, module, symbol)?;
    }
    let origins = Origins::new(subject.text);
    let input = Input {
        name: subject.name,
        text: subject.text,
        origins: &origins,
        with_offsets: &recording.module,
        plain: &plain,
    };
    let name = plain.globals.symbols[symbol].display_name();
    let own = compiler.report().remarks().iter().filter(|remark| remark.function == name);
    let loops =
        own.map(|it| (it.place.as_ref().map_or(0, |place| origins.at_offset(place.1)), it.text.clone())).collect();
    gather(&recording, &original, &input, subject.level).map(|page| html::html(&Page { is_forced, loops, ..page }))
}

/// Gives a module that has no source positions the lines of its own text instead, unless that is bitcode.
pub fn give_input_lines(module: &mut Module, name: &str, text: &[u8], format: Format) -> Result<(), Error> {
    let graphs = inspect::graphs(module);
    if chordal::is_bitcode(text) || !graphs.files.is_empty() {
        return Ok(());
    }
    let origins = Origins::new(text);
    *graphs = read_with_offsets(text, format, graphs.target.arch())?;
    graphs.files = vec![name.into()];
    for location in graphs.functions.iter_mut().flat_map(|function| function.locations.values_mut()) {
        location.line = origins.at_offset(location.line);
    }
    Ok(())
}

fn record(compiler: &mut Compiler, mut module: Module, function: ir::Symbol) -> Result<Recording, Error> {
    let recorder = Arc::new(Recorder::new(inspect::graphs(&mut module), Some(function), None));
    inspect::observe(compiler, recorder.clone());
    compiler.compile(module, Emit::MachineIr).map_err(Error::Compile)?;
    Ok(recorder.take())
}

fn read_with_offsets(text: &[u8], format: Format, arch: ir::Arch) -> Result<ir::Module, Error> {
    let module = match format {
        Format::Llvm => chordal_import::llvm::read_with_offsets(text, Some(arch)),
        Format::Qbe => chordal_import::qbe::read_with_offsets(text, Some(arch)),
        _ => ir::text::parse_with_offsets(text, Some(arch)),
    };
    module.map_err(|fault| Error::Compile(fault.into()))
}

fn gather(recording: &Recording, original: &ir::Function, input: &Input, level: Level) -> Result<Page, Error> {
    let (module, origins, isa) = (&recording.module, input.origins, recording.isa());
    let (mut graphs, mut machines, mut allocated, mut finished) = (vec![("input", original)], Vec::new(), None, None);
    for snapshot in &recording.snapshots {
        match &snapshot.captured {
            Captured::Graph(graph) => graphs.push((snapshot.pass, graph)),
            Captured::Machine(function, graph, phis) => machines.push((snapshot.pass, function, graph, phis)),
            Captured::Allocated(function, journal) => allocated = Some((snapshot.pass, function, journal)),
            Captured::Finished(code) => finished = Some((snapshot.pass, code)),
        }
    }
    let (Some(&(_, before, selected, phis)), Some((allocate, after, journal)), Some((finish, code))) =
        (machines.last(), allocated, finished)
    else {
        unreachable!("a finished function has been through all of the back end")
    };

    let header = original.params().first().map_or(0, |&param| origins.of(original, param));
    let most_params = graphs.iter().map(|(_, graph)| graph.params().len()).max().unwrap_or(0);
    let (mut lister, mut stages, mut values) =
        (GraphLister::new(module, origins, most_params), Stages::default(), Vec::new());
    for (at, &(pass, graph)) in graphs.iter().enumerate() {
        let listing = lister.list(graph);
        stages.add(pass, "graph", graph::lines(graph, &listing, origins, header));
        // A legalised graph says more of the target than of the program.
        if graphs.get(at + 1).is_some_and(|next| next.0 == "legalize") {
            values = graphs::values::sheets(graph, &listing, origins)?;
        }
    }

    let describer = Describer { machine: isa.machine(), symbols: &module.globals.symbols, origins, graph: selected };

    let facts = describer.values(before, phis, &lister.list(selected).numbering, header);
    for &(pass, function, ..) in &machines {
        stages.add(pass, "machine", describer.lines(function, &facts));
    }
    let allocated = Allocated::new(&describer, before, after, journal);
    let View { allocation, lines, row_of_inst } = allocated.view(facts);

    let (traced, frame) = finish_again(isa, after, code, level)?;
    let (mut assembly, mut rows, mut block_code) =
        (Vec::new(), Vec::new(), Table::from(vec![Vec::new(); after.blocks.len()]));
    for line in assembly::lines(isa, describer.symbols, &traced) {
        let row = row_of_inst.get(line.position.index()).copied();
        assembly.push(Line::new(line.text, row.map_or(0, |row| lines[row as usize].origin)));
        rows.push(row);
    }
    for (block, data) in after.blocks.iter() {
        block_code[block].extend(data.insts.range().map(|index| bare(&lines[row_of_inst[index] as usize].text)));
    }
    stages.add(allocate, "machine", lines);
    stages.add(finish, "assembly", assembly);

    Ok(Page {
        function: readable(module.globals.symbols[original.symbol].name()),
        target: module.target.arch().triple(),
        level: format!("-{level:?}"),
        is_forced: false,
        version: env!("CARGO_PKG_VERSION"),
        files: input.files(&stages.pool.lines.iter().map(|line| line.1).collect()),
        lines: stages.pool.lines,
        stages: stages.list,
        allocation,
        loops: Vec::new(),
        frame: allocated.frame(&frame),
        assembly: rows,
        bytes: code.bytes.len(),
        control: graphs::control::sheets(after, &block_code)?,
        values,
    })
}

/// A line of machine code without its indentation and its requirements.
fn bare(line: &str) -> String {
    let mut pieces = line.trim_start().split('{');
    let first = pieces.next().unwrap_or_default();
    [first].into_iter().chain(pieces.map(|piece| piece.split_once('}').map_or(piece, |cut| cut.1))).collect()
}

/// Finishes `function` once more, with each instruction's number for its position, to learn which assembly each became.
fn finish_again(
    isa: &dyn mach::Isa,
    function: &mach::Function,
    code: &Code,
    level: Level,
) -> Result<(Code, Frame), Error> {
    let (mut function, mut finisher) = (function.clone(), Finisher::default());
    function.insts.iter_mut().zip(0..).for_each(|(inst, index)| inst.position = SourcePos(index));
    let traced = finisher.finish(isa, &function, FinishOptions { optimize: level > Level::O0, listing: true });
    let traced = traced.ok().filter(|traced| traced.bytes == code.bytes).ok_or(Error::Diverged)?;
    Ok((traced, finisher.frame().clone()))
}
