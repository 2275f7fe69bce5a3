//! What became of each loop, in words for its author.

use chordal_base::SourcePos;
use chordal_ir::{Function, Location, Symbol};
use std::fmt;

/// What was done with one loop, or the first reason found why it was not vectorised.
#[derive(Clone, Debug)]
pub struct Remark {
    pub function: Symbol,
    /// The place in the source, if the input has such places.
    pub location: Option<Location>,
    /// For a loop of another file, such as a library's: the call in the function's own file that has brought it here.
    pub call: Option<Location>,
    pub outcome: Outcome,
}

impl Remark {
    pub(crate) fn new(function: &Function, place: SourcePos, outcome: Outcome) -> Remark {
        let at = |position: SourcePos| function.locations.get(position).copied();
        let frames = || std::iter::successors(at(place), |inner| at(inner.inlined_at));
        let own_file = frames().last().map(|outermost| outermost.file);
        let call = frames().find(|frame| Some(frame.file) == own_file).filter(|&frame| Some(frame) != at(place));
        Remark { function: function.symbol, location: at(place), call, outcome }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Vectorised { trips: u32, has_checks: bool },
    Searches { trips: u32 },
    Unrolled { trips: u32 },
    Replaced(&'static str),
    Left(Obstacle),
}

/// Why a loop stays scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoVectors,
    OptimisedForSize,
    Cold,
    InnerLoop,
    TooLarge,
    SeveralWays,
    Call,
    Volatile,
    Division,
    StrictFloats,
    Operation(&'static str),
    AlreadyVectors,
    Type,
    Uncounted,
    FewTrips,
    LeavesAndDoesMore,
    LeavesWithSeveralArrays,
    Address,
    VariableStride,
    IndexedStore,
    IndexedLoad,
    /// By this many trips.
    Dependence(u32),
    Overlap,
    TooManyChecks,
    ConditionalLoad,
    ConditionalStore,
    Carried,
    RunningValue,
    FloatOrder,
    Costly,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Outcome::Vectorised { trips, has_checks: false } => write!(f, "vectorised, {trips} trips at a time"),
            Outcome::Vectorised { trips, .. } => {
                write!(f, "vectorised, {trips} trips at a time, after a test of its addresses")
            }
            Outcome::Searches { trips } => write!(f, "vectorised as a search, {trips} trips at a time"),
            Outcome::Unrolled { trips } => write!(f, "unrolled: it has only {trips} trips"),
            Outcome::Replaced(by) => write!(f, "replaced by {by}"),
            Outcome::Left(obstacle) => write!(f, "not vectorised: {obstacle}"),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Obstacle::*;
        f.write_str(match *self {
            NoVectors => "the target has no vector registers here",
            OptimisedForSize => "its function is cold or is optimised for size",
            Cold => "the way to it is unlikely",
            InnerLoop => "it has a loop inside it, and only innermost loops are vectorised",
            TooLarge => "its body is too large; split it into several loops",
            SeveralWays => "it goes round in several ways that step differently; step the counter in one place",
            Call => "it calls a function; make that inlinable, or for `sqrt` pass `-fno-math-errno`",
            StrictFloats => "it heeds the floating-point environment; drop `-frounding-math` or `-ftrapping-math`",
            Volatile => "it has a volatile or atomic access",
            Division => "it divides integers by what is no constant; divide by a constant, or in floating point",
            Operation(name) => {
                return write!(f, "it has a `{name}`, which vectors cannot do; move that out of the loop");
            }
            AlreadyVectors => "it works on vectors already",
            Type => "it has a type that no lane has; use integers of 8 to 64 bits, `float` or `double`",
            Uncounted => {
                "its trips cannot be counted before it starts; step a counter by a constant, up to a local bound"
            }
            FewTrips => "it has too few trips",
            LeavesAndDoesMore => {
                "it may leave early, and also stores or accumulates; search first, in a loop of its own"
            }
            LeavesWithSeveralArrays => {
                "it may leave early, so reading ahead is safe only with one load a trip, upwards through one array"
            }
            Address => "an address does not step evenly; use a signed or a pointer-sized index, and a local pointer",
            VariableStride => {
                "an address steps by what is no constant; make the loop over adjacent elements the inner one"
            }
            IndexedStore => "it stores at an index that it computes or loads, so two trips may hit one place",
            IndexedLoad => "it loads at a computed index from what it may also store to; pass `restrict` parameters",
            Dependence(1) => "a trip reads or overwrites what the one before it has written",
            Dependence(trips) => return write!(f, "a trip reads or overwrites what was written {trips} trips before"),
            Overlap => "one trip accesses the same bytes with different sizes",
            TooManyChecks => "too many of its arrays may overlap; pass them as `restrict` parameters",
            ConditionalLoad => "it loads only under a condition; load before the test, if the element is always there",
            ConditionalStore => "it stores only under a condition; store on every trip, the old value if need be",
            Carried => {
                "a value depends on its own last one, and is not just a sum, product, extreme or logic of numbers"
            }
            RunningValue => "it uses a running sum, minimum or the like before the loop is done",
            FloatOrder => "it would combine floats in another order; allow that with `-ffast-math` or a like flag",
            Costly => {
                "vectors would be no faster; adjacent elements of one size, and a newer processor, make them cheaper"
            }
        })
    }
}
