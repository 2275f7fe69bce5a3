//! How the cells of a step are loaded and stored.
//!
//! A *window* is one stride's bytes of a stream, as equal elements: its *members*. A step accesses the windows of all
//! its trips at once, and shuffles part the members or join them.

use super::Setting;
use super::body::Body;
use super::streams::{Cell, Memory};
use crate::alias::Object;
use crate::remarks::Obstacle;
use chordal_ir::{Access, Symbol, Type};
use smallvec::SmallVec;

/// Up to this many members are loaded whichever of them are used.
const FEW_MEMBERS: u32 = 4;
/// Up to this many are, if half are used.
const MOST_MEMBERS: i64 = 32;

pub(super) struct Window {
    pub stream: usize,
    /// Of its lowest byte.
    pub offset: i64,
    pub element: Type,
    /// The cell of each member, if that is accessed.
    pub members: SmallVec<[Option<usize>; 4]>,
    pub access: Access,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Whole,
    /// It has one member, which only some trips access.
    Masked,
    /// It is one cell, and each trip's is accessed by itself.
    Scattered,
}

#[derive(Default)]
pub(super) struct Windows {
    pub loaded: Vec<Window>,
    pub stored: Vec<Window>,
    /// Some window reaches into the next trip's bytes, so steps must leave the last trip to the loop.
    pub needs_next_trip: bool,
    /// The cells that are loaded on all trips though only some ask, provided that they stay in this variable.
    pub speculated: Vec<(usize, Symbol, u64)>,
}

impl Windows {
    pub fn of(setting: Setting, body: &Body, memory: &Memory) -> Result<Windows, Obstacle> {
        let mut windows = Windows::default();
        let mut cells: Vec<usize> = (0..memory.cells.len()).collect();
        // The order in which the loop comes to their addresses.
        cells.sort_by_key(|&at| memory.cells[at].offset * memory.stride(&memory.cells[at]).signum());
        cells.retain(|&at| memory.stride(&memory.cells[at]) != 0);
        for window in group(memory, cells.iter().copied().filter(|&at| memory.cells[at].loads.exist())) {
            windows.add_loaded(setting, memory, window)?;
        }
        for window in group(memory, cells.iter().copied().filter(|&at| memory.cells[at].stores.exist())) {
            let is_always = |at: &usize| body.always_passes(memory.cells[*at].stores.blocks);
            match window.members.iter().flatten().all(is_always) {
                true if window.members.iter().all(Option::is_some) => windows.stored.push(window),
                true => windows.stored.extend(window.scattered(memory)),
                false if window.members.len() == 1 && window.form == Form::Whole => {
                    windows.stored.push(Window { form: Form::Masked, ..window });
                }
                false => return Err(Obstacle::ConditionalStore),
            }
        }
        Ok(windows)
    }

    fn add_loaded(&mut self, setting: Setting, memory: &Memory, mut window: Window) -> Result<(), Obstacle> {
        let (count, used) = (window.members.len() as u32, window.members.iter().flatten().count() as u32);
        let is_certain = |member: &Option<usize>| member.is_some_and(|at| memory.cells[at].is_certain);
        let (mut near, mut far) = (&window.members[0], &window.members[count as usize - 1]);
        if memory.streams[window.stream].stride < 0 {
            std::mem::swap(&mut near, &mut far);
        }
        if count > FEW_MEMBERS && 2 * used < count || window.form == Form::Scattered {
            if !window.members.iter().filter(|member| member.is_some()).all(is_certain) {
                return Err(Obstacle::ConditionalLoad);
            }
            self.loaded.extend(window.scattered(memory));
            return Ok(());
        }
        match (is_certain(near), *near) {
            // What lies between two bytes of an object is there too.
            (true, _) => self.needs_next_trip |= !is_certain(far),
            (false, Some(at)) if count == 1 => {
                match variable_of(setting, &memory.cells[at]) {
                    Some((symbol, size)) => self.speculated.push((at, symbol, size)),
                    None => window.form = Form::Masked,
                }
                window.access = window.access.with_align(1);
            }
            _ => return Err(Obstacle::ConditionalLoad),
        }
        self.loaded.push(window);
        Ok(())
    }

    /// The window of a cell that is loaded, and its place there.
    pub fn member(&self, cell: usize) -> (usize, u8) {
        let find =
            |(at, window): (usize, &Window)| Some((at, window.members.iter().position(|&it| it == Some(cell))? as u8));
        self.loaded.iter().enumerate().find_map(find).expect("each cell that is loaded has a window")
    }
}

/// The variable that a cell is in, and its size.
fn variable_of(setting: Setting, cell: &Cell) -> Option<(Symbol, u64)> {
    let Object::Global(symbol) = cell.loads.all[0].1.object else { return None };
    let size = (*setting.context.facts.sizes.get(symbol)?)?;
    setting.context.symbol(symbol).tls.is_none().then_some((symbol, size))
}

/// Puts cells in windows. The first of each window is the one at its near end.
fn group(memory: &Memory, cells: impl Iterator<Item = usize>) -> Vec<Window> {
    let mut windows: Vec<Window> = Vec::new();
    for at in cells {
        let (cell, stride) = (&memory.cells[at], memory.stride(&memory.cells[at]));
        let count = stride.abs() / cell.bytes;
        if stride % cell.bytes != 0 || count > MOST_MEMBERS {
            windows.push(Window::of_cell(cell, at, Form::Scattered));
            continue;
        }
        let slot = |window: &Window| {
            let distance = cell.offset - window.offset;
            let fits =
                window.stream == cell.stream && window.form == Form::Whole && window.members.len() as i64 == count;
            (fits && distance % cell.bytes == 0 && (0..stride.abs()).contains(&distance))
                .then_some(distance / cell.bytes)
        };
        let (window, member) = match windows.iter().enumerate().find_map(|(at, window)| Some((at, slot(window)?))) {
            Some((known, member)) => (&mut windows[known], member),
            None => {
                let member = if stride < 0 { count - 1 } else { 0 };
                let (offset, members) = (cell.offset - member * cell.bytes, SmallVec::from_elem(None, count as usize));
                (windows.push_mut(Window { offset, members, ..Window::of_cell(cell, at, Form::Whole) }), member)
            }
        };
        window.members[member as usize] = Some(at);
        if count > 1 {
            window.access = Access::aligned(window.access.align().min(cell.access.align()).into());
        }
    }
    windows
}

impl Window {
    fn of_cell(cell: &Cell, at: usize, form: Form) -> Window {
        let members = SmallVec::from_elem(Some(at), 1);
        Window { stream: cell.stream, offset: cell.offset, element: cell.ty, members, access: cell.access, form }
    }

    fn scattered<'w>(&'w self, memory: &'w Memory) -> impl Iterator<Item = Window> + 'w {
        self.members.iter().flatten().map(|&at| Window::of_cell(&memory.cells[at], at, Form::Scattered))
    }

    pub fn count(&self) -> u32 {
        self.members.len() as u32
    }
}
