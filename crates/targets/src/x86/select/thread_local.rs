//! The addresses of thread-local variables, in the four models of ELF and from the descriptors of Mach-O.

use super::{Memory, Select, Source, sized};
use crate::Selected;
use crate::x86::modifiers::{Aux, Reference, Segment};
use crate::x86::regs::{RAX, RBX};
use crate::x86::table::{ADD, MOV, TLS_CALL, TLS_CALL_WITHOUT_PLT, TLS_VARIABLE_CALL};
use chordal_base::symbol::TlsModel;
use chordal_ir::{Symbol, Value};
use chordal_mach::{Anchor, Class, Inst, Operand, VReg};

impl Select<'_, '_> {
    pub(super) fn thread_local_address(&mut self, value: Value) -> Selected {
        let (symbol, result, word) = (self.node(value).symbol(), self.result(value), self.isa.word());
        if self.module.runtime.target.format == chordal_base::ObjectFormat::MachO {
            let destroyed = self.context.set(self.context.conventions.c.destroyed)?;
            let call = Inst::new(TLS_VARIABLE_CALL).at(Anchor::Symbol(symbol), 0).clobbering(destroyed);
            self.emit(call, &[Operand::result(result).fixed(RAX)]);
            return Ok(());
        }
        let block = self.int_temp();
        let within = |reference| Memory {
            anchor: Anchor::Symbol(symbol),
            aux: Aux(0).with_reference(reference),
            ..Memory::based(block)
        };
        match self.tls_model(symbol) {
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic if self.module.tls_descriptors => {
                let offset = self.int_temp();
                self.ask_loader(offset, symbol, Reference::TlsDescriptor)?;
                self.thread_pointer(block);
                self.update(ADD, word, result, offset, Source::Reg(block));
            }
            TlsModel::GeneralDynamic => self.ask_loader(result, symbol, Reference::TlsGeneral)?,
            TlsModel::LocalDynamic => {
                self.ask_loader(block, symbol, Reference::TlsModule)?;
                self.load_address(result, word, within(Reference::TlsModuleOffset));
            }
            TlsModel::InitialExec => {
                self.thread_pointer(block);
                let offset = self.got_entry(symbol, Reference::TlsGotOffset);
                self.update(ADD, word, result, block, Source::Memory(offset));
            }
            TlsModel::LocalExec => {
                self.thread_pointer(block);
                self.load_address(result, word, within(Reference::TlsOffset));
            }
        }
        Ok(())
    }

    /// The first word of a thread's control block points to the block itself.
    pub(super) fn thread_pointer(&mut self, result: VReg) {
        let segment = if self.isa.is_64() { Segment::Fs } else { Segment::Gs };
        let own = Memory { aux: Aux(0).with_segment(segment), ..Memory::default() };
        self.emit_invariant(sized(MOV.rm, self.isa.word()), result, own);
    }

    fn ask_loader(&mut self, result: VReg, symbol: Symbol, reference: Reference) -> Selected {
        let mut destroyed = self.context.conventions.c.destroyed;
        let mut opcode = if self.module.no_plt && self.isa.is_64() { TLS_CALL_WITHOUT_PLT } else { TLS_CALL };
        if reference == Reference::TlsDescriptor {
            // A descriptor is meant to keep all registers, but before release 2.40 glibc's may change the vector ones.
            destroyed = self.machine.classes[Class::Float as usize].members;
            opcode = TLS_CALL;
        }
        let call = Inst::new(opcode).aux(Aux(0).with_reference(reference).0).at(Anchor::Symbol(symbol), 0);
        let call = call.imm(self.module.runtime.tls_get_addr().0.into()).clobbering(self.context.set(destroyed)?);
        let result = Operand::result(result).fixed(RAX);
        if self.isa.is_64() {
            self.emit(call, &[result]);
        } else {
            let got = Operand::input(self.got_base()).fixed(RBX);
            self.emit(call, &[result, got]);
        }
        Ok(())
    }
}
