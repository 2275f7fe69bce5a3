//! Versions of loaded code, and places in them.

use crate::convert::{Out, Text, required};
use crate::error::{Status, status};
use crate::header::{exports, opaque, structs};
use chordal::{CodeLocation, Jit, Version};
use std::ffi::{CString, c_char, c_void};

structs! {
    /// The addresses from `start` up to `end`.
    pub(crate) struct Range = "chordal_range" {
        start: usize,
        end: usize,
    }

    /// A place in the user's program, and the function that it is in.
    pub(crate) struct SourcePosition = "chordal_source_position" {
        function: *const c_char,
        file: *const c_char,
        line: u32,
        column: u32,
    }
}

opaque! {
    Version = "chordal_version";
    Location = "chordal_location";
}

/// A place in a loaded function. Its strings and its version last until it is freed.
pub(crate) struct Location {
    place: CodeLocation,
    function: *const c_char,
    positions: Vec<SourcePosition>,
    _strings: Vec<CString>,
}

impl From<std::ops::Range<usize>> for Range {
    fn from(std::ops::Range { start, end }: std::ops::Range<usize>) -> Range {
        Range { start, end }
    }
}

impl Location {
    fn new(place: CodeLocation) -> Location {
        let mut strings = Vec::new();
        let mut keep =
            |text: &str| strings.push_mut(CString::new(text.replace('\0', "\\0")).unwrap_or_default()).as_ptr();
        let function = keep(&place.function());
        let convert = |chordal::SourcePosition { function, file, line, column, .. }| SourcePosition {
            function: keep(&function),
            file: keep(&file),
            line,
            column,
        };
        let positions = place.positions().into_iter().map(convert).collect();
        Location { place, function, positions, _strings: strings }
    }
}

exports! {
    //! Versions of loaded code, and places in them. A location's strings and version last until it is freed.

    fn chordal_version_range(version: Option<&Version>) -> Range {
        version.map_or((0..0).into(), |version| version.range().into())
    }

    fn chordal_version_address(version: Option<&Version>, name: Text, address: Out<*mut c_void>) -> Status {
        status(|| {
            let name = name.get()?;
            let found =
                required(version)?.address(name).ok_or_else(|| format!("the version has nothing called `{name}`"))?;
            required(address)?.write(found.cast_mut().cast());
            Ok(())
        })
    }

    /// Drops the handle, and frees nothing that the JIT still holds.
    fn chordal_version_release(_version: Option<Box<Version>>) {}

    /// Gives null if no function of the JIT holds the address.
    fn chordal_jit_locate(jit: Option<&Jit>, address: usize, location: Out<Option<Box<Location>>>) -> Status {
        status(|| {
            required(location)?.write(required(jit)?.locate(address).map(|place| Box::new(Location::new(place))));
            Ok(())
        })
    }

    fn chordal_location_version(location: Option<&Location>) -> Option<&Version> {
        Some(location?.place.version())
    }

    fn chordal_location_function(location: Option<&Location>) -> *const c_char {
        location.map_or(std::ptr::null(), |location| location.function)
    }

    fn chordal_location_function_range(location: Option<&Location>) -> Range {
        location.map_or((0..0).into(), |location| location.place.function_range().into())
    }

    /// The position, and then each inlined call that leads to it; null after the last.
    fn chordal_location_position(location: Option<&Location>, index: usize) -> Option<&SourcePosition> {
        location?.positions.get(index)
    }

    fn chordal_location_free(_location: Option<Box<Location>>) {}
}
