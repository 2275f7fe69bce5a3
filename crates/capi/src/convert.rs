//! C's arguments as Rust values.

use crate::debug::PlaceKind;
use crate::error::Failure;
use chordal::{Binary, Comparison, Emit, Format, Level, Linkage, Ordering, Storage, Unary, Update};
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

/// A member of one of the header's enumerations, or any other number.
#[repr(transparent)]
pub(crate) struct Choice<T>(c_uint, PhantomData<T>);

pub(crate) trait Enumeration: Copy + 'static {
    const NAME: &str;
    /// In the header's order.
    const MEMBERS: &[Self];
}

impl<T: Enumeration> Choice<T> {
    pub fn get(&self) -> Result<T, Failure> {
        T::MEMBERS.get(self.0 as usize).copied().ok_or_else(|| format!("{} is no `{}`", self.0, T::NAME).into())
    }
}

#[derive(Clone, Copy)]
pub(crate) enum ConstantKind {
    Zero,
    Int,
    Float,
    Bytes,
    Address,
    Members,
}

macro_rules! enumerations {
    ($($type:ident $name:literal: $($member:ident)+;)*) => {$(
        impl Enumeration for $type {
            const NAME: &str = $name;
            const MEMBERS: &[Self] = &[$($type::$member),+];
        }
    )*};
}

enumerations! {
    Binary "chordal_binary_op": Add Sub Mul Div Rem And Or Xor Shl Shr RotateLeft RotateRight Min Max
        AddOverflows SubOverflows MulOverflows;
    Unary "chordal_unary_op": Neg Not Abs Sqrt Floor Ceil LeadingZeros TrailingZeros CountOnes SwapBytes;
    Comparison "chordal_comparison": Eq Ne Lt Le Gt Ge;
    Linkage "chordal_linkage": Public Hidden Internal Weak;
    Storage "chordal_storage": Mutable ReadOnly ThreadLocal;
    Ordering "chordal_ordering": Relaxed Acquire Release AcqRel SeqCst;
    Update "chordal_update": Exchange Add Sub And Or Xor;
    Level "chordal_level": O0 O1 O2 Os Oz;
    Format "chordal_format": Chordal Llvm Qbe;
    Emit "chordal_emit": Object Assembly Ir;
    PlaceKind "chordal_place_kind": Variable Value Address;
    ConstantKind "chordal_constant_kind": Zero Int Float Bytes Address Members;
}
