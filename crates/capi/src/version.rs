//! Versions of loaded code, and places in them.

use crate::convert::{Out, Text, required};
use crate::error::{Status, status};
use chordal::{CodeLocation, Jit, Version};
use std::ffi::{CString, c_char};

/// The addresses from `start` up to `end`.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Range {
    start: usize,
    end: usize,
}

/// A place in the user's program, and the function that it is in.
#[repr(C)]
pub(crate) struct SourcePosition {
    function: *const c_char,
    file: *const c_char,
    line: u32,
    column: u32,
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

#[unsafe(no_mangle)]
extern "C" fn chordal_version_range(version: Option<&Version>) -> Range {
    version.map_or(Range::default(), |version| version.range().into())
}

#[unsafe(no_mangle)]
extern "C" fn chordal_version_address(version: Option<&Version>, name: Text, address: Out<*const ()>) -> Status {
    status(|| {
        let name = name.get()?;
        let found =
            required(version)?.address(name).ok_or_else(|| format!("the version has nothing called `{name}`"))?;
        required(address)?.write(found);
        Ok(())
    })
}

/// Drops the handle, and frees nothing that the JIT still holds.
#[unsafe(no_mangle)]
extern "C" fn chordal_version_release(_version: Option<Box<Version>>) {}

/// Gives null if no function of the JIT holds the address.
#[unsafe(no_mangle)]
extern "C" fn chordal_jit_locate(jit: Option<&Jit>, address: usize, location: Out<Option<Box<Location>>>) -> Status {
    status(|| {
        required(location)?.write(required(jit)?.locate(address).map(|place| Box::new(Location::new(place))));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn chordal_location_version(location: Option<&Location>) -> Option<&Version> {
    Some(location?.place.version())
}

#[unsafe(no_mangle)]
extern "C" fn chordal_location_function(location: Option<&Location>) -> *const c_char {
    location.map_or(std::ptr::null(), |location| location.function)
}

#[unsafe(no_mangle)]
extern "C" fn chordal_location_function_range(location: Option<&Location>) -> Range {
    location.map_or(Range::default(), |location| location.place.function_range().into())
}

/// The position, and then each inlined call that leads to it; null after the last.
#[unsafe(no_mangle)]
extern "C" fn chordal_location_position(location: Option<&Location>, index: usize) -> Option<&SourcePosition> {
    location?.positions.get(index)
}

#[unsafe(no_mangle)]
extern "C" fn chordal_location_free(_location: Option<Box<Location>>) {}
