//! What is kept of a function after the early passes, for its callers. `summary.rs` finds it out.

use chordal_base::Table;
use chordal_ir::{Block, Effects, Function, Op, ParamFacts, Tail, Value};
use smallvec::SmallVec;

/// A function that has been through the early passes.
pub(crate) struct Finished {
    pub function: Function,
    pub summary: Summary,
}

/// Where only forced calls are inlined, this has only the contents.
#[derive(Default)]
pub(crate) struct Summary {
    /// What each node costs; nothing if it is dead.
    pub weights: Table<Value, u8>,
    pub size: Size,
    /// Through how many callers in a row its deepest large piece has been inlined.
    pub moves: u8,
    pub is_rare: Table<Block, bool>,
    pub is_cycle_entry: Table<Block, bool>,
    pub params: SmallVec<[ParamUse; 8]>,
    pub frame_bytes: u64,
    pub contents: Contents,
}

/// The weight of some code, by whether its blocks are [rare](crate::rare).
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub usual: u32,
    pub rare: u32,
}

impl Size {
    #[inline]
    pub fn add(&mut self, weight: u8, is_rare: bool) {
        *if is_rare { &mut self.rare } else { &mut self.usual } += u32::from(weight);
    }

    pub fn total(self) -> u32 {
        self.usual + self.rare
    }
}

/// What the blocks that are not rare do with a pointer that is a parameter.
#[derive(Clone, Copy, Default)]
pub(crate) struct ParamUse {
    /// The loads and stores at constant offsets from it, which are gone if it points to a slot that is promoted.
    pub accesses: u8,
    /// It goes to a call or into memory, in any block, so that such a slot would stay.
    pub is_passed_on: bool,
    /// They call it, or what they load from it.
    pub leads_to_callee: bool,
}

/// What has been inferred of a function.
#[derive(Clone, Default)]
pub(crate) struct Promises {
    pub effects: Effects,
    pub signature: Option<std::sync::Arc<chordal_ir::Signature>>,
    pub params: SmallVec<[ParamFacts; 8]>,
    /// A bit for each of the first parameters that nothing reads, so that callers need not compute it.
    pub unused: u64,
}

bitflags::bitflags! {
    /// The things in a function's body that inlining has to mind.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Contents: u16 {
        const ALLOCA = 1;
        /// A landing pad that an exception may pass by.
        const SELECTIVE_PAD = 1 << 1;
        const RESUME = 1 << 2;
        const RESUME_WITHOUT_SELECTOR = 1 << 3;
        const VA_START = 1 << 4;
        const INDIRECT_JUMP = 1 << 5;
        const FRAME_WALK = 1 << 6;
        const RETURNS_TWICE = 1 << 7;
        const REQUIRED_TAIL_CALL = 1 << 8;
        const RECURSION = 1 << 9;
    }
}

impl Contents {
    /// What one pinned node adds.
    #[inline]
    pub fn of(function: &Function, value: Value) -> Contents {
        match function[value].op {
            Op::Alloca => Contents::ALLOCA,
            Op::LandingPad => {
                let handler = &function.handlers[function[value].aux() as usize];
                let is_selective = !handler.clauses.is_empty() && !handler.takes_all();
                if is_selective { Contents::SELECTIVE_PAD } else { Contents::empty() }
            }
            Op::Resume if function.operands(value).len() == 1 => Contents::RESUME_WITHOUT_SELECTOR,
            Op::Resume => Contents::RESUME,
            Op::VaStart => Contents::VA_START,
            Op::IndirectJump => Contents::INDIRECT_JUMP,
            Op::FrameAddress | Op::ReturnAddress => Contents::FRAME_WALK,
            Op::Call => {
                let (site, mut contents) = (function.call_site(value), Contents::empty());
                contents.set(Contents::RETURNS_TWICE, site.effects.contains(Effects::RETURNS_TWICE));
                contents.set(Contents::REQUIRED_TAIL_CALL, site.tail == Tail::Required);
                contents.set(Contents::VA_START, function.forwards_arguments(value));
                contents.set(Contents::RECURSION, function.callee(value) == Some(function.symbol));
                contents
            }
            _ => Contents::empty(),
        }
    }

    /// Whether the function passes on the exceptions that its landing pads do not know, and says what they are.
    pub fn passes_exceptions_on(self) -> bool {
        !self.contains(Contents::RESUME_WITHOUT_SELECTOR)
            && (self.contains(Contents::RESUME) || !self.contains(Contents::SELECTIVE_PAD))
    }
}
