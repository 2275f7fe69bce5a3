//! Any text gets an error that points into it, or becomes a module that the rest of the compiler can handle.
//!
//! An accepted module prints as IR that reads back, and compiles without an internal error. At `-O2`, its functions
//! on integers also keep their results. Its debug information does not change its code.

use crate::{LEVELS, compiler, compiler_with};
use chordal::{Arch, Compiler, DebugInfo, Emit, Error, Format, Level};
use chordal_ir::{Function, Interpreter, Module, Op, text};
use object::{Object, ObjectSection, SectionKind};
use std::cell::RefCell;

/// Enough for a short loop. A function that needs more is not compared.
const STEPS: u64 = 2000;
/// The optimiser may make a function take more steps, but not this many.
const OPTIMISED_STEPS: u64 = 100 * STEPS;
/// An object of this size is mostly zeros, and is not read back.
const LARGE: u64 = 1 << 20;
const ARGUMENTS: [[u128; 4]; 3] = [[0; 4], [7, 3, u128::MAX, 1], [0x8000_0001_8000_8081, u128::MAX, 100, 31]];

thread_local! {
    /// One for each level. They last, so that what one module leaves behind in them shows in the next.
    static COMPILERS: RefCell<[Compiler; 3]> = RefCell::new(LEVELS.map(compiler));
}

/// Returns whether the text was accepted. Its length chooses the level, the output, and the target unless it names
/// one, so that an input is a plain file.
pub fn check(text: &[u8], format: Format) -> bool {
    let names_target = chordal::is_bitcode(text) || text.windows(7).any(|word| word == b"target ");
    let target = (!names_target).then_some(Arch::ALL[text.len() % 4]);
    let emit = if (text.len() / 12).is_multiple_of(2) { Emit::Object } else { Emit::Assembly };
    check_as(text, format, target, LEVELS[text.len() % 3], emit)
}

/// [`check`] with these settings.
pub fn check_as(text: &[u8], format: Format, target: Option<Arch>, level: Level, emit: Emit) -> bool {
    COMPILERS.with_borrow_mut(|compilers| {
        let module = match compilers[0].read(text, format, target) {
            Ok(module) => module,
            Err(Error::Input(fault)) => {
                assert!(fault.span.start <= fault.span.end && fault.span.end <= text.len(), "{fault:?}");
                return false;
            }
            Err(other) => panic!("{other}"),
        };
        let mut as_ir = |level: Level| {
            let printed = unless_refused(compilers[level as usize].compile(module.clone(), Emit::Ir))?;
            Some(text::parse(&printed, None).unwrap_or_else(|fault| {
                panic!("printed IR does not read back: {fault:?}\n{}", String::from_utf8_lossy(&printed))
            }))
        };
        let Some(plain) = as_ir(Level::O0) else { return true };
        if let Some(optimised) = (level == Level::O2).then(|| as_ir(level)).flatten() {
            compare_results(&plain, &optimised);
        }
        // An object with inline assembly could start the system's assembler.
        let has_assembly = !plain.globals.assembly.is_empty() || plain.functions.iter().any(|f| !f.asms.is_empty());
        let emit = if has_assembly { Emit::Assembly } else { emit };
        let has_debug_info = plain.functions.iter().any(|function| function.debug.is_some());
        let output = unless_refused(compilers[level as usize].compile_sparse(module.clone(), emit));
        if let Some(object) = output.filter(|object| emit == Emit::Object && has_debug_info && object.size() < LARGE) {
            let bare = compiler_with(level, |options| options.debug_info = DebugInfo::Never).compile(module, emit);
            assert!(
                code(&object.into_bytes()) == code(&bare.expect("it compiled before")),
                "debug information changes code"
            );
        }
        true
    })
}

/// A target may refuse a valid module, as long as it says why.
fn unless_refused<T>(outcome: Result<T, Error>) -> Option<T> {
    match outcome {
        Ok(bytes) => Some(bytes),
        Err(Error::Unsupported { .. } | Error::Output(_)) => None,
        Err(other) => panic!("{other}"),
    }
}

fn code(object: &[u8]) -> Vec<&[u8]> {
    let file = object::File::parse(object).expect("an object reads back");
    let sections = file.sections().filter(|section| section.kind() == SectionKind::Text);
    sections.map(|section| section.data().expect("a section is inside its file")).collect()
}

fn compare_results(plain: &Module, optimised: &Module) {
    if plain.globals.variables.iter().any(|(_, data)| data.size > STEPS) {
        return;
    }
    let (Ok(mut before), Ok(mut after)) = (Interpreter::new(plain), Interpreter::new(optimised)) else { return };
    for function in plain.functions.iter().filter(|function| has_one_right_result(function)) {
        let info = &plain.globals.symbols[function.symbol];
        // A function that only this module can call may be dropped, or specialised for its callers.
        let Some(counterpart) = optimised.globals.symbols.find(info.name()).filter(|_| !info.is_local()) else {
            continue;
        };
        if !optimised.globals.symbols[counterpart].defined {
            continue;
        }
        for arguments in &ARGUMENTS {
            before.limit_steps(STEPS);
            after.limit_steps(OPTIMISED_STEPS);
            if let Ok(expected) = before.call(function.symbol, arguments)
                && !expected.contains(&None)
            {
                assert_eq!(
                    after.call(counterpart, arguments),
                    Ok(expected),
                    "`{}` of {arguments:x?}",
                    info.display_name()
                );
            }
        }
    }
}

/// Addresses, NaNs and frozen values may differ between two right compilations, and a callee's attributes may be lies.
fn has_one_right_result(function: &Function) -> bool {
    let is_determined = |node: &chordal_ir::Node| {
        let is_open =
            matches!(node.op, Op::Freeze | Op::IsConstant | Op::ObjectSize | Op::TypeId | Op::InlineAsm | Op::Undef);
        !is_open && (node.ty.element().is_int() || node.op.is_terminator())
    };
    function.effects.is_empty() && function.nodes.iter().all(|(_, node)| is_determined(node))
}
