//! An order of bytes, and the shapes that it can have.

use crate::x86::modifiers::Width::{self, W8, W16, W32, W64};
use crate::x86::select::vector::bits::{HALF, WHOLE};
use smallvec::SmallVec;

/// A byte of one of two inputs, as [`Order::pick`] numbers them; or one of these two.
pub type Pick = u8;
pub const ZERO: Pick = 0xfe;
pub const ANY: Pick = 0xff;

/// For each lane, the pick of its first byte.
pub type Lanes = SmallVec<[Pick; WHOLE]>;

/// What each byte of a result of 16 or 32 bytes is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    picks: [Pick; WHOLE],
    pub len: usize,
}

/// What an input of an instruction must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Free,
    Zero,
    Input(usize),
}

pub fn input_of(pick: Pick) -> usize {
    usize::from(pick) / WHOLE
}

pub fn byte_of(pick: Pick) -> usize {
    usize::from(pick) % WHOLE
}

/// Makes `known` agree with `pick`, if it can.
pub fn unify(known: &mut Pick, pick: Pick) -> Option<()> {
    if *known == ANY {
        *known = pick;
    }
    (*known == pick || pick == ANY).then_some(())
}

impl std::ops::Index<usize> for Order {
    type Output = Pick;

    fn index(&self, at: usize) -> &Pick {
        &self.picks[at]
    }
}

impl std::ops::IndexMut<usize> for Order {
    fn index_mut(&mut self, at: usize) -> &mut Pick {
        &mut self.picks[at]
    }
}

impl Order {
    pub fn pick(input: usize, byte: usize) -> Pick {
        (input * WHOLE + byte) as Pick
    }

    pub fn new(len: usize, mut pick: impl FnMut(usize) -> Pick) -> Order {
        Order { picks: std::array::from_fn(|at| if at < len { pick(at) } else { ANY }), len }
    }

    /// From the pick of the first byte of each lane.
    pub fn of_lanes(len: usize, lane_bytes: usize, lane: impl Fn(usize) -> Pick) -> Order {
        Order::new(len, |at| match lane(at / lane_bytes) {
            pick @ (ANY | ZERO) => pick,
            first => first + (at % lane_bytes) as Pick,
        })
    }

    /// With each pick from an input changed. `change` gets its position too.
    pub fn map(self, mut change: impl FnMut(usize, Pick) -> Pick) -> Order {
        Order::new(self.len, |at| if self[at] < ZERO { change(at, self[at]) } else { self[at] })
    }

    pub fn without_zeros(self) -> Order {
        Order::new(self.len, |at| if self[at] == ZERO { ANY } else { self[at] })
    }

    /// Without an upper half that does not matter.
    pub fn shortened(self) -> Order {
        Order { len: if self.picks[HALF..] == [ANY; HALF] { HALF } else { WHOLE }, ..self }
    }

    pub fn lengthened(self) -> Order {
        Order { len: WHOLE, ..self }
    }

    /// The positions that take a byte of an input, with their picks.
    pub fn taken(self) -> impl Iterator<Item = (usize, Pick)> + Clone {
        (0..self.len).map(move |at| (at, self[at])).filter(|&(_, pick)| pick < ZERO)
    }

    /// Whether each pick that matters passes a test, which gets its position too.
    pub fn all(&self, mut test: impl FnMut(usize, Pick) -> bool) -> bool {
        self.picks[..self.len].iter().enumerate().all(|(at, &pick)| pick == ANY || test(at, pick))
    }

    /// Which inputs give bytes.
    pub fn inputs(self) -> [bool; 2] {
        [0, 1].map(|input| self.taken().any(|(_, pick)| input_of(pick) == input))
    }

    pub fn only_input(self) -> Option<usize> {
        match self.inputs() {
            [first, second] if first != second => Some(usize::from(second)),
            _ => None,
        }
    }

    pub fn has_zeros(&self) -> bool {
        self.picks.contains(&ZERO)
    }

    /// Whether a byte goes from one half to the other.
    pub fn crosses(self) -> bool {
        self.taken().any(|(at, pick)| byte_of(pick) / HALF != at / HALF)
    }

    /// The same order in lanes of this many bytes, if it keeps them whole.
    pub fn lanes(&self, bytes: usize) -> Option<Lanes> {
        let lane = |picks: &[Pick]| {
            let mut first = ANY;
            for (at, &pick) in picks.iter().enumerate() {
                let is_aligned = pick >= ZERO || usize::from(pick) % bytes == at;
                unify(&mut first, if pick >= ZERO { pick } else { pick.wrapping_sub(at as Pick) })
                    .filter(|_| is_aligned)?;
            }
            Some(first)
        };
        self.picks[..self.len].chunks(bytes).map(lane).collect()
    }

    /// The lanes of one half, if each half does the same with its own bytes. The order must not cross.
    pub fn repeated(&self, bytes: usize) -> Option<Lanes> {
        let mut lanes = self.lanes(bytes)?;
        let (lower, upper) = lanes.split_at_mut(HALF / bytes);
        for (known, &mut pick) in lower.iter_mut().zip(upper) {
            unify(known, if pick >= ZERO { pick } else { pick - HALF as Pick })?;
        }
        lanes.truncate(HALF / bytes);
        Some(lanes)
    }

    /// The inputs with which an instruction gives this order. `does` gives its picks for the lower half, and in the
    /// upper it does the same.
    pub fn bind(&self, does: impl Fn(usize) -> Pick) -> Option<[Binding; 2]> {
        let mut bindings = [Binding::Free; 2];
        let fits = self.all(|at, pick| {
            let done = does(at % HALF);
            let needed = match pick {
                _ if done >= ZERO => return done == pick,
                ZERO => Binding::Zero,
                _ if byte_of(pick) == byte_of(done) + at / HALF * HALF => Binding::Input(input_of(pick)),
                _ => return false,
            };
            let known = std::mem::replace(&mut bindings[input_of(done)], needed);
            known == needed || known == Binding::Free
        });
        fits.then_some(bindings)
    }

    /// The order of one input, counted from the byte that it starts with; and that byte.
    pub fn rebased(self) -> Option<(Order, usize)> {
        let start = self.taken().map(|(_, pick)| pick).min()?;
        Some((self.map(|_, pick| pick - start).shortened(), start.into()))
    }

    /// How many bytes a plain load must read, if it gives this order of the first input.
    pub fn as_prefix(self) -> Option<usize> {
        let is_prefix =
            |bytes| self.all(|at, pick| if at < bytes { usize::from(pick) == at } else { pick == ZERO && at < HALF });
        [4, 8, HALF].into_iter().find(|&bytes| is_prefix(bytes))
    }

    /// The size of the first input's first lane, if that is in every lane.
    pub fn as_broadcast(self) -> Option<usize> {
        let sizes = [HALF, 8, 4, 2, 1].into_iter().filter(|&bytes| bytes < self.len);
        sizes.rev().find(|&bytes| self.all(|at, pick| usize::from(pick) == at % bytes))
    }

    /// The two widths, if it extends the first lanes of the first input with zeros.
    pub fn as_extension(self) -> Option<(Width, Width)> {
        [(W8, W16), (W16, W32), (W32, W64), (W8, W32), (W16, W64), (W8, W64)].into_iter().find(|(from, to)| {
            let (from, to) = (from.bytes() as usize, to.bytes() as usize);
            self.all(
                |at, pick| if at % to < from { usize::from(pick) == at / to * from + at % to } else { pick == ZERO },
            )
        })
    }
}
