//! A calling convention as a record. Each has a file beside its back end, and all that is shared reads it from here.

use super::aggregate::{Piece, Position, Way};
use super::{Assignment, Places};
use crate::Selected;
use chordal_ir::{Aggregate, Convention, Signature, Type};
use chordal_mach::{RegSet, SavedRegisters};

/// All that one calling convention decides.
#[derive(Clone, Copy)]
pub struct CallingConvention {
    /// Places the parameters of a legalised signature, after those that the assignment has.
    pub place_params: fn(&Signature, &mut Assignment) -> Selected,
    /// `None` if the results need more registers than there are, and go through a hidden pointer.
    pub place_results: fn(&Signature) -> Option<Places>,
    pub aggregate_argument: fn(&Aggregate, &mut Position<'_>) -> Way,
    /// The pieces in which an aggregate comes back, or `None` if it goes through a result pointer.
    pub aggregate_result: fn(&Aggregate) -> Option<Vec<Piece>>,
    /// What is passed in the place of a value that lives in a register, if not all such values travel as they are.
    pub stand_in: Option<fn(&Signature, Type) -> Option<StandIn>>,
    /// Bytes that are passed by value stay in the caller's frame, and only their address travels.
    pub copies_by_reference: bool,
    pub short_vectors: ShortVectors,
    pub extending: Extending,
    pub va_list: VaList,
    /// The start of the area of stack arguments, which holds none and belongs to the callee.
    pub shadow_bytes: u32,
    /// The function may keep data below the stack pointer, if the machine allows that.
    pub has_red_zone: bool,
    /// What the callee keeps, but for the registers of its results.
    pub saved: SavedRegisters,
    /// What a call destroys, beside the registers of its results.
    pub destroyed: RegSet,
}

/// What travels for a parameter that does not travel itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandIn {
    /// The address of a copy that the caller makes.
    Address,
    /// The integer with its bits.
    Bits,
}

/// How vectors of up to 8 bytes travel. No standard has all of them, so this follows LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShortVectors {
    /// As a scalar of their size.
    Packed,
    /// A result of integers fills 8 bytes.
    WidenedResults,
    /// One lane as that lane, unless it is an `f16`, and more as the start of a whole register.
    Widened,
    /// The same, but the extra arguments of a variadic call are packed.
    WidenedIfNamed,
}

/// How C extends its narrow integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extending {
    None,
    /// Arguments to 32 bits, and results not at all.
    ArgumentsToInt,
    /// Arguments and results to 32 bits.
    ToInt,
    /// Arguments and results to a word, and those of 32 bits always by their sign.
    ToWord,
}

/// What a `va_list` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VaList {
    /// The address of the next argument.
    Pointer,
    SystemV,
    Aapcs,
}

/// The calling conventions of one ABI.
pub struct Conventions {
    /// Also those that differ from it only in their places, as `stdcall` does.
    pub c: &'static CallingConvention,
    pub win64: Option<&'static CallingConvention>,
    pub preserve_most: Option<&'static CallingConvention>,
    pub preserve_none: Option<&'static CallingConvention>,
    /// A vector that fills fewer bits than these, even with its length rounded up, is passed lane by lane.
    pub least_vector_bits: u32,
    /// A named argument on the stack takes only its own bytes, and an extra one is widened as C would promote it.
    pub packs_arguments: bool,
}

impl Conventions {
    pub const fn only(c: &'static CallingConvention) -> Conventions {
        Conventions {
            c,
            win64: None,
            preserve_most: None,
            preserve_none: None,
            least_vector_bits: 0,
            packs_arguments: false,
        }
    }

    #[inline]
    pub fn get(&self, convention: Convention) -> Option<&'static CallingConvention> {
        match convention {
            Convention::C | Convention::Fast | Convention::Stdcall | Convention::Fastcall | Convention::Thiscall => {
                Some(self.c)
            }
            Convention::Win64 => self.win64,
            Convention::PreserveMost => self.preserve_most,
            Convention::PreserveNone => self.preserve_none,
        }
    }

    /// The convention of a signature. C's stands for one that the ABI lacks, until [`Assignment::of`] refuses that.
    #[inline]
    pub fn of(&self, signature: &Signature) -> &'static CallingConvention {
        self.get(signature.convention).unwrap_or(self.c)
    }
}
