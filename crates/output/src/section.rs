//! Sections, by what they hold. The object format gives each class its name, its type and its flags.

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Text,
    ReadOnly,
    /// Read-only once the dynamic linker has filled in its addresses.
    Relocated,
    Data,
    Zero,
    ThreadData,
    ThreadZero,
    /// Strings of this alignment that the linker may merge.
    Strings(u32),
    /// Constants of this size that the linker may merge.
    Constants(u8),
    ExceptionTable,
    StackMaps,
    Unwind,
    Constructors,
    Destructors,
    EarlyConstructors,
    Note,
    Debug(gimli::SectionId),
}

bitflags::bitflags! {
    /// What a loader and a linker must know of a section.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Traits: u8 {
        /// It is in memory while the program runs.
        const LOADED = 1;
        const WRITABLE = 1 << 1;
        const EXECUTABLE = 1 << 2;
        const THREAD_LOCAL = 1 << 3;
        /// The linker may keep one of several equal entries.
        const MERGEABLE = 1 << 4;
        /// Those entries end with a zero.
        const STRINGS = 1 << 5;
        /// The linker keeps it even if nothing refers to it.
        const RETAINED = 1 << 6;
    }
}

impl Class {
    /// The traits, and the size of a mergeable entry.
    pub fn traits(self) -> (Traits, u8) {
        let (read, write) = (Traits::LOADED, Traits::LOADED | Traits::WRITABLE);
        match self {
            Class::Text => (read | Traits::EXECUTABLE, 0),
            Class::ReadOnly | Class::ExceptionTable | Class::Unwind | Class::Note => (read, 0),
            // Only the symbols for its two ends lead to it, which not every linker counts as a use.
            Class::StackMaps => (read | Traits::RETAINED, 0),
            Class::Relocated | Class::Data | Class::Zero => (write, 0),
            Class::Constructors | Class::Destructors | Class::EarlyConstructors => (write, 0),
            Class::ThreadData | Class::ThreadZero => (write | Traits::THREAD_LOCAL, 0),
            Class::Strings(_) => (read | Traits::MERGEABLE | Traits::STRINGS, 1),
            Class::Constants(bytes) => (read | Traits::MERGEABLE, bytes),
            Class::Debug(gimli::SectionId::DebugStr) => (Traits::MERGEABLE | Traits::STRINGS, 1),
            Class::Debug(_) => (Traits::empty(), 0),
        }
    }

    /// Whether it means nothing to a linker beyond its traits, so that a custom section may gain more of those.
    pub fn is_plain(self) -> bool {
        use Class::*;
        !matches!(self, Zero | ThreadZero | Constructors | Destructors | EarlyConstructors | Note)
    }
}

pub(crate) struct Section<'a> {
    pub name: Vec<u8>,
    /// The name of its COMDAT group.
    pub group: Option<&'a [u8]>,
    /// The class that it was made for. A custom section may have gained traits since.
    pub class: Class,
    pub traits: Traits,
    /// Zero unless the linker may merge its entries.
    pub entry_size: u8,
}

impl Section<'_> {
    pub fn has(&self, wanted: Traits) -> bool {
        self.traits.contains(wanted)
    }

    /// Whether it takes no room in a file.
    pub fn is_all_zeros(&self) -> bool {
        matches!(self.class, Class::Zero | Class::ThreadZero)
    }
}
