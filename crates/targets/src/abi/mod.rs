//! Calling conventions: where values go, and the sequences that put them there.
//!
//! A [`CallingConvention`] is the only thing that decides places. Callers, callees, `va_start` and the rules for
//! aggregates all read its result.

pub(crate) mod aggregate;
mod convention;
pub(crate) mod preserve_none;
mod sequences;

pub use convention::{CallingConvention, Conventions, Extending, ShortVectors, StandIn, VaList};
pub(crate) use sequences::{call, check_base_pointer, enter, is_tail_call, leave};

use crate::{Selected, Unsupported};
use chordal_ir::{Param, Passing, Signature, Value};
use chordal_mach::{Operand, Reg, RegSet, SetId};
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

pub type Places = SmallVec<[Place; 2]>;

fn registers_among(places: &[Place]) -> RegSet {
    places.iter().filter_map(|place| if let Place::Reg(reg) = *place { Some(reg) } else { None }).collect()
}

/// The places of all that a signature passes.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub params: SmallVec<[Place; 8]>,
    pub results: Places,
    /// The size of the area of stack arguments.
    pub stack_bytes: u32,
    /// The largest alignment that anything in that area has.
    pub stack_align: u32,
    /// How much of that area the callee takes off the stack.
    pub popped_bytes: u32,
    /// How many of the argument registers of each class are taken or passed over.
    pub used: [u8; 2],
    /// The argument registers that are taken, where a convention does not take them in order.
    pub picked: RegSet,
}

/// Offsets among the stack arguments are 32 signed bits, and the rest of the frame needs some room too.
const MOST_STACK_BYTES: u64 = (1 << 31) - (1 << 16);
/// No scalar or vector takes more of the stack with its padding.
const MOST_SCALAR_BYTES: u64 = 64;

impl Assignment {
    /// The places that its convention gives to a signature.
    #[inline]
    pub(crate) fn of(conventions: &Conventions, signature: &Signature) -> Selected<Assignment> {
        let Some(convention) = conventions.get(signature.convention) else {
            let name = chordal_ir::text::convention_name(signature.convention);
            return Err(Unsupported(format!("the calling convention `{name}` does not exist on this target")));
        };
        let most_bytes = |param: &Param| match param.passing {
            Passing::ByValue { size, align } => u64::from(size) + u64::from(align) + MOST_SCALAR_BYTES,
            _ => MOST_SCALAR_BYTES,
        };
        if signature.params.iter().map(most_bytes).sum::<u64>() > MOST_STACK_BYTES {
            return Err(Unsupported("the arguments need 2 GiB of stack or more; pass large ones by address".into()));
        }
        let results = (convention.place_results)(signature);
        let results = results.ok_or_else(|| Unsupported("more results than there are registers".into()))?;
        let mut assignment = Assignment { results, stack_bytes: convention.shadow_bytes, ..Assignment::default() };
        (convention.place_params)(signature, &mut assignment).map(|()| assignment)
    }

    /// The registers that the callee gives back as it found them.
    #[inline]
    pub(crate) fn kept(&self, convention: &CallingConvention) -> RegSet {
        convention.saved.kept - registers_among(&self.results)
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
        self.stack_align = self.stack_align.max(align);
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
    /// What it destroys. That is nothing if it is a jump.
    pub clobbers: SetId,
    /// It ends the block, as a jump after the epilogue.
    pub tail: bool,
}
