//! Pointers, accesses, and slots whose lives begin and end.

use super::ARENA_BYTES;
use super::constants::int;
use super::types::{DOUBLE, FLOAT, I1, I8, I32, I64, Ty};
use super::writer::{Value, Writer};

/// Memory all of whose bytes are defined, and which is aligned to 16.
#[derive(Clone)]
pub struct Region {
    pub start: Value,
    pub bytes: u32,
}

impl Writer {
    fn arena(&self) -> Value {
        Value::new(&Ty::Ptr, "@arena")
    }

    pub fn offset_in_arena(&mut self, pointer: &Value, ty: &Ty) -> Value {
        let address = self.cast("ptrtoint", pointer, ty);
        let base = format!("ptrtoint (ptr @arena to {})", ty.element());
        let base = if ty.is_vector() { format!("splat ({} {base})", ty.element()) } else { base };
        self.binary("sub", &address, &Value::new(ty, base))
    }

    /// A pointer into the first half of the arena, or a vector of them.
    pub fn pointer(&mut self, ty: &Ty) -> Value {
        let (middle, word) = (ARENA_BYTES / 4, self.word());
        let base = format!("ptr getelementptr (i8, ptr @arena, {word} {middle})");
        match self.rng.u32(..6) {
            0 => {
                let (pointer, wide) = (self.value(ty), ty.with(&Ty::Int(self.choose(&[64, 128]))));
                let address = self.cast("ptrtoint", &pointer, &wide);
                self.cast("inttoptr", &address, ty)
            }
            1 if !ty.is_vector() => {
                let (pointer, mask) = (self.value(ty), int(&word, -1 << self.rng.u32(..6)));
                self.intrinsic("ptrmask", ty, &[&pointer, &mask])
            }
            2 => {
                // Far outside any object, and back.
                let (indices, element) = (self.ints_like(ty), self.some_type());
                let (index, near) = (self.value(&indices), self.value(ty));
                let far = self.define(ty, format!("getelementptr {element}, {near}, {index}"));
                let offset = self.offset_in_arena(&far, &ty.with(&word));
                self.show(&offset);
                let offset = self.binary("and", &offset, &int(&offset.ty, (2 * middle - 1).into()));
                self.define(ty, format!("getelementptr inbounds nuw i8, ptr @arena, {offset}"))
            }
            _ => {
                // Rows of 8 bytes, of which there are 8 on either side.
                let (outer, inner) = (self.signed_index(ty, 4), self.signed_index(ty, 1));
                let flags = self.perhaps("inbounds");
                self.define(ty, format!("getelementptr {flags} {{ i32, [2 x i16] }}, {base}, {outer}, i32 1, {inner}"))
            }
        }
    }

    /// Integers of any width in the shape of `ty`, which as signed numbers need at most so many bits.
    fn signed_index(&mut self, ty: &Ty, bits: u32) -> Value {
        let ty = self.ints_like(ty);
        if self.one_in(3) {
            return int(&ty, self.rng.i64(..) >> (64 - bits));
        }
        let value = self.value(&ty);
        self.binary("ashr", &value, &int(&ty, ty.width().saturating_sub(bits).into()))
    }

    /// The address of so many bytes of the arena or of a slot, and what it is aligned to.
    pub fn address(&mut self, bytes: u32, least_align: u32) -> (Value, u32) {
        let mut regions = vec![Region { start: self.arena(), bytes: ARENA_BYTES }];
        regions.extend(self.body.regions.iter().chain(&self.body.regions).filter(|it| it.bytes >= bytes).cloned());
        if least_align == 1 && bytes <= ARENA_BYTES / 2 && self.one_in(4) {
            return (self.value(&Ty::Ptr), 1);
        }
        let (region, align) = (self.choose(&regions), self.choose(&[1, 1, 2, 4, 8, 16]).max(least_align));
        // Few places, so that accesses meet.
        let places = ((region.bytes - bytes) / align + 1).min(8);
        let index = if self.one_in(3) { self.below(&I32, places) } else { int(&I32, self.rng.u32(..places).into()) };
        (self.define(&Ty::Ptr, format!("getelementptr inbounds [{align} x i8], {}, {index}", region.start)), align)
    }

    pub fn access(&mut self) {
        let ty = self.some_type();
        let fills_bytes = ty.takes_any_bits() && ty.bits().is_multiple_of(8);
        match self.rng.u32(..10) {
            0 => self.block_operation(),
            1 => self.atomic(),
            2..5 if fills_bytes && ty.is_vector() && ty.width() > 1 => self.masked(&ty),
            ..8 if fills_bytes => {
                let ((address, align), volatile) = (self.address(ty.bits() / 8, 1), self.choose(&["", "", "volatile"]));
                if self.rng.bool() {
                    let value = self.value(&ty);
                    self.emit(format!("store {volatile} {value}, {address}, align {align}"));
                } else {
                    let value = self.define(&ty, format!("load {volatile} {ty}, {address}, align {align}"));
                    self.show(&value);
                    self.keep(value);
                }
            }
            _ => self.variable(&ty),
        }
    }

    /// A variable of any type, which is written, perhaps written again, and read.
    fn variable(&mut self, ty: &Ty) {
        let first = self.constant(ty);
        let kind = self.choose(&["slot", "slot", "slot", "internal global", "thread_local global"]);
        let address = match kind {
            "slot" => self.slot(ty),
            _ => Value::new(&Ty::Ptr, self.global("variable", format!("{kind} {first}"))),
        };
        let address = match kind {
            "thread_local global" => self.intrinsic("threadlocal.address", &Ty::Ptr, &[&address]),
            _ => address,
        };
        if kind == "slot" {
            self.emit(format!("call void @llvm.lifetime.start({address})"));
            self.emit(format!("store {first}, {address}"));
        }
        self.sometimes(|writer| {
            writer.statements(1);
            let (value, volatile) = (writer.value(ty), writer.choose(&["", "", "volatile"]));
            writer.emit(format!("store {volatile} {value}, {address}"));
        });
        let value = self.define(ty, format!("load {ty}, {address}"));
        if kind == "slot" {
            self.emit(format!("call void @llvm.lifetime.end({address})"));
        }
        self.show(&value);
        self.keep(value);
    }

    fn block_operation(&mut self) {
        let (most, ty) = (self.rng.u32(1..=96), self.choose(&[I32, I64]));
        let length = if self.one_in(3) { self.below(&ty, most) } else { int(&ty, most.into()) };
        let ((to, align), volatile) = (self.address(most, 1), self.one_in(6));
        let (name, source) = match self.rng.u32(..3) {
            0 => ("memset", self.value(&I8)),
            1 => ("memmove", self.address(most, 1).0),
            _ => {
                let bytes = self.constant(&Ty::Array(most, I8.into()));
                ("memcpy", Value::new(&Ty::Ptr, self.global("bytes", format!("private constant {bytes}"))))
            }
        };
        let name = if name != "memmove" && !length.name.starts_with('%') && self.one_in(4) {
            format!("{name}.inline")
        } else {
            name.into()
        };
        self.emit(format!("call void @llvm.{name}(ptr align {align} {}, {source}, {length}, i1 {volatile})", to.name));
    }

    fn atomic(&mut self) {
        let ty = self.choose(&[I8, Ty::Int(16), I32, I64, Ty::Int(128), Ty::Float(FLOAT), Ty::Float(DOUBLE)]);
        let (bytes, order) = (ty.bits() / 8, self.choose(&["monotonic", "seq_cst"]));
        let (address, value) = (self.address(bytes, bytes).0, self.value(&ty));
        let old = match self.rng.u32(..6) {
            0 => return self.emit(format!("store atomic {value}, {address} {order}, align {bytes}")),
            1 => self.define(&ty, format!("load atomic {ty}, {address} {order}, align {bytes}")),
            _ if ty.holds_floats() => {
                let (operation, first) = (self.choose(&["xchg", "fadd", "fsub"]), self.value(&ty));
                self.emit(format!("store {first}, {address}"));
                let old = self.define(&ty, format!("atomicrmw {operation} {address}, {value} {order}"));
                let new = self.define(&ty, format!("load {ty}, {address}"));
                let new = self.quieten(&new);
                self.emit(format!("store {new}, {address}"));
                old
            }
            2 => {
                let (found, other) = (self.define(&ty, format!("load {ty}, {address}")), self.value(&ty));
                let expected = self.choose(&[found, other]);
                self.define(&Ty::pair(&ty, &I1), format!("cmpxchg {address}, {expected}, {value} {order} {order}"))
            }
            _ => {
                let operation =
                    self.choose(&["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"]);
                self.define(&ty, format!("atomicrmw {operation} {address}, {value} {order}"))
            }
        };
        self.show(&old);
    }

    fn masked(&mut self, ty: &Ty) {
        let (scattered, mask, data) = (self.rng.bool(), self.condition(&ty.with(&I1)), self.value(ty));
        let place = if scattered { self.value(&ty.with(&Ty::Ptr)) } else { self.address(ty.bits() / 8, 1).0 };
        let place = format!("{} align 1 {}", place.ty, place.name);
        if self.rng.bool() {
            let name = if scattered { "scatter" } else { "store" };
            return self.emit(format!("call void @llvm.masked.{name}({data}, {place}, {mask})"));
        }
        let name = if scattered { "gather" } else { "load" };
        let loaded = self.define(ty, format!("call {ty} @llvm.masked.{name}({place}, {mask}, {data})"));
        self.show(&loaded);
    }

    /// Starts the life of a new slot, and writes all of it.
    pub fn open_region(&mut self) {
        let (bytes, align) = (self.choose(&[8, 16, 24, 40, 64, 100, 200]), self.choose(&[16, 16, 16, 64]));
        let region = Region { start: self.slot(format!("[{bytes} x i8], align {align}")), bytes };
        self.emit(format!("call void @llvm.lifetime.start({})", region.start));
        self.fill(&region);
        self.body.regions.push(region);
    }

    /// Shows what a slot holds, and ends its life.
    pub fn close_region(&mut self, region: &Region) {
        self.show_region(region);
        self.emit(format!("call void @llvm.lifetime.end({})", region.start));
    }

    pub fn fill(&mut self, Region { start, bytes }: &Region) {
        let (seed, way) = (self.rng.u8(..), self.rng.u32(..4));
        self.emit(match way {
            0 => format!("call void @llvm.memset({start}, i8 {seed}, i32 {bytes}, i1 false)"),
            1 => format!("call void @llvm.memcpy({start}, ptr @arena, i32 {bytes}, i1 false)"),
            _ => format!("call void @fill({start}, i32 signext {bytes}, i32 signext {seed})"),
        });
    }

    pub fn show_region(&mut self, Region { start, bytes }: &Region) {
        if self.one_in(3) {
            // The address does not escape, so the slot may become values.
            let place = self.place_in_seen(*bytes);
            return self.emit(format!("call void @llvm.memcpy({place}, {start}, i32 {bytes}, i1 false)"));
        }
        let digest = self.define(&I32, format!("call i32 @digest({start}, i32 signext {bytes})"));
        self.show(&digest);
    }

    /// Stack space whose size is known only at run time.
    pub fn dynamic_region(&mut self) {
        let (saved, ty) = (self.intrinsic("stacksave", &Ty::Ptr, &[]), self.new_int());
        let (extra, align) = (self.below(&ty, 8), self.choose(&[16, 64]));
        let count = self.binary("or", &extra, &int(&ty, 1));
        let region =
            Region { start: self.define(&Ty::Ptr, format!("alloca [24 x i8], {count}, align {align}")), bytes: 24 };
        self.fill(&region);
        self.statements(1);
        self.show_region(&region);
        self.emit(format!("call void @llvm.stackrestore({saved})"));
    }
}
