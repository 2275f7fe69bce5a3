//! What QBE's language leaves open where C makes a promise, said in the IR's own words.
//!
//! Its programs may have no C library, walk the chain of frame records, reach one object from the address of another,
//! and call `setjmp` by any name.

use chordal_ir::symbol::SymbolKind;
use chordal_ir::{Attributes, Effects, InstructionSet, Module, Op, Tail, Target};

/// These surely return twice, so even the variables whose addresses stay in the function are right afterwards.
const RETURNS_TWICE: [&[u8]; 6] = [b"setjmp", b"_setjmp", b"sigsetjmp", b"__sigsetjmp", b"vfork", b"getcontext"];

/// Completes a module that has been read whole, since only then is it known which callees it defines.
pub(super) fn impose(module: &mut Module) {
    let symbols = &module.globals.symbols;
    let attributes = Attributes::NO_LIBRARY | Attributes::INTEGER_ADDRESSES | frame_records(module.target);
    for function in &mut module.functions {
        function.attributes |= attributes;
        // A fill or a copy that the optimiser makes of a loop would only become a loop again.
        function.effects |= Effects::NO_BUILTIN;
        for call in function.nodes.keys() {
            if function[call].op != Op::Call {
                continue;
            }
            let (callee, site) = (function.callee(call).map(|callee| &symbols[callee]), function[call].aux() as usize);
            let site = &mut function.calls[site];
            site.tail = Tail::Never;
            // A function in this language cannot save its caller's registers, and so returns once.
            site.effects |= match callee {
                Some(info) if info.defined && info.kind == SymbolKind::Function => Effects::empty(),
                Some(info) if RETURNS_TWICE.contains(&info.name()) => {
                    Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE
                }
                _ => Effects::MAY_RETURN_TWICE,
            };
        }
    }
}

/// QBE gives every function a frame record, but for a leaf on x86-64, which leaves its caller's frame pointer alone.
fn frame_records(target: Target) -> Attributes {
    match target.isa {
        InstructionSet::X86_64 => Attributes::FRAME_POINTER_UNLESS_LEAF | Attributes::RESERVE_FRAME_POINTER,
        _ => Attributes::FRAME_POINTER | Attributes::POINT_AT_FRAME_RECORD,
    }
}
