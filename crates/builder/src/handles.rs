//! Handles. Each carries a random tag of the function or module that made it, so that no other takes it for its own.

/// Which function or module made a handle, and its number there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handle {
    pub owner: u32,
    pub index: u32,
}

impl Handle {
    #[inline]
    pub fn new(owner: u32, index: usize) -> Handle {
        Handle { owner, index: index as u32 }
    }

    /// Its number, if it is one of the `count` that `owner` has made.
    #[inline]
    pub fn index_in(self, owner: u32, count: usize) -> Option<usize> {
        Some(self.index as usize).filter(|&index| self.owner == owner && index < count)
    }
}

/// Declares a public type for each kind of handle.
#[doc(hidden)]
#[macro_export]
macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(#[doc(hidden)] pub $crate::layer::Handle);

        impl $name {
            /// The handle as a number, for another language to hold.
            #[inline]
            pub fn to_bits(self) -> u64 {
                u64::from(self.0.owner) << 32 | u64::from(self.0.index)
            }

            /// The reverse of `to_bits`. A builder refuses a handle that it did not make.
            #[inline]
            pub fn from_bits(bits: u64) -> Self {
                Self($crate::layer::Handle { owner: (bits >> 32) as u32, index: bits as u32 })
            }
        }
    )*};
}

handles! {
    /// The result of an instruction. It never changes, and may be used wherever that instruction has surely run.
    Value;
    /// A local variable of one of the IR's types, which may be set and read anywhere in its function.
    Variable;
    /// A run of instructions that is entered at its start, and ends in a jump, a branch or a return.
    Block;
    /// A function or a global variable of the module, or any other symbol.
    Global;
    /// A type of the source language, for type-based alias analysis.
    AliasType;
    /// What an access says of the memory that it touches: its region, or its place in an object of some type.
    AliasTag;
    /// A type, a function, a scope or a variable in the debug information.
    DebugEntry;
    /// A call of the source whose callee's code the front end has put in its place.
    InlinedCall;
    /// A cell of a frame whose reference a collector may change during any call.
    Root;
}
