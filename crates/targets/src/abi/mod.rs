//! Calling conventions: where values go, and the sequences that put them there.
//!
//! A target's [`assign`](crate::Backend::assign) is the only code that decides places. Callers, callees and `va_start`
//! all read its result.

mod sequences;

pub(crate) use sequences::{call, enter, is_tail_call, leave};

use crate::{Backend, Selected, Unsupported};
use chordal_ir::{Param, Passing, Signature, Value};
use chordal_mach::{Operand, Reg};
use smallvec::SmallVec;

/// Where one parameter or result travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    /// At this offset in the area of stack arguments.
    Stack(u32),
    /// A result that the target moves by itself, as it does on the x87 stack.
    Special,
}

/// The places of all that a signature passes.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub params: SmallVec<[Place; 8]>,
    pub results: SmallVec<[Place; 2]>,
    /// The size of the area of stack arguments.
    pub stack_bytes: u32,
    /// How much of that area the callee takes off the stack.
    pub popped_bytes: u32,
    /// How many of the argument registers of each class are taken or passed over.
    pub used: [u8; 2],
}

/// Offsets among the stack arguments are 32 signed bits, and the rest of the frame needs some room too.
const MOST_STACK_BYTES: u64 = (1 << 31) - (1 << 16);
/// No scalar or vector takes more of the stack with its padding.
const MOST_SCALAR_BYTES: u64 = 32;

impl Assignment {
    /// The places that a target gives to a signature.
    #[inline]
    pub(crate) fn of(target: &dyn Backend, signature: &Signature) -> Selected<Assignment> {
        let most_bytes = |param: &Param| match param.passing {
            Passing::ByValue { size, align } => u64::from(size) + u64::from(align) + MOST_SCALAR_BYTES,
            _ => MOST_SCALAR_BYTES,
        };
        if signature.params.iter().map(most_bytes).sum::<u64>() > MOST_STACK_BYTES {
            return Err(Unsupported("the arguments need 2 GiB of stack or more; pass large ones by address".into()));
        }
        let mut assignment = Assignment::default();
        target.assign(signature, &mut assignment).map(|()| assignment)
    }

    /// The next of the argument registers of a class, if at least `needed` of them are left.
    pub fn take_register(&mut self, class: chordal_mach::Class, registers: &[Reg], needed: usize) -> Option<Place> {
        let used = &mut self.used[class as usize];
        let reg = registers.get(usize::from(*used)..).filter(|left| left.len() >= needed)?.first()?;
        *used += 1;
        Some(Place::Reg(*reg))
    }

    /// The next `size` bytes of the stack that are aligned to `align`.
    pub fn take_stack(&mut self, size: u32, align: u32) -> Place {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset + size;
        Place::Stack(offset)
    }
}

/// A call whose arguments are ready.
pub struct Call<'a> {
    /// The `Call` node.
    pub node: Value,
    pub signature: &'a Signature,
    pub assignment: &'a Assignment,
    /// The results and then the arguments that are in registers. The target adds the callee and hidden operands.
    pub operands: SmallVec<[Operand; 16]>,
    /// It ends the block, as a jump after the epilogue.
    pub tail: bool,
}
