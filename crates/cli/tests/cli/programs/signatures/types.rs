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

/// Makes types, and collects the declarations that they need.
pub struct Types {
    arch: Arch,
    pub declarations: String,
    records: u32,
}

impl Types {
    pub fn new(arch: Arch) -> Types {
        Types { arch, declarations: String::new(), records: 0 }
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
            "float" => (Type::F32, 4),
            "double" => (Type::F64, 8),
            _ if is_32 => (Type::F80, 12),
            _ => (if self.arch == Arch::X86_64 { Type::F80 } else { Type::F128 }, 16),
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

    pub fn any(&mut self, rng: &mut Rng, depth: u32) -> CType {
        if depth == 0 || rng.u32(..5) >= depth { self.scalar(rng) } else { self.record(rng, depth) }
    }

    fn record(&mut self, rng: &mut Rng, depth: u32) -> CType {
        let (is_union, is_packed) = (rng.u32(..6) == 0, rng.u32(..8) == 0);
        let mut layout = Aggregate { size: 0, align: 1, fields: Vec::new(), has_union: is_union };
        let (mut members, mut leaves) = (String::new(), Vec::new());
        let mut has_packed = is_packed;
        let count = [1, 2, 2, 2, 3, 4][rng.usize(..6)];
        let (mut member, is_uniform, tested) = (self.any(rng, depth - 1), rng.u32(..4) == 0, rng.u32(..count));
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
                member = self.any(rng, depth - 1);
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
            Type::F32 if ty.is_scalar => self.named("double"),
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
        Param { extension, ..ty.into() }
    }
}
