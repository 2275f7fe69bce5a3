//! Stack maps, and the walk over a thread's frames.

use crate::convert::{Out, required};
use crate::error::{Status, status};
use crate::header::{CType, Header, exports, opaque, structs};
use chordal::Jit;
use chordal::gc::{DeoptValue, Frame, StackMap, StackMaps};
use std::ffi::c_void;

opaque! {
    StackMaps = "chordal_stack_maps";
    StackMap = "chordal_stack_map";
    Frame = "chordal_frame";
}

structs! {
    /// Where a value for deoptimisation is: in `bits`, or at `offset`, as a reference or as eight zero-extended bytes.
    struct ValuePlace = "chordal_deopt_value" {
        is_constant: bool,
        is_reference: bool,
        offset: i32,
        bits: u64,
    }
}

#[repr(transparent)]
struct Visitor(Option<extern "C" fn(frame: &Frame, data: *mut c_void)>);

impl CType for Visitor {
    fn spell(header: &mut Header) -> String {
        header.declare("chordal_frame_visitor", &[" `frame` is valid during the call."], |header| {
            format!("typedef void (*chordal_frame_visitor)({}, void *data);", header.declarator::<&Frame>("frame"))
        })
    }
}

impl From<DeoptValue<i32>> for ValuePlace {
    fn from(value: DeoptValue<i32>) -> ValuePlace {
        let in_frame = ValuePlace { is_constant: false, is_reference: false, offset: 0, bits: 0 };
        match value {
            DeoptValue::Constant(bits) => ValuePlace { is_constant: true, bits, ..in_frame },
            DeoptValue::Bits(offset) => ValuePlace { offset, ..in_frame },
            DeoptValue::Reference(offset) => ValuePlace { is_reference: true, offset, ..in_frame },
        }
    }
}

/// Hands an element of a list to C, and says whether there was one.
fn give<T>(element: Option<T>, out: Out<T>) -> bool {
    element.zip(out).map(|(element, out)| out.write(element)).is_some()
}

exports! {
    //! Stack maps; docs/gc.md is the guide. Any number of threads may find and walk at once. A list is read by index,
    //! until that gives null or false.

    fn chordal_stack_maps_new(maps: Out<Box<StackMaps>>) -> Status {
        status(|| required(maps).map(|maps| _ = maps.write(Box::default())))
    }

    fn chordal_stack_maps_free(_maps: Option<Box<StackMaps>>) {}

    /// The JIT's code then stays until `maps` is freed too.
    fn chordal_stack_maps_add_jit(maps: Option<&mut StackMaps>, jit: Option<&Jit>) -> Status {
        status(|| {
            required(maps)?.add_jit(required(jit)?);
            Ok(())
        })
    }

    /// Takes the addresses of `__start_chordal_stack_maps` and `__stop_chordal_stack_maps` in a file that stays loaded.
    fn chordal_stack_maps_add_section(maps: Option<&mut StackMaps>, start: *const (), end: *const ()) -> Status {
        // SAFETY: the header asks for the ends of that section.
        status(|| Ok(unsafe { required(maps)?.add_section(start.cast()..end.cast()) }?))
    }

    fn chordal_stack_maps_walk(maps: Option<&StackMaps>, visit: Visitor, data: *mut c_void) -> Status {
        status(|| {
            let visit = required(visit.0)?;
            Ok(required(maps)?.walk(|frame| visit(frame, data))?)
        })
    }

    fn chordal_frame_return_address(frame: Option<&Frame>) -> usize {
        frame.map_or(0, Frame::return_address)
    }

    /// The address of a word that holds a reference.
    fn chordal_frame_root(frame: Option<&Frame>, index: usize) -> *mut c_void {
        frame.and_then(|frame| frame.roots().nth(index)).unwrap_or_default().cast()
    }

    fn chordal_frame_value(frame: Option<&Frame>, index: usize, bits: Out<u64>) -> bool {
        give(frame.and_then(|frame| frame.values().nth(index)), bits)
    }

    /// Gives null if the call has no map.
    fn chordal_stack_maps_find(maps: Option<&StackMaps>, return_address: usize, map: Out<Option<Box<StackMap>>>) -> Status {
        status(|| {
            required(map)?.write(required(maps)?.find(return_address).map(Box::new));
            Ok(())
        })
    }

    fn chordal_stack_map_base_register(map: Option<&StackMap>) -> u16 {
        map.map_or(0, StackMap::base_register)
    }

    fn chordal_stack_map_root(map: Option<&StackMap>, index: usize, offset: Out<i32>) -> bool {
        give(map.and_then(|map| map.roots().nth(index)), offset)
    }

    fn chordal_stack_map_value(map: Option<&StackMap>, index: usize, value: Out<ValuePlace>) -> bool {
        give(map.and_then(|map| map.values().nth(index)).map(ValuePlace::from), value)
    }

    fn chordal_stack_map_free(_map: Option<Box<StackMap>>) {}
}
