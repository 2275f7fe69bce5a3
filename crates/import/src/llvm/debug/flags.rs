//! The flags of LLVM's debug nodes that the translator reads.

use crate::llvm::metadata::{Field, Node};

/// A node has a flag if the bits of its `field` under `mask` are `value`.
#[derive(Clone, Copy)]
pub struct Flag {
    name: &'static str,
    field: Field,
    mask: u64,
    value: u64,
}

macro_rules! flags {
    ($($constant:ident = $name:literal, $field:ident, $mask:expr, $value:expr;)*) => {
        $(pub const $constant: Flag = Flag { name: $name, field: Field::$field, mask: $mask, value: $value };)*
        const ALL: &[Flag] = &[$($constant),*];
    };
}

flags! {
    PRIVATE = "DIFlagPrivate", Flags, 3, 1;
    PROTECTED = "DIFlagProtected", Flags, 3, 2;
    PUBLIC = "DIFlagPublic", Flags, 3, 3;
    FORWARD = "DIFlagFwdDecl", Flags, 1 << 2, 1 << 2;
    VIRTUAL = "DIFlagVirtual", Flags, 1 << 5, 1 << 5;
    ARTIFICIAL = "DIFlagArtificial", Flags, 1 << 6, 1 << 6;
    PROTOTYPED = "DIFlagPrototyped", Flags, 1 << 8, 1 << 8;
    VECTOR = "DIFlagVector", Flags, 1 << 11, 1 << 11;
    STATIC_MEMBER = "DIFlagStaticMember", Flags, 1 << 12, 1 << 12;
    EXPORT_SYMBOLS = "DIFlagExportSymbols", Flags, 1 << 15, 1 << 15;
    BIT_FIELD = "DIFlagBitField", Flags, 1 << 19, 1 << 19;
    NO_RETURN = "DIFlagNoReturn", Flags, 1 << 20, 1 << 20;
    PASS_BY_VALUE = "DIFlagTypePassByValue", Flags, 1 << 22, 1 << 22;
    PASS_BY_REFERENCE = "DIFlagTypePassByReference", Flags, 1 << 23, 1 << 23;
    ENUM_CLASS = "DIFlagEnumClass", Flags, 1 << 24, 1 << 24;
    VIRTUAL_FUNCTION = "DISPFlagVirtual", SpFlags, 3, 1;
    PURE_VIRTUAL_FUNCTION = "DISPFlagPureVirtual", SpFlags, 3, 2;
    LOCAL_FUNCTION = "DISPFlagLocalToUnit", SpFlags, 1 << 2, 1 << 2;
    DEFINITION = "DISPFlagDefinition", SpFlags, 1 << 3, 1 << 3;
    MAIN = "DISPFlagMainSubprogram", SpFlags, 1 << 8, 1 << 8;
}

/// The bits of the flag with this name, if it is one of those.
pub fn named(name: &[u8]) -> Option<u64> {
    ALL.iter().find(|flag| flag.name.as_bytes() == name).map(|flag| flag.value)
}

/// Both fields of flags of a node.
#[derive(Clone, Copy)]
pub struct Flags([u64; 2]);

impl Flags {
    #[inline]
    pub fn of(node: &Node) -> Flags {
        Flags([node.number(Field::Flags), node.number(Field::SpFlags)])
    }

    #[inline]
    pub fn are_empty(self) -> bool {
        self.0 == [0, 0]
    }

    #[inline]
    pub fn has(self, flag: Flag) -> bool {
        self.0[usize::from(flag.field == Field::SpFlags)] & flag.mask == flag.value
    }
}
