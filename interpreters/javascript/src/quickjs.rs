//! What the C files in `quickjs/` add to QuickJS.
#![allow(unsafe_code, reason = "calls C")]

use std::ffi::c_int;

use rquickjs::qjs::{self, JSContext, JSRuntime, JSValue};
use rquickjs::{Ctx, Error, Object, Result, Value};

mod c {
    use super::{JSContext, JSRuntime, JSValue, c_int};

    unsafe extern "C" {
        pub fn add_engine_functions(context: *mut JSContext, native: JSValue) -> c_int;
        pub fn freeze_heap(runtime: *mut JSRuntime, room: usize);
        pub fn plain_json(context: *mut JSContext, value: JSValue, gap: JSValue) -> JSValue;
    }
}

pub fn add_functions(native: &Object<'_>) -> Result<()> {
    // SAFETY: the context and the object are alive, and C only borrows them.
    let status =
        unsafe { c::add_engine_functions(native.ctx().as_raw().as_ptr(), native.as_raw()) };
    if status < 0 { Err(Error::Exception) } else { Ok(()) }
}

/// Readies the heap for the snapshot. A run may allocate `room` bytes before cycles are looked for.
pub fn freeze_heap(ctx: &Ctx<'_>, room: usize) {
    // SAFETY: the runtime is alive, and is never freed.
    unsafe { c::freeze_heap(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), room) }
}

/// The JSON of a value that holds nothing unusual.
pub fn plain_json<'js>(value: &Value<'js>) -> Result<Option<rquickjs::String<'js>>> {
    let ctx = value.ctx();
    // SAFETY: C borrows the value, and gives one that is ours to free.
    let json = unsafe {
        let json = c::plain_json(ctx.as_raw().as_ptr(), value.as_raw(), qjs::JS_UNDEFINED);
        Value::from_raw(ctx.clone(), json)
    };
    if json.is_exception() { Err(Error::Exception) } else { Ok(json.into_string()) }
}
