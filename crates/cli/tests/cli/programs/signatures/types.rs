//! Random C types, with their layout on one target.

use chordal_ir::{Aggregate, Arch, Extension, Field, Param, Passing, Type};
use fastrand::Rng;
use std::fmt::Write;
use std::sync::Arc;

/// A C type. A scalar has one field and no members.
#[derive(Clone)]
pub struct CType {
    pub name: String,
    pub is_scalar: bool,
    has_packed: bool,
    layout: Aggregate,
    /// The scalars that a test sets and compares, by their path from the whole. A union has those of one member.
    pub leaves: Vec<(String, String)>,
}

/// Where halves, complex numbers and vectors may stand. gcc and clang disagree on many of them.
#[derive(Clone, Copy, PartialEq)]
pub enum Range {
    Nowhere,
    /// Chordal's IR has no C rules for them but as members.
    InRecords,
    Anywhere,
}

/// The name, the type of each of its parts, and their number.
const COMPLEX: [(&str, &str, u64); 5] = [
    ("_Float16", "_Float16", 1),
    ("_Complex _Float16", "_Float16", 2),
    ("_Complex float", "float", 2),
    ("_Complex double", "double", 2),
    ("_Complex long double", "long double", 2),
];
const LANES: [&str; 7] = ["signed char", "short", "int", "long long", "_Float16", "float", "double"];

/// Makes types, and collects the declarations that they need.
pub struct Types {
    arch: Arch,
    range: Range,
    pub declarations: String,
    records: u32,
}

impl Types {
    pub fn new(arch: Arch, range: Range) -> Types {
        Types { arch, range, declarations: String::new(), records: 0 }
    }

    pub fn goes_by_reference(&self, ty: &CType) -> bool {
        self.arch == Arch::X86_64WindowsGnu && !matches!(ty.layout.size, 1 | 2 | 4 | 8)
    }

    pub fn named(&self, name: &str) -> CType {
        let is_32 = self.arch == Arch::I686;
        let (ty, size) = match name {
            "signed char" | "unsigned char" => (Type::I8, 1),
            "short" | "unsigned short" => (Type::I16, 2),
            "int" | "unsigned" => (Type::I32, 4),
            "long long" => (Type::I64, 8),
            "__int128" => (Type::I128, 16),
            "void *" => (Type::PTR, self.arch.pointer_bytes()),
            "_Float16" => (Type::F16, 2),
            "float" => (Type::F32, 4),
            "double" => (Type::F64, 8),
            _ if is_32 => (Type::F80, 12),
            _ if self.arch == Arch::Aarch64Darwin => (Type::F64, 8),
            _ => (if chordal_ir::Target::of(self.arch).isa.is_x86() { Type::F80 } else { Type::F128 }, 16),
        };
        let (align, fields) = (if is_32 { size.min(4) } else { size }, vec![Field { offset: 0, ty, count: 1 }]);
        let layout = Aggregate { size: size.into(), align, fields, has_union: false };
        CType {
            name: name.into(),
            is_scalar: true,
            has_packed: false,
            layout,
            leaves: vec![(String::new(), name.into())],
        }
    }

    /// Floats come often, since the conventions have the most rules about them.
    fn scalar(&self, rng: &mut Rng) -> CType {
        let widest = if self.arch == Arch::I686 { "long long" } else { "__int128" };
        let rare =
            ["signed char", "unsigned char", "short", "unsigned short", "unsigned", "void *", "long double", widest];
        let names: &[&str] = if rng.u32(..3) == 0 { &rare } else { &["int", "long long", "float", "float", "double"] };
        self.named(names[rng.usize(..names.len())])
    }

    /// The type of a parameter or a result.
    pub fn whole(&mut self, rng: &mut Rng, depth: u32) -> CType {
        if self.range == Range::Anywhere && rng.u32(..5) == 0 {
            return self.of_odd_size(rng);
        }
        self.any(rng, depth, self.range == Range::Anywhere)
    }

    /// A long vector, one of three lanes, or a `_BitInt`. These are never members, so their layout does not matter.
    fn of_odd_size(&mut self, rng: &mut Rng) -> CType {
        let (lane, lanes) = (self.named(LANES[rng.usize(..LANES.len())]), [3, 3, 8][rng.usize(..3)]);
        let element = lane.layout.fields[0].ty;
        let mut name = format!("vector_{lanes}_odd_{element}");
        if rng.u32(..3) == 0 {
            name = format!("_BitInt({})", [9, 37, 77, 128][rng.usize(..4)]);
        } else {
            writeln!(self.declarations, "typedef {} {name} __attribute__((ext_vector_type({lanes})));", lane.name)
                .unwrap();
        }
        CType { leaves: vec![(String::new(), name.clone())], name, ..self.named("signed char") }
    }

    fn member(&mut self, rng: &mut Rng, depth: u32) -> CType {
        self.any(rng, depth, self.range != Range::Nowhere)
    }

    fn any(&mut self, rng: &mut Rng, depth: u32, may_be_unusual: bool) -> CType {
        if depth > 0 && rng.u32(..5) < depth {
            self.record(rng, depth)
        } else if may_be_unusual && rng.bool() {
            if rng.u32(..3) == 0 { self.complex(rng) } else { self.vector(rng) }
        } else {
            self.scalar(rng)
        }
    }

    fn complex(&self, rng: &mut Rng) -> CType {
        let (name, part, count) = COMPLEX[rng.usize(..COMPLEX.len())];
        let mut ty = self.named(part);
        ty.layout.fields[0].count = count;
        ty.layout.size *= count;
        CType { name: name.into(), leaves: vec![(String::new(), name.into())], ..ty }
    }

    fn vector(&mut self, rng: &mut Rng) -> CType {
        let lane = self.named(LANES[rng.usize(..LANES.len())]);
        let least = if self.range == Range::Anywhere { lane.size() } else { (2 * lane.size()).max(8) };
        let size = [2, 4, 8, 8, 16, 16][rng.usize(..6)].max(least);
        let (lanes, element) = ((size / lane.size()) as u32, lane.layout.fields[0].ty);
        // Like clang, i686 returns a single float through the x87, which does not keep all bits.
        let kind = if lanes == 1 && element.is_float() { "lone" } else { "vector" };
        let name = format!("{kind}_{lanes}_{element}");
        writeln!(self.declarations, "typedef {} {name} __attribute__((vector_size({size})));", lane.name).unwrap();
        let fields = vec![Field { offset: 0, ty: Type::vector(element, lanes).expect("these are lanes"), count: 1 }];
        let layout = Aggregate { size, align: size as u32, fields, has_union: false };
        CType { leaves: vec![(String::new(), name.clone())], name, layout, ..lane }
    }

    fn record(&mut self, rng: &mut Rng, depth: u32) -> CType {
        let (is_union, is_packed) = (rng.u32(..6) == 0, rng.u32(..8) == 0);
        let mut layout = Aggregate { size: 0, align: 1, fields: Vec::new(), has_union: is_union };
        let (mut members, mut leaves) = (String::new(), Vec::new());
        let mut has_packed = is_packed;
        let count = [1, 2, 2, 2, 3, 4][rng.usize(..6)];
        let (mut member, is_uniform, tested) = (self.member(rng, depth - 1), rng.u32(..4) == 0, rng.u32(..count));
        for index in 0..count {
            // gcc overlooks a misaligned field in an array's later elements, against the ABI and clang.
            let length = (rng.u32(..6) == 0 && !member.has_packed).then(|| rng.u64(1..4));
            let align = if is_packed { 1 } else { member.layout.align };
            let start = if is_union { 0 } else { layout.size.next_multiple_of(align.into()) };
            write!(members, " {} m{index}{};", member.name, length.map_or(String::new(), |it| format!("[{it}]")))
                .unwrap();
            for element in 0..length.unwrap_or(1) {
                let offset = start + element * member.layout.size;
                layout.fields.extend(member.layout.fields.iter().map(|it| Field { offset: offset + it.offset, ..*it }));
                layout.size = layout.size.max(offset + member.layout.size);
                let path = format!(".m{index}{}", length.map_or(String::new(), |_| format!("[{element}]")));
                let inner = member.leaves.iter().map(|(rest, name)| (format!("{path}{rest}"), name.clone()));
                leaves.extend(inner.filter(|_| !is_union || index == tested));
            }
            layout.align = layout.align.max(align);
            has_packed |= member.has_packed;
            layout.has_union |= member.layout.has_union;
            if !is_uniform {
                member = self.member(rng, depth - 1);
            }
        }
        layout.size = layout.size.next_multiple_of(layout.align.into());
        self.records += 1;
        let name = format!("T{}", self.records);
        let (keyword, packed) =
            (if is_union { "union" } else { "struct" }, if is_packed { "__attribute__((packed)) " } else { "" });
        writeln!(self.declarations, "typedef {keyword} {packed}{{{members} }} {name};").unwrap();
        writeln!(self.declarations, "_Static_assert(sizeof({name}) == {}, \"the test's layout\");", layout.size)
            .unwrap();
        CType { name, is_scalar: false, has_packed, layout, leaves }
    }

    /// The type as which an extra argument of a variadic function is passed.
    pub fn promoted(&self, ty: CType) -> CType {
        match ty.layout.fields[0].ty {
            Type::I8 | Type::I16 if ty.is_scalar => self.named("int"),
            Type::F16 | Type::F32 if ty.is_scalar && !ty.name.starts_with("_Complex") => self.named("double"),
            // On i686, clang's own caller and `va_arg` disagree on the size of a short vector.
            lanes if ty.is_scalar && lanes.is_vector() && ty.size() < 16 && self.arch == Arch::I686 => {
                self.named("double")
            }
            _ => ty,
        }
    }
}

impl CType {
    pub fn size(&self) -> u64 {
        self.layout.size
    }

    /// The parameter of Chordal's IR for this type. `passing` says how an aggregate travels.
    pub fn param(&self, arch: Arch, passing: fn(Arc<Aggregate>) -> Passing) -> Param {
        if !self.is_scalar {
            return Param { passing: passing(Arc::new(self.layout.clone())), ..Type::PTR.into() };
        }
        let ty = self.layout.fields[0].ty;
        let extension = match ty {
            Type::I8 | Type::I16 if self.name.starts_with("unsigned") => Extension::Zero,
            Type::I8 | Type::I16 => Extension::Sign,
            Type::I32 if arch == Arch::Riscv64 => Extension::Sign,
            _ => Extension::None,
        };
        Param { extension, in_register: ty == Type::I128 && arch == Arch::X86_64WindowsGnu, ..ty.into() }
    }
}

/// The statement that gives a leaf of this type a random value, and the condition that another leaf differs from it.
pub fn fill_and_compare(rng: &mut Rng, ty: &str, sent: &str, got: &str) -> (String, String) {
    if ty.ends_with("_Float16") || ty.starts_with("vector") || ty.starts_with("lone") {
        // The bits of signalling NaNs show whether a value has been through the x87.
        let nans = if ty.starts_with("lone") || ty == "vector_3_odd_f64" {
            [0; 2]
        } else {
            [0xff80_0000_7f80_0000, 0xfff0 << 48]
        };
        let [first, second] = [(); 2].map(|()| rng.u64(..) & 0x0007_ffff_003f_ffff | nans[rng.usize(..2)]);
        let fill = format!(
            "memcpy(&{sent}, (unsigned long long[8]){{{first}u, {second}u, {second}u / 3, 4, 5, 6, 7, 8}}, sizeof {sent});"
        );
        let without_padding = if ty.starts_with("vector_3") { " / 4 * 3" } else { "" };
        return (fill, format!("memcmp(&{got}, &{sent}, sizeof {sent}{without_padding})"));
    }
    let scale = match ty {
        "__int128" => " * (__int128)0x123456789abcdef",
        "long double" => " / 3.0L",
        _ if ty.starts_with("_Complex") => " * (1 + 3.0i)",
        _ => "",
    };
    (format!("{sent} = ({ty})({}ll{scale});", rng.i64(..)), format!("{got} != {sent}"))
}
