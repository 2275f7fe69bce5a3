//! The constants of the module and of each function. They may refer forward, so all but small integers are kept as
//! records, and taken apart where they are used.

use super::bits::signed;
use super::pool::Pool;
use super::skim::{Items, block};
use super::stream::{Operands, Step, Stream};
use super::types::TypeTable;
use super::{damaged, unknown};
use crate::llvm::data::Limbs;
use crate::llvm::fault::{Result, unsupported};
use crate::llvm::scope::GlobalId;
use crate::llvm::types::Ty;
use chordal_ir::Type;
use smallvec::smallvec;

const SET_TYPE: u64 = 1;
const NULL: u64 = 2;
const UNDEF: u64 = 3;
const INTEGER: u64 = 4;
const WIDE_INTEGER: u64 = 5;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const STRING: u64 = 8;
/// Without the zero at its end.
const C_STRING: u64 = 9;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const OLD_ADDRESS: u64 = 12;
const SELECT: u64 = 13;
const EXTRACT_LANE: u64 = 14;
const INSERT_LANE: u64 = 15;
const SHUFFLE: u64 = 16;
const COMPARE: u64 = 17;
const RESIZING_SHUFFLE: u64 = 19;
const OLD_ADDRESS_IN_BOUNDS: u64 = 20;
const BLOCK_ADDRESS: u64 = 21;
const DATA: u64 = 22;
const OLD_ADDRESS_IN_RANGE: u64 = 24;
const NEGATE: u64 = 25;
const POISON: u64 = 26;
const DSO_LOCAL_EQUIVALENT: u64 = 27;
const NO_CFI: u64 = 29;
const ASSEMBLY: u64 = 30;
const ADDRESS_IN_RANGE: u64 = 31;
const ADDRESS: u64 = 32;
const SIGNED_POINTER: u64 = 33;
const SIGNED_POINTER_WITH_SYMBOL: u64 = 34;

/// What a constant is. Other constants are named by their numbers as values.
pub enum Form<'a> {
    Global(GlobalId),
    /// The address of a function, under another name.
    Same(u64),
    Label {
        function: u64,
        block: u64,
    },
    Zero,
    Undefined,
    /// One of at most 64 bits. It fills each lane of a vector, as the next does.
    Integer(i64),
    /// As many as its type needs.
    Bits(Limbs),
    Bytes(&'a [u8]),
    /// The bits of each element.
    Numbers(&'a [u64]),
    Members(&'a [u64]),
    Binary {
        opcode: u64,
        operands: [u64; 2],
        flags: u64,
    },
    Negate(u64),
    Cast {
        opcode: u64,
        operand: u64,
    },
    Compare {
        operands: [u64; 2],
        condition: u64,
    },
    /// The condition comes first.
    Select([u64; 3]),
    Lane {
        vector: u64,
        lane: Option<u64>,
        index: u64,
    },
    Shuffle([u64; 3]),
    /// Each operand comes after its type.
    Address {
        ty: u64,
        flags: u64,
        operands: &'a [[u64; 2]],
    },
    Assembly(Operands<'a>),
}

#[derive(Clone, Copy)]
enum Constant {
    /// An integer of at most 64 bits, as most are.
    Small(Type, i64),
    Other(Record),
}

#[derive(Clone, Copy)]
struct Record {
    code: u32,
    ty: u32,
    /// Its operands, or its bytes.
    start: u32,
    end: u32,
}

/// Where the constants of one function are, or those of the module.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The number of the first as a value.
    pub first_id: u32,
    pub count: u32,
    start: u32,
}

#[derive(Default)]
pub struct Constants {
    /// The first values are the globals. They are filled in when they are declared.
    pub globals: Vec<GlobalId>,
    /// Those of the module follow.
    pub module: Frame,
    list: Vec<Constant>,
    operands: Pool<u64>,
    bytes: Pool<u8>,
}

impl Constants {
    pub fn read(items: &Items, types: &TypeTable) -> Result<Constants> {
        let mut constants = Constants::default();
        let mut module = constants.start_frame(items.globals.len() as u32);
        items.all(block::CONSTANTS).try_for_each(|stream| constants.read_block(stream, &mut module, types))?;
        Ok(Constants { module, ..constants })
    }

    pub fn start_frame(&self, first_id: u32) -> Frame {
        Frame { first_id, count: 0, start: self.list.len() as u32 }
    }

    /// Adds to the last frame.
    pub fn read_block(&mut self, mut stream: Stream, frame: &mut Frame, types: &TypeTable) -> Result<()> {
        let (mut ty, mut small) = (u32::MAX, None);
        loop {
            let code = match stream.step()? {
                Step::End => break,
                Step::Block(_) => return damaged("a block stands among constants"),
                Step::Record(code) => code,
            };
            let (start, end) = if let STRING | C_STRING = code {
                let start = self.bytes.len();
                stream.operands(&mut self.bytes)?;
                self.bytes.grow(usize::from(code == C_STRING)).fill(0);
                (start, self.bytes.len())
            } else {
                let start = self.operands.len();
                stream.operands(&mut self.operands)?;
                (start, self.operands.len())
            };
            if code == SET_TYPE {
                ty = Operands(&self.operands[start..]).next()?.try_into().unwrap_or(u32::MAX);
                small = match types.get(ty.into()) {
                    Ok(Ty::Plain(int)) if int.is_int() && int.int_bits() <= 64 => Some(int),
                    _ => None,
                };
                self.operands.truncate(start);
            } else if let (INTEGER | NULL, Some(int)) = (code, small) {
                self.list.push(Constant::Small(int, signed(Operands(&self.operands[start..]).optional())));
                self.operands.truncate(start);
            } else if let Ok(end) = u32::try_from(end) {
                self.list.push(Constant::Other(Record {
                    code: code.try_into().unwrap_or(u32::MAX),
                    ty,
                    start: start as u32,
                    end,
                }));
            } else {
                return damaged("its constants are too many");
            }
        }
        frame.count = self.list.len() as u32 - frame.start;
        Ok(())
    }

    /// The number of the module's values.
    pub fn module_end(&self) -> u32 {
        self.module.first_id + self.module.count
    }

    #[inline(always)]
    fn find(&self, id: u64, frame: Frame) -> Option<&Constant> {
        let frame = if id < frame.first_id.into() { self.module } else { frame };
        let index = id.wrapping_sub(frame.first_id.into());
        if index < frame.count.into() { self.list.get(frame.start as usize + index as usize) } else { None }
    }

    /// The type and the value of an integer of at most 64 bits, if that is what this is.
    #[inline(always)]
    pub fn small(&self, id: u64, frame: Frame) -> Option<(Type, i64)> {
        if let Constant::Small(ty, number) = *self.find(id, frame)? { Some((ty, number)) } else { None }
    }

    #[inline(always)]
    pub fn global(&self, id: u64) -> Option<GlobalId> {
        self.globals.get(usize::try_from(id).ok()?).copied()
    }

    /// Whether a value is a constant, in a function with this frame.
    #[inline(always)]
    pub fn has(&self, id: u64, frame: Frame) -> bool {
        id < self.module_end().into() || id.wrapping_sub(frame.first_id.into()) < frame.count.into()
    }

    /// The function and the block of each `blockaddress`.
    pub fn labels(&self) -> impl Iterator<Item = Result<[u64; 2]>> {
        self.list.iter().filter_map(|constant| match *constant {
            Constant::Other(record) if u64::from(record.code) == BLOCK_ADDRESS => {
                Some(self.operands_of(record).take().map(|[_, function, block]| [function, block]))
            }
            _ => None,
        })
    }

    #[inline(always)]
    fn operands_of(&self, record: Record) -> Operands<'_> {
        Operands(self.operands.part(record.start, record.end))
    }

    /// The type and the bits of a value, if it is a number or a null pointer of at most 128 bits.
    #[inline]
    pub fn scalar(&self, id: u64, frame: Frame, types: &TypeTable) -> Option<(Type, [u64; 2])> {
        self.find(id, frame)?;
        match self.get(id, frame, types).ok()? {
            (Ty::Plain(ty), _) if ty.is_vector() || ty == Type::VOID || ty.bits(Type::I64) > 128 => None,
            (Ty::Plain(ty), Form::Zero) => Some((ty, [0, 0])),
            (Ty::Plain(ty), Form::Integer(number)) => Some((ty, [number as u64, (number >> 63) as u64])),
            (Ty::Plain(ty), Form::Bits(limbs)) => Some((ty, [limbs[0], limbs.get(1).copied().unwrap_or(0)])),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn get(&self, id: u64, frame: Frame, types: &TypeTable) -> Result<(Ty, Form<'_>)> {
        if let Some(global) = self.global(id) {
            return Ok((Ty::PTR, Form::Global(global)));
        }
        let record = match self.find(id, frame) {
            Some(&Constant::Small(ty, number)) => return Ok((Ty::Plain(ty), Form::Integer(number))),
            Some(&Constant::Other(record)) => record,
            None => return damaged("a constant is not defined"),
        };
        let (ty, code) = (types.get(record.ty.into())?, record.code.into());
        let lane = if let Ty::Plain(plain) = ty { plain.element() } else { Type::VOID };
        let form = match code {
            NULL => Form::Zero,
            UNDEF | POISON => Form::Undefined,
            STRING | C_STRING => Form::Bytes(self.bytes.part(record.start, record.end)),
            INTEGER if lane.is_int() && lane.int_bits() <= 64 => {
                Form::Integer(signed(self.operands_of(record).next()?))
            }
            INTEGER | WIDE_INTEGER | FLOAT => Form::Bits(bits(code, lane, self.operands_of(record))?),
            _ => composite(code, self.operands_of(record))?,
        };
        Ok((ty, form))
    }
}

fn bits(code: u64, ty: Type, Operands(words): Operands) -> Result<Limbs> {
    Ok(match (code, ty, words) {
        (FLOAT, Type::F16 | Type::F32 | Type::F64, &[only]) => smallvec![only],
        // The first word has the sign, the exponent, and the top of the fraction.
        (FLOAT, Type::F80, &[high, low]) => smallvec![high << 16 | low & 0xffff, high >> 48],
        (FLOAT, Type::F128, &[low, high]) => smallvec![low, high],
        (INTEGER | WIDE_INTEGER, ..) if ty.is_int() => {
            let fill = words.first().filter(|_| code == INTEGER).map_or(0, |&only| signed(only) >> 63);
            let limbs = words.iter().map(|&word| signed(word)).chain(std::iter::repeat(fill));
            limbs.map(|limb| limb as u64).take(ty.int_bits().div_ceil(64) as usize).collect()
        }
        _ => return damaged("a number does not fit its type"),
    })
}

fn composite(code: u64, mut operands: Operands<'_>) -> Result<Form<'_>> {
    Ok(match code {
        AGGREGATE => Form::Members(operands.0),
        DATA => Form::Numbers(operands.0),
        DSO_LOCAL_EQUIVALENT | NO_CFI => Form::Same(operands.take::<2>()?[1]),
        BLOCK_ADDRESS => operands.take().map(|[_, function, block]| Form::Label { function, block })?,
        BINARY => operands.take().map(|[opcode, a, b]| Form::Binary {
            opcode,
            operands: [a, b],
            flags: operands.optional(),
        })?,
        NEGATE => Form::Negate(operands.take::<2>()?[1]),
        CAST => operands.take().map(|[opcode, _, operand]| Form::Cast { opcode, operand })?,
        COMPARE => operands.take().map(|[_, a, b, condition]| Form::Compare { operands: [a, b], condition })?,
        SELECT => Form::Select(operands.take()?),
        EXTRACT_LANE => operands.take().map(|[_, vector, _, index]| Form::Lane { vector, lane: None, index })?,
        INSERT_LANE => {
            operands.take().map(|[vector, lane, _, index]| Form::Lane { vector, lane: Some(lane), index })?
        }
        SHUFFLE => Form::Shuffle(operands.take()?),
        RESIZING_SHUFFLE => operands.take().map(|[_, a, b, mask]| Form::Shuffle([a, b, mask]))?,
        ADDRESS | ADDRESS_IN_RANGE | OLD_ADDRESS | OLD_ADDRESS_IN_BOUNDS | OLD_ADDRESS_IN_RANGE => {
            let ty = operands.next()?;
            let flags = match code {
                OLD_ADDRESS => 0,
                OLD_ADDRESS_IN_BOUNDS => 1,
                OLD_ADDRESS_IN_RANGE => operands.next()? & 1,
                _ => operands.next()?,
            };
            if code == ADDRESS_IN_RANGE {
                let bits = operands.next()?;
                operands.skip_range(bits)?;
            }
            let (operands @ [_, ..], []) = operands.0.as_chunks() else {
                return damaged("an address lacks an operand");
            };
            Form::Address { ty, flags, operands }
        }
        ASSEMBLY => Form::Assembly(operands),
        SIGNED_POINTER | SIGNED_POINTER_WITH_SYMBOL => return unsupported(0, "constant", "ptrauth"),
        _ => return unknown("constant record", code),
    })
}
