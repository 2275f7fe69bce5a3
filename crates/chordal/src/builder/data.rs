//! Global variables, their initial contents, and strings.

use super::types::word;
use super::{Builder, Declared, Global, Type, Unit, Value};
use chordal_builder::Contents;
use chordal_ir::symbol::{Linkage, TlsModel};
use chordal_ir::{self as ir, Arch, Op, Symbol, eval};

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
        self.attempt("declare_global", |unit, _| {
            let (ty, arch, known) = (ty.into(), unit.arch(), unit.core.module.globals.symbols.len());
            ty.check(arch)?;
            let (symbol, align) = (unit.core.declare_variable(name.as_bytes())?, ty.align(arch));
            let global = unit.declare(symbol, Declared::Variable(ty))?;
            let info = unit.core.info_mut(symbol);
            let (is_constant, is_per_thread) = (storage == Storage::ReadOnly, storage == Storage::ThreadLocal);
            if symbol.index() >= known {
                info.constant = is_constant;
                info.tls = is_per_thread.then_some(TlsModel::GeneralDynamic);
            } else if (is_constant, is_per_thread) != (info.constant, info.tls.is_some()) {
                return Err(format!("`{name}` is already declared with another storage"));
            }
            info.align = info.align.max(align);
            Ok(global)
        })
    }

    /// Gives a global variable its initial contents, and so makes it part of this module.
    #[track_caller]
    pub fn define_global(&mut self, global: Global, contents: &Constant) {
        self.attempt("define_global", |unit, _| {
            let symbol = unit.core.symbol(global)?;
            let (ty, mut data) = (unit.variable_type(symbol)?, Contents::new());
            let size = ty.size(unit.arch());
            fill(&mut data, ty, contents, unit.arch())
                .map_err(|problem| format!("of `{}`: {problem}", unit.core.name(symbol)))?;
            if size >= 16 {
                let least = unit.core.module.target.abi.facts().large_variable_align;
                let info = unit.core.info_mut(symbol);
                info.align = info.align.max(least);
            }
            unit.core.define_data(symbol, data)
        });
    }

    /// A read-only variable that holds these bytes and then a zero. Equal strings share one.
    #[track_caller]
    pub fn string_global(&mut self, bytes: impl AsRef<[u8]>) -> Global {
        self.attempt("string_global", |unit, _| unit.string(bytes.as_ref()).map(|symbol| unit.core.handle(symbol)))
    }

    /// The address of a [`string_global`](Builder::string_global).
    #[track_caller]
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Value {
        self.in_function("string", |body, unit| {
            let symbol = unit.string(bytes.as_ref())?;
            let address = body.core.address(unit.core, symbol);
            Ok(body.define_everywhere(address, Type::Ptr))
        })
    }

    /// The address of a function or a global variable; of a thread-local one, that of the running thread's copy.
    #[track_caller]
    pub fn address(&mut self, global: Global) -> Value {
        self.in_function("address", |body, unit| {
            let symbol = unit.core.symbol(global)?;
            let node = body.core.address(unit.core, symbol);
            let address = body.core.define_everywhere(node);
            let has_type = matches!(unit.own.declared(symbol), Some(Declared::Variable(_)));
            Ok(body.note(address, Type::Ptr, has_type.then(|| unit.core.info(symbol).align)))
        })
    }
}

impl Unit<'_> {
    fn string(&mut self, bytes: &[u8]) -> Result<Symbol, String> {
        if let Some(&known) = self.own.strings.get(bytes) {
            return Ok(known);
        }
        let mut name = format!(".string.{}", self.own.strings.len());
        while self.core.module.globals.symbols.find(name.as_bytes()).is_some() {
            name.push('_');
        }
        let symbol = self.core.declare_variable(name.as_bytes())?;
        self.declare(symbol, Declared::Variable(Type::array(Type::U8, bytes.len() as u64 + 1)))?;
        let info = self.core.info_mut(symbol);
        (info.constant, info.unnamed_address, info.linkage) = (true, true, Linkage::Private);
        let mut data = Contents::new();
        data.bytes(bytes).zeros(1);
        self.core.define_data(symbol, data)?;
        self.own.strings.insert(bytes.into(), symbol);
        Ok(symbol)
    }
}

/// Appends an object of a type that has been checked, which bounds the depth of this recursion.
fn fill(data: &mut Contents, ty: &Type, contents: &Constant, arch: Arch) -> Result<(), String> {
    let (start, size) = (data.size(), ty.size(arch));
    match contents {
        Constant::Zero => {}
        &Constant::Int(value) => {
            ty.check_integer(value, arch)?;
            data.bytes(&value.to_le_bytes()[..size as usize]);
        }
        &Constant::Float(value) => _ = data.bytes(&float_bits(ty, value, arch)?.to_le_bytes()[..size as usize]),
        Constant::Bytes(bytes) if bytes.len() as u64 <= size => _ = data.bytes(bytes),
        Constant::Bytes(bytes) => return Err(format!("{} bytes do not fit {ty}, which has {size}", bytes.len())),
        &Constant::Address(global, addend) if *ty == Type::Ptr => _ = data.address(size as u8, global, addend),
        Constant::Address(..) => return Err(format!("an address cannot initialise {ty}")),
        Constant::Members(members) => {
            ty.check_initializer(members.len(), arch)?;
            let places = (0..).map_while(|index| ty.offset(index, arch).zip(ty.member(index)));
            for (member, (offset, ty)) in members.iter().zip(places) {
                data.zeros(start + offset - data.size());
                fill(data, ty, member, arch)?;
            }
        }
    }
    data.zeros(start + size - data.size());
    Ok(())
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
