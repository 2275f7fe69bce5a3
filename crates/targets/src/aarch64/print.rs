//! GNU assembly from rows, with one printer for each kind of field.

use super::field::{Field, View};
use super::registers::{SP, ZERO};
use super::shape::{Mode, Modifier, Reference, Shape, Shaped, Size};
use super::table::row;
use chordal_mach::{Anchor, Names, RealInst, Reg};
use std::fmt::Arguments;
use std::io::Write;

/// Appends the line of a real instruction. With a `distance`, a branch goes that many bytes on, not to its anchor.
pub(super) fn print(inst: &RealInst, distance: Option<i64>, names: &dyn Names, out: &mut Vec<u8>) {
    let row = row(inst.opcode).expect("the final stream has only real instructions");
    let mut printer = Printer { inst, shape: inst.shape(), next: 0, distance, names, out };
    let mut fields = row.fields;
    if let [Field::DescriptorMark, rest @ ..] = fields {
        printer.text("\t.tlsdesccall ");
        printer.anchor();
        printer.text("\n");
        fields = rest;
    }
    printer.text("\t");
    printer.text(row.mnemonic);
    printer.text(row.sizing.suffix(printer.shape.size()));
    if let [Field::CondSuffix, rest @ ..] = fields {
        printer.text(printer.shape.cond().text());
        fields = rest;
    }
    for (position, field) in fields.iter().enumerate() {
        printer.text(if position == 0 { "\t" } else { ", " });
        printer.field(field);
    }
    printer.text("\n");
}

/// The name of `reg` as `view` sees it in an instruction of this shape.
pub(super) fn register_name(reg: Reg, view: View, shape: Shape) -> String {
    let mut name = Vec::new();
    print_register(reg, view, shape, &mut name);
    name.into_iter().map(char::from).collect()
}

fn print_register(reg: Reg, view: View, shape: Shape, out: &mut Vec<u8>) {
    let (size, number) = (shape.size(), reg.0 & 31);
    let width = |size| if size == Size::D { "x" } else { "w" };
    let prefix = match view {
        View::Int | View::IntOrSp => width(size),
        View::OtherInt => width(shape.other()),
        View::Word => "w",
        View::Doubleword => "x",
        View::Float => size.text(),
        View::OtherFloat => shape.other().text(),
        View::WideFloat => size.min(Size::D).doubled().text(),
        View::Vector => {
            let lanes = Size::Q.bytes() >> size as u32 >> u32::from(shape.half());
            return put(out, format_args!("v{number}.{lanes}{}", size.text()));
        }
        View::Table => return put(out, format_args!("{{v{number}.16b}}")),
    };
    match reg {
        SP => out.extend_from_slice(if prefix == "x" { b"sp" } else { b"wsp" }),
        ZERO => put(out, format_args!("{prefix}zr")),
        _ => put(out, format_args!("{prefix}{number}")),
    }
}

fn put(out: &mut Vec<u8>, text: Arguments<'_>) {
    out.write_fmt(text).expect("a vector takes any number of bytes");
}

struct Printer<'a> {
    inst: &'a RealInst,
    shape: Shape,
    /// The register that the next field takes.
    next: usize,
    distance: Option<i64>,
    names: &'a dyn Names,
    out: &'a mut Vec<u8>,
}

impl Printer<'_> {
    fn field(&mut self, field: &Field) {
        let (shape, imm) = (self.shape, self.inst.imm);
        let amount = shape.amount();
        match *field {
            Field::Reg(view, _) | Field::Both(view) => self.reg(view),
            Field::Shifted | Field::Rotated => {
                self.reg(View::Int);
                self.modifier();
            }
            Field::Extended => {
                self.reg(if shape.modifier().reads_doubleword() { View::Int } else { View::Word });
                self.modifier();
            }
            Field::AddImm if self.inst.anchor != Anchor::None => self.low_bits(),
            Field::AddImm if imm >= 0x1000 => put(self.out, format_args!("#{}, lsl #12", imm >> 12)),
            Field::AddImm | Field::Imm(..) | Field::LaneImm => put(self.out, format_args!("#{imm}")),
            Field::MaskImm => put(self.out, format_args!("#{imm:#x}")),
            Field::WideImm if amount == 0 => put(self.out, format_args!("#{imm}")),
            Field::WideImm => put(self.out, format_args!("#{imm}, lsl #{amount}")),
            Field::FloatImm => {
                let single = f32::from_bits(imm as u32).into();
                let value = if shape.size() == Size::D { f64::from_bits(imm as u64) } else { single };
                put(self.out, format_args!("#{value:?}"));
            }
            Field::Nzcv
            | Field::BytePosition
            | Field::LeftShift
            | Field::RightShift
            | Field::Rotation
            | Field::TestBit
            | Field::LaneLeftShift
            | Field::LaneRightShift => put(self.out, format_args!("#{amount}")),
            Field::SourceBits | Field::ResultBits => put(self.out, format_args!("#{amount}, #{imm}")),
            Field::Lane(_) => self.lane(amount.into()),
            Field::SourceLane => self.lane(imm),
            Field::Cond(_) | Field::NegatedCond | Field::CondSuffix => self.text(shape.cond().text()),
            Field::Address | Field::PairAddress | Field::Base => self.address(),
            Field::Target(..) | Field::DescriptorMark => match self.distance {
                Some(distance) => put(self.out, format_args!(".{distance:+}")),
                None => self.anchor(),
            },
            Field::Page => {
                if shape.reference() != Reference::Direct {
                    put(self.out, format_args!(":{}:", shape.reference().text()));
                }
                self.anchor();
            }
            Field::Named(names, _) => match names.iter().find(|name| i64::from(name.1) == imm) {
                Some(name) => self.text(name.0),
                None => put(self.out, format_args!("#{imm}")),
            },
            Field::Text(text) => self.text(text),
        }
    }

    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn take(&mut self) -> Reg {
        self.next += 1;
        self.inst.regs[self.next - 1]
    }

    fn reg(&mut self, view: View) {
        let reg = self.take();
        print_register(reg, view, self.shape, self.out);
    }

    fn lane(&mut self, lane: i64) {
        let number = self.take().0 & 31;
        put(self.out, format_args!("v{number}.{}[{lane}]", self.shape.size().text()));
    }

    fn modifier(&mut self) {
        match (self.shape.modifier(), self.shape.amount()) {
            (Modifier::Lsl, 0) => {}
            (modifier, 0) if modifier.option().is_some() => put(self.out, format_args!(", {}", modifier.text())),
            (modifier, amount) => put(self.out, format_args!(", {} #{amount}", modifier.text())),
        }
    }

    fn anchor(&mut self) {
        self.names.write(self.inst.anchor, self.out);
        if self.inst.disp != 0 {
            put(self.out, format_args!("{:+}", self.inst.disp));
        }
    }

    fn low_bits(&mut self) {
        match self.shape.reference() {
            Reference::Direct => self.text(":lo12:"),
            whole @ (Reference::ThreadOffsetHigh | Reference::ThreadOffsetLow) => {
                put(self.out, format_args!(":{}:", whole.text()));
            }
            paged => put(self.out, format_args!(":{}_lo12:", paged.text())),
        }
        self.anchor();
    }

    fn address(&mut self) {
        let offset = self.inst.disp;
        self.text("[");
        self.reg(View::Doubleword);
        match self.shape.mode() {
            Mode::PreIndex => return put(self.out, format_args!(", #{offset}]!")),
            Mode::PostIndex => return put(self.out, format_args!("], #{offset}")),
            Mode::Indexed => {
                self.text(", ");
                self.reg(if self.shape.modifier().reads_doubleword() { View::Doubleword } else { View::Word });
                self.modifier();
            }
            Mode::Offset if self.inst.anchor != Anchor::None => {
                self.text(", ");
                self.low_bits();
            }
            Mode::Offset if offset != 0 => put(self.out, format_args!(", #{offset}")),
            Mode::Offset => {}
        }
        self.text("]");
    }
}
