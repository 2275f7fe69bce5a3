//! The builder. Most of this file is a table: each row is an exported function, and the Rust call that it makes.

use crate::convert::{Array, Choice, ConstantKind, Out, Text, required};
use crate::debug::{Enumerator, PlaceKind, enumerators};
use crate::error::{Failure, Status, guard, status};
use chordal::{
    Arch, Binary, Block, Builder, Comparison, Constant, DebugType, Global, Linkage, Module, Ordering, Signature,
    Storage, Type, Unary, Update, Value, Variable,
};
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;

/// In the header's order.
const SCALARS: [Type; 18] = {
    use Type::*;
    [Void, Bool, I8, U8, I16, U16, I32, U32, I64, U64, I128, U128, Isize, Usize, F32, F64, LongDouble, Ptr]
};
/// No type nests deeper, and a constant that contains itself must not overflow the stack.
const MOST_CONSTANT_DEPTH: u32 = 256;

pub(crate) struct State {
    builder: Builder,
    types: Types,
    /// The first misuse, if the Rust builder never saw it.
    misuse: Option<String>,
}

/// The aggregates that have been made. Their numbers start at a random one, so that another builder's are refused.
struct Types {
    first: u64,
    aggregates: Vec<Type>,
}

#[repr(C)]
struct Handle<T>(u64, PhantomData<T>);

macro_rules! handles {
    ($($type:ident)*) => {$(
        impl Handle<$type> {
            fn get(&self) -> $type {
                $type::from_bits(self.0)
            }
        }

        impl From<$type> for Handle<$type> {
            fn from(handle: $type) -> Self {
                Handle(handle.to_bits(), PhantomData)
            }
        }
    )*};
}

handles!(Value Variable Block Global DebugType);

type D = Handle<DebugType>;

#[repr(C)]
struct RawSignature<'a> {
    params: Array<'a, u64>,
    param_count: usize,
    result: u64,
    variadic: bool,
}

#[repr(C)]
struct RawConstant<'a> {
    kind: Choice<ConstantKind>,
    integer: i64,
    real: f64,
    global: Handle<Global>,
    data: Array<'a, u8>,
    count: usize,
}

#[repr(C)]
struct Case {
    value: i64,
    to: Handle<Block>,
}

impl Types {
    fn get(&self, number: u64) -> Result<Type, Failure> {
        let at = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        let found = SCALARS.get(at(number)).cloned();
        required(found.or_else(|| self.aggregates.get(at(number.wrapping_sub(self.first))).cloned()))
            .map_err(|_| "a type belongs to another builder".into())
    }

    fn list(&self, numbers: &[u64]) -> Result<Vec<Type>, Failure> {
        numbers.iter().map(|&number| self.get(number)).collect()
    }

    fn add(&mut self, aggregate: Type) -> u64 {
        self.aggregates.push(aggregate);
        self.first + self.aggregates.len() as u64 - 1
    }

    fn signature(&self, raw: Option<&RawSignature>) -> Result<Signature, Failure> {
        let raw = required(raw)?;
        let signature = Signature::new(self.list(raw.params.get(raw.param_count)?)?, self.get(raw.result)?);
        Ok(if raw.variadic { signature.variadic() } else { signature })
    }
}

fn values(array: Array<Handle<Value>>, count: usize) -> Result<Vec<Value>, Failure> {
    Ok(array.get(count)?.iter().map(Handle::<Value>::get).collect())
}

fn constant(raw: &RawConstant, depth: u32) -> Result<Constant, Failure> {
    Ok(match raw.kind.get()? {
        _ if depth > MOST_CONSTANT_DEPTH => return Err("the constant nests too deeply".into()),
        ConstantKind::Zero => Constant::Zero,
        ConstantKind::Int => Constant::Int(raw.integer.into()),
        ConstantKind::Float => Constant::Float(raw.real),
        ConstantKind::Bytes => Constant::Bytes(raw.data.get(raw.count)?.to_vec()),
        ConstantKind::Address => Constant::Address(raw.global.get(), raw.integer),
        ConstantKind::Members => {
            let members = raw.data.cast().get(raw.count)?.iter().map(|member| constant(member, depth + 1));
            Constant::Members(members.collect::<Result<_, _>>()?)
        }
    })
}

impl State {
    fn run<T: Default>(&mut self, name: &str, work: impl FnOnce(&mut Builder, &mut Types) -> Result<T, Failure>) -> T {
        if self.misuse.is_some() {
            return T::default();
        }
        guard(|| work(&mut self.builder, &mut self.types)).unwrap_or_else(|failure| {
            self.misuse = self.builder.check().is_ok().then(|| format!("`{name}`: {}", failure.text()));
            T::default()
        })
    }

    fn check(&self) -> Result<(), Failure> {
        self.misuse.as_ref().map_or_else(|| Ok(self.builder.check()?), |misuse| Err(misuse.into()))
    }
}

#[unsafe(no_mangle)]
extern "C" fn chordal_builder_new(target: Text, state: Out<Box<State>>) -> Status {
    status(|| {
        let arch = target.named()?.or_else(Arch::host).ok_or("Chordal has no back end for this machine")?;
        let types = Types { first: RandomState::new().hash_one(()) >> 2 | 1 << 62, aggregates: Vec::new() };
        required(state)?.write(Box::new(State { builder: Builder::new(arch), types, misuse: None }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn chordal_builder_free(_: Option<Box<State>>) {}

#[unsafe(no_mangle)]
extern "C" fn chordal_check(state: Option<&State>) -> Status {
    status(|| required(state)?.check())
}

#[unsafe(no_mangle)]
extern "C" fn chordal_finish(state: Option<Box<State>>, module: Out<Box<Module>>) -> Status {
    status(|| {
        let state = required(state)?;
        state.check()?;
        required(module)?.write(Box::new(state.builder.finish()?));
        Ok(())
    })
}

macro_rules! exports {
    (|$b:ident, $types:ident| $($name:ident($($param:ident: $type:ty),*) $(-> $result:ty)? = $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(state: Option<&mut State>, $($param: $type),*) $(-> $result)? {
            let work = |$b: &mut Builder, $types: &mut Types| {
                let _ = (&$b, &$types);
                let result = $call;
                Ok(result)
            };
            state.map(|state| state.run(stringify!($name), work)).unwrap_or_default().into()
        }
    )*};
}

type V = Handle<Value>;

exports! { |b, types|
    chordal_struct_type(members: Array<u64>, count: usize, packed: bool) -> u64 = {
        let members = types.list(members.get(count)?)?;
        types.add(if packed { Type::packed_structure(members) } else { Type::structure(members) })
    };
    chordal_union_type(members: Array<u64>, count: usize) -> u64 = types.add(Type::union(types.list(members.get(count)?)?));
    chordal_array_type(element: u64, length: u64) -> u64 = types.add(Type::array(types.get(element)?, length));
    chordal_size_of(ty: u64) -> u64 = types.get(ty)?.size(b.arch());
    chordal_align_of(ty: u64) -> u64 = types.get(ty)?.align(b.arch());
    chordal_offset_of(ty: u64, index: u64) -> u64 = types.get(ty)?.offset(index, b.arch()).ok_or("there is no such member")?;

    chordal_set_shared_library(shared: bool) = b.set_shared_library(shared);
    chordal_set_position(file: Text, line: u32, column: u32) = b.set_position(&String::from_utf8_lossy(file.bytes()?), line, column);
    chordal_declare_function(name: Text, signature: Option<&RawSignature>) -> Handle<Global> =
        b.declare_function(name.get()?, types.signature(signature)?);
    chordal_declare_global(name: Text, ty: u64, storage: Choice<Storage>) -> Handle<Global> =
        b.declare_global(name.get()?, types.get(ty)?, storage.get()?);
    chordal_define_global(global: Handle<Global>, contents: Option<&RawConstant>) =
        b.define_global(global.get(), &constant(required(contents)?, 0)?);
    chordal_string_global(bytes: Array<u8>, size: usize) -> Handle<Global> = b.string_global(bytes.get(size)?);
    chordal_set_linkage(global: Handle<Global>, linkage: Choice<Linkage>) = b.set_linkage(global.get(), linkage.get()?);
    chordal_begin_function(function: Handle<Global>) = b.begin_function(function.get());
    chordal_end_function() = b.end_function();

    chordal_debug_scalar(name: Text, ty: u64) -> D = b.debug_scalar(name.get()?, types.get(ty)?);
    chordal_debug_pointer(to: D) -> D = b.debug_pointer(to.get());
    chordal_debug_alias(name: Text, of: D) -> D = b.debug_alias(name.get()?, of.get());
    chordal_debug_array(element: D, length: u64) -> D = b.debug_array(element.get(), length);
    chordal_debug_enum(name: Text, integer: D, values: Array<Enumerator>, count: usize) -> D =
        b.debug_enum(name.get()?, integer.get(), &enumerators(values.get(count)?)?);
    chordal_debug_signature(params: Array<D>, count: usize, result: D) -> D =
        b.debug_signature(&params.get(count)?.iter().map(D::get).collect::<Vec<_>>(), result.get());
    chordal_debug_record(name: Text, layout: u64) -> D = b.debug_record(name.get()?, &types.get(layout)?);
    chordal_debug_member(record: D, index: u64, name: Text, ty: D) = b.debug_member(record.get(), index, name.get()?, ty.get());
    chordal_debug_bit_field(record: D, start: u64, end: u64, name: Text, ty: D) =
        b.debug_bit_field(record.get(), start..end, name.get()?, ty.get());
    chordal_describe_module(file: Text, directory: Text) = b.describe_module(file.get()?, directory.get()?);
    chordal_describe_global(global: Handle<Global>, name: Text, ty: D) = b.describe_global(global.get(), name.get()?, ty.get());
    chordal_describe_function(name: Text, result: D) = b.describe_function(name.get()?, result.get());
    chordal_begin_scope() = b.begin_scope();
    chordal_end_scope() = b.end_scope();
    chordal_describe_param(name: Text, ty: D, kind: Choice<PlaceKind>, handle: u64) =
        b.describe_param(name.get()?, ty.get(), kind.get()?.place(handle));
    chordal_describe_local(name: Text, ty: D, kind: Choice<PlaceKind>, handle: u64) =
        b.describe_local(name.get()?, ty.get(), kind.get()?.place(handle));

    chordal_param(index: usize) -> V = b.param(index);
    chordal_int(ty: u64, value: i64) -> V = b.int(types.get(ty)?, value.into());
    chordal_float(ty: u64, value: f64) -> V = b.float(types.get(ty)?, value);
    chordal_string(text: Text) -> V = b.string(text.bytes()?);
    chordal_address(global: Handle<Global>) -> V = b.address(global.get());
    chordal_variable(ty: u64) -> Handle<Variable> = b.variable(types.get(ty)?);
    chordal_set(variable: Handle<Variable>, value: V) = b.set(variable.get(), value.get());
    chordal_get(variable: Handle<Variable>) -> V = b.get(variable.get());
    chordal_binary(op: Choice<Binary>, x: V, y: V) -> V = b.binary(op.get()?, x.get(), y.get());
    chordal_unary(op: Choice<Unary>, x: V) -> V = b.unary(op.get()?, x.get());
    chordal_compare(relation: Choice<Comparison>, x: V, y: V) -> V = b.compare(relation.get()?, x.get(), y.get());
    chordal_select(condition: V, if_true: V, if_false: V) -> V = b.select(condition.get(), if_true.get(), if_false.get());
    chordal_cast(value: V, to: u64) -> V = b.cast(value.get(), types.get(to)?);
    chordal_bitcast(value: V, to: u64) -> V = b.bitcast(value.get(), types.get(to)?);
    chordal_aggregate(ty: u64, members: Array<V>, count: usize) -> V = b.aggregate(&types.get(ty)?, &values(members, count)?);
    chordal_member(aggregate: V, index: u64) -> V = b.member(aggregate.get(), index);

    chordal_stack_slot(ty: u64) -> V = b.stack_slot(types.get(ty)?);
    chordal_stack_allocate(bytes: V) -> V = b.stack_allocate(bytes.get());
    chordal_member_address(address: V, ty: u64, index: u64) -> V = b.member_address(address.get(), &types.get(ty)?, index);
    chordal_element_address(address: V, ty: u64, index: V) -> V = b.element_address(address.get(), types.get(ty)?, index.get());
    chordal_load(ty: u64, address: V) -> V = b.load(types.get(ty)?, address.get());
    chordal_store(address: V, value: V) = b.store(address.get(), value.get());
    chordal_load_volatile(ty: u64, address: V) -> V = b.load_volatile(types.get(ty)?, address.get());
    chordal_store_volatile(address: V, value: V) = b.store_volatile(address.get(), value.get());
    chordal_copy_bytes(to: V, from: V, count: V) = b.copy_bytes(to.get(), from.get(), count.get());
    chordal_fill_bytes(to: V, byte: V, count: V) = b.fill_bytes(to.get(), byte.get(), count.get());
    chordal_atomic_load(ty: u64, address: V, ordering: Choice<Ordering>) -> V =
        b.atomic_load(types.get(ty)?, address.get(), ordering.get()?);
    chordal_atomic_store(address: V, value: V, ordering: Choice<Ordering>) =
        b.atomic_store(address.get(), value.get(), ordering.get()?);
    chordal_atomic_update(update: Choice<Update>, address: V, operand: V, ordering: Choice<Ordering>) -> V =
        b.atomic_update(update.get()?, address.get(), operand.get(), ordering.get()?);
    chordal_compare_exchange(address: V, expected: V, new: V, ordering: Choice<Ordering>) -> V =
        b.compare_exchange(address.get(), expected.get(), new.get(), ordering.get()?);
    chordal_fence(ordering: Choice<Ordering>) = b.fence(ordering.get()?);

    chordal_call(function: Handle<Global>, arguments: Array<V>, count: usize) -> V = b.call(function.get(), &values(arguments, count)?);
    chordal_call_indirect(address: V, signature: Option<&RawSignature>, arguments: Array<V>, count: usize) -> V =
        b.call_indirect(address.get(), &types.signature(signature)?, &values(arguments, count)?);
    chordal_tail_call(address: V, arguments: Array<V>, count: usize) = b.tail_call(address.get(), &values(arguments, count)?);
    chordal_ret(value: V) = b.ret(value.get());
    chordal_ret_void() = b.ret_void();
    chordal_va_start() -> V = b.va_start();
    chordal_va_arg(list: V, ty: u64) -> V = b.va_arg(list.get(), types.get(ty)?);
    chordal_va_list_argument(list: V) -> V = b.va_list_argument(list.get());

    chordal_block() -> Handle<Block> = b.block();
    chordal_current_block() -> Handle<Block> = b.current_block();
    chordal_switch_to(block: Handle<Block>) = b.switch_to(block.get());
    chordal_jump(to: Handle<Block>) = b.jump(to.get());
    chordal_branch(condition: V, if_true: Handle<Block>, if_false: Handle<Block>) =
        b.branch(condition.get(), if_true.get(), if_false.get());
    chordal_switch(selector: V, cases: Array<Case>, count: usize, otherwise: Handle<Block>) = {
        let cases: Vec<_> = cases.get(count)?.iter().map(|case| (case.value.into(), case.to.get())).collect();
        b.switch(selector.get(), &cases, otherwise.get())
    };
    chordal_trap() = b.trap();
    chordal_unreachable() = b.unreachable();
    chordal_begin_if(condition: V) = b.begin_if(condition.get());
    chordal_begin_else() = b.begin_else();
    chordal_end_if() = b.end_if();
    chordal_begin_loop() = b.begin_loop();
    chordal_break_unless(condition: V) = b.break_unless(condition.get());
    chordal_break_loop() = b.break_loop();
    chordal_continue_loop() = b.continue_loop();
    chordal_end_loop() = b.end_loop();
}
