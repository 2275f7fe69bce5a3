//! What selection does only for Windows: its thread-local storage, and refusing what it lacks.

use super::call::free_register;
use super::{Memory, Select, sized};
use crate::abi::Assignment;
use crate::select::Context;
use crate::x86::modifiers::Width::{W32, W64};
use crate::x86::modifiers::{Aux, Reference, Segment};
use crate::x86::table::MOV;
use crate::x86::windows::TAIL_CALLEE;
use crate::{Selected, Unsupported};
use chordal_ir::{Abi, Attributes, Op, Type, Value};
use chordal_mach::{Anchor, Operand};

/// Where a thread's environment block has the address of the array of its thread-local blocks, one for each module.
const THREAD_BLOCKS: i32 = 0x58;
/// These read tables of their own, and call funclets instead of landing pads.
const FUNCLET_PERSONALITIES: [&[u8]; 3] = [b"__C_specific_handler", b"__CxxFrameHandler3", b"__CxxFrameHandler4"];
/// What `__builtin_setjmp` and `__builtin_longjmp` call elsewhere. Those of Windows take other arguments.
const JUMP_HELPERS: [&[u8]; 2] = [b"_setjmp", b"_longjmp"];

pub(super) fn lacks(what: &str) -> Unsupported {
    Unsupported(format!("{what} is not supported on Windows"))
}

/// Refuses a function that asks for what cannot be done here.
pub(super) fn check(context: &Context<'_>) -> Selected {
    let (ir, is_msvc) = (context.ir, context.module.runtime.target.abi == Abi::Win64Msvc);
    let nodes = ir.nodes.values();
    let mut symbols = nodes.iter().filter(|node| node.op == Op::GlobalAddr).map(|node| context.symbol(node.symbol()));
    let has_pads = nodes.iter().any(|node| node.op == Op::Invoke);
    let personality = ir.personality.filter(|_| has_pads).map(|symbol| context.symbol(symbol).name());
    // Nothing but the return may follow the pops of an epilogue.
    let refused = if ir.attributes.contains(Attributes::CLEAR_USED_REGISTERS) {
        "clearing registers on return"
    } else if is_msvc && ir.attributes.contains(Attributes::PROTECT_STACK) {
        "the stack protector of MSVC"
    } else if is_msvc && nodes.iter().any(|node| node.ty == Type::F80) {
        "a float of 80 bits with MSVC"
    } else if personality.is_some_and(|name| is_msvc || FUNCLET_PERSONALITIES.contains(&name)) {
        "a landing pad with MSVC's exceptions"
    } else if symbols.any(|info| info.helper_name().is_some_and(|name| JUMP_HELPERS.contains(&name))) {
        "`__builtin_setjmp` or `__builtin_longjmp`"
    } else {
        return Ok(());
    };
    Err(lacks(refused))
}

pub(super) fn may_tail_call(context: &Context<'_>, call: Value) -> bool {
    context.named_callee(call).is_some()
        || Assignment::of(context.conventions, &context.ir.call_site(call).signature)
            .is_ok_and(|assignment| free_register(&[TAIL_CALLEE], &assignment).is_some())
}

impl Select<'_, '_> {
    /// `blocks[_tls_index] + offset`. The loader may move the array, so nothing here can be computed again later.
    pub(super) fn address_in_thread_block(&mut self, value: Value) {
        let [number, blocks, block] = [(); 3].map(|()| self.int_temp());
        let index = Memory::at(Anchor::Symbol(self.module.runtime.tls_get_addr()), 0);
        self.emit_with_memory(sized(MOV.rm, W32), &[Operand::result(number)], index);
        let array = Memory { aux: Aux(0).with_segment(Segment::Gs), ..Memory::at(Anchor::None, THREAD_BLOCKS) };
        self.emit_with_memory(sized(MOV.rm, W64), &[Operand::result(blocks)], array);
        let entry = Memory { index: Some((number, 3)), ..Memory::based(blocks) };
        self.emit_with_memory(sized(MOV.rm, W64), &[Operand::result(block)], entry);
        let variable = Memory {
            anchor: Anchor::Symbol(self.node(value).symbol()),
            aux: Aux(0).with_reference(Reference::TlsModuleOffset),
            ..Memory::based(block)
        };
        let result = self.result(value);
        self.load_address(result, W64, variable);
    }
}
