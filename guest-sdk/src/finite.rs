//! A serializer that writes nothing and refuses the floats that JSON cannot hold.

use serde::ser::{self, Error as _, Serialize};
use serde_json::Error;

pub(crate) struct Finite;

type Checked = Result<(), Error>;

macro_rules! accept {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method(self $(, _: $argument)*) -> Checked { Ok(()) })*
    };
}

macro_rules! look_inside {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method<T: Serialize + ?Sized>(self $(, _: $argument)*, inner: &T) -> Checked {
            inner.serialize(self)
        })*
    };
}

macro_rules! open {
    ($($method:ident($($argument:ty),*) -> $kind:ident)*) => {
        $(type $kind = Self;
        fn $method(self $(, _: $argument)*) -> Result<Self, Error> { Ok(self) })*
    };
}

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;

    fn serialize_f64(self, float: f64) -> Checked {
        if float.is_finite() {
            return Ok(());
        }
        Err(Error::custom(format_args!("JSON cannot hold {float}")))
    }

    fn serialize_f32(self, float: f32) -> Checked {
        self.serialize_f64(float.into())
    }

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(&'static str)
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    look_inside! {
        serialize_some()
        serialize_newtype_struct(&'static str)
        serialize_newtype_variant(&'static str, u32, &'static str)
    }

    open! {
        serialize_seq(Option<usize>) -> SerializeSeq
        serialize_tuple(usize) -> SerializeTuple
        serialize_tuple_struct(&'static str, usize) -> SerializeTupleStruct
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> SerializeTupleVariant
        serialize_map(Option<usize>) -> SerializeMap
        serialize_struct(&'static str, usize) -> SerializeStruct
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> SerializeStructVariant
    }
}

macro_rules! containers {
    ($($kind:ident: $($method:ident($($name:ty)?))+;)*) => {
        $(impl ser::$kind for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self $(, _: $name)?, item: &T) -> Checked {
                item.serialize(Finite)
            })+

            fn end(self) -> Checked {
                Ok(())
            }
        })*
    };
}

containers! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(&'static str);
    SerializeStructVariant: serialize_field(&'static str);
}
