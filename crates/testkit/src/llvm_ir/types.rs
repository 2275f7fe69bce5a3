//! LLVM's types, and the choice of them.

use super::writer::Writer;
use chordal_base::Arch;
use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    name: &'static str,
    pub bits: u32,
    pub exponent_bits: u32,
}

pub const HALF: Format = Format { name: "half", bits: 16, exponent_bits: 5 };
pub const FLOAT: Format = Format { name: "float", bits: 32, exponent_bits: 8 };
pub const DOUBLE: Format = Format { name: "double", bits: 64, exponent_bits: 11 };
pub const X87: Format = Format { name: "x86_fp80", bits: 80, exponent_bits: 15 };
pub const QUAD: Format = Format { name: "fp128", bits: 128, exponent_bits: 15 };

#[derive(Clone, PartialEq)]
pub enum Ty {
    Int(u32),
    Float(Format),
    /// Always points into the first half of `@arena`.
    Ptr,
    Vector(u32, Rc<Ty>),
    Array(u32, Rc<Ty>),
    Struct {
        fields: Rc<[Ty]>,
        packed: bool,
    },
}

pub const I1: Ty = Ty::Int(1);
pub const I8: Ty = Ty::Int(8);
pub const I32: Ty = Ty::Int(32);
pub const I64: Ty = Ty::Int(64);

/// The widths that Chordal takes in a vector.
pub const LANE_WIDTHS: [u32; 6] = [1, 8, 16, 32, 64, 128];
/// More makes `llc` slow, and meets no other code.
const MOST_VECTOR_BITS: u32 = 512;

impl Ty {
    pub fn vector(lanes: u32, element: &Ty) -> Ty {
        Ty::Vector(lanes, Rc::new(element.clone()))
    }

    pub fn pair(first: &Ty, second: &Ty) -> Ty {
        Ty::Struct { fields: [first.clone(), second.clone()].into(), packed: false }
    }

    /// A vector's element, and any other type itself.
    pub fn element(&self) -> &Ty {
        if let Ty::Vector(_, element) = self { element } else { self }
    }

    pub fn lanes(&self) -> Option<u32> {
        if let Ty::Vector(lanes, _) = self { Some(*lanes) } else { None }
    }

    pub fn is_vector(&self) -> bool {
        self.lanes().is_some()
    }

    /// The scalar or vector of this shape with another element.
    pub fn with(&self, element: &Ty) -> Ty {
        self.lanes().map_or(element.clone(), |lanes| Ty::vector(lanes, element))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Ty::Array(..) | Ty::Struct { .. })
    }

    pub fn members(&self) -> Vec<Ty> {
        match self {
            Ty::Vector(count, member) | Ty::Array(count, member) => vec![Ty::clone(member); *count as usize],
            Ty::Struct { fields, .. } => fields.to_vec(),
            _ => Vec::new(),
        }
    }

    /// Whether it is or contains a type that passes `test`.
    pub fn holds(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        test(self) || self.members().iter().any(|member| member.holds(test))
    }

    pub fn holds_floats(&self) -> bool {
        self.holds(&|ty| matches!(ty, Ty::Float(_)))
    }

    /// `llc` takes a `half` through `float` to freeze it or to change its sign, and so changes a NaN.
    pub fn holds_halves(&self) -> bool {
        self.holds(&|ty| *ty == Ty::Float(HALF))
    }

    /// The width of a number or of each lane. A pointer counts as the widest.
    pub fn width(&self) -> u32 {
        match self.element() {
            Ty::Int(bits) => *bits,
            Ty::Float(format) => format.bits,
            _ => 64,
        }
    }

    /// The width of a whole number or vector.
    pub fn bits(&self) -> u32 {
        self.width() * self.lanes().unwrap_or(1)
    }

    /// Whether any bits are a value of it. The x87's invalid encodings mean nothing to LLVM.
    pub fn takes_any_bits(&self) -> bool {
        matches!(self.element(), Ty::Int(_) | Ty::Float(HALF | FLOAT | DOUBLE | QUAD))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Int(bits) => write!(f, "i{bits}"),
            Ty::Float(format) => f.write_str(format.name),
            Ty::Ptr => f.write_str("ptr"),
            Ty::Vector(lanes, element) => write!(f, "<{lanes} x {element}>"),
            Ty::Array(count, element) => write!(f, "[{count} x {element}]"),
            Ty::Struct { fields, packed: false } => write!(f, "{{ {} }}", list(fields.iter())),
            Ty::Struct { fields, packed: true } => write!(f, "<{{ {} }}>", list(fields.iter())),
        }
    }
}

/// The items, with commas between them.
pub fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Writer {
    pub fn is_x86(&self) -> bool {
        matches!(self.arch, Arch::X86_64 | Arch::I686)
    }

    pub fn word(&self) -> Ty {
        Ty::Int(8 * self.arch.pointer_bytes())
    }

    /// Mostly one of the few types that the case is about, so that its values meet.
    pub fn some_type(&mut self) -> Ty {
        if self.one_in(5) { self.new_type(0) } else { self.choose(&self.palette.clone()) }
    }

    pub fn new_type(&mut self, depth: u32) -> Ty {
        match self.rng.u32(..if depth < 2 { 20 } else { 18 }) {
            0..8 => self.new_int(),
            8..11 => self.new_float(),
            11 => Ty::Ptr,
            12..18 => {
                let element = self.new_lane();
                self.new_vector(&element)
            }
            18 => Ty::Array(self.rng.u32(..4), Rc::new(self.new_type(depth + 1))),
            _ => {
                let fields = (0..self.rng.u32(..5)).map(|_| self.new_type(depth + 1)).collect();
                Ty::Struct { fields, packed: self.one_in(4) }
            }
        }
    }

    pub fn new_int(&mut self) -> Ty {
        Ty::Int(match self.rng.u32(..12) {
            0..4 => self.choose(&LANE_WIDTHS),
            4..7 => self.rng.u32(2..64),
            7 => self.choose(&[7, 9, 24, 31, 33, 48, 63, 65, 96, 127, 128]),
            8..10 => self.rng.u32(65..=128),
            10 if self.one_in(8) => self.choose(&[512, 577]),
            10 => self.choose(&[129, 160, 192, 256]),
            _ => self.rng.u32(129..330),
        })
    }

    pub fn new_float(&mut self) -> Ty {
        let longest = if self.is_x86() { X87 } else { QUAD };
        Ty::Float(self.choose(&[HALF, FLOAT, FLOAT, DOUBLE, DOUBLE, longest, QUAD]))
    }

    pub fn new_lane(&mut self) -> Ty {
        match self.rng.u32(..16) {
            0..10 => Ty::Int(self.choose(&[1, 8, 8, 16, 16, 32, 32, 64, 64, 128])),
            10..15 => self.new_float(),
            _ => Ty::Ptr,
        }
    }

    /// Half of them fill one register.
    pub fn new_vector(&mut self, element: &Ty) -> Ty {
        let lanes = match self.one_in(2) {
            true => (128 / element.width()).min(16),
            false => self.choose(&[1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 17, 32, 64]),
        };
        // Floats go lane by lane through long sequences.
        let most = if element.holds_floats() {
            8
        } else if self.one_in(3) {
            64
        } else {
            16
        };
        // `llc` crashes on many operations with one lane of `fp128`. On RISC-V it may shift a whole register for one
        // narrow lane.
        let is_hard = *element == Ty::Float(QUAD) || self.arch == Arch::Riscv64 && element.width() < 64;
        let lanes = if is_hard { lanes.max(2) } else { lanes };
        Ty::vector(lanes.min(most).min(MOST_VECTOR_BITS / element.width()), element)
    }

    /// Integers of any width, in the shape of `ty`.
    pub fn ints_like(&mut self, ty: &Ty) -> Ty {
        let some = self.some_type();
        match some.element() {
            Ty::Int(bits) if !ty.is_vector() || LANE_WIDTHS.contains(bits) => ty.with(some.element()),
            _ if ty.is_vector() => ty.with(&Ty::Int(self.choose(&LANE_WIDTHS[..5]))),
            _ => self.new_int(),
        }
    }

    /// Floats of any format, in the shape of `ty`.
    pub fn floats_like(&mut self, ty: &Ty) -> Ty {
        match self.some_type().element() {
            float @ Ty::Float(_) => ty.with(float),
            _ => ty.with(&self.new_float()),
        }
    }
}
