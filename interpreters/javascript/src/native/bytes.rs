//! Text encodings, digests and random bytes.

use std::cell::RefCell;

use encoding_rs::{DecoderResult, Encoding};
use hmac::{Hmac, KeyInit, Mac};
use rquickjs::{Ctx, Exception, Function, Result, TypedArray};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};

use crate::host;

type Bytes<'js> = TypedArray<'js, u8>;

pub fn array<'js>(ctx: &Ctx<'js>, bytes: &[u8]) -> Result<Bytes<'js>> {
    TypedArray::new_copy(ctx.clone(), bytes)
}

#[allow(unsafe_code, reason = "reads an array's buffer")]
pub fn copy(array: &Bytes<'_>) -> Vec<u8> {
    // SAFETY: no JavaScript runs while the buffer is borrowed.
    unsafe { array.as_bytes() }.unwrap_or_default().to_vec()
}

pub fn random(ctx: Ctx<'_>, len: usize) -> Result<Bytes<'_>> {
    let mut bytes = vec![0; len];
    host::random(&mut bytes);
    array(&ctx, &bytes)
}

/// Evaluates `$body` with `$hash` as the type that `$name` names. The prelude has checked the name.
macro_rules! with_hash {
    ($name:expr, $hash:ident => $body:expr) => {
        match $name.as_str() {
            "SHA-1" => with_hash!(@Sha1, $hash, $body),
            "SHA-256" => with_hash!(@Sha256, $hash, $body),
            "SHA-384" => with_hash!(@Sha384, $hash, $body),
            "SHA-512" => with_hash!(@Sha512, $hash, $body),
            other => unreachable!("{other} is no hash"),
        }
    };
    (@$type:ty, $hash:ident, $body:expr) => {{
        type $hash = $type;
        $body
    }};
}

pub fn digest<'js>(ctx: Ctx<'js>, hash: String, data: Bytes<'js>) -> Result<Bytes<'js>> {
    with_hash!(hash, H => array(&ctx, &H::digest(copy(&data))))
}

pub fn hmac<'js>(
    ctx: Ctx<'js>,
    hash: String,
    key: Bytes<'js>,
    data: Bytes<'js>,
) -> Result<Bytes<'js>> {
    with_hash!(hash, H => {
        let mac = Hmac::<H>::new_from_slice(&copy(&key)).expect("a key may have any length");
        array(&ctx, &mac.chain_update(copy(&data)).finalize().into_bytes())
    })
}

pub fn encode(ctx: Ctx<'_>, text: String) -> Result<Bytes<'_>> {
    array(&ctx, text.as_bytes())
}

pub fn encoding(ctx: &Ctx<'_>, label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Exception::throw_range(ctx, &format!("the encoding `{label}` is not supported"))
    })
}

pub fn encoding_name(ctx: Ctx<'_>, label: String) -> Result<String> {
    Ok(encoding(&ctx, &label)?.name().to_lowercase())
}

/// A function that decodes one stream, a part at a time. If `fatal`, bad bytes give `undefined`.
pub fn decoder<'js>(
    ctx: Ctx<'js>,
    label: String,
    fatal: bool,
    keep_bom: bool,
) -> Result<Function<'js>> {
    let encoding = encoding(&ctx, &label)?;
    let decoder = RefCell::new(if keep_bom {
        encoding.new_decoder_without_bom_handling()
    } else {
        encoding.new_decoder_with_bom_removal()
    });
    Function::new(ctx, move |part: Bytes<'js>, last: bool| {
        let (mut decoder, part) = (decoder.borrow_mut(), copy(&part));
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(part.len())?);
        if fatal {
            let (result, _) = decoder.decode_to_string_without_replacement(&part, &mut text, last);
            return (result == DecoderResult::InputEmpty).then_some(text);
        }
        let _ = decoder.decode_to_string(&part, &mut text, last);
        Some(text)
    })
}
