//! Spells a row and its operands in AT&T syntax.

use super::modifiers::{Aux, Cond, Reference, Segment, Width};
use super::regs::name;
use super::row::{Arg, Immediate, Kind, Row, Sizing, Traits};
use super::table::row_of;
use super::{Address, X86};
use chordal_base::ObjectFormat;
use chordal_mach::{Anchor, Facts, Names, RealInst, Reg};

/// How a reference is marked on x86-64 and on i686, by [`Reference`].
const REFERENCE_MARKS: [[&str; 2]; 11] = [
    ["", ""],
    ["@GOTPCREL", "@GOT"],
    ["@GOTOFF", "@GOTOFF"],
    ["@PLT", "@PLT"],
    ["@TLSGD", "@TLSGD"],
    ["@TLSLD", "@TLSLDM"],
    ["@DTPOFF", "@DTPOFF"],
    ["@GOTTPOFF", "@GOTNTPOFF"],
    ["@TPOFF", "@NTPOFF"],
    ["@TLSDESC", "@TLSDESC"],
    ["@TLSCALL", "@TLSCALL"],
];

fn put(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}

impl X86 {
    pub(super) fn print_row(&self, inst: &RealInst, names: &dyn Names, out: &mut Vec<u8>) {
        let (row, aux) = (row_of(inst.opcode), Aux(inst.aux));
        put(out, if aux.is_locked() { "\tlock " } else { "\t" });
        if row.traits.contains(Traits::INDIRECT) && aux.is_untracked() {
            put(out, "notrack ");
        }
        if row.traits.contains(Traits::LEADING_V) {
            out.push(b'v');
        }
        put(out, row.mnemonic);
        if row.args[1] == Arg::Imm(Immediate::Literal) && aux.width() == Width::W64 && i32::try_from(inst.imm).is_err()
        {
            put(out, "abs");
        }
        if row.traits.contains(Traits::CONDITIONAL) {
            put(out, Cond::SUFFIXES[aux.cond() as usize]);
        }
        put(out, self.suffix(row, aux));
        for (position, arg) in row.args.iter().rev().filter(|&&arg| arg != Arg::None).enumerate() {
            put(out, if position == 0 { "\t" } else { ", " });
            if row.traits.contains(Traits::INDIRECT) {
                out.push(b'*');
            }
            self.print_arg(row, *arg, inst, names, out);
        }
        if aux.is_spill_slot() {
            put(out, if row.facts.contains(Facts::STORES) { "\t# Spill" } else { "\t# Reload" });
        }
        out.push(b'\n');
    }

    /// What ends the mnemonic of `row` at this width and length.
    pub(super) fn suffix(&self, row: &Row, aux: Aux) -> &'static str {
        const INTEGER: [&str; 4] = ["b", "w", "l", "q"];
        let width = aux.width();
        match (row.sizing, width) {
            _ if row.traits.contains(Traits::SPELLS_LENGTH | Traits::VEX) => ["x", "y"][usize::from(aux.is_ymm())],
            (Sizing::Fixed | Sizing::Pseudo, _) => "",
            (Sizing::Int(_), _) => INTEGER[width as usize],
            (Sizing::Word, _) => INTEGER[self.word() as usize],
            (Sizing::Transfer, Width::W64) => "q",
            (Sizing::Transfer, _) | (Sizing::Scalar | Sizing::Packed | Sizing::Fused, Width::W64) => "d",
            (Sizing::Scalar | Sizing::Packed | Sizing::Fused, _) => "s",
        }
    }

    /// The width of a general register of this kind, in an instruction of width `width`.
    pub(super) fn width_of(&self, kind: Kind, width: Width) -> Width {
        match kind {
            Kind::Exactly(width) => width,
            Kind::Word => self.word(),
            Kind::Widened => width.max(Width::W32),
            Kind::Sized | Kind::Xmm | Kind::Ymm | Kind::Vector => width,
        }
    }

    fn print_register(&self, reg: Reg, kind: Kind, aux: Aux, out: &mut Vec<u8>) {
        let name = name(reg, self.width_of(kind, aux.width()));
        put(out, if kind.is_ymm(aux) { "%y" } else { "%" });
        put(out, &name[usize::from(kind.is_ymm(aux))..]);
    }

    fn print_arg(&self, row: &Row, arg: Arg, inst: &RealInst, names: &dyn Names, out: &mut Vec<u8>) {
        match arg {
            Arg::None => {}
            Arg::Reg(at, kind)
            | Arg::Rm(at, kind)
            | Arg::Low(at, kind)
            | Arg::Third(at, kind)
            | Arg::Fourth(at, kind) => {
                self.print_register(inst.regs[usize::from(at)], kind, Aux(inst.aux), out);
            }
            Arg::Mem(at) => self.print_address(row, inst, Address::of(inst, at.into()), names, out),
            Arg::Imm(Immediate::Next) => put(out, ".+5"),
            Arg::Imm(Immediate::Got) => put(out, &format!("$_GLOBAL_OFFSET_TABLE_{:+}", inst.imm)),
            Arg::Imm(_) => put(out, &format!("${}", inst.imm)),
            Arg::Named(name) => {
                out.push(b'%');
                put(out, name);
            }
            Arg::Target => self.print_anchor(inst, names, out),
        }
    }

    fn print_anchor(&self, inst: &RealInst, names: &dyn Names, out: &mut Vec<u8>) {
        let reference = Aux(inst.aux).reference();
        if let (Reference::Got, ObjectFormat::Coff, Anchor::Symbol(symbol)) = (reference, names.format(), inst.anchor) {
            return names.write_slot(symbol, out);
        }
        names.write(inst.anchor, out);
        put(
            out,
            match (reference, names.format()) {
                (Reference::Plt, ObjectFormat::Coff | ObjectFormat::MachO) => "",
                (Reference::TlsDescriptor, ObjectFormat::MachO) => "@TLVP",
                (Reference::TlsModuleOffset, ObjectFormat::Coff) => "@SECREL32",
                _ => self.reference_mark(reference),
            },
        );
        if inst.disp != 0 {
            put(out, &format!("{:+}", inst.disp));
        }
    }

    pub(super) fn reference_mark(&self, reference: Reference) -> &'static str {
        REFERENCE_MARKS[reference as usize][usize::from(!self.is_64())]
    }

    fn print_address(&self, row: &Row, inst: &RealInst, address: Address, names: &dyn Names, out: &mut Vec<u8>) {
        let aux = Aux(inst.aux);
        match aux.segment() {
            Segment::Default => {}
            Segment::Fs => put(out, "%fs:"),
            Segment::Gs => put(out, "%gs:"),
        }
        if inst.anchor != Anchor::None {
            self.print_anchor(inst, names, out);
        } else if inst.disp != 0 || address.base.is_none() {
            put(out, &inst.disp.to_string());
        }
        if self.is_relative(inst) {
            put(out, "(%rip)");
        } else if aux.address_regs() != 0 {
            out.push(b'(');
            if let Some(base) = address.base {
                self.print_register(base, Kind::Word, aux, out);
            }
            if let Some(index) = address.index {
                out.push(b',');
                self.print_register(index, row.index, aux, out);
                out.extend([b',', b'0' + (1 << aux.shift())]);
            }
            out.push(b')');
        }
    }
}
