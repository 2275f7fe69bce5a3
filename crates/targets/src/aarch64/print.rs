//! GNU assembly from rows, with one printer for each kind of field.

use super::field::{Field, View};
use super::immediates::{float_immediate, float_immediate_value};
use super::registers::{SP, ZERO};
use super::shape::{Mode, Modifier, Reference, Shape, Shaped, Size};
use super::table::row;
use chordal_base::ObjectFormat;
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
    row.sizing.suffix(printer.shape).into_iter().for_each(|part| printer.text(part));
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
    let doubled = size.min(Size::D).doubled();
    let mut vector = |lanes: u32, size: Size| put(out, format_args!("v{number}.{lanes}{}", size.text()));
    let prefix = match view {
        View::Int | View::IntOrSp => width(size),
        View::OtherInt => width(shape.other()),
        View::Word => "w",
        View::Doubleword => "x",
        View::Float => size.text(),
        View::OtherFloat => shape.other().text(),
        View::WideFloat => doubled.text(),
        View::Quadword => Size::Q.text(),
        View::Vector if shape.scalar() => size.text(),
        View::Wide if shape.scalar() => doubled.text(),
        View::Vector => return vector(shape.lanes(), size),
        View::Wide => return vector(doubled.shape().lanes(), doubled),
        View::Summed => return vector(shape.lanes() / 2, doubled),
        View::Halved => return vector(shape.lanes() / 2, size),
        View::Words => return vector(shape.with_size(Size::S).lanes(), Size::S),
        View::Two => return vector(2, size),
        View::Table => return vector(16, Size::B),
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
            Field::List(view, _, count) => {
                self.text("{");
                self.several(count, |printer| printer.reg(view));
                self.text("}");
            }
            Field::LaneList(count) => {
                self.text("{");
                self.several(count, |printer| printer.element(shape.size().text()));
                put(self.out, format_args!("}}[{amount}]"));
            }
            Field::EvenPair(_) => self.several(2, |printer| printer.reg(View::Int)),
            Field::OldAndOperand => {
                let old = self.take();
                self.reg(View::Int);
                self.text(", ");
                print_register(old, View::Int, shape, self.out);
            }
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
            Field::MaskImm | Field::ByteMask => put(self.out, format_args!("#{imm:#x}")),
            Field::WideImm | Field::ShiftedLaneImm if amount == 0 => put(self.out, format_args!("#{imm}")),
            Field::WideImm | Field::ShiftedLaneImm => put(self.out, format_args!("#{imm}, lsl #{amount}")),
            Field::FilledLaneImm => put(self.out, format_args!("#{imm}, msl #{amount}")),
            Field::FloatImm | Field::LaneFloatImm => {
                let value = float_immediate(imm as u64, shape.size()).map_or(f64::NAN, float_immediate_value);
                put(self.out, format_args!("#{value:?}"));
            }
            Field::LaneWidth => put(self.out, format_args!("#{}", shape.size().bits())),
            Field::Nzcv
            | Field::BytePosition
            | Field::LeftShift
            | Field::RightShift
            | Field::Rotation
            | Field::FractionBits
            | Field::TestBit
            | Field::LaneLeftShift
            | Field::LaneRightShift => put(self.out, format_args!("#{amount}")),
            Field::SourceBits | Field::ResultBits => put(self.out, format_args!("#{amount}, #{imm}")),
            Field::Lane(_) | Field::Factor | Field::RoundWord => self.lane(shape.size().text(), amount.into()),
            Field::FourBytes => self.lane("4b", amount.into()),
            Field::SourceLane => self.lane(shape.size().text(), imm),
            Field::Cond(_) | Field::NegatedCond | Field::CondSuffix => self.text(shape.cond().text()),
            Field::ListAddress if shape.mode() == Mode::PostIndex && self.inst.disp == 0 => {
                self.text("[");
                self.reg(View::Doubleword);
                self.text("], ");
                self.reg(View::Doubleword);
            }
            Field::Address | Field::PairAddress | Field::Base | Field::ListAddress => self.address(),
            Field::Target(..) | Field::DescriptorMark => match self.distance {
                Some(distance) => put(self.out, format_args!(".{distance:+}")),
                None => self.anchor(),
            },
            Field::Page if self.names.format() == ObjectFormat::MachO => self.apple_anchor("PAGE"),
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

    fn several(&mut self, count: u8, each: impl Fn(&mut Self)) {
        each(self);
        for _ in 1..count {
            self.text(", ");
            each(self);
        }
    }

    fn element(&mut self, kind: &str) {
        let number = self.take().0 & 31;
        put(self.out, format_args!("v{number}.{kind}"));
    }

    fn lane(&mut self, kind: &str, lane: i64) {
        self.element(kind);
        put(self.out, format_args!("[{lane}]"));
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
        self.addend();
    }

    fn addend(&mut self) {
        if self.inst.disp != 0 {
            put(self.out, format_args!("{:+}", self.inst.disp));
        }
    }

    /// Apple's assemblers have the mark of a reference after its name.
    fn apple_anchor(&mut self, part: &str) {
        self.names.write(self.inst.anchor, self.out);
        let table = match self.shape.reference() {
            Reference::Got => "GOT",
            Reference::Descriptor => "TLVP",
            _ => "",
        };
        put(self.out, format_args!("@{table}{part}"));
        self.addend();
    }

    fn low_bits(&mut self) {
        if self.names.format() == ObjectFormat::MachO {
            return self.apple_anchor("PAGEOFF");
        }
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
