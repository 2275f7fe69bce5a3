//! The x86 back end. x86-64 and i686 are two modes of one instruction table.

mod clearing;
pub(crate) mod conventions;
mod emit;
mod encode;
mod expand;
mod families;
mod foreign;
mod frame;
mod intel;
pub mod modifiers;
mod parse;
mod peephole;
mod precedence;
mod print;
pub mod regs;
pub mod row;
mod select;
mod syntax;
pub mod table;
mod upper_halves;
mod vex;
mod window;
mod windows;

use chordal_mach::{
    Anchor, BranchForm, BranchWindow, Class, EncodeError, Expansion, Frame, Function, Inst, InstFlags, Isa, Label,
    Landing, Machine, Names, Operand, RealInst, Reg, RegSet, Sink, Stream,
};
use modifiers::{Aux, Reference, Width};

/// One of the two modes.
pub struct X86 {
    machine: &'static Machine,
}

pub static X86_64: X86 = X86 { machine: &regs::MACHINE_64 };
pub static I686: X86 = X86 { machine: &regs::MACHINE_32 };

impl X86 {
    #[inline]
    pub fn is_64(&self) -> bool {
        self.machine.word_bytes == 8
    }

    /// The width of a pointer.
    #[inline]
    pub fn word(&self) -> Width {
        if self.is_64() { Width::W64 } else { Width::W32 }
    }

    /// The registers that an operand of eight bits may have.
    #[inline]
    pub fn byte_regs(&self) -> RegSet {
        if self.is_64() { self.machine.classes[Class::Int as usize].members } else { regs::BYTE_REGS_32 }
    }

    /// Whether the instruction's address counts from the instruction pointer.
    #[inline]
    fn is_relative(&self, inst: &RealInst) -> bool {
        let aux = Aux(inst.aux);
        self.is_64()
            && aux.address_regs() == 0
            && inst.anchor != Anchor::None
            && !matches!(aux.reference(), Reference::TlsOffset | Reference::TlsModuleOffset)
    }
}

/// The registers of an address.
#[derive(Clone, Copy)]
struct Address {
    base: Option<Reg>,
    index: Option<Reg>,
}

impl Address {
    /// Those of `inst`, which start at position `at`.
    #[inline]
    fn of(inst: &RealInst, at: usize) -> Address {
        let aux = Aux(inst.aux);
        let base = aux.has_base().then(|| inst.regs[at]);
        Address { base, index: aux.has_index().then(|| inst.regs[at + usize::from(aux.has_base())]) }
    }
}

impl Isa for X86 {
    fn machine(&self) -> &Machine {
        self.machine
    }

    fn prologue(&self, frame: &Frame, out: &mut Stream) {
        if frame.windows { self.build_windows_frame(frame, out) } else { self.build_frame(frame, out) }
    }

    fn epilogue(&self, frame: &Frame, out: &mut Stream) {
        if frame.windows { self.remove_windows_frame(frame, out) } else { self.remove_frame(frame, out) }
    }

    fn end_function(&self, frame: &Frame, out: &mut Stream) {
        if frame.windows {
            self.end_windows_function(out);
        }
    }

    fn expand(&self, inst: &Inst, operands: &[Operand], context: &Expansion<'_>, out: &mut Stream) {
        if inst.flags.contains(InstFlags::PREFACED) {
            if context.frame.windows && self.machine.facts(inst.opcode).facts.contains(chordal_mach::Facts::LEAVES) {
                windows::clear_upper_halves_before_epilogue(out);
            } else {
                out.push(RealInst::new(table::VZEROUPPER, &[]));
            }
        }
        let start = out.items.len();
        self.expand_inst(inst, operands, context, out);
        if context.function.aux & vex::USES_VEX != 0 {
            vex::convert(&mut out.items[start..]);
        }
    }

    fn branch(&self, inst: &Inst, _: &[Operand], negated: bool, to: Label, out: &mut Stream) {
        let cond = Aux(inst.aux).cond();
        expand::branch(if negated { cond.negated() } else { cond }, to, out);
    }

    fn jump(&self, to: Label, out: &mut Stream) {
        out.push(emit::jump(to));
    }

    fn foreign_text(&self, text: &str) -> String {
        foreign::for_gnu_assembler(text)
    }

    fn mark_landing(&self, landing: Landing, out: &mut Stream) {
        if landing != Landing::Case {
            out.push(RealInst::new(if self.is_64() { table::ENDBR64 } else { table::ENDBR32 }, &[]));
        }
    }

    fn clear_registers(&self, regs: RegSet, function: &Function, out: &mut Stream) {
        clearing::clear(regs, function, self.is_64(), out);
    }

    fn peephole(&self, _: &Function, stream: &mut Stream) {
        peephole::improve(stream);
    }

    fn branch_forms(&self, inst: &RealInst) -> &'static [BranchForm] {
        encode::branch_forms(inst)
    }

    fn branch_window(&self) -> Option<&'static BranchWindow> {
        self.is_64().then_some(&window::WINDOW_64)
    }

    fn encode(&self, inst: &RealInst, sink: &mut Sink) -> Result<(), EncodeError> {
        self.encode_row(inst, sink)
    }

    fn encode_branch(&self, inst: &RealInst, form: usize, distance: i64, sink: &mut Sink) -> Result<(), EncodeError> {
        self.encode_jump(inst, form, distance, sink)
    }

    fn pad(&self, bytes: usize, sink: &mut Sink) {
        encode::pad(bytes, sink);
    }

    fn print(&self, inst: &RealInst, _: usize, names: &dyn Names, out: &mut Vec<u8>) {
        self.print_row(inst, names, out);
    }
}
