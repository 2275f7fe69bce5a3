//! Global variables, their initial contents, and strings.

use super::types::word;
use super::{Builder, Declared, Global, Type, Unit, Value};
use chordal_ir::symbol::{Data, DataAddress, Linkage, TlsModel};
use chordal_ir::{self as ir, Arch, Build, Flags, Op, Symbol, eval};

/// What kind of memory a global variable is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// Ordinary memory.
    Mutable,
    /// Memory that is never written.
    ReadOnly,
    /// A copy for each thread.
    ThreadLocal,
}

/// The initial contents of a global variable, or of a part of one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Constant {
    /// Zeros, for any type. They take no room in an object file.
    Zero,
    /// For an integer, a `Bool` or a pointer.
    Int(i128),
    /// For a float.
    Float(f64),
    /// The first bytes, for any type; the others are zero.
    Bytes(Vec<u8>),
    /// For a pointer: the address of a global, plus so many bytes.
    Address(Global, i64),
    /// The first members of an aggregate, as in C: the others are zero, and a union takes only one.
    Members(Vec<Constant>),
}

impl Builder {
    /// Declares a global variable. It is imported, unless [`define_global`](Builder::define_global) gives it contents.
    ///
    /// ```
    /// # use chordal::{Arch, Builder, Constant, Storage, Type};
    /// # let mut b = Builder::new(Arch::I686);
    /// let name = b.string_global("seven");
    /// let entry = b.declare_global("entry", Type::structure([Type::Ptr, Type::I32]), Storage::ReadOnly);
    /// b.define_global(entry, &Constant::Members(vec![Constant::Address(name, 0), Constant::Int(7)]));
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn declare_global(&mut self, name: &str, ty: impl Into<Type>, storage: Storage) -> Global {
        self.attempt("declare_global", |this, _| {
            let (ty, arch, known) = (ty.into(), this.arch(), this.unit.declared.len());
            ty.check(arch)?;
            let align = ty.align(arch);
            let symbol = this.unit.declare(name, Declared::Variable(ty))?;
            let info = this.unit.module.globals.symbols.info_mut(symbol);
            let kind =
                (storage == Storage::ReadOnly, (storage == Storage::ThreadLocal).then_some(TlsModel::GeneralDynamic));
            if symbol.index() < known && kind != (info.constant, info.tls) {
                return Err(format!("`{name}` is already declared with another storage"));
            }
            ((info.constant, info.tls), info.align) = (kind, info.align.max(align));
            Ok(this.unit.handle(symbol))
        })
    }

    /// Gives a global variable its initial contents, and so makes it part of this module.
    #[track_caller]
    pub fn define_global(&mut self, global: Global, contents: &Constant) {
        self.attempt("define_global", |Builder { unit, .. }, _| {
            let symbol = unit.symbol(global)?;
            let Declared::Variable(ty) = &unit.declared[symbol.index()] else {
                return Err(format!("`{}` is a function, not a variable", unit.name(symbol)));
            };
            let mut data = Data { size: ty.size(unit.module.target.arch()), ..Data::default() };
            unit.fill(&mut data, 0, ty, contents)
                .map_err(|problem| format!("of `{}`: {problem}", unit.name(symbol)))?;
            unit.define(symbol)?;
            if data.size >= 16 {
                let info = unit.module.globals.symbols.info_mut(symbol);
                info.align = info.align.max(unit.module.target.abi.facts().large_variable_align);
            }
            unit.module.globals.variables.push((symbol, data));
            Ok(())
        });
    }

    /// A read-only variable that holds these bytes and then a zero. Equal strings share one.
    #[track_caller]
    pub fn string_global(&mut self, bytes: impl AsRef<[u8]>) -> Global {
        self.attempt("string_global", |Builder { unit, .. }, _| {
            unit.string(bytes.as_ref()).map(|symbol| unit.handle(symbol))
        })
    }

    /// The address of a [`string_global`](Builder::string_global).
    #[track_caller]
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Value {
        self.in_function("string", |body, unit| {
            let address = body.ir.global_addr(unit.string(bytes.as_ref())?, 0);
            Ok(body.define_everywhere(address, Type::Ptr))
        })
    }

    /// The address of a function or a global variable; of a thread-local one, that of the running thread's copy.
    #[track_caller]
    pub fn address(&mut self, global: Global) -> Value {
        self.in_function("address", |body, unit| {
            let symbol = unit.symbol(global)?;
            let address = match unit.module.globals.symbols[symbol].tls {
                Some(_) => body.ir.op(Op::TlsAddr, ir::Type::PTR, Flags::empty(), &[], symbol.0),
                None => body.ir.global_addr(symbol, 0),
            };
            Ok(body.define_everywhere(address, Type::Ptr))
        })
    }
}

impl Unit {
    fn string(&mut self, bytes: &[u8]) -> Result<Symbol, String> {
        if let Some(&known) = self.strings.get(bytes) {
            return Ok(known);
        }
        let mut name = format!(".string.{}", self.strings.len());
        while self.module.globals.symbols.find(name.as_bytes()).is_some() {
            name.push('_');
        }
        let size = bytes.len() as u64 + 1;
        let symbol = self.declare(&name, Declared::Variable(Type::array(Type::U8, size)))?;
        let info = self.module.globals.symbols.info_mut(symbol);
        (info.defined, info.constant, info.unnamed_address, info.linkage) = (true, true, true, Linkage::Private);
        let mut data = Data { size, ..Data::default() };
        put(&mut data, 0, bytes);
        self.module.globals.variables.push((symbol, data));
        self.strings.insert(bytes.into(), symbol);
        Ok(symbol)
    }

    /// The type has been checked, which bounds the depth of this recursion.
    fn fill(&self, data: &mut Data, offset: u64, ty: &Type, contents: &Constant) -> Result<(), String> {
        let (arch, size) = (self.module.target.arch(), ty.size(self.module.target.arch()));
        match contents {
            Constant::Zero => {}
            &Constant::Int(value) => {
                ty.check_integer(value, arch)?;
                put(data, offset, &value.to_le_bytes()[..size as usize]);
            }
            &Constant::Float(value) => put(data, offset, &float_bits(ty, value, arch)?.to_le_bytes()[..size as usize]),
            Constant::Bytes(bytes) if bytes.len() as u64 <= size => put(data, offset, bytes),
            Constant::Bytes(bytes) => return Err(format!("{} bytes do not fit {ty}, which has {size}", bytes.len())),
            &Constant::Address(global, addend) => {
                let target = self.symbol(global)?;
                if *ty != Type::Ptr {
                    return Err(format!("an address cannot initialise {ty}"));
                } else if self.module.globals.symbols[target].tls.is_some() {
                    return Err(format!("`{}` is thread-local, so its address is not constant", self.name(target)));
                }
                data.addresses.push(DataAddress { offset, bytes: size as u8, target, addend, minus: None });
            }
            Constant::Members(members) => {
                ty.check_initializer(members.len(), arch)?;
                let places = (0..).map_while(|index| ty.offset(index, arch).zip(ty.member(index)));
                members
                    .iter()
                    .zip(places)
                    .try_for_each(|(member, (at, ty))| self.fill(data, offset + at, ty, member))?;
            }
        }
        Ok(())
    }
}

/// Adds bytes that come after all others so far.
fn put(data: &mut Data, offset: u64, bytes: &[u8]) {
    match data.runs.last_mut() {
        Some((start, run)) if *start + run.len() as u64 == offset => run.extend(bytes),
        _ if bytes.is_empty() => {}
        _ => data.runs.push((offset, bytes.to_vec())),
    }
}

/// The bits of the float of type `ty` that is nearest to `value`.
pub(super) fn float_bits(ty: &Type, value: f64, arch: Arch) -> Result<u128, String> {
    let op = match ty {
        Type::F64 => return Ok(value.to_bits().into()),
        Type::F32 => Op::FpTrunc,
        Type::LongDouble => Op::FpExt,
        _ => return Err(format!("{ty} is not a float")),
    };
    let (conversion, double) =
        (ir::Node::new(op, ty.ir(arch), &[ir::Value(0)], 0), eval::Bits::from_limbs([value.to_bits()]));
    let bits = eval::eval(&conversion, ir::Type::F64, word(arch), &[double]);
    bits.map(|bits| bits.low()).map_err(|_| format!("{value} has no form as {ty}"))
}

impl Type {
    /// Fails unless `value` is a constant of this type.
    pub(super) fn check_integer(&self, value: i128, arch: Arch) -> Result<(), String> {
        let fits = match self {
            Type::Bool => matches!(value, 0 | 1),
            _ if self.is_integer() || *self == Type::Ptr => matches!(value >> (8 * self.size(arch) - 1), -1..=1),
            _ => return Err(format!("{self} is not an integer")),
        };
        if fits { Ok(()) } else { Err(format!("{value} does not fit {self}")) }
    }

    /// Fails unless this is an aggregate that `count` members can initialise.
    pub(super) fn check_initializer(&self, count: usize, arch: Arch) -> Result<(), String> {
        self.check(arch)?;
        match self.initializer_length() {
            None => Err(format!("{self} is not an aggregate")),
            Some(most) if count as u64 > most => {
                Err(format!("{self} takes at most {most} members, but is given {count}"))
            }
            Some(_) => Ok(()),
        }
    }
}
