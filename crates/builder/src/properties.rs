//! What can be said of a global: how it is linked, what a call of it does, and how its code is made.

use crate::unit::{Definition, check_name};
use crate::{Builder, Global, check_alignment, check_flags};
use chordal_ir::symbol::{DllStorage, Linkage, Objection, TlsModel, Visibility};
use chordal_ir::{Attributes, Effects, Features, Function, Inlining, Param, ParamFacts, Passing, Symbol, Tuning, Type};
use std::sync::Arc;

/// One property of a global. It may be set before or after the global's uses and its definition.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Property<'a> {
    /// How it meets other symbols of its name.
    Linkage(Linkage),
    /// Who outside the linked file sees it.
    Visibility(Visibility),
    /// Whether its definition ends up in the same linked file. By default that holds for what the module defines,
    /// unless it is for a shared library.
    DsoLocal(bool),
    /// On Windows, it comes from another DLL or is exported. Elsewhere this means nothing.
    Dll(DllStorage),
    /// It is never written.
    Constant,
    /// Nothing depends on its address being distinct.
    UnnamedAddress,
    /// It is kept although nothing refers to it.
    Used,
    /// It is used, and a linker that drops unused sections keeps it too.
    Retain,
    /// Each thread has its own. This must be said before its address is taken.
    ThreadLocal(TlsModel),
    /// It is aligned to at least so many bytes.
    Align(u32),
    /// Its section.
    Section(&'a [u8]),
    /// Its section holds only zeros.
    ZeroFill,
    /// Its COMDAT group.
    Comdat(&'a [u8]),
    /// These bytes lie just before its code.
    Prefix(&'a [u8]),
    /// A call of it that is left after optimisation is an error, for this reason.
    CallError(&'a str),
    /// A call of it that is left after optimisation gets a warning, for this reason.
    CallWarning(&'a str),
    /// More that is known of each call of it.
    Effects(Effects),

    /// Of a function with a body, as are all that follow: more attributes of its code, such as a frame pointer.
    Attributes(Attributes),
    /// Whether large frames and dynamic stack space touch each page in turn, as they do by default.
    ProbeStack(bool),
    /// Whether its callers should inline it.
    Inlining(Inlining),
    /// Its code may use this extension of the processor, by LLVM's name, and those that it builds on.
    Feature(&'a str),
    /// What its code is tuned for.
    Tuning(Tuning),
    /// The function that the unwinder asks about its landing pads. This must be said before the first of them.
    Personality(Global),
    /// A frame of more bytes gets a warning.
    FrameLimit(u32),
    /// Its code leaves the integer register alone that has this number in the processor.
    ReserveRegister(u32),
}

/// A promise about a parameter or a result. Behaviour is undefined where it is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// Such as [`ParamFacts::NO_ALIAS`].
    Facts(ParamFacts),
    /// This many bytes can be read at the pointer, unless it is null.
    Dereferenceable(u32),
    /// The pointer starts an object of just this many bytes.
    ObjectBytes(u32),
    /// It lies between these two, inclusive, which may wrap round.
    Range(i128, i128),
}

macro_rules! conversions {
    ($($from:ident => $to:ident::$variant:ident,)*) => {$(
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

type AnyProperty = Property<'static>;

conversions! {
    Linkage => AnyProperty::Linkage,
    Visibility => AnyProperty::Visibility,
    DllStorage => AnyProperty::Dll,
    Effects => AnyProperty::Effects,
    Attributes => AnyProperty::Attributes,
    Inlining => AnyProperty::Inlining,
    Tuning => AnyProperty::Tuning,
    ParamFacts => Promise::Facts,
}

impl Builder {
    /// Gives a global a property: an [`Effects`], [`Attributes`] or [`Inlining`], or any other [`Property`].
    #[track_caller]
    pub fn set_property<'a>(&mut self, global: Global, property: impl Into<Property<'a>>) {
        self.run("set_property", |this, _| this.set_symbol_property(global, property.into()));
    }

    /// Makes a promise about a function's parameter, counted from zero.
    #[track_caller]
    pub fn promise_param(&mut self, function: Global, index: usize, promise: impl Into<Promise>) {
        self.run("promise_param", |this, _| this.promise(function, false, index, promise.into()));
    }

    /// Makes a promise about a function's result, counted from zero.
    #[track_caller]
    pub fn promise_result(&mut self, function: Global, index: usize, promise: impl Into<Promise>) {
        self.run("promise_result", |this, _| this.promise(function, true, index, promise.into()));
    }

    fn set_symbol_property(&mut self, global: Global, property: Property<'_>) -> Result<(), String> {
        let symbol = self.unit.symbol(global)?;
        let declared = &mut self.unit.declared[symbol.index()];
        let info = self.unit.module.globals.symbols.info_mut(symbol);
        let objection = |is_error, note: &str| Some(Box::new(Objection { is_error, note: note.into() }));
        match property {
            Property::Linkage(linkage) => info.linkage = linkage,
            Property::Visibility(visibility) => info.visibility = visibility,
            Property::DsoLocal(is_local) => {
                info.dso_local = is_local;
                declared.states_dso_local = true;
            }
            Property::Dll(storage) => info.dll = Some(storage),
            Property::Constant => info.constant = true,
            Property::UnnamedAddress => info.unnamed_address = true,
            Property::Used => info.used = true,
            Property::Retain => {
                info.used = true;
                info.retain = true;
            }
            Property::ThreadLocal(_) if declared.is_addressed && info.tls.is_none() => {
                return Err(format!(
                    "`{}` cannot become thread-local, since its address is in use",
                    info.display_name()
                ));
            }
            Property::ThreadLocal(model) => info.tls = Some(model),
            Property::Align(align) => info.align = info.align.max(check_alignment(align)?),
            Property::Section(name) => info.section = Some(check_name(name)?.into()),
            Property::ZeroFill => info.zero_fill = true,
            Property::Comdat(name) => info.comdat = Some(check_name(name)?.into()),
            Property::Prefix(bytes) => info.prefix = Some(bytes.into()),
            Property::CallError(note) => info.objection = objection(true, note),
            Property::CallWarning(note) => info.objection = objection(false, note),
            Property::Effects(effects) => self.unit.add_effects(symbol, check_flags(effects)?),
            _ => return self.set_code_property(global, property),
        }
        Ok(())
    }

    fn set_code_property(&mut self, global: Global, property: Property<'_>) -> Result<(), String> {
        match property {
            Property::Attributes(attributes) => self.header(global)?.attributes |= check_flags(attributes)?,
            Property::ProbeStack(probes) => self.header(global)?.attributes.set(Attributes::PROBE_STACK, probes),
            Property::Inlining(wish) => self.header(global)?.inlining = wish,
            Property::Feature(name) => {
                let feature = Features::named(self.unit.module.target.isa, name.as_bytes());
                if feature.is_empty() {
                    return Err(format!("{} has no extension `{name}`", self.arch()));
                }
                self.header(global)?.features |= feature.with_bases();
            }
            Property::Tuning(tuning) => self.header(global)?.tuning = tuning,
            Property::Personality(routine) => {
                let routine = self.unit.fixed_symbol(routine)?;
                self.header(global)?.personality = Some(routine);
            }
            Property::FrameLimit(bytes) => self.header(global)?.frame_limit = Some(bytes),
            Property::ReserveRegister(number) => {
                let register = 1u32.checked_shl(number).ok_or("the number of a register is below 32")?;
                self.header(global)?.reserved_registers |= register;
            }
            _ => unreachable!("{property:?} is a property of a symbol"),
        }
        Ok(())
    }

    /// The definition of a function, whether that is yet to begin, is under way or has ended.
    fn header(&mut self, global: Global) -> Result<&mut Function, String> {
        let (symbol, signature) = self.unit.function(global)?;
        if let Definition::None = self.unit.declared[symbol.index()].definition {
            let header = self.unit.plain_header(symbol, signature.clone());
            self.unit.declared[symbol.index()].definition = Definition::Planned(Box::new(header));
        }
        Ok(match &mut self.unit.declared[symbol.index()].definition {
            Definition::Planned(header) => header,
            &mut Definition::Ended(index) => &mut self.unit.module.functions[index],
            _ => open_function(&mut self.bodies, symbol),
        })
    }

    fn promise(&mut self, function: Global, of_result: bool, index: usize, promise: Promise) -> Result<(), String> {
        let (symbol, signature) = self.unit.function(function)?;
        let mut signature = (**signature).clone();
        let (param, kind) = match of_result {
            true => (signature.results.get_mut(index), "result"),
            false => (signature.params.get_mut(index), "parameter"),
        };
        let param = param.ok_or_else(|| format!("`{}` has no such {kind}", self.unit.name(symbol)))?;
        promise.add_to(param, self.word())?;
        self.unit.declared[symbol.index()].signature = Some(Arc::new(signature));
        Ok(())
    }
}

fn open_function(bodies: &mut [crate::Body], symbol: Symbol) -> &mut Function {
    let mut functions = bodies.iter_mut().rev().map(|body| body.ir.function_mut());
    functions.find(|function| function.symbol == symbol).expect("a function that has begun has a body")
}

impl Promise {
    fn add_to(self, param: &mut Param, word: Type) -> Result<(), String> {
        if matches!(param.passing, Passing::Aggregate(_)) {
            return Err("nothing can be promised of an aggregate that is passed by value".into());
        }
        let is_of_pointer = match self {
            Promise::Facts(facts) => !(facts - ParamFacts::ALLOCATION_SIZE).is_empty(),
            Promise::Dereferenceable(_) | Promise::ObjectBytes(_) => true,
            Promise::Range(..) => false,
        };
        if is_of_pointer && param.ty != Type::PTR {
            return Err(format!("that is a promise about a pointer, and not about {}", param.ty));
        }
        match self {
            Promise::Facts(facts) if facts.contains(ParamFacts::ALLOCATION_SIZE) && !param.ty.is_int() => {
                return Err(format!("the size of an allocation is an integer, and not {}", param.ty));
            }
            Promise::Facts(facts) => param.facts |= check_flags(facts)?,
            Promise::Dereferenceable(bytes) => param.dereferenceable = bytes,
            Promise::ObjectBytes(bytes) => param.object_bytes = bytes,
            Promise::Range(first, last) => param.range = Some(chordal_ir::Range::of_type(param.ty, word, first, last)?),
        }
        Ok(())
    }
}
