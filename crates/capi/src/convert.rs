//! C's arguments as Rust values.

use crate::error::Failure;
use crate::header::{CType, Header, enumeration, pointer_to_const};
use std::ffi::{CStr, c_char, c_uint};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::str::FromStr;

pub(crate) fn required<T>(pointer: Option<T>) -> Result<T, Failure> {
    pointer.ok_or_else(|| "a pointer is null".into())
}

/// Where C wants a result.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// A string, or null. Only C makes one, and it lasts for the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text<'a>(*const c_char, PhantomData<&'a str>);

impl<'a> Text<'a> {
    pub fn bytes(self) -> Result<&'a [u8], Failure> {
        // SAFETY: the header asks for a string that ends with a zero.
        required((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }

    pub fn get(self) -> Result<&'a str, Failure> {
        let bytes = self.bytes()?;
        str::from_utf8(bytes).map_err(|_| format!("\"{}\" is not UTF-8", bytes.escape_ascii()).into())
    }

    pub const NULL: Text<'a> = Text(std::ptr::null(), PhantomData);

    /// The target or the processor of this name, if there is a name.
    pub fn named<T: FromStr<Err: ToString>>(self) -> Result<Option<T>, Failure> {
        (!self.0.is_null()).then(|| Ok(self.get()?.parse()?)).transpose()
    }
}

impl CType for Text<'_> {
    fn spell(header: &mut Header) -> String {
        <*const c_char>::spell(header)
    }
}

/// The start of an array. Only C makes one, and gives its length beside it.
#[repr(transparent)]
pub(crate) struct Array<'a, T>(*const T, PhantomData<&'a T>);

impl<'a, T> Array<'a, T> {
    pub fn get(&self, count: usize) -> Result<&'a [T], Failure> {
        if count == 0 {
            return Ok(&[]);
        }
        // SAFETY: the header asks for `count` elements.
        required((!self.0.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) }))
    }

    /// The same array, where the header says that it has another type.
    pub fn cast<U>(&self) -> Array<'a, U> {
        Array(self.0.cast(), PhantomData)
    }
}

impl<T: CType> CType for Array<'_, T> {
    fn spell(header: &mut Header) -> String {
        pointer_to_const(T::spell_element(header))
    }
}

/// A member of one of the header's enumerations, or any other number.
#[repr(transparent)]
pub(crate) struct Choice<T>(c_uint, PhantomData<T>);

pub(crate) trait Enumeration: Copy + 'static {
    const NAME: &str;
    const PREFIX: &str;
    /// In the order of their numbers, each with its name in Rust.
    const MEMBERS: &[(Self, &str)];
}

impl<T: Enumeration> Choice<T> {
    pub fn get(&self) -> Result<T, Failure> {
        let found = T::MEMBERS.get(self.0 as usize).map(|member| member.0);
        found.ok_or_else(|| format!("{} is no `{}`", self.0, T::NAME).into())
    }
}

impl<T: Enumeration> CType for Choice<T> {
    fn spell(header: &mut Header) -> String {
        let members = T::MEMBERS.iter().map(|member| member.1.to_owned());
        header.declare(T::NAME, &[], |_| format!("typedef {} {};", enumeration(T::PREFIX, members), T::NAME))
    }
}

/// Gives C an enumeration for each row: its type in Rust, which `enum` before it defines, its name, the prefix of its
/// members' names, and its members. A new member goes last, so that the others keep their numbers.
macro_rules! enumerations {
    () => {};
    (enum $type:ident $name:literal $prefix:literal: $($member:ident)+; $($rest:tt)*) => {
        #[derive(Clone, Copy)]
        enum $type { $($member),+ }

        enumerations! { $type $name $prefix: $($member)+; $($rest)* }
    };
    ($type:ident $name:literal $prefix:literal: $($member:ident)+; $($rest:tt)*) => {
        impl $crate::convert::Enumeration for $type {
            const NAME: &str = $name;
            const PREFIX: &str = $prefix;
            const MEMBERS: &[(Self, &str)] = &[$(($type::$member, stringify!($member))),+];
        }

        enumerations! { $($rest)* }
    };
}

/// Some of one of the header's sets of flags, or any other bits.
#[repr(transparent)]
pub(crate) struct Bits<T>(u32, PhantomData<T>);

pub(crate) trait FlagSet: bitflags::Flags<Bits: TryFrom<u32> + Into<u32>> {
    const NAME: &str;
    const PREFIX: &str;
}

impl<T: FlagSet> Bits<T> {
    pub fn get(&self) -> Result<T, Failure> {
        let flags = self.0.try_into().ok().and_then(T::from_bits);
        flags.ok_or_else(|| format!("{:#x} is no set of `{}`", self.0, T::NAME).into())
    }
}

impl<T: FlagSet> CType for Bits<T> {
    fn spell(header: &mut Header) -> String {
        let member = |flag: &bitflags::Flag<T>| format!("{} = {}", flag.name(), flag.value().bits().into());
        let members = enumeration(T::PREFIX, T::FLAGS.iter().map(member));
        header.declare(T::NAME, &[], |_| format!("typedef uint32_t {};\n{members};", T::NAME))
    }
}

/// Gives C a set of flags for each row: its type in Rust, its name, and the prefix of its flags' names.
macro_rules! flag_sets {
    ($($type:ident $name:literal $prefix:literal;)*) => {$(
        impl $crate::convert::FlagSet for $type {
            const NAME: &str = $name;
            const PREFIX: &str = $prefix;
        }
    )*};
}

pub(crate) use {enumerations, flag_sets};
